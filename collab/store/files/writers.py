"""Finding out whether another program is in the middle of writing a file."""

import sys
from pathlib import Path


def is_open_for_writing(path: Path) -> bool:
    """Whether any process has the file open for writing. Always False except on Linux, and always True on NFS.

    Linux refuses a read lease on such a file, so this takes one and gives it back at once.
    """
    if sys.platform != "linux":
        return False
    import fcntl
    import signal

    try:
        with path.open("rb") as file:
            # If a writer comes while we hold the lease, we get a signal. The default one kills, and SIGURG does not.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
