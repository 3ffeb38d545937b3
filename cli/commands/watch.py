"""`collab watch`."""

import json
import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

from collab.format.kinds import Task

from .. import options as o
from .. import output
from ..invocation import current, open_project


def command(
    statuses: Annotated[
        list[str] | None,
        typer.Option("--filter", "-f", metavar="STATUS", help="Only tasks that have this status, or just left it."),
    ] = None,
    interval: Annotated[
        float,
        typer.Option("--interval", "-i", min=0, metavar="SECONDS", help="Gather events for so long before printing."),
    ] = 0,
) -> None:
    """Print what happens from now on, one event a line. Hand edits are included."""
    from collab.api.following import Follower
    from collab.render.events import Event, event_json, event_line

    wanted = {Task.table.by_name["status"].accept(name) for name in (o.joined(statuses) or "").split(",") if name}

    def passes(event: Event) -> bool:
        if not wanted or event.action in ("damaged", "mended"):
            return True
        return isinstance(event.record, Task) and bool(wanted & {event.record.status, *event.changes.get("status", ())})

    project = open_project()
    watcher, follower = project.watch(), Follower(project)
    waiting = [follower.trouble] if follower.trouble else []
    with suppress(KeyboardInterrupt):
        sys.stderr.write(f"Watching {project.path}. Press Ctrl+C to stop.\n")
        while True:
            for event in filter(passes, waiting):
                output.text(json.dumps(event_json(event)) if current.json else event_line(event))
            sys.stdout.flush()
            watcher.wait(float("inf"))
            waiting, deadline = follower.look(), time.monotonic() + interval
            # Every change is looked at when it comes, whatever the interval, so that none hides another.
            while (left := deadline - time.monotonic()) > 0 and watcher.wait(left):
                waiting += follower.look()
