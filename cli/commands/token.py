"""`collab token`."""

import sys
from typing import Annotated

import typer

from collab.render.tokens import token_json, token_line

from .. import options as o
from .. import output
from ..invocation import open_project

app = typer.Typer(help="Let agents in over HTTP (`collab-mcp --http`).")


@app.command()
def create(
    agent: Annotated[str, typer.Argument(metavar="@NAME", help="A bot.", autocompletion=o.complete_name)],
    read_only: Annotated[bool, typer.Option("--read-only", help="It can look, and change nothing.")] = False,
    days: Annotated[float | None, typer.Option(metavar="N", help="It expires after this many days.")] = None,
) -> None:
    """Print a new token, once. Whoever has it acts as that agent, so give each worker a name of its own."""
    token, secret = open_project().create_token(agent, read_only=read_only, days=days)
    output.answer(lambda: {**token_json(token), "token": secret}, lambda: secret)
    if output.on_terminal():
        sys.stderr.write(f"{token_line(token)}\nKeep the token now: only its hash is stored.\n")


@app.command("list")
def list_tokens() -> None:
    """Show the tokens' IDs and agents."""
    found = open_project().tokens()
    nothing = "There are no tokens." if output.on_terminal() else ""
    output.answer(lambda: [token_json(each) for each in found], lambda: "\n".join(map(token_line, found)) or nothing)


@app.command()
def revoke(
    which: Annotated[str, typer.Argument(metavar="ID|@NAME", help="An ID, a token, or an agent for all of its own.")],
) -> None:
    """Revoke a token at once, even on a running server."""
    ended = open_project().revoke_token(which)
    output.answer(
        lambda: [token_json(each) for each in ended],
        lambda: "\n".join(f"Revoked {each.id} of {each.agent}." for each in ended),
    )
