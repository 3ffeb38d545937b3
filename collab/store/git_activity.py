"""Finding out whether git or its hooks are using a checkout.

Changing a tracked file at such a time would make them fail, or lose the user's code.
"""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path, PurePath

from collab.git.checkout import Checkout
from collab.store.files.lock import acquire

SYNC_LOCK = "collab-sync.lock"
"""A file in git's folder. `collab sync` keeps it locked between its git commands."""

# Groups of the commands that `running_command` can return.
MERGING = ("merge", "pull", "rebase", "cherry-pick", "revert", "am", "stash")
_HOOK_RUNNERS = ("pre-commit", "pre_commit", "prek", "lefthook")
RUNNING_HOOKS = ("commit", *_HOOK_RUNNERS)
REPLACING_FILES = (*MERGING, "checkout", "switch", "reset", "restore", "bisect")
_USING_FILES = (*REPLACING_FILES, "commit", "apply", "add", "clean")

_CLOCK_TICK_NS = 50_000_000
_HOOKS_START_SECONDS = 0.05
"""How long a finding of "idle" is trusted. pre-commit takes longer than this to start reading files."""


class GitActivity:
    """Tells whether git is busy in one checkout.

    Looking through the processes takes milliseconds, so it is skipped while git's folder has not changed. Every git
    command that matters here takes a lock in that folder, and so changes its modification time.
    """

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._last_idle_at = -_HOOKS_START_SECONDS

    def idle_stamp(self, earlier: int) -> int | None:
        """Return None while git is busy.

        Otherwise return a stamp, which saves a search if passed as `earlier` later.
        """
        stamp = self._checkout.git_dir.stat().st_mtime_ns
        if stamp == earlier and not self._hooks_may_have_started():
            return stamp
        began = time.monotonic()
        if self.describe():
            return None
        self._last_idle_at = began
        # A second change within the same tick of the file system's clock would go unnoticed.
        return stamp if time.time_ns() - stamp > _CLOCK_TICK_NS else 0

    def describe(self) -> str:
        """What git is doing, worded to follow "while". Empty if it is idle."""
        if unfinished := self._checkout.unfinished():
            return f"git is in the middle of a {unfinished}"
        if command := running_command(self._checkout):
            return f"`git {command}` is running" if command in _USING_FILES else f"`{command}` is running"
        return "`collab sync` is running" if self._is_syncing() else ""

    def _hooks_may_have_started(self) -> bool:
        """Whether to search the processes anyway, because `pre-commit run` need not change git's folder."""
        is_due = time.monotonic() - self._last_idle_at >= _HOOKS_START_SECONDS
        return is_due and (self._checkout.root / ".pre-commit-config.yaml").exists()

    def _is_syncing(self) -> bool:
        lock = self._checkout.git_dir / SYNC_LOCK
        if not lock.exists():
            return False
        if release := acquire(lock, 0):
            release()
        return release is None


def running_command(checkout: Checkout) -> str:
    """The git command or the hook runner that is running in the checkout, with hooks first. Empty if there is none."""
    commands = [command for words in _processes_in(checkout.root) if (command := _command(words))]
    return min(commands, key=lambda command: command not in RUNNING_HOOKS, default="")


def _command(words: Sequence[str]) -> str:
    """The git command or the hook runner that a command line runs, if it is one that uses the checkout's files."""
    programs = [PurePath(word).stem for word in words[:4]]
    if programs[0] == "git":
        return _git_command(words)
    if not programs[0].startswith("python"):  # Python runs a hook runner as a script, or with -m.
        programs = programs[:1]
    names = (each.removeprefix("-m") for each in programs)
    return next((name for name in names if name in _HOOK_RUNNERS), "")


def _git_command(words: Sequence[str]) -> str:
    arguments = [word for before, word in pairwise(words) if before not in ("-c", "-C") and not word.startswith("-")]
    if arguments[:2] in (["stash", "show"], ["stash", "list"]):  # These only read, and a pager may stay open for hours.
        return ""
    return arguments[0] if arguments and arguments[0] in _USING_FILES else ""


def _processes_in(folder: Path) -> Iterator[list[str]]:
    """The command line of each process whose current folder this is. Git and pre-commit go to the checkout's root."""
    if sys.platform == "linux":  # Importing psutil would add a quarter to a command's time.
        for pid in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
            with suppress(OSError):
                if os.readlink(f"/proc/{pid}/cwd") == str(folder):  # noqa: PTH115
                    yield os.fsdecode(Path("/proc", pid, "cmdline").read_bytes()).split("\0")
        return

    import psutil

    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error, OSError):
            is_likely = (process.info["name"] or "").lower().startswith(("git", "python", *_HOOK_RUNNERS))
            if is_likely and Path(process.cwd()) == folder and (words := process.cmdline()):
                yield words
