"""Whether another program is in the middle of writing a file."""

import sys
from pathlib import Path


def is_open_for_writing(path: Path) -> bool:
    """Only Linux can tell: it grants no read lease on such a file. On NFS it says so of every file."""
    if sys.platform != "linux":
        return False
    import fcntl
    import signal

    try:
        with path.open("rb") as file:
            # A writer that comes while we hold the lease has us signalled, by default fatally. This one is ignored.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
