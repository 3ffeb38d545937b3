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
    # Git gives the driver LF line ends, but the journal knows that side as it was in the file, perhaps with CRLF.
    with_crlf = other_side.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    line = f"{_fingerprint_with_lf(result)} {fingerprint(other_side)} {fingerprint(with_crlf)}"
    with suppress(OSError):  # Without local state the file is the ledger anyway.
        lines = [*_lines(location)[-_MOST_KEPT:], line]
        (location.state / _FILE_NAME).write_text("\n".join(lines), "ascii")


def side_merged_by_driver(location: Location, text: bytes) -> list[str]:
    """If the driver produced this text, return the possible fingerprints of the side that it merged in."""
    sides = {result: side.split() for result, _, side in (line.partition(" ") for line in _lines(location))}
    return sides.get(_fingerprint_with_lf(text), []) if sides else []


def _lines(location: Location) -> list[str]:
    with suppress(OSError):
        return (location.state / _FILE_NAME).read_text("ascii", "replace").splitlines()
    return []


def _fingerprint_with_lf(text: bytes) -> str:
    return fingerprint(text.replace(b"\r\n", b"\n"))
