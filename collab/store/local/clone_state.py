"""What a clone remembers about git between calls, and the cheap test of whether git has moved since."""

import os
import zlib
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from collab.store.location import Location

# Reasons for leaving the file alone that last until git moves.
STRANGER = "stranger"
"""The branch has edits that are not live."""
STILL_TRACKED = "still tracked"
"""The branch tracks a ledger that has moved to its own branch."""
ABSENT = "absent"
"""The branch has no ledger."""
CONFLICTED = "conflicted"
"""The file is in conflict."""
REMOVED_BY_GIT = "removed by git"
"""Git has removed the file in the middle of its work."""


class CloneState(NamedTuple):
    own_branch: bool = False
    """Whether the ledger is committed on its own branch, and ignored on the others."""
    main: str = ""
    """The name of the main branch."""
    refs: Sequence[str] = ()
    """The refs whose commits count. They need not exist."""
    taken: Sequence[str] = ()
    """The commits whose changes have been merged, with all before them."""
    main_waits: bool = False
    """Whether the main branch has changes that a shared ledger takes in once it has heard from its remote."""
    reflog: Sequence[str] = ()
    """A bookmark in HEAD's reflog."""
    staged: Mapping[str, str] = MappingProxyType({})
    """Each file's entry in git's index."""
    left_alone: str = ""
    """Why the file is not written."""
    unjoined: str = ""
    """The branch through which the team shares the ledger, if this clone does not."""
    archive: str = ""
    archive_file: str = ""
    """The fingerprints of the archive and of its file."""
    restore: int = 0
    """The number by which `undo` takes the file as it last was."""
    notice: tuple[float, str] = (0, "")
    """When a save or a commit last lacked something that was kept, and what was said."""

    def to_json(self) -> dict[str, object]:
        return self._asdict() | {"staged": dict(self.staged)}


def git_stamp(location: Location, state: CloneState) -> str:
    """Changes whenever HEAD or a branch that counts does, however git stores its refs. It starts no git."""
    home = location.home
    if home is None:
        return ""
    own = ["HEAD", "logs/HEAD", "reftable/tables.list", *(["index"] if state.left_alone else [])]
    common = ["packed-refs", "reftable/tables.list", "refs/remotes", *state.refs]
    paths = [f"{home.git_dir}/{name}" for name in own] + [f"{home.common_dir}/{name}" for name in common]
    return _checksum([*map(_status, paths), os.access(location.sharing, os.F_OK)])


def archive_stamp(location: Location) -> str:
    return _checksum(_status(str(location.archive)))


def _status(path: str) -> tuple[int, ...]:
    try:
        found = os.stat(path)  # noqa: PTH116  Every call asks this of ten files, and pathlib would triple the time.
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _checksum(value: object) -> str:
    return f"{zlib.crc32(repr(value).encode()):x}"
