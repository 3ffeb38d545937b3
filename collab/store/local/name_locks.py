"""Which agent names the running MCP servers are using, and when a server exited.

For each name, a server holds a lock for as long as it runs. Next to the lock is a small *name file*, with the server's
process ID and the keys of the records claimed under the name. The server touches that file every few seconds. So the
lock tells whether it has exited and the file tells when, without any heartbeat in the ledger.
"""

import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from collab.model.environment import ServerExit
from collab.store.files.lock import Release, acquire
from collab.store.location import Location

_FOLDER, _SUFFIX = "seats", ".seat"
"""Where the name files are in local state. Servers of version 0.1.0 use the same ones."""
_HEARTBEAT_SECONDS = 10
_MAX_INHERITED_CLAIMS = 1000

_held_by_this_process: set[tuple[Path, str]] = set()
"""The state folder and the name of each lock that this process holds. These need no checking."""


class _NameFile(NamedTuple):
    process_id: int
    claims: list[str]


class NameLocks:
    """The names that this process holds."""

    def __init__(self, location: Location, *, exit_shortens_leases: bool = True) -> None:
        """If `exit_shortens_leases` is set, the agents' leases end soon after this process does."""
        self._location, self._exit_shortens_leases = location, exit_shortens_leases
        self._names: dict[str, str] = {}
        """For each name that was asked for, the one that was given."""
        self._claims: dict[str, set[str]] = {}
        """For each name that is held, the keys of the records claimed under it."""
        self._releases: list[Release] = []
        self._mutex = threading.Lock()
        self._closed = threading.Event()

    def take(self, name: str, reserved: Iterable[str] = ()) -> str:
        """The name to work under: `name` if no other process has it, else `name-2` and so on.

        Numbered names among `reserved` belong to other agents and are passed over.
        """
        with self._mutex:
            if name not in self._names:
                self._names[name] = name if name in self._claims else self._take_first_free(name, set(reserved))
            return self._names[name]

    def note_claims(self, name: str, keys: Iterable[str]) -> None:
        """Record what was claimed under this name, so that those leases end soon after this process exits."""
        with self._mutex:
            known = self._claims.get(name) if self._exit_shortens_leases else None
            if known is not None and (new := [key for key in keys if key not in known]):
                known.update(new)
                with suppress(OSError), _name_file(self._location, name).open("a", encoding="utf-8") as file:
                    file.write("".join(f"{key}\n" for key in new))

    def close(self) -> None:
        self._closed.set()
        with self._mutex:
            _held_by_this_process.difference_update((self._location.state, name) for name in self._claims)
            self._touch_files()
            while self._releases:
                self._releases.pop()()

    def _take_first_free(self, name: str, reserved: set[str]) -> str:
        (self._location.make_state() / _FOLDER).mkdir(exist_ok=True)
        numbered = (f"{name}-{number}" for number in count(2))
        for candidate in chain([name], (each for each in numbered if each not in reserved)):
            path = _name_file(self._location, candidate)
            if release := _take_lock(path):
                break
        assert release
        inherited = _read(path).claims[-_MAX_INHERITED_CLAIMS:]
        if self._exit_shortens_leases:
            path.write_text("".join(f"{line}\n" for line in (os.getpid(), *inherited)), "utf-8")
        else:
            path.unlink(missing_ok=True)
        if not self._releases:
            threading.Thread(target=self._heartbeat, daemon=True).start()
        self._releases.append(release)
        self._claims[candidate] = set(inherited)
        _held_by_this_process.add((self._location.state, candidate))
        return candidate

    def _heartbeat(self) -> None:
        while not self._closed.wait(_HEARTBEAT_SECONDS):
            self._touch_files()

    def _touch_files(self) -> None:
        for name in list(self._claims):
            with suppress(OSError):
                os.utime(_name_file(self._location, name))


def server_exit(location: Location, name: str) -> ServerExit | None:
    """When the server that last held `name` exited. None if it is running, or there never was one."""
    if (location.state, name) in _held_by_this_process:
        return None
    path = _name_file(location, name)
    try:
        touched_at = path.stat().st_mtime
        release = acquire(_lock_file(path), 0)
    except OSError:
        return None
    if release is None:
        return None
    release()
    return ServerExit(datetime.fromtimestamp(touched_at + _HEARTBEAT_SECONDS, UTC), frozenset(_read(path).claims))


def forget_exit(location: Location, name: str) -> None:
    """Forget that this name's server has exited, because the agent has shown that it works on without it."""
    if server_exit(location, name):
        with suppress(OSError):
            _name_file(location, name).unlink()


def server_processes(location: Location) -> dict[str, int]:
    """The process ID of the running server that holds each name."""
    names = (path.stem for path in (location.state / _FOLDER).glob(f"*{_SUFFIX}"))
    return {name: _read(_name_file(location, name)).process_id for name in names if not server_exit(location, name)}


def _name_file(location: Location, name: str) -> Path:
    # The file name keeps the @, since Windows takes a file called aux.seat or con.seat for a device.
    return location.state / _FOLDER / f"@{name.removeprefix('@')}{_SUFFIX}"


def _lock_file(name_file: Path) -> Path:
    return name_file.with_suffix(".lock")


def _take_lock(name_file: Path) -> Release | None:
    # A process that only checks whether the name is in use holds its lock for an instant, so try a few times.
    # Waiting for the lock would leave a thread behind, which would take the name when its holder exits.
    for _ in range(4):
        if release := acquire(_lock_file(name_file), 0):
            return release
        time.sleep(0.005)
    return None


def _read(name_file: Path) -> _NameFile:
    try:
        process_id, *claims = name_file.read_text("utf-8").split()
        return _NameFile(int(process_id), claims)
    except (OSError, ValueError):
        return _NameFile(0, [])
