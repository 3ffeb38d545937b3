"""Refusing claims in a clone that has not joined the team's shared ledger.

Nobody else would see such a claim, so two agents could work on one task.
"""

from collab.errors import Refused
from collab.model.draft import Draft
from collab.store.live import LiveLedger

ALONE = "alone"
"""A file in local state. It exists if this clone has chosen not to share."""

HOW_TO_JOIN = "run `collab share` to join, or `collab share --stop` to work alone"


def unjoined_branch(live: LiveLedger) -> str:
    """The team's shared branch. Empty if there is none, or this clone has joined it or has chosen to work alone."""
    branch = live.state.unjoined_branch
    return branch if branch and not (live.location.state / ALONE).exists() else ""


def refuse_claims_if_unjoined(live: LiveLedger, draft: Draft, name: str) -> None:
    """Raise Refused if the clone has not joined, and the draft makes `name` the holder of anything."""
    branch = unjoined_branch(live)
    if not branch:
        return
    for old, new in draft.steps:
        held_before = old and old.holder == name
        if new and new.holder == name and not held_before:
            raise Refused("not-joined", f"the team takes its work from {branch}, and this clone does not", HOW_TO_JOIN)
