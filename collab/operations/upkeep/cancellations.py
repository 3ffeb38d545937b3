"""Withdrawing the tasks and questions that belong to a cancelled record, whether by a command or by hand.

Upkeep runs this around every operation. Nothing is withdrawn twice, so a record that somebody reopens stays open.
"""

from collections.abc import Iterator

from collab.format import events, statuses
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Mission, Phase, Plan, Question, Task, Ticket
from collab.format.record import Record
from collab.format.statuses import NOT_BEGUN
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import listed
from collab.rules import reasons
from collab.rules.context import Context
from collab.rules.leases import UNCLAIMED
from collab.rules.phase_order import phases_of
from collab.rules.reasons import Blocker
from collab.rules.roles import Actor, actor_named

_ENDINGS = (events.Cancelled, events.Skipped, events.Rejected)
_STATUS_CHANGES = (*_ENDINGS, events.Moved, events.Reopened, events.Resumed, events.Paused)
_CANCELLING_EVENTS: dict[str, type[events.Cancelled | events.Skipped]] = {
    statuses.CANCELLED: events.Cancelled,
    statuses.SKIPPED: events.Skipped,
}
"""The event that gives a group each status."""


def _is_cancelled_by_hand(group: Record) -> bool:
    """Whether somebody typed the group's status. A command would have ended its tasks, and left a history line."""
    if not group.is_cancelled or group.faults:
        return False
    last = group.last(*_STATUS_CHANGES)
    return last is None or type(last) is not _CANCELLING_EVENTS.get(group.status)


def _withdrawn_with(question: Question) -> str | None:
    """Return the ID of the record that the question was withdrawn with, if that was its last change of status."""
    last = question.last(*_STATUS_CHANGES)
    if isinstance(last, events.Cancelled) and last.by == SYSTEM and last.along_with:
        return last.along_with
    return None


_cancelled_by_hand = [
    indexes.Index(kind, lambda _, group: ("",) if _is_cancelled_by_hand(group) else ())
    for kind in (Mission, Plan, Phase)
]
_ended_tickets = indexes.Index(Ticket, lambda _, ticket: ("",) if ticket.finished else ())
_waiting_for_ticket = indexes.Index(
    Task,
    lambda ledger, task: (ledger.key(task.ticket),) if task.ticket and not task.finished else (),
    "ticket",
)
_withdrawn_questions = indexes.Index(
    Question, lambda _, each: ("",) if each.is_cancelled and _withdrawn_with(each) else ()
)


def withdraw_tasks(ctx: Context) -> list[str]:
    """End the tasks of groups that were cancelled by hand, and of closed tickets. Returns notes for the caller."""
    for index in _cancelled_by_hand:
        for group in index(ctx.ledger):
            _end_group(ctx, group)
    ledger, notes = ctx.ledger, []
    for key in sorted(_waiting_for_ticket.groups(ledger).keys() & _ended_tickets.groups(ledger).get("", {}).keys()):
        ticket = ledger.records[key]
        tasks = [task for task in _waiting_for_ticket(ledger, key) if _ends_with_ticket(ticket, task)]
        closing = _closing_entry(ticket)
        notes += _withdraw_tasks_of(ctx, ticket, tasks, closing.by if closing else None)
    return notes


def _end_group(ctx: Context, group: Record) -> None:
    """End the group's tasks, as `mission cancel`, `plan cancel` or skipping a phase would have."""
    ledger = ctx.ledger
    containers = phases_of(ledger, group) if isinstance(group, Plan) else [group]
    tasks = [
        task
        for container in containers
        for task in indexes.open_members(ledger, container.key)
        if not ledger.is_broken(task)
    ]
    if not tasks or ledger.is_broken(group):
        return
    ending, outcome = (events.Cancelled, None) if isinstance(group, Mission) else (events.Skipped, "skipped")
    for task in tasks:
        forced = [Blocker(reasons.HELD, task.holder).forced(ctx)._replace(by=SYSTEM)] if task.holder else []
        values = UNCLAIMED | {"outcome": outcome, "returns_to": None}
        ctx.set_status(task, statuses.CANCELLED, values, *forced, ctx.entry(ending(along_with=group.id), by=SYSTEM))
    event = _CANCELLING_EVENTS[group.status](by_hand=True)
    ctx.change(group, UNCLAIMED if group.claimed_by else {}, ctx.entry(event, by=SYSTEM))


def _moved_to(entry: Entry | None, status: str) -> bool:
    return isinstance(entry, events.Moved) and entry.status == status


def _closing_entry(ticket: Record) -> Entry | None:
    """Return the history line that gave the ticket its status, or None if somebody typed the status."""
    last = ticket.last(events.Moved, events.Resolved, events.Promoted, events.Reopened)
    return last if isinstance(last, events.Resolved) or _moved_to(last, ticket.status) else None


def _ends_with_ticket(ticket: Record, task: Task) -> bool:
    """Whether the task belonged to the ticket when the ticket was closed, and was not reopened or finished since."""
    closing, promotion = _closing_entry(ticket), ticket.last(events.Promoted)
    if closing:
        since, belongs = closing.at, closing.by != SYSTEM and (not task.created or task.created.at <= closing.at)
    elif promotion:
        since, belongs = promotion.at, promotion.task == task.id
    else:
        return False
    last_change = task.last(*_ENDINGS, events.Reopened, events.Completed, events.Approved, events.Merged)
    return belongs and not (last_change and last_change.at >= since)


def _withdraw_tasks_of(ctx: Context, ticket: Record, tasks: list[Task], by: str | None) -> list[str]:
    """Cancel those of the ticket's tasks that nobody is working on, and that the agent `by` could cancel itself."""
    closer = actor_named(ctx.ledger, by) if by else None
    withdrawn, kept = [], []
    for task in tasks:
        is_free = (task.category in NOT_BEGUN or task.is_blocked) and not ctx.ledger.is_broken(task)
        if is_free and (closer is None or _may_cancel(closer, task)):
            entry = ctx.entry(events.Cancelled(along_with=ticket.id), by=SYSTEM)
            withdrawn.append(ctx.set_status(task, statuses.CANCELLED, {"returns_to": None}, entry))
        else:
            kept.append(task)
    notes = [f"Withdrawn with {ticket.id}: {listed(withdrawn)}."] if withdrawn else []
    if kept and any(step.record.key == ticket.key for step in ctx.ledger.steps[ctx.upkeep_steps :]):
        notes.append(f"Still open for {ticket.id}, as somebody has it: {listed(kept)}.")
    return notes


def _may_cancel(actor: Actor, task: Task) -> bool:
    return not task.assigned_to or actor.is_person or "plan" in actor.takes or actor.answers_to(task.assigned_to)


def late_question_entry(ctx: Context, about: Record) -> Entry:
    """Return the history line that keeps a question open although it is about a record that is already cancelled."""
    return ctx.entry(events.Asked(about=about.id, status=about.status))


def update_questions(ctx: Context) -> list[str]:
    """Withdraw the open questions about cancelled records, and reopen them when their record is reopened."""
    ledger, notes = ctx.ledger, []
    for question in _withdrawn_questions(ledger):
        about = ledger.records.get(ledger.key(question.about or ""))
        if about and not (about.finished or about.faults or ledger.is_broken(question)):
            ctx.set_status(question, statuses.OPEN, {}, ctx.entry(events.Reopened(along_with=about.id), by=SYSTEM))
            notes.append(f"{question.id} is open again, and waits for its answer.")
    for key in list(indexes.open_questions.groups(ledger)):
        about = ledger.records.get(key)
        if about and about.finished and about.is_cancelled:
            notes += _withdraw_questions_about(ctx, about, list(_asked_before_cancellation(ledger, about)))
    return notes


def _asked_before_cancellation(ledger: Ledger, about: Record) -> Iterator[Question]:
    end = about.last(*_STATUS_CHANGES)
    is_dated = isinstance(end, _ENDINGS) or _moved_to(end, about.status)
    for question in indexes.open_questions(ledger, about.key):
        last = question.last(*_STATUS_CHANGES)
        asked_again = last is not None and not (isinstance(last, events.Reopened) and last.by == SYSTEM)
        marked = any(isinstance(entry, events.Asked) and entry.about for entry in question.history)
        later = end and is_dated and question.created and question.created.at > end.at
        if not (asked_again or marked or later):
            yield question


def withdraw_with_deleted(ctx: Context, record: Record) -> list[str]:
    """Before a record is deleted, withdraw its open questions and a ticket's tasks. Returns what to tell the caller."""
    notes = _withdraw_questions_about(ctx, record, indexes.open_questions(ctx.ledger, record.key))
    return notes + _withdraw_tasks_of(ctx, record, _waiting_for_ticket(ctx.ledger, record.key), ctx.actor.name)


def _withdraw_questions_about(ctx: Context, about: Record, questions: list[Question]) -> list[str]:
    """Cancel these questions, and return what to tell the caller."""
    questions = [question for question in questions if not ctx.ledger.is_broken(question)]
    for question in questions:
        entry = ctx.entry(events.Cancelled(along_with=about.id), by=SYSTEM)
        ctx.set_status(question, statuses.CANCELLED, {}, entry)
    return [f"Withdrawn with {about.id}: {listed(questions)}."] if questions else []
