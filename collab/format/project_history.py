"""The events of the project, under `## History`."""

from collections.abc import Sequence
from functools import cached_property

from collab.format.events import Deleted
from collab.format.history import BULLET, SYSTEM, Entry, read_entries
from collab.format.record import Block


class ProjectHistory(Block):
    """The History section, which has the events that belong to no record in the file."""

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        return read_entries(self.raw)

    @cached_property
    def tombstones(self) -> dict[str, Deleted]:
        """The `deleted` line of each deleted record, by the record's key."""
        return {entry.key: entry for entry in self.entries if isinstance(entry, Deleted)}

    def with_entries(self, entries: Sequence[Entry]) -> "ProjectHistory":
        ends = [item.end() for item in BULLET.finditer(self.raw) if item[0].lstrip(b" \t-*+")[:4].isdigit()]
        at = ends[-1] if ends else len(self.raw)
        text = "".join(f"\n{entry.to_text()}" for entry in entries)
        added = (text if ends else f"\n{text}").replace("\n", "\r\n" if b"\r\n" in self.raw else "\n")
        return ProjectHistory(self.raw[:at] + added.encode() + self.raw[at:])


def is_cut_by_hand(event: Entry) -> bool:
    """Whether this is the tombstone of a record that a person cut out of the file. Collab signs only those."""
    return isinstance(event, Deleted) and event.by == SYSTEM
