"""Whether git or its hooks are using a checkout. Changing a tracked file then would make them fail, or lose code."""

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
"""In git's folder. `collab sync` holds it between its git commands."""

MERGING = ("merge", "pull", "rebase", "cherry-pick", "revert", "am", "stash")
RUNNING_HOOKS = ("commit", "pre-commit", "pre_commit", "prek", "lefthook")
REPLACING_FILES = (*MERGING, "checkout", "switch", "reset", "restore", "bisect")
_USING_FILES = (*REPLACING_FILES, "commit", "apply", "add", "clean")

_CLOCK_TICK_NS = 50_000_000
_HOOKS_START_SECONDS = 0.05
"""Less than pre-commit needs to start and take its first look at the files."""


class Activity:
    """Looking through the processes takes milliseconds, so it is spared while git's folder has not changed.

    Every git command that matters here takes a lock in that folder, and so changes its time stamp.
    """

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._found_idle = -_HOOKS_START_SECONDS

    def idle_stamp(self, earlier: int) -> int | None:
        """None while git is busy. Otherwise what to pass as `earlier` the next time."""
        stamp = self._checkout.git_dir.stat().st_mtime_ns
        if stamp == earlier and not self._hooks_may_have_started():
            return stamp
        began = time.monotonic()
        if self.reason():
            return None
        self._found_idle = began
        # A second change within the same tick of the file system's clock would go unnoticed.
        return stamp if time.time_ns() - stamp > _CLOCK_TICK_NS else 0

    def reason(self) -> str:
        """What git is doing, to follow "while". Empty if it is idle."""
        if unfinished := self._checkout.unfinished():
            return f"git is in the middle of a {unfinished}"
        if command := running_command(self._checkout):
            return f"`{'git ' * (command in _USING_FILES)}{command}` is running"
        return "`collab sync` is running" if self._is_syncing() else ""

    def _hooks_may_have_started(self) -> bool:
        """`pre-commit run --all-files` leaves no trace in git's folder."""
        is_due = time.monotonic() - self._found_idle >= _HOOKS_START_SECONDS
        return is_due and (self._checkout.root / ".pre-commit-config.yaml").exists()

    def _is_syncing(self) -> bool:
        lock = self._checkout.git_dir / SYNC_LOCK
        if not lock.exists():
            return False
        if release := acquire(lock, 0):
            release()
        return release is None


def running_command(checkout: Checkout) -> str:
    """The git command or the hook runner that is at work in the checkout. Empty if there is none."""
    commands = [command for words in _processes_in(checkout.root) if (command := _command(words))]
    return min(commands, key=lambda command: command not in RUNNING_HOOKS, default="")


def _command(words: Sequence[str]) -> str:
    programs = [PurePath(word).stem for word in words[:4]]
    if programs[:1] == ["git"]:
        verbs = (word for before, word in pairwise(words) if before not in ("-c", "-C"))
        verb, action, *_ = (*(word for word in verbs if not word.startswith("-")), "", "")
        only_looks = verb == "stash" and action in ("show", "list")  # Its pager may stay open for hours.
        return verb if verb in _USING_FILES and not only_looks else ""
    # A hook runner may be a script or a module of Python's.
    named = (each.removeprefix("-m") for each in (programs if programs[0].startswith("python") else programs[:1]))
    return next((name for name in named if name in RUNNING_HOOKS[1:]), "")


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
            is_likely = (process.info["name"] or "").lower().startswith(("git", "python", *RUNNING_HOOKS[1:]))
            if is_likely and Path(process.cwd()) == folder and (words := process.cmdline()):
                yield words
