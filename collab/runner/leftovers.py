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

# These are never work, and would conflict in every merge. A new project often has no .gitignore for them.
_EXCLUDE_JUNK = ("--exclude=__pycache__/", "--exclude=.DS_Store")
_UNPUSHED_WORK_QUERIES = (
    ("status", "--porcelain"),
    ("diff-index", "--patch", "HEAD"),
    ("rev-list", "HEAD", "--branches", "--not", "--remotes", "--tags"),
    ("stash", "list"),
)


class Leftovers:
    """The uncommitted changes in the worktree at `top`. What --prepare made is recorded in `git_dir`."""

    def __init__(self, top: Path, git_dir: Path) -> None:
        self._top, self._git = top, unattended(top)
        self._finished_record, self._partial_record = (
            git_dir / "collab-prepared.json",
            git_dir / "collab-prepared.partly",
        )

    def prepare(self, command: Callable[[], bool]) -> bool:
        """Run `command` unless it has succeeded here before. The files that it makes or changes are not work."""
        if self._finished_record.exists():
            return True
        before = self.work()
        succeeded = False
        try:
            succeeded = command()
        finally:
            made = {path: stamp for path, stamp in self.work().items() if path not in before}
            self._partial_record.write_text(json.dumps(self._prepared() | made), encoding="utf-8")
            if succeeded:
                self._partial_record.replace(self._finished_record)
        return succeeded

    def prepare_again(self) -> None:
        if self._finished_record.exists():
            self._finished_record.replace(self._partial_record)

    def revert_prepared(self) -> None:
        """Undo what --prepare changed in tracked files, because those changes would block a merge."""
        edited = self._edited_files() if self._prepared() else {}
        if paths := edited.keys() - self._unprepared(edited):
            self.prepare_again()
            self._git.run("checkout-index", "--force", "-z", "--stdin", input=nul_terminated(paths))

    def work(self) -> Stamps:
        return self.new_files() | self._unprepared(self._edited_files()) | self.changed_submodules()

    def new_files(self) -> Stamps:
        """The untracked files that are work. The path of a nested repository ends with a slash."""
        paths = self._git.paths("ls-files", "--others", "--exclude-standard", *_EXCLUDE_JUNK)
        return self._unprepared({path: (self._top / path).lstat().st_mtime_ns for path in paths})

    def changed_submodules(self) -> Stamps:
        """The submodules with edits or commits that no remote has, which would be lost with the worktree."""
        stamps = {}
        for folder in _submodules(self._top):
            if unpushed := "".join(unattended(folder).ask(*question) for question in _UNPUSHED_WORK_QUERIES):
                stamps[folder.relative_to(self._top).as_posix()] = zlib.crc32(os.fsencode(unpushed))
        return self._unprepared(stamps)

    def _edited_files(self) -> Stamps:
        """The modified tracked files. Stamps include the content, as some file systems keep only whole seconds."""
        names = self._git.paths("diff", "--name-only", "--diff-filter=M", "--ignore-submodules")
        files = {name: self._top / name for name in names if not (self._top / name).is_symlink()}
        return {name: file.stat().st_mtime_ns ^ zlib.crc32(file.read_bytes()) for name, file in files.items()}

    def _prepared(self) -> Stamps:
        records = [path for path in (self._finished_record, self._partial_record) if path.exists()]
        return dict(json.loads(records[0].read_bytes())) if records else {}

    def _unprepared(self, stamps: Stamps) -> Stamps:
        prepared = self._prepared()
        return {path: stamp for path, stamp in stamps.items() if prepared.get(path) != stamp}


def _submodules(top: Path) -> Iterator[Path]:
    """The submodules that are checked out, at any depth, even if no .gitmodules lists them."""
    for entry in unattended(top).paths("ls-files", "--stage"):
        if entry.startswith("160000 ") and ((path := top / entry.partition("\t")[2]) / ".git").exists():
            yield from (path, *_submodules(path))
