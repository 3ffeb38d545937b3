"""`collab share`."""

from typing import Annotated

import typer

import collab
from collab.errors import Invalid
from collab.render.plain import safe

from .. import output
from ..invocation import current


def command(
    remote: Annotated[str | None, typer.Argument(metavar="[REMOTE]", help="Default: origin, or the only one.")] = None,
    stop: Annotated[bool, typer.Option("--stop", help="Stop sharing in this clone.")] = False,
) -> None:
    """Keep the live ledger on a branch of a git remote. Clones on any machine then work as one team.

    Run it once in each clone. Running it again syncs.
    """
    if stop and remote:
        raise Invalid("bad-option", "--stop takes no remote", "leave it out")
    result = collab.Project(current.file).stop_sharing() if stop else collab.share(current.file, remote)
    output.answer(
        lambda: {"shared": not stop, **result._asdict()}, lambda: safe("\n".join([result.summary, *result.notes]))
    )
