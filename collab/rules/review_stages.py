"""The stages that finished work must pass before it is done (test, review, merge), and who counts as its author."""

from itertools import takewhile

from collab.format import events, skim
from collab.format.event_forms import HistoryEvent
from collab.format.history import Entry
from collab.format.kinds import Task
from collab.format.record import Record
from collab.format.settings import review_strictness
from collab.model.ledger import Ledger
from collab.rules.roles import actor_named

VERDICTS: dict[str, type[HistoryEvent]] = {"test": events.Tested, "review": events.Approved, "merge": events.Merged}
"""The event that passes each stage."""


def required_stages(ledger: Ledger, task: Task) -> list[str]:
    """Return which of test, review and merge the task needs, in that order. Work that failed is not merged."""
    levels = (task.review, ledger.settings.review)
    stages = ["test"] if "qa" in levels else []
    if "qa" in levels or "required" in levels:
        stages.append("review")
    return [*stages, "merge"] if task.merge_into and task.outcome != "failed" else stages


def is_lower(level: str | None, than: str | None) -> bool:
    """Whether the `review` setting `level` is less strict than `than`. Both tasks and the project have one."""
    return review_strictness(level) < review_strictness(than)


def since_submission(task: Task) -> tuple[Entry, ...]:
    """Return the history lines since the task was last submitted, declined or reopened."""
    latest = takewhile(
        lambda entry: not isinstance(entry, (events.Submitted, events.Declined, events.Reopened)),
        reversed(task.history),
    )
    return tuple(latest)[::-1]


def is_sent_back(task: Task) -> bool:
    """Whether a person has typed a `declined` line on a task that is still in review."""
    if not task.is_in_review or not skim.may_have_typed(task, events.Declined):
        return False
    last = task.last(events.Declined, events.Submitted, events.Returned, events.Claimed, events.Moved, events.Freed)
    return isinstance(last, events.Declined)


def reports_failure(record: Record) -> bool:
    """Whether the record is a task in review whose author reported that the work failed."""
    return isinstance(record, Task) and record.outcome == "failed" and record.is_in_review


def stage(ledger: Ledger, task: Task) -> str | None:
    """Return the stage that a task in review waits for, or None once it has passed them all."""
    passed = {
        type(entry)
        for entry in since_submission(task)
        if isinstance(entry, events.Merged)
        or (type(entry) in VERDICTS.values() and not is_author(ledger, task, entry.by))
    }
    return next((each for each in required_stages(ledger, task) or ["review"] if VERDICTS[each] not in passed), None)


def merged_commit(task: Task) -> str | None:
    """Return the commit with which a finished task's code was last merged, if the ledger names one."""
    merges = (entry for entry in reversed(task.history) if isinstance(entry, events.Merged)) if task.is_done else ()
    return next((entry.commit for entry in merges if entry.commit), None)


def author(task: Task) -> str | None:
    """Return who last submitted the task, or else who last claimed or started it."""
    submitted = task.last(events.Submitted) or task.last(events.Claimed, events.Started)
    return submitted.by if submitted else None


def is_author(ledger: Ledger, task: Task, name: str) -> bool:
    """Whether `name` ever submitted the task, or is a bot that worked on it. `@bot-2` counts as `@bot`."""
    actor = actor_named(ledger, name)
    names = {entry.by for entry in task.history if isinstance(entry, events.Submitted)}
    if not actor.is_person:
        names |= {entry.by for entry in task.history if isinstance(entry, (events.Claimed, events.Started))}
        names |= {entry.to for entry in task.history if isinstance(entry, events.Returned)}
    return any(actor_named(ledger, each).base == actor.base for each in names)


def is_escalated(ledger: Ledger, task: Task) -> bool:
    """Whether the task was sent back so often that only a person may review it.

    The count restarts when the task passes, or when a person reopens it.
    """
    rounds = 0
    for entry in task.history:
        if isinstance(entry, events.Declined) and entry.is_by_reviewer:
            rounds += 1
        elif isinstance(entry, (events.Approved, events.Completed)) or (
            isinstance(entry, events.Reopened) and actor_named(ledger, entry.by).is_person
        ):
            rounds = 0
    return rounds >= ledger.settings.review_rounds
