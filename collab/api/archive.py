"""Moving finished records, whole, to a second file. They go on answering look-ups from there."""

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
_PER_EVENT = 20
_ENDINGS = tuple(dict.fromkeys(status for kind in KINDS for status in kind.lifecycle.finished))


class Selection(NamedTuple):
    moving: list[Record]
    held: list[Record]
    """Finished, but tied to something that stays."""


def archive(
    project: Session, *, before: str | datetime | None = None, statuses: Sequence[str] = (), dry_run: bool = False
) -> Outcome:
    """Move the finished records whose last change was `before` a date, or a span such as `30d` ago.

    A parent, mission, plan or ticket moves only together with all its tasks, since its progress is counted
    from the file. The archive is written first, so a crash leaves a record in both files, never in neither.
    """

    def operation(ctx: Context) -> Outcome:
        moving, held = _select(ctx, read_moment(before, ctx.now), _endings(statuses))
        notes = [f"Kept with work or news that is still in the file: {listed(held)}."] if held else []
        if not moving:
            return ctx.outcome("Nothing to archive.", notes=notes)
        _move(ctx, moving)
        summary = f"{'Would move' if dry_run else 'Moved'} {counted(len(moving), 'record')}"
        return ctx.outcome(f"{summary} to {project.location.archive.name}: {listed(moving)}.", *moving, notes=notes)

    return project.query(operation) if dry_run else project.transact(operation, ARCHIVE)


def archived(project: Session) -> tuple[Ledger, list[Record]]:
    """The ledger, and the records in its archive, those last changed first."""
    ledger = project.ledger()
    shelf = ledger.archive()
    records = [record for key, record in shelf.records.items() if key not in ledger.records] if shelf else []
    return ledger, sorted(records, key=lambda record: record.last_stamp)[::-1]


def _endings(statuses: Sequence[str]) -> set[str]:
    wanted = {word(status) for each in statuses for status in each.split(",")} - {""}
    if unknown := wanted.difference(_ENDINGS):
        message = f"only finished records are archived, and {min(unknown)[:40]!r} is not a finished status"
        raise Invalid("bad-value", message, f"give one of {', '.join(_ENDINGS)}")
    return wanted or set(_ENDINGS)


def _select(ctx: Context, cutoff: datetime | None, endings: set[str]) -> Selection:
    ledger, shelf = ctx.ledger, ctx.ledger.archive()

    def is_due(record: Record) -> bool:
        old = cutoff is None or (record.updated is not None and record.updated < cutoff)
        return record.finished and record.status in endings and old

    def can_go(record: Record) -> bool:
        if isinstance(record, Question) and is_fresh_answer(record, ctx.now):
            return False
        rival = shelf and shelf.records.get(record.key)
        return not ledger.is_broken(record) and not (rival and rival.uid != record.uid)

    due = {key for key, record in ledger.records.items() if is_due(record)}
    # A phase is over when its tasks are, whatever its status says.
    phases = {ledger.key(ref) for plan in ledger.of_kind(Plan) for ref in plan.phases}
    going = {key for key in due | phases if key in ledger.records and can_go(ledger.records[key])}
    tied = kept_together(ledger, ledger.records.values())
    queue = [key for key in tied if key in ledger.records and key not in going]
    for key in queue:
        queue += (newly := going.intersection(tied.get(key, ())))
        going -= newly
    records = ledger.records.items()
    return Selection(
        [record for key, record in records if key in going],
        [record for key, record in records if key in due and key not in going and not isinstance(record, Phase)],
    )


def _move(ctx: Context, records: Sequence[Record]) -> None:
    ledger = ctx.ledger
    newline = ledger.document.newline
    old = ledger.archive() or Ledger.parse(with_formatter_comments(_NEW_ARCHIVE).replace(b"\n", newline))
    shelf = archive_draft(old)
    if ledger.settings.prefix != old.settings.prefix:
        shelf.set_setting("prefix", ledger.settings.prefix)
    for record in records:
        shelf.put(for_document(record, old.document))
        ledger.remove(record)
    new = Ledger.parse(shelf.commit().to_bytes())
    if unread := [record for record in records if type(new.records.get(record.key)) is not type(record)]:
        hint = "write the heading as `### ID · Title`, and close any code fence"
        raise Damaged("not-archivable", f"{listed(unread)} would not be read back from the archive", hint)
    ledger.attach_archive(lambda: new)
    # The uids tell a merge which records left, and that their IDs are taken.
    names = [RecordName(record.id, record.uid) for record in records]
    batches = (names[start : start + _PER_EVENT] for start in range(0, len(records), _PER_EVENT))
    ledger.log(*(ctx.entry(Archived(records=batch)) for batch in batches))
