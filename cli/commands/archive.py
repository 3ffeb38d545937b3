"""`collab archive`."""

from typing import Annotated

import typer

from .. import output
from ..invocation import current, open_project


def command(
    before: Annotated[
        str | None,
        typer.Option("--before", "-b", metavar="WHEN", help="Only those older than a date, or an age such as 30d."),
    ] = None,
    status: Annotated[
        list[str] | None, typer.Option("--status", "-s", help="Only those with this status, such as done.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would move, and change nothing.")] = False,
) -> None:
    """Move finished records to COLLAB.archive.md. They still satisfy dependencies and answer `show`.

    They cannot be changed there, and `undo` does not bring them back; `reopen` brings back a task.
    """
    result = open_project().archive(before=before, statuses=status or (), dry_run=dry_run)
    output.outcome(result if current.json or dry_run else result._replace(concerned=()), batch=True)
