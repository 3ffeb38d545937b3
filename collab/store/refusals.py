"""The local record of refused calls, for `collab log --refused`."""

import json
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from collab.errors import CollabError
from collab.format.values import read_time, write_time
from collab.model.secrets import masked
from collab.store.location import Location

_MAX_BYTES = 512 * 1024


class Refusal(NamedTuple):
    at: datetime
    by: str
    verb: str
    id: str
    code: str
    message: str


def record_refusal(location: Location, at: datetime, by: str, verb: str, id: str, error: CollabError) -> None:
    """Never fails: the caller must hear of the refusal, not of this record. Two full files are kept."""
    call = [masked(by)[:80], masked(verb)[:80], masked(id)[:100]]
    line = json.dumps([write_time(at), *call, error.code, masked(error.message)[:500]])
    with suppress(OSError):
        if not location.path.exists():
            return
        path = location.make_state() / "refusals.jsonl"
        location.keep_private(path)
        with path.open("a", encoding="ascii") as file:
            file.write(line + "\n")
            full = file.tell() > _MAX_BYTES
        if full:
            path.replace(path.with_suffix(".old"))


def read_refusals(location: Location) -> list[Refusal]:
    found = []
    for name in ("refusals.old", "refusals.jsonl"):
        with suppress(FileNotFoundError):
            for line in (location.state / name).read_bytes().splitlines():
                with suppress(ValueError):  # The last line of a writer that was killed.
                    at, *rest = json.loads(line)
                    found.append(Refusal(read_time(at), *rest))
    return found
