"""Changing the status of a plan or a phase, with what follows for its tasks."""

from collab.errors import Invalid, NotFound, Refused
from collab.format import statuses
from collab.format.caller_values import accept
from collab.format.events import Cancelled, Moved, Paused, Reopened, Resumed, Skipped
from collab.format.history import Entry
from collab.format.kinds import Phase, Plan, Task
from collab.format.record import Record
from collab.format.statuses import Category
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import listed
from collab.operations.plans.missions import opened_work_notes, withdraw_questions
from collab.rules.arguments import id_of
from collab.rules.blockers import Purpose, first_blocker
from collab.rules.context import Context, Outcome
from collab.rules.eligibility import takes_work
from collab.rules.group_blocks import awaits_verdict, group_blocks
from collab.rules.phase_order import all_plans, phase_is_over, phases_of
from collab.rules.planning import update_planning
from collab.rules.transitions import move


def find_plan(ledger: Ledger, id: str | None = None) -> Plan:
    """Find the plan that has this ID or this phase. Without `id`, find the open plan, or else the latest."""
    if id:
        record = ledger.find(id_of(Plan, id))
        if isinstance(record, Phase):
            for plan in all_plans(ledger):
                if record.key in map(ledger.key, plan.phases):
                    return plan
            raise NotFound("no-plan", f"no plan lists {record.id}", "add it to the `phases` of one")
        return ledger.find_as(Plan, record.key)
    plans = indexes.open_plans(ledger) or all_plans(ledger)[-1:]
    if not plans:
        raise NotFound("no-plan", "there is no plan", "`collab plan create` makes one from a requirements document")
    if len(plans) > 1:
        raise Invalid("no-id", f"{len(plans)} plans are open: {listed(plans)}", "name one")
    return plans[0]


def require_planner(ctx: Context) -> None:
    if ctx.caller.only or not takes_work(ctx, ctx.actor, "plan"):
        raise Refused("work", f"changing a plan is not the work of {ctx.actor.name}", "`ask` a planner or a person")


def skip_phase(ctx: Context, id: str, *, note: str = "") -> Outcome:
    """Leave a phase out, with its unfinished tasks. What depends on them goes ahead."""
    require_planner(ctx)
    phase, before = ctx.writable_as(Phase, id_of(Phase, id)), group_blocks(ctx.ledger)
    if phase.is_cancelled:
        return ctx.outcome(f"{phase.id} is already skipped.", phase)
    if phase_is_over(ctx.ledger, phase):
        raise Refused("finished", f"{phase.id} is already done", "there is nothing to skip")
    left = indexes.open_members(ctx.ledger, phase.key)
    for task in left:
        skip_task(ctx, task, Skipped(along_with=phase.id))
    phase = close_phase(ctx, phase, statuses.SKIPPED, Skipped(), note)
    summary = f"Skipped {phase.id}{f' and {listed(left)}' if left else ''}."
    return ctx.outcome(summary, phase, notes=opened_work_notes(ctx, before))


def skip_task(ctx: Context, task: Task, why: Skipped) -> None:
    """Cancel a task as skipped. That unblocks its dependants, so a bot cannot skip one that waits for a verdict."""
    if awaits_verdict(ctx.ledger, task):
        ctx.require_person(f"skip {task.id}, which waits for a verdict")
    move(ctx, task, statuses.CANCELLED, ctx.entry(why), {"outcome": "skipped"}, force=ctx.actor.is_person)


def was_skipped(task: Record, why: Skipped) -> bool:
    """Whether the record is finished because it was skipped for this reason."""
    last = task.last(Skipped, Cancelled, Reopened) if task.finished else None
    return isinstance(last, Skipped) and last.values == why.values


def close_phase(ctx: Context, phase: Phase, status: str, event: Entry, note: str) -> Phase:
    if not ctx.actor.is_person and (other := first_blocker(ctx, phase, Purpose.CHANGE)):
        raise other.refusal(phase)
    withdraw_questions(ctx, phase)
    phase = ctx.set_status(phase, status, {}, ctx.entry(event, note))
    update_planning(ctx)
    return phase


def reopen_phase(ctx: Context, id: str, *, note: str = "") -> Outcome:
    """Take back the closing or skipping of a phase. The tasks that were skipped with it come back."""
    require_planner(ctx)
    phase = ctx.writable_as(Phase, id_of(Phase, id))
    if not phase.finished:
        return ctx.outcome(f"{phase.id} is neither closed nor skipped.", phase)
    tasks = [task for task in indexes.members(ctx.ledger, phase.key) if was_skipped(task, Skipped(along_with=phase.id))]
    for task in tasks:
        move(ctx, task, statuses.TODO, ctx.entry(Reopened(along_with=phase.id)))
    phase = ctx.set_status(phase, statuses.TODO, {}, ctx.entry(Reopened(), note))
    return ctx.outcome(f"Reopened {phase.id}{f' and {listed(tasks)}' if tasks else ''}.", phase)


def set_plan_status(ctx: Context, id: str | None, status: str, *, note: str = "") -> Outcome:
    """Make a plan `paused`, `active` or `cancelled`. Cancelling skips its unfinished tasks."""
    require_planner(ctx)
    plan = ctx.writable_as(Plan, find_plan(ctx.ledger, id).key)
    status = accept(Plan, {"status": status})["status"]
    to = plan.lifecycle.categories[status]
    if plan.status != status:
        if plan.finished:
            raise Refused("finished", f"{plan.id} is already {plan.status}", "add a phase, or create another plan")
        paused = plan.last(Paused)
        if to is Category.OPEN and not (paused and paused.by == ctx.actor.name):
            ctx.require_person(f"resume {plan.id}")
        if to is Category.CANCELLED:
            ctx.require_person(f"cancel {plan.id}")
            for phase in phases_of(ctx.ledger, plan):
                for task in indexes.open_members(ctx.ledger, phase.key):
                    skip_task(ctx, task, Skipped(along_with=plan.id))
        event = {Category.OPEN: Resumed(), Category.PAUSED: Paused(), Category.CANCELLED: Cancelled()}.get(to)
        plan = ctx.set_status(plan, status, {}, ctx.entry(event or Moved(status=status), note))
    return ctx.outcome(f"{plan.id} is {status}.", plan)
