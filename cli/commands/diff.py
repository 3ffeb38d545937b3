"""`collab diff`."""

from typing import Annotated, Literal

import typer

from .. import output
from ..invocation import current, open_project


def command(
    revision: Annotated[str, typer.Argument(metavar="[REV]", help="A commit or a branch, or A..B.")] = "HEAD",
    layout: Annotated[
        Literal["text", "markdown", "json"], typer.Option("--format", help="markdown is for a pull request.")
    ] = "text",
    markdown: Annotated[bool, typer.Option("--markdown", help="The same as --format markdown.")] = False,
) -> None:
    """Tell what changed since a git revision, task by task."""
    from collab.render.changes import changes_json, changes_markdown, changes_text

    current.json = current.json or layout == "json"
    ledger, changes = open_project().diff(revision)
    render = changes_markdown if markdown or layout == "markdown" else changes_text
    output.answer(lambda: changes_json(ledger, changes), lambda: render(changes))
