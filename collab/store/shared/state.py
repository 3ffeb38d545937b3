"""What a clone remembers of the shared branch."""

import json
from typing import Any, NamedTuple

from collab.errors import Damaged
from collab.store.files.atomic import write_file
from collab.store.location import Location


class Doubt(NamedTuple):
    """A push of which we never heard whether it landed."""

    commit: str
    what: str


class State(NamedTuple):
    remote: str
    branch: str
    tip: str | None = None
    """The remote's commit when we last heard, all of which is in the live ledger. None if it had no such branch."""
    heard: float = 0
    """When the remote last answered."""
    quiet: bool = False
    """Whether nobody else had written by then."""
    run: int = 0
    """How many pushes in a row were this clone's."""
    pace: float = 0
    """How many seconds the last took."""
    failure: str = ""
    """Why it has not answered since."""
    rest_until: float = 0
    """Reads do not ask again before this time, as a remote that is slow to fail would hold up each."""
    doubt: Doubt | None = None


def load(location: Location) -> State | None:
    stored = _stored(location)
    if stored is None:
        return None
    state = State(**{name: value for name, value in stored.items() if name in State._fields})
    return state._replace(doubt=state.doubt and Doubt(*state.doubt))


def last_commit(location: Location) -> str:
    """Where a clone without a journal starts from. The first version kept what waited to be sent in `work`."""
    stored = _stored(location) or {}
    return str(stored.get("work") or stored.get("tip") or "")


def _stored(location: Location) -> dict[str, Any] | None:
    try:
        stored = dict(json.loads(location.sharing.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError):
        stored = {}
    if not {"remote", "branch"} <= stored.keys():
        raise Damaged("bad-state", f"{location.sharing} cannot be read", "delete it, and run `collab share`")
    return stored


def save(location: Location, state: State) -> None:
    write_file(location.sharing, json.dumps(state._asdict()).encode())
