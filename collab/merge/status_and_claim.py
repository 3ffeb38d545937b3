"""The rules for merging a record's status and claim, which are always taken together from one side."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from collab.format import events, statuses
from collab.format.history import Entry
from collab.format.kinds import Task
from collab.format.record import CLAIM_FIELDS, Record
from collab.format.settings import review_strictness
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
_BEFORE_A_VERDICT = (*_TAKING_OVER, events.Left, events.Expired, events.Freed)
_BY_PROGRESS = (Category.BACKLOG, Category.IN_PROGRESS, Category.PAUSED, Category.BLOCKED, Category.REVIEW)
"""The categories of unfinished work, least advanced first. Any category that is not listed ranks below them."""
_NEVER = datetime.max.replace(tzinfo=UTC)


def status_values(record: Record) -> tuple[Any, ...]:
    """Return the values of the status and the claim. The lease is left out, since a renewal changes neither."""
    return tuple(getattr(record, name, None) for name in STATUS_AND_CLAIM_FIELDS if name != "lease")


def differs_only_in_lease_or_branch(base: Record, record: Record) -> bool:
    """Whether status and claim are otherwise equal, as after the holder claimed the record again on another branch.

    Such a claim adds no history line.
    """
    names = set(STATUS_AND_CLAIM_FIELDS) - {"lease", "claimed_in"}
    return not record.faults and all(getattr(base, name, None) == getattr(record, name, None) for name in names)


def describe(record: Record) -> str:
    """Return the status and the claim in words, for the report of a clash."""
    words = record.status
    if outcome := getattr(record, "outcome", None):
        words += f" ({outcome})"
    if record.claimed_by:
        words += f", {'held' if record.holder else 'claimed'} by {record.claimed_by}"
    if name := getattr(record, "returns_to", None):
        words += f", returns to {name}"
    return words


class Precedence(NamedTuple):
    """Ranks a side's status change against the other side's. The fields are compared in order, and the greater wins."""

    is_refusal: bool
    by_hand: bool
    progress: int
    verdicts: int
    is_held: bool
    claim_seniority: timedelta
    """The earlier the record was claimed, the greater this is."""


def precedence(record: Record, status_events: Sequence[Entry], by_hand: bool) -> Precedence:
    """Rank one side's version of a record. `status_events` are those that only this side has."""
    first = next((entry for entry in status_events if not isinstance(entry, _BEFORE_A_VERDICT)), None)
    is_rejected = any(isinstance(entry, events.Rejected) for entry in status_events)
    verdicts = sum(isinstance(entry, (events.Tested, events.Approved)) for entry in status_events)
    taken = record.last(*_TAKING)
    return Precedence(
        is_refusal=isinstance(first, events.Declined) or is_rejected,
        by_hand=by_hand,
        progress=_progress(record),
        verdicts=verdicts if record.is_in_review else 0,
        is_held=bool(record.holder),
        claim_seniority=_NEVER - (taken.at if taken else _NEVER),
    )


def _progress(record: Record) -> int:
    """Rank how far the work has come: unfinished, then cancelled, then finished in any other way."""
    if record.status == statuses.CANCELLED:
        return len(_BY_PROGRESS)
    if record.finished:
        return len(_BY_PROGRESS) + 1
    category = Category.IN_PROGRESS if record.is_reserved else record.category
    return _BY_PROGRESS.index(category) if category in _BY_PROGRESS else -1


def were_overruled(new_lines: Sequence[Entry]) -> bool:
    """For a side whose status is unchanged: whether its new status events only lost a clash in an earlier merge.

    Work that was sent back and submitted again also has its old status, and those events must count.
    """
    has_lost = any(isinstance(entry, events.Overruled) and entry.field == "status" for entry in new_lines)
    return has_lost and not any(isinstance(entry, events.Declined) for entry in new_lines)


def was_renewed_before_expiry(record: Record, other_events: Sequence[Entry]) -> bool:
    """Whether the other side's status events begin by expiring a lease that this side had renewed in time."""
    first = other_events[0] if other_events else None
    return isinstance(first, events.Expired) and record.lease is not None and record.lease.until > first.at


def strictness(name: str, value: Any) -> int:
    """Rank the value of a field that sets a gate, so that the stricter wins a clash. Any other field ranks 0."""
    if name == "review":
        return review_strictness(value)
    if name == "approved_by":
        return int(value is None)
    if name == "merge_into":
        return int(value is not None)
    return 0


def unmet_gates(merged: Task, finisher: Task) -> list[str]:
    """Name the gates of the merged task that it did not have on the side which finished it."""
    known = {criterion.text for criterion in finisher.criteria}
    gates = {
        "a review": strictness("review", merged.review) > strictness("review", finisher.review),
        "a merge": merged.merge_into not in (None, finisher.merge_into),
        "an approval": not set(merged.needs_approval) <= set(finisher.needs_approval),
        "criteria": any(not each.done and each.text not in known for each in merged.criteria),
    }
    return [gate for gate, unmet in gates.items() if unmet]


def approves_other_text(merged: Task, sides: Sequence[Task]) -> bool:
    """Whether the merged task has a hand-typed approval that was given for a different text.

    Such an approval has no digest yet, so it would otherwise apply to whatever the merge produced.
    """

    def approved(task: Task) -> tuple[object, ...]:
        return task.approved_by, covered(task)

    lacks_digest = merged.approved_by is not None and "(" not in merged.approved_by
    return lacks_digest and approved(merged) not in map(approved, sides)
