"""Records that one side of a merge has archived, while the other side has changed them."""

from collections.abc import Callable

from collab.format.record import Block, Record
from collab.format.rewrite import history_end
from collab.merge.adjustments import with_blocks
from collab.merge.records import merge_record
from collab.model.diff import RecordDiff, entries_not_in
from collab.model.ledger import Ledger
from collab.model.tombstones import removed_records


def with_archived_work(
    base: Ledger, editor: Ledger, archiver: Ledger, archive: Callable[[], Ledger]
) -> tuple[Ledger, Ledger]:
    """Return `base` and `editor`, adjusted for the records that `editor` changed and `archiver` archived.

    If the archived copy already has the changes, they are moved into the base, so the record stays archived.
    Otherwise the record will come back, and the editor's version also gets every change that the archived copy has.
    """
    in_base: dict[Block, Block | None] = {}
    in_editor: dict[Block, Block | None] = {}
    for removal in removed_records(archiver):
        old, edited = base.records.get(removal.key), editor.records.get(removal.key)
        if not (removal.archived and old and edited) or edited.raw == old.raw or removal.key in archiver.records:
            continue
        archived = archive().records.get(removal.key)
        if archived is None or not archived.uid == edited.uid == old.uid:
            continue
        merged = merge_record(old, edited, archived)[0]
        if _adds_nothing(edited, merged, archived):
            in_base[old] = edited
        else:
            in_editor[edited] = merged
    return with_blocks(base, in_base), with_blocks(editor, in_editor)


def _adds_nothing(edited: Record, merged: Record, archived: Record) -> bool:
    """Whether the archived copy already has every history line, value and trailing paragraph of the edited one."""
    if entries_not_in(edited.history, archived.history) or RecordDiff(archived, merged).values:
        return False
    return edited.raw[history_end(edited) :].strip() in archived.raw
