"""The records that only one side of a merge still has."""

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

_NO_WORK = (Renumbered, Expired, Unlinked)


class Removals:
    """A removal stands unless the other side has worked on the record since."""

    def __init__(self, base: BlockIndex, ours: BlockIndex, theirs: BlockIndex, earlier: EarlierTexts | None) -> None:
        self.surviving = ours.records.keys() | theirs.records.keys()
        self.rescued: set[Identity] = set()
        """Those that one side deleted and the other changed."""
        self.deleted: set[str] = set()
        """The keys of those that are gone for good, and not in the archive."""
        self.prose: dict[Identity, list[bytes]] = {}
        """The paragraphs that a person has added below a removed record, and that are no part of it."""
        sides: dict[Side, tuple[BlockIndex, BlockIndex]] = {"theirs": (ours, theirs), "ours": (theirs, ours)}
        for side, (holder, remover) in sides.items():
            squashed = _removed_without_base(base, holder, remover) if earlier else {}
            found = likeliest_bases(squashed, earlier(side)) if earlier and squashed else {}
            for name in holder.records.keys() - remover.records.keys():
                record, old = holder.records[name], base.records.get(name)
                gone = _departure(record, old, holder, remover)
                if old is None and gone == base.removed.get(record.uid):
                    continue  # It is new, or this side has brought it back.
                if gone is None and old is None:
                    continue
                old = old or found.get(record.uid)
                if _was_worked_on(record, old, gone) or (old is None and _was_typed_in(record, base)):
                    self.rescued |= set() if gone and gone.archived else {name}
                    continue
                self.surviving.remove(name)
                if not (gone.archived if gone else remover.ledger.get(record.key)):
                    self.deleted.add(record.key)
                known = set(_below(old))
                if new := [each for each in _below(record) if each not in known]:
                    self.prose[name] = new


def _removed_without_base(base: BlockIndex, holder: BlockIndex, remover: BlockIndex) -> dict[str, Record]:
    """By uid: the holder's records that the base lacks, and that the other side has removed since."""
    records = (holder.records[name] for name in holder.records.keys() - remover.records.keys() - base.records.keys())
    return {
        record.uid: record
        for record in records
        if _departure(record, None, holder, remover) not in (None, base.removed.get(record.uid))
    }


def _departure(record: Record, old: Record | None, holder: BlockIndex, remover: BlockIndex) -> RemovedRecord | None:
    """The line that the record left on the other side, unless this side knew of it and brought the record back."""
    gone = remover.removed.get(record.uid)
    return gone if gone and holder.removed.get(record.uid) != gone and (old or gone.key == record.key) else None


def _was_worked_on(record: Record, old: Record | None, gone: RemovedRecord | None) -> bool:
    if old and old.raw == record.raw:
        return False
    change = RecordDiff(old, record)
    work = [entry for entry in change.entries if not isinstance(entry, _NO_WORK) and entry != record.created]
    if old is None:
        # The other side had a copy of it, with what was done up to then, unless each adopted or reopened it for itself.
        apart = (record.created is not None and record.created.by == SYSTEM) or record.last(Unarchived) is not None
        return any(apart or (gone and entry.at > gone.event.at) for entry in work)
    events = {type(entry) for entry in change.entries if not (old.created and entry == record.created)}
    explained = {"id", "lease", *(STATUS_AND_CLAIM_FIELDS if Expired in events else ())}
    explained |= {name for name, _, _ in links_of(old)} if Unlinked in events else set()
    retyped = old.raw[: history_end(old)].split() != record.raw[: history_end(record)].split()
    broke = record.faults and not old.faults
    return bool(work or broke or change.values.keys() - explained or (retyped and not (events or change.values)))


def _was_typed_in(record: Record, base: BlockIndex) -> bool:
    """Whether a task that each side adopted for itself has words that it did not have in the base."""
    adopted = base.ledger.unnamed and any(entry.by == SYSTEM for entry in record.history if isinstance(entry, Created))
    typed = b"\n".join(block.raw for block in base.ledger.unnamed)
    return bool(
        adopted
        and find_unmerged_text(typed, [record.reread(record.raw[: history_end(record)]), None], b"", [record.id])
    )


def _below(record: Record | None) -> list[bytes]:
    paragraphs = record.raw[history_end(record) :].split(b"\n\n") if record else []
    return [each.strip(b"\n") for each in paragraphs if each.strip(b"\n-")]
