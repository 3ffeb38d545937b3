"""`collab remember`."""

from typing import Annotated

import typer

from .. import options as o
from .. import output
from ..invocation import open_project


def command(
    text: o.Text = None,
    agent: o.Who = None,
    kind: Annotated[str | None, typer.Option(help="note, fact, decision or context. Default: note.")] = None,
    key: Annotated[
        str | None, typer.Option("--key", "-k", help="A subject with one current version; this replaces the last.")
    ] = None,
    tags: o.Tags = None,
    text_file: o.TextFile = None,
) -> None:
    """Keep something for the whole team. `status` shows decisions and context; `claim` shows related memories."""
    text = o.required_text(text, text_file)
    output.outcome(open_project(agent).remember(text, kind=kind, key=key, tags=o.joined(tags) or ()))
