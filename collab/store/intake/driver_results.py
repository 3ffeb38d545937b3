"""What the merge driver has lately made. No commit holds such a text, and yet it is git's and not a person's."""

from contextlib import suppress

from collab.store.journal.versions import fingerprint
from collab.store.location import Location

_NAME = "merged"
_KEPT = 50


def note_merge(location: Location, result: bytes, other_side: bytes) -> None:
    with suppress(OSError):  # Without local state the file is the ledger anyway.
        lines = [*_lines(location)[-_KEPT:], f"{_fingerprint(result)} {fingerprint(other_side)}"]
        (location.state / _NAME).write_text("\n".join(lines), "ascii")


def merged_with(location: Location, text: bytes) -> str:
    """If the driver made this text, the fingerprint of the side that it merged in."""
    results = dict(line.partition(" ")[::2] for line in _lines(location))
    return results.get(_fingerprint(text), "") if results else ""


def _lines(location: Location) -> list[str]:
    with suppress(OSError):
        return (location.state / _NAME).read_text("ascii", "replace").splitlines()
    return []


def _fingerprint(text: bytes) -> str:
    return fingerprint(text.replace(b"\r\n", b"\n"))
