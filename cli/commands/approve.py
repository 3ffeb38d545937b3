"""`collab approve`."""

from typing import Annotated

import typer

from .. import options as o
from .. import output
from ..invocation import open_project


def command(
    id: o.Id,
    by: o.By = None,
    note: o.Note = None,
    withdraw: Annotated[
        bool, typer.Option("--withdraw", help="Take the approval back. Bots stop, and the task waits for a new one.")
    ] = False,
) -> None:
    """As a person, allow a task's sensitive actions. Use a terminal of your own.

    A later change to its title, description or actions voids the approval.
    """
    output.outcome(open_project().approve(id, by=by, note=o.note_text(note), withdraw=withdraw))
