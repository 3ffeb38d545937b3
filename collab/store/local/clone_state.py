"""What a clone remembers between calls, which is kept in the journal, and a cheap test of whether git has moved."""

import os
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from collab.git.memo import stamp_of
from collab.store.location import Location

if TYPE_CHECKING:
    from collab.git.commits import IndexEntry

# The reasons for leaving the file alone. Each lasts until git moves.
STRANGER = "stranger"
"""The checked-out branch has edits that are not live."""
STILL_TRACKED = "still tracked"
"""The checked-out branch tracks a ledger that has moved to its own branch."""
ABSENT = "absent"
"""The checked-out branch has no ledger."""
CONFLICTED = "conflicted"
"""The file is in conflict."""
REMOVED_BY_GIT = "removed by git"
"""Git has removed the file in the middle of its work."""


class CloneState(NamedTuple):
    own_branch: bool = False
    """Whether the ledger is committed on its own branch, and ignored on the others."""
    main_branch: str = ""
    """The name of the main branch."""
    main_refs: Sequence[str] = ()
    own_branch_refs: Sequence[str] = ()
    """The remote and the local ref of each of the two branches whose commits count. They need not exist."""
    taken_commits: Sequence[str] = ()
    """The commits that have been merged into the ledger, each with all its ancestors."""
    main_awaits_fetch: bool = False
    """Whether the main branch has changes that a shared ledger will take in after its next fetch."""
    reflog_bookmark: Sequence[str] = ()
    """How far HEAD's reflog has been read."""
    index_entries: Mapping[str, str] = MappingProxyType({})
    """By path, each file's entry in git's index as it was last seen."""
    left_alone: str = ""
    """Why the file must not be written: one of the reasons above, or empty."""
    unjoined_branch: str = ""
    """The branch through which the team shares the ledger, if this clone does not."""
    archive_fingerprint: str = ""
    archive_file_fingerprint: str = ""
    """The fingerprints of the archive's present version, and of its file."""
    restore_number: int = 0
    """The number of the write to undo in order to take the file as it is. 0 if the file lacks nothing."""
    notice: str = ""
    notice_at: float = 0
    """The last notice for `status` to repeat, and when it was posted."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "CloneState | None":
        """None if it has unknown keys, because the journal is damaged or of another format."""
        try:
            return cls(**stored)
        except TypeError:
            return None

    def to_json(self) -> dict[str, object]:
        return self._asdict() | {"index_entries": dict(self.index_entries)}

    @property
    def is_archive_behind(self) -> bool:
        return self.archive_fingerprint != self.archive_file_fingerprint

    def with_index_entry(self, path: str, entry: "IndexEntry | None") -> "CloneState":
        """The state with this as the file's entry in git's index. Returns `self` if nothing changes."""
        summary = f"{entry.blob} {entry.written}" if entry else ""
        if summary == self.index_entries.get(path, ""):
            return self
        return self._replace(index_entries={**self.index_entries, path: summary})

    def stamps_same_files_as(self, other: "CloneState") -> bool:
        """Whether `git_stamp` looks at the same files for both states."""
        same_refs = (self.main_refs, self.own_branch_refs) == (other.main_refs, other.own_branch_refs)
        return same_refs and bool(self.left_alone) == bool(other.left_alone)


def git_stamp(location: Location, state: CloneState) -> str:
    """A value that changes whenever HEAD or a branch that counts moves, however git stores refs. It starts no git."""
    home = location.home
    if home is None:
        return ""
    files = home.ref_files(["refs/remotes", *state.main_refs, *state.own_branch_refs])
    if state.left_alone:  # Staging the file can end the reason for leaving it alone.
        files.append(f"{home.git_dir}/index")
    is_shared = os.access(location.sharing, os.F_OK)
    return stamp_of(files) + ("+shared" if is_shared else "")


def archive_stamp(location: Location) -> str:
    """A value that changes whenever the archive's file does."""
    return stamp_of([location.archive])
