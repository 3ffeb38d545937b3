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
    """Checksums of the passages that have counted already, or that are not meant to, as those of a revert."""

    surely: Set[int] = frozenset()
    """The branch contains the very commit that brought them."""
    probably: Set[int] = frozenset()
    """Another commit brought them. This may be its squash, or somebody may have typed the same."""


class MergedCommit(NamedTuple):
    merged: Merged
    kept: Sequence[str] = ()
    """The IDs of the records that the branch has dropped without a tombstone."""
    restored_gates: Sequence[str] = ()
    """What has a gate again that was lifted here, because the branch may have set it anew."""


def merge_commit(
    base: Ledger,
    ledger: Ledger,
    commit: Ledger,
    counted: AlreadyMerged,
    *,
    keep_ids: Side,
    archive_of: Ledger | None = None,
    earlier: EarlierTexts | None = None,
) -> MergedCommit:
    """The ledger with what `commit` has changed since `base`, apart from what merely goes back in time.

    For an archive, `archive_of` is the commit's ledger.
    """
    base, commit = with_ids_of(ledger, base), with_ids_of(ledger, _without_copies(commit))
    sifted = _Sifted(base, ledger, commit, counted, archive_of)
    if earlier and not _undoes(base.events, commit.events):
        sifted.in_commit |= dict.fromkeys(stale_copies(sifted.returned, earlier))
    base, commit = with_blocks(base, sifted.in_base), with_blocks(commit, sifted.in_commit)
    if commit.to_bytes() in (base.to_bytes(), ledger.to_bytes()):
        return MergedCommit(Merged(ledger, [], [], 0), sifted.kept, sifted.restored_gates)
    if base.to_bytes() == ledger.to_bytes():
        return MergedCommit(Merged(commit, [], [], 0), sifted.kept, sifted.restored_gates)
    merge_sides = partial(
        merge, base, ledger, commit, keep_ids=keep_ids, archive=archive_of is not None, earlier=earlier
    )
    merged = merge_sides()
    if merged.conflicts:  # With a winner, both sides' prose stays and no markers are left.
        merged = merge_sides(winner="ours")
    return MergedCommit(merged, sifted.kept, sifted.restored_gates)


def only_adds(base: Ledger, commit: Ledger) -> bool:
    """Whether the commit has every record and every history line of `base`, and so needs no sifting."""
    changes = diff(base, commit)
    has_lost = changes.dropped_events or any(each.after is None or each.dropped for each in changes.records)
    return not (has_lost or commit.duplicates)


class _Sifted:
    """What to replace in the base and in the commit, so that only news differs between them."""

    def __init__(
        self, base: Ledger, ledger: Ledger, commit: Ledger, counted: AlreadyMerged, archive_of: Ledger | None
    ) -> None:
        self.in_base: dict[Block, Block | None] = {}
        self.in_commit: dict[Block, Block | None] = {}
        self.kept: list[str] = []
        self.restored_gates: list[str] = []
        self.returned: dict[str, Record] = {}
        """By uid: the records that the commit has again, although the base had removed them."""
        self._base = BlockIndex(base)
        self._ledger, self._commit = BlockIndex(ledger, self._base), BlockIndex(commit, self._base)
        self._counted, self._noted_edits = counted, _noted_edits(ledger)
        self._frames_went_back = _only_lost(base.events, commit.events)
        for name, new in self._commit.blocks.items():
            if new.raw != self._base.raw(name):
                self._sift_change(name, self._base.blocks.get(name), new)
        for name, old in self._base.records.items():
            if name not in self._commit.blocks and old.id and not self._has_left(old, archive_of):
                self.in_base[old] = None
                self.kept += [old.id] if name in self._ledger.blocks else []

    def _sift_change(self, name: Identity, old: Block | None, new: Block) -> None:
        moved_on = self._ledger.raw(name) != self._base.raw(name)
        if self._ledger.raw(name) == new.raw:
            return
        if isinstance(new, Record) and old is None and not moved_on and new.uid in self._base.removed:
            self.returned[new.uid] = new
        if self._is_repeated(name, old, new, moved_on=moved_on):
            self.in_commit[new] = old
        elif isinstance(old, Record) and isinstance(new, Record):
            if _only_lost(old.history, new.history):
                self.in_commit[new] = old
            elif _lost(old.history, new.history) and not _undoes(old.history, new.history):
                self.in_base[old] = None  # It was made from an older copy, so only the histories can tell.
        elif isinstance(new, FrontMatter | AgentsTable | ProjectHistory) and self._frames_went_back:
            self.in_commit[new] = old

    def _is_repeated(self, name: Identity, old: Block | None, new: Block, *, moved_on: bool) -> bool:
        """Whether this change has counted already. Where the bytes cannot tell, a gate counts again."""
        changed = passage_checksums(new.raw) - passage_checksums(self._base.raw(name))
        unsure = changed - self._counted.surely
        if not unsure:
            return bool(changed)
        if not (unsure <= self._counted.probably or (moved_on and unsure <= self._noted_edits)):
            return False

        base, ledger, commit = self._base.ledger, self._ledger.ledger, self._commit.ledger
        if isinstance(new, FrontMatter):
            if pauses := _pauses(commit) - _pauses(base):
                return pauses <= _pauses(ledger)
            sets_gate = settings_are_stricter(commit, base) and settings_are_stricter(commit, ledger)
        elif isinstance(old, Record) and isinstance(new, Record) and old.history == new.history:
            sets_gate = task_is_stricter(new, old) and task_is_stricter(new, self._ledger.blocks.get(name))
        else:  # A new history line has its time, so nobody else has typed the same.
            sets_gate = False
        if sets_gate:
            self.restored_gates.append(new.id if isinstance(new, Record) else "the project")
        return not sets_gate

    def _has_left(self, record: Record, archive_of: Ledger | None) -> bool:
        if archive_of:
            return record.key in archive_of.records or record.key in archive_of.tombstones
        return self._commit.removed.get(record.uid) not in (None, self._base.removed.get(record.uid))


def _lost(old: Sequence[Entry], new: Sequence[Entry]) -> bool:
    """A line that was reworded is still there."""
    return bool(Counter(each.when_and_what for each in old) - Counter(each.when_and_what for each in new))


def _only_lost(old: Sequence[Entry], new: Sequence[Entry]) -> bool:
    return _lost(old, new) and not _lost(new, old)


def _undoes(old: Sequence[Entry], new: Sequence[Entry]) -> bool:
    return sum(isinstance(each, Undid) for each in new) > sum(isinstance(each, Undid) for each in old)


def _pauses(ledger: Ledger) -> set[Entry]:
    return {event for event in ledger.events if isinstance(event, (Paused, Resumed))}


def _noted_edits(ledger: Ledger) -> set[int]:
    """The hand edits that any clone has sent to a shared ledger."""
    return {each for edit in skim.noted_hand_edits(ledger.to_bytes()) for each in edit.checksums}


def _without_copies(commit: Ledger) -> Ledger:
    """Two branches that each carried a record, squashed one after the other, leave it in the file twice."""
    first: dict[tuple[str, str], Record] = {}
    replaced: dict[Block, Block | None] = {}
    for block in commit.document.layout.blocks if commit.duplicates else ():
        if isinstance(block, Record) and block.key in commit.duplicates:
            original = first.setdefault((block.key, block.uid), block)
            if original is not block:
                so_far = replaced.get(original, original)
                assert isinstance(so_far, Record)
                replaced[original], replaced[block] = merge_record(None, so_far, block)[0], None
    return with_blocks(commit, replaced)
