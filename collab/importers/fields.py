"""The names that different trackers give to common fields, such as the title and the status."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from collab.format.body import Criterion
from collab.format.events import Commented, Completed
from collab.format.ids import is_id
from collab.format.kinds import Task
from collab.importers.items import SourceEvent, SourceItem
from collab.importers.loose_values import as_list, as_text, as_time, as_words, label
from collab.importers.markup import boxes

# If a record uses two names for one field, the name listed first wins. The other becomes a custom field.
_NAMES = {
    "id": "id, task id, issue key, key, issue id, ticket id, identifier, number",
    "title": "title, summary, task name, task title, task, name, subject, issue, item, todo, to do",
    "description": "description, body, specification, details, notes, note, desc",
    "status": "status, state",
    "priority": "priority, prio",
    "tags": "tags, tag, labels, label",
    "assignee": "assigned to, assignee, assignees, assigned, owner",
    "holder": "claimed by",
    "depends_on": (
        "depends on, dependencies, dependency, depends, deps, blocked by, predecessors, inward issue link blocks"
    ),
    "blocks": "blocks, blocking, outward issue link blocks",
    "parent": "parent, parent key, parent id, parent task id, parent task, parent issue",
    "criteria": "criteria, acceptance criteria, acceptance, custom field acceptance criteria",
    "estimated_hours": "estimated hours, estimate hours, estimate h, hours",
    "actual_hours": "actual hours, hours spent",
    "due": "due, due date, due at, due on, deadline",
    "created_at": "created at, created, created date, created on, date created",
    "created_by": "created by, author, reporter, creator",
    "finished_at": "completed at, completed date, completed on, date completed, closed at, completed, resolved",
}
_FIELDS = {
    name.replace(" ", ""): (field, rank)
    for field, names in _NAMES.items()
    for rank, name in enumerate(names.split(", "))
}
_REPEATABLE = frozenset({"tags", "depends_on", "blocks", "criteria"})
_EMPTY_VALUES = frozenset(
    {"-", "–", "—", "none", "null", "n/a", "#n/a", "na", "nobody", "unassigned", "no priority", "[]", "\\n"}
)
# The ledger keeps no "updated" field: its history says when a record last changed.
_UPDATED_COLUMNS = frozenset({"updated", "updated at", "updated date", "last updated", "last modified"})
_LEDGER_LINKS = frozenset(Task.table.references) - {"depends_on", "parent", "when"}
"""The links that only Collab has. `depends_on`, `parent` and `when` are read separately, in more spellings."""
_LEDGER_VALUES = frozenset({"needs_approval", "review", "when", "work", "capability", "files", "outcome"})
_DONE_FLAGS = frozenset({"done", "completed", "complete", "finished", "closed", "checked"})
_YES = frozenset({"true", "yes", "y", "x", "1", "100", "100%", "✓", "✔", "✔️", "✅", "☑"})
_NO = frozenset({"false", "no", "n", "0", "0%", "", "☐", "✗", "❌"})
_PARTLY_DONE = re.compile(r"\d\d? ?%")
# Columns that hold a task's status in some trackers, and something else in others.
_STATUS_HINT_COLUMNS = frozenset(
    {"status category", "progress", "section column", "column", "list", "list name", "stage"}
)
_COMMENT_PARTS = {
    **dict.fromkeys(("date", "created", "created at", "timestamp"), "at"),
    **dict.fromkeys(("author", "user", "who"), "by"),
    **dict.fromkeys(("body", "note", "comment", "content"), "text"),
}

DATES = frozenset({"due", "created_at", "finished_at"})
HOURS = frozenset({"estimated_hours", "actual_hours"})


def is_date(name: str) -> bool:
    """Whether a column of this name may hold dates that the import reads."""
    return field_of(name) in DATES or label(name) in _UPDATED_COLUMNS | _DONE_FLAGS


def field_of(name: str) -> str | None:
    """The field of an item that a column or key of this name holds."""
    return _lookup(name)[0] or None


@lru_cache(maxsize=4096)
def _lookup(name: str) -> tuple[str, int]:
    """The field for a name, and the name's rank among that field's names. The field is empty if it is unknown.

    Words in brackets are ignored for dates and links, as in `Created At (UTC)`. In `Hours (actual)` they matter.
    """
    if found := _FIELDS.get(label(name).replace(" ", "")):
        return found
    field, _ = _FIELDS.get(label(name.partition("(")[0]).replace(" ", ""), ("", 0))
    return (field, len(_FIELDS)) if field in (*DATES, "depends_on", "blocks") else ("", 0)


def fill(item: SourceItem, pairs: Iterable[tuple[str, object]]) -> SourceItem:
    """Put each value in the item's field of that name, unless that is already set. The rest become custom fields."""
    pairs = [(name, value) for name, value in pairs if value not in (None, "", [], {})]
    best_rank: dict[str, int] = {}
    for name, _ in pairs:
        field, rank = _lookup(name)
        best_rank[field] = min(rank, best_rank.get(field, rank))
    updated = None
    for name, value in pairs:
        field, rank = _lookup(name)
        if label(name) in _UPDATED_COLUMNS and (updated := as_time(value)):
            continue
        is_outranked = rank > best_rank[field] and field not in _REPEATABLE
        if not field or is_outranked or not _set_field(item, field, value):
            item.keep(name, value)
    if updated and updated != item.created_at and all(entry.at != updated for entry in item.history):
        item.history.append(SourceEvent(updated, "", "updated"))
    return item


def fill_with_ledger_fields(item: SourceItem, pairs: Iterable[tuple[str, object]]) -> SourceItem:
    """Like `fill`, for a list that people write themselves. It may also use the other fields of `collab add`."""
    others: list[tuple[str, object]] = []
    flags: list[tuple[str, str]] = []
    for name, value in pairs:
        field = label(name).replace(" ", "_")
        text = as_text(value)
        # Only percentages are translated: a 1 in a column `Stage` does not mean done.
        if label(name) in _STATUS_HINT_COLUMNS and text:
            item.status_hints.append(_as_status(text) if "%" in text else text)
        if field.removeprefix("is_") in _DONE_FLAGS:
            if as_time(text):
                others.append(("completed at", text))
            elif text.lower() not in _NO | _EMPTY_VALUES:
                flags.append((name, text))
        elif field in ("comment", "comments") and not text.isdecimal():
            item.history += (_comment(entry) for entry in as_list(value) if as_text(entry))
        elif field in _LEDGER_LINKS and _lists_ids(field, text):
            item.links[field] = [text]
        elif field in _LEDGER_VALUES and text and text.lower() not in _EMPTY_VALUES | {"no", "false"}:
            # `when` is also a natural name for a column of dates.
            if field == "when" and not re.fullmatch(r"\S+ is (?:not )?\w+", text):
                others.append((name, value))
            else:
                item.values[field] = as_words(value) if field in ("files", "needs_approval") else text
        else:
            others.append((name, value))
    fill(item, others)
    for name, text in flags:
        status = _as_status(text)
        if not item.status:
            item.status = status
        item.status_hints.insert(0, status)
        if label(item.status) != label(status) or _PARTLY_DONE.fullmatch(text):
            item.keep(name, text)
    return item


def _lists_ids(field: str, text: str) -> bool:
    """Whether the text is an ID, or several where the field takes that."""
    pieces = text.split(",") if Task.table.by_name[field].codec.many else [text]
    return all(is_id(piece.strip()) for piece in pieces)


def _as_status(text: str) -> str:
    """A tick or a percentage as a status; anything else unchanged."""
    if text.lower() in _YES | _NO:
        return "done" if text.lower() in _YES else "todo"
    return "in_progress" if _PARTLY_DONE.fullmatch(text) else text


def _comment(entry: object) -> SourceEvent:
    """Read a comment: plain text, Jira's `date;author;text`, or a mapping with only those three values."""
    if isinstance(entry, Mapping):
        parts = {_COMMENT_PARTS.get(label(key), key): as_text(value) for key, value in entry.items() if key != "id"}
        at = as_time(parts.get("at"))
        if "text" in parts and parts.keys() <= {"at", "by", "text"} and (at or "at" not in parts):
            return SourceEvent.of(Commented, at, parts.get("by", ""), parts["text"])
    when, *rest = as_text(entry).split(";", 2)
    if len(rest) == 2 and (at := as_time(when)):
        return SourceEvent.of(Commented, at, rest[0], rest[1])
    return SourceEvent.of(Commented, None, "", as_text(entry))


def _set_field(item: SourceItem, field: str, value: object) -> bool:
    """Set one field of the item. Returns False if the field cannot take the value."""
    if field not in ("title", "description") and isinstance(value, str) and value.lower() in _EMPTY_VALUES:
        return True
    if field == "tags":
        item.tags += as_words(value)
    elif field in ("depends_on", "blocks"):
        getattr(item, field).extend(filter(None, map(as_text, as_list(value))))
    elif field == "criteria":
        item.criteria += [box for entry in as_list(value) for box in _criteria(entry)]
    elif field == "finished_at":
        if not (at := as_time(value)):
            return False
        item.history.append(SourceEvent.of(Completed, at, ""))
        item.status_hints.insert(0, "done")
    elif getattr(item, field):
        return bool(getattr(item, field) == as_text(value))
    elif field == "created_at":
        item.created_at = as_time(value)
        return item.created_at is not None
    elif field == "assignee":
        item.assignee, *others = as_words(value) or [""]
        item.keep("also assigned to", others)
    else:
        setattr(item, field, as_text(value))
    return True


def _criteria(entry: object) -> list[Criterion]:
    if isinstance(entry, Mapping) and "text" in entry:
        return [Criterion(as_text(entry["text"]), as_text(entry.get("done")).lower() in ("yes", "true"))]
    return boxes(as_text(entry))


def translate(word: str, words: Mapping[str, str]) -> str:
    """A source's own status or priority in the ledger's words; anything else unchanged."""
    return words.get(re.sub(r"[\W_]+", " ", word).strip().lower(), word)
