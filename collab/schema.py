"""What a ledger can hold: its kinds of record with their fields and statuses, its names, and its limits.

It is for programs that build forms, options or tool descriptions. docs/fields.md shows the same as tables.
"""

from datetime import date
from functools import cache
from typing import NamedTuple

from collab.format import kinds as declared
from collab.format import unreadable, values
from collab.format.fields import Field
from collab.rules import roles

PRIORITIES = declared.PRIORITIES
"""The priorities, the most urgent first."""
SENSITIVE_ACTIONS = declared.SENSITIVE_ACTIONS
"""What a task can need a person's approval for."""
ROLES = tuple((name, role.guidance) for name, role in roles.BUILT_IN_ROLES.items())
"""The name of each built-in role, and what it is told to do."""
CLIENT_NAMES = tuple(f"@{name}" for name in roles.CLIENT_NAMES)
"""The names under which the known agent clients work."""
MAX_LEDGER_BYTES = unreadable.MAX_LEDGER_BYTES

_TYPES: dict[values.Codec, type] = {values.HOURS: float, values.COUNT: int, values.FLAG: bool, values.DATE: date}
_NOT_FIELDS: dict[str, type] = {
    **dict.fromkeys(("criteria", "acceptance_criteria", "blocks", "steps", "steps_to_reproduce", "constraints"), list),
    **dict.fromkeys(("title", "description"), str),
    "fields": dict,
}


class FieldInfo(NamedTuple):
    name: str
    """The field's name in Python and JSON."""
    key: str
    """The field's name in the file."""
    type: type
    """What a caller gives for it: `str`, `list`, `int`, `float`, `bool` or `date`."""
    default: object


class KindInfo(NamedTuple):
    name: str
    """Such as `task`. Each type of ticket is a kind of its own here, such as `bug`."""
    prefix: str
    """The prefix of its IDs."""
    statuses: tuple[str, ...]
    fields: tuple[FieldInfo, ...]


@cache
def kinds() -> tuple[KindInfo, ...]:
    """Every kind of record."""
    return tuple(
        KindInfo(
            name=kind.type if issubclass(kind, declared.Ticket) else kind.kind,
            prefix=kind.prefix,
            statuses=tuple(kind.lifecycle.categories),
            fields=tuple(map(_describe, kind.table.by_name.values())),
        )
        for kind in declared.KINDS
    )


def value_type(name: str) -> type | None:
    """What a caller gives for the value of this name, in any kind of record and in any spelling that is read.

    None for a labelled part or an unknown name, which take any text.
    """
    from collab.importers.loose_values import label
    from collab.importers.ticket_fields import TICKET_KEYS

    name = values.word(label(TICKET_KEYS.get(name, name))).removeprefix("add_").removeprefix("remove_")
    if name in _NOT_FIELDS:
        return _NOT_FIELDS[name]
    for kind in declared.KINDS:
        if name in kind.table.by_key:
            return _describe(kind.table.by_key[name]).type
    return None


def agent_name(text: str) -> str:
    """An agent's name as it is stored: `@claude` for `Claude`. Raises Invalid if it cannot be one."""
    return roles.check_name(text)


def seconds(text: str) -> float:
    """A length of time such as `90s`, `30m` or `8h`, in seconds. Raises ValueError."""
    return values.read_seconds(text)


def _describe(field: Field) -> FieldInfo:
    return FieldInfo(field.name, field.key, list if field.codec.many else _TYPES.get(field.codec, str), field.default)
