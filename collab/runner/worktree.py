"""The checkout in which one task is worked on."""

import os
import shutil
from collections.abc import Callable
from itertools import accumulate, chain
from pathlib import Path

from collab.git.command import literal, nul_terminated
from collab.git.unattended import unattended
from collab.git.worktree_links import relink
from collab.runner.leftovers import Leftovers
from collab.store.integration_branch import INTEGRATION

_BUILD_FOLDERS = frozenset(
    [
        "node_modules",
        "vendor",
        "deps",
        "Pods",
        ".venv",
        "venv",
        ".tox",
        ".nox",
        "dist",
        "build",
        "_build",
        ".build",
        "target",
        "out",
        "bin",
        "obj",
        "coverage",
        ".cache",
        ".next",
        ".nuxt",
        ".svelte-kit",
        ".turbo",
        ".gradle",
        ".terraform",
        ".dart_tool",
    ]
)
"""The folders in which tools put what they install or build. A small one is kept, in case it is somebody's work."""
_MAX_SMALL_FOLDER_BYTES = 1 << 20
_REVIEWED = "refs/worktree/collab-reviewed"


def _is_build_output(path: Path) -> bool:
    if path.name == "__pycache__" or (path / "CACHEDIR.TAG").exists():
        return True
    if path.name not in _BUILD_FOLDERS:
        return False
    sizes = (each.lstat().st_size for each in chain([path], () if path.is_symlink() else path.rglob("*")))
    return any(total > _MAX_SMALL_FOLDER_BYTES for total in accumulate(sizes))


class Worktree:
    """A checkout that belongs to the runner. `folder` is the project's folder within it."""

    def __init__(self, top: Path, git_dir: Path, ledger: str, branch: str) -> None:
        self.top = top
        self.folder = (top / ledger).parent
        self.branch = branch
        self._git, self._ledger = unattended(top), ledger
        self._git_dir, self._deleted_marker = git_dir, git_dir / "collab-wiped"
        self._leftovers = Leftovers(top, git_dir)
        self._repair()

    def _repair(self) -> None:
        """Reconnect the worktree to git. If its `.git` was deleted, restore the missing files too."""
        if not self.top.exists():
            self._deleted_marker.touch()
            self._leftovers.prepare_again()
        if relink(self.top, self._git_dir):
            self._git.attempt("checkout-index", "--all", "--quiet")
        self.folder.mkdir(parents=True, exist_ok=True)

    def prepare(self, command: Callable[[], bool]) -> bool:
        """Run `command` unless it has succeeded here before. The files that it makes or changes are not work."""
        return self._leftovers.prepare(command)

    def lend(self, name: str, source: Path) -> None:
        """Put a copy of `source` in place of the file `name` until the next `save`."""
        target = self.folder / name
        if target.is_symlink() or not target.resolve().is_relative_to(self.top.resolve()):
            return
        if not target.exists() or target.read_bytes() != source.read_bytes():
            kept = self._git_dir / "collab-lent" / name
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(target.read_bytes() if target.exists() else b"")
            shutil.copyfile(source, f"{kept}.copy")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)

    def _take_back(self) -> None:
        """Restore the files that `lend` replaced, unless the agent has changed them."""
        lent = self._git_dir / "collab-lent"
        for copy in list(lent.rglob("*.copy")):
            kept = copy.with_suffix("")
            target = self.folder / kept.relative_to(lent)
            if target.exists() and target.read_bytes() == copy.read_bytes():
                target.unlink()
                if kept.stat().st_size:
                    shutil.copyfile(kept, target)
            copy.unlink()

    def save(self, author: str, message: str) -> bool:
        """Commit whatever was left here to the task's branch. Call it only when nobody works here.

        The copy of the ledger is left out, and so is a nested repository. Returns whether there was anything.
        """
        (self._git_dir / "index.lock").unlink(missing_ok=True)  # Left by a git that was ended.
        self._repair()
        self._take_back()
        self._leftovers.revert_prepared()
        had_switched = self._leave_other_branch()
        saved = self._commit(author, message)
        if had_switched:
            self._rejoin(author)
        self._set_review_aside()
        return saved

    def _commit(self, author: str, message: str) -> bool:
        self._git.run("add", "--update", "--", ".", f":(exclude,literal){self._ledger}")
        if new := [path for path in self._leftovers.new_files() if path != self._ledger and not path.endswith("/")]:
            self._git.run("update-index", "--add", "--replace", "-z", "--stdin", input=nul_terminated(new))
        merging = bool(self._git.commit_named("MERGE_HEAD"))
        if not merging:
            self._unstage_ledger()
        if not merging and self._git.succeeds("diff", "--cached", "--quiet"):
            return False
        unattended(self.top, author).run(
            "commit", "--quiet", "--cleanup=whitespace", "--file=-", input=os.fsencode(message)
        )
        return True

    def _unstage_ledger(self) -> None:
        """Take any change to the ledger off the branch, in case an agent committed it. The file keeps the edit."""
        ledger = ("--", literal(self._ledger))
        if self._git.attempt("diff", "--cached", "--quiet", "--merge-base", INTEGRATION, *ledger).returncode == 1:
            self._git.run("reset", "--quiet", self._git.run("merge-base", "HEAD", INTEGRATION), *ledger)

    def _leave_other_branch(self) -> bool:
        """Detach HEAD if an agent switched to another branch, which must not move. Returns whether it had."""
        ours = f"refs/heads/{self.branch}"
        if self._git.ask("symbolic-ref", "-q", "HEAD") == ours:
            return False
        self._git.run("update-ref", "--no-deref", "HEAD", "HEAD")
        return True

    def _rejoin(self, author: str) -> None:
        """Bring work from another branch onto the task's. It is merged, as it may have begun at older code."""
        ours = f"refs/heads/{self.branch}"
        if self._git.commit_named(ours):
            unattended(self.top, author).attempt("merge", "--quiet", "--ff", "--no-edit", self.branch)
            self._commit(author, f"Merge {self.branch}")  # A conflict keeps its markers, and so is never merged.
            self._git.run("merge", "--quiet", "--ff-only", self.branch)  # Raises if git refused to begin.
        self._git.run("update-ref", ours, "HEAD")
        self._git.run("symbolic-ref", "HEAD", ours)

    def begin_review(self) -> None:
        """Mark the start of a review. The reviewer's own changes go to a separate branch, and are never merged."""
        self._git.run("update-ref", _REVIEWED, "HEAD")

    def _set_review_aside(self) -> None:
        if reviewed := self._git.commit_named(_REVIEWED):
            if (tip := self._git.run("rev-parse", "HEAD")) != reviewed:
                self._git.run("update-ref", f"refs/heads/{self.branch}-review-{tip[:8]}", tip)
                self._git.run("reset", "--quiet", "--keep", reviewed)
            self._git.run("update-ref", "-d", _REVIEWED)

    def catch_up(self) -> list[str]:
        """Merge the integration branch in. Returns the files in conflict, which are left with markers.

        Agents in a sandbox cannot run `git merge`, so this starts the merge, and the next `save` commits it.
        """
        self._deleted_marker.unlink(missing_ok=True)  # The work is about to be done again.
        if self._git.contains("HEAD", INTEGRATION):
            return self.unresolved()
        self._git.attempt("merge", "--quiet", "--ff", "--no-edit", INTEGRATION)
        self._leftovers.prepare_again()  # The others' work may need more than was installed.
        return sorted({*self._git.unmerged(), *self.unresolved()})

    def unresolved(self) -> list[str]:
        """Committed files that still hold the markers of `catch_up` or `save`."""
        return marked_files(self.top, self.branch)

    def changed(self) -> list[str]:
        """The files that this branch changes."""
        return self._git.paths("diff", "--name-only", f"{INTEGRATION}...HEAD")

    def move_ignored_files(self, place: Path) -> None:
        """Move ignored files to `place`, as a .gitignore can hide real work. Caches and large build folders stay."""
        for path in self._git.paths("ls-files", "--others", "--ignored", "--exclude-standard", "--directory"):
            source, target = self.top / path, place / path
            if os.path.lexists(source) and not _is_build_output(source):
                target.parent.mkdir(parents=True, exist_ok=True)
                while os.path.lexists(target):  # From an earlier time that the task was done.
                    target = target.with_name(f"{target.name}~")
                source.rename(target)

    def missing_work(self, *, empty: bool) -> str:
        """Why a merge of the branch would lack some of the work, if so.

        A stash or a nested repository may be scratch, and counts only if the branch is `empty`.
        """
        if self._deleted_marker.exists():
            return "Its worktree was deleted, with all that was not committed. Do that work again."
        if submodules := self._leftovers.changed_submodules():
            return "Work in a submodule can be merged only once its own remote has it:\n" + "\n".join(submodules)
        if not empty:
            return ""
        places = [stash for stash in self._git.run("stash", "list").splitlines() if f"n {self.branch}: " in stash]
        nested = [path for path in self._leftovers.new_files() if path.endswith("/")]
        places += [f"{path}, which is a repository of its own" for path in nested]
        return "\n".join(["The branch holds nothing new. Bring the work into it from:", *places]) if places else ""

    def has_work(self) -> bool:
        """Whether removing this folder would lose anything but ignored and prepared files."""
        return not self._git.succeeds("diff", "--quiet", "--ignore-submodules", "HEAD") or bool(self._leftovers.work())


def marked_files(folder: Path, branch: str) -> list[str]:
    marker = f"-G^>>>>>>> ({INTEGRATION}|{branch})"
    return unattended(folder).paths("diff", "--name-only", marker, f"{INTEGRATION}...refs/heads/{branch}")
