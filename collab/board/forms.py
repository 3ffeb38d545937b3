"""The page's forms, which follow from the table of record kinds. Every value travels as text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from collab.errors import Invalid, Refused
from collab.format.body import Criterion
from collab.format.caller_values import accept
from collab.format.fields import Field
from collab.format.kinds import MEMORY_KINDS, PRIORITIES, SENSITIVE_ACTIONS, SEVERITIES, TICKETS, Task
from collab.format.record import Record
from collab.format.values import FLAG
from collab.operations.tasks.edit_gates import refuse_managed_fields
from collab.rules.unread import Passage, values_of

_CUSTOM_PREFIX = "own:"
"""The prefix of a custom field's name in a form."""

_ALWAYS_SHOWN = ("priority", "severity", "assigned_to", "tags", "depends_on")
_CHOICES = {
    "priority": PRIORITIES,
    "severity": SEVERITIES,
    "type": MEMORY_KINDS,
    "work": ("build", "design", "test", "plan"),
    "review": ("", "required", "qa"),
}
_EXAMPLES = {
    "criteria": "One on each line",
    "description": "Markdown",
    "assigned_to": "Anyone",
    "tags": "backend, db",
    "depends_on": "IDs, with commas",
    "when": "TASK-004 is failed",
    "files": "src/api/*.py",
    "needs_approval": SENSITIVE_ACTIONS[1],
    "due_date": "2027-03-31",
}


def editable(record: Record) -> list[dict[str, Any]]:
    """The form for editing a record, filled in. It has no status, because the `move` action changes that."""
    values = values_of(record)
    by_label = {each.label: each for each in values.values()}
    known = [each | _version(values.get(each["name"])) for each in _controls(type(record), record.values())]
    custom = [
        _control(_CUSTOM_PREFIX + key, key, text, "more") | _version(by_label.get(key))
        for key, text in record.fields.items()
    ]
    return [*known, *custom]


def _version(value: Passage | None) -> dict[str, Any]:
    """The receipt for one field, which the page sends back with a new value for it."""
    return {"version": {value.name: value.digest} if value else {}}


def blank_forms() -> dict[str, list[dict[str, Any]]]:
    """The empty forms for a new task, and for a new ticket of each type."""
    kinds: dict[str, type[Record]] = {"task": Task, **TICKETS}
    return {name: list(_controls(kind, {})) for name, kind in kinds.items()}


def values_from(typed: Mapping[str, str]) -> dict[str, Any]:
    """Convert what was typed into a form to the values that the library takes."""
    values: dict[str, Any] = {name: text for name, text in typed.items() if not name.startswith(_CUSTOM_PREFIX)}
    if "criteria" in values:
        values["criteria"] = values["criteria"].split("\n")
    if custom := {
        name.removeprefix(_CUSTOM_PREFIX): text for name, text in typed.items() if name.startswith(_CUSTOM_PREFIX)
    }:
        values["fields"] = custom
    return values


def criteria_from(record: Record, rows: Sequence[Any]) -> dict[str, Any]:
    """Convert the form's rows of criteria to arguments of `edit`.

    A row that the person did not tick or untick keeps the current tick of its criterion, even if it was reworded.
    """
    if not all(isinstance(row, dict) and isinstance(row.get("text"), str) for row in rows):
        raise Invalid("bad-request", "criteria has the wrong type", "reload the page")
    met = [each.text for each in record.criteria if each.done]
    criteria = [Criterion(row["text"], bool(row.get("done", row.get("was") in met))) for row in rows]
    criteria = list(accept(type(record), {"criteria": criteria})["criteria"])
    return {"criteria": criteria, "uncheck": [number for number, each in enumerate(criteria, 1) if not each.done]}


def _controls(kind: type[Record], values: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    yield _control("title", "title", values.get("title", ""), "title")
    yield _control("description", "description", values.get("description", ""), "text")
    for name, part in kind.parts.items():
        if _can_be_set(name):
            yield _control(name, part.label, values.get(name, ""), "text")
    criteria = "\n".join(each.text.replace("\n", " ") for each in values.get("criteria", ()))
    rows = [each._asdict() for each in values["criteria"]] if "criteria" in values else None
    yield _control("criteria", "acceptance criteria", criteria, "text") | {"criteria": rows}
    for name, field in kind.table.by_name.items():
        if name != "status" and _can_be_set(name):
            text = _text(field, values.get(name, field.default))
            choices = ("no", "yes") if field.codec is FLAG else _CHOICES.get(name)
            yield _control(name, field.key, text, "field" if name in _ALWAYS_SHOWN else "more") | {"choices": choices}


def _control(name: str, label: str, value: str, place: str) -> dict[str, Any]:
    return {"name": name, "label": label, "value": value, "place": place, "example": _EXAMPLES.get(name)}


def _text(field: Field, value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return ", ".join(value) if field.codec.many else field.codec.write(value)


def _can_be_set(name: str) -> bool:
    try:
        refuse_managed_fields({name: None})
    except Refused:
        return False
    return True
