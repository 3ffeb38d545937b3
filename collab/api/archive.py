"""Moving finished records to a second file, the archive, where look-ups still find them."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from collab.api.session import Session
from collab.errors import Damaged, Invalid
from collab.format.events import Archived, RecordName
from collab.format.formatter_comments import with_formatter_comments
from collab.format.kinds import KINDS, Phase, Plan, Question
from collab.format.record import Record
from collab.format.relocating import for_document
from collab.format.values import word
from collab.model.ledger import Ledger
from collab.model.phrases import counted, listed
from collab.model.writes import ARCHIVE
from collab.operations.queries.history import read_moment
from collab.operations.team.news import is_fresh_answer
from collab.rules.archive import archive_draft, kept_together
from collab.rules.context import Context, Outcome

_NEW_ARCHIVE = b"# Archive\n\nFinished records, which `collab archive` moved here. `collab show` still finds them.\n"
_RECORDS_PER_EVENT = 20
_FINISHED_STATUSES = tuple(dict.fromkeys(status for kind in KINDS for status in kind.lifecycle.finished))


class Selection(NamedTuple):
    moving: list[Record]
    kept: list[Record]
    """Records that are finished, but stay because they are linked to a record that stays."""


def archive(
    session: Session, *, before: str | datetime | None = None, statuses: Sequence[str] = (), dry_run: bool = False
) -> Outcome:
    """Move the finished records whose last change was `before` a date, or a span such as `30d` ago.

    A parent, mission, plan or ticket moves only together with all its tasks, since its progress is counted
    from the file. The archive is written first, so a crash leaves a record in both files, never in neither.
    """

    def operation(ctx: Context) -> Outcome:
        moving, kept = _select(ctx, read_moment(before, ctx.now), _read_statuses(statuses))
        notes = [f"Kept with work or news that is still in the file: {listed(kept)}."] if kept else []
        if not moving:
            return ctx.outcome("Nothing to archive.", notes=notes)
        _move(ctx, moving)
        summary = f"{'Would move' if dry_run else 'Moved'} {counted(len(moving), 'record')}"
        return ctx.outcome(f"{summary} to {session.location.archive.name}: {listed(moving)}.", *moving, notes=notes)

    return session.query(operation) if dry_run else session.transact(operation, ARCHIVE)


def archived(session: Session) -> tuple[Ledger, list[Record]]:
    """Return the ledger and the records in its archive, the most recently changed first."""
    ledger = session.ledger()
    archive_ledger = ledger.archive()
    records = (
        [record for key, record in archive_ledger.records.items() if key not in ledger.records]
        if archive_ledger
        else []
    )
    return ledger, sorted(records, key=lambda record: record.last_stamp)[::-1]


def _read_statuses(statuses: Sequence[str]) -> set[str]:
    wanted = {word(status) for each in statuses for status in each.split(",")} - {""}
    if unknown := wanted.difference(_FINISHED_STATUSES):
        message = f"only finished records are archived, and {min(unknown)[:40]!r} is not a finished status"
        raise Invalid("bad-value", message, f"give one of {', '.join(_FINISHED_STATUSES)}")
    return wanted or set(_FINISHED_STATUSES)


def _select(ctx: Context, cutoff: datetime | None, wanted_statuses: set[str]) -> Selection:
    ledger, archive_ledger = ctx.ledger, ctx.ledger.archive()

    def is_selected(record: Record) -> bool:
        old = cutoff is None or (record.updated is not None and record.updated < cutoff)
        return record.finished and record.status in wanted_statuses and old

    def can_move(record: Record) -> bool:
        if isinstance(record, Question) and is_fresh_answer(record, ctx.now):
            return False
        same_id = archive_ledger and archive_ledger.records.get(record.key)
        return not ledger.is_broken(record) and not (same_id and same_id.uid != record.uid)

    due = {key for key, record in ledger.records.items() if is_selected(record)}
    # A phase is over when its tasks are, whatever its status says.
    phases = {ledger.key(ref) for plan in ledger.of_kind(Plan) for ref in plan.phases}
    to_move = {key for key in due | phases if key in ledger.records and can_move(ledger.records[key])}
    companions = kept_together(ledger, ledger.records.values())
    queue = [key for key in companions if key in ledger.records and key not in to_move]
    for key in queue:
        must_stay = to_move.intersection(companions.get(key, ()))
        to_move -= must_stay
        queue += must_stay
    records = ledger.records.items()
    return Selection(
        [record for key, record in records if key in to_move],
        [record for key, record in records if key in due and key not in to_move and not isinstance(record, Phase)],
    )


def _move(ctx: Context, records: Sequence[Record]) -> None:
    ledger = ctx.ledger
    newline = ledger.document.newline
    old = ledger.archive() or Ledger.parse(with_formatter_comments(_NEW_ARCHIVE).replace(b"\n", newline))
    archive_ledger = archive_draft(old)
    if ledger.settings.prefix != old.settings.prefix:
        archive_ledger.set_setting("prefix", ledger.settings.prefix)
    for record in records:
        archive_ledger.put(for_document(record, old.document))
        ledger.remove(record)
    new = Ledger.parse(archive_ledger.commit().to_bytes())
    if unreadable := [record for record in records if type(new.records.get(record.key)) is not type(record)]:
        hint = "write the heading as `### ID · Title`, and close any code fence"
        raise Damaged("not-archivable", f"{listed(unreadable)} would not be read back from the archive", hint)
    ledger.attach_archive(lambda: new)
    # The uids tell a merge which records left, and that their IDs are taken.
    names = [RecordName(record.id, record.uid) for record in records]
    batches = (names[start : start + _RECORDS_PER_EVENT] for start in range(0, len(records), _RECORDS_PER_EVENT))
    ledger.log(*(ctx.entry(Archived(records=batch)) for batch in batches))
