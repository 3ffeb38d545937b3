"""`collab delete`."""

from typing import Annotated

import typer

from .. import options as o
from .. import output
from ..invocation import open_project


def command(
    id: o.Id,
    agent: o.Who = None,
    force: Annotated[
        bool,
        typer.Option("--force", "-f", help="Delete it even if others link to it, or, as a person, if it is held."),
    ] = False,
) -> None:
    """Remove a record. Its ID is never used again."""
    output.outcome(open_project(agent).delete(id, force=force))
