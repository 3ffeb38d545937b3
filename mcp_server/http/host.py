"""A host whose caller is the token's agent."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from mcp.server.auth.provider import AccessToken

from collab.errors import Invalid, Refused
from collab.project import Project
from collab.rules.context import Context
from collab.rules.roles import Caller, check_name
from collab.store.base import Remarks
from collab.store.files.watcher import Watcher
from collab.store.local.name_locks import NameLocks
from collab.store.location import locate

from ..host import ONLOOKER, Host, Request
from .access import access_of, check_still_good
from .changes import Changes, QueuedWatcher
from .issuer import WRITE

T = TypeVar("T")

_SUBSCRIBING = ("resources/subscribe", "subscriptions/listen")


class _Guarded(Project):
    """The project as far as one token reaches. The check is on the write path, so no tool can miss it."""

    access: AccessToken
    changes: Changes
    writing: threading.Lock
    """Threads queue here, where it costs less than at the file's lock."""

    def transact(self, operation: Callable[[Context], T], verb: str, id: str = "", remarks: Remarks | None = None) -> T:
        if WRITE not in self.access.scopes:
            refusal = Refused("read-only", "your token is read-only", f"ask for one that can write ({WRITE})")
            self.note_refusal(verb, id, refusal)
            raise refusal

        def from_afar(ctx: Context) -> T:
            ctx.env = ctx.env._replace(branch="")  # The server's branch is not where the agent's work is.
            return operation(ctx)

        with self.writing:
            check_still_good(self, self.access)
            return super().transact(from_afar, verb, id, remarks)

    def query(self, operation: Callable[[Context], T]) -> T:
        check_still_good(self, self.access)
        return super().query(operation)

    def watch(self) -> Watcher:
        return QueuedWatcher(self.changes)


class TokenHost(Host):
    """Serves one ledger, which must exist, to many agents."""

    def __init__(self, file: str | None = None) -> None:
        super().__init__(file)
        self._shared = _Guarded(locate(file).path, ONLOOKER)  # No caller is in the worktree where we started.
        self._shared.ledger()
        self._shared.changes = self.changes = Changes(Project.watch(self._shared))
        self._shared.writing = threading.Lock()
        # Agents elsewhere outlive this process, so its death must not shorten their leases.
        self._name_locks[str(self._shared.path)] = NameLocks(self._shared.location, mortal=False)

    def project(self, request: Request | None = None) -> Project:
        project = self._shared.acting_as(self._shared.caller)
        if request:
            project.access = access_of(request.context)
        return project

    def caller(self, request: Request) -> Caller:
        access = access_of(request.context)
        assert access.subject
        # A subscription lives on while its agent hangs, so it must keep no lease alive.
        passive = WRITE not in access.scopes or request.context.method in _SUBSCRIBING
        return Caller(access.subject, bots_only=True, passive=passive, remote=True)

    def acting(self, request: Request) -> tuple[Project, list[str]]:
        caller = self.caller(request)
        if WRITE in access_of(request.context).scopes:
            project, told = super().acting(request)
        else:  # Who cannot work takes no name from somebody who can.
            project, told = self.project(request).acting_as(caller), []
        if request.agent and not _is_one_of(request.agent, caller.name, project.caller.name):
            told.append(f"Your token makes you {project.caller.name}, whatever name the arguments give.")
        return project, told


def _is_one_of(given: str, *names: str) -> bool:
    with suppress(Invalid):
        return check_name(given) in names
    return False
