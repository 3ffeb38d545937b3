"""Tick's backlog, from which work is taken directly."""

from collab.operations.tasks import claims, editing
from collab.rules.context import Context, Outcome


def claim_even_if_parked(ctx: Context, id: str) -> Outcome:
    """Move a task out of the backlog if it is there, on the record, and claim it. Every other gate holds."""
    if ctx.writable(id).status == "backlog":
        editing.edit(ctx, id, status="todo")
    return claims.claim(ctx, id)
