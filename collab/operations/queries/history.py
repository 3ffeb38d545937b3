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
    """A history line with the ID of its record. The ID is None for an event of the whole project."""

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
    """Parse a time, a date, or an age such as `2h` or `30d`. A time without a zone is local time."""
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
    """Return what happened, oldest first. With `limit`, return only that many of the latest lines."""
    ledger = ctx.ledger
    start, end = read_moment(since, ctx.now), read_moment(until, ctx.now)
    name = _AGENT.accept(agent)
    records: list[Record] = []
    project_events: Sequence[Entry] = ()
    if not id:
        records, project_events = list(ledger.records.values()), ledger.events
    elif not ledger.get(id) and (tombstone := ledger.tombstones.get(ledger.key(id))):
        project_events = [tombstone]
    else:
        records = [ledger.find(id)]

    def matching(history: Sequence[Entry], id: str | None) -> list[Event]:
        return [
            Event(*entry, id)
            for entry in history
            if (not name or entry.by == name) and (not start or entry.at >= start) and (not end or entry.at <= end)
        ]

    if name:
        records = [each for each in records if skim.may_be_signed_by(each, name)]
    if limit and not (name or end):
        records = _most_recent(records, limit)
    events = [event for record in records for event in matching(record.history, record.id)]
    events += matching(project_events, None)
    events.sort(key=lambda event: event.at)
    return events[-limit:] if limit else events


def _most_recent(records: list[Record], count: int) -> list[Record]:
    """Return, in file order, enough records to contain the latest `count` lines, without parsing every history."""
    if len(records) <= count:
        return records
    stamps = [record.last_stamp for record in records]
    usual = sorted((place for place, stamp in enumerate(stamps) if stamp), key=stamps.__getitem__)
    kept = {*usual[-count:], *(place for place, stamp in enumerate(stamps) if not stamp)}
    return [records[place] for place in sorted(kept)]
