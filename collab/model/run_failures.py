"""What a history says about the runs and merges of `collab run` that failed.

What a program printed is not in the history: it stays in local logs.
"""

from typing import NamedTuple

from collab.format import events, skim
from collab.format.history import Entry
from collab.format.record import Record

REPORTS = (
    events.Submitted,
    events.Completed,
    events.Approved,
    events.Tested,
    events.Declined,
    events.Answered,
    events.Planned,
    events.Iterated,
)
"""The events with which an agent hands in its work."""
GIVEN_BACK = (events.Released, events.Left)


class ProgramOutput(NamedTuple):
    """The end of what was printed when a run or a merge failed."""

    entry: Entry
    """The history line that says what failed."""
    source: str = ""
    """The program that printed it: an agent, git, or `--prepare` or `--check` with its command."""
    text: str | None = None
    """The output, or None if the log is not in this clone."""
    log: str = ""
    """The path of the whole log."""


def merge_cause(entry: Entry) -> events.MergeCause | None:
    """Return why a merge failed and sent the task back. Any other line, even a reviewer's `declined`, gives None."""
    return entry.merge_failure if isinstance(entry, events.Declined) else None


def held_code(record: Record) -> str:
    """Return the hash of the task's code, if it last went back to its author because a comment stopped its merge."""
    last = record.last(events.Declined, events.Reopened)
    return last.held_code if isinstance(last, events.Declined) else ""


def is_failed_start(entry: Entry) -> bool:
    return isinstance(entry, (events.Postponed, events.Left)) and entry.run == "failed start"


def failed_start(record: Record) -> Entry | None:
    """Return the line that reports a failed start, if that was the last run and nobody has taken the work since."""
    if record.holder or record.finished or not skim.may_have_failed_start(record):
        return None
    last = record.last(events.Postponed, events.Expired, events.Waiting, *GIVEN_BACK, *REPORTS)
    return last if last and is_failed_start(last) else None


def has_output(entry: Entry) -> bool:
    """Whether the clone that wrote this line has kept output for it."""
    if is_failed_start(entry):
        return True
    if isinstance(entry, GIVEN_BACK):
        return entry.run in ("failed", "unfinished")
    return merge_cause(entry) not in (None, "other")


def unresolved_failures(record: Record) -> list[Entry]:
    """Return the failures that still matter: the merge that sent the work back, and the latest run since.

    A later failed start is listed as well as that run, not instead of it.
    """
    found: list[Entry] = []
    if record.finished:
        return found
    for entry in reversed(record.history):
        if isinstance(entry, REPORTS):
            return [entry, *found] if has_output(entry) else found
        if not has_output(entry):
            continue
        if not found or (is_failed_start(found[0]) and not is_failed_start(entry)):
            found.insert(0, entry)
    return found
