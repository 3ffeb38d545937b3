"""Emptying a record's values by name."""

from collections.abc import Mapping, Sequence
from typing import Any

from collab.errors import Invalid
from collab.format.caller_values import accept
from collab.format.record import Record
from collab.format.values import word


def with_cleared(record: Record, values: Mapping[str, Any], names: str | Sequence[str]) -> dict[str, Any]:
    """Return an edit's values, plus an empty value for each of `names`. Those can name custom fields too."""
    values = dict(values)
    wanted = [name for name in (names.split(",") if isinstance(names, str) else names) if name.strip()]
    if not wanted:
        return values
    own = {_plain(key): known.name for key, known in record.table.by_key.items()}
    own |= {_plain(name): name for name in ("title", "description", "criteria", *record.parts)}
    custom = {_plain(key): key for key in record.fields}
    new_fields = accept(type(record), {"fields": values.get("fields")})["fields"]
    given = {_plain(name) for name, value in (*values.items(), *new_fields.items()) if value}
    for name in wanted:
        spelling = _plain(name)
        if _plain(own.get(spelling, spelling)) in given:
            raise Invalid("bad-value", f"{name[:60]} is given a value, and is also to be cleared", "do one of the two")
        if spelling in own:
            values[own[spelling]] = None
        elif spelling in custom:
            new_fields[custom[spelling]] = ""
            values["fields"] = new_fields
        else:
            raise Invalid("unknown-field", f"{record.id} has no {name[:60]!r} to clear", "`show` has its fields")
    return values


def _plain(name: str) -> str:
    """Normalise a name, so that `assigned to`, `assigned_to` and `assignedTo` are equal."""
    return word(name).replace("_", "")
