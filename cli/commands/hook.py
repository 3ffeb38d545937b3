"""`collab hook`, which clients run."""

import json
import os
import sys
from contextlib import suppress
from typing import Annotated, Any, Literal

import typer

from collab import schema
from collab.errors import CollabError

from .. import output
from ..invocation import current, open_project


def command(
    event: Annotated[Literal["start", "stop"], typer.Argument(metavar="start|stop")],
    client: Annotated[str, typer.Option(metavar="NAME", help="The client that runs the hook.")] = "claude",
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Its name, unless COLLAB_AGENT is set.")] = None,
) -> None:
    """Brief an agent that starts, or tell one that stops with unfinished work to go on.

    It reads the client's event on standard input. It always exits 0, as some clients take a failure for "go on".
    """
    from collab.clients import hooks
    from collab.clients.presets import Hooks, client_named

    reply: dict[str, Any] = {}
    try:
        known = client_named(client)
        name = schema.agent_name(current.agent_name or os.environ.get("COLLAB_AGENT") or agent or known.agent)
        project = hooks.project_for_window(open_project(name), name, os.environ.get("COLLAB_TASK") or None)
        dialect = known.hooks or Hooks("")
        reply = hooks.on_start(project, dialect) if event == "start" else hooks.on_stop(project, dialect, _event())
    except (CollabError, OSError) as error:
        sys.stderr.write(f"collab hook: {error}\n")
    if reply:
        output.json(reply)


def _event() -> dict[str, Any]:
    with suppress(ValueError):
        if not sys.stdin.isatty() and isinstance(event := json.loads(sys.stdin.buffer.read()), dict):
            return event
    return {}
