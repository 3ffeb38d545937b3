"""The events of the project, under `## History`."""

from collections.abc import Sequence
from functools import cached_property

from collab.format.events import Deleted
from collab.format.history import BULLET, SYSTEM, Entry, read_entries
from collab.format.record import Block, Record


class ProjectHistory(Block):
    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        return read_entries(self.raw)

    @cached_property
    def tombstones(self) -> dict[str, Deleted]:
        """The line that each deleted record left, by the record's key."""
        return {entry.key: entry for entry in self.entries if isinstance(entry, Deleted)}

    def with_entries(self, entries: Sequence[Entry]) -> "ProjectHistory":
        ends = [item.end() for item in BULLET.finditer(self.raw) if item[0].lstrip(b" \t-*+")[:4].isdigit()]
        at = ends[-1] if ends else len(self.raw)
        text = "".join(f"\n{entry.to_text()}" for entry in entries)
        added = (text if ends else f"\n{text}").replace("\n", "\r\n" if b"\r\n" in self.raw else "\n")
        return ProjectHistory(self.raw[:at] + added.encode() + self.raw[at:])


def tombstone_detail(record: Record) -> str:
    """The detail of a `deleted` event: the ID, which is never reused, and the uid."""
    return f"{record.id} ({record.uid})"


def is_cut_by_hand(event: Entry) -> bool:
    """Whether it is the tombstone of a record that a person took out of the file. Collab signs no other."""
    return event.action == "deleted" and event.by == SYSTEM


def undone_detail(record: Record, verb: str) -> str:
    """The detail of a `deleted` event for a record that went because the write that added it was undone."""
    return f"{tombstone_detail(record)} by undoing {verb}"


def undone_verb(tombstone: Entry) -> str | None:
    """The verb given to `undone_detail`. None for a record that somebody deleted."""
    match tombstone.detail.split(" "):
        case [_, _, "by", "undoing", *verb]:
            return " ".join(verb)
    return None
