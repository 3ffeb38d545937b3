"""`collab sync`."""

from typing import Annotated, Any

import typer

from collab.render.plain import one_line

from .. import output
from ..invocation import open_project


def command(
    pull: Annotated[bool, typer.Option("--pull", help="Then merge the remote's branch.")] = False,
    push: Annotated[bool, typer.Option("--push", help="Then push the current branch.")] = False,
    message: Annotated[
        str | None, typer.Option("--message", "-m", metavar="TEXT", help="Default: what changed.")
    ] = None,
    remote: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the branch's, else origin.")] = None,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="The remote's branch. Default: the same name.")
    ] = None,
    init: Annotated[bool, typer.Option("--init", help="Create a git repository if there is none.")] = False,
) -> None:
    """Commit the ledger alone, whatever else is staged. The message says what changed."""
    from collab.render.changes import changes_json, changes_text

    project = open_project()
    commit, upstream, pulled, pushed = project.sync(
        pull=pull, push=push, message=message, remote=remote, branch=branch, init=init
    )

    def data() -> dict[str, Any]:
        return {
            "commit": commit and commit._asdict(),
            "upstream": upstream or None,
            "pulled": None if pulled is None else changes_json(project.ledger(), pulled),
            "pushed": pushed,
        }

    def text() -> str:
        lines = [f"Committed {commit.id}: {one_line(commit.subject)}" if commit else "Nothing to commit."]
        if pulled is not None:
            lines.append(f"Pulled {upstream}.")
        if pulled:
            lines.append(changes_text(pulled, 120))
        if pushed:
            lines.append(f"Pushed to {upstream}.")
        elif upstream and pulled is None:
            lines.append(f"Up to date with {upstream}.")
        return "\n".join(lines)

    output.answer(data, text)
