"""What happens to a ledger, as a stream of events. Hand edits are among them, though they leave no history."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from types import MappingProxyType
from typing import Any, NamedTuple

from collab.format.events import detail_without_uids
from collab.format.history import Entry
from collab.format.local_time import show_time
from collab.format.project_history import is_cut_by_hand
from collab.format.record import Record
from collab.format.values import write_time
from collab.model.diff import Diff, RecordDiff, diff
from collab.model.ledger import Ledger
from collab.model.tombstones import removed_records
from collab.render.data import to_json
from collab.render.plain import one_line

_RENEWAL = ("lease", "claimed_in")
_LONGEST_VALUE = 40
_NO_RECORDS = Ledger.parse(b"")
"""Field values name records only by ID, so their JSON needs no ledger."""


class LiveEvent(NamedTuple):
    """One thing that happened. `by` is None if nobody signed it, and `record` is None for an event of the project."""

    at: datetime
    by: str | None
    action: str
    note: str = ""
    detail: str = ""
    record: Record | None = None
    changes: Mapping[str, tuple[Any, Any]] = MappingProxyType({})
    """The old and new value of each field. If one change brought several events, only the last has them."""
    by_hand: bool = False
    """True if the change has no history line, because it came from an editor or from git."""

    @property
    def id(self) -> str | None:
        return self.record.id if self.record else None


def events_between(before: Ledger, after: Ledger, now: datetime) -> list[LiveEvent]:
    """List the events, oldest first. One without a time gets `now`. The renewal of a lease is not an event."""
    changed = diff(before, after)
    removed = any(each.after is None for each in changed.records)
    logged_removals = (
        {each.key for each in removed_records(after) if not is_cut_by_hand(each.event)} if removed else set()
    )
    events = [_logged(entry) for entry in changed.events if not is_cut_by_hand(entry)]
    for each in changed.records:
        if each.after or each.record.key not in logged_removals:
            events += _record_events(each, now)
    if all(event.by_hand for event in events):
        events += _edits_outside_records(before, after, changed, now)
    return sorted(events, key=lambda event: event.at)


def _logged(entry: Entry, record: Record | None = None) -> LiveEvent:
    return LiveEvent(entry.at, entry.by, entry.action, entry.note, detail_without_uids(entry), record)


def _record_events(change: RecordDiff, now: datetime) -> list[LiveEvent]:
    record = change.record
    values = {name: pair for name, pair in change.values.items() if name not in _RENEWAL}
    if logged := [_logged(entry, record) for entry in change.entries]:
        return [*logged[:-1], logged[-1]._replace(changes=values)]
    if change.change != "changed":
        return [LiveEvent(now, None, change.change, record=record, by_hand=True)]
    names = [_describe(record, name, *pair) for name, pair in values.items()]
    if change.dropped:
        names.append("history")
    if record.faults and change.before and record.faults != change.before.faults:
        return [LiveEvent(now, None, "broken", record.faults[0].message, "", record, values, by_hand=True)]
    if change.before and change.before.faults and not record.faults:
        return [LiveEvent(now, None, "mended", "", "", record, values, by_hand=True)]
    return [LiveEvent(now, None, "edited", "", ", ".join(names), record, values, by_hand=True)] if names else []


def _describe(record: Record, name: str, old: object, new: object) -> str:
    known = record.table.by_name.get(name)
    if not known:
        return name.replace("_", " ")
    was, now = (one_line(known.codec.write(each), _LONGEST_VALUE) if each else "none" for each in (old, new))
    return f"{known.key} {was} → {now}"


def _edits_outside_records(before: Ledger, after: Ledger, changed: Diff, now: datetime) -> Iterator[LiveEvent]:
    """Yield the hand edits outside records. A write can change these parts too, but leaves a history line."""
    known = {block.as_typed for block in before.unnamed}
    typed = [block for block in after.unnamed if block.as_typed not in known]
    for block in typed:
        yield LiveEvent(now, None, "typed", block.first_line.strip(), "a task that has no ID yet", by_hand=True)
    parts = [*(f"agent {name}" for name in changed.agents), *(f"setting {name}" for name in changed.settings)]
    if changed.dropped_events:
        parts.append("the project's history")
    if changed.prose and not typed:
        parts.append("text outside the records")
    if parts:
        yield LiveEvent(now, None, "edited", detail=", ".join(parts), by_hand=True)


def event_line(event: LiveEvent) -> str:
    """`TIME TASK-002 @claude claimed [in_progress] Create the tables`, always on one line."""
    record = event.record
    parts = (
        show_time(event.at),
        event.id,
        event.by or ("(by hand)" if event.by_hand else ""),
        event.action,
        event.detail,
        f"[{'broken' if record.faults else record.status}] {one_line(record.title, 80)}" if record else "",
    )
    return one_line(" ".join(filter(None, parts)) + (f": {event.note}" if event.note else ""))


def event_json(event: LiveEvent) -> dict[str, Any]:
    record = event.record
    changes = to_json(_NO_RECORDS, event.changes)
    return {
        "at": write_time(event.at),
        "by": event.by,
        "action": event.action,
        "note": event.note,
        "detail": event.detail,
        "id": event.id,
        "kind": record and record.kind,
        "title": record and record.title,
        "status": record and record.status,
        "changes": {name: {"from": old, "to": new} for name, (old, new) in changes.items()},
        "by_hand": event.by_hand,
    }
