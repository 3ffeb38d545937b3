"""`collab next`."""

from typing import Annotated

import typer

from .. import options as o
from .. import output
from ..invocation import NOTHING_TO_DO, open_project


def command(
    agent: o.Who = None,
    peek: Annotated[bool, typer.Option("--peek", help="Only say what is next; claim nothing.")] = False,
    wait: Annotated[float, typer.Option(metavar="SECONDS", min=0, help="Wait up to this long for work.")] = 0,
    reserve: Annotated[bool, typer.Option("--reserve", help="Reserve a task without starting it.")] = False,
    lease: o.LeaseSeconds = None,
) -> None:
    """Take the most useful piece of work, or go on with what you hold.

    Tasks come by priority, then by how much they unblock, then by age. Exits 3, and says why, if there is none.
    """
    found = open_project(agent).next(peek=peek, wait=wait, lease=lease, reserve=reserve)
    output.outcome(found)
    if found.record is None:
        raise typer.Exit(NOTHING_TO_DO)
