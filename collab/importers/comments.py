"""The comments that a source has gained on records which an earlier import brought."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from collab.format import events
from collab.format.events import Imported
from collab.format.history import Entry
from collab.format.record import Record
from collab.importers.identity import ImportedItem
from collab.importers.items import SourceEvent, SourceItem
from collab.importers.sources import Source
from collab.importers.translation import entry_of
from collab.model.phrases import listed
from collab.rules.context import Context


class Commented(NamedTuple):
    id: str
    comments: int


class _Offered(NamedTuple):
    entry: Entry
    at: datetime | None
    """None if the source does not say when."""


def comments_of(item: SourceItem) -> list[SourceEvent]:
    return [each for each in item.history if each.note and isinstance(each.as_given(), events.Commented)]


def take_comments(ctx: Context, source: Source, arrivals: Iterable[ImportedItem], notes: list[str]) -> list[Commented]:
    """Add them at the end of each history, with their authors and dates. Nothing else of a record changes."""
    taken, left, pruned = [], [], []
    for arrival in arrivals:
        if not (known := arrival.existing) or not (comments := comments_of(arrival.item)):
            continue
        absent, matched = _match([_Offered(entry_of(each, ctx.now), each.at) for each in comments], known)
        new = _without_deleted(ctx, absent, known, matched) if absent else []
        if len(new) < len(absent):
            pruned.append(known)
        if not new:
            continue
        record = ctx.ledger.records.get(known.key)
        if record is None or ctx.ledger.is_broken(record):
            left.append(known)
            continue
        line = ctx.entry(Imported(source=source.name, comments=len(new), only_comments=True))
        taken.append(Commented(ctx.change(record, {}, *new, line).id, len(new)))
    if pruned:
        notes.append(f"Comments that were deleted here stay deleted: {listed(pruned)}.")
    if left:
        notes.append(f"New comments are left out, as the record is archived or broken: {listed(left)}.")
    return taken


def _match(offered: list[_Offered], record: Record) -> tuple[list[_Offered], set[int]]:
    """The comments that the record lacks, oldest first, and the places in its history of those that it has.

    A comment is known by its words, or, if either side has reworded it, by its author and time.
    """
    matched: set[int] = set()
    for by_words in (True, False):
        places: dict[tuple[str, object], list[int]] = {}
        for place, entry in reversed(list(enumerate(record.history))):
            if isinstance(entry, events.Commented) and place not in matched:
                places.setdefault((entry.by, entry.note if by_words else entry.at), []).append(place)
        absent = []
        for each in offered:
            if found := places.get((each.entry.by, each.entry.note if by_words else each.at)):
                matched.add(found.pop())
            else:
                absent.append(each)
        offered = absent
    return sorted(offered, key=lambda each: each.entry.at), matched


def _without_deleted(ctx: Context, absent: list[_Offered], record: Record, matched: Collection[int]) -> list[Entry]:
    """Each `imported` line counts the comments that came with it. As many as are gone, the oldest are not new."""
    deleted, there, last_import = 0, 0, None
    for place, entry in enumerate(record.history):
        if isinstance(entry, Imported) and entry.source:
            deleted += max(0, (entry.comments or 0) - there)
            there, last_import = 0, entry.at
        elif isinstance(entry, events.Commented) and entry.note:
            # After the first import, the team's own comments stand among those that were brought.
            there += not last_import or place in matched or entry.by not in ctx.ledger.agents
    new = []
    for entry, at in absent:
        if deleted and last_import and (at is None or at <= last_import):
            deleted -= 1
        else:
            new.append(entry)
    return new
