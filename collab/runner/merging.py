"""Bringing one finished task into the integration branch."""

from collections.abc import Callable
from pathlib import Path

from collab.format.events import MergeCause
from collab.format.kinds import Task
from collab.runner.branches import Branches, commit_subject
from collab.runner.jobs import Job, JobContext
from collab.store.integration_branch import INTEGRATION


class Merging(Job):
    """The job that merges one task and checks the result.

    `objection` says what the author must fix. `failure` is a problem that the author did not cause.
    """

    def __init__(self, context: JobContext, task: Task, number: int, is_still_wanted: Callable[[], bool]) -> None:
        super().__init__(context, task, f"merge-{number:03}-{task.id}")
        self.task = task
        self.objection = ""
        self.cause: MergeCause = "other"
        self.note = ""
        self.commit = ""
        """The merge commit, if the task had any code."""
        self.kept_worktree: Path | None = None
        """The task's worktree, if it was kept because it has uncommitted changes."""
        self._is_still_wanted = is_still_wanted
        assert context.repository
        self._repository = context.repository

    def drop_branch(self) -> None:
        """Remove the branch. Call it only once the ledger records the merge, as a later run needs it until then."""
        self._repository.remove_branch(self.task.id)

    def _work(self) -> None:
        repository, task = self._repository, self.task
        repository.require_branch(task.id)
        if worktree := repository.existing(task.id):
            worktree.save("collab", f"{task.id}: changes made between runs")
        while not self._attempt(repository):
            pass  # Somebody moved the integration branch, so the check has not seen the result.

    def _attempt(self, repository: Branches) -> bool:
        """Merge, check and publish once. Returns False if the integration branch moved meanwhile."""
        task, options = self.task, self.context.options
        merge = repository.try_merge(task.id, f"Merge {commit_subject(task)}")
        if merge.conflict:
            self._log_text("the merge", merge.conflict)
            if merge.lacks_work:
                self.cause, self.objection = "missing work", "Its branch lacks some of the work."
            else:
                self.cause, self.objection = "conflict", f"It does not merge cleanly into {INTEGRATION}."
            return True
        empty = merge.commit == merge.base
        # An analysis or a design that changes no file has no way of making a check pass.
        if options.check and not (empty and task.work in ("plan", "design")):
            for option, command in (("--prepare", options.prepare or ""), ("--check", options.check)):
                if failed := self._step(option, command, repository.trial_folder()):
                    # If a script of the project is missing, the author must fix that. A missing program is not their
                    # fault.
                    if self.cannot_start and "/" not in command.split()[0]:
                        self.failure, self.error = failed, f"{failed} ({self.output.last_line()})"
                    else:
                        self.cause, self.objection = "check", f"Merged with {INTEGRATION}, {failed}."
                    return True
        if self.stopped or not self._is_still_wanted():
            self.stop("it was withdrawn")
            return True
        if not repository.publish(merge):
            return False
        self.commit = "" if empty else merge.commit[:12]
        self.note = "Its branch held nothing new." if empty else f"It is on {INTEGRATION}."
        if not repository.remove_worktree(task.id):
            self.kept_worktree = repository.worktree_path(task.id)
        return True
