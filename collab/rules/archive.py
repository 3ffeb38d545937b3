"""Which records are in the file or in the archive only together, and bringing them back from there."""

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
    """For each key, the keys of the records that must be in the file as long as that one is."""
    tied: dict[str, list[str]] = {}
    for record in records:
        for name, ref, _ in links_of(record):
            if name not in ("depends_on", "when"):
                tied.setdefault(ledger.key(ref), []).append(record.key)
                if name != "about" or not record.finished:
                    tied.setdefault(record.key, []).append(ledger.key(ref))
    return tied


def archive_draft(shelf: Ledger) -> Draft:
    for problem in shelf.document.damage:
        raise Damaged(problem.code, f"the archive is damaged on line {problem.line}: {problem.message}", problem.hint)
    return Draft(shelf)


def unarchive(ctx: Context, id: str) -> list[Record]:
    """If the task is in the archive, move it back whole. Returns the records that came with it.

    Those are the ones tied to it, and the tasks that were skipped for its outcome. An undo leaves them in the file.
    """
    ledger = ctx.ledger
    if ledger.key(id) in ledger.records or not (old := ledger.archive()):
        return []
    task, shelf = ledger.find_as(Task, id), archive_draft(old)
    tied = kept_together(ledger, old.records.values())
    for each in old.of_kind(Task):
        if each.when and outcome_of(each) == "skipped":
            tied.setdefault(ledger.key(each.when.task), []).append(each.key)
    queue, coming = [task.key], set()
    for key in queue:
        if key not in coming and key in old.records and key not in ledger.records:
            coming.add(key)
            queue += tied.get(key, ())
    others = []
    for record in (record for key, record in old.records.items() if key in coming):
        old.check_not_broken(record)
        shelf.remove(record)
        back = ctx.change(for_document(record, ledger.document), {}, ctx.entry(Unarchived()))
        others += [] if record is task else [back]
    new = shelf.commit()
    ledger.attach_archive(lambda: new)
    ctx.upkeep_steps = len(ledger.steps)
    return others
