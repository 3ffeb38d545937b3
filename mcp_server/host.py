"""Which ledger a request is for, and who makes it."""

import os
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

from mcp.server.context import ServerRequestContext

from collab import Caller
from collab.project import Project
from collab.serving.names import HeldNames, bot_caller

from .toolkit import Tool

SERVER_CALLER = Caller("@agent", bots_only=True, passive=True)
"""The caller as which the server opens a ledger, before any request has said who is calling."""


class IncomingCall(NamedTuple):
    context: ServerRequestContext[Any, Any]
    agent: str | None = None
    """The name that the arguments give."""
    extra: Mapping[str, Any] = {}
    """The values of the host's own arguments."""
    tool: Tool | None = None


class Host:
    """Serves one ledger to the client that started this process."""

    arguments: Mapping[str, Any] = {}
    """The schemas of further arguments that every tool takes."""

    def __init__(self, file: str | None = None, agent: str | None = None) -> None:
        self._file, self._agent = file, os.environ.get("COLLAB_AGENT") or agent
        self._project: Project | None = None
        self._names = HeldNames()
        self._guard = threading.Lock()

    def project(self, request: IncomingCall | None = None) -> Project:
        """The ledger. It is looked for again at each call until it is found, so `collab init` needs no restart."""
        with self._guard:
            self._project = self._project or Project(self._file, SERVER_CALLER)
            return self._project

    def caller(self, request: IncomingCall) -> Caller:
        only = os.environ.get("COLLAB_TASK") or None
        params = request.context.session.client_params
        # An agent that was started for one piece of work keeps the name under which that was claimed.
        name = (only and self._agent) or request.agent or self._agent
        return bot_caller(name, client=params.client_info.name if params else "", only=only)

    def acting(self, request: IncomingCall) -> tuple[Project, list[str]]:
        """The project as the caller, and what the caller must be told about its name."""
        return self._names.acting_as(self.project(request), self.caller(request))

    def close(self) -> None:
        self._names.close()
