"""Callers that come over a network, and can do only what their token allows."""

import os
import re
import threading
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from collab.api.session import Session
from collab.errors import Refused
from collab.model.secrets import TOKEN, quoted_token
from collab.project import Project
from collab.rules.context import Context
from collab.rules.roles import Caller
from collab.store.files.watcher import Watcher
from collab.store.interface import UndoNotes
from collab.store.location import locate

T = TypeVar("T")

READ, WRITE = "collab:read", "collab:write"
"""The scopes that a token can have."""

_ANY_TOKEN = re.compile(rf"{TOKEN.pattern}|eyJ[\w.-]{{20,}}")
"""Collab's own tokens, and JWTs."""


class Permission(NamedTuple):
    """What one request may do."""

    can_write: bool
    check: Callable[[], None]
    """Raises Refused if the token has expired or been revoked. It is called before every read and write."""


class _RemoteSession(Session):
    """A session that checks the token on every read and write, so that no tool can skip the check."""

    permission: Permission
    new_watcher: Callable[[], Watcher]
    writing: threading.Lock
    """Writing threads wait for this lock first, which is cheaper than waiting for the file's lock."""

    def transact(
        self, operation: Callable[[Context], T], verb: str, id: str = "", undo_notes: UndoNotes | None = None
    ) -> T:
        if not self.permission.can_write:
            refusal = Refused("read-only", "your token is read-only", f"ask for one that can write ({WRITE})")
            self.note_refusal(verb, id, refusal)
            raise refusal

        def without_branch(ctx: Context) -> T:
            ctx.env = ctx.env._replace(branch="")  # The server's branch is not where the agent's work is.
            return operation(ctx)

        with self.writing:
            self.permission.check()
            return super().transact(without_branch, verb, id, undo_notes)

    def query(self, operation: Callable[[Context], T]) -> T:
        self.permission.check()
        return super().query(operation)

    def watch(self) -> Watcher:
        return self.new_watcher()


class ServedLedger:
    """One ledger, which must exist, for many remote callers. They share what has been parsed of it.

    The server's own reads are made as `server_caller`. `new_watcher` gives each caller that waits something to wait on.
    """

    def __init__(
        self, file: str | os.PathLike[str] | None, server_caller: Caller, new_watcher: Callable[[], Watcher]
    ) -> None:
        path = locate(file).path  # No caller is in the worktree where the server started.
        self._session = _RemoteSession(path, server_caller)
        self._session.new_watcher = new_watcher
        self._session.writing = threading.Lock()
        self._session.ledger()
        self._project = Project(path, server_caller)

    def watch(self) -> Watcher:
        """Return a watcher of the ledger itself. The server uses it to wake the watchers from `new_watcher`."""
        return Session.watch(self._session)

    def project(self, permission: Permission | None = None) -> Project:
        """The project with one request's permission. Without a permission it can only be read."""
        session = self._session.acting_as(self._session.caller)
        session.permission = permission or Permission(can_write=False, check=lambda: None)
        return self._project.with_session(session)


def refuse_quoted_tokens(text: str, own_token: str) -> None:
    """Raise Refused if a request quotes one of Collab's tokens, or the one that it came with."""
    if own_token in text or TOKEN.search(text):
        raise quoted_token()


def without_tokens(text: str) -> str:
    """Replace every token in a text, so that it can be logged."""
    return _ANY_TOKEN.sub("[token]", text)
