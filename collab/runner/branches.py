"""A branch and a worktree for each task, and the integration branch into which they are merged.

Only branches under `collab/` and folders under `.collab/` are ever changed, and nothing is pushed.
"""

import re
import shutil
import threading
from pathlib import Path
from typing import NamedTuple

from collab.errors import NotFound, Refused, Unavailable
from collab.format.events import Submitted
from collab.format.kinds import Task
from collab.format.record import Record
from collab.format.values import write_time
from collab.git.merged_work import lacks_work
from collab.git.programs import find_program
from collab.git.unattended import unattended
from collab.git.worktree_links import git_dir_of, record_location, relink, set_aside
from collab.render.plain import one_line
from collab.runner.worktree import Worktree, marked_files
from collab.store.integration_branch import INTEGRATION

_RUNNER_FOLDER = ".collab/"


def _incomplete_marker(folder: Path) -> Path:
    """The file that marks a worktree as still being checked out, so that missing files are not taken as deleted."""
    return folder.with_name(f"{folder.name}~")


def commit_subject(record: Record) -> str:
    return f"{record.id}: {one_line(record.title, 100)}"


class TrialMerge(NamedTuple):
    """The result of a trial merge of a task's branch. If `conflict` is set, there is no commit."""

    base: str
    commit: str
    conflict: str = ""
    lacks_work: bool = False
    """True if `conflict` describes work that is missing from the branch."""


class Branches:
    """The runner's branches and worktrees in one repository. Threads may share it if each has its own task."""

    def __init__(self, top: Path, ledger: Path) -> None:
        self.top, self._git = top, unattended(top)
        self._common_dir = (top / self._git.run("rev-parse", "--git-common-dir")).resolve()
        self._ledger = ledger.relative_to(top).as_posix()
        self._runner_folder = ledger.parent / _RUNNER_FOLDER
        # Two ledgers in one repository may use the same IDs, so branch names include the ledger's path.
        own = "" if self._ledger == "COLLAB.md" else self._ledger.removesuffix("/COLLAB.md")
        self._scope = re.sub(r"[^\w-]+", "-", own).strip("-")
        self._worktree_lock = threading.Lock()  # Git fails if it lists the worktrees while another one is half added.

    @classmethod
    def for_ledger(cls, ledger: Path) -> "Branches | None":
        """Open the repository that contains the ledger. Returns None if there is none, or git is not installed."""
        if not find_program("git"):
            return None
        found = unattended(ledger.parent).attempt("rev-parse", "--show-toplevel")
        if found.returncode:
            if any((folder / ".git").exists() for folder in ledger.parents):
                raise found.failure()
            return None
        return cls(Path(found.text).resolve(), ledger.resolve())

    def begin(self, checkout: Path) -> list[str]:
        """Create the integration branch, or bring it up to the user's `checkout`. Returns notes for the user."""
        head, tip = unattended(checkout).commit_named("HEAD"), self.tip()
        if not head:
            hint = "commit your files, or run `git commit --allow-empty -m Begin`"
            raise Refused("no-commit", "the repository has no commit for agents to start from", hint)
        self._refuse_if_checked_out()
        notes = []
        if not tip or self._git.contains(head, tip):
            self._git.run("update-ref", f"refs/heads/{INTEGRATION}", head, tip)
        elif self._differs(checkout, f"{tip}...{head}"):
            if lacks_work(self._git, head, tip, ignoring=self._ledger):
                notes.append(f"Agents will not see your latest commits until you have merged {INTEGRATION}.")
            else:
                self._follow_squash(head, tip)
        if self._differs(checkout, "HEAD"):
            notes.append("Agents start from committed code, without the changes in your checkout.")
        return notes

    def _follow_squash(self, head: str, tip: str) -> None:
        """Move the integration branch to the user's `head`, which took its work by a squash or a rebase.

        The old `tip` stays a parent, because unfinished branches still need it as an ancestor.
        """
        message = f"Follow {head[:12]}, which has the work so far"
        commit = self._git.run("commit-tree", f"{head}^{{tree}}", "-p", head, "-p", tip, "-m", message)
        self._git.run("update-ref", f"refs/heads/{INTEGRATION}", commit, tip)

    def _differs(self, checkout: Path, commits: str) -> bool:
        paths = ["--", ".", f":(exclude,literal){self._ledger}"]
        return not unattended(checkout).succeeds("--no-optional-locks", "diff", "--quiet", commits, *paths)

    def tip(self) -> str:
        """The commit of the integration branch; empty if there is none yet."""
        return self._git.commit_named(f"refs/heads/{INTEGRATION}")

    def _refuse_if_checked_out(self) -> None:
        with self._worktree_lock:
            worktree = self._git.worktree_on(INTEGRATION)
        if worktree:
            hint = "run `git switch --detach` there: the runner never moves a branch that you are on"
            raise Refused("integration-checked-out", f"{INTEGRATION} is checked out in {worktree}", hint)

    def _safe_name(self, task: str) -> str:
        return re.sub(r"[^\w.-]|\.(?=\.|lock$|$)", "_", task)

    def branch(self, task: str) -> str:
        return "/".join(filter(None, ["collab", self._scope, self._safe_name(task)]))

    def worktree_path(self, task: str) -> Path:
        return self._runner_folder.joinpath("worktrees", *self.branch(task).split("/")[1:])

    def has_branch(self, task: str) -> bool:
        return bool(self._git.commit_named(f"refs/heads/{self.branch(task)}"))

    def code_of(self, task: str) -> str:
        """A hash of the files on the task's branch, or an empty string if there is no such branch."""
        return self._git.ask("rev-parse", "--verify", "--quiet", f"refs/heads/{self.branch(task)}^{{tree}}")[:16]

    def still_has_code(self, task: str, code: str) -> bool:
        """Whether the task's files, uncommitted changes included, still have the hash that `code_of` returned."""
        try:
            if worktree := self.existing(task):
                worktree.save("collab", f"{task}: changes made between runs")
        except (Unavailable, OSError):  # The task's next run tries again, and reports it.
            return False
        return self.code_of(task) == code

    def task_branches(self) -> set[str]:
        return set(self._git.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/collab/").splitlines())

    def has_code(self, task: Task, commit: str) -> bool:
        """Whether new branches start with the code of a task that was merged as `commit`, in any clone."""
        tip = self.tip() or "HEAD"
        if self._git.commit_named(commit) and not lacks_work(self._git, tip, commit, ignoring=self._ledger):
            return True
        # After a squash or a rebase the commit itself may never arrive, but a later one names it or the task.
        submitted = task.last(Submitted)
        since = [f"--since={write_time(submitted.at)}"] if submitted else []
        names = [f"--grep={commit}", f"--grep={commit_subject(task)}"]
        return bool(self._git.ask("log", "-1", "--format=%H", "--fixed-strings", *names, *since, tip, "--"))

    def existing(self, task: str) -> Worktree | None:
        folder = self.worktree_path(task)
        git_dir = self._complete_git_dir(folder)
        return Worktree(folder, git_dir, self._ledger, self.branch(task)) if git_dir else None

    def _git_dir(self, folder: Path) -> Path | None:
        return git_dir_of(self._common_dir, folder.relative_to(self._runner_folder.parent).as_posix())

    def _complete_git_dir(self, folder: Path) -> Path | None:
        """Git's own folder for the worktree at `folder`, or None unless that worktree is completely checked out."""
        return self._git_dir(folder) if folder.exists() and not _incomplete_marker(folder).exists() else None

    def create(self, task: str) -> Worktree:
        """Add a worktree on the task's branch. A new branch starts at the integration branch."""
        branch, folder = self.branch(task), self.worktree_path(task)
        start = [branch] if self.has_branch(task) else ["--no-track", "-b", branch, INTEGRATION]
        return Worktree(folder, self._add(folder, start), self._ledger, branch)

    def _add(self, folder: Path, start: list[str]) -> Path:
        """Add a worktree, and return git's own folder for it."""
        with self._worktree_lock:
            self._ignore_runner_folder()
            folder.parent.mkdir(parents=True, exist_ok=True)
            if _incomplete_marker(folder).exists():
                shutil.rmtree(folder, ignore_errors=True)
            if folder.exists():  # Git has forgotten it.
                set_aside(folder, beside=folder)
            if git_dir := self._git_dir(folder):  # Git remembers a folder that was deleted.
                record_location(folder, git_dir)
                self._git.attempt("worktree", "remove", "--force", "--force", str(folder))
            _incomplete_marker(folder).touch()
            self._git.run("worktree", "add", "--quiet", str(folder), *start)
            _incomplete_marker(folder).unlink(missing_ok=True)
        return Path(unattended(folder).run("rev-parse", "--absolute-git-dir"))

    def _ignore_runner_folder(self) -> None:
        """Make git ignore `.collab/`.

        A .gitignore inside it would not do, because `git clean -x` deletes that file but leaves the worktrees.
        """
        rules = self._common_dir / "info" / "exclude"
        rules.parent.mkdir(exist_ok=True)
        if not rules.exists() or _RUNNER_FOLDER.encode() not in rules.read_bytes().splitlines():
            with rules.open("ab") as file:
                file.write(f"\n{_RUNNER_FOLDER}\n".encode())

    def require_branch(self, task: str) -> None:
        """Raise if the task's branch is not in this clone, so that missing work is not mistaken for no work."""
        if not self.has_branch(task):
            branch = self.branch(task)
            raise NotFound("no-branch", f"{branch} is not in this clone; `git branch {branch} COMMIT` names the work")

    def remove_worktree(self, task: str) -> bool:
        """Remove the task's worktree if all its work is merged. Returns whether the worktree is gone."""
        worktree = self.existing(task)
        if worktree and not worktree.has_work() and self._is_merged(task):
            worktree.move_ignored_files(
                self._runner_folder / "ignored" / worktree.top.relative_to(self._runner_folder / "worktrees")
            )
            with self._worktree_lock:
                self._git.attempt("worktree", "remove", "--force", str(worktree.top))
        return not self.worktree_path(task).exists()

    def remove_branch(self, task: str) -> None:
        """Remove the task's branch if it is merged and has no worktree."""
        if self._is_merged(task):
            self._git.attempt("branch", "--quiet", "-D", self.branch(task))

    def _is_merged(self, task: str) -> bool:
        return self._git.contains(INTEGRATION, f"refs/heads/{self.branch(task)}")

    def trial_folder(self) -> Path:
        """The project's folder in the scratch worktree where merges are tried."""
        return (self._trial_worktree / self._ledger).parent

    @property
    def _trial_worktree(self) -> Path:
        return self._runner_folder / "-".join(filter(None, ["merging", self._scope]))

    def try_merge(self, task: str, message: str) -> TrialMerge:
        """Merge the task's branch in the scratch worktree. No branch moves."""
        base = self.tip()
        branch = f"refs/heads/{self.branch(task)}"
        scratch = self._trial_worktree
        empty = self._git.contains(base, branch)
        if not empty and (marked := marked_files(self.top, self.branch(task))):
            return TrialMerge(base, "", "Conflict markers are left in:\n" + "\n".join(marked))
        if (worktree := self.existing(task)) and (missing := worktree.missing_work(empty=empty)):
            return TrialMerge(base, "", missing, lacks_work=True)
        if git_dir := self._complete_git_dir(scratch):
            relink(scratch, git_dir)
            (git_dir / "index.lock").unlink(missing_ok=True)
            unattended(scratch).run("checkout", "--quiet", "--force", "--detach", base)
            unattended(scratch).run("clean", "--quiet", "--force", "-d")
        else:
            self._add(scratch, ["--detach", base])
        self.trial_folder().mkdir(parents=True, exist_ok=True)
        if empty:
            return TrialMerge(base, base)
        merged = unattended(scratch).attempt("merge", "--no-ff", "--no-edit", "--no-log", "-m", message, branch)
        if merged.returncode:
            if not unattended(scratch).succeeds("merge", "--abort"):
                raise merged.failure()  # The merge never began, which the task's author cannot fix.
            return TrialMerge(base, "", (merged.stdout + merged.stderr).decode(errors="replace").strip())
        return TrialMerge(base, unattended(scratch).run("rev-parse", "HEAD"))

    def publish(self, merge: TrialMerge) -> bool:
        """Move the integration branch to a trial merge, unless it has moved since the trial began."""
        self._refuse_if_checked_out()
        if self.tip() != merge.base:
            return False
        self._git.run("update-ref", f"refs/heads/{INTEGRATION}", merge.commit, merge.base)
        return True
