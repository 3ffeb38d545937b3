"""The supervisor's part in the ledger: taking work for an agent, judging a run, and calling a person.

Failures are counted from each record's history, so the count outlives the supervisor.
"""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from collab.format import events, statuses
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Memory, Question, Task
from collab.format.record import Record
from collab.format.statuses import Category
from collab.model import indexes
from collab.model.diff import entries_not_in
from collab.model.ledger import Ledger
from collab.model.phrases import counted, headline
from collab.model.run_failures import (
    GIVEN_BACK,
    REPORTS,
    failed_start,
    merge_cause,
)
from collab.operations.tasks import claims, editing, finishing, next_work
from collab.operations.team import questions
from collab.rules import leases, review_stages
from collab.rules.blockers import Purpose, first_blocker
from collab.rules.context import Context, Outcome
from collab.rules.leases import is_holder
from collab.rules.roles import Caller
from collab.rules.transitions import move
from collab.store.integration_branch import INTEGRATION
from collab.store.local.run_logs import escalated_work

SUPERVISOR = Caller(SYSTEM, person=True, passive=True)
"""The supervisor has the rights of the person who started it, and signs history lines as Collab."""

_SET_ASIDE = (events.Waiting, events.Blocked, events.Cancelled, events.Moved)
_NO_ATTEMPT = ("untried", "failed start")

_MINOR_PER_FAILURE = 3
"""This many minor setbacks (runs that made progress, or merge conflicts) count as one failure."""


class Verdict(NamedTuple):
    """How an agent's run ended, judged by what it changed in the ledger."""

    kind: Literal["passed", "failed", "postponed"]
    text: str
    still_held: bool = False
    reported: bool = False
    """True if the agent reported how the work ended, even if it reported a failure."""
    given_back: Entry | None = None
    """The history line with which the work was released, if the run's output explains it."""


def is_untouched(record: Record) -> bool:
    """Whether the ledger handed the record to its holder, who has not touched it since."""
    last = record.last(events.Returned, events.Claimed, events.Reserved, events.Started)
    return isinstance(last, (events.Returned, events.Reserved))


def offer(ctx: Context, skip: Collection[str], abandoned: Collection[str]) -> Outcome | None:
    """Find the caller's next piece of work, leaving out `skip` and what another worker of that name has begun.

    The claims in `abandoned` may be offered again, because nobody works on them any more.
    """
    begun = [each.key for each in leases.held(ctx) if not is_untouched(each) and each.key not in abandoned]
    skipped = {*skip, *begun, *(ctx.ledger.key(each.about or "") for each in own_questions(ctx.ledger))}
    while (found := next_work.peek(ctx, skip=skipped)).record:
        if not isinstance(found.record, Memory):
            return found
        skipped.add(found.record.key)  # A handover is for an agent that will remember it.
    return None


def take(ctx: Context, key: str, branch: str | None) -> Outcome:
    """Claim work. A task that is built on a `branch` is done only once that branch is merged."""
    taken = claims.claim(ctx, key)
    if branch and taken.work == "build":
        claims.require_merge(ctx, key, into=INTEGRATION, branch=branch)
    return taken._replace(summary="", concerned=(ctx.ledger.find(key),))


def _since(before: Record, now: Record) -> Sequence[Entry]:
    return entries_not_in(now.history, before.history)


def still_holds(ledger: Ledger, agent: str, before: Record) -> bool:
    """Whether the agent still holds the record under the same claim as in the version `before`."""
    now = ledger.records.get(before.key)
    if now is None or now.holder != agent:
        return False
    return not any(isinstance(entry, events.Returned) for entry in _since(before, now))


def closing_entry(ledger: Ledger, agent: str, before: Record) -> Entry | None:
    """The history entry with which the agent itself reported on the work or gave it up, if there is one."""
    now = ledger.get(before.key)
    entries = reversed(_since(before, now)) if now else ()
    ends = (*REPORTS, *_SET_ASIDE, *GIVEN_BACK)
    return next((entry for entry in entries if entry.by == agent and isinstance(entry, ends)), None)


def judge(ctx: Context, before: Record, *, failure: str, excuse: str, started: bool = True) -> Verdict:
    """Judge a run that has ended by what it changed in the ledger, and release its work. The caller is its agent.

    `failure` says how it crashed or hung, and `excuse` why that is not the task's fault. Either may be empty. Both go
    into the ledger, so they never quote a program. `started` is false if the excuse is a failed start.
    """
    ledger, agent = ctx.ledger, ctx.actor.name
    closing = closing_entry(ledger, agent, before)
    if closing and not isinstance(closing, GIVEN_BACK):
        return _reported(ledger.find(before.key), closing)
    if not still_holds(ledger, agent, before):
        return Verdict(
            "failed" if closing else "postponed", f"{'released' if closing else 'no longer holds'} {before.id}"
        )
    if ledger.is_broken(ledger.find(before.key)):
        return Verdict("postponed", f"keeps {before.id}, which must be fixed first", still_held=True)
    if excuse and not started:
        entry = _give_back(ctx, ledger.find(before.key), "failed start", f"Put back: {excuse}.")
        return Verdict("postponed", f"put back {before.id}: {excuse}", given_back=entry)
    if excuse:
        postpone(ctx, before.key, excuse)
        return Verdict("postponed", f"put back {before.id}: {excuse}")
    progress = any(entry.by == agent for entry in _since(before, ledger.find(before.key)))
    failure = failure or ("" if progress else "it ended without any progress in the ledger")
    record = ledger.find(before.key)
    if not failure:
        entry = _give_back(ctx, record, "unfinished", "It made progress, but ended before the work was finished.")
        return Verdict("failed", f"left {before.id} unfinished", given_back=entry)
    entry = _give_back(ctx, record, "failed", f"The run failed: {failure}.")
    return Verdict("failed", f"failed {before.id}: {failure}", given_back=entry)


def _reported(record: Record, closing: Entry) -> Verdict:
    if not has_failed(record):
        text = f"set aside {record.id}" if isinstance(closing, _SET_ASIDE) else f"{closing.action} {record.id}"
        return Verdict("passed", text, reported=True)
    did = "reported" if isinstance(closing, (events.Submitted, events.Completed)) else "accepted"
    return Verdict("failed", f"{did} that the work on {record.id} failed", reported=True)


def has_failed(record: Record | None) -> bool:
    """Whether its author ended it with `--outcome failed`."""
    return isinstance(record, Task) and record.outcome == "failed" and record.is_submitted


def postpone(ctx: Context, key: str, why: str) -> None:
    """Give back what the caller holds, without using up an attempt."""
    record = ctx.ledger.records.get(key)
    if record and is_holder(ctx, record) and not ctx.ledger.is_broken(record):
        _give_back(ctx, record, "untried", f"Put back: {why}.")


def _give_back(ctx: Context, record: Record, run: events.RunEnd, note: str) -> Entry:
    """Release what the caller holds, and say how the run ended."""
    entry: Entry
    if isinstance(record, Task) and not record.is_in_review:
        entry = ctx.entry(events.Postponed(run=run) if run in _NO_ATTEMPT else events.Released(run=run), note)
        move(ctx, record, statuses.TODO, entry)
    else:
        entry = ctx.entry(events.Left(run=run), note)
        ctx.change(record, leases.UNCLAIMED, entry)
    return entry


def _setbacks(record: Record) -> tuple[list[Entry], float]:
    """The failed runs since the last report, or else the failed merges, and how many failures they count as."""
    runs: list[Entry] = []
    merges: list[Entry] = []
    for entry in record.history:
        if isinstance(entry, (events.Reopened, events.Merged)) or (
            isinstance(entry, events.Asked) and entry.by == SYSTEM
        ):
            runs, merges = [], []
        elif merge_cause(entry):
            merges.append(entry)
        elif isinstance(entry, REPORTS):
            runs = []
        elif isinstance(entry, GIVEN_BACK) and entry.run not in _NO_ATTEMPT:
            runs.append(entry)
    found = runs or merges
    minor = sum(map(_is_minor, found))
    return found, len(found) - minor + minor / _MINOR_PER_FAILURE


def _is_minor(setback: Entry) -> bool:
    if isinstance(setback, GIVEN_BACK):
        return setback.run == "unfinished"
    return merge_cause(setback) in ("conflict", "missing work")


def escalate(ctx: Context, key: str, attempts: int) -> Outcome | None:
    """Ask a person about work that has failed too often. A task is also blocked, unless it is in review."""
    record = ctx.ledger.records.get(key)
    if record is None or record.finished or ctx.ledger.is_broken(record):
        return None
    setbacks, weight = _setbacks(record)
    if weight < attempts or (record.holder and not is_untouched(record)):
        return None
    last = setbacks[-1]
    how = {None: "was not finished", "check": "did not pass the check"}.get(merge_cause(last), "did not merge cleanly")
    summary = f"{record.id} {how} in {counted(len(setbacks), 'attempt')}."
    if isinstance(record, Task) and not record.is_in_review:
        task = ctx.set_status(record, statuses.TODO, leases.UNCLAIMED | {"returns_to": None})
        editing.edit(ctx, task.key, status=statuses.BLOCKED, note=summary.removesuffix("."))
    text = f"{summary} How should it go on?\n\nYour answer starts it again."
    if last.note:
        text += f" The last attempt: {headline(last.note, 300)}"
    return questions.ask(ctx, text, task=record.id, to="owner")._replace(summary=summary)


def conclude_merge(ctx: Context, task: Task, *, merged: bool, note: str, commit: str, cause: events.MergeCause) -> bool:
    """Finish the task or send it back, unless it was taken out of the queue meanwhile."""
    if not awaits_merge(ctx, task):
        return False
    finishing.report_merge(ctx, task.key, merged=merged, note=note, commit=commit, cause=cause)
    return True


def note_failed_start(ctx: Context, task: Task, failure: str) -> Entry | None:
    """Record once that a task waits because its check cannot be started. Returns that history entry."""
    if not awaits_merge(ctx, task):
        return None
    now = ctx.ledger.find(task.key)
    if not failed_start(now):
        now = ctx.change(now, {}, ctx.entry(events.Left(run="failed start"), f"Not merged: {failure}."))
    return failed_start(now)


def to_merge(ctx: Context) -> list[Task]:
    """The tasks that have passed every gate but the merge."""
    ledger = ctx.ledger
    waiting = (task for task in indexes.tasks_in(ledger, Category.REVIEW) if task.merge_into == INTEGRATION)
    return [task for task in waiting if review_stages.stage(ledger, task) == "merge" and can_move(ledger, task)]


def can_move(ledger: Ledger, record: Record) -> bool:
    return not isinstance(record, Task) or not first_blocker(ledger, record, Purpose.CONTINUE)


def awaits_merge(ctx: Context, task: Task) -> bool:
    """Whether the same submission of the task still waits."""
    return any(
        now.key == task.key and now.last(events.Submitted) == task.last(events.Submitted) for now in to_merge(ctx)
    )


def own_questions(ledger: Ledger) -> list[Question]:
    """The open questions that `escalate` has asked."""
    return [question for question in indexes.open_questions(ledger) if escalated_work(ledger, question)]


def follow_up(ctx: Context) -> list[str]:
    """Unblock the tasks whose questions are answered, and withdraw the questions that no longer matter."""
    ledger, done = ctx.ledger, []
    for task in indexes.tasks_in(ledger, Category.BLOCKED):
        last = task.last(events.Blocked, events.Asked)
        question = ledger.get(last.question) if isinstance(last, events.Asked) and last.by == SYSTEM else None
        if question and question.is_done:
            editing.edit(ctx, task.key, status=statuses.TODO, note=f"{question.id} is answered.")
            done.append(f"{task.id} goes on, as {question.id} is answered.")
    for question in own_questions(ledger):
        if _has_moved_on(ledger.get(question.about or "")) and not ledger.is_broken(question):
            editing.edit(ctx, question.key, status=statuses.CANCELLED, note=f"{question.about} has moved on.")
            done.append(f"{question.id} is withdrawn, as {question.about} has moved on.")
    return done


def _has_moved_on(record: Record | None) -> bool:
    """Whether the record has changed so that the supervisor's question about it no longer matters."""
    if record is None or record.finished:
        return True
    if isinstance(record, Task) and not (record.is_blocked or record.is_in_review):
        return True
    last = record.last(events.Asked, *REPORTS)
    return last is not None and not isinstance(last, events.Asked)
