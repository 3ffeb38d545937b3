"""What one caller has read and been told. It is local state, so that reading is no write to the ledger.

It holds digests, never users' text. Losing it loses no work: the caller is told or refused once more.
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
_KEPT_SECONDS = 90 * 86400
"""How long the files of a caller that has stopped calling are kept."""


class Receipts:
    """The files of one caller, as they are during one call.

    `read-NAME.txt` has lines of `SUBJECT name=digest ...`, of which later ones add to earlier ones. Lines are
    only appended, so processes that share a name need no lock. `told-NAME.txt` has the tokens of delivered news.
    """

    def __init__(self, location: Location, name: str) -> None:
        self._location = location
        self.path = location.state / f"read-{name[1:]}.txt"
        self._told = location.state / f"told-{name[1:]}.txt"

    @cached_property
    def _lines(self) -> bytes:
        return _content(self.path)

    def of(self, subject: str) -> dict[str, str]:
        lines, start = self._lines, f"\n{subject} ".encode()
        receipt: dict[str, str] = {}
        end = 0
        while (at := lines.find(start, end)) >= 0 and (end := lines.find(b"\n", at + 1)) >= 0:
            receipt |= _parse(lines[at + len(start) : end])
        return receipt

    def add(self, receipts: Mapping[str, Mapping[str, str]]) -> None:
        """Raises OSError."""
        # A line end comes first too, so that a line which a killed process left unfinished spoils no other.
        data = b"".join(b"\n" + _line(subject, receipt) + b"\n" for subject, receipt in receipts.items() if receipt)
        if not data:
            return
        if not self.path.exists():
            self._begin()
        with self.path.open("ab", buffering=0) as file:
            file.write(data)
            size = file.tell()
        vars(self).pop("_lines", None)
        if size > MAX_BYTES:
            with suppress(OSError):  # Windows replaces no file that is being read. The next call tries again.
                self._shorten()

    def told(self) -> frozenset[str]:
        return frozenset(_content(self._told).decode(errors="replace").split())

    def set_told(self, tokens: Iterable[str]) -> None:
        """Raises OSError."""
        self._replace(self._told, "\n".join(tokens).encode())

    def _begin(self) -> None:
        state = self._location.make_state()
        self._location.keep_private(self.path)
        for path in (*state.glob("read-*"), *state.glob("told-*")):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    path.unlink()

    def _shorten(self) -> None:
        """Make one line of each subject's lines, and keep the subjects that were read last."""
        merged: dict[str, dict[str, str]] = {}
        for line in filter(None, _content(self.path).split(b"\n")):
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
        """Others see the old file or the new one, never half of it."""
        draft = self._location.make_state() / f"{path.name}.{os.getpid()}-{threading.get_ident()}"
        try:
            self._location.keep_private(draft)
            draft.write_bytes(data)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _line(subject: str, receipt: Mapping[str, str]) -> bytes:
    return " ".join([subject, *(f"{name}={digest}" for name, digest in receipt.items())]).encode()


def _parse(text: bytes) -> dict[str, str]:
    pairs = (word.partition("=") for word in text.decode(errors="replace").split())
    return {name: digest for name, equals, digest in pairs if equals}
