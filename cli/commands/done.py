"""`collab done`."""

from typing import Annotated

import typer

from .. import options as o
from .. import output
from ..invocation import open_project


def command(
    id: o.OptionalId = None,
    agent: o.Who = None,
    note: Annotated[
        str | None,
        typer.Option("--note", "--summary", "-n", metavar="TEXT", help="What was done; - reads standard input."),
    ] = None,
    note_file: o.NoteFile = None,
    check: o.Check = None,
    files: Annotated[list[str] | None, typer.Option(metavar="PATHS", help="The files that changed.")] = None,
    tests: Annotated[str, typer.Option(metavar="TEXT", help="The test results.")] = "",
    sha: Annotated[str, typer.Option(metavar="COMMIT", help="The commit that has the work.")] = "",
    outcome: Annotated[str | None, typer.Option(help="succeeded or failed.")] = None,
    review: Annotated[bool, typer.Option("--review", help="Send it to review, even if none is required.")] = False,
    actual_hours: Annotated[str | None, typer.Option(metavar="HOURS", help="The time that it took.")] = None,
    force: o.Force = False,
    skip_workflow: Annotated[bool, typer.Option("--skip-workflow", hidden=True)] = False,
) -> None:
    """Finish a task: the one that you hold, if no ID is given. Names the tasks that this frees."""
    id, agent = o.id_and_agent(id, agent)
    result = open_project(agent).done(
        id,
        note=o.note_text(note, note_file),
        check=check or (),
        files=files or (),
        tests=tests,
        commit=sha,
        outcome=outcome,
        review=review,
        actual_hours=actual_hours,
        force=force,
    )
    output.outcome(result)
