"""`collab init`."""

import sys
from typing import Annotated

import typer

import collab
from collab.render.plain import one_line

from .. import output
from ..invocation import current


def command(
    name: Annotated[str | None, typer.Option("--name", "-n", help="The project's name. Default: the folder's.")] = None,
    team: Annotated[
        str | None,
        typer.Option(metavar="ROLE=@NAME,...", help="Such as cto=@gemini,developer=@claude. Makes review required."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", "-f", help="Start afresh; the old ledger is kept as a .bak file.")
    ] = False,
    own_branch: Annotated[
        bool | None,
        typer.Option(
            "--own-branch/--with-code",
            help="Where to commit the ledger. Default: ask; in a script, with the code.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Create COLLAB.md in this folder."""
    if own_branch is None:
        own_branch = _asks_for_own_branch(force)
    project = collab.init(current.file, name=name, team=team, force=force, own_branch=own_branch)
    ledger = project.ledger()
    lines = [f"Created {project.path} with {', '.join(ledger.agents)}."]
    if own_branch:
        lines.append(f"Commit .gitignore. `collab sync --push` commits the ledger on {project.location.branch}.")
    if above := project.shadowed_ledger():
        lines.append(f"Commands in this folder now use it in place of {above}.")
    lines.append('Next: `collab add "Your first task"`, and `collab setup` to connect your agents.')
    output.answer(
        lambda: {"file": str(project.path), "project": ledger.settings.project, "agents": list(ledger.agents)},
        lambda: "\n".join(map(one_line, lines)),
    )


def _asks_for_own_branch(force: bool) -> bool:
    is_interactive = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() and not current.json
    recommended = collab.recommends_own_branch(current.file, force=force) if is_interactive else None
    if recommended is None:
        return False
    why = "Recommended for feature branches and pull requests" if recommended else "It suits feature branches"
    return typer.confirm(f"Commit the ledger on a branch of its own? {why}.", default=recommended)
