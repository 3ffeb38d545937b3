"""What a clone knows that is not in the file. The store gathers it, so that operations need no I/O."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from collab.model.writes import Write

if TYPE_CHECKING:
    from collab.model.redactions import Redactions


class ServerExit(NamedTuple):
    """Says that the MCP server which was working under an agent's name has exited."""

    at: datetime
    claims: Collection[str]
    """The keys of the records that were claimed through that server."""


def _no_redactions() -> "Redactions":
    from collab.model.redactions import Redactions

    return Redactions()


class Environment(NamedTuple):
    """The facts about this clone that an operation may need. Those that are costly to find are functions."""

    clone: str = ""
    """The identifier of this clone, which is empty outside git."""
    branch: str = ""
    server_exit: Callable[[str], ServerExit | None] = lambda name: None
    worktree_of: Callable[[str], str | None] = lambda branch: None
    skew: int = 0
    """The seconds by which another machine's clock may differ. A lease is allowed that much longer."""
    notices: Iterable[str] = ()
    """What `status` must say about the file itself. It is computed lazily, and can be iterated only once."""
    age: Callable[[], timedelta] = timedelta
    """Returns how long ago the file was last written. Anything typed into it is at least that old."""
    writes: Callable[[], Sequence[Write]] = tuple
    """Returns the recent writes in this clone, oldest first, from the journal."""
    redactions: "Callable[[], Redactions]" = _no_redactions
    """Returns the texts that must stay out of the ledger."""
    incoming_keys: Callable[[], Iterable[str]] = tuple
    """Returns the keys of the records in a file that git is merging. They are about to join the ledger."""
