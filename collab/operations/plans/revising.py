"""Updating one record from a changed outline, without bypassing any check that an edit would face."""

from typing import Any

from collab.format.body import Criterion
from collab.format.kinds import Task
from collab.format.record import Record
from collab.operations.plans.origins import matches_last_outline, present_values
from collab.rules.context import Context
from collab.rules.group_blocks import awaits_verdict


def revised_values(ctx: Context, record: Record, values: dict[str, Any]) -> dict[str, Any]:
    """Return the values that the record should get, given the outline's `values`.

    Where the ledger has changed the record too, the outline only adds criteria and dependencies.
    """
    new: dict[str, Any] = {}
    if not matches_last_outline(record, values):
        in_use = getattr(record, "needs_approval", ()) or (not record.is_todo and not ctx.actor.is_person)
        is_unedited = matches_last_outline(record, present_values(record, values))
        if is_unedited and not in_use:
            new = values | ({} if ctx.actor.is_person else _values_a_bot_must_keep(ctx, record, values))
        else:
            new = {"criteria": (*record.criteria, *values["criteria"])}
            if isinstance(record, Task):
                new["depends_on"] = tuple(dict.fromkeys((*record.depends_on, *values["depends_on"])))
                new["phase"] = record.phase or values["phase"]
    trusted = (*record.criteria, *values["criteria"]) if ctx.actor.is_person else record.criteria
    met = {each.text for each in trusted if each.done}
    texts = dict.fromkeys(text for text, _ in new.get("criteria", record.criteria))
    return new | {"criteria": tuple(Criterion(text, text in met) for text in texts)}


def _values_a_bot_must_keep(ctx: Context, record: Record, values: dict[str, Any]) -> dict[str, Any]:
    """Return the criteria and dependencies that must stay, because the bot could not drop them with `edit` either."""
    kept: dict[str, Any] = {}
    if "plan" not in ctx.actor.takes or not isinstance(record, Task):
        kept["criteria"] = (*values["criteria"], *(each for each in record.criteria if not each.done))
    if isinstance(record, Task):
        others = filter(None, map(ctx.ledger.get, record.depends_on))
        gated = (other.id for other in others if awaits_verdict(ctx.ledger, other))
        kept["depends_on"] = tuple(dict.fromkeys((*values["depends_on"], *gated)))
    return kept
