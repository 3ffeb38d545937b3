"""What a clone knows beyond the file. The store gathers it, so that operations need no I/O."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from collab.model.redactions import Redactions
from collab.model.writes import Write


class ServerExit(NamedTuple):
    """The MCP server that worked under a name has died."""

    at: datetime
    claims: Collection[str]
    """The keys of the records that were taken through it."""


class Environment(NamedTuple):
    clone: str = ""
    """Tells this clone from others; empty outside git."""
    branch: str = ""
    server_exit: Callable[[str], ServerExit | None] = lambda name: None
    worktree_of: Callable[[str], str | None] = lambda branch: None
    skew: int = 0
    """Seconds by which another machine's clock may differ, and so a lease is given longer."""
    notices: Iterable[str] = ()
    """What `status` must say about the file itself. Worked out as it is gone through, which can be done once."""
    age: Callable[[], timedelta] = timedelta
    """How long ago the file was last written. What a person typed into it is at least that old."""
    writes: Callable[[], Sequence[Write]] = tuple
    """The recent writes in this clone, oldest first. It reads the journal."""
    redactions: Callable[[], Redactions] = Redactions
    """The texts that must stay out of the ledger."""
    incoming_keys: Callable[[], Iterable[str]] = tuple
    """The keys of the records in the file while git is merging it. They are about to be the ledger's."""
