"""How a task ended, and whether a condition on that is met."""

from collab.format.kinds import Task
from collab.format.record import Record
from collab.model.ledger import Ledger


def outcome_of(record: Record) -> str | None:
    """How a task ended: succeeded, failed, skipped or cancelled. None while it has not."""
    if not record.finished:
        return None
    stated = record.outcome if isinstance(record, Task) else None
    if record.is_cancelled:
        return "skipped" if stated == "skipped" else "cancelled"
    return stated or "succeeded"


def condition_is_met(ledger: Ledger, task: Task) -> bool | None:
    """Whether the task's `when` is true; None until the task that it tests has ended."""
    if task.when is None or (other := ledger.get(task.when.task)) is None or not other.finished:
        return None
    matches = outcome_of(other) == task.when.outcome
    return not matches if task.when.negated else matches
