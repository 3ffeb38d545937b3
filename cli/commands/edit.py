"""`collab edit`."""

from typing import Annotated, Any

import typer

from collab.compat.tick import reason_or_none

from .. import options as o
from .. import output
from ..invocation import open_project
from ..record_options import MORE, Values, taking, task_values


def _list_change(help: str) -> Any:
    return typer.Option(metavar="A,B", help=help, rich_help_panel="Change a list without replacing it")


@taking(task_values)
def command(
    *,
    id: o.Id,
    agent: o.Who = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="A new title.")] = None,
    status: Annotated[
        str | None,
        typer.Option("--status", "-s", help="backlog, todo, in_progress, review, blocked, done or cancelled."),
    ] = None,
    values: Values,
    check: o.Check = None,
    uncheck: Annotated[list[str] | None, typer.Option(metavar="N", help="Untick criteria.")] = None,
    add_criteria: Annotated[
        list[str] | None, typer.Option("--criterion", "-c", metavar="TEXT", help="Add an acceptance criterion.")
    ] = None,
    criteria: Annotated[
        list[str] | None,
        typer.Option("--set-criteria", metavar="TEXT", help="Replace the criteria; repeat it for each."),
    ] = None,
    review: Annotated[str | None, typer.Option(metavar="LEVEL", help="required, or qa for a test first.")] = None,
    clear: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Empty these fields, custom ones too.")] = None,
    note: o.Note = None,
    force: o.Force = False,
    add_tags: Annotated[list[str] | None, _list_change("Add tags.")] = None,
    remove_tags: Annotated[list[str] | None, _list_change("Remove tags.")] = None,
    add_depends_on: Annotated[list[str] | None, _list_change("Add dependencies.")] = None,
    remove_depends_on: Annotated[list[str] | None, _list_change("Remove dependencies.")] = None,
    actual_hours: Annotated[
        str | None, typer.Option(metavar="HOURS", help="The time that it took.", rich_help_panel=MORE)
    ] = None,
) -> None:
    """Change the fields that you name, and nothing else. A list is replaced; an empty value clears."""
    values |= o.given(title=title, status=status, review=review, actual_hours=actual_hours)
    values |= o.given(criteria=criteria, add_criteria=add_criteria, check=check, uncheck=uncheck)
    values |= o.given(clear=o.joined(clear))
    values |= o.given(add_tags=o.joined(add_tags), remove_tags=o.joined(remove_tags))
    values |= o.given(add_depends_on=o.joined(add_depends_on), remove_depends_on=o.joined(remove_depends_on))
    output.outcome(open_project(agent).edit(id, note=reason_or_none(status, o.note_text(note)), force=force, **values))
