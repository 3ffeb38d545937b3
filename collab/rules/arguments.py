"""Reading what callers give in more than one way."""

from collections.abc import Mapping
from typing import Any

from collab.errors import Invalid
from collab.format.record import Record


def id_of(kind: type[Record], given: str) -> str:
    """Where only one kind of record can be meant, a bare number names one of that kind."""
    return f"{kind.prefix}-{given}" if given.isdecimal() else given


def without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without the values that are None, which stands for one that was left out."""
    return {name: value for name, value in values.items() if value is not None}


def merge_arguments(mapping: Mapping[str, Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Values that may come in a mapping or as keywords. Raises Invalid rather than drop one of two."""
    for name in mapping:
        if keywords.get(name, mapping[name]) != mapping[name]:
            raise Invalid("bad-value", f"{name} is given twice, with two values", "give it once")
    return {**mapping, **keywords}
