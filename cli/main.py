"""The `collab` process: how it starts and ends."""

import atexit
import errno
import gc
import io
import os
import sys


def main() -> None:
    # Modules and records are many small objects that stay, which the collector would walk again and again.
    gc.set_threshold(200_000)
    from .app import run
    from .invocation import REFUSED

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # The same bytes on every system: a patch must apply, and `$(collab ...)` must not end in a CR.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        code = run(sys.argv[1:])
    except OSError as error:
        if not _reader_has_gone(error):
            raise
        code = REFUSED
    try:
        sys.stdout.flush()
    except OSError as error:
        code = code if _reader_has_gone(error) else REFUSED
    # Freeing a large ledger record by record would add a tenth to the command's time.
    atexit._run_exitfuncs()
    sys.stderr.flush()
    os._exit(code)


def _reader_has_gone(error: OSError) -> bool:
    """Whether the error is a closed pipe, as in `collab log | head`. Windows reports it as an invalid argument."""
    return error.errno == errno.EPIPE or (
        sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    )
