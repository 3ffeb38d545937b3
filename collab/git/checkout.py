"""The git checkout around a path, read from git's own files: starting git would cost more than a write."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from collab.errors import Refused, Unavailable
from collab.git.command import Git

_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "MERGE_AUTOSTASH": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}


class Checkout(NamedTuple):
    root: Path
    git_dir: Path
    common_dir: Path
    """The one folder that all worktrees of the repository share."""

    @property
    def is_linked(self) -> bool:
        return self.git_dir != self.common_dir

    def branch(self) -> str:
        """The current branch; empty on a detached HEAD."""
        head = first_line(self.git_dir / "HEAD")
        if head == "ref: refs/heads/.invalid":  # The refs are in a reftable, which only git reads.
            head = "ref: " + os.fsdecode(self.ask("symbolic-ref", "-q", "HEAD")).strip()
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else ""

    def main(self) -> "Checkout | None":
        """The repository's main checkout. None if it is bare, or keeps its git folder apart and has not said where."""
        common = self.common_dir
        if not self.is_linked:
            return self
        config = _text(common / "config") + _text(common / "config.worktree")
        if re.search(r"(?im)^\s*bare\s*=\s*true", config):
            return None
        stated = re.search(r'(?im)^\s*worktree\s*=\s*"?(.*?)"?\s*$', config)
        for root in (stated[1] if stated else "..", first_line(common / "collab" / "main")):
            found = checkout_at((common / root).resolve()) if root else None
            if found and found.git_dir == common:
                return found
        return None

    def worktrees(self) -> Iterator["Checkout"]:
        """Every checkout of the repository that exists, the main one first."""
        if main := self.main():
            yield main
        for git_dir in sorted(self.common_dir.glob("worktrees/*")):
            found = self if git_dir == self.git_dir else linked_checkout(git_dir)
            if found:
                yield found

    def unfinished(self) -> str | None:
        """The command that git is in the middle of."""
        present = {path.name for path in self.git_dir.iterdir()}
        if "reftable" in present:  # There these two are no files.
            refs = "CHERRY_PICK_HEAD", "REVERT_HEAD"
            found = self.ask("cat-file", "--batch-check", input="\n".join([*refs, ""]).encode()).splitlines()
            present |= {ref for ref, line in zip(refs, found, strict=False) if not line.endswith(b" missing")}
        return next((command for name, command in _UNFINISHED.items() if name in present), None)

    def has_staged_merge(self) -> bool:
        """Whether the index may hold another commit's changes, as after `merge --squash` or `cherry-pick -n`."""
        return bool(self.unfinished()) or any((self.git_dir / name).exists() for name in ("SQUASH_MSG", "MERGE_MSG"))

    def ask(self, *arguments: str, input: bytes = b"") -> bytes:
        """What a git command that only reads prints here. Nothing if it fails, or there is no git."""
        with suppress(Unavailable):
            # In a partial clone git would fetch what it lacks, and nothing may use the network unless asked.
            git = Git(self.root, "--no-optional-locks", "--literal-pathspecs", env={"GIT_NO_LAZY_FETCH": "1"})
            return git.attempt(*arguments, input=input).stdout
        return b""


def find_checkout(folder: Path) -> Checkout | None:
    """Raises Refused in a worktree that has lost its repository: its old copy of the ledger must not pass for live."""
    for root in (folder, *folder.parents):
        if found := checkout_at(root):
            return found
        if (root / ".git").is_file() and first_line(root / ".git").startswith("gitdir: "):
            hint = f"run `git worktree repair` in the main checkout; or, if that is gone, delete {root / '.git'}"
            raise Refused("broken-worktree", f"the worktree {root} has lost its repository", hint)
    return None


def checkout_at(root: Path) -> Checkout | None:
    git_dir = root / ".git"
    if git_dir.is_file():
        git_dir = root / first_line(git_dir).removeprefix("gitdir: ")
    if not (git_dir / "HEAD").is_file():
        return None
    git_dir = git_dir.resolve()
    common = first_line(git_dir / "commondir")
    return Checkout(root, git_dir, (git_dir / common).resolve() if common else git_dir)


def linked_checkout(git_dir: Path) -> Checkout | None:
    """The worktree that a folder under `.git/worktrees` stands for, if it is still there."""
    link = first_line(git_dir / "gitdir")
    found = checkout_at((git_dir / link).resolve().parent) if link else None
    return found if found and found.git_dir == git_dir else None


def first_line(path: Path) -> str:
    return _text(path).partition("\n")[0].strip()


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return ""
