"""How a task ended, and whether another task's `when` condition on that is met."""

from collab.format.kinds import Task
from collab.format.record import Record
from collab.model.ledger import Ledger


def outcome_of(record: Record) -> str | None:
    """Return succeeded, failed, skipped or cancelled, or None if the record is not finished."""
    if not record.finished:
        return None
    stated = record.outcome if isinstance(record, Task) else None
    if record.is_cancelled:
        return "skipped" if stated == "skipped" else "cancelled"
    return stated or "succeeded"


def condition_is_met(ledger: Ledger, task: Task) -> bool | None:
    """Whether the task's `when` is true. None if it has no `when`, or the task that it tests is not finished."""
    if task.when is None or (other := ledger.get(task.when.task)) is None or not other.finished:
        return None
    matches = outcome_of(other) == task.when.outcome
    return not matches if task.when.negated else matches
