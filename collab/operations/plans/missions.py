"""Missions: an objective with criteria, which planners break down until it is met."""

from collections.abc import Mapping, Sequence
from typing import Any

from collab.errors import Refused
from collab.format import statuses
from collab.format.caller_values import accept
from collab.format.events import Cancelled, Completed, Edited, Paused, Resumed
from collab.format.history import SYSTEM
from collab.format.kinds import Mission, Phase, Task
from collab.model import indexes
from collab.model.phrases import bullets, listed, required, title_and_description
from collab.rules import reasons
from collab.rules.arguments import id_of
from collab.rules.blockers import Purpose, first_blocker
from collab.rules.context import Context, Outcome
from collab.rules.criteria import Picks, require_ticked, with_added_criteria, with_ticks
from collab.rules.eligibility import takes_work
from collab.rules.group_blocks import GroupBlocks, group_blocks
from collab.rules.leases import UNCLAIMED
from collab.rules.links import stuck_task_notes
from collab.rules.phase_order import has_tasks
from collab.rules.planning import limit_questions, planned_entry
from collab.rules.reasons import Blocker
from collab.rules.transitions import move

_STANDARD_TASKS = (
    ("Analyse", "design", "Study what exists and what {} needs. Leave your findings as a note."),
    ("Design", "design", "Decide how {} will be met, and describe the design in a note."),
    ("Implement", "build", "Build what the design describes."),
    ("Test", "test", "Check the result against the objective and criteria of {}, and mend what fails."),
)


def start(
    ctx: Context,
    objective: str,
    *,
    criteria: Sequence[str] = (),
    constraints: Sequence[str] = (),
    max_iterations: int | None = None,
    urgent: bool = False,
    standard: bool = False,
) -> Outcome:
    """Open a mission. A planning bot breaks it down. If there is none, it gets four standard tasks.

    An `urgent` mission holds back the plan's new work until it is over. With `standard` it gets the
    four tasks even if there is a planner.
    """
    objective = required(objective, "objective")
    values = {
        **title_and_description(objective),
        "criteria": criteria,
        "constraints": "\n".join(bullets(constraints)),
        "max_iterations": max_iterations,
        "urgent": urgent,
    }
    for mission in indexes.open_missions(ctx.ledger):
        if (mission.description or mission.title) == objective:
            return _start_again(ctx, mission, accept(Mission, values))
    mission = ctx.create(Mission, values)
    notes = ["The plan's new work waits until it is over."] if urgent and indexes.open_plans(ctx.ledger) else []
    planners = [bot.name for bot in ctx.bots if "plan" in bot.takes]
    if planners and not standard:
        return ctx.outcome(f"Started {mission.id}.", mission, notes=[f"{listed(planners)} will break it down.", *notes])
    tasks: list[Task] = []
    for step, work, description in _STANDARD_TASKS:
        task = {
            "title": f"{step}: {mission.title}",
            "description": description.format(mission.id),
            "mission": mission.id,
            "work": work,
            "depends_on": [tasks[-1].id] if tasks else [],
        }
        tasks.append(ctx.create(Task, task | (_review_of_design(ctx) if step == "Design" else {})))
    mission = ctx.change(mission, {}, planned_entry(ctx, len(tasks)))
    return ctx.outcome(f"Started {mission.id}.", mission, *tasks, notes=notes)


def _start_again(ctx: Context, mission: Mission, values: Mapping[str, Any]) -> Outcome:
    """Handle a repeated start. If it asks for more, such as urgency, the open mission gets that."""
    limits = [line for line in values["constraints"].split("\n") if line not in mission.constraints.split("\n")]
    wanted = {
        "criteria": with_added_criteria(mission.criteria, values["criteria"]),
        "constraints": "\n".join([mission.constraints, *limits]).strip(),
        "urgent": values["urgent"] or mission.urgent,
    }
    if values["max_iterations"] not in (Mission.max_iterations, mission.max_iterations):
        ctx.require_person(f"change the iteration limit of {mission.id}")
        wanted["max_iterations"] = values["max_iterations"]
        ctx.replaced.setdefault(mission.key, set()).add("max_iterations")
    if values["urgent"]:
        ctx.replaced.setdefault(mission.key, set()).add("urgent")
    changed = {name: value for name, value in wanted.items() if value != getattr(mission, name)}
    if not changed:
        return ctx.outcome(f"{mission.id} already has this objective; nothing was added.", mission)
    labels = tuple(name.replace("max_iterations", "iteration limit") for name in changed)
    names = ", ".join(labels)
    mission = ctx.change(mission, changed, ctx.entry(Edited(fields=labels)))
    return ctx.outcome(f"{mission.id} already has this objective; changed: {names}.", mission)


def _review_of_design(ctx: Context) -> dict[str, str]:
    """Return the design task's values: it needs a review if some bot is sure to be free to give one.

    If the only reviewer would do the design itself, the task goes to a builder instead.
    """
    reviewers = [bot for bot in ctx.bots if "review" in bot.takes]
    for work in ("design", "build"):
        if len(reviewers) > 1 or any(not takes_work(ctx, bot, work) for bot in reviewers):
            return {"work": work, "review": "required"}
    return {}


def close_group(ctx: Context, group: Mission | Phase, note: str, check: Picks) -> Outcome:
    """Close a mission or a phase whose tasks are finished and whose criteria are met."""
    if group.finished:
        raise Blocker(reasons.FINISHED, group.status).refusal(group)
    if left := indexes.open_members(ctx.ledger, group.key):
        raise Refused("unfinished", f"{group.id} has unfinished tasks: {listed(left)}", "finish or cancel them")
    criteria = with_ticks(group, group.criteria, check)
    if blocker := first_blocker(ctx, group, Purpose.FINISH):
        raise blocker.refusal(group)
    if not ctx.actor.is_person:
        if not has_tasks(ctx.ledger, group):
            message = f"{group.id} has not been broken down, and `done` would close it with no work done"
            raise Refused(
                "not-planned", message, "`add` its tasks, which ends the planning; `plan` cancels or skips it"
            )
        require_ticked(group, criteria, "pass those that are met in `check`, and `add` tasks for the rest")
    before = group_blocks(ctx.ledger)
    withdraw_questions(ctx, group)
    group = ctx.set_status(group, statuses.DONE, UNCLAIMED | {"criteria": criteria}, ctx.entry(Completed(), note))
    return ctx.outcome(f"{group.id} is done.", group, notes=opened_work_notes(ctx, before))


def opened_work_notes(ctx: Context, before: GroupBlocks) -> list[str]:
    """Return notes on the work that was held back in `before` and can now start."""
    now = group_blocks(ctx.ledger)
    notes = [f"{ctx.ledger.find(key).id} is open now." for key in now.current if key not in before.current]
    if before.urgent and not now.urgent and now.current:
        notes.append("The plan goes on.")
    return notes


def pause_mission(ctx: Context, id: str, *, note: str = "") -> Outcome:
    """Start no more of a mission's tasks. Those that have begun can be finished."""
    mission = _mission_to_change(ctx, id)
    if not mission.is_paused:
        mission = ctx.set_status(mission, statuses.PAUSED, {}, ctx.entry(Paused(), note))
    return ctx.outcome(f"{mission.id} is paused.", mission)


def resume_mission(ctx: Context, id: str, *, note: str = "") -> Outcome:
    """Go on with a paused mission. After the iteration limit, that grants as many iterations again."""
    mission = _mission_to_change(ctx, id)
    if mission.is_paused:
        paused = mission.last(Paused)
        if not paused or paused.by != ctx.actor.name:
            ctx.require_person(f"resume {mission.id}, which it did not pause")
        withdraw_questions(ctx, mission)
        mission = ctx.set_status(mission, statuses.ACTIVE, {}, ctx.entry(Resumed(), note))
    return ctx.outcome(f"{mission.id} is active.", mission)


def cancel_mission(ctx: Context, id: str, *, note: str = "") -> Outcome:
    """End a mission and cancel its unfinished tasks. Only a person can do so while some are held."""
    mission = ctx.writable_as(Mission, mission_id(id))
    if mission.is_cancelled:
        return ctx.outcome(f"{mission.id} is already cancelled.", mission)
    mission = _mission_to_change(ctx, id)
    tasks = [task for task in indexes.open_members(ctx.ledger, mission.key) if not ctx.ledger.is_broken(task)]
    for task in tasks:
        move(ctx, task, statuses.CANCELLED, ctx.entry(Cancelled(along_with=mission.id)), force=ctx.actor.is_person)
    withdraw_questions(ctx, mission)
    mission = ctx.set_status(mission, statuses.CANCELLED, UNCLAIMED, ctx.entry(Cancelled(), note))
    notes = stuck_task_notes(ctx.ledger, tasks)
    return ctx.outcome(f"Cancelled {mission.id}{f' and {listed(tasks)}' if tasks else ''}.", mission, notes=notes)


def mission_id(id: str) -> str:
    """Turn a bare number into a mission's ID."""
    return id_of(Mission, id)


def _mission_to_change(ctx: Context, id: str) -> Mission:
    mission = ctx.writable_as(Mission, mission_id(id))
    if mission.finished:
        raise Refused("finished", f"{mission.id} is already {mission.status}", "start another mission")
    if blocker := first_blocker(ctx, mission, Purpose.PLAN):
        raise blocker.refusal(mission)
    return mission


def withdraw_questions(ctx: Context, group: Mission | Phase) -> None:
    """Cancel the questions that the iteration limit raised. The caller's action has answered them."""
    for question in limit_questions(ctx.ledger, group):
        if not ctx.ledger.is_broken(question):
            entry = ctx.entry(Cancelled(reason=f"{ctx.actor.name} decided"), by=SYSTEM)
            ctx.set_status(question, statuses.CANCELLED, {}, entry)
