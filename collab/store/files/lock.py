"""An exclusive lock on a file, which the system frees when its holder dies.

Windows uses the package filelock. Other systems use `flock` directly, because filelock can only poll, which
starves some writers for seconds, and importing it would take a third of a command's time.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from collab.errors import Unavailable

LOCK_TIMEOUT = 30.0

Release = Callable[[], None]

if sys.platform == "win32":

    def acquire(path: Path, timeout: float) -> Release | None:
        """Take the lock and return what frees it; None if it is still held after `timeout` seconds."""
        import filelock

        lock = filelock.FileLock(path, thread_local=False, preserve_lock_file=True)
        try:
            lock.acquire(timeout, poll_interval=0.002)
        except filelock.Timeout:
            return None
        return lock.release

else:
    import fcntl

    def acquire(path: Path, timeout: float) -> Release | None:
        """Take the lock and return what frees it; None if it is still held after `timeout` seconds."""
        while True:
            handle = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if not _wait_for(handle, timeout):
                    return None
            except OSError:
                os.close(handle)
                raise
            # A lock file that was deleted while we waited excludes nobody.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(handle), path.stat()):
                    break
            os.close(handle)
            path.parent.mkdir(parents=True, exist_ok=True)
        return lambda: os.close(handle)

    def _wait_for(handle: int, timeout: float) -> bool:
        """Wait for the lock, or close `handle` and return False.

        `flock` has no time-out, so it is called on a thread that can be left behind.
        """
        taken = threading.Event()

        def wait(copy: int) -> None:
            # The copy shares the lock with `handle`. If that was closed meanwhile, closing the copy frees the lock.
            try:
                fcntl.flock(copy, fcntl.LOCK_EX)
            finally:
                os.close(copy)
            taken.set()

        is_taken = False
        try:
            if timeout > 0:
                threading.Thread(target=wait, args=(os.dup(handle),), daemon=True).start()
                is_taken = taken.wait(timeout)
        finally:
            if not is_taken:
                os.close(handle)
        return is_taken


@contextmanager
def locked(path: Path, timeout: float | None = None) -> Iterator[None]:
    """Hold the lock against other processes and threads. Raises Unavailable, naming the holder, on a time-out."""
    timeout = LOCK_TIMEOUT if timeout is None else timeout
    holder_file = path.with_suffix(".pid")
    release = acquire(path, timeout)
    if release is None:
        who = "another process"
        with suppress(OSError):
            who = f"process {holder_file.read_text().strip()}"
        raise Unavailable("locked", f"{who} has held the ledger's lock for {timeout:g} s", "try again, or end it")
    try:
        with suppress(OSError):
            # The ID is padded to overwrite the last one, because truncating would make the next fsync slower.
            handle = os.open(holder_file, os.O_WRONLY | os.O_CREAT, 0o666)
            try:
                os.write(handle, b"%10d" % os.getpid())
            finally:
                os.close(handle)
        yield
    finally:
        release()
