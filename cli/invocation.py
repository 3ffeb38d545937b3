"""The shared options of the command that is running, and the project that they name."""

from contextlib import suppress

import typer

from collab.errors import CollabError
from collab.project import Project

REFUSED, USAGE, NOTHING_TO_DO, NEEDS_PERSON = 1, 2, 3, 4


class Invocation:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.verb = ""
        self.file: str | None = None
        self.agent_name: str | None = None
        self.json = False
        self.plain = False
        self.commit = False
        self.project: Project | None = None

    def note_usage_error(self, error: CollabError) -> None:
        with suppress(CollabError):
            if self.verb and self.verb != "redact":  # That error may quote the secret.
                open_project().note_refusal(self.verb, "", error)


current = Invocation()


def open_project(agent: str | None = None) -> Project:
    """Open the project as the positional `agent`, or else as `--as` says, or else as whoever runs this shell."""
    current.project = Project(current.file, agent or current.agent_name)
    if agent and not agent.startswith("@"):
        from collab import schema

        # A stray word, as in `collab add Fix login`, must not become an agent.
        known = {*current.project.ledger().agents, *schema.CLIENT_NAMES}
        if f"@{agent.lower()}" not in known:
            raise typer.BadParameter(
                f"{agent!r} is no agent. A name starts with @, a title goes in quotes, and a note after -n."
            )
    return current.project
