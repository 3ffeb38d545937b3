"""An ID that tells this clone from others, so that agents with the same name in two clones count as two workers."""

import os
import sys
import zlib
from contextlib import suppress
from pathlib import Path

from collab.store.location import Location


def clone_id(location: Location) -> str:
    """A short ID for this clone; empty outside git. A copy of the clone gets another."""
    if location.checkout is None:
        return ""
    id, first_host = _id_and_host(location.checkout.common_dir)
    # Machines started from one disk image differ only in their host name, so a new host name gives a new ID.
    # There are two exceptions. With an unshared ledger, a new host name means a container that has mounted this
    # folder. And macOS changes its host name with the network.
    if sys.platform == "linux" and first_host != os.uname().nodename and location.sharing.exists():
        return _short_hash(f"{id} {os.uname().nodename}")
    return id


def _id_and_host(git_dir: Path) -> tuple[str, str]:
    """The clone's ID, and the host on which it was made.

    The ID is stored, so that it survives moving the clone. It is not random, so that it survives deleting that file.
    """
    file, inode = git_dir / "collab" / "clone", str(git_dir.stat().st_ino)
    with suppress(OSError, ValueError):
        id, stored_inode, host = file.read_text("utf-8").split(" ", 2)
        if stored_inode == inode:
            return id, host
    import platform

    # Sandboxes made from one image share host name and path, but hardly the moment at which they cloned.
    made_by_clone = (git_dir / "description", git_dir / "info")
    cloned_at = min((each.stat().st_mtime_ns for each in made_by_clone if each.exists()), default=0)
    host = platform.node()
    id = _short_hash(f"{host} {git_dir} {inode} {cloned_at}")
    with suppress(OSError):  # Before the first write, and in a read-only checkout, there is nowhere to keep it.
        file.write_text(f"{id} {inode} {host}", "utf-8")
    return id, host


def _short_hash(text: str) -> str:
    return f"{zlib.crc32(os.fsencode(text)):08x}"
