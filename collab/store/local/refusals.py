"""The local record of refused calls, for `collab log --refused`."""

import json
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from collab.errors import CollabError
from collab.format.values import read_time, write_time
from collab.model.secrets import masked
from collab.store.local.redactions import load_redactions
from collab.store.location import Location

_MAX_BYTES = 512 * 1024


class RefusedCall(NamedTuple):
    at: datetime
    by: str
    verb: str
    id: str
    code: str
    message: str


def record_refusal(location: Location, at: datetime, by: str, verb: str, id: str, error: CollabError) -> None:
    """Append a refused call to the log. When that is full, it becomes `refusals.old` and a new one is started.

    This never raises, because the caller must get the refusal itself, not an error about the log.
    """
    with suppress(OSError, CollabError):
        if not location.path.exists():
            return
        redactions = load_redactions(location)
        # The message may quote the ID in capitals, and that would not be recognised.
        message = error.message if redactions.clean_text(id) == id else "the ID holds a text that was redacted"
        by, verb, id, message = (redactions.clean_text(masked(each)) for each in (by, verb, id, message))
        line = json.dumps([write_time(at), by[:80], verb[:80], id[:100], error.code, message[:500]])
        path = location.make_state() / "refusals.jsonl"
        location.keep_private(path)
        with path.open("a", encoding="ascii") as file:
            file.write(line + "\n")
            is_full = file.tell() > _MAX_BYTES
        if is_full:
            path.replace(path.with_suffix(".old"))


def read_refusals(location: Location) -> list[RefusedCall]:
    """The refused calls that are still in the log, oldest first."""
    calls = []
    for name in ("refusals.old", "refusals.jsonl"):
        with suppress(FileNotFoundError):
            for line in (location.state / name).read_bytes().splitlines():
                with suppress(ValueError):  # The last line of a writer that was killed.
                    at, *rest = json.loads(line)
                    calls.append(RefusedCall(read_time(at), *rest))
    return calls
