"""`collab setup`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from collab.render.plain import safe

from .. import output
from ..invocation import open_project

if TYPE_CHECKING:
    from collab import Setup

_DONE = {"create": "created", "update": "updated", "delete": "deleted", "keep": "unchanged"}


def complete_client(incomplete: str) -> list[str]:
    from collab.clients.presets import clients

    return [name for name in (*clients(), "git") if name.startswith(incomplete)]


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[CLIENT]...",
            help="claude, codex, gemini, cursor, vscode, opencode, antigravity, claude-desktop; or git.",
            autocompletion=complete_client,
        ),
    ] = None,
    agent: Annotated[
        str | None, typer.Option("--agent", "--name", metavar="@NAME", help="The name that the client works under.")
    ] = None,
    hooks: Annotated[
        bool, typer.Option("--hooks", help="Brief the agent when it starts, and prompt it if it stops too soon.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Remove all that setup added.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes, and write nothing.")] = False,
) -> None:
    """Connect agent clients to this project. With no name, those that are installed.

    Adds the MCP server, a short block of instructions, and a rule against `collab approve`. Everything else in
    those files stays. `collab setup git` installs the merge driver in this clone.
    """
    project = open_project()
    result = project.setup(names, agent=agent, hooks=hooks, remove=remove, dry_run=dry_run)
    folder = (project.location.copy or project.path).parent
    output.answer(lambda: _data(result, dry_run), lambda: _text(result, folder, dry_run))


def _data(result: "Setup", dry_run: bool) -> dict[str, Any]:
    return {
        "agents": {client: f"@{name}" for client, name in result.agents.items()},
        "files": [{"path": str(change.path), "action": change.action} for change in result.changes],
        "git": result.git,
        "notes": result.notes,
        "dry_run": dry_run,
    }


def _text(result: "Setup", folder: Path, dry_run: bool) -> str:
    lines = list(result.git)
    for change in result.changes:
        name = str(change.path.relative_to(folder) if change.path.is_relative_to(folder) else change.path)
        if dry_run and change.action != "keep":
            lines += [f"would {change.action} {name}", change.diff()]
        else:
            lines.append(f"{_DONE[change.action]:<9} {name}")
    if not dry_run:
        lines += [f"{client} works as @{name}." for client, name in result.agents.items()]
    lines += result.notes
    if result.agents and not dry_run:
        lines.append("`collab doctor` tries the connection.")
    return safe("\n".join(lines) or "There is nothing to change.")
