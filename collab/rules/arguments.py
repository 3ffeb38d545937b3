"""Helpers for arguments that a caller can give in more than one form."""

from collections.abc import Mapping
from typing import Any

from collab.errors import Invalid
from collab.format.record import Record


def id_of(kind: type[Record], given: str) -> str:
    """Turn a bare number into an ID of this kind of record. Anything else is returned as it is."""
    return f"{kind.prefix}-{given}" if given.isdecimal() else given


def without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the values that are None, which means that the caller left them out."""
    return {name: value for name, value in values.items() if value is not None}


def merge_arguments(mapping: Mapping[str, Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Join values given in a mapping with those given as keywords. Raises Invalid if the two disagree."""
    for name in mapping:
        if keywords.get(name, mapping[name]) != mapping[name]:
            raise Invalid("bad-value", f"{name} is given twice, with two values", "give it once")
    return {**mapping, **keywords}
