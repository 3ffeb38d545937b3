"""The `show` and `list` queries: one record, or the records that match some filters."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, overload

from collab.errors import Invalid
from collab.format import values as v
from collab.format.fields import Field
from collab.format.frozen import Frozen
from collab.format.kinds import KINDS, Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.rules.context import Context, Outcome
from collab.rules.roles import check_name
from collab.rules.waiting import ready

R = TypeVar("R", bound=Record, covariant=True)

KIND_NAMES = tuple(dict.fromkeys(kind.kind for kind in KINDS))
_KIND = Field("kind", v.choice(*KIND_NAMES, "all", also={f"{name}s": name for name in KIND_NAMES}))


class Listing(Frozen, Sequence[R]):
    """A sequence of records, with the version of the ledger that they come from."""

    ledger: Ledger
    records: Sequence[R]

    def __init__(self, ledger: Ledger, records: Sequence[R]) -> None:
        vars(self).update(ledger=ledger, records=records)

    def __len__(self) -> int:
        return len(self.records)

    def __iter__(self) -> Iterator[R]:
        return iter(self.records)

    @overload
    def __getitem__(self, place: int) -> R: ...
    @overload
    def __getitem__(self, place: slice) -> "Listing[R]": ...
    def __getitem__(self, place: int | slice) -> "R | Listing[R]":
        return Listing(self.ledger, self.records[place]) if isinstance(place, slice) else self.records[place]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Listing | list | tuple):
            return NotImplemented
        return list(self) == list(other)

    def __repr__(self) -> str:
        return f"Listing({list(self)!r})"


def show(ctx: Context, id: str) -> Outcome:
    """Find one record of any kind, in the file or in the archive."""
    return ctx.outcome("", ctx.ledger.find(id))


def list_records(
    ctx: Context,
    *,
    kind: str | None = None,
    status: str | Sequence[str] | None = None,
    priority: str | int | None = None,
    tag: str | None = None,
    assigned_to: str | None = None,
    claimed_by: str | None = None,
    within: str | None = None,
    type: str | None = None,
    query: str | None = None,
) -> Listing[Record]:
    """Return the records that pass every filter: tasks in file order, or with `query` any kind, the best first.

    `status` also takes `open` (unfinished), `ready`, and `waiting` (blocked, or todo and not ready).
    `within` is a parent, mission, phase or ticket; `type` is a ticket's type or a memory's kind.
    """
    ledger = ctx.ledger
    kind = _KIND.accept(kind) or ("all" if query else "task")
    records: Sequence[Record]
    if query:
        from collab.operations.queries.search import search

        records = [each for each in search(ledger, query) if kind in ("all", each.kind)]
    elif kind == "task":
        records = list(indexes.of_class(ledger, Task))
    else:
        records = [each for each in ledger.records.values() if kind in ("all", each.kind)]
    if status:
        records = _with_status(ledger, records, kind, status)
    tests: list[Callable[[Record], bool]] = []
    if priority:
        tests.append(_has("priority", Task.table.by_name["priority"].accept(priority)))
    if assigned_to:
        tests.append(_has("assigned_to", check_name(assigned_to)))
    if claimed_by:
        tests.append(_has("holder", check_name(claimed_by)))
    if type:
        tests.append(_has("type", v.word(type)))
    if tag:
        tests.append(lambda each: tag.casefold() in map(str.casefold, getattr(each, "tags", ())))
    if within:
        container = ledger.find(within).key
        inside = {
            *indexes.members.groups(ledger).get(container, ()),
            *indexes.subtasks.groups(ledger).get(container, ()),
        }
        tests.append(lambda each: each.key in inside)
    for test in tests:
        records = list(filter(test, records))
    return Listing(ledger, records)


def _has(name: str, value: object) -> Callable[[Record], bool]:
    return lambda record: getattr(record, name, None) == value


def _with_status(ledger: Ledger, records: Sequence[Record], kind: str, given: str | Sequence[str]) -> list[Record]:
    wanted: set[str] = set()
    for name in given.split(",") if isinstance(given, str) else given:
        wanted.add(v.word(name) if v.word(name) in ("all", "open", "ready", "waiting") else _status(kind, name))
    if "all" in wanted:
        return list(records)
    if wanted == {"open"}:
        return [each for each in records if not each.finished]
    startable = ready(ledger).keys() if wanted & {"ready", "waiting"} else set()
    return [
        each
        for each in records
        if each.status in wanted
        or ("open" in wanted and not each.finished)
        or ("ready" in wanted and each.key in startable)
        or ("waiting" in wanted and (each.is_todo or each.is_blocked) and each.key not in startable)
    ]


def _status(kind: str, name: str) -> str:
    """Return the status that `name` means for this kind of record. With `all`, any kind's status will do."""
    kinds: tuple[type[Record], ...] = (Task, *KINDS)
    fields = [each.table.by_name["status"] for each in kinds if kind in ("all", each.kind)]
    for known in fields[1:]:
        try:
            return str(known.accept(name))
        except Invalid:
            continue
    return str(fields[0].accept(name))
