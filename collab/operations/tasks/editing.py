"""Changing, commenting on and deleting records. `edit_gates.py` has the limits on what a caller may change."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from collab.errors import Invalid, Refused
from collab.format import statuses
from collab.format.body import Criterion
from collab.format.caller_values import accept
from collab.format.events import Blocked, Cancelled, Commented, Deleted, Edited, Moved, Reopened, Unlinked
from collab.format.kinds import Memory, Mission, Phase, Plan, Question, Task, Ticket
from collab.format.record import Record
from collab.format.rewrite import rewrite
from collab.format.statuses import BEGUN, Category
from collab.model import indexes
from collab.model.phrases import headline, listed
from collab.model.references import links_of, relinked
from collab.operations.plans import missions, status_changes
from collab.operations.tasks import claims, finishing
from collab.operations.tasks.clearing import with_cleared
from collab.operations.tasks.edit_gates import check_bot_deletion, check_edit, refuse_managed_fields
from collab.operations.tasks.record_position import position_for_tombstone
from collab.operations.upkeep import cancellations
from collab.operations.upkeep.voided_approvals import void_changed_approvals
from collab.rules.archive import unarchive
from collab.rules.arguments import merge_arguments
from collab.rules.blockers import Purpose, refuse_unless_forced
from collab.rules.context import Context, Outcome
from collab.rules.criteria import Picks, with_added_criteria, with_ticks
from collab.rules.dependencies import refuse_cycles
from collab.rules.leases import is_holder, only_held
from collab.rules.links import (
    keys_depending_on,
    refuse_later_phase,
    require_open_containers,
    resolve_links,
    stuck_task_notes,
)
from collab.rules.roles import unknown_name_notes
from collab.rules.transitions import move


def edit(
    ctx: Context,
    /,
    id: str,
    changes: Mapping[str, Any] | None = None,
    *,
    note: str = "",
    check: Picks = (),
    uncheck: Picks = (),
    add_criteria: Sequence[str] = (),
    blocks: Sequence[str] | None = None,
    clear: Sequence[str] = (),
    force: bool = False,
    **values: Any,
) -> Outcome:
    """Change the named values of any record, and nothing else. A list is replaced.

    `clear` names values to empty, custom fields too. An empty value does the same.
    Values come as keywords or in `changes`. `check` and `uncheck` tick criteria.
    `add_tags`, `remove_tags` and the like change any list, and leave the rest of it as it is.
    A `status` goes through the same gates as the verb that gives it.
    """
    values = merge_arguments(changes or {}, values)
    if values.get("status") and ctx.ledger.key(id) not in ctx.ledger.records and _reopens(ctx, id, values["status"]):
        unarchive(ctx, id)
    record = ctx.writable(id)
    values = with_cleared(record, values, clear)
    if not (values or check or uncheck or add_criteria or blocks is not None or note.strip()):
        hint = "give a field a value, name one in `clear`, or tick criteria"
        raise Invalid("nothing-to-edit", "the edit names nothing to change", hint)
    ctx.replaced.setdefault(record.key, set()).update(values)
    values = _with_whole_lists(ctx, record, values)
    refuse_managed_fields(values)
    if "status" in values and not values["status"]:
        raise Invalid("bad-value", "a status cannot be cleared", "name the new one, or leave it out")
    values = resolve_links(ctx.ledger, type(record), accept(type(record), values))
    status = values.pop("status", None)
    # A bot that sets a task in progress is claiming it, even if somebody else has already given it that status.
    is_claim = isinstance(record, Task) and record.lifecycle.categories.get(status) in BEGUN and not ctx.actor.is_person
    changes_status = status not in (None, record.status) or (is_claim and not is_holder(ctx, record))
    if check or uncheck or add_criteria or "criteria" in values:
        values["criteria"] = with_ticks(record, _criteria(record, values.get("criteria"), add_criteria), check, uncheck)

    record, names, notes = _apply(ctx, record, values, "" if changes_status else note)
    if blocks is not None and set_blocked_tasks(ctx, ctx.writable_as(Task, id), blocks):
        names.append("blocks")
    if changes_status:
        moved = _set_status(ctx, record, status, note, force)
        return moved._replace(notes=(*notes, *moved.notes))
    if note.strip() and not ctx.has_just_said(record, note):
        commented = comment(ctx, id, note)
        if not names:
            return commented
    summary = f"Edited {record.id}: {', '.join(names)}." if names else f"{record.id} is unchanged."
    return ctx.outcome(summary, ctx.ledger.find(id), notes=notes)


def _reopens(ctx: Context, id: str, status: object) -> bool:
    if not isinstance(ctx.ledger.find(id), Task):
        return False
    return Task.lifecycle.categories[accept(Task, {"status": status})["status"]] in finishing.REOPENED_AS


def _with_whole_lists(ctx: Context, record: Record, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return `values` with each `add_NAME` and `remove_NAME` replaced by the resulting list NAME."""
    values = dict(values)
    for name, known in record.table.by_name.items():
        if known.codec.many and {f"add_{name}", f"remove_{name}"} & values.keys():
            added, removed = (known.accept(values.pop(f"{verb}_{name}", None)) for verb in ("add", "remove"))
            spelling = ctx.ledger.key if known.codec.refers_to else str.casefold
            unwanted = set(map(spelling, removed))
            items: dict[str, str] = {}
            for item in (*known.accept(values.get(name, getattr(record, name))), *added):
                items.setdefault(spelling(item), item)
            values[name] = [item for key, item in items.items() if key not in unwanted]
    return values


def _criteria(record: Record, replacing: Sequence[Criterion] | None, added: Sequence[str]) -> Sequence[Criterion]:
    """Return the record's criteria after an edit. A criterion whose text stays the same keeps its tick."""
    criteria = list(record.criteria)
    if replacing is not None:
        met = {each.text for each in criteria if each.done}
        criteria = [Criterion(text, done or text in met) for text, done in replacing]
    return with_added_criteria(criteria, added)


class _Applied(NamedTuple):
    record: Record
    changed_names: list[str]
    notes: list[str]


def _apply(ctx: Context, record: Record, values: dict[str, Any], note: str) -> _Applied:
    """Check and write those of the values that differ from the record's."""
    after = rewrite(record, values)
    changed = [name for name in values if getattr(after, name) != getattr(record, name)]
    if not changed:
        return _Applied(record, [], [])
    values = {name: values[name] for name in changed}
    check_edit(ctx, record, after, changed)
    if isinstance(record, Task) and not record.finished:
        require_open_containers(ctx.ledger, values)
    names = [known.key if (known := record.table.by_name.get(name)) else name for name in changed]
    entry = ctx.entry(Edited(fields=tuple(names)), note)
    notes = unknown_name_notes(ctx.ledger, values.get("assigned_to"))
    ctx.change(record, values, entry)
    notes += void_changed_approvals(ctx)
    record = ctx.ledger.records[record.key]
    if isinstance(record, Task) and {"depends_on", "parent", "when", "phase"} & values.keys():
        refuse_cycles(ctx.ledger, [record.key])
        for task in (record, *indexes.dependants(ctx.ledger, record.key)):
            refuse_later_phase(ctx.ledger, task)
    return _Applied(record, names, notes)


def set_blocked_tasks(ctx: Context, task: Task, ids: str | Sequence[str]) -> bool:
    """Make exactly these unfinished tasks depend on `task`. True if that changed anything."""
    wanted = {ctx.ledger.key(id) for id in accept(Task, {"depends_on": ids})["depends_on"]}
    now = keys_depending_on(ctx.ledger, task)
    for key in sorted(wanted ^ now):
        other = ctx.writable_as(Task, key)
        if key not in wanted:
            ctx.replaced.setdefault(key, set()).add("depends_on")
        kept = [ref for ref in other.depends_on if ctx.ledger.key(ref) != task.key]
        _apply(ctx, other, {"depends_on": (*kept, task.id) if key in wanted else tuple(kept)}, "")
    return wanted != now


def _set_status(ctx: Context, record: Record, status: str, note: str, force: bool) -> Outcome:
    if isinstance(record, Task):
        return _set_task_status(ctx, record, status, note, force)
    to = record.lifecycle.categories[status]
    if to is Category.DONE and isinstance(record, Mission | Plan | Phase):
        return finishing.done(ctx, record.key, note=note)
    if isinstance(record, Mission):
        verbs = {Category.OPEN: missions.resume_mission, Category.PAUSED: missions.pause_mission}
        return verbs.get(to, missions.cancel_mission)(ctx, record.key, note=note)
    if isinstance(record, Plan):
        return status_changes.set_plan_status(ctx, record.key, status, note=note)
    if isinstance(record, Phase):
        verb = status_changes.skip_phase if to is Category.CANCELLED else status_changes.reopen_phase
        return verb(ctx, record.key, note=note)
    if isinstance(record, Question) and to is Category.DONE:
        raise Refused("managed-field", "a question is answered with an answer", "use `answer`")
    asker = isinstance(record, Question) and record.created and record.created.by == ctx.actor.name
    if not isinstance(record, Ticket | Memory) and not asker:
        ctx.require_person(f"set the status of {record.id}")
    record = ctx.set_status(record, status, {}, ctx.entry(Moved(status=status), note))
    return ctx.outcome(f"{record.id} is {status}.", record)


def _set_task_status(ctx: Context, task: Task, status: str, note: str, force: bool) -> Outcome:
    to = task.lifecycle.categories[status]
    if to in (Category.DONE, Category.REVIEW):
        return finishing.done(ctx, task.key, note=note, review=to is Category.REVIEW, force=force)
    if task.finished and to in finishing.REOPENED_AS:
        return finishing.reopen(ctx, task.key, note=note, status=status)
    if to in BEGUN:
        if task.is_in_review:
            raise Refused("in-review", f"{task.id} is in review", "a reviewer sends it back")
        return claims.claim(ctx, task.key, reserve=to is Category.RESERVED, force=force, note=note)
    if to is Category.TODO and task.is_begun:
        return claims.release(ctx, task.key, note=note, force=force)
    named = {Category.BLOCKED: Blocked(), Category.CANCELLED: Cancelled()}
    entry = ctx.entry(named.get(to) or Moved(status=status), note)
    worker = None if task.is_in_review else task.holder
    returns_to = (worker or task.returns_to) if to in (Category.BLOCKED, Category.TODO) else None
    task = move(ctx, task, status, entry, {"returns_to": returns_to}, force=force)
    notes = stuck_task_notes(ctx.ledger, [task]) if to is Category.CANCELLED else []
    return ctx.outcome(f"{task.id} is {status}.", task, notes=notes)


def comment(ctx: Context, id: str | None, note: str) -> Outcome:
    """Add a note to the history of any record; with no `id`, of the one that the caller holds. Anyone can."""
    record = ctx.writable(id) if id else only_held(ctx, "task")
    if not note.strip():
        raise Invalid("no-note", "the note is empty", "say something")
    if not ctx.has_just_said(record, note, Commented, Edited):
        record = ctx.change(record, {}, ctx.entry(Commented(), note))
    return ctx.outcome(f"Commented on {record.id}.", record)


def delete(ctx: Context, id: str, *, force: bool = False) -> Outcome:
    """Remove a record, leaving a tombstone so that its ID is never used again.

    `force` is needed if other records refer to it or somebody else holds it. The references are then dropped.
    """
    ledger = ctx.ledger
    if not ledger.get(id) and ctx.is_retry(ledger.tombstones.get(ledger.key(id)), Deleted):
        return ctx.outcome(f"{ledger.key(id)} was already deleted.")
    record = ctx.writable(id)
    forced = [entry.about(record.id) for entry in refuse_unless_forced(ctx, record, Purpose.CHANGE, force)]
    check_bot_deletion(ctx, record)
    referring = [
        (each, refs)
        for each in ledger.records.values()
        if each is not record and (refs := [ref for _, ref, _ in links_of(each) if ledger.key(ref) == record.key])
    ]
    if referring and not force:
        verb = "refers" if len(referring) == 1 else "refer"
        message = f"{listed([each for each, _ in referring])} {verb} to {record.id}"
        raise Refused("referred-to", message, "cancel it instead, or use --force to drop those links")
    withdrawn = cancellations.withdraw_with_deleted(ctx, record)
    for each, refs in referring:
        each = ledger.records[each.key]
        dropped = relinked(type(each), vars(each), dict.fromkeys(refs, ""))
        ctx.change(each, dropped, ctx.entry(Unlinked(ids=(record.id,))))
    tombstone = Deleted(id=record.id, uid=record.uid, below=position_for_tombstone(ledger, record))
    ledger.remove(record)
    ctx.deleted.add(record.key)
    ledger.log(*forced, ctx.entry(tombstone, headline(record.title)))
    notes = [f"Dropped the links to it in {listed([each for each, _ in referring])}."] if referring else []
    return ctx.outcome(f"Deleted {record.id}.", record, notes=[*notes, *withdrawn, *_reopen_ticket(ctx, record)])


def _reopen_ticket(ctx: Context, deleted: Record) -> list[str]:
    """Reopen the ticket if the deleted record was its only task. It would otherwise be in progress for ever."""
    ticket = ctx.ledger.get(deleted.ticket) if isinstance(deleted, Task) and deleted.ticket else None
    if not isinstance(ticket, Ticket) or not ticket.is_in_progress or ctx.ledger.is_broken(ticket):
        return []
    if indexes.members.count(ctx.ledger, ticket.key):
        return []
    ctx.set_status(ticket, statuses.OPEN, {}, ctx.entry(Reopened(reason=f"{deleted.id} was deleted")))
    return [f"{ticket.id} is open again."]
