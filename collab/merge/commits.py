"""Merging what a branch has changed into the ledger. docs/guides/undo-and-recover.md states the rules."""

from collections import Counter
from collections.abc import Sequence, Set
from functools import partial
from typing import NamedTuple

from collab.format import skim
from collab.format.agents_table import AgentsTable
from collab.format.events import Paused, Resumed, Undid
from collab.format.history import Entry
from collab.format.project_history import ProjectHistory
from collab.format.record import Block, Record
from collab.format.settings import FrontMatter
from collab.merge.adjustments import with_blocks, with_ids_of
from collab.merge.context import Side
from collab.merge.gates import settings_are_stricter, task_is_stricter
from collab.merge.ledgers import Merged, merge
from collab.merge.matching import BlockIndex, Identity
from collab.merge.passages import passage_checksums
from collab.merge.records import merge_record
from collab.merge.squashed import EarlierTexts, stale_copies
from collab.model.diff import diff
from collab.model.ledger import Ledger


class AlreadyMerged(NamedTuple):
    """Checksums of the passages that a merge must skip: those that it has merged before, and those of a revert."""

    surely: Set[int] = frozenset()
    """The branch contains the same commit that brought these passages before."""
    probably: Set[int] = frozenset()
    """Another commit brought these. This commit may be its squash, or somebody may have typed the same text."""


class MergedCommit(NamedTuple):
    """The result of `merge_commit`, with what the user should be told about it."""

    merged: Merged
    kept: Sequence[str] = ()
    """The IDs of the records that stay although the branch dropped them, because it left no tombstone."""
    restored_gates: Sequence[str] = ()
    """The tasks, or "the project", that got back a gate which was lifted here: the branch may have set it again."""


def merge_commit(
    base: Ledger,
    ledger: Ledger,
    commit: Ledger,
    already_merged: AlreadyMerged,
    *,
    keep_ids: Side,
    archive_of: Ledger | None = None,
    earlier: EarlierTexts | None = None,
) -> MergedCommit:
    """Merge into the ledger what `commit` has changed since `base`, ignoring changes that only restore older text.

    When archives are merged, `archive_of` is the ledger in the same commit.
    """
    base, commit = with_ids_of(ledger, base), with_ids_of(ledger, _with_copies_merged(commit))
    changes = _ChangeFilter(base, ledger, commit, already_merged, archive_of)
    if earlier and not _has_new_undo(base.events, commit.events):
        changes.in_commit |= dict.fromkeys(stale_copies(changes.returned, earlier))
    base, commit = with_blocks(base, changes.in_base), with_blocks(commit, changes.in_commit)
    if commit.to_bytes() in (base.to_bytes(), ledger.to_bytes()):
        return MergedCommit(Merged(ledger, [], [], 0), changes.kept, changes.restored_gates)
    if base.to_bytes() == ledger.to_bytes():
        return MergedCommit(Merged(commit, [], [], 0), changes.kept, changes.restored_gates)
    merge_sides = partial(
        merge, base, ledger, commit, keep_ids=keep_ids, archive=archive_of is not None, earlier=earlier
    )
    merged = merge_sides()
    if merged.conflicts:  # With a winner, both sides' prose stays and no markers are left.
        merged = merge_sides(winner="ours")
    return MergedCommit(merged, changes.kept, changes.restored_gates)


def only_adds(base: Ledger, commit: Ledger) -> bool:
    """Whether the commit has every record and history line of `base`, so that `_ChangeFilter` is not needed."""
    changes = diff(base, commit)
    has_lost = changes.dropped_events or any(each.after is None or each.dropped for each in changes.records)
    return not (has_lost or commit.duplicates)


class _ChangeFilter:
    """Finds the blocks to replace in the base and in the commit, so that the two differ only by new changes."""

    def __init__(
        self, base: Ledger, ledger: Ledger, commit: Ledger, already_merged: AlreadyMerged, archive_of: Ledger | None
    ) -> None:
        self.in_base: dict[Block, Block | None] = {}
        self.in_commit: dict[Block, Block | None] = {}
        self.kept: list[str] = []
        self.restored_gates: list[str] = []
        self.returned: dict[str, Record] = {}
        """The records that the base had removed and the commit has again, keyed by uid."""
        self._base = BlockIndex(base)
        self._ledger, self._commit = BlockIndex(ledger, self._base), BlockIndex(commit, self._base)
        self._already_merged, self._hand_edit_checksums = already_merged, _hand_edit_checksums(ledger)
        self._project_history_went_back = _only_lost_lines(base.events, commit.events)
        for name, new in self._commit.blocks.items():
            if new.raw != self._base.raw(name):
                self._filter_change(name, self._base.blocks.get(name), new)
        for name, old in self._base.records.items():
            if name not in self._commit.blocks and old.id and not self._was_removed_on_purpose(old, archive_of):
                self.in_base[old] = None
                if name in self._ledger.blocks:
                    self.kept.append(old.id)

    def _filter_change(self, name: Identity, old: Block | None, new: Block) -> None:
        changed_in_ledger = self._ledger.raw(name) != self._base.raw(name)
        if self._ledger.raw(name) == new.raw:
            return
        if isinstance(new, Record) and old is None and not changed_in_ledger and new.uid in self._base.removed:
            self.returned[new.uid] = new
        if self._was_merged_before(name, old, new, changed_in_ledger=changed_in_ledger):
            self.in_commit[new] = old
        elif isinstance(old, Record) and isinstance(new, Record):
            if _only_lost_lines(old.history, new.history):
                self.in_commit[new] = old
            elif _lost_lines(old.history, new.history) and not _has_new_undo(old.history, new.history):
                self.in_base[old] = None  # It was edited from an older copy, so merge it by its history alone.
        elif isinstance(new, FrontMatter | AgentsTable | ProjectHistory) and self._project_history_went_back:
            self.in_commit[new] = old

    def _was_merged_before(self, name: Identity, old: Block | None, new: Block, *, changed_in_ledger: bool) -> bool:
        """Whether this change was merged before. In case of doubt, a change that sets a gate counts as new."""
        changed = passage_checksums(new.raw) - passage_checksums(self._base.raw(name))
        unsure = changed - self._already_merged.surely
        if not unsure:
            return bool(changed)
        if not (unsure <= self._already_merged.probably or (changed_in_ledger and unsure <= self._hand_edit_checksums)):
            return False

        base, ledger, commit = self._base.ledger, self._ledger.ledger, self._commit.ledger
        if isinstance(new, FrontMatter):
            if pauses := _pauses(commit) - _pauses(base):
                return pauses <= _pauses(ledger)
            sets_gate = settings_are_stricter(commit, base) and settings_are_stricter(commit, ledger)
        elif isinstance(old, Record) and isinstance(new, Record) and old.history == new.history:
            sets_gate = task_is_stricter(new, old) and task_is_stricter(new, self._ledger.blocks.get(name))
        else:  # A new history line has a timestamp, so nobody can have typed the same change by chance.
            sets_gate = False
        if sets_gate:
            self.restored_gates.append(new.id if isinstance(new, Record) else "the project")
        return not sets_gate

    def _was_removed_on_purpose(self, record: Record, archive_of: Ledger | None) -> bool:
        """Whether the commit accounts for the missing record, by a new tombstone or by moving it to the other file."""
        if archive_of:
            return record.key in archive_of.records or record.key in archive_of.tombstones
        return self._commit.removed.get(record.uid) not in (None, self._base.removed.get(record.uid))


def _lost_lines(old: Sequence[Entry], new: Sequence[Entry]) -> bool:
    """Whether `new` lacks a history line of `old`. A reworded line does not count as lost."""
    return bool(Counter(each.when_and_what for each in old) - Counter(each.when_and_what for each in new))


def _only_lost_lines(old: Sequence[Entry], new: Sequence[Entry]) -> bool:
    return _lost_lines(old, new) and not _lost_lines(new, old)


def _has_new_undo(old: Sequence[Entry], new: Sequence[Entry]) -> bool:
    return sum(isinstance(each, Undid) for each in new) > sum(isinstance(each, Undid) for each in old)


def _pauses(ledger: Ledger) -> set[Entry]:
    return {event for event in ledger.events if isinstance(event, (Paused, Resumed))}


def _hand_edit_checksums(ledger: Ledger) -> set[int]:
    """Return the checksums of the hand edits that any clone has sent to a shared ledger."""
    return {each for edit in skim.noted_hand_edits(ledger.to_bytes()) for each in edit.checksums}


def _with_copies_merged(commit: Ledger) -> Ledger:
    """Merge the copies of any record that is in the file more than once.

    That happens when two branches each carry the record and are squashed one after the other.
    """
    if not commit.duplicates:
        return commit
    first: dict[tuple[str, str], Record] = {}
    replaced: dict[Block, Block | None] = {}
    for block in commit.document.layout.blocks:
        if isinstance(block, Record) and block.key in commit.duplicates:
            original = first.setdefault((block.key, block.uid), block)
            if original is not block:
                so_far = replaced.get(original, original)
                assert isinstance(so_far, Record)
                replaced[original], _ = merge_record(None, so_far, block)
                replaced[block] = None
    return with_blocks(commit, replaced)
