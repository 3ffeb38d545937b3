"""The records that a ledger's History lists as deleted or archived."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from collab.format.events import Archived, Deleted, RecordName
from collab.format.history import Entry
from collab.format.ids import key_of
from collab.model.ledger import Ledger


class RemovedRecord(NamedTuple):
    """A record that has left the file, and the event that says so."""

    id: str
    key: str
    uid: str
    event: Deleted | Archived

    @property
    def archived(self) -> bool:
        return isinstance(self.event, Archived)


def removed_records(ledger: Ledger) -> Iterator[RemovedRecord]:
    """Yield every removal of a record, oldest first. The record may have come back since."""
    for event in ledger.events:
        if isinstance(event, (Deleted, Archived)):
            yield from (RemovedRecord(id, key_of(id), uid, event) for id, uid in event.records)


def records_removed_by(event: Entry) -> Sequence[RecordName]:
    """Return the records that this event deleted or archived."""
    return event.records if isinstance(event, (Deleted, Archived)) else ()
