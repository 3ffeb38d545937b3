"""Finding and changing the references between records. The field table says which fields they are."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from collab.format.kinds import BY_NAME
from collab.format.record import Record
from collab.format.values import Condition


class Reference(NamedTuple):
    field: str
    id: str
    """The ID as it was typed."""
    kind: type[Record]
    """The kind of record that the ID must name."""


def links_in(kind: type[Record], values: Mapping[str, Any]) -> Iterator[Reference]:
    """Yield each reference among the typed values of a record of this kind."""
    for name, target in kind.table.references.items():
        if value := values.get(name):
            for id in _ids_in(value):
                yield Reference(name, id, BY_NAME[target])


def links_of(record: Record) -> Iterator[Reference]:
    return links_in(type(record), vars(record))


def relinked(kind: type[Record], values: Mapping[str, Any], new_ids: Mapping[str, str]) -> dict[str, Any]:
    """Return the reference fields of `values` with IDs replaced by `new_ids`. An ID that is mapped to "" is dropped."""
    changed: dict[str, Any] = {}
    for name in kind.table.references:
        if not (value := values.get(name)):
            continue
        replaced = (new_ids.get(id, id) for id in _ids_in(value))
        ids = tuple(dict.fromkeys(filter(None, replaced)))
        if isinstance(value, Condition):
            changed[name] = value._replace(task=ids[0]) if ids else None
        elif isinstance(value, str):
            changed[name] = ids[0] if ids else None
        else:
            changed[name] = ids
    return changed


def _ids_in(value: str | Condition | tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(value, Condition):
        return (value.task,)
    return (value,) if isinstance(value, str) else value
