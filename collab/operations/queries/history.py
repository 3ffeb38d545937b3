"""The `log` query: the history lines of records and of the project, filtered and in order of time."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from collab.errors import Invalid
from collab.format import skim
from collab.format import values as v
from collab.format.fields import Field
from collab.format.history import Entry
from collab.format.local_time import from_local, read_local_time
from collab.format.record import Record
from collab.rules.context import Context

_AGENT = Field("agent", v.NAME)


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
