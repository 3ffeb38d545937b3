"""What `collab run` shows: a line for each event and, on a terminal, a live table of the agents below them."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from collab import Activity, RunEvent, RunLog, RunPreview
from collab.runner.wording import (
    activity_row,
    event_line,
    preview_json,
    preview_text,
    run_log_json,
    run_log_text,
    total_lines,
)

from . import output
from .invocation import current

if TYPE_CHECKING:
    from rich.live import Live

_STYLES = {"merged": "green", "failed": "red", "asked": "bold red", "ended": "bold", "note": "dim"}
_STYLES |= dict.fromkeys(("postponed", "returned"), "yellow")


class LiveDisplay:
    """Shows a run as it goes on. With --json the lines go to standard error, and the JSON is printed at the end."""

    def __init__(self) -> None:
        self._live: Live | None = None
        self._rows: list[list[str]] = []

    def __enter__(self) -> Self:
        if output.on_terminal():
            from rich.live import Live

            from .tables import console

            self._live = Live(console=console(), auto_refresh=False, transient=True)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def print_event(self, event: RunEvent) -> None:
        stream = sys.stderr if current.json else sys.stdout
        try:
            if self._live:
                self._live.console.print(event_line(event), style=_STYLES.get(event.kind), soft_wrap=True)
            else:
                print(event_line(event), file=stream, flush=True)
        except OSError:  # The reader has gone, which is no reason to abandon the agents.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

    def show_activities(self, activities: Sequence[Activity]) -> None:
        rows = [activity_row(each) for each in activities] if self._live else []
        if self._live and rows != self._rows:
            from rich.padding import Padding
            from rich.text import Text

            from .tables import table

            self._rows = rows
            cells = [[Text(cell, "cyan" if row[2] else "dim") for cell in row] for row in rows]
            grid = table("Agent", "Doing", "ID", "Title", "Time", "Cost", rows=cells)
            self._live.update(Padding(grid, (1, 0, 0, 0)), refresh=True)


def show_end(log: RunLog) -> None:
    output.answer(lambda: run_log_json(log), lambda: "\n".join(total_lines(log)))


def show_run_log(log: RunLog | None) -> None:
    output.answer(lambda: run_log_json(log) if log else {"state": "none", "events": []}, lambda: run_log_text(log))


def show_preview(preview: RunPreview) -> None:
    output.answer(lambda: preview_json(preview), lambda: preview_text(preview))


def show_saved(values: Mapping[str, Any]) -> None:
    text = "Saved. `collab run` now starts with these options." if values else "The saved options are cleared."
    output.answer(lambda: dict(values), lambda: text)
