"""What `collab run` shows: a line for each event and, on a terminal, a live table of the agents below them."""

import os
import sys
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Self

from collab.format.record import Record
from collab.format.values import write_time
from collab.model.phrases import counted, listed
from collab.render.plain import one_line
from collab.runner.activity import Activity
from collab.runner.jobs import duration
from collab.runner.options import Options
from collab.runner.run_log import Event, RunLog
from collab.runner.startup import Start
from collab.store.integration import INTEGRATION

from . import output
from .invocation import current

if TYPE_CHECKING:
    from rich.live import Live

_STYLES = {"merged": "green", "failed": "red", "asked": "bold red", "ended": "bold", "note": "dim"}
_STYLES |= dict.fromkeys(("postponed", "returned"), "yellow")


def _spent(cost: float | None, tokens: int | None) -> str:
    return f"${cost:.2f}" if cost is not None else f"{tokens:,} tokens" if tokens else ""


def event_line(event: Event) -> str:
    figures = [duration(event.seconds) if event.seconds is not None else "", _spent(event.cost, event.tokens)]
    suffix = f" [{', '.join(filter(None, figures))}]" if any(figures) else ""
    return f"{time.strftime('%H:%M:%S', time.localtime(event.at))} {event.text}{suffix}"


class Reporter:
    """With --json the lines go to standard error, and the answer comes whole at the end."""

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

    def tell(self, event: Event) -> None:
        stream = sys.stderr if current.json else sys.stdout
        try:
            if self._live:
                self._live.console.print(event_line(event), style=_STYLES.get(event.kind), soft_wrap=True)
            else:
                print(event_line(event), file=stream, flush=True)
        except OSError:  # The reader has gone, which is no reason to abandon the agents.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

    def show(self, activities: Sequence[Activity]) -> None:
        rows = [_row(each) for each in activities] if self._live else []
        if self._live and rows != self._rows:
            from rich.padding import Padding
            from rich.text import Text

            from .tables import table

            self._rows = rows
            cells = [[Text(cell, "cyan" if row[2] else "dim") for cell in row] for row in rows]
            grid = table("Agent", "Doing", "ID", "Title", "Time", "Cost", rows=cells)
            self._live.update(Padding(grid, (1, 0, 0, 0)), refresh=True)


def _row(activity: Activity) -> list[str]:
    record = activity.record
    return [
        activity.agent,
        activity.doing,
        record.id if record else "",
        one_line(record.title, 80) if record else "",
        duration(int(activity.seconds)) if activity.seconds is not None else "",
        _spent(activity.cost, activity.tokens),
    ]


def _run_log_json(story: RunLog) -> dict[str, Any]:
    def event_json(event: Event) -> dict[str, Any]:
        return event._asdict() | {"at": write_time(datetime.fromtimestamp(event.at, UTC))}

    return {
        "state": story.state,
        "message": story.events[-1].text if story.events else "",
        "runs": story.runs,
        "cost": story.cost,
        "logs": str(story.folder),
        "events": [event_json(event) for event in story.events],
    }


def _totals(story: RunLog) -> list[str]:
    merged = sum(event.kind == "merged" for event in story.events)
    figures = [counted(story.runs, "run"), duration(story.events[-1].at - story.events[0].at)]
    figures += [f"${story.cost:.2f} as far as clients report it"] if story.cost is not None else []
    lines = [f"{', '.join(figures)}. Logs: {story.folder}"]
    if merged:
        lines.append(f"{counted(merged, 'task')} merged. To take the work: git merge {INTEGRATION}")
    return lines


def show_end(story: RunLog) -> None:
    output.answer(lambda: _run_log_json(story), lambda: "\n".join(_totals(story)))


def show_run_log(story: RunLog | None) -> None:
    def text() -> str:
        if not story or not story.events:
            return "Nothing has been run here yet."
        lines = [f"Run of {time.strftime('%Y-%m-%d', time.localtime(story.events[0].at))}:"]
        for event in story.events:
            lines.append(event_line(event))
            if event.kind in ("failed", "returned"):
                lines.append(f"         {event.log}")
        at_work = listed([f"{each.agent} on {each.task}" for each in story.under_way])
        if story.state == "running":
            lines.append(f"It is running{f': {at_work}' if at_work else ''}.")
        elif story.state == "killed":
            lines.append(f"It was killed{f', with {at_work}' if at_work else ''}. `collab run` carries on.")
        return "\n".join([*lines, *_totals(story)])

    output.answer(lambda: _run_log_json(story) if story else {"state": "none", "events": []}, text)


def show_preview(starts: Sequence[Start], merges: Sequence[Record], options: Options) -> None:
    def data() -> dict[str, Any]:
        rows = [
            {"agent": each.agent, "task": each.record and each.record.id, "work": each.work or None}
            | {"branch": each.branch, "command": each.command}
            for each in starts
        ]
        return {"agents": rows, "merges": [task.id for task in merges], "check": options.check}

    def text() -> str:
        lines = []
        for agent, command, record, work, branch in starts:
            what = f"would {work} {record.id} ({one_line(record.title, 80)})" if record else "would wait"
            lines += [f"{agent} {what}{f' on {branch}' if branch else ''}", f"  {one_line(command)}"]
        lines += [f"{task.id} would be merged into {INTEGRATION}" for task in merges]
        steps = {"prepare": options.prepare, "check": options.check}
        return "\n".join(lines + [f"{name}: {one_line(step)}" for name, step in steps.items() if step])

    output.answer(data, text)


def show_saved(values: Mapping[str, Any]) -> None:
    text = "Saved. `collab run` now starts with these options." if values else "The saved options are cleared."
    output.answer(lambda: dict(values), lambda: text)
