"""`collab ask`."""

from typing import Annotated

import typer

from .. import options as o
from .. import output
from ..invocation import open_project


def command(
    text: o.Text = None,
    agent: o.Who = None,
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="The task that it is about.", autocompletion=o.complete_id)
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="WHO", help="An agent or a role.", autocompletion=o.complete_name)
    ] = None,
    blocking: Annotated[bool, typer.Option("--blocking", help="Park the task until the answer comes.")] = False,
    capability: Annotated[
        str | None, typer.Option(metavar="NAME", help="Ask for help: make a subtask for an agent with this capability.")
    ] = None,
    text_file: o.TextFile = None,
) -> None:
    """Ask a question, or ask for help. If your task must wait, you are free until it comes back to you."""
    project, text = open_project(agent), o.required_text(text, text_file)
    if capability:
        output.outcome(project.ask_help(text, task=task, capability=capability, to=to))
    else:
        output.outcome(project.ask(text, task=task, to=to, blocking=blocking))
