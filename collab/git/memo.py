"""Keeping git's answers in a file, so that an ordinary call starts no git until something has changed."""

import json
import os
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

T = TypeVar("T")


def remembered(memo: Path, stamp: str, ask: Callable[[], T]) -> T:
    """Return the answer that the file `memo` has for this stamp. If it has none, call `ask` and store the result.

    The answer must be JSON data. If `ask` raises, nothing is kept. A memo that is missing, half written or
    unwritable only costs time, and its folder is never created.
    """
    with suppress(OSError, ValueError, TypeError):
        kept_stamp, kept_answer = json.loads(memo.read_bytes())
        if kept_stamp == stamp:
            return cast(T, kept_answer)
    answer = ask()
    with suppress(OSError):
        memo.write_text(json.dumps([stamp, answer]), encoding="ascii")
    return answer


def stamp_of(paths: Iterable[str | Path]) -> str:
    """A short text that changes whenever one of the files is created, changed, replaced or deleted."""
    return f"{zlib.crc32(repr([_status(path) for path in paths]).encode()):x}"


def _status(path: str | Path) -> tuple[int, ...]:
    try:
        found = os.stat(path)  # noqa: PTH116  Callers on the hot path pass text, and pathlib would triple their time.
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
