"""Reading the ledger and its archive while other programs may be saving them."""

import os
import time
from collections.abc import Hashable
from contextlib import suppress
from functools import cache
from pathlib import Path

from collab.errors import Damaged, NotFound
from collab.format.unreadable import MAX_LEDGER_BYTES
from collab.model.ledger import Ledger
from collab.store.files.contents import has_contents, open_to_read
from collab.store.files.writers import is_open_for_writing
from collab.store.location import Location

_REREAD_PAUSES = (0.002, 0.01, 0.04, 0.15)
_LONGEST_SAVE_SECONDS = 2.0


class FileReader:
    """Reads a file at every call, but makes no new copy of bytes that have not changed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._last_seen: bytes | None = None
        self._last_complete = b""

    def remember(self, data: bytes) -> None:
        """Cache the bytes that we are writing to the file."""
        self._last_seen = self._last_complete = data

    def read(self) -> bytes | None:
        """The bytes of the file. None if there is no file."""
        data = self._last_seen
        if data is None or not has_contents(self._path, data):
            try:
                data = self._last_seen = _read(self._path)
            except (FileNotFoundError, NotADirectoryError):
                return None
        return data

    def read_complete(self) -> bytes | None:
        """Like `read`, but wait briefly while another program seems to be in the middle of saving the file.

        Editors and git empty or remove a file before they write it, so what looks cut short is read again.
        """
        earlier, data = self._last_complete, self.read()
        if data and data == earlier:
            return data
        pauses, deadline = iter(_REREAD_PAUSES), time.monotonic() + _LONGEST_SAVE_SECONDS
        while time.monotonic() < deadline:
            if _is_being_saved(self._path):
                pause = _REREAD_PAUSES[0]
            elif _looks_cut_short(data, earlier):
                pause = next(pauses, 0)
            else:
                pause = 0
            if pause:
                time.sleep(pause)
            previous, data = data, self.read()
            if not pause and data == previous:
                break
        self._last_complete = data or b""
        return data


def read_files(location: Location) -> Ledger:
    """Parse the file and its archive as they are on disk, ignoring the journal. Raises NotFound."""
    data = FileReader(location.path).read_complete()
    if data is None:
        raise missing_ledger_error(location)
    ledger = Ledger.parse(data)

    def read_archive() -> Ledger | None:
        text = FileReader(location.archive).read()
        return None if text is None else Ledger.parse(text)

    ledger.attach_archive(cache(read_archive))
    return ledger


def missing_ledger_error(location: Location) -> NotFound:
    """The error for a missing file, with the likely cause and what to do about it."""
    hint = "`collab restore` brings it back, and `collab init` starts afresh"
    if location.has_lost_home:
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
    last_commit = home.git_output("rev-list", "-1", "HEAD", "--", relative).decode().strip()
    before = last_commit if home.git_output("ls-tree", "HEAD", "--", relative) else f"{last_commit}^"
    renames = home.git_output("diff", "--cached", "-M", "--diff-filter=R", "--name-status", "-z", before)
    words = os.fsdecode(renames).split("\0")  # For each rename: a status, the old path and the new path.
    return dict(zip(words[1::3], words[2::3], strict=True)).get(relative)


def require_undamaged(ledger: Ledger, name: str) -> None:
    """Raise Damaged if the file has damage that may hide records, since an answer from it could be wrong."""
    if ledger.document.damage:
        problem = ledger.document.damage[0]
        raise Damaged(problem.code, f"{name}:{problem.line}: {problem.message}", problem.hint)


def signature_of(path: Path) -> Hashable:
    """A value that changes whenever the file does. None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _read(path: Path) -> bytes:
    """Read a file, but of an oversized one only enough for the parser to refuse it."""
    with open_to_read(path) as file:
        return file.read(MAX_LEDGER_BYTES + 1 if os.fstat(file.fileno()).st_size > MAX_LEDGER_BYTES else -1)


def _looks_cut_short(data: bytes | None, earlier: bytes) -> bool:
    if not data:
        return True
    is_start_of_earlier = len(data) < len(earlier) and earlier.startswith(data)
    ends_at_a_block_in_mid_line = len(data) % 512 == 0 and data[-1:] != b"\n"
    return is_start_of_earlier or ends_at_a_block_in_mid_line


def _is_being_saved(path: Path) -> bool:
    """Whether a program has the file open for writing and has just changed it. Merely keeping it open is not enough."""
    with suppress(FileNotFoundError):
        return abs(time.time() - path.stat().st_mtime) < _LONGEST_SAVE_SECONDS and is_open_for_writing(path)
    return False
