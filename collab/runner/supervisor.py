"""The loop that starts agents when there is work for them, settles their runs, and has their work merged.

Only this loop's thread writes the ledger. It sleeps until the ledger changes, a job ends or a timer is due.
"""

import queue
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from collab.errors import CollabError, Damaged, NotFound, Refused, Unavailable
from collab.format.events import Declined, Submitted
from collab.format.history import Entry
from collab.format.kinds import Task
from collab.format.record import Record
from collab.model.phrases import listed
from collab.project import Project
from collab.render.plain import one_line
from collab.rules.context import Context, Outcome
from collab.rules.roles import role
from collab.runner import held_merges, operations, prompts, recovery, run_log
from collab.runner.activity import Activity, activities
from collab.runner.crew import Worker
from collab.runner.jobs import Job, Marker, Site, duration
from collab.runner.merging import Merging
from collab.runner.options import Options
from collab.runner.prerequisites import Prerequisites
from collab.runner.run_log import Kind, RunEvent, RunLog, State
from collab.runner.runs import Run
from collab.runner.standstill import standstill
from collab.runner.startup import survey
from collab.store.integration_branch import INTEGRATION
from collab.store.local.name_locks import NameLocks, forget_exit
from collab.store.local.run_logs import keep_output

LINGER_SECONDS = 30.0
"""How long an agent may take to stop after it has reported."""
PATIENCE_SECONDS = 30.0
"""How long a ledger that cannot be used is waited for, and how long until a merge that git refused is retried."""
IDLE_SECONDS = 5.0
_POLL_SECONDS = 0.05


class Supervisor:
    """One run of `collab run`. `tell` hears each event as it happens, and `show` the activities about once a second."""

    def __init__(
        self,
        project: Project,
        options: Options,
        tell: Callable[[RunEvent], None] = lambda _: None,
        show: Callable[[Sequence[Activity]], None] | None = None,
    ) -> None:
        self.project = project.acting_as(operations.SUPERVISOR)
        self.options = options
        self.workers: list[Worker] = []
        self.jobs: dict[str, Job] = {}
        """What is under way, by the key of its record. So no record ever has two."""
        self.story: RunLog
        self._tell, self._show = tell, show
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._interrupted = False
        self._runs = self._merges = 0
        self._unmergeable: dict[str, tuple[float, str]] = {}
        self._lacking_code: dict[str, str] = {}
        """Why each of these records cannot be worked on in this clone."""
        self._failed_work: dict[str, None] = {}
        """The keys of the tasks that agents of this run have ended with `--outcome failed`."""
        self._reworked: set[tuple[str, Entry | None]] = set()
        """The submissions, by task, whose code has changed since a comment held the merge."""
        self._waiting_for = ""
        self._unusable_since: float | None = None

    def interrupt(self) -> None:
        """End the children, release their work, and return from `run`. Safe in a signal handler."""
        self._interrupted = True
        self._wakeups.put(None)

    def run(self) -> RunLog:
        """Supervise until the work is finished, needs a person, or meets a limit."""
        location = self.project.location
        members, repository = survey(self.project, self.options)
        with ExitStack() as stack:
            if not (release := run_log.take_turn(location)):
                raise Refused("already-running", "`collab run` is at work here already", "see `collab run --status`")
            stack.callback(release)
            notes = ["This is no git repository, so agents share one folder."]
            if repository:
                notes = repository.begin(location.checkout.root if location.checkout else repository.top)
            self.story = run_log.begin_run_log(location, self.project.ledger())
            self._site = Site(location.path, repository, self.options, self.story.folder, recovery.markers(location))
            self._prerequisites = Prerequisites(repository, run_log.home(location))
            notes += recovery.recover(self.project, self._site)
            for member in members:
                stack.callback(forget_exit, location, member.name)  # It has not died, and is not gone.
            stack.callback((seats := NameLocks(location)).close)
            self.workers = [Worker(self.project, member, seats) for member in members]
            self._say("began", f"Supervising {', '.join(worker.name for worker in self.workers)}.")
            notes += [
                f"A window works as {worker.member.name}, so this run works as {worker.name}."
                for worker in self.workers
                if worker.name != worker.member.name
            ]
            for note in notes:
                self._say("note", note)
            why = "the run was interrupted"
            try:
                state, text = self._loop()
                why = why if state == "interrupted" else "the run reached its time limit"
            finally:
                self._wind_down(why)
                with suppress(CollabError):
                    self.project.session.update_file()
            self._say("ended", text, state=state)
        return self.story._replace(live=False)

    def _loop(self) -> tuple[State, str]:
        watcher, began, limit = self.project.watch(), time.monotonic(), self.options.max_time
        while not self._interrupted:
            left = limit - (time.monotonic() - began) if limit else IDLE_SECONDS
            if limit and left <= 0:
                return "limit", f"Stopped at the time limit of {duration(limit)}."
            stepped = time.time()
            # A step reads the ledger several times, and work can appear between two of them.
            if self._careful_step() and (ending := self._careful_step()):
                return ending
            if self._show:
                self._show(activities(self.workers, list(self.jobs.values())))
            deadline = time.monotonic() + min(left, self._nap(stepped))
            while not watcher.changed() and (left := deadline - time.monotonic()) > 0:
                with suppress(queue.Empty):
                    self._wakeups.get(timeout=min(left, _POLL_SECONDS))
                    break
        return "interrupted", "Interrupted. Unfinished work is saved and released."

    def _nap(self, stepped: float) -> float:
        """How long nothing can be due. Leases must be renewed in time, and can run out unseen."""
        ledger = self.project.session.store.last_seen()
        naps = [worker.rests_until - time.time() for worker in self.workers if worker.rests_until > stepped]
        if self.jobs or naps or self._unusable_since:
            naps.append(min(1, ledger.settings.lease / 4) if ledger else 1)
        return min(naps, default=IDLE_SECONDS)

    def _careful_step(self) -> tuple[State, str] | None:
        """A ledger that is damaged, gone or locked is usually being worked on by a person or by git."""
        try:
            ending = self._step()
        except (Damaged, NotFound, Unavailable) as error:
            self._unusable_since = self._unusable_since or time.monotonic()
            text = f"The ledger cannot be used: {error.message}"
            working = any(not job.ended for job in self.jobs.values())
            if not (working or self.options.watch) and time.monotonic() > self._unusable_since + PATIENCE_SECONDS:
                return "needs_person", text
            self._wait_for(text)
            return None
        self._unusable_since = None
        return ending

    def _step(self) -> tuple[State, str] | None:
        for worker in self.workers:
            if self._busy(worker):
                worker.project.session.query(lambda _: None)  # Any call renews the caller's leases when they are due.
        for job in [job for job in self.jobs.values() if job.ended]:
            self._settle(job)
        self._write_if_needed(operations.follow_up)
        self._keep_verdicts()
        self._hold_merges()
        recovery.free_returned(self.project, self.workers, self.jobs)
        ctx = self.project.session.query(lambda ctx: ctx)
        self._rein_in(ctx)
        self._lacking_code = self._prerequisites.waiting(ctx.ledger)
        if not ctx.ledger.settings.paused:
            self._start_runs()
            self._start_merge()
        if self.jobs:
            self._waiting_for = ""
            return None
        troubles = {key: text for key, (_, text) in self._unmergeable.items()}
        spent = self._runs >= self.options.max_iterations
        state, text = standstill(self.project, self.workers, troubles, self._lacking_code, spent=spent)
        records = filter(None, map(ctx.ledger.get, self._failed_work))
        if state == "finished" and (failed := list(filter(operations.has_failed, records))):
            text += f" {listed(failed)} failed."
        if state == "paused" and not (self._runs or self.options.watch):
            return "needs_person", text
        if state != "waiting" and state != "paused" and (state == "limit" or not self.options.watch):
            return state, text
        self._wait_for(text)
        return None

    def _write_if_needed(self, operation: Callable[[Context], list[str]]) -> None:
        for note in self.project.session.query(operation) and self.project.session.transact(operation, "run"):
            self._say("note", note)

    def _rein_in(self, ctx: Context) -> None:
        """Stop the runs whose work is no longer theirs."""
        for run in self.jobs.values():
            if not isinstance(run, Run):
                continue
            if not operations.still_holds(ctx.ledger, run.agent, run.record):
                reported = operations.last_word(ctx.ledger, run.agent, run.record)
                run.overdue = run.overdue or time.monotonic() + (LINGER_SECONDS if reported else 0)
                if time.monotonic() >= run.overdue:
                    run.stop("it no longer held the work")

    def _busy(self, worker: Worker) -> int:
        return sum(job.agent == worker.name for job in self.jobs.values())

    def _start_runs(self) -> None:
        """Fill the free places, the least busy agent first."""
        parallel = self.options.parallel
        able = [worker for worker in self.workers if not (worker.out or worker.resting)]
        while self._runs < self.options.max_iterations and not self._interrupted:
            able = [worker for worker in able if parallel or not self._busy(worker)]
            if not able or (parallel and sum(map(self._busy, self.workers)) >= parallel):
                return
            worker = min(able, key=lambda each: (self._busy(each), each.last_start))
            if not self._start_run(worker):
                able.remove(worker)

    def _start_run(self, worker: Worker) -> bool:
        offered = worker.offer(skip := {*self.jobs, *self._lacking_code})
        if offered is None or (record := offered.record) is None:
            return False
        run = Run(self._site, record, self._runs + 1, worker.member, worker.name, offered.work)
        branch = self._site.repository.branch(record.id) if self._site.repository else None

        def take(ctx: Context) -> tuple[Outcome, str] | None:
            again = operations.offer(ctx, skip, worker.abandoned)
            if not (again and again.record and again.record.key == record.key):
                return None
            if record.key in self._prerequisites.waiting(ctx.ledger):  # Another clone has merged since this step began.
                return None
            guidance = " ".join(role(ctx.ledger, name).guidance for name in ctx.actor.roles)
            return operations.take(ctx, record.key, branch), guidance

        # Written first, so that no claim of ours can exist which a later run does not know to release.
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
            run.briefing = prompts.briefing(worker.name, guidance, outcome, has_tools=bool(worker.member.client))
            self._runs += 1
            worker.last_start = self._runs
            worker.abandoned.discard(record.key)
            self._launch(run)
            text = f"{worker.name} starts to {run.work} {record.id} ({one_line(record.title, 80)})"
            self._say("started", text, run)
        return True

    def _start_merge(self) -> None:
        if not self._site.repository or any(isinstance(job, Merging) for job in self.jobs.values()):
            return
        for task in self.project.session.query(operations.to_merge):
            if task.key not in self.jobs and time.monotonic() >= self._unmergeable.get(task.key, (0, ""))[0]:
                self._merges += 1
                self._unmergeable.pop(task.key, None)
                self._launch(Merging(self._site, task, self._merges, partial(self._awaits_merge, task)))
                return

    def _awaits_merge(self, task: Task) -> bool:
        return self.project.session.query(
            lambda ctx: operations.awaits_merge(ctx, task) and not self._comments(ctx, task)
        )

    def _comments(self, ctx: Context, task: Task) -> list[tuple[Record, Entry]]:
        """The comments that hold the merge of a task which waits for one."""
        return held_merges.unheard_comments(ctx, ctx.ledger.find_as(Task, task.key), self.project.location)

    def _hold_merges(self) -> None:
        """Send back the tasks on which a person has commented since they were handed in."""
        if not (repository := self._site.repository):
            return
        for task in self.project.session.query(
            lambda ctx: [t for t in operations.to_merge(ctx) if self._comments(ctx, t)]
        ):
            # Without the branch, that is for the clone which has it.
            if task.key in self.jobs or not (code := repository.code_of(task.id)):
                continue
            if why := self.project.session.transact(partial(self._hold_merge, task=task, code=code), "merge", task.id):
                self._say("returned", f"{task.id} goes back to its author. {why}", task=task.id)

    def _hold_merge(self, ctx: Context, task: Task, code: str) -> str:
        comments = self._comments(ctx, task) if operations.awaits_merge(ctx, task) else []
        return held_merges.send_back(ctx, ctx.ledger.find_as(Task, task.key), comments, code) if comments else ""

    def _keep_verdicts(self) -> None:
        """Spare a second review where the author has answered a comment without changing any code."""
        if not (repository := self._site.repository):
            return
        for task, code in self.project.session.query(held_merges.resubmitted):
            submission = (task.key, task.last(Submitted))
            if task.key in self.jobs or submission in self._reworked:
                continue
            if repository.still_has_code(task.id, code):
                self.project.session.transact(partial(held_merges.keep_verdicts, task=task), "review", task.id)
            else:
                self._reworked.add(submission)

    def _launch(self, job: Job) -> None:
        self.jobs[job.record.key] = job
        job.start(lambda: self._wakeups.put(None))

    def _settle(self, job: Job) -> None:
        """Write a job's result. If the ledger refuses, the job stays, and is settled at the next step."""
        if isinstance(job, Run):
            self._settle_run(job)
        elif isinstance(job, Merging):
            self._settle_merge(job)
        del self.jobs[job.record.key]
        job.marker.unlink(missing_ok=True)
        self._escalate(job.record)

    def _settle_run(self, run: Run) -> None:
        worker = next(each for each in self.workers if each.name == run.agent)
        refusal = run.refusal
        excuse, unusable = worker.excuse(run)
        started = bool(run.stopped) or not (run.unready or unusable)

        def judge(ctx: Context) -> tuple[operations.Verdict, bool]:
            verdict = operations.judge(ctx, run.record, failure=run.failure, excuse=excuse, started=started)
            if verdict.given_back:
                _keep_output(ctx, run, verdict.given_back)
            return verdict, operations.has_failed(ctx.ledger.get(run.record.key))

        verdict, work_failed = worker.project.session.transact(judge, "release")
        said = run.error or (refusal.message if refusal else "") or (run.output.last_line() if run.unready else "")
        quoted = f" ({said})" if said and not verdict.reported else ""
        self._say(verdict.kind, f"{run.agent} {verdict.text}{quoted}", run)
        if work_failed:
            self._failed_work[run.record.key] = None
        if work_failed and self._site.repository:
            with suppress(CollabError, OSError):
                self._site.repository.remove_worktree(run.record.id)  # Only one that holds nothing goes.
        if verdict.still_held:
            worker.abandoned.add(run.record.key)
        worker.charge(run.output)
        was_out = worker.out
        if verdict.reported:
            worker.succeeded()
        elif verdict.kind == "failed":
            worker.failed(run.record.key, run.error or run.failure or "no progress")
        elif unusable:
            worker.out = unusable
        elif refusal and not run.stopped:
            self._say("note", f"{worker.name} rests for {duration(worker.rest(refusal, self.options.backoff))}.")
        if worker.out and not was_out:
            self._say("note", f"{worker.name} is not started again, as {worker.out}")

    def _settle_merge(self, merging: Merging) -> None:
        task = merging.task
        if merging.failure:
            why = merging.error or merging.failure
            self._unmergeable[task.key] = time.monotonic() + PATIENCE_SECONDS, why
            if merging.cannot_start:
                self.project.session.transact(partial(_note_failed_start, merging=merging), "merge", task.id)
            self._wait_for(f"{task.id} cannot be merged: {why}")
            return
        if merging.stopped and not merging.note:
            return

        if merging.commit:
            self._prerequisites.note_merge(merging.commit)

        def conclude(ctx: Context) -> bool:
            merged, note = not merging.objection, merging.objection or merging.note
            if merged and operations.awaits_merge(ctx, task) and self._comments(ctx, task):
                return False  # It came just as the branch moved. The task goes back all the same.
            if not operations.conclude_merge(
                ctx, task, merged=merged, note=note, commit=merging.commit, cause=merging.cause
            ):
                return False
            if not merged and (declined := ctx.ledger.find(task.key).last(Declined)):
                _keep_output(ctx, merging, declined)
            return True

        if not self.project.session.transact(conclude, "merge", task.id):
            if merging.commit:
                self._say("note", f"{task.id} is not done, but its code had reached {INTEGRATION} already.", merging)
            return
        if merging.objection:
            self._say("returned", f"{task.id} goes back to its author. {merging.objection}", merging)
        else:
            self._say("merged", f"{task.id} is done. {merging.note}", merging)
            merging.drop_branch()
        if merging.kept:
            self._say("note", f"{merging.kept} is kept, as it holds changes that were not committed.")

    def _escalate(self, record: Record) -> None:
        def escalate(ctx: Context) -> Outcome | None:
            return operations.escalate(ctx, record.key, self.options.attempts)

        if (
            asked := self.project.session.query(escalate) and self.project.session.transact(escalate, "ask")
        ) and asked.record:
            self._say("asked", f"{asked.summary} {asked.record.id} asks a person.", task=record.id)

    def _wind_down(self, why: str) -> None:
        """Whatever cannot be written now stays marked, for the next run to release."""
        jobs: Sequence[Job] = list(self.jobs.values())
        for job in jobs:
            if not job.ended:
                job.stop(why)
        for job in jobs:
            job.join()
        for job in jobs:
            with suppress(CollabError):
                self._settle(job)

    def _wait_for(self, text: str) -> None:
        if text != self._waiting_for:
            self._waiting_for = text
            self._say("note", text)

    def _say(self, kind: Kind, text: str, job: Job | None = None, **more: Any) -> None:
        if job:
            more |= {"agent": job.agent, "task": job.record.id, "log": str(job.log)}
        if job and job.ended and kind != "started":
            more |= {"seconds": job.ended - job.began, "cost": job.output.cost, "tokens": job.output.tokens}
        event = RunEvent(time.time(), kind, one_line(text), **more)
        run_log.record(self.story, event)
        self._tell(event)


def _note_failed_start(ctx: Context, merging: Merging) -> None:
    if entry := operations.note_failed_start(ctx, merging.task, merging.failure):
        _keep_output(ctx, merging, entry)


def _keep_output(ctx: Context, job: Job, entry: Entry) -> None:
    """Called within the write, so that whoever sees its history line finds the output too."""
    keep_output(job.log, ctx.ledger.find(job.record.key), entry, job.output.source, job.output.tail())
