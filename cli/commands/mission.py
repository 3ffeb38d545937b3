"""`collab mission`."""

from typing import Annotated, Any

import typer

from .. import options as o
from .. import output
from ..invocation import open_project

app = typer.Typer(help="List, show and steer missions.")

Id = Annotated[str, typer.Argument(metavar="ID", help="Such as MISSION-002, or just 2.", autocompletion=o.complete_id)]


@app.command("list")
def list_missions(
    all: Annotated[bool, typer.Option("--all", help="Finished ones too, on a terminal.")] = False,
) -> None:
    """Show the missions, with their progress."""
    from collab.render.data import record_json
    from collab.render.overview import group_line

    missions = open_project().list(kind="mission", status="all")
    ledger = missions.ledger

    def plain() -> str:
        shown = [each for each in missions if all or not each.finished or not output.on_terminal()]
        lines = [group_line(ledger, each) for each in shown]
        if folded := len(missions) - len(shown):
            lines.append(f"{folded:,} finished; --all shows them.")
        return "\n".join(lines) or "There are no missions. `collab start` opens one."

    output.answer(lambda: [record_json(ledger, each) for each in missions], plain)


@app.command()
def show(id: Id) -> None:
    """Show a mission with its criteria, history and tasks."""
    from collab.render.data import record_json
    from collab.render.plans import mission_text

    ledger, mission, tasks = open_project().show_mission(id)

    def data() -> Any:
        return record_json(ledger, mission) | {"tasks": [record_json(ledger, task) for task in tasks]}

    output.answer(data, lambda: mission_text(ledger, mission))


@app.command()
def pause(id: Id, note: o.Note = None) -> None:
    """Start no more of its tasks. Those that have begun can be finished."""
    output.outcome(open_project().pause_mission(id, note=o.note_text(note)))


@app.command()
def resume(id: Id, note: o.Note = None) -> None:
    """Go on with a paused mission. After its iteration limit, it gets as many iterations again."""
    output.outcome(open_project().resume_mission(id, note=o.note_text(note)))


@app.command()
def cancel(id: Id, note: o.Note = None) -> None:
    """End a mission, and cancel its unfinished tasks."""
    output.outcome(open_project().cancel_mission(id, note=o.note_text(note)))
