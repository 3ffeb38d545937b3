"""Merging what a branch has changed into the ledger. docs/recovery.md states the rules."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from functools import partial
from typing import NamedTuple

from collab.format.agents_table import Roster
from collab.format.history import Entry
from collab.format.project_history import ProjectHistory
from collab.format.record import Block, Record
from collab.format.settings import FrontMatter
from collab.merge.adjustments import with_blocks, with_ids_of
from collab.merge.ledgers import Merged, merge
from collab.merge.matching import Identity, Version
from collab.merge.options import Side
from collab.merge.passages import passages
from collab.merge.records import merge_record
from collab.merge.squashed import Earlier, stale_copies
from collab.model.diff import diff
from collab.model.ledger import Ledger

_NOTED_EDIT = re.compile(rb" edited[^\n]*: by hand \(([0-9a-f ]+)\)")


class Known(NamedTuple):
    """Checksums of passages that a branch may bring a second time."""

    committed_here: Set[int] = frozenset()
    """Those have counted already, or are not meant to: a revert. They are never news."""
    taken_in: Set[int] = frozenset()
    """Those are no news if the ledger has changed the passage since. Otherwise somebody has gone back to them."""


class Arrival(NamedTuple):
    merged: Merged
    kept: list[str]
    """The IDs of the records that the branch has dropped without a tombstone."""


def merge_commit(
    base: Ledger,
    ledger: Ledger,
    commit: Ledger,
    known: Known,
    *,
    keep_ids: Side,
    archive_of: Ledger | None = None,
    earlier: Earlier | None = None,
) -> Arrival:
    """The ledger with what `commit` has changed since `base`, apart from what merely goes back in time.

    For an archive, `archive_of` is the commit's ledger.
    """
    base, commit = with_ids_of(ledger, base), with_ids_of(ledger, _without_copies(commit))
    sifted = _Sifted(base, ledger, commit, known, archive_of)
    if earlier and not _undoes(base.events, commit.events):
        sifted.in_commit |= dict.fromkeys(stale_copies(sifted.returned, earlier))
    base, commit = with_blocks(base, sifted.in_base), with_blocks(commit, sifted.in_commit)
    if commit.to_bytes() in (base.to_bytes(), ledger.to_bytes()):
        return Arrival(Merged(ledger, [], [], 0), sifted.kept)
    if base.to_bytes() == ledger.to_bytes():
        return Arrival(Merged(commit, [], [], 0), sifted.kept)
    merge_sides = partial(
        merge, base, ledger, commit, keep_ids=keep_ids, archive=archive_of is not None, earlier=earlier
    )
    merged = merge_sides()
    if merged.conflicts:  # With a winner, both sides' prose stays and no markers are left.
        merged = merge_sides(winner="ours")
    return Arrival(merged, sifted.kept)


def only_goes_on(base: Ledger, commit: Ledger) -> bool:
    """Whether the commit has every record and every history line of `base`, and so needs no sifting."""
    changes = diff(base, commit)
    has_lost = changes.dropped_events or any(each.after is None or each.dropped for each in changes.records)
    return not (has_lost or commit.duplicates)


class _Sifted:
    """What to replace in the base and in the commit, so that only news differs between them."""

    def __init__(self, base: Ledger, ledger: Ledger, commit: Ledger, known: Known, archive_of: Ledger | None) -> None:
        self.in_base: dict[Block, Block | None] = {}
        self.in_commit: dict[Block, Block | None] = {}
        self.kept: list[str] = []
        self.returned: dict[str, Record] = {}
        """By uid: the records that the commit has again, although the base had removed them."""
        self._base = Version(base)
        self._ledger, self._commit = Version(ledger, self._base), Version(commit, self._base)
        self._known = known._replace(taken_in=known.taken_in | _noted_edits(ledger))
        self._frames_went_back = _only_lost(base.events, commit.events)
        for name, new in self._commit.blocks.items():
            if new.raw != self._base.raw(name):
                self._sift_change(name, self._base.blocks.get(name), new)
        for name, old in self._base.records.items():
            if name not in self._commit.blocks and old.id and not self._has_left(old, archive_of):
                self.in_base[old] = None
                self.kept += [old.id] if name in self._ledger.blocks else []

    def _sift_change(self, name: Identity, old: Block | None, new: Block) -> None:
        changed = passages(new.raw) - passages(self._base.raw(name))
        moved_on = self._ledger.raw(name) != self._base.raw(name)
        if self._ledger.raw(name) == new.raw:
            return
        if isinstance(new, Record) and old is None and not moved_on and new.uid in self._base.departed:
            self.returned[new.uid] = new
        if changed and (changed <= self._known.committed_here or (moved_on and changed <= self._known.taken_in)):
            self.in_commit[new] = old
        elif isinstance(old, Record) and isinstance(new, Record):
            if _only_lost(old.history, new.history):
                self.in_commit[new] = old
            elif _lost(old.history, new.history) and not _undoes(old.history, new.history):
                self.in_base[old] = None  # It was made from an older copy, so only the histories can tell.
        elif isinstance(new, FrontMatter | Roster | ProjectHistory) and self._frames_went_back:
            self.in_commit[new] = old

    def _has_left(self, record: Record, archive_of: Ledger | None) -> bool:
        if archive_of:
            return record.key in archive_of.records or record.key in archive_of.tombstones
        return self._commit.departed.get(record.uid) not in (None, self._base.departed.get(record.uid))


def _lost(old: Sequence[Entry], new: Sequence[Entry]) -> bool:
    """A line that was reworded is still there."""
    return bool(Counter((each.at, each.action) for each in old) - Counter((each.at, each.action) for each in new))


def _only_lost(old: Sequence[Entry], new: Sequence[Entry]) -> bool:
    return _lost(old, new) and not _lost(new, old)


def _undoes(old: Sequence[Entry], new: Sequence[Entry]) -> bool:
    return sum(each.action == "undid" for each in new) > sum(each.action == "undid" for each in old)


def _noted_edits(ledger: Ledger) -> set[int]:
    """The hand edits that any clone has sent to a shared ledger."""
    return {int(each, 16) for noted in _NOTED_EDIT.findall(ledger.to_bytes()) for each in noted.split()}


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
