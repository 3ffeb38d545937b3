"""`collab ticket`."""

from typing import Annotated

import typer

from collab import Ticket

from .. import options as o
from .. import output
from ..invocation import open_project
from ..record_options import (
    AssignedTo,
    Criteria,
    DependsOn,
    Files,
    InMission,
    NeedsApproval,
    Values,
    taking,
    ticket_values,
)

app = typer.Typer(
    help="Report tickets, and turn them into tasks. They are bugs, enhancements, tech debt or implementation plans."
)

_TYPES = "bug, enhancement, tech_debt or implementation_plan"

TicketId = Annotated[str, typer.Argument(metavar="ID", help="Such as BUG-001.", autocompletion=o.complete_id)]
Title = Annotated[str | None, typer.Option(metavar="TEXT", help="Another title.")]


@app.command()
@taking(ticket_values)
def add(
    *,
    title: Annotated[str, typer.Argument(help="What is reported.")],
    agent: o.Who = None,
    type: Annotated[str, typer.Option(help=f"{_TYPES}.")] = "bug",
    criteria: Criteria = None,
    values: Values,
) -> None:
    """Report something. It is not work until it is promoted.

    For example: `collab ticket add "Login fails on Safari" --type bug --severity critical`
    """
    output.outcome(open_project(agent).ticket(type, title, values, criteria=criteria))


@app.command("list")
def list_tickets(
    type: Annotated[str | None, typer.Option(help=f"{_TYPES}.")] = None,
    status: Annotated[
        list[str] | None, typer.Option("--status", "-s", help="open, in_progress, resolved or closed.")
    ] = None,
    priority: o.Priority = None,
    tag: Annotated[str | None, typer.Option("--tag", "-t", help="With this tag.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="On a terminal, show finished tickets too.")] = False,
) -> None:
    """List tickets."""
    found = open_project().tickets(type=type, status=o.joined(status), priority=priority, tag=tag)
    output.records(
        found.ledger, found, fold=not (everything or status), empty="No tickets. `collab ticket add` adds one."
    )


@app.command()
@taking(ticket_values)
def edit(
    *,
    id: TicketId,
    agent: o.Who = None,
    title: Title = None,
    status: Annotated[str | None, typer.Option("--status", "-s", help="open, in_progress, resolved or closed.")] = None,
    note: o.Note = None,
    criteria: Criteria = None,
    values: Values,
) -> None:
    """Change what you name of a ticket. An empty value clears a field."""
    project = open_project(agent)
    ticket = project.ledger().find_as(Ticket, id)
    values |= o.given(title=title, status=status, criteria=criteria)
    output.outcome(project.edit(ticket.id, values, note=o.note_text(note)))


@app.command()
def promote(
    id: TicketId,
    agent: o.Who = None,
    title: Title = None,
    priority: o.Priority = None,
    criteria: Criteria = None,
    assigned_to: AssignedTo = None,
    depends_on: DependsOn = None,
    mission: InMission = None,
    files: Files = None,
    needs_approval: NeedsApproval = None,
) -> None:
    """Make a task from a ticket. Finishing the task resolves the ticket."""
    values = o.given(
        title=title,
        priority=priority,
        criteria=criteria,
        assigned_to=assigned_to,
        depends_on=o.joined(depends_on),
        mission=mission,
        files=o.joined(files),
        needs_approval=o.joined(needs_approval),
    )
    output.outcome(open_project(agent).promote(id, values))
