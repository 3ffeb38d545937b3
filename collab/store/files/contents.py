"""Opening a file that another process may be replacing, and comparing it with known bytes."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

_CHUNK = 128 * 1024
_PAUSES = (0.002,) * 50
_STALE_SECONDS = 5


def temporary_path(path: Path, scratch: Path | None = None) -> Path:
    """The path for a file's next version. It never varies, so the next writer removes what a killed one left.

    On Windows it is always beside the file, which gets its permissions from the folder in which it was made.
    """
    folder = scratch if scratch and sys.platform != "win32" else path.parent
    return folder / f".{path.name}.tmp"


def open_to_read(path: Path, *, replacing: bool = False) -> BinaryIO:
    """Open a file for a short read. `replacing` says that the caller is the one who is replacing it.

    Windows cannot replace a file that is open, nor open one that is being replaced. So there a reader lets
    a writer go first, or a few busy readers would keep every write out.
    """
    if sys.platform == "win32":
        for pause in _PAUSES:
            if replacing or not _is_being_replaced(path):
                break
            time.sleep(pause)
        for pause in _PAUSES:
            with suppress(PermissionError):
                return path.open("rb")
            time.sleep(pause)
    return path.open("rb")


def _is_being_replaced(path: Path) -> bool:
    with suppress(OSError):
        return abs(time.time() - temporary_path(path).stat().st_mtime) < _STALE_SECONDS
    return False


def has_contents(path: Path, data: bytes, *, replacing: bool = False) -> bool:
    """Whether the file exists and has exactly these bytes. Several times faster than reading a large file whole."""
    try:
        with open_to_read(path, replacing=replacing) as file:
            if os.fstat(file.fileno()).st_size != len(data):
                return False
            offset = 0
            while chunk := file.read(_CHUNK):
                if not data.startswith(chunk, offset):
                    return False
                offset += len(chunk)
            return offset == len(data)
    except FileNotFoundError:
        return False
