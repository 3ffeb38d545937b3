"""Removing history lines, which only `undo` does."""

from collections import Counter
from collections.abc import Sequence

from collab.format.history import BULLET, Entry, read_entry
from collab.format.record import Record


def without_entries(raw: bytes, entries: Sequence[Entry]) -> bytes:
    """Return the text without these entries. If a line occurs several times, the latest goes first."""
    to_remove = Counter[Entry | None](entries)
    kept, end = [], len(raw)
    for item in reversed(list(BULLET.finditer(raw))):
        if to_remove[entry := read_entry(item[0])] > 0:
            to_remove[entry] -= 1
            kept.append(raw[item.end() : end])
            end = item.start() - (2 if raw.endswith(b"\r\n", 0, item.start()) else 1)
    return b"".join([raw[:end], *reversed(kept)]).rstrip(b"\r\n")


def with_history_of(record: Record, other: Record, dropped: Sequence[Entry]) -> Record:
    """Return the record with the history of `other`, minus the `dropped` lines."""
    span, own = other.spans.get("history"), record.spans.get("history")
    history = without_entries(other.raw[span.label : span.end], dropped) if span else b""
    if own:
        return record.reread(record.raw[: own.label] + history + record.raw[own.end :])
    gap = b"\r\n\r\n" if b"\r\n" in other.raw else b"\n\n"
    return record.reread(record.raw + gap + history) if history else record
