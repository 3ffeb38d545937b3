"""The records that have left a ledger, as its History tells: deleted, or moved to the archive."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from collab.format.history import Entry
from collab.format.ids import ID_PATTERN, key_of
from collab.model.ledger import Ledger

_NAMED = re.compile(rf"({ID_PATTERN}) \(([a-z2-7]{{8}})\)")


class Departed(NamedTuple):
    id: str
    key: str
    uid: str
    event: Entry

    @property
    def archived(self) -> bool:
        return self.event.action == "archived"


def departures(ledger: Ledger) -> Iterator[Departed]:
    """Oldest first. A record may have come back since."""
    return (Departed(id, key_of(id), uid, event) for event in ledger.events for id, uid in named_in(event))


def named_in(event: Entry) -> list[tuple[str, str]]:
    """The ID and the uid of each record that left with this event."""
    if event.action == "deleted":  # The rest of its detail may quote a heading.
        return _NAMED.findall(event.detail)[:1]
    return _NAMED.findall(event.detail) if event.action == "archived" else []
