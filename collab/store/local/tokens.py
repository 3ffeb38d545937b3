"""Tokens with which agents reach the ledger over HTTP.

Each is one small file in local state, named by the token's hash. Checking one reads that file and
revoking deletes it, so neither needs a lock, and no server can act on a stale list.
"""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from collab.errors import NotFound, Unavailable
from collab.format.values import read_time, write_time
from collab.model.secrets import TOKEN, TOKEN_PREFIX
from collab.store.files.atomic import write_file
from collab.store.location import Location


class Token(NamedTuple):
    id: str
    """The start of the hash: enough to revoke the token, and useless for signing in."""
    agent: str
    read_only: bool
    created: datetime
    expires: datetime | None

    def is_expired(self, now: datetime) -> bool:
        return self.expires is not None and self.expires <= now


class NewToken(NamedTuple):
    token: Token
    secret: str
    """What the agent signs in with. It is kept nowhere."""


def create(location: Location, agent: str, *, read_only: bool, created: datetime, expires: datetime | None) -> NewToken:
    secret = TOKEN_PREFIX + secrets.token_hex(32)
    fields = {
        "agent": agent,
        "read_only": read_only,
        "created": write_time(created),
        "expires": expires and write_time(expires),
    }
    path = _file(location, secret)
    with _translating_os_errors(location):
        location.make_state()
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_file(path, json.dumps(fields).encode())
    return NewToken(_token(path, fields), secret)


def tokens(location: Location) -> list[Token]:
    """The tokens that have not been revoked, oldest first."""
    return sorted(filter(None, map(_read, _folder(location).glob("*.json"))), key=lambda each: (each.created, each.id))


def verify(location: Location, secret: str, now: datetime) -> Token | None:
    """The token with this secret, unless it is unknown, revoked or expired."""
    token = _read(_file(location, secret)) if TOKEN.fullmatch(secret) else None
    return token if token and not token.is_expired(now) else None


def revoke(location: Location, which: str) -> list[Token]:
    """End the token with this ID or secret, or all the tokens of this agent."""
    which = which.strip().lower()
    id = _file(location, which).stem[:8] if TOKEN.fullmatch(which) else which
    revoked = []
    for path in _folder(location).glob("*.json"):
        if (token := _read(path)) and (token.id == id or token.agent == "@" + which.removeprefix("@")):
            with _translating_os_errors(location):
                path.unlink(missing_ok=True)
            revoked.append(token)
    if not revoked:  # What was given may be a mistyped secret, so it is not repeated.
        raise NotFound("no-token", "there is no such token", "give an ID or a name from `collab token list`")
    return revoked


def _folder(location: Location) -> Path:
    return location.state / "tokens"


def _file(location: Location, secret: str) -> Path:
    # A secret is 256 random bits, so a salt or a slow hash would add nothing.
    return _folder(location) / f"{hashlib.sha256(secret.encode()).hexdigest()}.json"


def _read(path: Path) -> Token | None:
    try:
        return _token(path, json.loads(path.read_bytes()))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _token(path: Path, fields: dict[str, object]) -> Token:
    expires = read_time(str(fields["expires"])) if fields["expires"] else None
    return Token(
        path.stem[:8], str(fields["agent"]), bool(fields["read_only"]), read_time(str(fields["created"])), expires
    )


@contextmanager
def _translating_os_errors(location: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot write to {_folder(location)}: {error.strerror}"
        raise Unavailable("write-failed", message, "fix that and try again") from error
