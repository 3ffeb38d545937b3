"""`collab add`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from collab.errors import Invalid

from .. import options as o
from .. import output
from ..invocation import open_project
from ..record_options import MORE, Criteria, Values, taking, task_values

if TYPE_CHECKING:
    from collab import NewTask


@taking(task_values)
def command(
    *,
    title: Annotated[str | None, typer.Argument(help="What is to be done.")] = None,
    agent: o.Who = None,
    criteria: Criteria = None,
    values: Values,
    id: Annotated[str | None, typer.Option(help="An ID of your own, such as KAN-002.")] = None,
    status: Annotated[str | None, typer.Option("--status", "-s", help="todo, or backlog to park it.")] = None,
    review: Annotated[bool, typer.Option("--review", help="It needs a review.")] = False,
    qa: Annotated[bool, typer.Option("--qa", help="It needs QA's test, and then a review.")] = False,
    batch: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Add a JSON list of tasks, all or nothing; - reads standard input."),
    ] = None,
    allow_duplicate: Annotated[
        bool, typer.Option("--allow-duplicate", help="Add it even if a task has this title.")
    ] = False,
    mission_criteria: Annotated[
        list[str] | None,
        typer.Option(
            "--mission-criterion", metavar="TEXT", help="For the mission that you are planning.", rich_help_panel=MORE
        ),
    ] = None,
) -> None:
    """Add a task, or a batch of them.

    For example: `collab add "Build auth" -p high -t backend --depends-on TASK-001`
    """
    if (title is None) == (batch is None):
        raise typer.BadParameter("give a title, or --batch")
    values |= o.given(id=id, criteria=criteria, status=status)
    if qa or review:
        values["review"] = "qa" if qa else "required"
    tasks = _read_batch(batch) if title is None else title
    added = open_project(agent).add(
        tasks, allow_duplicate=allow_duplicate, mission_criteria=mission_criteria or (), **values
    )
    output.outcome(added, batch=title is None)


def _read_batch(path: Path | None) -> "list[NewTask]":
    import json

    hint = 'write a list such as [{"title": "Schema"}, {"title": "API", "depends_on": ["Schema"]}]'
    try:
        tasks = json.loads(o.long_text(None, path) or "", parse_float=str)  # So that 1.10 does not become 1.1.
    except (ValueError, RecursionError) as error:
        raise Invalid("bad-batch", f"the batch is not JSON: {error}", hint) from None
    if not isinstance(tasks, list):
        raise Invalid("bad-batch", "the batch is not a list", hint)
    return tasks
