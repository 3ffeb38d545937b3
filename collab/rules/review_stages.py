"""What finished work must pass before it is done, and who may judge it."""

from itertools import takewhile

from collab.format import events, skim
from collab.format.event_forms import HistoryEvent
from collab.format.history import Entry
from collab.format.kinds import Task
from collab.format.record import Record
from collab.model.ledger import Ledger
from collab.rules.roles import actor_named

VERDICTS: dict[str, type[HistoryEvent]] = {"test": events.Tested, "review": events.Approved, "merge": events.Merged}
"""The event that passes each stage."""
_STRICTNESS: dict[str | None, int] = {"required": 1, "qa": 2}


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
    latest = takewhile(
        lambda entry: not isinstance(entry, (events.Submitted, events.Declined, events.Reopened)),
        reversed(task.history),
    )
    return tuple(latest)[::-1]


def is_sent_back(task: Task) -> bool:
    """Whether a task that is still in review was declined, which happens when a person types that line."""
    if not task.is_in_review or not skim.may_have_typed(task, events.Declined):
        return False
    last = task.last(events.Declined, events.Submitted, events.Returned, events.Claimed, events.Moved, events.Freed)
    return isinstance(last, events.Declined)


def reports_failure(record: Record) -> bool:
    """Whether what waits for a verdict is the author's report that the work failed."""
    return isinstance(record, Task) and record.outcome == "failed" and record.is_in_review


def stage(ledger: Ledger, task: Task) -> str | None:
    """What a task in review waits for; None once it has passed everything."""
    passed = {
        type(entry)
        for entry in since_submission(task)
        if isinstance(entry, events.Merged)
        or (type(entry) in VERDICTS.values() and not is_author(ledger, task, entry.by))
    }
    return next((each for each in required_stages(ledger, task) or ["review"] if VERDICTS[each] not in passed), None)


def merged_commit(task: Task) -> str | None:
    """The commit with which a finished task's code was last merged, if the ledger names one."""
    merges = (entry for entry in reversed(task.history) if isinstance(entry, events.Merged)) if task.is_done else ()
    return next((entry.commit for entry in merges if entry.commit), None)


def author(task: Task) -> str | None:
    submitted = task.last(events.Submitted) or task.last(events.Claimed, events.Started)
    return submitted.by if submitted else None


def is_author(ledger: Ledger, task: Task, name: str) -> bool:
    """Whoever submitted the task in any round, and any bot that worked on it, with all their windows."""
    actor = actor_named(ledger, name)
    names = {entry.by for entry in task.history if isinstance(entry, events.Submitted)}
    if not actor.is_person:
        names |= {entry.by for entry in task.history if isinstance(entry, (events.Claimed, events.Started))}
        names |= {entry.to for entry in task.history if isinstance(entry, events.Returned)}
    return any(actor_named(ledger, each).base == actor.base for each in names)


def is_escalated(ledger: Ledger, task: Task) -> bool:
    """After too many rounds only a person can settle it. Passing, or a person's reopening, starts afresh."""
    rounds = 0
    for entry in task.history:
        if isinstance(entry, events.Declined) and entry.is_by_reviewer:
            rounds += 1
        elif isinstance(entry, (events.Approved, events.Completed)) or (
            isinstance(entry, events.Reopened) and actor_named(ledger, entry.by).is_person
        ):
            rounds = 0
    return rounds >= ledger.settings.review_rounds
