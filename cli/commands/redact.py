"""`collab redact`."""

from typing import Annotated

import typer

from collab.render.plain import safe

from .. import output
from ..invocation import open_project
from ..options import long_text


def command(
    text: Annotated[
        str,
        typer.Argument(help="The text. `-` reads it from standard input, and keeps it out of your shell's history."),
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say where the text is, and change nothing.")] = False,
) -> None:
    """Take a secret out of the ledger and local state, for good.

    It works on any text, and cleans the archive and the logs too. Only a person can do it, and it cannot be undone.
    It rewrites no commit, and names those that still hold the text.
    """
    result = open_project().redact(long_text(text) or "", dry_run=dry_run)
    output.answer(
        lambda: result._asdict() | {"commits": [each._asdict() for each in result.commits]},
        lambda: safe("\n".join([result.summary, *result.notes])),
    )
