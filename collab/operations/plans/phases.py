"""The verbs that show a plan, and add, change, move and close its phases."""

from collections.abc import Sequence
from typing import NamedTuple

from collab.errors import Invalid, Refused
from collab.format import statuses
from collab.format.events import Advanced, Carried, Commented, Created, Placed, Skipped
from collab.format.kinds import Phase, Plan, Task
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import counted, listed, required
from collab.operations.plans.missions import opened_work_notes
from collab.operations.plans.status_changes import close_phase, find_plan, require_planner
from collab.operations.plans.status_changes import reopen_phase as reopen_phase
from collab.operations.plans.status_changes import set_plan_status as set_plan_status
from collab.operations.plans.status_changes import skip_phase as skip_phase
from collab.operations.tasks import editing
from collab.rules.arguments import id_of, without_none
from collab.rules.context import Context, Outcome
from collab.rules.criteria import require_ticked
from collab.rules.group_blocks import group_blocks
from collab.rules.links import refuse_later_phase
from collab.rules.phase_order import all_plans, has_tasks, phase_is_over, phase_states, phases_of
from collab.rules.planning import update_planning


class PlanView(NamedTuple):
    """A plan with its phases in order."""

    ledger: Ledger
    plan: Plan
    phases: list[Phase]
    current: Phase | None
    """The phase that is open."""


def show_plan(ctx: Context, id: str | None = None) -> PlanView:
    """Return a plan and its phases."""
    return _view(ctx.ledger, find_plan(ctx.ledger, id))


def show_plans(ctx: Context) -> list[PlanView]:
    """Return the open plans, or the latest plan if none is open."""
    return [_view(ctx.ledger, plan) for plan in indexes.open_plans(ctx.ledger) or all_plans(ctx.ledger)[-1:]]


def _view(ledger: Ledger, plan: Plan) -> PlanView:
    key = phase_states(ledger).current.get(plan.key)
    return PlanView(ledger, plan, list(phases_of(ledger, plan)), ledger.find_as(Phase, key) if key else None)


def advance(ctx: Context, id: str | None = None, *, skip: bool = False, note: str = "") -> Outcome:
    """Close the open phase now, and open the next. Unfinished tasks move to it, or with `skip` are skipped.

    `id` is the plan, or the phase that the caller means to close.
    """
    require_planner(ctx)
    _, plan, phases, current = show_plan(ctx, id)
    named = ctx.ledger.find(id_of(Plan, id)) if id else plan
    if isinstance(named, Phase) and phase_is_over(ctx.ledger, named):
        return ctx.outcome(f"{named.id} is already over.", named)
    if named is plan and not ctx.actor.is_person:
        for phase in phases:
            if phase.finished and ctx.repeats(phase, Advanced, Skipped, note=note):
                return ctx.outcome(f"You have just closed {phase.id}. To close the next as well, name it.", phase)
    if current is None:
        raise Refused("no-open-phase", f"{plan.id} is {plan.status}, and has no open phase", "`plan show` tells more")
    if named not in (plan, current):
        raise Refused("phase", f"{named.id} is not open; {current.id} is", "skip it, or move it")
    if skip:
        return skip_phase(ctx, current.key, note=note)
    if not ctx.actor.is_person:
        require_ticked(current, current.criteria, "tick those that are met with `edit`, or skip the phase")

    before, notes = group_blocks(ctx.ledger), []
    if unfinished := indexes.open_members(ctx.ledger, current.key):
        later = [phase for phase in phases[phases.index(current) + 1 :] if not phase_is_over(ctx.ledger, phase)]
        if not later:
            message = f"{current.id} is the last phase, and has unfinished tasks: {listed(unfinished)}"
            raise Refused("unfinished", message, "finish them, or skip them")
        next_phase = later[0]
        if not has_tasks(ctx.ledger, next_phase):
            # Otherwise the moved tasks would make the phase look as if it had been broken down.
            ctx.create(
                Task, {"title": f"Break down {next_phase.title}", "phase": next_phase.id, **_breakdown(next_phase)}
            )
        for task in unfinished:
            ctx.change(task, {"phase": next_phase.id}, ctx.entry(Carried(phase=current.id)))
        notes.append(f"{counted(len(unfinished), 'unfinished task')} moved to {next_phase.id}: {listed(unfinished)}.")
    closed = close_phase(ctx, current, statuses.DONE, Advanced(), note)
    return ctx.outcome(f"{closed.id} is closed.", closed, notes=notes + opened_work_notes(ctx, before))


def _breakdown(phase: Phase) -> dict[str, str]:
    return {
        "work": "plan",
        "description": f"`add` the tasks of {phase.id}, naming it as their phase.\n\n{phase.description}",
    }


def add_phase(
    ctx: Context,
    title: str,
    *,
    plan: str | None = None,
    description: str = "",
    criteria: Sequence[str] = (),
    before: str | None = None,
    after: str | None = None,
    note: str = "",
) -> Outcome:
    """Add a phase: at the end, or before or after another. With no plan yet, this starts one."""
    require_planner(ctx)
    title = required(title, "title")
    named = plan or id_of(Phase, before or after or "")
    if named or all_plans(ctx.ledger):
        target = ctx.writable_as(Plan, find_plan(ctx.ledger, named).key)
    else:
        target = ctx.create(Plan, {"title": ctx.ledger.settings.project or "Plan"})
    if target.is_cancelled:
        raise Refused("closed", f"{target.id} is cancelled", "create another plan")
    for phase in phases_of(ctx.ledger, target):
        if phase.title.casefold() == title.casefold() and not phase_is_over(ctx.ledger, phase):
            if ctx.is_retry(phase.created, Created):
                return ctx.outcome(f"{phase.id} already exists; nothing was added.", phase)
            raise Refused("duplicate", f"{phase.id} has this title", "edit that phase, or change the title")
    phase = ctx.create(Phase, {"title": title, "description": description, "criteria": criteria})
    if note.strip():  # The note of a `created` line is for the document that a phase came from.
        phase = ctx.change(phase, {}, ctx.entry(Commented(), note))
    place = _place(ctx, target, phase, before, after)
    return ctx.outcome(f"Added {phase.id} as phase {place} of {target.id}.", phase)


def edit_phase(
    ctx: Context,
    id: str,
    *,
    title: str | None = None,
    description: str | None = None,
    criteria: Sequence[str] = (),
    before: str | None = None,
    after: str | None = None,
    note: str = "",
) -> Outcome:
    """Reword a phase, give it more criteria, or move it before or after another of its plan."""
    require_planner(ctx)
    phase = ctx.writable_as(Phase, id_of(Phase, id))
    blocks_before = group_blocks(ctx.ledger)
    sentences = []
    values = without_none({"title": title, "description": description})
    if values or criteria or note or not (before or after):
        sentences.append(editing.edit(ctx, phase.key, values, add_criteria=criteria, note=note).summary)
    if before or after:
        plan = ctx.writable_as(Plan, find_plan(ctx.ledger, phase.key).key)
        sentences.append(f"{phase.id} is phase {_place(ctx, plan, phase, before, after)} of {plan.id}.")
    return ctx.outcome(" ".join(sentences), ctx.ledger.find(phase.key), notes=opened_work_notes(ctx, blocks_before))


def _place(ctx: Context, plan: Plan, phase: Phase, before: str | None, after: str | None) -> int:
    """Put the phase into the plan's order, and return its number there."""
    ledger = ctx.ledger
    if before and after:
        raise Invalid("bad-value", "a phase goes before one phase or after one, not both", "give one of them")
    order = [ref for ref in plan.phases if ledger.key(ref) != phase.key]
    place = len(order)
    if neighbour := before or after:
        keys, other = list(map(ledger.key, order)), ledger.find_as(Phase, id_of(Phase, neighbour))
        if other.key not in keys:
            raise Invalid("bad-value", f"{other.id} is not another phase of {plan.id}", "`plan show` lists them")
        place = keys.index(other.key) + bool(after)
    order.insert(place, phase.id)
    if tuple(order) != plan.phases:
        plan = ctx.change(plan, {"phases": order}, ctx.entry(Placed(phase=phase.id, number=place + 1)))
        update_planning(ctx)
        refuse_deadlock(ledger, plan)
    return place + 1


def refuse_deadlock(ledger: Ledger, plan: Plan) -> None:
    """Raise Invalid if a task of the plan waits for one of a later phase."""
    for phase in phases_of(ledger, plan):
        for task in indexes.open_members(ledger, phase.key):
            refuse_later_phase(ledger, task)
