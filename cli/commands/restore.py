"""`collab restore`."""

from typing import Annotated

import typer

from collab.render.plain import one_line

from .. import output
from ..invocation import open_project


def command(
    force: Annotated[
        bool, typer.Option("--force", "-f", help="Also replace a damaged file, which is kept as a .bak file.")
    ] = False,
) -> None:
    """Rewrite the file if it is missing or out of date."""
    project = open_project()
    done = project.restore(force=force)
    message = "\n".join(map(one_line, done)) or "Nothing to restore."
    output.answer(lambda: {"file": str(project.path), "restored": bool(done), "message": message}, lambda: message)
