"""A list, in local state, of the texts that the merge driver has produced lately.

No commit has such a text, so without this list it would look like a person's save.
"""

from contextlib import suppress

from collab.store.journal.versions import fingerprint
from collab.store.location import Location

_FILE_NAME = "merged"
_MOST_KEPT = 50


def record_driver_result(location: Location, result: bytes, other_side: bytes) -> None:
    """Record that the driver produced `result` by merging in `other_side`."""
    with suppress(OSError):  # Without local state the file is the ledger anyway.
        lines = [*_lines(location)[-_MOST_KEPT:], f"{_fingerprint_with_lf(result)} {fingerprint(other_side)}"]
        (location.state / _FILE_NAME).write_text("\n".join(lines), "ascii")


def side_merged_by_driver(location: Location, text: bytes) -> str:
    """If the driver produced this text, the fingerprint of the side that it merged in. Otherwise empty."""
    results = dict(line.partition(" ")[::2] for line in _lines(location))
    return results.get(_fingerprint_with_lf(text), "") if results else ""


def _lines(location: Location) -> list[str]:
    with suppress(OSError):
        return (location.state / _FILE_NAME).read_text("ascii", "replace").splitlines()
    return []


def _fingerprint_with_lf(text: bytes) -> str:
    return fingerprint(text.replace(b"\r\n", b"\n"))
