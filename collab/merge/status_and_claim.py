"""Where a record stands: its status and its claim. A merge takes them together, from one side."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from collab.format import events, statuses
from collab.format.history import Entry
from collab.format.kinds import Task
from collab.format.record import CLAIM_FIELDS, Record
from collab.format.statuses import Category
from collab.model.approval import covered

STATUS_AND_CLAIM_FIELDS = ("status", *CLAIM_FIELDS, "outcome", "returns_to")

_TAKING_OVER = (
    events.Reserved,
    events.Returned,
    events.Reviewing,
    events.Testing,
    events.Answering,
    events.Planning,
    events.Checking,
)
_TAKING = (events.Claimed, *_TAKING_OVER)
STATUS_EVENTS = (
    *_TAKING,
    *(
        events.Started,
        events.Released,
        events.Postponed,
        events.Left,
        events.Expired,
        events.Waiting,
        events.Freed,
        events.Moved,
        events.Blocked,
        events.Reopened,
    ),
    *(
        events.Submitted,
        events.Tested,
        events.Approved,
        events.Merged,
        events.Declined,
        events.Rejected,
        events.Completed,
        events.Cancelled,
        events.Skipped,
    ),
    *(
        events.Paused,
        events.Resumed,
        events.Answered,
        events.Resolved,
        events.Promoted,
        events.Received,
        events.Replaced,
        events.Outdated,
        events.Iterated,
    ),
)
"""The events that change a status or a claim."""
_BEFORE_A_VERDICT = (*_TAKING_OVER, events.Left, events.Expired, events.Freed)
_STRICTNESS = (None, "required", "qa")
_AHEAD = (Category.BACKLOG, Category.IN_PROGRESS, Category.PAUSED, Category.BLOCKED, Category.REVIEW)
"""Unfinished work, by how far it has come. A reservation counts as in progress, and what is not listed comes first."""
_NEVER = datetime.max.replace(tzinfo=UTC)


def standing(record: Record) -> tuple[Any, ...]:
    """The lease is left out: renewing one moves nothing."""
    return tuple(getattr(record, name, None) for name in STATUS_AND_CLAIM_FIELDS if name != "lease")


def has_only_changed_place(base: Record, record: Record) -> bool:
    """As when its holder has claimed it again on another branch, which leaves no line."""
    names = set(STATUS_AND_CLAIM_FIELDS) - {"lease", "claimed_in"}
    return not record.faults and all(getattr(base, name, None) == getattr(record, name, None) for name in names)


def describe(record: Record) -> str:
    outcome = getattr(record, "outcome", None)
    claim = f", {'held' if record.holder else 'claimed'} by {record.claimed_by}" if record.claimed_by else ""
    back = f", returns to {name}" if (name := getattr(record, "returns_to", None)) else ""
    return record.status + (f" ({outcome})" if outcome else "") + claim + back


def precedence(record: Record, moves: Sequence[Entry], by_hand: bool) -> tuple[Any, ...]:
    """Of two sides that both moved a record, the greater wins. `moves` are the lines that only this side has."""
    first = next((entry for entry in moves if not isinstance(entry, _BEFORE_A_VERDICT)), None)
    refused = isinstance(first, events.Declined) or any(isinstance(entry, events.Rejected) for entry in moves)
    ahead = _how_far(record)
    verdicts = sum(isinstance(entry, (events.Tested, events.Approved)) for entry in moves) if record.is_in_review else 0
    taken = record.last(*_TAKING)
    return refused, by_hand, ahead, verdicts, bool(record.holder), _NEVER - (taken.at if taken else _NEVER)


def _how_far(record: Record) -> int:
    """Finished work is ahead of all that is not, and any other ending is ahead of a cancellation."""
    if record.status == statuses.CANCELLED:
        return len(_AHEAD)
    if record.finished:
        return len(_AHEAD) + 1
    category = Category.IN_PROGRESS if record.is_reserved else record.category
    return _AHEAD.index(category) if category in _AHEAD else -1


def outlived(record: Record, moves: Sequence[Entry]) -> bool:
    """Whether the other side's `moves` begin by ending a lease that this side had renewed in time."""
    return bool(moves and isinstance(moves[0], events.Expired) and record.lease and record.lease.until > moves[0].at)


def strictness(name: str, value: Any) -> int:
    """Of two values for a field that sets a gate, the stricter wins. 0 for any other field."""
    if name == "review":
        return _STRICTNESS.index(value)
    return int(value is None) if name == "approved_by" else int(value is not None) if name == "merge_into" else 0


def unmet_gates(merged: Task, finisher: Task) -> list[str]:
    """The gates of the merged task that the side which finished it did not have."""
    known = {criterion.text for criterion in finisher.criteria}
    gates = {
        "a review": strictness("review", merged.review) > strictness("review", finisher.review),
        "a merge": merged.merge_into not in (None, finisher.merge_into),
        "an approval": not set(merged.needs_approval) <= set(finisher.needs_approval),
        "criteria": any(not each.done and each.text not in known for each in merged.criteria),
    }
    return [gate for gate, unmet in gates.items() if unmet]


def approves_other_text(merged: Task, sides: Sequence[Task]) -> bool:
    """An approval typed by hand has no digest yet, so it would pass for one of whatever the merge made."""

    def approved(task: Task) -> tuple[object, ...]:
        return task.approved_by, covered(task)

    unsealed = merged.approved_by is not None and "(" not in merged.approved_by
    return unsealed and approved(merged) not in map(approved, sides)
