"""`collab agent`."""

from typing import Annotated, Any

import typer

from collab.render.data import to_json
from collab.render.outcomes import outcome_text
from collab.render.overview import seen_line

from .. import options as o
from .. import output
from ..invocation import open_project

app = typer.Typer(help="Register and list agents.")


@app.command()
def register(
    name: Annotated[str, typer.Argument(metavar="@NAME", autocompletion=o.complete_name)],
    type: Annotated[
        str | None, typer.Option("--type", "-t", help="human or bot. A new agent is human if a person registers it.")
    ] = None,
    roles: Annotated[
        list[str] | None, typer.Option("--roles", "--role", "-r", metavar="A,B", help="Default: developer.")
    ] = None,
    capabilities: Annotated[
        list[str] | None, typer.Option("--capabilities", "-c", metavar="A,B", help="Such as python,sql.")
    ] = None,
    status: Annotated[str | None, typer.Option("--status", "-s", help="working, idle or offline.")] = None,
) -> None:
    """List an agent in the ledger, or change what you name of one that is listed."""
    project = open_project()
    result = project.register(
        name, type=type, roles=o.joined(roles), capabilities=o.joined(capabilities), status=status, like_caller=True
    )
    output.answer(lambda: to_json(result.ledger, project.agent(name), whole=False), lambda: outcome_text(result))


@app.command("list")
def list_agents(
    status: Annotated[str | None, typer.Option("--status", "-s", help="working, idle or offline.")] = None,
    type: Annotated[str | None, typer.Option("--type", "-t", help="human or bot.")] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Also say when each was last seen.")] = False,
) -> None:
    """Show the agents, and what each is doing."""
    project = open_project()
    members = project.agents(status=status, type=type)
    seen = project.last_seen() if verbose else {}

    def data() -> Any:
        rows = [each._asdict() | ({"last_seen": seen.get(each.name)} if verbose else {}) for each in members]
        return to_json(project.ledger(), rows, whole=False)

    def plain() -> str:
        return "\n".join(seen_line(each, seen.get(each.name)) for each in members)

    def rich() -> None:
        from ..tables import print_members

        print_members(members)

    output.answer(data, plain, None if verbose else rich)
