"""`collab token`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from collab.format.local_time import show_time
from collab.format.values import write_time

from .. import options as o
from .. import output
from ..invocation import open_project

if TYPE_CHECKING:
    from collab.clients.tokens import Token

app = typer.Typer(help="Let agents in over HTTP (`collab-mcp --http`).")


@app.command()
def create(
    agent: Annotated[str, typer.Argument(metavar="@NAME", help="A bot.", autocompletion=o.complete_name)],
    read_only: Annotated[bool, typer.Option("--read-only", help="It can look, and change nothing.")] = False,
    days: Annotated[float | None, typer.Option(metavar="N", help="It expires after so many days.")] = None,
) -> None:
    """Print a new token, once. Whoever has it acts as that agent, so give each worker a name of its own."""
    from collab.clients import tokens

    token, secret = tokens.create(open_project(), agent, read_only=read_only, days=days)
    output.answer(lambda: {**_json(token), "token": secret}, lambda: secret)
    if output.on_terminal():
        sys.stderr.write(f"{_line(token)}\nKeep the token now: only its hash is stored.\n")


@app.command("list")
def list_tokens() -> None:
    """Show the tokens' IDs and agents."""
    from collab.clients import tokens

    found = tokens.tokens(open_project())
    nothing = "There are no tokens." if output.on_terminal() else ""
    output.answer(lambda: [_json(each) for each in found], lambda: "\n".join(map(_line, found)) or nothing)


@app.command()
def revoke(
    which: Annotated[str, typer.Argument(metavar="ID|@NAME", help="An ID, a token, or an agent for all of its own.")],
) -> None:
    """End a token at once, also on a running server."""
    from collab.clients import tokens

    ended = tokens.revoke(open_project(), which)
    output.answer(
        lambda: [_json(each) for each in ended],
        lambda: "\n".join(f"Revoked {each.id} of {each.agent}." for each in ended),
    )


def _json(token: "Token") -> dict[str, Any]:
    times = {"created": write_time(token.created), "expires": token.expires and write_time(token.expires)}
    return token._asdict() | times


def _line(token: "Token") -> str:
    access = "read-only" if token.read_only else "read-write"
    until = f", valid until {show_time(token.expires)}" if token.expires else ""
    return f"{token.id} {token.agent} {access}, created {show_time(token.created)}{until}"
