"""Where the team shares the ledger and this clone has not joined, a claim here would bind nobody."""

from collab.errors import Refused
from collab.model.draft import Draft
from collab.store.live import LiveLedger

ALONE = "alone"
"""In local state: this clone has chosen not to share."""

JOIN = "run `collab share` to join, or `collab share --stop` to work alone"


def unjoined(live: LiveLedger) -> str:
    """The team's branch, unless this clone has joined it or has chosen to work alone."""
    branch = live.state.unjoined
    return branch if branch and not (live.location.state / ALONE).exists() else ""


def refuse_claims_if_unjoined(live: LiveLedger, draft: Draft, name: str) -> None:
    claims = (new and new.holder == name and not (old and old.holder == name) for old, new in draft.steps)
    if (branch := unjoined(live)) and any(claims):
        raise Refused("not-joined", f"the team takes its work from {branch}, and this clone does not", JOIN)
