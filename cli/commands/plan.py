"""`collab plan`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .. import options as o
from .. import output
from ..invocation import open_project

app = typer.Typer(help="Make a plan from a requirements document, and steer its phases.")

PlanId = Annotated[
    str | None, typer.Argument(metavar="[PLAN]", help="Needed only if several are open.", autocompletion=o.complete_id)
]
Before = Annotated[str | None, typer.Option(metavar="PHASE", help="Put it before this phase.")]
After = Annotated[str | None, typer.Option(metavar="PHASE", help="Put it after this phase.")]
Criteria = Annotated[
    list[str] | None, typer.Option("--criterion", "-c", metavar="TEXT", help="Checked at its end. Repeatable.")
]


@app.command()
def create(
    document: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Default: PROJECT_REQUIREMENTS.md, beside the ledger.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and write nothing.")] = False,
) -> None:
    """Make phases and tasks from a Markdown document. Run it again when the document has changed."""
    from collab.render.data import to_json
    from collab.render.plans import planned_text

    result = open_project().plan(document and document.absolute(), dry_run=dry_run)
    output.answer(
        lambda: to_json(result.ledger, result) | {"dry_run": dry_run}, lambda: planned_text(result, dry_run=dry_run)
    )


@app.command()
def show(
    id: PlanId = None, all: Annotated[bool, typer.Option("--all", help="List the tasks of every phase.")] = False
) -> None:
    """Show the phases in order, with the tasks of the open one."""
    from collab.model import indexes
    from collab.operations.plans.phases import show_plan
    from collab.render.data import record_json
    from collab.render.plans import plan_text
    from collab.render.records import state_of

    view = open_project().query(lambda ctx: show_plan(ctx, id))
    ledger = view.ledger

    def data() -> Any:
        phases = [
            record_json(ledger, phase)
            | {"state": state_of(ledger, phase), "tasks": [task.id for task in indexes.members(ledger, phase.key)]}
            for phase in view.phases
        ]
        return record_json(ledger, view.plan) | {"phases": phases, "current": view.current and view.current.id}

    output.answer(data, lambda: plan_text(view, all_tasks=all))


@app.command()
def advance(
    id: PlanId = None,
    skip: Annotated[bool, typer.Option("--skip", help="Skip its unfinished tasks.")] = False,
    note: o.Note = None,
) -> None:
    """Close the open phase now. Its unfinished tasks go along to the next."""
    from collab.operations.plans import phases

    text = o.note_text(note)
    output.outcome(open_project().transact(lambda ctx: phases.advance(ctx, id, skip=skip, note=text), "plan"))


@app.command()
def edit(
    id: Annotated[
        str | None,
        typer.Argument(metavar="[PHASE]", help="Such as PHASE-002, or just 2.", autocompletion=o.complete_id),
    ] = None,
    add: Annotated[
        str | None, typer.Option(metavar="TITLE", help="Add a phase; to the plan named, if several.")
    ] = None,
    title: Annotated[str | None, typer.Option(help="A new title.")] = None,
    description: o.Description = None,
    criteria: Criteria = None,
    before: Before = None,
    after: After = None,
    skip: Annotated[bool, typer.Option("--skip", help="Leave it out, with its unfinished tasks.")] = False,
    reopen: Annotated[bool, typer.Option("--reopen", help="Take back a skip or an advance.")] = False,
    note: o.Note = None,
) -> None:
    """Add, change, move, skip or reopen a phase."""
    from collab.operations.plans import phases

    changes = o.given(description=o.long_text(description), criteria=criteria, before=before, after=after)
    text = o.note_text(note)
    if add is not None:
        if skip or reopen or title:
            raise typer.BadParameter("--add goes without --title, --skip and --reopen")
        result = open_project().transact(lambda ctx: phases.add_phase(ctx, add, plan=id, note=text, **changes), "plan")
    elif id is None:
        raise typer.BadParameter("name a phase, or give --add")
    elif skip or reopen:
        if changes or title or (skip and reopen):
            raise typer.BadParameter("--skip and --reopen go with no other change")
        verb = phases.skip_phase if skip else phases.reopen_phase
        result = open_project().transact(lambda ctx: verb(ctx, id, note=text), "plan", id)
    else:
        changes |= {"title": title, "note": text}
        result = open_project().transact(lambda ctx: phases.edit_phase(ctx, id, **changes), "plan", id)
    output.outcome(result)


@app.command()
def pause(id: PlanId = None, note: o.Note = None) -> None:
    """Start no more of the plan's tasks."""
    _set_status(id, "paused", note)


@app.command()
def resume(id: PlanId = None, note: o.Note = None) -> None:
    """Go on with a paused plan."""
    _set_status(id, "active", note)


@app.command()
def cancel(id: PlanId = None, note: o.Note = None) -> None:
    """End the plan, and skip its unfinished tasks."""
    _set_status(id, "cancelled", note)


def _set_status(id: str | None, status: str, note: str | None) -> None:
    from collab.operations.plans.phases import set_plan_status

    text = o.note_text(note)
    output.outcome(open_project().transact(lambda ctx: set_plan_status(ctx, id, status, note=text), "plan"))
