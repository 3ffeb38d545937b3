"""A write as this clone remembers it, so that it can be undone."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from collab.model.ledger import Ledger

UNDO, ARCHIVE, REDACT = "undo", "archive", "redact"
HAND_EDIT = "hand edit"
"""The verb of a save of the file."""
RESTORE = "restore"
"""The verb of a write that put missing text back into the file. Undoing it removes that text again."""


class Write(NamedTuple):
    number: int
    at: datetime
    by: str
    verb: str
    ids: Sequence[str]
    """The records that the caller changed."""
    undoes: int
    """The number of the write that this one takes back, else 0."""
    after_upkeep: Mapping[str, str]
    """If upkeep changed one of those records just before the caller did: its text in between, which undo restores."""
    ledgers: Callable[[], tuple[Ledger, Ledger]]
    """Loads the ledger before and after the write."""
