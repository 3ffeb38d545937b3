"""`collab watch`."""

import json
import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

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
        typer.Option("--interval", "-i", min=0, metavar="SECONDS", help="Gather events for this long before printing."),
    ] = 0,
) -> None:
    """Print what happens from now on, one event a line. Hand edits are included."""
    from collab.render.events import event_json, event_line

    project = open_project()
    watcher, follower = project.watch(), project.follow(statuses=(o.joined(statuses) or "").split(","))
    waiting = [follower.trouble] if follower.trouble else []
    with suppress(KeyboardInterrupt):
        sys.stderr.write(f"Watching {project.path}. Press Ctrl+C to stop.\n")
        while True:
            for event in waiting:
                output.text(json.dumps(event_json(event)) if current.json else event_line(event))
            sys.stdout.flush()
            watcher.wait(float("inf"))
            waiting, deadline = follower.look(), time.monotonic() + interval
            # Every change is looked at when it comes, whatever the interval, so that none hides another.
            while (left := deadline - time.monotonic()) > 0 and watcher.wait(left):
                waiting += follower.look()
