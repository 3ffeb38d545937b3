"""Telling what an agent left uncommitted in a worktree from what `--prepare` put there."""

import json
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from collab.git.command import nul_terminated
from collab.git.unattended import unattended

Stamps = dict[str, int]
"""For each path, a number that changes when it does."""

# Never work, and a new project often has no .gitignore to say so. Committed, they would conflict in every merge.
_LITTER = ("--exclude=__pycache__/", "--exclude=.DS_Store")
_UNSENT = (
    ("status", "--porcelain"),
    ("diff-index", "--patch", "HEAD"),
    ("rev-list", "HEAD", "--branches", "--not", "--remotes", "--tags"),
    ("stash", "list"),
)


class Leftovers:
    """Those of the worktree at `top`. What was prepared is noted in `private`, git's own folder for it."""

    def __init__(self, top: Path, private: Path) -> None:
        self._top, self._git = top, unattended(top)
        self._readied, self._partly = private / "collab-prepared.json", private / "collab-prepared.partly"

    def prepare(self, command: Callable[[], bool]) -> bool:
        """Run `command` unless it has succeeded here before. What it makes or changes is not work."""
        if self._readied.exists():
            return True
        before = self.work()
        succeeded = False
        try:
            succeeded = command()
        finally:
            made = {path: stamp for path, stamp in self.work().items() if path not in before}
            self._partly.write_text(json.dumps(self._prepared() | made), encoding="utf-8")
            if succeeded:
                self._partly.replace(self._readied)
        return succeeded

    def prepare_again(self) -> None:
        if self._readied.exists():
            self._readied.replace(self._partly)

    def revert_prepared(self) -> None:
        """Take its changes out of tracked files, where they would stand in the way of a merge."""
        edited = self._edited_files() if self._prepared() else {}
        if paths := edited.keys() - self._unprepared(edited):
            self.prepare_again()
            self._git.run("checkout-index", "--force", "-z", "--stdin", input=nul_terminated(paths))

    def work(self) -> Stamps:
        return self.new_files() | self._unprepared(self._edited_files()) | self.changed_submodules()

    def new_files(self) -> Stamps:
        """A nested repository is named with a slash at the end."""
        paths = self._git.paths("ls-files", "--others", "--exclude-standard", *_LITTER)
        return self._unprepared({path: (self._top / path).lstat().st_mtime_ns for path in paths})

    def changed_submodules(self) -> Stamps:
        """Those with edits or commits that no remote has, and that would go with the worktree."""
        stamps = {}
        for folder in _submodules(self._top):
            if unsent := "".join(unattended(folder).ask(*question) for question in _UNSENT):
                stamps[folder.relative_to(self._top).as_posix()] = zlib.crc32(os.fsencode(unsent))
        return self._unprepared(stamps)

    def _edited_files(self) -> Stamps:
        """Some file systems keep the time in whole seconds, and an edit that went unnoticed would be reverted."""
        names = self._git.paths("diff", "--name-only", "--diff-filter=M", "--ignore-submodules")
        files = {name: self._top / name for name in names if not (self._top / name).is_symlink()}
        return {name: file.stat().st_mtime_ns ^ zlib.crc32(file.read_bytes()) for name, file in files.items()}

    def _prepared(self) -> Stamps:
        records = [path for path in (self._readied, self._partly) if path.exists()]
        return dict(json.loads(records[0].read_bytes())) if records else {}

    def _unprepared(self, stamps: Stamps) -> Stamps:
        prepared = self._prepared()
        return {path: stamp for path, stamp in stamps.items() if prepared.get(path) != stamp}


def _submodules(top: Path) -> Iterator[Path]:
    """Those that are checked out, at any depth, also if no .gitmodules lists them."""
    for entry in unattended(top).paths("ls-files", "--stage"):
        if entry.startswith("160000 ") and ((path := top / entry.partition("\t")[2]) / ".git").exists():
            yield from (path, *_submodules(path))
