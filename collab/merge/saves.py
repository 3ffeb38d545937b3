"""Merging a save of the file into the ledger. docs/guides/undo-and-recover.md states the rules."""

from collections.abc import Sequence
from datetime import datetime

from collab.format.events import Authorised, Deleted, Edited, Sealed, Voided
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Task
from collab.format.project_history import is_cut_by_hand
from collab.format.record import Block, Record
from collab.merge.adjustments import with_blocks, with_ids_of
from collab.merge.ledgers import Merged, merge
from collab.merge.matching import BlockIndex
from collab.merge.passages import passage_checksums
from collab.merge.records import spliced_with_uid
from collab.model.diff import RecordDiff, diff
from collab.model.draft import Draft
from collab.model.ledger import Ledger, changes_between
from collab.model.tombstones import records_removed_by, removed_records

_BY_HAND = "by hand"


def merge_save(base: Ledger, ledger: Ledger, save: Ledger, archive: Ledger | None, now: datetime) -> Merged:
    """Merge into the ledger what the save has changed since `base`.

    The save wins every clash, but no ID of the ledger changes. A record that was cut out gets a tombstone, unless it
    is in the `archive`. If `archive` is None, the file that was saved is the archive itself.
    """
    if save.to_bytes() == base.to_bytes():
        return Merged(ledger, [], [], 0)
    base = _without_later_writes(base, save)
    if base.to_bytes() == ledger.to_bytes():
        merged = Merged(save, [], [], 0)
    else:
        if tombstones := _tombstones_of_pasted_records(base, ledger, save):
            base, save = _with_events(base, tombstones), _with_events(save, tombstones)
        merged = merge(base, ledger, save, winner="theirs", keep_ids="ours", archive=not archive, now=now)
    cut = _removed_by_hand(ledger, merged.ledger, archive) if archive else []
    tombstones = [Deleted(id=record.id, uid=record.uid).signed(now, SYSTEM, _BY_HAND) for record in cut]
    return merged._replace(ledger=_with_events(merged.ledger, tombstones))


def without_unknown_records(ledger: Ledger, base: Ledger, save: Ledger) -> tuple[Ledger, Ledger]:
    """Return `base` and `save` without the records that the ledger lacks. `base` is a version by a stranger."""
    unknown = {each.record.uid for each in diff(ledger, base).records if each.before is None}
    base, save = (
        with_blocks(side, {record: None for record in side.records.values() if record.uid in unknown})
        for side in (base, save)
    )
    return base, save


def without_dropped_records(ledger: Ledger, base: Ledger, save: Ledger) -> Ledger:
    """Return the base without the records that the save lacks, so that a merge keeps those records."""
    base = with_ids_of(ledger, base)
    changes = diff(base, with_ids_of(ledger, save)).records
    return with_blocks(base, {change.record: None for change in changes if change.after is None})


def vanished_approvals(ledger: Ledger, shown: Ledger, file: Ledger) -> list[Task]:
    """Return the tasks whose hand-typed approval was in the version `shown` and is no longer in the `file`."""
    found = []
    for old, new in changes_between(shown, file):
        if old and getattr(old, "approved_by", None) and not getattr(new, "approved_by", None):
            task = ledger.records.get(old.key)
            if isinstance(task, Task) and task.approved_by and not task.finished and not ledger.is_broken(task):
                given = task.last(Authorised, Sealed, Voided)
                if not isinstance(given, Authorised):
                    found.append(task)
    return found


def without_approvals(ledger: Ledger, tasks: Sequence[Task], now: datetime) -> Ledger:
    """Return the ledger with the approvals of these tasks voided, as the file no longer shows them."""
    draft = Draft(ledger)
    for task in tasks:
        entry = Voided(vanished=True).signed(now, SYSTEM, task.approved_by or "")
        draft.put(spliced_with_uid(task, {"approved_by": None}, [entry]))
    return draft.commit()


def with_hand_edits_noted(before: Ledger, after: Ledger, now: datetime) -> Ledger:
    """Return `after` with an `edited` line for each change that has no history line.

    Without that line, other clones could not tell an editor's older copy from a deliberate reversal of the change.
    Its checksums let them recognise the same edit when a code branch brings it again.
    """
    old = BlockIndex(before)
    draft, others = Draft(after), []
    for name, block in BlockIndex(after, old).blocks.items():
        old_block = old.blocks.get(name)
        if old_block and old_block.raw == block.raw:
            continue
        if not isinstance(block, Record) or not block.id or after.is_broken(block):
            others.append(block)
        elif not (isinstance(old_block, Record) and len(block.history) > len(old_block.history)):
            changed = RecordDiff(old_block, block).values if isinstance(old_block, Record) else {}
            known = block.table.by_name
            fields = tuple(known[each].key if each in known else each for each in changed)
            edited = Edited(fields=fields, by_hand=True, checksums=_checksums([block]))
            draft.put(spliced_with_uid(block, {}, [edited.signed(now, SYSTEM)]))
    if before.events == after.events and (others or diff(before, after).prose):
        draft.log(Edited(by_hand=True, checksums=_checksums(others)).signed(now, SYSTEM))
    return draft.commit()


def _checksums(blocks: Sequence[Block]) -> tuple[int, ...]:
    return tuple(each for block in blocks[:20] for each in sorted(passage_checksums(block.raw)))


def _without_later_writes(base: Ledger, save: Ledger) -> Ledger:
    """Return the base without what was written after the save's newest history line.

    A save can be older than every known version. Its author never saw the later writes, and so did not delete them.
    """
    changes = diff(base, save)
    lost = {each.before: each.dropped if each.after else each.before.history for each in changes.records if each.before}
    if not (changes.dropped_events or any(lost.values())):
        return base
    latest = max(save.records.values(), key=lambda record: record.last_stamp, default=None)
    newest = max((entry.at for entry in (*(latest.history if latest else ()), *save.events)), default=None)
    if newest is None:
        return base
    replaced: dict[Block, Block | None] = {
        record: None for record, lines in lost.items() if lines and all(line.at > newest for line in lines)
    }
    if changes.dropped_events and all(line.at > newest for line in changes.dropped_events):
        other_blocks = (
            ([base.front], [save.front]),
            (base.agent_tables, save.agent_tables),
            (base.project_histories, save.project_histories),
        )
        for old, new in other_blocks:
            replaced.update(zip(old, new, strict=False))
    return with_blocks(base, replaced)


def _removed_by_hand(before: Ledger, after: Ledger, archive: Ledger) -> list[Record]:
    """Return the records that are gone with neither a tombstone nor a copy in the archive."""
    gone = [each.record for each in diff(before, after).records if each.after is None]
    if not gone:
        return []
    accounted_for = {each.uid for each in set(removed_records(after)) - set(removed_records(before))}
    accounted_for |= {record.uid for record in after.unnamed if isinstance(record, Record)}
    return [
        record
        for record in gone
        if record.uid not in accounted_for and record.key not in after.records and record.key not in archive.records
    ]


def _tombstones_of_pasted_records(base: Ledger, ledger: Ledger, save: Ledger) -> list[Entry]:
    """Return the tombstones of the records that an earlier save cut out and this save has pasted back."""
    added = {new.uid for old, new in changes_between(base, save) if new and not old}
    cut = filter(is_cut_by_hand, ledger.events) if added else ()
    return [
        event for event in cut if event not in save.events and any(uid in added for _, uid in records_removed_by(event))
    ]


def _with_events(ledger: Ledger, events: Sequence[Entry]) -> Ledger:
    draft = Draft(ledger)
    if new := [event for event in events if event not in ledger.events]:
        draft.log(*new)
    return draft.commit()
