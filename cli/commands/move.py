"""`collab move`."""

from typing import Annotated, Literal

import typer

from collab.render.plain import safe

from .. import output
from ..invocation import open_project


def command(
    to: Annotated[Literal["branch", "code"], typer.Option(help="Where the ledger is committed from now on.")],
) -> None:
    """Commit the ledger on a branch of its own, or with the code again.

    On its own branch it never dirties a working tree, blocks a switch, or conflicts in a pull request.
    The file stays where it is. The change to `.gitignore` is staged for you to commit.
    Before `--to code`, run `collab sync --pull`, so that the commit has what other clones have written.
    """
    result = open_project().move(to)
    output.answer(result._asdict, lambda: safe("\n".join([result.summary, *result.notes])))
