"""Reporting tickets and promoting them. A ticket is not work itself: it is resolved when its task is done."""

from collections.abc import Mapping
from typing import Any

from collab.errors import Refused
from collab.format import statuses
from collab.format.caller_values import accept
from collab.format.events import Promoted
from collab.format.fields import Field
from collab.format.kinds import TICKETS, Bug, Ticket
from collab.format.statuses import Category
from collab.format.values import choice
from collab.model import indexes
from collab.operations.tasks.adding import add
from collab.rules.arguments import merge_arguments, without_none
from collab.rules.context import Context, Outcome
from collab.rules.duplicates import plain_title

TICKET_TYPE = Field(
    "type",
    choice(*TICKETS, also={"feature": "enhancement", "debt": "tech_debt", "plan": "implementation_plan"}),
)

_open_by_title = indexes.Index(Ticket, lambda _, each: () if each.finished else (plain_title(each.title),))


def ticket(ctx: Context, /, type: str, title: str, details: Mapping[str, Any] | None = None, **values: Any) -> Outcome:
    """Report a bug, an enhancement, tech_debt or an implementation_plan, with the fields of its type."""
    values = merge_arguments(without_none(details or {}), without_none({"title": title or None, **values}))
    kind = TICKETS[TICKET_TYPE.accept(type or "?")]
    values = accept(kind, {"title": "", **values})
    for earlier in _open_by_title(ctx.ledger, plain_title(values["title"])):
        if isinstance(earlier, kind):
            if all(getattr(earlier, name) == value for name, value in values.items() if value and name != "title"):
                return ctx.outcome(f"{earlier.id} already exists; nothing was added.", earlier)
            raise Refused("duplicate", f"{earlier.id} has this title", "comment on it, or change the title")
    if kind.lifecycle.categories[values.get("status", kind.status)] is not Category.OPEN:
        raise Refused("bad-status", f"a new ticket is open, not {values['status']}", "report it, then edit it")
    record = ctx.create(kind, values)
    return ctx.outcome(f"Reported {record.id}. It becomes work when it is promoted.", record)


def promote(ctx: Context, /, id: str, details: Mapping[str, Any] | None = None, **values: Any) -> Outcome:
    """Make a task from a ticket. `values` are those of `add`, and override what the ticket gives."""
    source, values = ctx.writable_as(Ticket, id), merge_arguments(without_none(details or {}), without_none(values))
    if source.finished:
        raise Refused("finished", f"{source.id} is already {source.status}", "set its status to open first")
    if open_tasks := [task for task in indexes.members(ctx.ledger, source.key) if not task.finished]:
        return ctx.outcome(f"{source.id} already has {open_tasks[0].id}.", open_tasks[0])
    parts = [f"*{part.label}:*\n{text}" for name, part in source.parts.items() if (text := getattr(source, name))]
    task = {
        "title": source.title,
        "description": "\n\n".join([source.description, *parts]),
        "criteria": [criterion.text for criterion in source.criteria],
        "tags": source.tags,
        "priority": _priority(source),
        **values,
        "ticket": source.id,
    }
    added = add(ctx, [task], allow_duplicate=True)
    ctx.set_status(source, statuses.IN_PROGRESS, {}, ctx.entry(Promoted(task=added.records[0].id)))
    return added._replace(summary=f"Promoted {source.id} to {added.records[0].id}.")


def _priority(source: Ticket) -> str:
    """A bug's severity counts where nobody has given it a priority."""
    if source.critical:
        return "urgent"
    return source.severity if isinstance(source, Bug) and source.priority == Ticket.priority else source.priority
