"""`collab list`."""

from typing import Annotated, Literal

import typer

from collab.render.records import line

from .. import options as o
from .. import output
from ..invocation import current, open_project


def command(
    status: Annotated[
        list[str] | None, typer.Option("--status", "-s", help="Statuses; or open, ready or waiting.")
    ] = None,
    priority: o.Priority = None,
    assigned_to: Annotated[
        str | None,
        typer.Option("--assigned-to", "-a", metavar="@NAME", help="Assigned to them.", autocompletion=o.complete_name),
    ] = None,
    claimed_by: Annotated[
        str | None,
        typer.Option("--claimed-by", "-c", metavar="@NAME", help="Held by them.", autocompletion=o.complete_name),
    ] = None,
    tag: Annotated[str | None, typer.Option("--tag", "-t", help="With this tag.")] = None,
    ready: Annotated[bool, typer.Option("--ready", help="Only tasks that can be started.")] = False,
    blocked: Annotated[
        bool, typer.Option("--blocked", "-b", help="Only tasks that are blocked, or wait for something.")
    ] = False,
    within: Annotated[
        str | None,
        typer.Option(
            "--in",
            metavar="ID",
            help="Within this parent, mission or phase.",
            autocompletion=o.complete_id,
        ),
    ] = None,
    kind: Annotated[
        str | None, typer.Option(help="task, mission, plan, phase, ticket, question, memory or all.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="On a terminal, show finished records too.")] = False,
    layout: Annotated[
        Literal["table", "wide", "compact", "oneline", "ids"],
        typer.Option("--format", "-f", help="table, oneline or ids."),
    ] = "table",
    no_group: Annotated[bool, typer.Option("--no-group", hidden=True)] = False,  # Tick's; nothing is grouped here.
) -> None:
    """List tasks, in the file's order."""
    project, statuses = open_project(), o.joined(status)
    states = [state for state, is_wanted in (("ready", ready), ("waiting", blocked)) if is_wanted]
    found = project.list(
        kind=kind,
        status=statuses or states,
        priority=priority,
        tag=tag,
        assigned_to=assigned_to,
        claimed_by=claimed_by,
        within=within,
    )
    ledger, records = found.ledger, found.records
    if statuses and states:
        in_state = {each.key for each in project.list(kind=kind, status=states)}
        records = [each for each in records if each.key in in_state]
    if layout == "ids" and not current.json:
        output.text("\n".join(record.id for record in records))
    elif layout in ("oneline", "compact") and not current.json:
        output.text("\n".join(line(ledger, record) for record in records))
    else:
        output.records(
            ledger, records, fold=not (everything or statuses), empty="Nothing matches. `collab add` adds a task."
        )
    output.point_to_unlisted(project)
