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

# Of a `postponed` or a `left` line. These use up no attempt.
UNTRIED = "untried"
FAILED_START = "after a failed start"
"""`--prepare` failed, a command could not be run, or an agent could not log in. That lasts until a person fixes it."""

_HELD = "for a comment, with code "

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
    """Why a merge failed and sent the task back. None for any other line, a reviewer's send-back too."""
    return _MERGE_CAUSES.get(entry.detail) if entry.action == "declined" else None


def held_detail(code: str) -> str:
    """The detail of the `declined` line with which a comment holds a merge. `code` is a hash of the branch's files."""
    return _HELD + code


def held_code(entry: Entry) -> str | None:
    """The `code` of such a line. None for any other."""
    is_held = entry.action == "declined" and entry.detail.startswith(_HELD)
    return entry.detail.removeprefix(_HELD) if is_held else None


def is_reviewers_send_back(entry: Entry) -> bool:
    """As opposed to a merge that failed or was held."""
    return entry.action == "declined" and not merge_cause(entry) and held_code(entry) is None


def is_failed_start(entry: Entry) -> bool:
    return entry.action in ("postponed", "left") and entry.detail == FAILED_START


def failed_start(record: Record) -> Entry | None:
    """The line that says so, if the last run could not start and nobody has taken the work since."""
    if record.holder or record.finished or FAILED_START.encode() not in record.raw:
        return None
    last = record.last("postponed", "expired", "waiting", *GIVEN_BACK, *REPORTS)
    return last if last and is_failed_start(last) else None


def has_output(entry: Entry) -> bool:
    """Whether the clone that wrote this line has kept output for it."""
    if is_failed_start(entry):
        return True
    if entry.action in GIVEN_BACK:
        return entry.detail in (FAILED_RUN, UNFINISHED_RUN)
    return merge_cause(entry) not in (None, "other")


def open_setbacks(record: Record) -> list[Entry]:
    """The lines whose output the work still needs: the merge that sent it back, and the latest run since.

    A failed start comes on top of that run, whose output it does not replace.
    """
    found: list[Entry] = []
    if record.finished:
        return found
    for entry in reversed(record.history):
        if entry.action in REPORTS:
            return [entry, *found] if has_output(entry) else found
        if not has_output(entry):
            continue
        if not found or (is_failed_start(found[0]) and not is_failed_start(entry)):
            found.insert(0, entry)
    return found
