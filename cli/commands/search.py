"""`collab search`."""

from typing import Annotated

import typer

from .. import options as o
from .. import output
from ..invocation import open_project


def command(
    words: Annotated[list[str], typer.Argument(metavar="WORDS", help="Case, accents and endings do not matter.")],
    kind: Annotated[str | None, typer.Option(help="task, mission, plan, phase, ticket, question or memory.")] = None,
    status: Annotated[list[str] | None, typer.Option("--status", "-s", help="Statuses; or open.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            "--limit", "-l", min=0, metavar="N", help="Show the best N; 0 for all. Default: 20 on a terminal."
        ),
    ] = None,
) -> None:
    """Search every record and the archive, the best match first."""
    found = open_project().search(" ".join(words), kind=kind, status=o.joined(status))
    limit = 20 if limit is None and output.on_terminal() else limit
    shown = found[: limit or None]
    output.records(found.ledger, shown)
    if len(shown) < len(found) and output.on_terminal():
        output.text(f"The best {len(shown):,} of {len(found):,}; --limit 0 shows all.")
