"""The gates that a caller must pass to change a task's status. `Context.set_status` then makes the change."""

from collections.abc import Mapping
from typing import Any

from collab.errors import Invalid
from collab.format import statuses
from collab.format.events import Claimed, Declined, Submitted
from collab.format.history import Entry
from collab.format.kinds import Task
from collab.format.rewrite import rewrite
from collab.format.statuses import BEGUN, Category
from collab.rules import review_stages
from collab.rules.blockers import Purpose, refuse_unless_forced
from collab.rules.context import Context
from collab.rules.criteria import require_ticked
from collab.rules.leases import UNCLAIMED, is_holder
from collab.rules.phase_order import conditional_on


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
    a holder, an assignment or a dependency, and the history says so. It never overrides an approval or a review.
    """
    ctx.ledger.check_not_broken(task)
    if force:
        ctx.require_person("force a change")
    values = dict(values or {})
    log = [entry]
    category = task.lifecycle.categories[to]
    if category is Category.BLOCKED and not entry.note:
        raise Invalid("no-reason", f"blocking {task.id} needs a reason", "give it as the note")
    forced = refuse_unless_forced(ctx, task, _purpose(category, entry), force)

    if category is Category.DONE:
        values |= _criteria_gate(ctx, rewrite(task, values))
        if review_stages.required_stages(ctx.ledger, rewrite(task, values)):
            to, log = statuses.REVIEW, [entry.with_action_of(Submitted())]
        if not is_holder(ctx, task):
            log.insert(0, ctx.entry(Claimed()))
    if task.finished:
        values["outcome"] = None
    if task.is_done:
        # An approval covers doing the task once, so a reopened task needs a new one.
        values["approved_by"] = None
    if task.is_in_review and not ctx.actor.is_person and not review_stages.required_stages(ctx.ledger, task):
        # Somebody typed the review status by hand. Without this field, the next `done` would skip the review.
        values["review"] = "required"
    return ctx.set_status(task, to, {**UNCLAIMED, "returns_to": None, **values}, *forced, *log)


def _purpose(to: Category, entry: Entry) -> Purpose:
    if to in BEGUN:
        return Purpose.CLAIM
    if to is Category.DONE:
        return Purpose.FINISH
    # A reviewer may send a task back even if it is assigned to somebody else.
    return Purpose.CHANGE if isinstance(entry, Declined) else Purpose.SET_ASIDE


def _criteria_gate(ctx: Context, task: Task) -> dict[str, Any]:
    """Refuse a bot that finishes with criteria unticked, unless it reports failure.

    Returns the values that send such a failure to review, if nothing else will look at it.
    """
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
