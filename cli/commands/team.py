"""`collab team`."""

from typing import Annotated

import typer

from collab.render.overview import member_line
from collab.render.plain import one_line

from .. import output
from ..invocation import open_project


def command(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A team of the front matter, reversed, or default.")
    ] = None,
) -> None:
    """Show the team, or switch to another. `reversed` swaps CTO and developer."""
    project = open_project()
    if name:
        project.team(name)
    ledger, members = project.ledger(), project.agents()
    team, known = ledger.settings.team, project.teams()

    def data() -> object:
        from collab.render.data import to_json

        return {"team": team, "teams": known, "agents": to_json(ledger, members, whole=False)}

    head = f"The team is {team}. Teams: {', '.join(known)}."
    output.answer(data, lambda: "\n".join(map(one_line, [head, *map(member_line, members)])))
