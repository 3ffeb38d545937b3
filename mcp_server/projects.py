"""Serving every ledger under one folder, and reaching several in one call."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from collab.errors import CollabError, Invalid, NotFound, Refused
from collab.project import Project
from collab.serving.workspace import Workspace, ambiguous_id

from .host import SERVER_CALLER, Host, IncomingCall

T = TypeVar("T")


class ProjectsHost(Host):
    """Every tool takes `project`. The folder is looked at in each call, so a new project needs no restart."""

    def __init__(self, folder: str, agent: str | None = None) -> None:
        super().__init__(None, agent)
        self.arguments = {"project": {"type": "string"}}
        self.workspace = Workspace(folder)
        self._projects: dict[str, Project] = {}

    def project(self, request: IncomingCall | None = None) -> Project:
        given = request and request.extra.get("project")
        name = self.workspace.find(str(given) if given else None)
        with self._guard:
            if name not in self._projects:
                self._projects[name] = Project(self.workspace.file(name), SERVER_CALLER)
            return self._projects[name]


class ReachableProjects:
    """The projects that one call can open as its caller: those of a workspace, or else the host's only one."""

    def __init__(self, host: Host, request: IncomingCall) -> None:
        self._host, self._request = host, request
        self._opened: dict[str, Project] = {}
        self._told: list[str] = []
        self._room = 0
        self.workspace = host.workspace if isinstance(host, ProjectsHost) else None
        self.failures: list[str] = []
        """Why `each` left projects out."""

    def names(self) -> list[str]:
        if self.workspace:
            return self.workspace.names()
        project = self._host.project(self._request)
        return [project.ledger().settings.project or project.path.parent.name]

    def find(self, name: str | None) -> str:
        if self.workspace:
            return self.workspace.find(name)
        (own,) = self.names()
        folder = self._host.project(self._request).path.parent.name
        if name and name.strip().casefold() not in (own.casefold(), folder.casefold()):
            hint = f"this server has only {own!r}; `collab-mcp --projects DIR` serves several"
            raise NotFound("unknown-project", f"there is no project {name[:80]!r}", hint)
        return own

    def open(self, name: str | None) -> tuple[str, Project]:
        name = self.find(name)
        if name not in self._opened:
            project, told = self._host.acting(self._request._replace(extra={"project": name}))
            self._opened[name] = project.replying(self._room)
            self._told += told
        return name, self._opened[name]

    def create(self, name: str) -> tuple[str, bool]:
        """The project's name, and whether it is new."""
        if self.workspace:
            if only := self._host.caller(self._request).only:
                raise Refused("not-started-for", f"you were started for {only}", "finish that, and stop")
            return self.workspace.create(name)
        return self.find(name), False

    def each(self, name: str | None, look: Callable[[str, Project], T]) -> Iterator[T]:
        """Look at the named project, else at all. Among several, one that is damaged does not stop the rest."""
        names = [name] if name else self.names()
        for each in names:
            try:
                yield look(*self.open(each))
            except CollabError as error:
                if len(names) == 1 or isinstance(error, Invalid):
                    raise
                self.failures.append(f"{each}: {error.message}")

    def locate(self, id: str, name: str | None = None) -> tuple[str, Project, str]:
        """The project of a full ID such as `shop/TASK-001`, and the ID in its ledger.

        A plain ID will do where only one project has it.
        """
        named, _, id = id.rpartition("/")
        if named and name and self.find(named) != self.find(name):
            raise Invalid("wrong-project", f"{named}/{id} is not in the project {name[:80]}", "give one of the two")
        if name := named or name or self._request.extra.get("project"):
            return *self.open(str(name)), id
        found_in = list(filter(None, self.each(None, lambda name, project: name if project.ledger().get(id) else "")))
        if len(found_in) > 1 or (found_in and self.failures):
            raise ambiguous_id(id, found_in)
        if not found_in and len(self._opened) != 1:
            raise NotFound("unknown-id", f"no project has {id[:80]}", "give the ID as it was shown")
        return *self.open(found_in[0] if found_in else None), id

    def replying(self, room: int) -> "ReachableProjects":
        """As `Project.replying`, for each project that is opened."""
        self._room = room
        return self

    def news(self, room: int, *, reply: str) -> list[str]:
        """Return the news of the first project that has any. The others' news waits for the next call."""
        told: list[str] = []
        for name, project in self._opened.items():
            items = project.news(0 if told else room, reply=reply)
            told += [f"{name}: {item}" if self.workspace else item for item in items]
        return [*self._told, *told]
