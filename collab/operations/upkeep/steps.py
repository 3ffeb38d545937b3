"""The steps of upkeep: changes that follow automatically from the ledger's contents and the time.

They run around every operation. A write keeps their results, and a read sees them on a draft that is thrown away. So
both give the same answers, and a lease ends without anybody having to write.
"""

from collections.abc import Mapping

from collab.format import skim, statuses
from collab.format.events import (
    Answered,
    Approved,
    Completed,
    Freed,
    Merged,
    Moved,
    Reopened,
    Resolved,
    Returned,
    Sealed,
    Skipped,
)
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Question, Task
from collab.format.record import Record
from collab.format.statuses import NOT_BEGUN
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.operations.team.approvals import stop_unapproved_work
from collab.operations.upkeep import cancellations
from collab.operations.upkeep.new_ids import assign_missing_ids
from collab.operations.upkeep.voided_approvals import void_changed_approvals
from collab.rules import leases, review_stages
from collab.rules.blockers import Purpose, first_blocker
from collab.rules.context import Context
from collab.rules.eligibility import answer_among_fields
from collab.rules.endings import condition_is_met, outcome_of
from collab.rules.group_blocks import approver, group_blocks, needing_approval, sealed_approval
from collab.rules.planning import update_planning

_MAX_NOTES = 8


def _pending(_: Ledger, task: Task) -> tuple[str, ...]:
    """Return the reasons why upkeep may have to change the task. They are the labels of `_pending_tasks`."""
    if task.finished or not (task.when or task.returns_to or task.is_in_review):
        return ()
    reasons = {
        "conditional": task.when and task.category in NOT_BEGUN,
        "set aside": task.returns_to and task.is_todo,
        "declined": review_stages.is_sent_back(task),
        "passed": task.is_in_review and skim.may_have_typed(task, Approved, Merged),
    }
    return tuple(reason for reason, applies in reasons.items() if applies)


_pending_tasks = indexes.Index(Task, _pending)
_skipped = indexes.Index(Task, lambda _, task: ("",) if outcome_of(task) == "skipped" else (), "outcome")


def _was_skipped_with_parent(ledger: Ledger, task: Task) -> bool:
    last = task.last(Skipped) if outcome_of(task) == "skipped" else None
    if not (last and last.by == SYSTEM and task.parent):
        return False
    return ledger.key(last.along_with) == ledger.key(task.parent)


_skipped_with_parent = indexes.Index(
    Task, lambda ledger, task: ("",) if _was_skipped_with_parent(ledger, task) else (), "outcome"
)


def prepare(ctx: Context, renewing: bool) -> None:
    """Run before an operation: complete what people typed by hand, and end the leases that have expired."""
    assign_missing_ids(ctx)
    if renewing:
        leases.renew(ctx)
    leases.fix_leases_of_typed_claims(ctx)
    leases.expire(ctx)
    _seal_approvals(ctx)
    _close_answered_questions(ctx)
    apply_consequences(ctx, typed=True)


def apply_consequences(ctx: Context, *, typed: bool = False) -> list[str]:
    """Run after a change: make the further changes that follow from it.

    `typed` means that the change may be a hand edit from some time ago. Returns notes for the caller on what was voided
    or withdrawn.
    """
    notes = [] if typed else void_changed_approvals(ctx)
    _finish_what_has_passed(ctx)
    notes += cancellations.withdraw_tasks(ctx)
    _reopen_with_parents(ctx)
    _skip_what_will_not_run(ctx)
    notes += cancellations.update_questions(ctx)
    _resolve_tickets(ctx)
    update_planning(ctx)
    _send_back_what_was_declined(ctx)
    _end_unqualified_claims(ctx)
    stop_unapproved_work(ctx)
    _hand_back(ctx, typed)
    return notes if len(notes) <= _MAX_NOTES else [*notes[:_MAX_NOTES], "And more: `log` shows all."]


def _set_status(ctx: Context, record: Record, status: str, values: Mapping[str, object], event: Entry) -> None:
    """Give a record another status in Collab's name, unless it is broken."""
    if not ctx.ledger.is_broken(record):
        ctx.set_status(record, status, values, ctx.entry(event, by=SYSTEM))


def _change(ctx: Context, record: Record, values: Mapping[str, object], event: Entry) -> None:
    """Change a record's values in Collab's name, unless it is broken."""
    if not ctx.ledger.is_broken(record):
        ctx.change(record, values, ctx.entry(event, by=SYSTEM))


def _seal_approvals(ctx: Context) -> None:
    """Tie an approval that was typed by hand, or sealed by an older version, to the task as it is now."""
    for task in needing_approval(ctx.ledger):
        from collab.model.approval import has_current_digest

        if task.approved_by and not has_current_digest(task) and (name := approver(ctx.ledger, task)):
            _change(ctx, task, {"approved_by": sealed_approval(name, task)}, Sealed(approver=name))


def _close_answered_questions(ctx: Context) -> None:
    for question in indexes.open_questions(ctx.ledger):
        if answer := question.answer or answer_among_fields(question):
            values = {} if question.answer else {"answer": answer}
            _set_status(ctx, question, statuses.ANSWERED, values, Answered(by_hand=True))


def _finish_what_has_passed(ctx: Context) -> None:
    for task in _pending_tasks(ctx.ledger, "passed"):
        if review_stages.stage(ctx.ledger, task) is None and task.key not in group_blocks(ctx.ledger).unapproved:
            _set_status(ctx, task, statuses.DONE, {}, Completed())


def _skip_what_will_not_run(ctx: Context) -> None:
    """Skip the tasks whose condition is false, and the subtasks of skipped tasks."""
    ledger = ctx.ledger
    skipped_parents = _skipped.groups(ledger).get("", {}).keys() & indexes.subtasks.groups(ledger).keys()
    queue = _pending_tasks(ledger, "conditional")
    queue += [task for key in sorted(skipped_parents) for task in indexes.subtasks(ledger, key)]
    for task in queue:
        if ledger.records[task.key] is not task or task.holder or task.category not in NOT_BEGUN:
            continue
        parent = ledger.get(task.parent) if task.parent else None
        if condition_is_met(ledger, task) is False:
            skipped = Skipped(reason=f"it runs only when {task.when}")
        elif parent and _is_skipped_with(ctx, task, parent):
            skipped = Skipped(along_with=parent.id)
        else:
            continue
        _set_status(ctx, task, statuses.CANCELLED, {"outcome": "skipped"}, skipped)
        if not ledger.is_broken(task):
            queue += [each for each in indexes.dependants(ledger, task.key) if "conditional" in _pending(ledger, each)]
            queue += indexes.subtasks(ledger, task.key)


def _is_skipped_with(ctx: Context, subtask: Task, parent: Record) -> bool:
    """Whether the subtask is skipped because its parent is."""
    if outcome_of(parent) != "skipped":
        return False
    # Skipping frees a task's dependants, so one that needs an approval of its own is left to a person.
    if subtask.needs_approval and not approver(ctx.ledger, subtask):
        return False
    skipped, reopened = parent.last(Skipped), subtask.last(Reopened)
    return not (skipped and reopened and reopened.by != SYSTEM and reopened.at >= skipped.at)


def _reopen_with_parents(ctx: Context) -> None:
    ledger = ctx.ledger
    queue = _skipped_with_parent(ledger)
    for task in queue:
        parent = ledger.get(task.parent or "")
        if parent and not (parent.finished or parent.faults) and ledger.records[task.key] is task:
            _set_status(ctx, task, statuses.TODO, {"outcome": None}, Reopened(along_with=parent.id))
            queue += [each for each in indexes.subtasks(ledger, task.key) if _was_skipped_with_parent(ledger, each)]


def _resolve_tickets(ctx: Context) -> None:
    for key in indexes.open_tickets.groups(ctx.ledger).get("", {}).keys() & indexes.members.groups(ctx.ledger).keys():
        ticket, tasks = ctx.ledger.records[key], indexes.members(ctx.ledger, key)
        if not all(task.finished for task in tasks):
            continue
        tried = _rejected_fixes(ticket)
        if fixes := [task.id for task in tasks if outcome_of(task) == "succeeded" and task.id not in tried]:
            _set_status(ctx, ticket, statuses.RESOLVED, {}, Resolved(tasks=tuple(fixes)))
        elif ticket.is_in_progress:
            _set_status(ctx, ticket, statuses.OPEN, {}, Reopened(reason=f"{tasks[-1].id} did not succeed"))


def _rejected_fixes(ticket: Record) -> set[str]:
    """Return the IDs of the tasks that resolved the ticket before it was reopened without them."""
    ids: set[str] = set()
    for entry in ticket.history:
        if isinstance(entry, Resolved):
            ids.update(entry.tasks)
        elif isinstance(entry, Reopened):
            ids.discard(entry.along_with)
    return ids


def _send_back_what_was_declined(ctx: Context) -> None:
    """Send back the tasks on which a person typed a `declined` line by hand."""
    for task in _pending_tasks(ctx.ledger, "declined"):
        values = {"returns_to": review_stages.author(task), "outcome": None}
        _set_status(ctx, task, statuses.TODO, values, Moved(status=statuses.TODO))


def _end_unqualified_claims(ctx: Context) -> None:
    """End the claims on reviews and questions whose holder no longer qualifies.

    That happens when roles change, a question is readdressed, or a person types `status: review` on a held task.
    """
    for record in indexes.held_by(ctx.ledger):
        must_qualify = record.is_in_review or isinstance(record, Question)
        if must_qualify and first_blocker(ctx, record, Purpose.QUALIFY, leases.holder_of(ctx, record)):
            _change(ctx, record, leases.UNCLAIMED, Freed(reason=f"it is no longer for {record.holder}"))


def _hand_back(ctx: Context, typed: bool) -> None:
    """Give each task whose wait is over back to its agent, unless the agent is gone or the task was reassigned."""
    for task in _pending_tasks(ctx.ledger, "set aside"):
        if task.returns_to is None or first_blocker(ctx.ledger, task, Purpose.CONTINUE):
            continue
        actor = ctx.named(task.returns_to)
        if ctx.is_gone(actor.name) or (typed and leases.has_stayed_away(ctx, actor)):
            _change(ctx, task, {"returns_to": None}, Freed(reason=f"{actor.name} is gone"))
        elif task.assigned_to and not actor.answers_to(task.assigned_to):
            _change(ctx, task, {"returns_to": None}, Freed(reason=f"it is assigned to {task.assigned_to}"))
        else:
            taken = leases.claim_for(ctx, actor) | {"returns_to": None}
            _set_status(ctx, task, statuses.IN_PROGRESS, taken, Returned(to=actor.name))
