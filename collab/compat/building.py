"""Operations for the bridge's workers, who only build, and change only the task that they hold."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from collab.compat.recall import recall
from collab.errors import Refused
from collab.format import skim, statuses
from collab.format.events import Cancelled, Commented, Completed, Postponed, Released, Submitted
from collab.format.history import Entry
from collab.format.kinds import Memory, Task
from collab.format.record import Record
from collab.format.statuses import BEGUN, Category
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import required
from collab.operations.tasks import claims, editing, finishing, next_work
from collab.operations.team import agents
from collab.operations.team.memory import text_of
from collab.project import Project
from collab.rules.blockers import Purpose, first_blocker
from collab.rules.context import Context, Outcome
from collab.rules.criteria import Picks
from collab.rules.leases import is_holder
from collab.rules.planning import to_plan
from collab.rules.queue import PRIORITY_RANK
from collab.rules.roles import check_name

_EVENTS_FOR_STATUS: dict[str, tuple[type[Entry], ...]] = {
    statuses.DONE: (Completed, Submitted),
    statuses.TODO: (Released,),
    statuses.CANCELLED: (Cancelled,),
}


class Wanted(NamedTuple):
    """What a worker asks for: work that fits its capabilities, and a lease of this many seconds."""

    capabilities: Sequence[str] | None
    lease: int | None


class Offer(NamedTuple):
    outcome: Outcome
    task: Task | None
    resumed: bool
    """Whether the caller held the task already."""


class Handover(NamedTuple):
    """A handover note. `task` is None if it belongs to no task, and `entry` is None if it was typed by hand."""

    task: str | None
    entry: Entry | None
    to: str | None
    summary: str
    next_steps: str


def preview_offer(project: Project, wanted: Wanted) -> Offer:
    """What `reserve_best` would take from this project."""
    return project.session.query(lambda ctx: _offer(ctx, *wanted))


def _offer(ctx: Context, capabilities: Sequence[str] | None, lease: int | None) -> Offer:
    """Reserve the next task to build, passing over reviews, questions and planning."""
    ledger = ctx.ledger
    if capabilities is not None and (capabilities or ctx.actor.capabilities):
        agents.register(ctx, ctx.actor.name, capabilities=capabilities)
        ctx.actor = ctx.actor._replace(capabilities=ledger.agents[ctx.actor.base].capabilities)
    other_work = (
        *indexes.tasks_in(ledger, Category.REVIEW),
        *indexes.open_questions(ledger),
        *indexes.current_memories(ledger, "handover"),
        *to_plan(ledger),
    )
    held = {each.key for each in indexes.held_by(ledger, ctx.actor.name)}
    found = next_work.next_work(ctx, lease=lease, reserve=True, skip=[each.key for each in other_work])
    task = found.record if isinstance(found.record, Task) else None
    return Offer(found, task, task is not None and task.key in held)


def reserve_best(offers: Mapping[str, tuple[Project, Offer]], wanted: Wanted) -> tuple[str, Offer] | None:
    """Choose among several projects' offers, and reserve the task already held, or else the most urgent one."""
    ranks = {
        name: (not each.resumed, PRIORITY_RANK[each.task.priority]) for name, (_, each) in offers.items() if each.task
    }
    for name in sorted(ranks, key=ranks.__getitem__):
        project, _ = offers[name]
        if (taken := project.session.transact(lambda ctx: _offer(ctx, *wanted), "next")).task:
            return name, taken
    return None


def worker_on(task: Task) -> str | None:
    """The agent that holds the task, will get it, or has finished it."""
    if task.is_submitted and (ended := task.last(Submitted, Completed)):
        return ended.by
    return task.holder or task.returns_to or task.assigned_to


def update_own_task(
    project: Project, id: str, *, status: str | None, note: str, lease: int | None, check: Picks
) -> Outcome[Task]:
    """Report on a task, move it, and renew its lease. Only its holder can, or whoever has set it aside."""
    updated: Outcome[Any] = project.session.transact(
        lambda ctx: _update_own(ctx, id, status, note, lease, check), "update", id
    )
    project.mark_read(updated.record)
    return updated


def _update_own(ctx: Context, id: str, status: str | None, note: str, lease: int | None, check: Picks) -> Outcome:
    task = ctx.writable_as(Task, id)
    if not is_holder(ctx, task) and (task.holder or task.returns_to != ctx.actor.name):
        if not task.holder and ctx.repeats(task, *_EVENTS_FOR_STATUS.get(status or "", ()), note=note):
            return ctx.outcome(f"{task.id} is already {task.status}.", task)
        if other := first_blocker(ctx, task, Purpose.CHANGE):
            raise other.refusal(task)
        raise Refused("not-held", f"{ctx.actor.name} does not hold {task.id}", "`next` gives you a task")
    if status == statuses.DONE:
        return finishing.done(ctx, task.key, note=note, check=check)
    if check:
        editing.edit(ctx, task.key, check=check)
    status = status or task.status
    if Task.lifecycle.categories.get(status) not in BEGUN:
        return editing.edit(ctx, task.key, status=status, note=note)
    if task.is_blocked:
        editing.edit(ctx, task.key, status=statuses.TODO)
    return claims.claim(ctx, task.key, reserve=status == statuses.CLAIMED, lease=lease, note=note)


def hand_over_task(project: Project, id: str, summary: str, *, next_steps: str, to: str | None) -> tuple[Outcome, bool]:
    """Leave a handover on a task, and release the task if the caller holds it. Returns whether it was released."""
    return project.session.transact(lambda ctx: _hand_over(ctx, id, summary, next_steps, to), "release", id)


def _hand_over(ctx: Context, id: str, summary: str, next_steps: str, to: str | None) -> tuple[Outcome, bool]:
    task, summary = ctx.writable_as(Task, id), required(summary, "summary")
    text = claims.handover_text(summary, next_steps)
    if is_holder(ctx, task) or ctx.repeats(task, Released, note=text):
        return claims.release(ctx, task.key, note=summary, next_steps=next_steps, to=to), True
    if not ctx.has_just_said(task, text, Commented):
        task = ctx.change(task, {}, ctx.entry(Commented(is_handover=True, to=check_name(to) if to else ""), text))
    return ctx.outcome(f"Left a handover on {task.id}.", task), False


def handovers(record: Record) -> list[Handover]:
    """The handovers left on a task, the latest first. For a memory, the one handover that it is."""
    if isinstance(record, Memory):
        return [_handover(None, record.created, record.to, text_of(record))]
    if not skim.may_have_handover(record):
        return []
    lines = (entry for entry in reversed(record.history) if isinstance(entry, (Released, Postponed, Commented)))
    return [
        _handover(record.id, entry, entry.to or None, entry.note)
        for entry in lines
        if entry.note and (not isinstance(entry, Commented) or entry.is_handover)
    ]


def recent_handovers(ledger: Ledger) -> list[Handover]:
    """The handovers on unfinished tasks and those that belong to no task, the latest first."""
    tasks = (task for task in indexes.of_class(ledger, Task) if not task.finished)
    alone = (each.memory for each in recall(ledger) if each.memory.type == "handover")
    found = [each for record in (*tasks, *alone) for each in handovers(record)]
    return sorted(found, key=lambda each: each.entry.at.timestamp() if each.entry else 0, reverse=True)


def _handover(task: str | None, entry: Entry | None, to: str | None, text: str) -> Handover:
    summary, _, next_steps = text.partition("\nNext steps: ")
    return Handover(task, entry, to, summary, next_steps)
