"""The loop that starts agents when there is work for them, and has their work merged.

Only this loop's thread writes the ledger. It sleeps until the ledger changes, a job ends or a timer is due.
"""

import queue
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial

from collab.errors import CollabError, Damaged, NotFound, Refused, Unavailable
from collab.format.events import Submitted
from collab.format.history import Entry
from collab.format.kinds import Task
from collab.format.record import Record
from collab.model.phrases import listed
from collab.project import Project
from collab.render.plain import one_line
from collab.rules.context import Context, Outcome
from collab.rules.roles import role
from collab.runner import delayed_merges, operations, prompts, recovery, run_log
from collab.runner.activity import Activity, activities
from collab.runner.agent_run import Run
from collab.runner.idle import why_idle
from collab.runner.job_results import JobResults
from collab.runner.jobs import Job, JobContext, Marker, duration
from collab.runner.merging import Merging
from collab.runner.options import RunSettings
from collab.runner.prerequisites import Prerequisites
from collab.runner.reporter import Reporter
from collab.runner.run_log import RunEvent, RunLog, State
from collab.runner.startup import check_run
from collab.runner.workers import Worker
from collab.store.local.name_locks import NameLocks, forget_exit

LINGER_SECONDS = 30.0
"""How long an agent may take to stop after it has reported."""
PATIENCE_SECONDS = 30.0
"""How long to wait for an unusable ledger, and how long before retrying a merge that git refused."""
IDLE_SECONDS = 5.0
_POLL_SECONDS = 0.05


class Supervisor:
    """One run of `collab run`.

    `on_event` is called with each event, and `on_activity` about once a second with what the agents are doing.
    """

    def __init__(
        self,
        project: Project,
        options: RunSettings,
        on_event: Callable[[RunEvent], None] = lambda _: None,
        on_activity: Callable[[Sequence[Activity]], None] | None = None,
    ) -> None:
        self.project = project.acting_as(operations.SUPERVISOR)
        self.options = options
        self.workers: list[Worker] = []
        self.jobs: dict[str, Job] = {}
        """The jobs under way, by the key of their record, so that no record ever has two."""
        self.log: RunLog
        self._on_event, self._on_activity = on_event, on_activity
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._interrupted = False
        self._runs = self._merges = 0
        self._lacking_code: dict[str, str] = {}
        """Why each of these records cannot be worked on in this clone."""
        self._reworked: set[tuple[str, Entry | None]] = set()
        """The submissions, by task, whose code has changed since a comment delayed the merge."""
        self._unusable_since: float | None = None

    def interrupt(self) -> None:
        """End the children, release their work, and return from `run`. Safe in a signal handler."""
        self._interrupted = True
        self._wakeups.put(None)

    def run(self) -> RunLog:
        """Supervise until the work is finished, needs a person, or meets a limit."""
        location = self.project.location
        specs, repository = check_run(self.project, self.options)
        with ExitStack() as stack:
            if not (release := run_log.take_lock(location)):
                raise Refused("already-running", "`collab run` is already running here", "see `collab run --status`")
            stack.callback(release)
            notes = ["This is not a git repository, so agents share one folder."]
            if repository:
                notes = repository.begin(location.checkout.root if location.checkout else repository.top)
            self.log = run_log.begin_run_log(location, self.project.ledger())
            self._job_context = JobContext(
                location.path, repository, self.options, self.log.folder, recovery.markers(location)
            )
            self._prerequisites = Prerequisites(repository, run_log.home(location))
            self._reporter = Reporter(self.log, self._on_event)
            self._results = JobResults(self.project, self._job_context, self._prerequisites, self._reporter)
            notes += recovery.recover(self.project, self._job_context)
            for spec in specs:
                # A run that ends normally has released its work, so its agents must not count as gone.
                stack.callback(forget_exit, location, spec.name)
            stack.callback((name_locks := NameLocks(location)).close)
            self.workers = [Worker(self.project, spec, name_locks) for spec in specs]
            self._reporter.say("began", f"Supervising {', '.join(worker.name for worker in self.workers)}.")
            notes += [
                f"A window works as {worker.spec.name}, so this run works as {worker.name}."
                for worker in self.workers
                if worker.name != worker.spec.name
            ]
            for note in notes:
                self._reporter.say("note", note)
            why = "the run was interrupted"
            try:
                state, text = self._loop()
                why = why if state == "interrupted" else "the run reached its time limit"
            finally:
                self._stop_all_jobs(why)
                with suppress(CollabError):
                    self.project.session.update_file()
            self._reporter.say("ended", text, state=state)
        return self.log._replace(live=False)

    def _loop(self) -> tuple[State, str]:
        watcher, began, limit = self.project.watch(), time.monotonic(), self.options.max_time
        while not self._interrupted:
            left = limit - (time.monotonic() - began) if limit else IDLE_SECONDS
            if limit and left <= 0:
                return "limit", f"Stopped at the time limit of {duration(limit)}."
            step_time = time.time()
            # A step reads the ledger several times, and work can appear between two of them.
            if self._step_if_possible() and (ending := self._step_if_possible()):
                return ending
            if self._on_activity:
                self._on_activity(activities(self.workers, list(self.jobs.values())))
            deadline = time.monotonic() + min(left, self._sleep_seconds(step_time))
            while not watcher.changed() and (left := deadline - time.monotonic()) > 0:
                with suppress(queue.Empty):
                    self._wakeups.get(timeout=min(left, _POLL_SECONDS))
                    break
        return "interrupted", "Interrupted. Unfinished work is saved and released."

    def _sleep_seconds(self, step_time: float) -> float:
        """How long the loop may sleep. It must wake to renew leases, and to notice those that expire."""
        ledger = self.project.session.store.last_seen()
        waits = [worker.retry_at - time.time() for worker in self.workers if worker.retry_at > step_time]
        if self.jobs or waits or self._unusable_since:
            waits.append(min(1, ledger.settings.lease / 4) if ledger else 1)
        return min(waits, default=IDLE_SECONDS)

    def _step_if_possible(self) -> tuple[State, str] | None:
        """Take a step, but wait if the ledger is damaged, gone or locked: a person or git is usually working on it."""
        try:
            ending = self._step()
        except (Damaged, NotFound, Unavailable) as error:
            self._unusable_since = self._unusable_since or time.monotonic()
            text = f"The ledger cannot be used: {error.message}"
            working = any(not job.ended for job in self.jobs.values())
            if not (working or self.options.watch) and time.monotonic() > self._unusable_since + PATIENCE_SECONDS:
                return "needs_person", text
            self._reporter.say_once(text)
            return None
        self._unusable_since = None
        return ending

    def _step(self) -> tuple[State, str] | None:
        """Record the results of ended jobs and start new ones. Returns how the run ends, if it should end now."""
        for worker in self.workers:
            if self._job_count(worker):
                worker.project.session.query(lambda _: None)  # Any call renews the caller's leases when they are due.
        for job in [job for job in self.jobs.values() if job.ended]:
            self._finish_job(job)
        self._write_if_needed(operations.follow_up)
        self._keep_verdicts()
        self._delay_merges()
        recovery.free_returned(self.project, self.workers, self.jobs)
        ctx = self.project.session.query(lambda ctx: ctx)
        self._stop_runs_without_claim(ctx)
        self._lacking_code = self._prerequisites.waiting(ctx.ledger)
        if not ctx.ledger.settings.paused:
            self._start_runs()
            self._start_merge()
        if self.jobs:
            self._reporter.forget_last()
            return None
        return self._end_or_wait(ctx)

    def _end_or_wait(self, ctx: Context) -> tuple[State, str] | None:
        """Decide whether the run ends, now that no job is running."""
        merge_errors = {key: error.text for key, error in self._results.merge_errors.items()}
        at_limit = self._runs >= self.options.max_iterations
        state, text = why_idle(self.project, self.workers, merge_errors, self._lacking_code, at_limit=at_limit)
        records = filter(None, map(ctx.ledger.get, self._results.failed_work))
        if state == "finished" and (failed := list(filter(operations.has_failed, records))):
            text += f" {listed(failed)} failed."
        if state == "paused" and not (self._runs or self.options.watch):
            return "needs_person", text
        if state == "limit":
            return state, text
        if (state == "finished" or state == "needs_person") and not self.options.watch:
            return state, text
        self._reporter.say_once(text)
        return None

    def _write_if_needed(self, operation: Callable[[Context], list[str]]) -> None:
        """Try the operation as a query first, so that the ledger is locked only if there is something to write."""
        if self.project.session.query(operation):
            for note in self.project.session.transact(operation, "run"):
                self._reporter.say("note", note)

    def _stop_runs_without_claim(self, ctx: Context) -> None:
        """Stop the runs whose work is no longer theirs."""
        for run in self.jobs.values():
            if not isinstance(run, Run):
                continue
            if not operations.still_holds(ctx.ledger, run.agent, run.record):
                reported = operations.closing_entry(ctx.ledger, run.agent, run.record)
                run.stop_at = run.stop_at or time.monotonic() + (LINGER_SECONDS if reported else 0)
                if time.monotonic() >= run.stop_at:
                    run.stop("it no longer held the work")

    def _job_count(self, worker: Worker) -> int:
        return sum(job.agent == worker.name for job in self.jobs.values())

    def _start_runs(self) -> None:
        """Start runs until no more are allowed, beginning with the least busy agent."""
        parallel = self.options.parallel
        able = [worker for worker in self.workers if not (worker.disabled_reason or worker.is_backing_off)]
        while self._runs < self.options.max_iterations and not self._interrupted:
            able = [worker for worker in able if parallel or not self._job_count(worker)]
            if not able or (parallel and sum(map(self._job_count, self.workers)) >= parallel):
                return
            worker = min(able, key=lambda each: (self._job_count(each), each.last_start))
            if not self._start_run(worker):
                able.remove(worker)

    def _start_run(self, worker: Worker) -> bool:
        offered = worker.offer(skip := {*self.jobs, *self._lacking_code})
        if offered is None or (record := offered.record) is None:
            return False
        run = Run(self._job_context, record, self._runs + 1, worker.spec, worker.name, offered.work)
        branch = self._job_context.repository.branch(record.id) if self._job_context.repository else None

        def take(ctx: Context) -> tuple[Outcome, str] | None:
            again = operations.offer(ctx, skip, worker.abandoned)
            if not (again and again.record and again.record.key == record.key):
                return None
            if record.key in self._prerequisites.waiting(ctx.ledger):  # Another clone has merged since this step began.
                return None
            guidance = " ".join(role(ctx.ledger, name).guidance for name in ctx.actor.roles)
            return operations.take(ctx, record.key, branch), guidance

        # The marker is written before the claim, so that a later run can release every claim of this one.
        Marker(record.id, worker.name).write(run.marker)
        taken = None
        try:
            taken = worker.project.session.transact(take, "claim", record.id)
        finally:
            if taken is None:
                run.marker.unlink()
        if taken:
            outcome, guidance = taken
            run.record, run.work = outcome.records[0], outcome.work
            outcome = outcome._replace(output=self.project.output(run.record))
            run.briefing = prompts.briefing(worker.name, guidance, outcome, has_tools=bool(worker.spec.client))
            self._runs += 1
            worker.last_start = self._runs
            worker.abandoned.discard(record.key)
            self._launch(run)
            text = f"{worker.name} starts to {run.work} {record.id} ({one_line(record.title, 80)})"
            self._reporter.say("started", text, run)
        return True

    def _start_merge(self) -> None:
        if not self._job_context.repository or any(isinstance(job, Merging) for job in self.jobs.values()):
            return
        for task in self.project.session.query(operations.to_merge):
            error = self._results.merge_errors.get(task.key)
            is_due = error is None or time.monotonic() >= error.at + PATIENCE_SECONDS
            if is_due and task.key not in self.jobs:
                self._merges += 1
                self._results.merge_errors.pop(task.key, None)
                self._launch(Merging(self._job_context, task, self._merges, partial(self._awaits_merge, task)))
                return

    def _awaits_merge(self, task: Task) -> bool:
        return self.project.session.query(
            lambda ctx: operations.awaits_merge(ctx, task) and not self._comments(ctx, task)
        )

    def _comments(self, ctx: Context, task: Task) -> list[tuple[Record, Entry]]:
        """The unread comments that delay this task's merge."""
        return delayed_merges.unread_comments(ctx, task, self.project.location)

    def _delay_merges(self) -> None:
        """Send back the tasks on which a person has commented since they were handed in."""
        if not (repository := self._job_context.repository):
            return
        for task in self.project.session.query(
            lambda ctx: [t for t in operations.to_merge(ctx) if self._comments(ctx, t)]
        ):
            # If the branch is not here, the clone that has it sends the task back.
            if task.key in self.jobs or not (code := repository.code_of(task.id)):
                continue
            if why := self.project.session.transact(partial(self._delay_merge, task=task, code=code), "merge", task.id):
                self._reporter.say("returned", f"{task.id} goes back to its author. {why}", task=task.id)

    def _delay_merge(self, ctx: Context, task: Task, code: str) -> str:
        comments = self._comments(ctx, task) if operations.awaits_merge(ctx, task) else []
        return delayed_merges.send_back(ctx, ctx.ledger.find_as(Task, task.key), comments, code) if comments else ""

    def _keep_verdicts(self) -> None:
        """Skip the second review if the author has answered a comment without changing any code."""
        if not (repository := self._job_context.repository):
            return
        for task, code in self.project.session.query(delayed_merges.resubmitted):
            submission = (task.key, task.last(Submitted))
            if task.key in self.jobs or submission in self._reworked:
                continue
            if repository.still_has_code(task.id, code):
                self.project.session.transact(partial(delayed_merges.keep_verdicts, task=task), "review", task.id)
            else:
                self._reworked.add(submission)

    def _launch(self, job: Job) -> None:
        self.jobs[job.record.key] = job
        job.start(lambda: self._wakeups.put(None))

    def _finish_job(self, job: Job) -> None:
        """Record a job's result. If the ledger refuses the write, the job stays and is tried again at the next step."""
        if isinstance(job, Run):
            self._results.record_run(job, next(each for each in self.workers if each.name == job.agent))
        elif isinstance(job, Merging):
            self._results.record_merge(job)
        del self.jobs[job.record.key]
        job.marker.unlink(missing_ok=True)
        self._results.escalate(job.record)

    def _stop_all_jobs(self, why: str) -> None:
        """Stop all jobs and record their results. A job that cannot be recorded keeps its marker for the next run."""
        jobs: Sequence[Job] = list(self.jobs.values())
        for job in jobs:
            if not job.ended:
                job.stop(why)
        for job in jobs:
            job.join()
        for job in jobs:
            with suppress(CollabError):
                self._finish_job(job)
