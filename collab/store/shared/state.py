"""What a clone remembers about the shared branch between calls, in `shared.json`."""

import json
from typing import Any, NamedTuple

from collab.errors import Damaged
from collab.store.files.atomic import write_file
from collab.store.location import Location


class UnconfirmedPush(NamedTuple):
    """A push whose answer was lost, so that the remote may or may not have it."""

    commit: str
    description: str


class SharingState(NamedTuple):
    remote: str
    branch: str
    tip: str | None = None
    """The remote's commit when it last answered, all of which is in the live ledger. None if it had no such branch."""
    answered_at: float = 0
    """When the remote last answered."""
    quiet: bool = False
    """Whether the last fetch found nothing new, and no push has failed since."""
    pushes_in_a_row: int = 0
    """How many of the branch's last commits this clone has pushed."""
    push_seconds: float = 0
    """How long the last push took."""
    failure: str = ""
    """Why the remote could not be reached, if it has not answered since."""
    retry_at: float = 0
    """Reads do not fetch before this time, because a remote that is slow to fail would hold up each of them."""
    unconfirmed: UnconfirmedPush | None = None


_STORED_AS = {
    "answered_at": "heard",
    "pushes_in_a_row": "run",
    "push_seconds": "pace",
    "retry_at": "rest_until",
    "unconfirmed": "doubt",
}
"""The fields that have another key in the file, which version 0.1.0 wrote too."""
_KEYS = {field: _STORED_AS.get(field, field) for field in SharingState._fields}


def load(location: Location) -> SharingState | None:
    """None if this clone does not share. Raises Damaged."""
    stored = _read(location)
    if stored is None:
        return None
    state = SharingState(**{field: stored[key] for field, key in _KEYS.items() if key in stored})
    return state._replace(unconfirmed=UnconfirmedPush(*state.unconfirmed)) if state.unconfirmed else state


def save(location: Location, state: SharingState) -> None:
    stored = {key: getattr(state, field) for field, key in _KEYS.items()}
    write_file(location.sharing, json.dumps(stored).encode())


def last_commit(location: Location) -> str:
    """The commit from which a clone without a journal starts. Version 0.1.0 kept unsent changes in `work`."""
    stored = _read(location) or {}
    return str(stored.get("work") or stored.get("tip") or "")


def _read(location: Location) -> dict[str, Any] | None:
    try:
        stored = dict(json.loads(location.sharing.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError):
        stored = {}
    if not {"remote", "branch"} <= stored.keys():
        raise Damaged("bad-state", f"{location.sharing} cannot be read", "delete it, and run `collab share`")
    return stored
