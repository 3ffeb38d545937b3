"""Who may get a token for the HTTP server, and for how long."""

from datetime import datetime, timedelta
from typing import NamedTuple

from collab.errors import Invalid
from collab.rules.context import Context
from collab.rules.roles import Caller, actor_for, check_name

MAX_DAYS = 3650


class Grant(NamedTuple):
    agent: str
    at: datetime
    until: datetime | None


def grant_token(ctx: Context, agent: str, days: float | None) -> Grant:
    """Check a request for a token, and return its terms. Only a person can make one, and only for a bot."""
    name = check_name(agent)
    if days is not None and not 0 < days <= MAX_DAYS:
        raise Invalid("bad-value", f"a token cannot last {days:g} days", f"give more than 0, up to {MAX_DAYS}")
    ctx.require_person("create a token")
    actor_for(ctx.ledger, Caller(name, person=name == ctx.actor.name, bots_only=True))  # Refuses a person's name.
    return Grant(name, ctx.now, ctx.now + timedelta(days=days) if days else None)
