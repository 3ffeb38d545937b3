"""Tokens with which agents reach the ledger over HTTP.

Each is one small file in local state, named by the token's hash. Checking one reads that file and
revoking deletes it, so neither needs a lock, and no server can act on a stale list.
"""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from collab.errors import Invalid, NotFound, Unavailable
from collab.format.values import read_time, write_time
from collab.model.secrets import TOKEN, TOKEN_PREFIX
from collab.project import Project
from collab.rules.context import Context
from collab.rules.roles import Caller, actor_for, check_name
from collab.store.files.atomic import write_file

MAX_DAYS = 3650


class Token(NamedTuple):
    id: str
    """The start of the hash: enough to revoke the token, and useless for signing in."""
    agent: str
    read_only: bool
    created: datetime
    expires: datetime | None

    def is_expired(self, now: datetime) -> bool:
        return self.expires is not None and self.expires <= now


def create(project: Project, agent: str, *, read_only: bool = False, days: float | None = None) -> tuple[Token, str]:
    """A new token for a bot, and its secret, which is kept nowhere. Only a person can make one."""
    name = check_name(agent)
    if days is not None and not 0 < days <= MAX_DAYS:
        raise Invalid("bad-value", f"a token cannot last {days:g} days", f"give more than 0, up to {MAX_DAYS}")

    def permit(ctx: Context) -> datetime:
        ctx.require_person("create a token")
        actor_for(ctx.ledger, Caller(name, person=name == ctx.actor.name, bots_only=True))
        return ctx.now

    now, secret = project.query(permit), TOKEN_PREFIX + secrets.token_hex(32)
    expires = write_time(now + timedelta(days=days)) if days else None
    facts = {"agent": name, "read_only": read_only, "created": write_time(now), "expires": expires}
    path = _file(project, secret)
    with _storing(project):
        project.location.make_state()
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_file(path, json.dumps(facts).encode())
    return _token(path, facts), secret


def tokens(project: Project) -> list[Token]:
    """The tokens that have not been revoked, oldest first."""
    return sorted(filter(None, map(_read, _folder(project).glob("*.json"))), key=lambda each: (each.created, each.id))


def verify(project: Project, secret: str) -> Token | None:
    """The token with this secret, unless it is unknown, revoked or expired."""
    token = _read(_file(project, secret)) if TOKEN.fullmatch(secret) else None
    return token if token and not token.is_expired(project.clock()) else None


def revoke(project: Project, which: str) -> list[Token]:
    """End the token with this ID or secret, or all the tokens of this agent."""
    which = which.strip().lower()
    id = _file(project, which).stem[:8] if TOKEN.fullmatch(which) else which
    revoked = []
    for path in _folder(project).glob("*.json"):
        if (token := _read(path)) and (token.id == id or token.agent == "@" + which.removeprefix("@")):
            with _storing(project):
                path.unlink(missing_ok=True)
            revoked.append(token)
    if not revoked:  # What was given may be a mistyped secret, so it is not repeated.
        raise NotFound("no-token", "there is no such token", "give an ID or a name from `collab token list`")
    return revoked


def _folder(project: Project) -> Path:
    return project.location.state / "tokens"


def _file(project: Project, secret: str) -> Path:
    # A secret is 256 random bits, so a salt or a slow hash would add nothing.
    return _folder(project) / f"{hashlib.sha256(secret.encode()).hexdigest()}.json"


def _read(path: Path) -> Token | None:
    try:
        return _token(path, json.loads(path.read_bytes()))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _token(path: Path, facts: dict[str, object]) -> Token:
    expires = read_time(str(facts["expires"])) if facts["expires"] else None
    return Token(
        path.stem[:8], str(facts["agent"]), bool(facts["read_only"]), read_time(str(facts["created"])), expires
    )


@contextmanager
def _storing(project: Project) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot write to {_folder(project)}: {error.strerror}"
        raise Unavailable("write-failed", message, "mend that and try again") from error
