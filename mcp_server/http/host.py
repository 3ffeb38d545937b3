"""A host whose caller is the token's agent."""

from contextlib import suppress
from functools import partial

from collab import Caller, schema
from collab.errors import Invalid
from collab.project import Project
from collab.serving.names import HeldNames
from collab.serving.remote import WRITE, Permission, ServedLedger

from ..host import SERVER_CALLER, Host, IncomingCall
from .access import access_of, check_still_good
from .changes import Changes, QueuedWatcher

_SUBSCRIBING = ("resources/subscribe", "subscriptions/listen")


class TokenHost(Host):
    """Serves one ledger, which must exist, to many agents."""

    def __init__(self, file: str | None = None) -> None:
        super().__init__(file)
        self._ledger = ServedLedger(file, SERVER_CALLER, lambda: QueuedWatcher(self.changes))
        self._read_only_project = self._ledger.project()
        self.changes: Changes = Changes(self._ledger.watch())
        # Agents elsewhere outlive this process, so its death must not shorten their leases.
        self._names = HeldNames(exit_shortens_leases=False)

    def project(self, request: IncomingCall | None = None) -> Project:
        if request is None:
            return self._read_only_project
        access = access_of(request.context)
        still_good = partial(check_still_good, self._read_only_project, access)
        return self._ledger.project(Permission(can_write=WRITE in access.scopes, check=still_good))

    def caller(self, request: IncomingCall) -> Caller:
        access = access_of(request.context)
        assert access.subject
        # A subscription lives on while its agent hangs, so it must keep no lease alive.
        passive = WRITE not in access.scopes or request.context.method in _SUBSCRIBING
        return Caller(access.subject, bots_only=True, passive=passive, remote=True)

    def acting(self, request: IncomingCall) -> tuple[Project, list[str]]:
        caller = self.caller(request)
        if WRITE in access_of(request.context).scopes:
            project, told = super().acting(request)
        else:  # A read-only caller locks no name, so that it takes none from a caller who can write.
            project, told = self.project(request).acting_as(caller), []
        if request.agent and not _is_one_of(request.agent, caller.name, project.caller.name):
            told.append(f"Your token makes you {project.caller.name}, whatever name the arguments give.")
        return project, told


def _is_one_of(given: str, *names: str) -> bool:
    with suppress(Invalid):
        return schema.agent_name(given) in names
    return False
