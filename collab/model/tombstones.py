"""The records that have left a ledger, as its History tells: deleted, or moved to the archive."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from collab.format.events import Archived, Deleted, RecordName
from collab.format.history import Entry
from collab.format.ids import key_of
from collab.model.ledger import Ledger


class RemovedRecord(NamedTuple):
    id: str
    key: str
    uid: str
    event: Deleted | Archived

    @property
    def archived(self) -> bool:
        return isinstance(self.event, Archived)


def removed_records(ledger: Ledger) -> Iterator[RemovedRecord]:
    """Oldest first. A record may have come back since."""
    for event in ledger.events:
        if isinstance(event, (Deleted, Archived)):
            yield from (RemovedRecord(id, key_of(id), uid, event) for id, uid in event.records)


def records_removed_by(event: Entry) -> Sequence[RecordName]:
    """The records that left with this event."""
    return event.records if isinstance(event, (Deleted, Archived)) else ()
