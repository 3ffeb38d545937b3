"""An item's values and history in the ledger's words. What has no translation is kept, and reported."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from collab.errors import Invalid
from collab.format.events import Created
from collab.format.fields import KEY_PATTERN
from collab.format.history import Entry
from collab.format.kinds import BY_PREFIX, Task, Ticket
from collab.format.record import Record
from collab.format.text import clean
from collab.format.values import word
from collab.importers.fields import translate
from collab.importers.items import SourceEvent, SourceItem
from collab.importers.loose_values import as_hours, as_text, as_written_time
from collab.importers.people import name_of
from collab.model.phrases import headline

UNKNOWN = "@unknown"
"""Signs a history line whose author the source does not name."""


def _table(**meanings: str) -> dict[str, str]:
    """Map each comma-separated word to the name of its argument: `done="closed"` gives `{"closed": "done"}`."""
    return {each: meaning for meaning, words in meanings.items() for each in words.split(", ")}


_STATUSES = _table(
    backlog="deferred, draft, icebox, someday, later, parked, triage",
    todo="pending, not started, not done, incomplete, new, ready, planned, next, selected for development",
    in_progress="working, active, started, in development, ongoing",
    review="code review, needs review, ready for review, under review, testing, in testing, qa, in qa",
    blocked="waiting, on hold, stuck",
    done="closed, resolved, fixed, shipped, released",
    cancelled="wontfix, wont fix, won t fix, wont do, won t do, duplicate, rejected, dropped, obsolete, not planned",
)
_TICKET_STATUSES = _table(resolved="fixed, completed", closed="wontfix, won t fix, duplicate, rejected, cancelled")
_PRIORITIES = _table(
    urgent="p0, 0, highest, blocker", high="p1, major", medium="p2, med", low="p3, minor", lowest="p4, trivial"
)
_KEY = re.compile(KEY_PATTERN)


@lru_cache(maxsize=4096)
def _meaning(prefix: str, name: str, text: str) -> str | None:
    """A status or priority, also with an emoji or a remark beside it: `✅ Done`, `High (P1)`."""
    kind = BY_PREFIX[prefix]
    known = kind.table.by_name[name]
    statuses = _TICKET_STATUSES if issubclass(kind, Ticket) else _STATUSES
    words = _PRIORITIES if name == "priority" else statuses
    plain = re.sub(r"[\W_]+", " ", normalize("NFKC", text).partition("(")[0].removesuffix(".0")).strip() or text
    for spelling in (plain, translate(plain, words)):
        try:
            return str(known.accept(spelling))
        except Invalid:
            continue
    return None


def status_of(item: SourceItem) -> str:
    """Its status, or else what its hints say. An unknown status puts a task in the backlog, where nobody takes it."""
    stated = item.status or str(item.values.get("status", ""))
    meant = _meaning(item.kind.prefix, "status", stated)
    if item.kind is not Task or (stated and meant):
        return meant or item.kind.status
    status_hints = (_meaning(Task.prefix, "status", hint) for hint in item.status_hints)
    return next((each for each in status_hints if each and each != "todo"), "backlog" if stated else "todo")


def means_dropped(text: str) -> bool:
    """Whether a word such as `Won't Do` says that work was given up."""
    return _meaning(Task.prefix, "status", text) == "cancelled"


def values_of(item: SourceItem, fixes: list[str]) -> dict[str, Any]:
    """Return the item's values, except its links and its claim, in the shape that `compose` takes."""
    values: dict[str, Any] = {"title": item.title, "description": item.description, "criteria": item.criteria}
    if not item.title:
        values["title"] = headline(item.description) or "Untitled"
        fixes.append("had no title")
    kept: dict[str, str] = {}
    for name, stated, value in _given_values(item):
        known = item.kind.table.by_name.get(name)
        if name in item.kind.parts:
            values[name] = value
        elif known is None:
            kept[name.replace("_", " ")] = as_text(stated)
        else:
            try:
                values[name] = known.accept(stated if value is None else value)
            except Invalid as error:
                # Work must not go ahead because its gate was misspelt.
                if error.code != "bad-value" or name in ("needs_approval", "when"):
                    raise
                kept[known.key] = as_text(stated)
                explanation = _status_explanation(item) if name == "status" and item.kind is Task else ""
                fixes.append(f"the {known.key} {headline(as_text(stated), 40)!r} is not understood{explanation}")
    values["status"] = status_of(item)
    values["fields"] = _custom_fields(item.kind, [*item.fields.items(), *kept.items()])
    return values


def _status_explanation(item: SourceItem) -> str:
    status = status_of(item)
    return ", so it is in the backlog" if status == "backlog" else f", but other values say {status}"


def _given_values(item: SourceItem) -> Iterator[tuple[str, object, object]]:
    """Each value that the item has: the field's name, the source's words, and ours if they are known."""
    for name, text in (("status", item.status), ("priority", item.priority)):
        if text:
            yield name, text, _meaning(item.kind.prefix, name, text) if name in item.kind.table.by_name else None
    if item.assignee:
        yield "assigned_to", item.assignee, name_of(item.assignee) or None
    if item.due:
        moment = as_written_time(item.due)
        yield "due_date", item.due, moment and moment.date()
    if item.tags:
        yield "tags", item.tags, item.tags
    for name, text in (("estimated_hours", item.estimated_hours), ("actual_hours", item.actual_hours)):
        if text:
            yield name, text, as_hours(text)
    yield from ((name, value, value) for name, value in item.values.items())


def _custom_fields(kind: type[Record], pairs: list[tuple[str, str]]) -> dict[str, str]:
    """Return valid custom fields. A name that the ledger uses, such as `approved by`, gets the prefix `original`."""
    fields: dict[str, str] = {}
    for key, text in pairs:
        if word(key) in kind.table.by_key:
            key = f"original {key}"
        if not _KEY.fullmatch(key):
            key = re.sub(r"[\W_]+", " ", key).strip()[:48].strip() or "other"
        fields[key] = f"{fields[key]}, {text}" if key in fields else text
    return fields


def entry_of(event: SourceEvent, default_time: datetime) -> Entry:
    cleaned = event._replace(note=clean(event.note, "a note"), detail=clean(event.detail, "a note"))
    return cleaned.as_given().signed(event.at or default_time, name_of(event.by) or UNKNOWN)


def history_of(item: SourceItem, uid: str, now: Entry) -> list[Entry]:
    """The source's history in order of time, after a `created` line. `now` stands in for what is not known."""
    creation = next((each for each in item.history if isinstance(each.as_given(), Created)), None)
    rest = [each for each in item.history if each is not creation]
    at = item.created_at or (creation and creation.at) or min((each.at for each in rest if each.at), default=None)
    by = item.created_by or (creation and creation.by) or ("" if at else now.by)
    note = clean(creation.note, "a note") if creation else ""
    created = Created(uid=uid).signed(at or now.at, name_of(by) or UNKNOWN, note)
    entries: list[Entry] = [created]
    for event in rest:
        entries.append(entry_of(event, entries[-1].at))
    return [created, *sorted(entries[1:], key=lambda entry: entry.at)]
