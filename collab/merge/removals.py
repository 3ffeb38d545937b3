"""Deciding which records survive a merge when only one side still has them."""

from collab.format.events import Created, Expired, Renumbered, Unarchived, Unlinked
from collab.format.history import SYSTEM
from collab.format.record import Record
from collab.format.rewrite import history_end
from collab.merge.context import Side
from collab.merge.matching import BlockIndex, Identity
from collab.merge.squashed import EarlierTexts, likeliest_bases
from collab.merge.status_and_claim import STATUS_AND_CLAIM_FIELDS
from collab.merge.unmerged_text import find_unmerged_text
from collab.model.diff import RecordDiff
from collab.model.references import links_of
from collab.model.tombstones import RemovedRecord

_BOOKKEEPING = (Renumbered, Expired, Unlinked)


class Removals:
    """Sorts the records into surviving and removed. A removal stands unless the other side has worked on the record."""

    def __init__(self, base: BlockIndex, ours: BlockIndex, theirs: BlockIndex, earlier: EarlierTexts | None) -> None:
        self.surviving = ours.records.keys() | theirs.records.keys()
        self.rescued: set[Identity] = set()
        """The records that stay because one side changed them, although the other deleted them."""
        self.deleted: set[str] = set()
        """The keys of the records that are gone for good, not merely archived."""
        self.prose: dict[Identity, list[bytes]] = {}
        """The paragraphs that a person has added below a removed record, and that are no part of it."""
        sides: dict[Side, tuple[BlockIndex, BlockIndex]] = {"theirs": (ours, theirs), "ours": (theirs, ours)}
        for side, (keeper, remover) in sides.items():
            without_base = _removed_without_base(base, keeper, remover) if earlier else {}
            guessed_bases = likeliest_bases(without_base, earlier(side)) if earlier and without_base else {}
            for name in keeper.records.keys() - remover.records.keys():
                record, old = keeper.records[name], base.records.get(name)
                removal = _removal_of(record, old, keeper, remover)
                if old is None and removal == base.removed.get(record.uid):
                    continue  # It is new, or this side has brought it back.
                if removal is None and old is None:
                    continue
                old = old or guessed_bases.get(record.uid)
                if _was_worked_on(record, old, removal) or (old is None and _was_edited_by_hand(record, base)):
                    if not (removal and removal.archived):
                        self.rescued.add(name)
                    continue
                self.surviving.remove(name)
                is_archived = removal.archived if removal else remover.ledger.get(record.key) is not None
                if not is_archived:
                    self.deleted.add(record.key)
                known = set(_paragraphs_below(old))
                if new := [each for each in _paragraphs_below(record) if each not in known]:
                    self.prose[name] = new


def _removed_without_base(base: BlockIndex, keeper: BlockIndex, remover: BlockIndex) -> dict[str, Record]:
    """Return the keeping side's records that the base lacks and the other side has removed, keyed by uid."""
    records = (keeper.records[name] for name in keeper.records.keys() - remover.records.keys() - base.records.keys())
    return {
        record.uid: record
        for record in records
        if _removal_of(record, None, keeper, remover) not in (None, base.removed.get(record.uid))
    }


def _removal_of(record: Record, old: Record | None, keeper: BlockIndex, remover: BlockIndex) -> RemovedRecord | None:
    """Return how the other side removed the record. Return None if this side knew that and brought it back."""
    removal = remover.removed.get(record.uid)
    if removal is None or keeper.removed.get(record.uid) == removal:
        return None
    return removal if old or removal.key == record.key else None


def _was_worked_on(record: Record, old: Record | None, removal: RemovedRecord | None) -> bool:
    """Whether the record has changed since `old` by more than Collab's own bookkeeping."""
    if old and old.raw == record.raw:
        return False
    change = RecordDiff(old, record)
    work = [entry for entry in change.entries if not isinstance(entry, _BOOKKEEPING) and entry != record.created]
    if old is None:
        # Assume that the other side's copy had all the work up to its removal. That is not so if each side
        # gave the record its ID, or took it out of the archive, independently.
        is_independent = (record.created is not None and record.created.by == SYSTEM) or record.last(
            Unarchived
        ) is not None
        return any(is_independent or (removal and entry.at > removal.event.at) for entry in work)
    events = {type(entry) for entry in change.entries if not (old.created and entry == record.created)}
    explained = {"id", "lease", *(STATUS_AND_CLAIM_FIELDS if Expired in events else ())}
    if Unlinked in events:
        explained |= {link.field for link in links_of(old)}
    retyped = old.raw[: history_end(old)].split() != record.raw[: history_end(record)].split()
    became_broken = record.faults and not old.faults
    only_retyped = retyped and not (events or change.values)
    return bool(work or became_broken or change.values.keys() - explained or only_retyped)


def _was_edited_by_hand(record: Record, base: BlockIndex) -> bool:
    """Whether a task that had no ID in the base now has words that it did not have there."""
    if not base.ledger.unnamed:
        return False
    if not any(isinstance(entry, Created) and entry.by == SYSTEM for entry in record.history):
        return False
    typed = b"\n".join(block.raw for block in base.ledger.unnamed)
    without_prose = record.reread(record.raw[: history_end(record)])
    return bool(find_unmerged_text(typed, [without_prose, None], b"", [record.id]))


def _paragraphs_below(record: Record | None) -> list[bytes]:
    paragraphs = record.raw[history_end(record) :].split(b"\n\n") if record else []
    return [each.strip(b"\n") for each in paragraphs if each.strip(b"\n-")]
