"""`collab log`."""

from typing import Annotated

import typer

from collab.render.data import to_json
from collab.render.records import entry_line

from .. import options as o
from .. import output
from ..invocation import open_project


def command(
    id: o.OptionalId = None,
    task: Annotated[str | None, typer.Option(metavar="ID", help="The same as the argument.", hidden=True)] = None,
    agent: Annotated[
        str | None,
        typer.Option(
            "--agent", "--by", "-a", metavar="@NAME", help="Only what they did.", autocompletion=o.complete_name
        ),
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="A date, a time, or a span such as 2h.")] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="The end of the period, written like --since.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            "--limit", "-l", min=0, metavar="N", help="Show the latest N; 0 for all. Default: 50 on a terminal."
        ),
    ] = None,
    refused: Annotated[bool, typer.Option("--refused", help="Show the calls that were refused in this clone.")] = False,
) -> None:
    """Show what happened, oldest first."""
    project = open_project()
    limit = 50 if limit is None and output.on_terminal() else limit
    if refused:
        calls = project.refusals(id=id or task, agent=agent, since=since, until=until)[-(limit or 0) :]
        from collab.render.calls import refusal_line

        output.answer(lambda: to_json(project.ledger(), calls), lambda: "\n".join(map(refusal_line, calls)))
    else:
        events = project.log(id=id or task, agent=agent, since=since, until=until, limit=limit)
        output.answer(lambda: to_json(project.ledger(), events), lambda: "\n".join(map(entry_line, events)))
