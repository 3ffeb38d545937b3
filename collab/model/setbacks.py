"""Why `collab run` gave work back, as data: the details of the history lines that say so.

A caller writes a line's note, but never its detail. What a program printed is in neither: it stays in local logs.
"""

from typing import Literal, NamedTuple

from collab.format.history import Entry
from collab.format.record import Record

MergeCause = Literal["check", "conflict", "missing work", "other"]

MERGE_DETAILS: dict[MergeCause, str] = {
    "check": "after a failed check",
    "conflict": "after a conflict",
    "missing work": "as work is missing",
    "other": "the merge",
}
"""Of a `declined` line that no reviewer wrote."""

# Of a `released` or a `left` line.
FAILED_RUN = "after a failed run"
UNFINISHED_RUN = "after an unfinished run"
UNTRIED = "untried"

REPORTS = ("submitted", "completed", "approved", "tested", "declined", "answered", "planned", "iterated")
"""The actions with which an agent hands in its work."""
GIVEN_BACK = ("released", "left")

_MERGE_CAUSES = {detail: cause for cause, detail in MERGE_DETAILS.items()}


class ProgramOutput(NamedTuple):
    """The end of what was printed when a run or a merge failed."""

    entry: Entry
    """The history line that says what failed."""
    source: str = ""
    """Who printed it: an agent, git, or `--prepare` or `--check` with its command."""
    text: str | None = None
    """None if the log is not in this clone."""
    log: str = ""
    """The path of the whole log."""


def merge_cause(entry: Entry) -> MergeCause | None:
    """Why a merge sent the task back. None for any other line, a reviewer's send-back too."""
    return _MERGE_CAUSES.get(entry.detail) if entry.action == "declined" else None


def has_output(entry: Entry) -> bool:
    """Whether the clone that wrote this line has kept output for it."""
    if entry.action in GIVEN_BACK:
        return entry.detail in (FAILED_RUN, UNFINISHED_RUN)
    return merge_cause(entry) not in (None, "other")


def open_setbacks(record: Record) -> list[Entry]:
    """The lines whose output the work still needs: the merge that sent it back, and the latest run since."""
    found: list[Entry] = []
    if record.finished:
        return found
    for entry in reversed(record.history):
        if entry.action in REPORTS:
            return [entry, *found] if has_output(entry) else found
        if not found and has_output(entry):
            found.append(entry)
    return found
