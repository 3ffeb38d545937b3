"""Planning as a piece of work: breaking down a mission or a phase, and checking its criteria."""

from collab.format import statuses
from collab.format.events import Completed, Created, Freed, Iterated, Paused, Planned, Reopened
from collab.format.history import SYSTEM, Entry
from collab.format.ids import derived_uid
from collab.format.kinds import Mission, Phase, Question
from collab.format.record import Record
from collab.format.rewrite import compose
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import counted
from collab.rules.context import Context
from collab.rules.group_blocks import group_blocks
from collab.rules.leases import UNCLAIMED, is_holder
from collab.rules.phase_order import all_plans, has_tasks, phase_states


def planning_need(ledger: Ledger, record: Record) -> str | None:
    """Return `plan` if an active mission or open phase has no tasks yet, `check` if they are finished, else None."""
    is_open = record.is_open if isinstance(record, Mission) else record.key in group_blocks(ledger).current
    if not is_open or ledger.is_broken(record) or indexes.open_members.count(ledger, record.key):
        return None
    if any(each.blocking for each in indexes.open_questions(ledger, record.key)):
        return None
    return "check" if has_tasks(ledger, record) else "plan"


def to_plan(ledger: Ledger) -> list[Record]:
    """Return the missions and phases that need a planner, with urgent missions first."""
    missions = sorted(indexes.open_missions(ledger), key=lambda mission: not mission.urgent)
    phases = () if group_blocks(ledger).urgent else map(ledger.find, group_blocks(ledger).current)
    return [record for record in (*missions, *phases) if planning_need(ledger, record)]


def iterations(group: Record) -> int:
    return sum(isinstance(entry, Iterated) for entry in group.history)


def planned_entry(ctx: Context, tasks: int) -> Entry:
    """Return the history line that marks a mission or phase as broken down into tasks."""
    return ctx.entry(Planned(tasks=tasks))


def record_breakdown(ctx: Context, group: Record, need: str | None, added: int) -> list[str]:
    """Record that tasks were added to a mission or phase that had this `need`. Returns what to tell the caller."""
    was_held = is_holder(ctx, group)
    if need is None and not was_held:
        return []
    entry = ctx.entry(Iterated(tasks=added)) if need == "check" else planned_entry(ctx, added)
    group = ctx.change(group, UNCLAIMED, entry)
    if need != "check" or ctx.actor.is_person or _iterations_since_pause(group) < _limit(group):
        return [f"{group.id} is planned, and needs no `done`. Go on with `next`."] if was_held else []
    question = _ask_whether_to_go_on(ctx, group)
    return [f"{group.id} is at its iteration limit; {question.id} asks a person whether it should go on."]


def _ask_whether_to_go_on(ctx: Context, group: Record) -> Question:
    """Ask the owner whether to continue. Until then a mission is paused, and a phase is blocked by the question."""
    count = iterations(group)
    if isinstance(group, Mission):
        status, advice = statuses.PAUSED, f"Run `collab mission resume {group.id}`, or `collab mission cancel`."
    else:
        status, advice = group.status, "Answer to let it go on, or run `collab plan advance`."
    ctx.set_status(group, status, {}, ctx.entry(Paused(iterations=count), by=SYSTEM))
    values = {
        "title": f"{group.id} is not finished after {counted(count, 'iteration')}. Should it go on?",
        "description": advice,
        "about": group.id,
        "role": "owner",
        "blocking": not isinstance(group, Mission),
    }
    created = ctx.entry(Created(uid=_question_uid(group, count)), by=SYSTEM)
    return ctx.ledger.put(compose(Question, ctx.new_id(Question), values, [created]))


def _question_uid(group: Record, count: int) -> str:
    return derived_uid(f"{group.uid} after {counted(count, 'iteration')}")


def limit_questions(ledger: Ledger, group: Record) -> list[Question]:
    """Return the open questions that the group's iteration limit raised.

    They are found by uid, because Collab also signs the questions that a person typed by hand.
    """
    pauses = (entry for entry in group.history if isinstance(entry, Paused) and entry.by == SYSTEM)
    uids = {_question_uid(group, entry.iterations) for entry in pauses if entry.iterations is not None}
    return [question for question in indexes.open_questions(ledger, group.key) if question.uid in uids]


def _limit(group: Record) -> int:
    return group.max_iterations if isinstance(group, Mission) else Mission.max_iterations


def _iterations_since_pause(group: Record) -> int:
    """Count the iterations since the limit last paused the group."""
    count = 0
    for entry in group.history:
        if isinstance(entry, Iterated):
            count += 1
        elif isinstance(entry, Paused) and entry.by == SYSTEM:
            count = 0
    return count


def update_planning(ctx: Context) -> None:
    """End the claims on planning that is no longer needed, and close or reopen each plan to match its phases."""
    ledger = ctx.ledger
    for group in indexes.held_by(ledger):
        if isinstance(group, Mission | Phase) and not planning_need(ledger, group) and not ledger.is_broken(group):
            ctx.change(group, UNCLAIMED, ctx.entry(Freed(reason="it needs no planning now"), by=SYSTEM))
    for plan in all_plans(ledger):
        has_open_phase = plan.key in phase_states(ledger).current
        if ledger.is_broken(plan):
            continue
        if plan.is_open and plan.phases and not has_open_phase:
            ctx.set_status(plan, statuses.DONE, {}, ctx.entry(Completed(), by=SYSTEM))
        elif plan.is_done and has_open_phase:
            ctx.set_status(plan, statuses.ACTIVE, {}, ctx.entry(Reopened(reason="it has work again"), by=SYSTEM))
