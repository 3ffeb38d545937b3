"""`collab plan`."""

from pathlib import Path
from typing import Annotated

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
    from collab.render.plans import plan_json, plan_text

    view = open_project().show_plan(id)
    output.answer(lambda: plan_json(view), lambda: plan_text(view, all_tasks=all))


@app.command()
def advance(
    id: PlanId = None,
    skip: Annotated[bool, typer.Option("--skip", help="Skip its unfinished tasks.")] = False,
    note: o.Note = None,
) -> None:
    """Close the open phase now. Its unfinished tasks move to the next."""
    output.outcome(open_project().advance_plan(id, skip=skip, note=o.note_text(note)))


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
    changes = o.given(description=o.long_text(description), criteria=criteria, before=before, after=after)
    text = o.note_text(note)
    if add is not None:
        if skip or reopen or title:
            raise typer.BadParameter("--add cannot be used with --title, --skip or --reopen")
        result = open_project().add_phase(add, plan=id, note=text, **changes)
    elif id is None:
        raise typer.BadParameter("name a phase, or give --add")
    elif skip or reopen:
        if changes or title or (skip and reopen):
            raise typer.BadParameter("--skip and --reopen cannot be used with another change")
        project = open_project()
        result = project.skip_phase(id, note=text) if skip else project.reopen_phase(id, note=text)
    else:
        result = open_project().edit_phase(id, title=title, note=text, **changes)
    output.outcome(result)


@app.command()
def pause(id: PlanId = None, note: o.Note = None) -> None:
    """Start no more of the plan's tasks."""
    output.outcome(open_project().pause_plan(id, note=o.note_text(note)))


@app.command()
def resume(id: PlanId = None, note: o.Note = None) -> None:
    """Go on with a paused plan."""
    output.outcome(open_project().resume_plan(id, note=o.note_text(note)))


@app.command()
def cancel(id: PlanId = None, note: o.Note = None) -> None:
    """End the plan, and skip its unfinished tasks."""
    output.outcome(open_project().cancel_plan(id, note=o.note_text(note)))
