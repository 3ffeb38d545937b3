"""Looking at records and at what happened to them."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar, overload

from collab.errors import Invalid
from collab.format import skim
from collab.format import values as v
from collab.format.fields import Field
from collab.format.frozen import Frozen
from collab.format.history import Entry
from collab.format.kinds import KINDS, Task
from collab.format.local_time import from_local, read_local_time
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.rules.context import Context, Outcome
from collab.rules.roles import check_name
from collab.rules.waiting import ready

R = TypeVar("R", bound=Record, covariant=True)

KIND_NAMES = tuple(dict.fromkeys(kind.kind for kind in KINDS))
_KIND = Field("kind", v.choice(*KIND_NAMES, "all", also={f"{name}s": name for name in KIND_NAMES}))
_AGENT = Field("agent", v.NAME)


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


class Event(NamedTuple):
    """A history line, with the ID of its record; None for an event of the project."""

    at: datetime
    by: str
    action: str
    note: str
    detail: str
    id: str | None

    @property
    def entry(self) -> Entry:
        """The line alone, as its typed event."""
        return Entry(self.at, self.by, self.action, self.note, self.detail)


def show(ctx: Context, id: str) -> Outcome:
    """One record of any kind, from the archive too."""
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
    """The records that pass every filter: tasks in file order, or with `query` any kind, the best match first.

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
        home = ledger.find(within).key
        inside = {
            *indexes.members.groups(ledger).get(home, ()),
            *indexes.subtasks.groups(ledger).get(home, ()),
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
    kinds: tuple[type[Record], ...] = (Task, *KINDS)
    fields = [each.table.by_name["status"] for each in kinds if kind in ("all", each.kind)]
    for known in fields[1:]:
        try:
            return str(known.accept(name))
        except Invalid:
            continue
    return str(fields[0].accept(name))


def read_moment(text: str | datetime | None, now: datetime) -> datetime | None:
    """A time, a date, or a span back from now such as `2h` or `30d`. Without a zone, it is local time."""
    if not text:
        return None
    try:
        if isinstance(text, datetime):
            return from_local(text)
        return read_local_time(text) if "-" in text else now - timedelta(seconds=v.read_seconds(text, 86400))
    except (ValueError, OverflowError):
        raise Invalid(
            "bad-value", f"{str(text)[:60]!r} is not a time", "give a date such as 2027-01-31, or 2h, or 30d"
        ) from None


def log(
    ctx: Context,
    *,
    id: str | None = None,
    agent: str | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    limit: int | None = None,
) -> list[Event]:
    """What happened, oldest first. With `limit`, the latest so many."""
    ledger = ctx.ledger
    start, end, name = read_moment(since, ctx.now), read_moment(until, ctx.now), _AGENT.accept(agent)
    gone = ledger.tombstones.get(ledger.key(id)) if id and not ledger.get(id) else None
    records = [] if gone else [ledger.find(id)] if id else list(ledger.records.values())

    def passing(history: Sequence[Entry], id: str | None) -> list[Event]:
        return [
            Event(*entry, id)
            for entry in history
            if (not name or entry.by == name) and (not start or entry.at >= start) and (not end or entry.at <= end)
        ]

    if name:
        records = [each for each in records if skim.may_be_signed_by(each, name)]
    if limit and not (name or end):
        records = _most_recent(records, limit)
    events = [event for record in records for event in passing(record.history, record.id)]
    events += passing([gone] if gone else () if id else ledger.events, None)
    events.sort(key=lambda event: event.at)
    return events[-limit:] if limit else events


def _most_recent(records: list[Record], count: int) -> list[Record]:
    """Enough records to hold the latest `count` lines, found without reading every history. In file order."""
    if len(records) <= count:
        return records
    stamps = [record.last_stamp for record in records]
    usual = sorted((place for place, stamp in enumerate(stamps) if stamp), key=stamps.__getitem__)
    kept = {*usual[-count:], *(place for place, stamp in enumerate(stamps) if not stamp)}
    return [records[place] for place in sorted(kept)]
