"""Telling this clone from others, so that one agent's name in two of them is two workers."""

import os
import sys
import zlib
from contextlib import suppress
from pathlib import Path

from collab.store.location import Location


def clone_id(location: Location) -> str:
    """A short name for this clone; empty outside git. A copy of the clone gets another."""
    if location.checkout is None:
        return ""
    name, named_on = _kept_name(location.checkout.common_dir)
    # Machines started from one disk image differ only in their host name. Unless the ledger is shared, another
    # host name means a container that has mounted this very folder; and macOS changes its own with the network.
    if sys.platform == "linux" and named_on != os.uname().nodename and location.sharing.exists():
        return _short(f"{name} {os.uname().nodename}")
    return name


def _kept_name(git_dir: Path) -> tuple[str, str]:
    """The name, and the host that gave it. It is kept, so it survives a move, and derived, so it survives deletion."""
    kept, inode = git_dir / "collab" / "clone", str(git_dir.stat().st_ino)
    with suppress(OSError, ValueError):
        name, kept_for, host = kept.read_text("utf-8").split(" ", 2)
        if kept_for == inode:
            return name, host
    import platform

    # Sandboxes made from one image share host name and path, but hardly the moment at which they cloned.
    originals = (git_dir / "description", git_dir / "info")
    born = min((each.stat().st_mtime_ns for each in originals if each.exists()), default=0)
    host = platform.node()
    name = _short(f"{host} {git_dir} {inode} {born}")
    with suppress(OSError):  # Before the first write, and in a read-only checkout, there is nowhere to keep it.
        kept.write_text(f"{name} {inode} {host}", "utf-8")
    return name, host


def _short(text: str) -> str:
    return f"{zlib.crc32(os.fsencode(text)):08x}"
