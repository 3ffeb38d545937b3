"""The comments that a source has gained on records which an earlier import brought."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from collab.format import events
from collab.format.events import Imported
from collab.format.history import Entry
from collab.format.record import Record
from collab.importers.items import SourceEvent, SourceItem
from collab.importers.matching import ImportedItem
from collab.importers.sources import Source
from collab.importers.translation import entry_of
from collab.model.phrases import listed
from collab.rules.context import Context


class Commented(NamedTuple):
    """A record, and how many comments an import added to it."""

    id: str
    comments: int


class _SourceComment(NamedTuple):
    entry: Entry
    at: datetime | None
    """None if the source does not say when."""


def comments_of(item: SourceItem) -> list[SourceEvent]:
    return [each for each in item.history if each.note and isinstance(each.as_given(), events.Commented)]


def add_new_comments(
    ctx: Context, source: Source, imported_items: Iterable[ImportedItem], notes: list[str]
) -> list[Commented]:
    """Add the source's new comments at the end of each history, with their authors and dates.

    Nothing else of a record changes.
    """
    commented = []
    left_out = []
    with_deleted = []
    for imported in imported_items:
        existing = imported.existing
        comments = comments_of(imported.item) if existing else []
        if not existing or not comments:
            continue
        missing, matched = _match([_SourceComment(entry_of(each, ctx.now), each.at) for each in comments], existing)
        new = _without_deleted(ctx, missing, existing, matched) if missing else []
        if len(new) < len(missing):
            with_deleted.append(existing)
        if not new:
            continue
        record = ctx.ledger.records.get(existing.key)
        if record is None or ctx.ledger.is_broken(record):
            left_out.append(existing)
            continue
        line = ctx.entry(Imported(source=source.name, comments=len(new), only_comments=True))
        commented.append(Commented(ctx.change(record, {}, *new, line).id, len(new)))
    if with_deleted:
        notes.append(f"Comments that were deleted here stay deleted: {listed(with_deleted)}.")
    if left_out:
        notes.append(f"New comments are left out, as the record is archived or broken: {listed(left_out)}.")
    return commented


def _match(comments: list[_SourceComment], record: Record) -> tuple[list[_SourceComment], set[int]]:
    """The comments that the record lacks, oldest first, and the positions in its history of those that it has.

    A comment is recognised by its author and text, or, if either side has reworded it, by its author and time.
    """
    matched: set[int] = set()
    for by_words in (True, False):
        positions: dict[tuple[str, object], list[int]] = {}
        for position, entry in reversed(list(enumerate(record.history))):
            if isinstance(entry, events.Commented) and position not in matched:
                positions.setdefault((entry.by, entry.note if by_words else entry.at), []).append(position)
        missing = []
        for each in comments:
            if found := positions.get((each.entry.by, each.entry.note if by_words else each.at)):
                matched.add(found.pop())
            else:
                missing.append(each)
        comments = missing
    return sorted(comments, key=lambda each: each.entry.at), matched


def _without_deleted(
    ctx: Context, missing: list[_SourceComment], record: Record, matched: Collection[int]
) -> list[Entry]:
    """The missing comments, without those that somebody deleted from the ledger.

    Each `imported` line says how many comments came with it, which shows how many have been deleted since.
    The oldest of the missing comments are taken to be those.
    """
    deleted = still_there = 0
    last_import = None
    for position, entry in enumerate(record.history):
        if isinstance(entry, Imported) and entry.source:
            deleted += max(0, (entry.comments or 0) - still_there)
            still_there, last_import = 0, entry.at
        elif isinstance(entry, events.Commented) and entry.note:
            # After the first import, the team's own comments stand among those that were brought.
            was_imported = not last_import or position in matched or entry.by not in ctx.ledger.agents
            if was_imported:
                still_there += 1
    new = []
    for entry, at in missing:
        if deleted and last_import and (at is None or at <= last_import):
            deleted -= 1
        else:
            new.append(entry)
    return new
