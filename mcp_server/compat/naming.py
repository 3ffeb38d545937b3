"""Who calls, in systems whose tools do not all take a name."""

from collections.abc import Container

from collab.project import Project

from ..host import Host, IncomingCall


class LastNamed:
    """A call without a name acts as the agent that one of `tools` named last. Over HTTP the token decides."""

    def __init__(self, tools: Container[str]) -> None:
        self._tools = tools
        self._name: str | None = None

    def enter(self, host: Host, request: IncomingCall) -> tuple[Project, list[str]]:
        if request.context.request is not None:
            return host.acting(request)
        acting = host.acting(request._replace(agent=request.agent or self._name))
        if request.agent and request.tool and request.tool.name in self._tools:
            self._name = request.agent
        return acting
