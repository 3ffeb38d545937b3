"""What a record remembers of the outline that it came from.

Its history holds a digest of the values that the outline last gave it. That shows whether a change was made in the
document or in the ledger, so that neither overwrites the other.
"""

from collections.abc import Mapping
from typing import Any

from collab.format.events import Created, Replanned
from collab.format.ids import derived_uid
from collab.format.record import Record


def digest(values: Mapping[str, Any]) -> str:
    """Hash the values that an outline gives a record. Ticks are left out, because they are progress, not wording."""
    words = {**values, "criteria": [each.text for each in values.get("criteria", ())]}
    return derived_uid(repr(sorted(words.items())))


def origin_of(record: Record) -> Created | Replanned | None:
    """Return the history line with the record's source and digest, or None if it did not come from an outline."""
    entry = record.last(Created, Replanned)
    return entry if isinstance(entry, (Created, Replanned)) and entry.digest else None


def matches_last_outline(record: Record, values: Mapping[str, Any]) -> bool:
    """Whether these are the values that an outline last gave the record."""
    origin = origin_of(record)
    return origin is not None and origin.digest == digest(values)


def present_values(record: Record, like: Mapping[str, Any]) -> dict[str, Any]:
    """Return the record's present values for the names that `like` has."""
    values = {name: getattr(record, name) for name in like}
    if "fields" in values:
        values["fields"] = {key: record.fields.get(key, "") for key in like["fields"]}
    return values
