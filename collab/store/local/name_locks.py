"""Which names running MCP servers hold, and when a server died.

A seat is a lock, held for the server's life, and a small file whose time stamp the server keeps
fresh. So its death, and the moment of it, are known without a heartbeat in the ledger.
"""

import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path

from collab.model.environment import ServerExit
from collab.store.files.lock import Release, acquire
from collab.store.location import Location

_HEARTBEAT_SECONDS = 10

_own: set[tuple[Path, str]] = set()
"""The seats that this process holds, by state folder and name. Their locks need no probing."""


class NameLocks:
    """The names that this process holds."""

    def __init__(self, location: Location, *, mortal: bool = True) -> None:
        """`mortal` is false where the agents outlive this process, whose death then says nothing about them."""
        self._location, self._mortal = location, mortal
        self._names: dict[str, str] = {}
        self._claims: dict[str, set[str]] = {}
        self._releases: list[Release] = []
        self._guard = threading.Lock()
        self._closed = threading.Event()

    def take(self, name: str, reserved: Iterable[str] = ()) -> str:
        """The name to work under: `name` if no other process has it, else `name-2` and so on.

        Numbered names among `reserved` belong to other agents and are passed over.
        """
        with self._guard:
            if name not in self._names:
                self._names[name] = name if name in self._claims else self._take_first_free(name, set(reserved))
            return self._names[name]

    def note_claims(self, name: str, keys: Iterable[str]) -> None:
        """Remember what was taken through this seat, so that those leases end soon after we do."""
        with self._guard:
            known = self._claims.get(name) if self._mortal else None
            if known is not None and (new := [key for key in keys if key not in known]):
                known.update(new)
                with suppress(OSError), _file(self._location, name).open("a", encoding="utf-8") as file:
                    file.write("".join(f"{key}\n" for key in new))

    def close(self) -> None:
        self._closed.set()
        with self._guard:
            _own.difference_update((self._location.state, name) for name in self._claims)
            self._beat()
            while self._releases:
                self._releases.pop()()

    def _take_first_free(self, name: str, reserved: set[str]) -> str:
        (self._location.make_state() / "seats").mkdir(exist_ok=True)
        names = chain([name], (each for number in count(2) if (each := f"{name}-{number}") not in reserved))
        candidate, release = next((each, lock) for each in names if (lock := _take_lock(_file(self._location, each))))
        path = _file(self._location, candidate)
        inherited = _read(path)[1][-1000:]
        if self._mortal:
            path.write_text("".join(f"{line}\n" for line in (os.getpid(), *inherited)), "utf-8")
        else:
            path.unlink(missing_ok=True)
        if not self._releases:
            threading.Thread(target=self._keep_fresh, daemon=True).start()
        self._releases.append(release)
        self._claims[candidate] = set(inherited)
        _own.add((self._location.state, candidate))
        return candidate

    def _keep_fresh(self) -> None:
        while not self._closed.wait(_HEARTBEAT_SECONDS):
            self._beat()

    def _beat(self) -> None:
        for name in list(self._claims):
            with suppress(OSError):
                os.utime(_file(self._location, name))


def departure(location: Location, name: str) -> ServerExit | None:
    """When the server that last held `name` died; None if it lives, or there never was one."""
    if (location.state, name) in _own:
        return None
    path = _file(location, name)
    try:
        beat = path.stat().st_mtime
        release = acquire(_lock(path), 0)
    except OSError:
        return None
    if release is None:
        return None
    release()
    return ServerExit(datetime.fromtimestamp(beat + _HEARTBEAT_SECONDS, UTC), frozenset(_read(path)[1]))


def forget_exit(location: Location, name: str) -> None:
    """The agent has shown that it lives on without its server."""
    if departure(location, name):
        with suppress(OSError):
            _file(location, name).unlink()


def server_processes(location: Location) -> dict[str, int]:
    """The process ID of the live server that holds each name."""
    names = (path.stem for path in (location.state / "seats").glob("*.seat"))
    return {name: _read(_file(location, name))[0] for name in names if not departure(location, name)}


def _file(location: Location, name: str) -> Path:
    # With its @, since Windows takes a file called aux.seat or con.seat for a device.
    return location.state / "seats" / f"@{name.removeprefix('@')}.seat"


def _lock(seat: Path) -> Path:
    return seat.with_suffix(".lock")


def _take_lock(seat: Path) -> Release | None:
    # Somebody who only looks whether the seat is taken holds its lock for an instant. Queueing for it
    # would leave a thread behind that takes the seat when its holder dies.
    for _ in range(4):
        if release := acquire(_lock(seat), 0):
            return release
        time.sleep(0.005)
    return None


def _read(path: Path) -> tuple[int, list[str]]:
    try:
        process, *keys = path.read_text("utf-8").split()
        return int(process), keys
    except (OSError, ValueError):
        return 0, []
