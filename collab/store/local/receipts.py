"""Read receipts: which version of each record a caller has read, and which news it has been given.

They are local state, so that reading does not write to the ledger. They hold digests, never users' text. Losing them
loses no work: the caller only gets some news again, or is asked to read a record again.
"""

import os
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from collab.store.location import Location

MAX_BYTES = 512 * 1024
"""At this size the file of one caller is cut to half, which keeps about the last thousand records."""
_KEEP_SECONDS = 90 * 86400
"""How long the files of a caller that has stopped calling are kept."""


class Receipts:
    """The two receipt files of one caller, during one call.

    `read-NAME.txt` has lines of `SUBJECT name=digest ...`, of which later ones add to earlier ones. Lines are
    only appended, so processes that share a name need no lock. `told-NAME.txt` has the tokens of delivered news.
    """

    def __init__(self, location: Location, name: str) -> None:
        self._location = location
        self.path = location.state / f"read-{name[1:]}.txt"
        self._told = location.state / f"told-{name[1:]}.txt"

    @cached_property
    def _lines(self) -> bytes:
        return _read(self.path)

    def of(self, subject: str) -> dict[str, str]:
        """The digest of each part of the subject, as the caller last read it."""
        lines, start = self._lines, f"\n{subject} ".encode()
        receipt: dict[str, str] = {}
        end = 0
        while (at := lines.find(start, end)) >= 0 and (end := lines.find(b"\n", at + 1)) >= 0:
            receipt |= _parse(lines[at + len(start) : end])
        return receipt

    def add(self, receipts: Mapping[str, Mapping[str, str]]) -> None:
        """Append a receipt for each of these subjects. Raises OSError."""
        # A line end comes first too, so that a line which a killed process left unfinished spoils no other.
        data = b"".join(b"\n" + _line(subject, receipt) + b"\n" for subject, receipt in receipts.items() if receipt)
        if not data:
            return
        if not self.path.exists():
            self._create_and_delete_old_files()
        with self.path.open("ab", buffering=0) as file:
            file.write(data)
            size = file.tell()
        vars(self).pop("_lines", None)  # Clear the cached property.
        if size > MAX_BYTES:
            with suppress(OSError):  # Windows cannot replace a file that is being read. The next call tries again.
                self._compact()

    def told(self) -> frozenset[str]:
        """The tokens of the news that has been delivered."""
        return frozenset(_read(self._told).decode(errors="replace").split())

    def set_told(self, tokens: Iterable[str]) -> None:
        """Replace the tokens of the news that has been delivered. Raises OSError."""
        self._replace(self._told, "\n".join(tokens).encode())

    def _create_and_delete_old_files(self) -> None:
        state = self._location.make_state()
        self._location.keep_private(self.path)
        for path in (*state.glob("read-*"), *state.glob("told-*")):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _KEEP_SECONDS:
                    path.unlink()

    def _compact(self) -> None:
        """Make one line of each subject's lines, and keep the subjects that were read last."""
        merged: dict[str, dict[str, str]] = {}
        for line in filter(None, _read(self.path).split(b"\n")):
            first, _, rest = line.partition(b" ")
            subject = first.decode(errors="replace")
            merged[subject] = merged.pop(subject, {}) | _parse(rest)
        kept: list[bytes] = []
        room = MAX_BYTES // 2
        for subject in reversed(merged):
            line = _line(subject, merged[subject])
            if len(line) < room or not kept:
                kept.append(line)
                room -= len(line) + 1
        self._replace(self.path, b"\n".join([b"", *reversed(kept), b""]))

    def _replace(self, path: Path, data: bytes) -> None:
        """Replace a file so that others see the old one or the new one, never half of it. It is not synced."""
        temporary = self._location.make_state() / f"{path.name}.{os.getpid()}-{threading.get_ident()}"
        try:
            self._location.keep_private(temporary)
            temporary.write_bytes(data)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _line(subject: str, receipt: Mapping[str, str]) -> bytes:
    return " ".join([subject, *(f"{name}={digest}" for name, digest in receipt.items())]).encode()


def _parse(text: bytes) -> dict[str, str]:
    pairs = (word.partition("=") for word in text.decode(errors="replace").split())
    return {name: digest for name, equals, digest in pairs if equals}
