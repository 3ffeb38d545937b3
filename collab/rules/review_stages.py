"""What finished work must pass before it is done, and who may judge it."""

import re
from itertools import takewhile

from collab.format.history import Entry
from collab.format.kinds import Task
from collab.format.record import Record
from collab.model.ledger import Ledger
from collab.model.run_failures import is_reviewers_send_back
from collab.rules.roles import actor_named

VERDICTS = {"test": "tested", "review": "approved", "merge": "merged"}
"""The history action that passes each stage."""
_STRICTNESS: dict[str | None, int] = {"required": 1, "qa": 2}
_COMMIT = r"as ([0-9a-f]{7,64})"


def required_stages(ledger: Ledger, task: Task) -> list[str]:
    """Among test, review and merge, in that order. Work that failed is not merged."""
    levels = (task.review, ledger.settings.review)
    stages = ["test"] if "qa" in levels else []
    if "qa" in levels or "required" in levels:
        stages.append("review")
    return [*stages, "merge"] if task.merge_into and task.outcome != "failed" else stages


def is_lower(level: str | None, than: str | None) -> bool:
    """Compare two values of `review`, a task's or the project's."""
    return _STRICTNESS.get(level, 0) < _STRICTNESS.get(than, 0)


def since_submission(task: Task) -> tuple[Entry, ...]:
    """The history of the present round."""
    latest = takewhile(lambda entry: entry.action not in ("submitted", "declined", "reopened"), reversed(task.history))
    return tuple(latest)[::-1]


def is_sent_back(task: Task) -> bool:
    """Whether a task that is still in review was declined, which happens when a person types that line."""
    if task.status != "review" or b"declined" not in task.raw.lower():
        return False
    last = task.last("declined", "submitted", "returned", "claimed", "moved", "freed")
    return last is not None and last.action == "declined"


def reports_failure(record: Record) -> bool:
    """Whether what waits for a verdict is the author's report that the work failed."""
    return isinstance(record, Task) and record.status == "review" and record.outcome == "failed"


def stage(ledger: Ledger, task: Task) -> str | None:
    """What a task in review waits for; None once it has passed everything."""
    passed = {
        entry.action
        for entry in since_submission(task)
        if entry.action == "merged" or (entry.action in VERDICTS.values() and not is_author(ledger, task, entry.by))
    }
    return next((each for each in required_stages(ledger, task) or ["review"] if VERDICTS[each] not in passed), None)


def merged_detail(commit: str) -> str:
    """The detail of a `merged` line."""
    return f"as {commit}" if commit else ""


def merged_commit(task: Task) -> str | None:
    """The commit with which a finished task's code was last merged, if the ledger names one."""
    merges = (entry for entry in reversed(task.history) if entry.action == "merged") if task.status == "done" else ()
    return next((found[1] for entry in merges if (found := re.fullmatch(_COMMIT, entry.detail))), None)


def author(task: Task) -> str | None:
    submitted = task.last("submitted") or task.last("claimed", "started")
    return submitted.by if submitted else None


def is_author(ledger: Ledger, task: Task, name: str) -> bool:
    """Whoever submitted the task in any round, and any bot that worked on it, with all their windows."""
    actor = actor_named(ledger, name)
    names = {entry.by for entry in task.history if entry.action == "submitted"}
    if not actor.is_person:
        names |= {entry.by for entry in task.history if entry.action in ("claimed", "started")}
        names |= {entry.detail.removeprefix("to ") for entry in task.history if entry.action == "returned"}
    return any(actor_named(ledger, each).base == actor.base for each in names)


def is_escalated(ledger: Ledger, task: Task) -> bool:
    """After too many rounds only a person can settle it. Passing, or a person's reopening, starts afresh."""
    rounds = 0
    for entry in task.history:
        if is_reviewers_send_back(entry):
            rounds += 1
        elif entry.action in ("approved", "completed") or (
            entry.action == "reopened" and actor_named(ledger, entry.by).is_person
        ):
            rounds = 0
    return rounds >= ledger.settings.review_rounds
