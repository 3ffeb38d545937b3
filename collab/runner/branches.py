"""A branch and a worktree for each task, and one branch that gathers them.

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

_HOME = ".collab/"


def _unfinished(place: Path) -> Path:
    """Marks a worktree that is being filled. In half of one, the missing files would pass for deletions."""
    return place.with_name(f"{place.name}~")


def commit_subject(record: Record) -> str:
    return f"{record.id}: {one_line(record.title, 100)}"


class Merge(NamedTuple):
    """A task's branch merged on trial. With `conflict` set there is no commit."""

    base: str
    commit: str
    conflict: str = ""
    lacks_work: bool = False
    """`conflict` is about work that the branch does not hold."""


class Branches:
    """Those of the repository round a ledger. Safe to use from several threads, each on its own task."""

    def __init__(self, top: Path, ledger: Path) -> None:
        self.top, self._git = top, unattended(top)
        self._common_dir = (top / self._git.run("rev-parse", "--git-common-dir")).resolve()
        self._ledger = ledger.relative_to(top).as_posix()
        self._home = ledger.parent / _HOME
        # Ledgers of one repository may use the same IDs.
        own = "" if self._ledger == "COLLAB.md" else self._ledger.removesuffix("/COLLAB.md")
        self._scope = re.sub(r"[^\w-]+", "-", own).strip("-")
        self._worktrees = threading.Lock()  # Git lists worktrees while it adds one, and trips on half of one.

    @classmethod
    def around(cls, ledger: Path) -> "Branches | None":
        if not find_program("git"):
            return None
        found = unattended(ledger.parent).attempt("rev-parse", "--show-toplevel")
        if found.returncode:
            if any((folder / ".git").exists() for folder in ledger.parents):
                raise found.failure()
            return None
        return cls(Path(found.text).resolve(), ledger.resolve())

    def begin(self, checkout: Path) -> list[str]:
        """Make the integration branch, or move it up to the user's `checkout`. Returns what the user should know."""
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
                self._follow(head, tip)
        if self._differs(checkout, "HEAD"):
            notes.append("Agents start from committed code, without the changes in your checkout.")
        return notes

    def _follow(self, head: str, tip: str) -> None:
        """The user has taken the work by a squash or a rebase. Unfinished branches still need it as an ancestor."""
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
        with self._worktrees:
            worktree = self._git.worktree_on(INTEGRATION)
        if worktree:
            hint = "run `git switch --detach` there: the runner never moves a branch that you are on"
            raise Refused("integration-checked-out", f"{INTEGRATION} is checked out in {worktree}", hint)

    def _name(self, task: str) -> str:
        return re.sub(r"[^\w.-]|\.(?=\.|lock$|$)", "_", task)

    def branch(self, task: str) -> str:
        return "/".join(filter(None, ["collab", self._scope, self._name(task)]))

    def place(self, task: str) -> Path:
        return self._home.joinpath("worktrees", *self.branch(task).split("/")[1:])

    def has_branch(self, task: str) -> bool:
        return bool(self._git.commit_named(f"refs/heads/{self.branch(task)}"))

    def code_of(self, task: str) -> str:
        """A hash of the files on the task's branch; empty without the branch."""
        return self._git.ask("rev-parse", "--verify", "--quiet", f"refs/heads/{self.branch(task)}^{{tree}}")[:16]

    def still_has_code(self, task: str, code: str) -> bool:
        """Whether the task's work, with what lies in its worktree, is what `code_of` found earlier."""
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
        place = self.place(task)
        private = self._whole(place)
        return Worktree(place, private, self._ledger, self.branch(task)) if private else None

    def _private(self, place: Path) -> Path | None:
        return git_dir_of(self._common_dir, place.relative_to(self._home.parent).as_posix())

    def _whole(self, place: Path) -> Path | None:
        """Git's own folder for the worktree at `place`, if there is a whole one."""
        return self._private(place) if place.exists() and not _unfinished(place).exists() else None

    def create(self, task: str) -> Worktree:
        """A worktree on the task's branch, which starts at the integration branch if it is new."""
        branch, place = self.branch(task), self.place(task)
        start = [branch] if self.has_branch(task) else ["--no-track", "-b", branch, INTEGRATION]
        return Worktree(place, self._add(place, start), self._ledger, branch)

    def _add(self, place: Path, start: list[str]) -> Path:
        """Returns git's own folder for the new worktree."""
        with self._worktrees:
            self._hide_home()
            place.parent.mkdir(parents=True, exist_ok=True)
            if _unfinished(place).exists():
                shutil.rmtree(place, ignore_errors=True)
            if place.exists():  # Git has forgotten it.
                set_aside(place, beside=place)
            if private := self._private(place):  # Git remembers a folder that was deleted.
                record_location(place, private)
                self._git.attempt("worktree", "remove", "--force", "--force", str(place))
            _unfinished(place).touch()
            self._git.run("worktree", "add", "--quiet", str(place), *start)
            _unfinished(place).unlink(missing_ok=True)
        return Path(unattended(place).run("rev-parse", "--absolute-git-dir"))

    def _hide_home(self) -> None:
        """A .gitignore in it would not do: `git clean -x` deletes that, and spares the worktrees."""
        rules = self._common_dir / "info" / "exclude"
        rules.parent.mkdir(exist_ok=True)
        if not rules.exists() or _HOME.encode() not in rules.read_bytes().splitlines():
            with rules.open("ab") as file:
                file.write(f"\n{_HOME}\n".encode())

    def require_branch(self, task: str) -> None:
        """Work that was begun in another clone, or whose branch was deleted, must not pass for empty."""
        if not self.has_branch(task):
            branch = self.branch(task)
            raise NotFound("no-branch", f"{branch} is not in this clone; `git branch {branch} COMMIT` names the work")

    def remove_worktree(self, task: str) -> bool:
        """Remove it if the integration branch has all that it holds. Returns whether it is gone."""
        worktree = self.existing(task)
        if worktree and not worktree.has_work() and self._is_merged(task):
            worktree.move_ignored_files(self._home / "ignored" / worktree.top.relative_to(self._home / "worktrees"))
            with self._worktrees:
                self._git.attempt("worktree", "remove", "--force", str(worktree.top))
        return not self.place(task).exists()

    def remove_branch(self, task: str) -> None:
        """Remove it if it is merged, and has no worktree."""
        if self._is_merged(task):
            self._git.attempt("branch", "--quiet", "-D", self.branch(task))

    def _is_merged(self, task: str) -> bool:
        return self._git.contains(INTEGRATION, f"refs/heads/{self.branch(task)}")

    def bench(self) -> Path:
        """The project's folder in the scratch worktree where merges are tried."""
        return (self._bench / self._ledger).parent

    @property
    def _bench(self) -> Path:
        return self._home / "-".join(filter(None, ["merging", self._scope]))

    def try_merge(self, task: str, message: str) -> Merge:
        """Merge the task's branch on the bench. No branch moves."""
        base, branch, bench = self.tip(), f"refs/heads/{self.branch(task)}", self._bench
        empty = self._git.contains(base, branch)
        if not empty and (marked := marked_files(self.top, self.branch(task))):
            return Merge(base, "", "Conflict markers are left in:\n" + "\n".join(marked))
        if (worktree := self.existing(task)) and (missing := worktree.missing_work(empty=empty)):
            return Merge(base, "", missing, lacks_work=True)
        if private := self._whole(bench):
            relink(bench, private)
            (private / "index.lock").unlink(missing_ok=True)
            unattended(bench).run("checkout", "--quiet", "--force", "--detach", base)
            unattended(bench).run("clean", "--quiet", "--force", "-d")
        else:
            self._add(bench, ["--detach", base])
        self.bench().mkdir(parents=True, exist_ok=True)
        if empty:
            return Merge(base, base)
        merged = unattended(bench).attempt("merge", "--no-ff", "--no-edit", "--no-log", "-m", message, branch)
        if merged.returncode:
            if not unattended(bench).succeeds("merge", "--abort"):
                raise merged.failure()  # It never began, and no author can help that.
            return Merge(base, "", (merged.stdout + merged.stderr).decode(errors="replace").strip())
        return Merge(base, unattended(bench).run("rev-parse", "HEAD"))

    def publish(self, merge: Merge) -> bool:
        """Move the integration branch to a trial merge, unless it has moved since the trial began."""
        self._refuse_if_checked_out()
        if self.tip() != merge.base:
            return False
        self._git.run("update-ref", f"refs/heads/{INTEGRATION}", merge.commit, merge.base)
        return True
