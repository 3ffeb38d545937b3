"""`collab board`."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from collab.errors import CollabError
from collab.project import Project
from collab.render.records import line

from .. import options as o
from .. import output
from ..invocation import current, open_project

if TYPE_CHECKING:
    from collab.render.columns import Filters

_WEB = "In a browser"


def command(
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Keep running, and show every change.")] = False,
    tag: Annotated[str | None, typer.Option("--tag", "-t", help="Only tasks with this tag.")] = None,
    priority: o.Priority = None,
    who: Annotated[
        str | None,
        typer.Option(
            metavar="@NAME", help="Only tasks that they hold or are assigned.", autocompletion=o.complete_name
        ),
    ] = None,
    within: Annotated[
        str | None,
        typer.Option("--in", metavar="ID", help="Within this parent, mission or phase.", autocompletion=o.complete_id),
    ] = None,
    web: Annotated[
        bool, typer.Option("--web", help="Serve a live page on this machine.", rich_help_panel=_WEB)
    ] = False,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Default: any free one.", rich_help_panel=_WEB)
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.", rich_help_panel=_WEB)] = False,
) -> None:
    """Show the tasks as a kanban, in the terminal or in a browser."""
    from collab.render.columns import Filters

    if not web and (port is not None or no_open):
        raise typer.BadParameter("--port and --no-open go with --web")
    project, filters = open_project(), Filters(None, tag, priority, who, within)
    if web:
        from ..web.server import serve

        serve(project, filters, port or 0, open_browser=not no_open)
    elif watch:
        with suppress(KeyboardInterrupt):
            _follow(project.acting_as(project.caller._replace(passive=True)), filters)
    else:
        _show(project, filters)


def _show(project: Project, filters: "Filters") -> None:
    def data() -> Any:
        from collab.render.data import to_json

        board = project.board(**filters._asdict())
        return to_json(board.ledger, board.columns)

    def plain() -> str:
        ledger, found = project.board(**filters._asdict())
        return "\n".join(
            text
            for column in found
            for text in (
                f"{column.label} ({', '.join([str(column.total), *column.shortfalls])})",
                *(f"  {line(ledger, task)}" for task in column.tasks),
            )
        )

    def kanban() -> None:
        from ..kanban import print_board

        print_board(project, filters)

    output.answer(data, plain, kanban)


def _follow(project: Project, filters: "Filters") -> None:
    if output.on_terminal():
        from ..kanban import watch_board

        watch_board(project, filters)
    watcher = project.watch()
    while True:
        try:
            _show(project, filters)
        except CollabError as error:
            output.error(error)
        if not current.json:
            sys.stdout.write("\n")
        sys.stdout.flush()
        watcher.wait(float("inf"))
