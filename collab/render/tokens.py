"""Tokens, without their secrets."""

from typing import Any

from collab.format.local_time import show_time
from collab.format.values import write_time
from collab.store.local.tokens import Token


def token_json(token: Token) -> dict[str, Any]:
    times = {"created": write_time(token.created), "expires": token.expires and write_time(token.expires)}
    return token._asdict() | times


def token_line(token: Token) -> str:
    access = "read-only" if token.read_only else "read-write"
    until = f", valid until {show_time(token.expires)}" if token.expires else ""
    return f"{token.id} {token.agent} {access}, created {show_time(token.created)}{until}"
