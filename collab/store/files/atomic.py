"""Replacing a file durably, without losing the save of an editor that ignores our lock."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from collab.store.files.contents import file_holds, spare_of
from collab.store.files.writers import is_open_for_writing

_RENAME_PAUSES = (0.002,) * 50 + (0.05,) * 60
_WRITER_PAUSES = (0.001, 0.004, 0.015, 0.05)
_CANNOT_SWAP = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM, errno.ENOENT)


def replace_if_unchanged(
    path: Path, expected: bytes, data: bytes, crossed: list[bytes] | None = None, scratch: Path | None = None
) -> bool:
    """Put `data` in the place of `expected`. False, with the other save in place, if the file holds anything else.

    The caller holds the lock. After an OSError or a crash the file is whole, old or new. If `data` was
    in the file for an instant, the save that it displaced is added to `crossed`. The new version is prepared in
    the folder `scratch`, where git does not come across it, unless that is on another file system.
    """
    if not os.access(path, os.W_OK) and path.exists():
        raise PermissionError(errno.EACCES, "the file is read-only", str(path))
    spare, crossed = spare_of(path, scratch), [] if crossed is None else crossed
    _system_swap()  # Loading it takes milliseconds, which must not fall between the check and the swap.
    try:
        _write(spare, data, like=path)
        if not file_holds(path, expected, replacing=True):
            return False
        # Checking last narrows the window for losing a save. Only looking at the displaced file closes it.
        if _swap(spare, path):
            return _confirm(path, spare, expected, data, crossed)
        return (_rename_over_link if sys.platform == "win32" else _rename_over)(spare, path, expected, crossed)
    except OSError as error:
        if not (scratch and error.errno == errno.EXDEV):
            raise
    finally:
        with suppress(OSError):
            spare.unlink()
    return replace_if_unchanged(path, expected, data, crossed)


def write_file(path: Path, data: bytes, like: Path | None = None, scratch: Path | None = None) -> None:
    """Create or replace a file, whole and durably. The caller holds the lock.

    It keeps its owner and mode. A new one gets those of `like`, so that a copy of a private file is private.
    `scratch` is as in `replace_if_unchanged`.
    """
    spare = spare_of(path, scratch)
    try:
        _write(spare, data, like=like if like and not path.exists() else path)
        _rename(spare, path)
        _sync_name(path)
    except OSError as error:
        if not (scratch and error.errno == errno.EXDEV):
            raise
        write_file(path, data, like)
    finally:
        with suppress(OSError):
            spare.unlink()


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _write(spare: Path, data: bytes, like: Path) -> None:
    spare.unlink(missing_ok=True)
    with spare.open("xb") as file:
        if sys.platform != "win32":  # There a mode says only "read-only", and such a spare could never be removed.
            with suppress(FileNotFoundError):
                model = like.stat()
                with suppress(PermissionError):
                    os.fchown(file.fileno(), model.st_uid, model.st_gid)
                spare.chmod(stat.S_IMODE(model.st_mode))
        file.write(data)
        file.flush()
        sync_file(file.fileno())


def _confirm(path: Path, spare: Path, expected: bytes, data: bytes, crossed: list[bytes]) -> bool:
    """After the swap: make it durable, and take it back if what it displaced was not the expected file."""
    confirmed = False
    try:
        # The second look is for an editor that had the old file open, and had not yet written to it.
        if file_holds(spare, expected):
            _sync_name(path)
            for pause in _WRITER_PAUSES:
                if is_open_for_writing(spare):
                    time.sleep(pause)
                else:
                    break
            confirmed = file_holds(spare, expected)
    finally:
        if not confirmed:
            crossed.append(_take_back(path, spare, data))
    return confirmed


def _take_back(path: Path, spare: Path, data: bytes) -> bytes:
    """Put the displaced file in its place again, and return what it holds."""
    with spare.open("rb") as displaced:
        first = displaced.read()
        ours: bytes | None = data
        while True:
            theirs = _content(spare)
            if not _swap(spare, path) or _content(spare) == ours:
                break
            ours = theirs  # A still newer save came out, and must go back in.
        displaced.seek(0)
        return max(displaced.read(), first, key=len)  # An editor may have been writing to it.


def _rename_over(spare: Path, path: Path, expected: bytes, crossed: list[bytes]) -> bool:
    """Without an exchange: keep the old file open, and see afterwards whether an editor saved into it."""
    try:
        displaced = path.open("rb")
    except FileNotFoundError:  # Git and some editors remove a file before they write it.
        return False
    with displaced:
        _rename(spare, path)
        try:
            _sync_name(path)
        except OSError:
            write_file(path, displaced.read())
            raise
        return _stands(path, displaced.read(), expected, crossed)


def _rename_over_link(spare: Path, path: Path, expected: bytes, crossed: list[bytes]) -> bool:
    """The same for Windows, which replaces no file that is open: a second name keeps the old file in reach."""
    link, linked = spare.with_suffix(".old"), False
    with suppress(OSError):  # FAT has no links.
        link.unlink(missing_ok=True)
        link.hardlink_to(path)
        linked = True
    unchanged = partial(file_holds, path, expected, replacing=True)
    try:
        if not (unchanged() and _rename(spare, path, still=unchanged)):
            return False
        displaced = expected
        with suppress(OSError):  # The write has been made, and must not be reported as failed.
            displaced = link.read_bytes() if linked else expected
            _sync_name(path)
        return _stands(path, displaced, expected, crossed)
    finally:
        with suppress(OSError):
            link.unlink()


def _stands(path: Path, displaced: bytes, expected: bytes, crossed: list[bytes]) -> bool:
    """Whether a rename displaced what it was meant to. If not, that save goes back."""
    if displaced != expected:
        write_file(path, displaced)
        crossed.append(displaced)
    return displaced == expected


def _rename(spare: Path, path: Path, still: Callable[[], bool] = lambda: True) -> bool:
    for pause in _RENAME_PAUSES:
        try:
            spare.replace(path)
            return True
        except PermissionError:  # On Windows, a reader or a virus scanner has the file open.
            time.sleep(pause)
            if not still():
                return False
    raise PermissionError(errno.EACCES, "another program has it open, or it may not be replaced", str(path))


def sync_file(handle: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # There fsync stops at the drive's cache.
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
            return
    os.fsync(handle)


def _sync_name(path: Path) -> None:
    """Make the rename that gave a file this name durable."""
    if sys.platform == "win32":
        # No folder can be synced there. Syncing the file writes out the file system's log, with the rename.
        with suppress(OSError), path.open("r+b") as file:
            sync_file(file.fileno())
    else:
        handle = os.open(path.parent, os.O_RDONLY)
        try:
            sync_file(handle)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some file systems cannot sync a folder.
                raise
        finally:
            os.close(handle)


def _swap(first: Path, second: Path) -> bool:
    """Exchange two files atomically. False where the system cannot."""
    exchange = _system_swap()
    failure = exchange(os.fsencode(first), os.fsencode(second)) if exchange else errno.ENOSYS
    if failure and failure not in _CANNOT_SWAP:
        raise OSError(failure, os.strerror(failure), str(second))
    return not failure


@cache
def _system_swap() -> Callable[[bytes, bytes], int] | None:
    if sys.platform == "win32":
        return None
    import ctypes

    library, here, exchange = ctypes.CDLL(None, use_errno=True), -100, 2
    if hasattr(library, "renameat2"):
        return lambda a, b: library.renameat2(here, a, here, b, exchange) and ctypes.get_errno()
    if hasattr(library, "renamex_np"):
        return lambda a, b: library.renamex_np(a, b, exchange) and ctypes.get_errno()
    return None
