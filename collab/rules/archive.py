"""Which records must move to and from the archive together, and moving them back into the file."""

from collections.abc import Iterable

from collab.errors import Damaged
from collab.format.events import Unarchived
from collab.format.kinds import Task
from collab.format.record import Record
from collab.format.relocating import for_document
from collab.model.draft import Draft
from collab.model.ledger import Ledger
from collab.model.references import links_of
from collab.rules.context import Context
from collab.rules.endings import outcome_of


def kept_together(ledger: Ledger, records: Iterable[Record]) -> dict[str, list[str]]:
    """Map each record's key to the keys of the records that must stay in the file while it does."""
    companions: dict[str, list[str]] = {}
    for record in records:
        for name, ref, _ in links_of(record):
            if name not in ("depends_on", "when"):
                companions.setdefault(ledger.key(ref), []).append(record.key)
                if name != "about" or not record.finished:
                    companions.setdefault(record.key, []).append(ledger.key(ref))
    return companions


def archive_draft(archive: Ledger) -> Draft:
    """Return a draft of the archive. Raises Damaged if the archive cannot be read whole."""
    for problem in archive.document.damage:
        raise Damaged(problem.code, f"the archive is damaged on line {problem.line}: {problem.message}", problem.hint)
    return Draft(archive)


def unarchive(ctx: Context, id: str) -> list[Record]:
    """If the task is in the archive, move it back into the file. Returns the other records that came with it.

    The move counts as upkeep, so an undo leaves all of them in the file.
    """
    ledger = ctx.ledger
    if ledger.key(id) in ledger.records or not (archive := ledger.archive()):
        return []
    task, draft = ledger.find_as(Task, id), archive_draft(archive)
    others = []
    for record in _records_to_restore(ledger, archive, task):
        archive.check_not_broken(record)
        draft.remove(record)
        restored = ctx.change(for_document(record, ledger.document), {}, ctx.entry(Unarchived()))
        if record is not task:
            others.append(restored)
    new_archive = draft.commit()
    ledger.attach_archive(lambda: new_archive)
    ctx.upkeep_steps = len(ledger.steps)
    return others


def _records_to_restore(ledger: Ledger, archive: Ledger, task: Task) -> list[Record]:
    """Return the task, the records that are kept together with it, and the tasks that its outcome skipped."""
    companions = kept_together(ledger, archive.records.values())
    for each in archive.of_kind(Task):
        if each.when and outcome_of(each) == "skipped":
            companions.setdefault(ledger.key(each.when.task), []).append(each.key)
    queue, keys = [task.key], set()
    for key in queue:
        if key not in keys and key in archive.records and key not in ledger.records:
            keys.add(key)
            queue += companions.get(key, ())
    return [record for key, record in archive.records.items() if key in keys]
