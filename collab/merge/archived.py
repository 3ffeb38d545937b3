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
    base: Ledger, holder: Ledger, archiver: Ledger, archive: Callable[[], Ledger]
) -> tuple[Ledger, Ledger]:
    """The base and the holder's side, once each such record has been compared with its copy in the `archive`.

    If that copy has the holder's changes already, they are moved into the base, so the record stays archived.
    Otherwise the record will come back, and the holder's version gets all that was done to the archived one.
    """
    in_base: dict[Block, Block | None] = {}
    in_holder: dict[Block, Block | None] = {}
    for gone in removed_records(archiver):
        old, held = base.records.get(gone.key), holder.records.get(gone.key)
        if not (gone.archived and old and held) or held.raw == old.raw or gone.key in archiver.records:
            continue
        archived = archive().records.get(gone.key)
        if archived is None or not archived.uid == held.uid == old.uid:
            continue
        merged = merge_record(old, held, archived)[0]
        if _adds_nothing(held, merged, archived):
            in_base[old] = held
        else:
            in_holder[held] = merged
    return with_blocks(base, in_base), with_blocks(holder, in_holder)


def _adds_nothing(held: Record, merged: Record, archived: Record) -> bool:
    if entries_not_in(held.history, archived.history) or RecordDiff(archived, merged).values:
        return False
    return held.raw[history_end(held) :].strip() in archived.raw
