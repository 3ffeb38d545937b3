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

from collab.store.files.contents import has_contents, temporary_path
from collab.store.files.writers import is_open_for_writing

_RENAME_PAUSES = (0.002,) * 50 + (0.05,) * 60
_WRITER_PAUSES = (0.001, 0.004, 0.015, 0.05)
_CANNOT_SWAP = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM, errno.ENOENT)
_AT_FDCWD = -100
_EXCHANGE = 2
"""RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS."""


def replace_if_unchanged(
    path: Path, expected: bytes, data: bytes, displaced_saves: list[bytes] | None = None, scratch: Path | None = None
) -> bool:
    """Replace the file with `data`, if it has the bytes `expected`. Otherwise leave it, and return False.

    The caller holds the lock. After an OSError or a crash the file is whole, old or new.

    If an editor saves at the last moment, `data` replaces that save for an instant. The save is then put back,
    and is also added to `displaced_saves`.

    The new version is prepared in the folder `scratch`, where git does not come across it, unless that folder is on
    another file system.
    """
    if not os.access(path, os.W_OK) and path.exists():
        raise PermissionError(errno.EACCES, "the file is read-only", str(path))
    temporary = temporary_path(path, scratch)
    if displaced_saves is None:
        displaced_saves = []
    _system_swap()  # Loading it takes milliseconds, which must not fall between the check and the swap.
    try:
        _write(temporary, data, like=path)
        if not has_contents(path, expected, replacing=True):
            return False
        # An editor can save even after that check, so each way of replacing also looks at the file that it displaced.
        if _swap(temporary, path):
            return _confirm_swap(path, temporary, expected, data, displaced_saves)
        rename_over = _rename_over_link if sys.platform == "win32" else _rename_over
        return rename_over(temporary, path, expected, displaced_saves)
    except OSError as error:
        if not (scratch and error.errno == errno.EXDEV):
            raise
    finally:
        with suppress(OSError):
            temporary.unlink()
    return replace_if_unchanged(path, expected, data, displaced_saves)  # `scratch` is on another file system.


def write_file(path: Path, data: bytes, like: Path | None = None, scratch: Path | None = None) -> None:
    """Create or replace a file, whole and durably. The caller holds the lock.

    It keeps its owner and mode. A new one gets those of `like`, so that a copy of a private file is private.
    `scratch` is as in `replace_if_unchanged`.
    """
    temporary = temporary_path(path, scratch)
    try:
        _write(temporary, data, like=like if like and not path.exists() else path)
        _rename(temporary, path)
        _sync_rename(path)
    except OSError as error:
        if not (scratch and error.errno == errno.EXDEV):
            raise
        write_file(path, data, like)  # `scratch` is on another file system.
    finally:
        with suppress(OSError):
            temporary.unlink()


def _read_if_exists(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _write(temporary: Path, data: bytes, like: Path) -> None:
    temporary.unlink(missing_ok=True)
    with temporary.open("xb") as file:
        if sys.platform != "win32":  # On Windows a mode says only "read-only", and such a file could never be removed.
            with suppress(FileNotFoundError):
                wanted = like.stat()
                with suppress(PermissionError):
                    os.fchown(file.fileno(), wanted.st_uid, wanted.st_gid)
                temporary.chmod(stat.S_IMODE(wanted.st_mode))
        file.write(data)
        file.flush()
        sync_file(file.fileno())


def _confirm_swap(path: Path, temporary: Path, expected: bytes, data: bytes, displaced_saves: list[bytes]) -> bool:
    """Make a swap durable, or swap back if the displaced file, now at `temporary`, is not the expected one."""
    confirmed = False
    try:
        # The second look is for an editor that had the old file open, and had not yet written to it.
        if has_contents(temporary, expected):
            _sync_rename(path)
            for pause in _WRITER_PAUSES:
                if not is_open_for_writing(temporary):
                    break
                time.sleep(pause)
            confirmed = has_contents(temporary, expected)
    finally:
        if not confirmed:
            displaced_saves.append(_swap_back(path, temporary, data))
    return confirmed


def _swap_back(path: Path, temporary: Path, data: bytes) -> bytes:
    """Put the displaced file back in its place, and return its bytes."""
    with temporary.open("rb") as displaced:
        first = displaced.read()
        should_come_out: bytes | None = data
        while True:
            going_in = _read_if_exists(temporary)
            if not _swap(temporary, path) or _read_if_exists(temporary) == should_come_out:
                break
            should_come_out = going_in  # A still newer save came out, and must go back in.
        displaced.seek(0)
        return max(displaced.read(), first, key=len)  # An editor may have been writing to it.


def _rename_over(temporary: Path, path: Path, expected: bytes, displaced_saves: list[bytes]) -> bool:
    """Where the system cannot swap files: rename, keeping the old file open to see if an editor saved into it."""
    try:
        displaced = path.open("rb")
    except FileNotFoundError:  # Git and some editors remove a file before they write it.
        return False
    with displaced:
        _rename(temporary, path)
        try:
            _sync_rename(path)
        except OSError:
            write_file(path, displaced.read())
            raise
        return _keep_or_put_back(path, displaced.read(), expected, displaced_saves)


def _rename_over_link(temporary: Path, path: Path, expected: bytes, displaced_saves: list[bytes]) -> bool:
    """Like `_rename_over` for Windows, which cannot replace an open file. A hard link keeps the old file in reach."""
    link, linked = temporary.with_suffix(".old"), False
    with suppress(OSError):  # FAT has no links.
        link.unlink(missing_ok=True)
        link.hardlink_to(path)
        linked = True
    unchanged = partial(has_contents, path, expected, replacing=True)
    try:
        if not (unchanged() and _rename(temporary, path, is_still_wanted=unchanged)):
            return False
        displaced = expected
        with suppress(OSError):  # The write has been made, and must not be reported as failed.
            displaced = link.read_bytes() if linked else expected
            _sync_rename(path)
        return _keep_or_put_back(path, displaced, expected, displaced_saves)
    finally:
        with suppress(OSError):
            link.unlink()


def _keep_or_put_back(path: Path, displaced: bytes, expected: bytes, displaced_saves: list[bytes]) -> bool:
    """True if a rename displaced the expected bytes. Otherwise it displaced a save, which is put back."""
    if displaced != expected:
        write_file(path, displaced)
        displaced_saves.append(displaced)
    return displaced == expected


def _rename(temporary: Path, path: Path, is_still_wanted: Callable[[], bool] = lambda: True) -> bool:
    """Rename, trying again for a few seconds if that is denied. False if it is no longer wanted by then."""
    for pause in _RENAME_PAUSES:
        try:
            temporary.replace(path)
            return True
        except PermissionError:  # On Windows, a reader or a virus scanner has the file open.
            time.sleep(pause)
            if not is_still_wanted():
                return False
    raise PermissionError(errno.EACCES, "another program has it open, or it may not be replaced", str(path))


def sync_file(handle: int) -> None:
    """Flush an open file all the way to the disk."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # On macOS, fsync stops at the drive's cache.
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
            return
    os.fsync(handle)


def _sync_rename(path: Path) -> None:
    """Make the rename that gave a file this name durable."""
    if sys.platform == "win32":
        # Windows cannot sync a folder. Syncing the file writes out the file system's log, with the rename.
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
    """The system's function that exchanges two files, wrapped to return 0 or an errno. None if there is none."""
    if sys.platform == "win32":
        return None
    import ctypes

    library = ctypes.CDLL(None, use_errno=True)
    if hasattr(library, "renameat2"):  # Linux
        return lambda a, b: library.renameat2(_AT_FDCWD, a, _AT_FDCWD, b, _EXCHANGE) and ctypes.get_errno()
    if hasattr(library, "renamex_np"):  # macOS
        return lambda a, b: library.renamex_np(a, b, _EXCHANGE) and ctypes.get_errno()
    return None
