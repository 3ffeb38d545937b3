"""Checking the values that a caller gives for a record, before they are written."""

import re
from collections.abc import Mapping
from typing import Any

from collab.errors import Invalid
from collab.format.body import Criterion
from collab.format.fields import KEY_PATTERN, bad_value
from collab.format.record import Record
from collab.format.text import clean
from collab.format.values import as_text, word


def accept(kind: type[Record], values: Mapping[str, Any]) -> dict[str, Any]:
    """Check a caller's values, and convert them to what will be read back from the ledger."""
    typed: dict[str, Any] = {}
    for name, value in values.items():
        if name in kind.table.by_name:
            typed[name] = kind.table.by_name[name].accept(value)
        elif name in kind.parts and isinstance(value, list):
            items = filter(None, (_accept_text(f"an item of the {name}", each) for each in value))
            typed[name] = clean("\n".join(f"- {item}" for item in items), f"the {name}")
        elif name in ("title", "description") or name in kind.parts:
            typed[name] = _accept_text(f"the {name}", value)
        elif name == "criteria":
            typed[name] = _accept_criteria(value)
        elif name == "fields":
            typed[name] = _accept_fields(kind, value)
        else:
            known = ", ".join(("title", "description", *kind.table.by_name, *kind.parts, "criteria", "fields"))
            raise Invalid("unknown-field", f"a {kind.kind} has no {name[:60]!r}", f"it has {known}")
    if typed.get("title") == "":
        raise Invalid("no-title", f"a {kind.kind} needs a title", "give it one")
    return typed


def _accept_text(what: str, value: object) -> str:
    try:
        return clean("" if value is None else as_text(value), what)
    except ValueError as error:
        raise bad_value(what, value, str(error)) from None


def _accept_fields(kind: type[Record], given: object) -> dict[str, str]:
    if not isinstance(given, Mapping | None):
        raise bad_value("fields", given, "names, each with a text")
    # A custom field has no type, so a boolean is accepted too, and is stored as JSON spells it.
    return {
        _accept_key(kind, key): str(value).lower() if isinstance(value, bool) else _accept_text(key, value)
        for key, value in (given or {}).items()
    }


def _accept_criteria(value: object) -> tuple[Criterion, ...]:
    if not isinstance(value, str | list | tuple | None):
        raise bad_value("criteria", value, "text, or a list of texts")
    items = [value] if isinstance(value, str) else value or ()
    given = [item if isinstance(item, Criterion) else Criterion(_accept_text("a criterion", item)) for item in items]
    clean("\n".join(item.text for item in given), "the criteria")
    return tuple(Criterion(text, item.done) for item in given if (text := clean(item.text)))


def _accept_key(kind: type[Record], key: str) -> str:
    if not re.fullmatch(KEY_PATTERN, key):
        hint = "use up to 48 letters, digits, spaces, dots, hyphens or underscores"
        raise Invalid("bad-field", f"{key[:60]!r} cannot be the name of a field", hint)
    if word(key) in kind.table.by_key:
        raise Invalid("bad-field", f"{key!r} is one of Collab's own fields", "set it by its own name")
    return key
