"""The names under which a server's callers work."""

import threading
from pathlib import Path

from collab.api.identity import client_name
from collab.project import Project
from collab.rules.roles import Caller, check_name
from collab.store.local.name_locks import NameLocks


def bot_caller(name: str | None, *, client: str, only: str | None = None) -> Caller:
    """The bot with this name; without one, the usual bot of the MCP client that calls itself `client`.

    `only` is the one record that the agent was started for.
    """
    return Caller(check_name(name or client_name(client)), bots_only=True, only=only)


class HeldNames:
    """The agent names that one server has locked, so that two sessions never work under one name.

    Turn `exit_shortens_leases` off for agents that outlive the server.
    """

    def __init__(self, *, exit_shortens_leases: bool = True) -> None:
        self._exit_shortens_leases = exit_shortens_leases
        self._locks: dict[Path, NameLocks] = {}
        self._renamed: set[str] = set()
        self._guard = threading.Lock()

    def acting_as(self, project: Project, caller: Caller) -> tuple[Project, list[str]]:
        """Return the project as the caller, and any notice about the caller's name.

        If another server has locked the name, the caller gets the next free one, such as `@claude-2`.
        """
        if caller.only:  # Its work was claimed under that name.
            return project.acting_as(caller), []
        with self._guard:
            locks = self._locks.setdefault(
                project.path, NameLocks(project.location, exit_shortens_leases=self._exit_shortens_leases)
            )
        project = project.with_session(project.session.with_name_lock(locks, caller))
        name = project.caller.name
        if name == caller.name or name in self._renamed:
            return project, []
        self._renamed.add(name)
        return project, [f"Another window works as {caller.name}, so you are {name}, with the same roles."]

    def close(self) -> None:
        for locks in self._locks.values():
            locks.close()
