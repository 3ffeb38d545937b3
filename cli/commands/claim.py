"""`collab claim`."""

from typing import Annotated

import typer

from .. import options as o
from .. import output
from ..invocation import NOTHING_TO_DO, open_project


def command(
    id: o.OptionalId = None,
    agent: o.Who = None,
    reserve: Annotated[bool, typer.Option("--reserve", help="Only reserve it; a second claim starts it.")] = False,
    lease: o.LeaseSeconds = None,
    note: o.Note = None,
    force: o.Force = False,
) -> None:
    """Take a ready task and start it. Without an ID, list those that you could take."""
    id, agent = o.id_and_agent(id, agent)
    project = open_project(agent)
    if id is None:
        candidates = project.candidates()
        output.records(candidates.ledger, candidates, empty="No task is ready for you. `collab next --peek` says why.")
        raise typer.Exit(0 if candidates else NOTHING_TO_DO)
    output.outcome(project.claim(id, reserve=reserve, lease=lease, note=o.note_text(note), force=force))
