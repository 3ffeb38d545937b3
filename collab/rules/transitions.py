"""Every change of a task's status that a caller asks for passes through `move`, which owns the gates."""

from collections.abc import Iterable, Mapping
from typing import Any

from collab.errors import Invalid, Refused
from collab.format.history import Entry
from collab.format.kinds import Task
from collab.format.rewrite import rewrite
from collab.rules import review_stages
from collab.rules.blockers import (
    Obstacle,
    Waits,
    assigned_to_another,
    held_by_another,
    is_as_imported,
    is_holder,
    is_only_imported,
    obstacles,
)
from collab.rules.context import Context
from collab.rules.criteria import require_ticked
from collab.rules.group_blocks import conditional_on
from collab.rules.leases import UNCLAIMED

_NEVER_FORCED = ("broken", "approval", "in-review", "finished")


def move(
    ctx: Context,
    task: Task,
    to: str,
    entry: Entry,
    values: Mapping[str, Any] | None = None,
    *,
    force: bool = False,
) -> Task:
    """Give the task the status `to`, with `entry` in its history, or raise Refused.

    Asking for `done` gives `review` while the task has stages to pass. With `force` a person overrides
    a holder, an assignment or a dependency, on the record; never an approval or a review.
    """
    ctx.ledger.check_sound(task)
    if force:
        ctx.require_person("force a change")
    values = dict(values or {})
    log = [entry]
    if to in ("claimed", "in_progress"):
        found = list(
            Waits(ctx.ledger).before_finish(task) if _begun_by_caller(ctx, task) else _against_taking(ctx, task)
        )
    elif to == "done":
        found = _against_finishing(ctx, task)
    else:
        found = _against_setting_aside(ctx, task, to, entry)
    _refuse(ctx, task, found, force)

    if to == "done":
        values |= _criteria_gate(ctx, rewrite(task, values))
        if review_stages.required_stages(ctx.ledger, rewrite(task, values)):
            to, log = "review", [entry._replace(action="submitted")]
        if not is_holder(ctx, task):
            log.insert(0, ctx.entry("claimed"))
    if task.finished:
        values["outcome"] = None
    if task.status == "done":
        # An approval is for doing a thing once.
        values["approved_by"] = None
    if task.status == "review" and not ctx.actor.is_person and not review_stages.required_stages(ctx.ledger, task):
        # Somebody typed the status. Without the field, the task would be done at its next `done`.
        values["review"] = "required"
    if found:
        log.insert(0, found[0].forced(ctx))
    return ctx.change(task, {**UNCLAIMED, "returns_to": None, **values, "status": to}, *log)


def _begun_by_caller(ctx: Context, task: Task) -> bool:
    return task.status in ("claimed", "in_progress") and is_holder(ctx, task)


def _refuse(ctx: Context, task: Task, found: Iterable[Obstacle], force: bool) -> None:
    for obstacle in found:
        may_force = ctx.actor.is_person and obstacle.code not in _NEVER_FORCED
        if not (force and may_force):
            raise obstacle.refusal(task, may_force)


def _against_taking(ctx: Context, task: Task) -> list[Obstacle]:
    """What an import left in the backlog can be claimed from there, and so can its subtasks."""
    found = (each for each in obstacles(ctx, task) if each.code != "backlog" or not is_as_imported(task))
    return [each for each in found if not is_only_imported(ctx.ledger, each)]


def _against_finishing(ctx: Context, task: Task) -> list[Obstacle]:
    if not _begun_by_caller(ctx, task):
        return _against_taking(ctx, task)
    if task.status == "claimed":
        raise Refused("only-reserved", f"{task.id} is reserved, but not started", "start it first, with `claim`")
    return list(Waits(ctx.ledger).before_finish(task))


def _against_setting_aside(ctx: Context, task: Task, to: str, entry: Entry) -> list[Obstacle]:
    if to == "blocked" and not entry.note:
        raise Invalid("no-reason", f"blocking {task.id} needs a reason", "give it as the note")
    if other := held_by_another(ctx, task):
        return [other]
    actor = ctx.actor
    if actor.is_person or "plan" in actor.takes or is_holder(ctx, task) or entry.action == "declined":
        return []
    if task.status == "review" and not review_stages.is_author(ctx.ledger, task, actor.name):
        return [Obstacle("in-review")]
    assigned = assigned_to_another(ctx, task)
    return [assigned] if assigned else []


def _criteria_gate(ctx: Context, task: Task) -> dict[str, Any]:
    """A bot cannot finish with criteria unticked. It can report failure, which somebody must then judge."""
    if ctx.actor.is_person or all(each.done for each in task.criteria):
        return {}
    if task.outcome != "failed":
        require_ticked(task, task.criteria, "meet them, and pass their numbers in `check`")
    if any(not each.finished for each in conditional_on(ctx.ledger, task.key)):
        return {}
    # A mission or phase is checked when its tasks are finished, so a team without a reviewer need not stop.
    reviewable = any("review" in bot.takes and bot.base != ctx.actor.base for bot in ctx.bots)
    if (task.mission or task.phase) and not reviewable:
        return {}
    return {"review": task.review or "required"}
