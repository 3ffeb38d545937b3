"""Reading the ledger and its archive while other programs may be saving them."""

import os
import time
from collections.abc import Hashable
from contextlib import suppress
from functools import cache
from pathlib import Path

from collab.errors import Damaged, NotFound
from collab.format.document import MAX_LEDGER_BYTES
from collab.model.ledger import Ledger
from collab.store.files.contents import file_holds, open_to_read
from collab.store.files.writers import is_open_for_writing
from collab.store.location import Location

_PAUSES = (0.002, 0.01, 0.04, 0.15)
_SAVE_SECONDS = 2.0


class FileBytes:
    """Reads a file at every call, but makes no new copy of bytes that have not changed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._last_seen: bytes | None = None
        self._last_whole = b""

    def expect(self, data: bytes) -> None:
        """Note what has just been written."""
        self._last_seen = self._last_whole = data

    def now(self) -> bytes | None:
        """None if there is no file."""
        data = self._last_seen
        if data is None or not file_holds(self._path, data):
            try:
                data = self._last_seen = _read(self._path)
            except (FileNotFoundError, NotADirectoryError):
                return None
        return data

    def settled(self) -> bytes | None:
        """Editors and git empty or remove a file before they write it, so what looks cut short is read again."""
        earlier, data = self._last_whole, self.now()
        if data and data == earlier:
            return data
        pauses, deadline = iter(_PAUSES), time.monotonic() + _SAVE_SECONDS
        while time.monotonic() < deadline:
            if _is_being_saved(self._path):
                pause = _PAUSES[0]
            else:
                pause = next(pauses, 0) if _is_cut_short(data, earlier) else 0
            if pause:
                time.sleep(pause)
            previous, data = data, self.now()
            if not pause and data == previous:
                break
        self._last_whole = data or b""
        return data


def read_files(location: Location) -> Ledger:
    """The file and its archive as they are, whatever local state knows. Raises NotFound."""
    data = FileBytes(location.path).settled()
    if data is None:
        raise missing(location)
    ledger = Ledger.parse(data)
    ledger.archive = cache(lambda: None if (text := FileBytes(location.archive).now()) is None else Ledger.parse(text))
    return ledger


def missing(location: Location) -> NotFound:
    hint = "`collab restore` brings it back, and `collab init` starts afresh"
    if location.homeless:
        return NotFound("no-ledger", f"the worktree that held the live {location.relative} is gone", hint)
    if location.journal.exists():
        if moved := moved_to(location):
            hint = f"git has moved it to {moved}: work there, or name it with --file; then delete {location.state}"
        return NotFound("no-ledger", f"the ledger {location.path} is gone", hint)
    if location.copy and location.copy.exists():
        hint = "bring it back there with git; the copy in this worktree may be out of date"
        return NotFound("no-ledger", f"the live ledger {location.path} is gone", hint)
    return NotFound("no-ledger", f"there is no ledger at {location.path}", "run `collab init`")


def moved_to(location: Location) -> str | None:
    """The ledger's new path, if git has renamed it."""
    home, relative = location.home, location.relative
    if home is None:
        return None
    last = home.ask("rev-list", "-1", "HEAD", "--", relative).decode().strip()
    before = last if home.ask("ls-tree", "HEAD", "--", relative) else f"{last}^"
    renames = home.ask("diff", "--cached", "-M", "--diff-filter=R", "--name-status", "-z", before)
    words = os.fsdecode(renames).split("\0")
    return dict(zip(words[1::3], words[2::3], strict=True)).get(relative)


def check_whole(ledger: Ledger, name: str) -> None:
    """Raise Damaged if there is damage of unknown extent: an answer from such a file could be wrong."""
    if ledger.document.damage:
        problem = ledger.document.damage[0]
        raise Damaged(problem.code, f"{name}:{problem.line}: {problem.message}", problem.hint)


def signature_of(path: Path) -> Hashable:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _read(path: Path) -> bytes:
    with open_to_read(path) as file:
        return file.read(MAX_LEDGER_BYTES + 1 if os.fstat(file.fileno()).st_size > MAX_LEDGER_BYTES else -1)


def _is_cut_short(data: bytes | None, earlier: bytes) -> bool:
    if not data:
        return True
    return (len(data) < len(earlier) and earlier.startswith(data)) or (len(data) % 512 == 0 and data[-1:] != b"\n")


def _is_being_saved(path: Path) -> bool:
    """A program that merely keeps the file open has not touched it just now."""
    with suppress(FileNotFoundError):
        return abs(time.time() - path.stat().st_mtime) < _SAVE_SECONDS and is_open_for_writing(path)
    return False
