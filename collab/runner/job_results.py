"""Writing the result of an ended job to the ledger: an agent's run, or a merge."""

import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from collab.errors import CollabError
from collab.format.events import Declined
from collab.format.history import Entry
from collab.format.record import Record
from collab.project import Project
from collab.rules.context import Context, Outcome
from collab.runner import delayed_merges, operations
from collab.runner.agent_run import Run
from collab.runner.jobs import Job, JobContext, duration
from collab.runner.merging import Merging
from collab.runner.prerequisites import Prerequisites
from collab.runner.reporter import Reporter
from collab.runner.workers import Worker
from collab.store.integration_branch import INTEGRATION
from collab.store.local.run_logs import keep_output


class MergeError(NamedTuple):
    """A merge that failed through no fault of the task's author. `at` is a time of the monotonic clock."""

    at: float
    text: str


class JobResults:
    """Records results for one supervisor, on that supervisor's thread."""

    def __init__(self, project: Project, context: JobContext, prerequisites: Prerequisites, reporter: Reporter) -> None:
        self._project = project
        self._job_context = context
        self._prerequisites = prerequisites
        self._reporter = reporter
        self.merge_errors: dict[str, MergeError] = {}
        """The latest error of each task that could not be merged, by the task's key."""
        self.failed_work: dict[str, None] = {}
        """The keys of the tasks that agents of this run have ended with `--outcome failed`, in order."""

    def record_run(self, run: Run, worker: Worker) -> None:
        """Record how an agent's run ended, and release whatever it left unfinished."""
        refusal = run.refusal
        excuse, unusable = worker.excuse(run)
        started = bool(run.stopped) or not (run.prepare_failure or unusable)

        def judge(ctx: Context) -> tuple[operations.Verdict, bool]:
            verdict = operations.judge(ctx, run.record, failure=run.failure, excuse=excuse, started=started)
            if verdict.given_back:
                _keep_output(ctx, run, verdict.given_back)
            return verdict, operations.has_failed(ctx.ledger.get(run.record.key))

        verdict, work_failed = worker.project.session.transact(judge, "release")
        said = (
            run.error or (refusal.message if refusal else "") or (run.output.last_line() if run.prepare_failure else "")
        )
        quoted = f" ({said})" if said and not verdict.reported else ""
        self._reporter.say(verdict.kind, f"{run.agent} {verdict.text}{quoted}", run)
        if work_failed:
            self.failed_work[run.record.key] = None
        if work_failed and self._job_context.repository:
            with suppress(CollabError, OSError):
                self._job_context.repository.remove_worktree(run.record.id)  # A worktree with work in it stays.
        if verdict.still_held:
            worker.abandoned.add(run.record.key)
        worker.add_usage(run.output)
        was_disabled = worker.disabled_reason
        if verdict.reported:
            worker.succeeded()
        elif verdict.kind == "failed":
            worker.failed(run.record.key, run.error or run.failure or "no progress")
        elif unusable:
            worker.disabled_reason = unusable
        elif refusal and not run.stopped:
            self._reporter.say(
                "note",
                f"{worker.name} waits for {duration(worker.back_off(refusal, self._job_context.options.backoff))}.",
            )
        if worker.disabled_reason and not was_disabled:
            self._reporter.say("note", f"{worker.name} is not started again, as {worker.disabled_reason}")

    def record_merge(self, merging: Merging) -> None:
        """Finish a task that was merged, or send it back to its author."""
        task = merging.task
        if merging.failure:
            why = merging.error or merging.failure
            self.merge_errors[task.key] = MergeError(time.monotonic(), why)
            if merging.cannot_start:
                self._project.session.transact(partial(_note_failed_start, merging=merging), "merge", task.id)
            self._reporter.say_once(f"{task.id} cannot be merged: {why}")
            return
        if merging.stopped and not merging.note:
            return

        if merging.commit:
            self._prerequisites.note_merge(merging.commit)

        def conclude(ctx: Context) -> bool:
            merged, note = not merging.objection, merging.objection or merging.note
            if (
                merged
                and operations.awaits_merge(ctx, task)
                and delayed_merges.unread_comments(ctx, task, self._project.location)
            ):
                return False  # A comment came just as the branch moved. The task still goes back.
            if not operations.conclude_merge(
                ctx, task, merged=merged, note=note, commit=merging.commit, cause=merging.cause
            ):
                return False
            if not merged and (declined := ctx.ledger.find(task.key).last(Declined)):
                _keep_output(ctx, merging, declined)
            return True

        if not self._project.session.transact(conclude, "merge", task.id):
            if merging.commit:
                self._reporter.say("note", f"{task.id} is not done, but its code is already on {INTEGRATION}.", merging)
            return
        if merging.objection:
            self._reporter.say("returned", f"{task.id} goes back to its author. {merging.objection}", merging)
        else:
            self._reporter.say("merged", f"{task.id} is done. {merging.note}", merging)
            merging.drop_branch()
        if merging.kept_worktree:
            self._reporter.say("note", f"{merging.kept_worktree} is kept, as it holds changes that were not committed.")

    def escalate(self, record: Record) -> None:
        """Ask a person if the work on the record has failed too often."""

        def escalate(ctx: Context) -> Outcome | None:
            return operations.escalate(ctx, record.key, self._job_context.options.attempts)

        session = self._project.session
        asked = session.transact(escalate, "ask") if session.query(escalate) else None
        if asked and asked.record:
            self._reporter.say("asked", f"{asked.summary} {asked.record.id} asks a person.", task=record.id)


def _note_failed_start(ctx: Context, merging: Merging) -> None:
    if entry := operations.note_failed_start(ctx, merging.task, merging.failure):
        _keep_output(ctx, merging, entry)


def _keep_output(ctx: Context, job: Job, entry: Entry) -> None:
    """Save the job's output. Call it within the write, so that whoever sees the history line finds the output."""
    keep_output(job.log, ctx.ledger.find(job.record.key), entry, job.output.source, job.output.tail())
