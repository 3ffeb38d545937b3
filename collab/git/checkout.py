"""The git checkout around a path.

Every call of Collab needs these facts, and starting git would cost more than a write, so they are read from
git's own files. All other questions go to git itself.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from collab.errors import Refused, Unavailable
from collab.git.memo import remembered

if TYPE_CHECKING:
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
"""The files that git keeps while a command is unfinished, and that command."""
_UNFINISHED_IN_REFTABLE = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
_HEAD_IN_REFTABLE = "ref: refs/heads/.invalid"
"""What the file HEAD holds when the refs are in a reftable."""


class Checkout(NamedTuple):
    """A working tree: the main one of a repository, or one that `git worktree add` linked to it."""

    root: Path
    git_dir: Path
    """Git's folder for this checkout, with its HEAD and index."""
    common_dir: Path
    """The one folder that all worktrees of the repository share."""

    @property
    def is_linked(self) -> bool:
        return self.git_dir != self.common_dir

    def branch(self) -> str:
        """The current branch; empty on a detached HEAD."""
        head = first_line(self.git_dir / "HEAD")
        if head == _HEAD_IN_REFTABLE:
            head = "ref: " + self._reftable_refs().get("HEAD", "")
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else ""

    def main(self) -> "Checkout | None":
        """The repository's main checkout.

        None if it is bare, or if its git folder is elsewhere and cannot locate it.
        """
        common = self.common_dir
        if not self.is_linked:
            return self
        config = _text(common / "config") + _text(common / "config.worktree")
        if re.search(r"(?im)^\s*bare\s*=\s*true", config):
            return None
        configured = re.search(r'(?im)^\s*worktree\s*=\s*"?(.*?)"?\s*$', config)
        usual_root = configured[1] if configured else ".."
        recorded_root = first_line(common / "collab" / "main")
        for root in filter(None, (usual_root, recorded_root)):
            found = checkout_at((common / root).resolve())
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
        if "reftable" in present:
            present.update(self._reftable_refs())
        return next((command for name, command in _UNFINISHED.items() if name in present), None)

    def has_staged_merge(self) -> bool:
        """Whether the index may hold another commit's changes, as after `merge --squash` or `cherry-pick -n`."""
        return bool(self.unfinished()) or any((self.git_dir / name).exists() for name in ("SQUASH_MSG", "MERGE_MSG"))

    def ref_files(self, refs: Iterable[str]) -> list[str]:
        """Files of which one changes whenever HEAD or one of the refs moves, however git stores them."""
        own = ["HEAD", "logs/HEAD", "reftable/tables.list"]
        common = ["packed-refs", "reftable/tables.list", *refs]
        return [f"{self.git_dir}/{name}" for name in own] + [f"{self.common_dir}/{name}" for name in common]

    @property
    def git(self) -> "Git":
        """Git for commands that only read. It takes no locks, and reads every path literally."""
        from collab.git.command import Git

        # In a partial clone git would fetch what it lacks, and nothing may use the network unless asked.
        return Git(self.root, "--no-optional-locks", "--literal-pathspecs", env={"GIT_NO_LAZY_FETCH": "1"})

    def git_output(self, *arguments: str, input: bytes = b"") -> bytes:
        """The output of a git command that only reads. Never raises: without git, the output is empty."""
        with suppress(Unavailable):
            return self.git.attempt(*arguments, input=input).stdout
        return b""

    def _reftable_refs(self) -> dict[str, str]:
        """Return what HEAD points to, and each ref of `_UNFINISHED_IN_REFTABLE` that exists.

        Only git can read a reftable. `tables.list` changes whenever a ref does, so git is asked once for each change.
        """
        tables = _text(self.git_dir / "reftable" / "tables.list")
        memo = self.common_dir / "collab" / (f"refs-of-{self.git_dir.name}" if self.is_linked else "refs")
        with suppress(Unavailable):
            return remembered(memo, tables, self._ask_for_refs)
        return {}

    def _ask_for_refs(self) -> dict[str, str]:
        names = "".join(f"{ref}\n" for ref in _UNFINISHED_IN_REFTABLE)
        answers = self.git.run("cat-file", "--batch-check=%(objectname)", input=names.encode()).splitlines()
        commits = zip(_UNFINISHED_IN_REFTABLE, answers, strict=False)
        refs = {ref: commit for ref, commit in commits if not commit.endswith(" missing")}
        head = self.git.attempt("symbolic-ref", "-q", "HEAD")
        is_detached = head.returncode == 1
        if head.returncode and not is_detached:
            raise head.failure()
        return refs | {"HEAD": head.text}


def find_checkout(folder: Path) -> Checkout | None:
    """The checkout that holds the folder.

    Raises Refused in a worktree that has lost its repository, whose old copy of the ledger must not be used.
    """
    for root in (folder, *folder.parents):
        if found := checkout_at(root):
            return found
        if (root / ".git").is_file() and first_line(root / ".git").startswith("gitdir: "):
            hint = f"run `git worktree repair` in the main checkout; or, if that is gone, delete {root / '.git'}"
            raise Refused("broken-worktree", f"the worktree {root} has lost its repository", hint)
    return None


def checkout_at(root: Path) -> Checkout | None:
    """The checkout whose top folder this is."""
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
    """Return the file's first line, or an empty string if the file does not exist."""
    return _text(path).partition("\n")[0].strip()


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return ""
