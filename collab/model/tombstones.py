"""The records that have left a ledger, as its History tells: deleted, or moved to the archive."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from collab.format.events import Archived, Deleted, RecordName
from collab.format.history import Entry
from collab.format.ids import key_of
from collab.model.ledger import Ledger


class Departed(NamedTuple):
    id: str
    key: str
    uid: str
    event: Deleted | Archived

    @property
    def archived(self) -> bool:
        return isinstance(self.event, Archived)


def departures(ledger: Ledger) -> Iterator[Departed]:
    """Oldest first. A record may have come back since."""
    for event in ledger.events:
        if isinstance(event, (Deleted, Archived)):
            yield from (Departed(id, key_of(id), uid, event) for id, uid in event.records)


def named_in(event: Entry) -> Sequence[RecordName]:
    """The records that left with this event."""
    return event.records if isinstance(event, (Deleted, Archived)) else ()
