"""The kanban in a terminal, cut to the size of the window."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.live import Live
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from collab import Board, Column, Need, Task
from collab.errors import CollabError
from collab.project import Project
from collab.render.columns import COLUMNS, Filters, waiting_line
from collab.render.outcomes import error_text
from collab.render.plain import one_line
from collab.render.records import state_of

from .tables import STYLES, console

_NARROWEST_COLUMN = 18
_GAP = 2
_ALWAYS_SHOWN = ("todo", "in_progress", "done")
_LOOK_AGAIN_SECONDS = 5
"""A lease can run out without any change to the file."""
_RESIZE_SECONDS = 0.2


class Kanban(NamedTuple):
    board: Board
    needs: list[Need]

    def __rich_console__(self, screen: Console, options: ConsoleOptions) -> RenderResult:
        yield self._headline()
        if not any(column.total for column in self.board.columns):
            yield Text("No tasks to show. `collab add` adds one.", "dim")
            return
        # One line for the headline, one below it, and one for the shell's prompt.
        rows = screen.height - 3
        shown = [column for column in self.board.columns if column.total or column.name in _ALWAYS_SHOWN]
        width = (options.max_width + _GAP) // len(shown) - _GAP
        yield Text()
        yield self._side_by_side(screen, shown, width, rows) if width >= _NARROWEST_COLUMN else self._stacked(rows)

    def _headline(self) -> Text:
        settings = self.board.ledger.settings
        text = _line((one_line(settings.project or "Board"), "bold"))
        if settings.paused:
            text.append("  The team is paused.", "yellow")
        if self.needs:
            text.append(f"  {waiting_line(self.needs)}", "yellow")
        return text

    def _side_by_side(self, screen: Console, shown: list[Column], width: int, rows: int) -> Table:
        grid = Table.grid(padding=(0, _GAP, 0, 0))
        for _ in shown:
            grid.add_column(width=width)
        grid.add_row(*(Group(_heading(column), Rule(style="dim")) for column in shown))
        grid.add_row(*(Group(*self._cards(screen, column, width, rows - 2)) for column in shown))
        return grid

    def _cards(self, screen: Console, column: Column, width: int, rows: int) -> Iterator[Text]:
        count = 0
        for task in column.tasks:
            card = [_line((task.id, "bold"), *self._marks(task)), *_title(screen, task, width)]
            if count:
                card.insert(0, Text())
            rows -= len(card)
            kept_for_the_count = 1 if count + 1 < column.total else 0
            if rows < kept_for_the_count:
                break
            count += 1
            yield from card
        if count < column.total:
            yield _line(f"+{column.total - count:,} more", style="dim")

    def _stacked(self, rows: int) -> Group:
        """The layout for a narrow window: the columns one below another, sharing its height."""
        shown = [column for column in self.board.columns if column.total]
        shares = {column.name: 0 for column in shown}
        spare = rows - len(shown)
        for index, column in enumerate(sorted(shown, key=lambda column: column.total)):
            shares[column.name] = max(0, min(column.total, math.ceil(spare / (len(shown) - index))))
            spare -= shares[column.name]
        lines = []
        for column in shown:
            tasks = column.tasks[: shares[column.name]]
            shortened = f"  {len(tasks)} shown" if len(tasks) < column.total else ""
            lines.append(_heading(column).append(shortened, "dim"))
            lines += [_line("  ", (task.id, "bold"), *self._marks(task), f" {one_line(task.title)}") for task in tasks]
        return Group(*lines)

    def _marks(self, task: Task) -> Iterator[tuple[str, str]]:
        """The labels for what the task's column does not already say, each with its style."""
        state = state_of(self.board.ledger, task)
        if task.priority in ("urgent", "high") and not task.finished:
            yield " !!" if task.priority == "urgent" else " !", STYLES[task.priority]
        if who := task.holder or (not task.finished and task.assigned_to):
            yield f" {who}", "cyan" if task.holder else "dim"
        if state not in (*COLUMNS, "ready"):
            yield f" {'reserved' if state == 'claimed' else state}", STYLES.get(state, "")


def _line(*parts: str | tuple[str, str], style: str = "") -> Text:
    return Text.assemble(*parts, style=style, no_wrap=True, overflow="ellipsis")


def _title(screen: Console, task: Task, width: int) -> list[Text]:
    """The task's title, wrapped to at most two lines."""
    style = "dim" if task.finished else ""
    lines = list(Text(one_line(task.title, 2 * width + 20), style).wrap(screen, width))
    if len(lines) > 2:
        lines[1] = _line(f"{lines[1].plain.rstrip()} {lines[2].plain}…", style=style)
    return lines[:2]


def _heading(column: Column) -> Text:
    colour = STYLES["ready" if column.name == "todo" else column.name].replace("dim", "")
    shortfalls = f" ({', '.join(column.shortfalls)})" if column.shortfalls else ""
    return _line((column.label, f"bold {colour}"), (f" {column.total:,}{shortfalls}", "dim"))


def read_kanban(project: Project, filters: Filters, rows: int) -> Kanban:
    return Kanban(project.board(**filters._asdict(), limit=rows), project.inbox())


def print_board(project: Project, filters: Filters) -> None:
    screen = console()
    screen.print(read_kanban(project, filters, screen.height))


def watch_board(project: Project, filters: Filters) -> None:
    """Redraw whenever the ledger or the window changes, until interrupted. A damaged ledger shows its problem."""
    screen, watcher = console(), project.watch()
    with Live(console=screen, screen=True, auto_refresh=False) as live:
        while True:
            size = screen.size
            try:
                live.update(read_kanban(project, filters, size.height), refresh=True)
            except CollabError as error:
                live.update(Text(error_text(error), "red"), refresh=True)
            for _ in range(int(_LOOK_AGAIN_SECONDS / _RESIZE_SECONDS)):
                if watcher.wait(_RESIZE_SECONDS) or screen.size != size:
                    break
