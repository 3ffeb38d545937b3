"""How far the work has come. Only what succeeded counts as done, in every view."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from collab.format import statuses
from collab.format.events import Skipped
from collab.format.kinds import Mission, Phase, Plan, Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.rules.endings import outcome_of
from collab.rules.phase_order import phase_is_over, phases_of

SHORTFALLS = ("failed", "cancelled", "skipped")
"""The ways to end without success."""


class Progress(NamedTuple):
    """Counts of the tasks of a mission or phase, or of the phases of a plan."""

    record: Record
    finished: int
    """How many succeeded."""
    total: int
    """How many there are, without the cancelled and the skipped."""
    failed: int = 0
    cancelled: int = 0
    skipped: int = 0

    @property
    def shortfalls(self) -> list[str]:
        """The counts that did not succeed, in words, such as `["1 failed", "2 cancelled"]`."""
        return [f"{getattr(self, name):,} {name}" for name in SHORTFALLS if getattr(self, name)]


def _shortfall_labels(ledger: Ledger, task: Task) -> list[str]:
    outcome = outcome_of(task) if task.finished else None
    if outcome not in SHORTFALLS:
        return []
    return [outcome, *(f"{outcome} {ledger.key(ref)}" for ref in (task.mission, task.phase) if ref)]


_unsuccessful = indexes.Index(Task, _shortfall_labels, "finished")
"""The tasks that ended without success, under labels such as `failed` and `failed MISSION-001`."""
_cancelled_plans = indexes.Index(Plan, lambda ledger, plan: map(ledger.key, plan.phases) if plan.is_cancelled else ())


def task_counts(ledger: Ledger) -> dict[str, int]:
    """Count the tasks in each category that has any. A task that failed counts as `failed`, not as `done`."""
    counts = {each.value: indexes.tasks_in.count(ledger, each) for each in Task.lifecycle.categories.values()}
    counts["broken"] = indexes.tasks_in.count(ledger, indexes.BROKEN)
    counts["failed"] = _unsuccessful.count(ledger, "failed")
    counts[statuses.DONE] -= counts["failed"]
    last = ("failed", statuses.CANCELLED, "broken")
    order = (*(name for name in counts if name not in last), *last)
    return {name: counts[name] for name in order if counts[name]}


def shortfalls_among(ledger: Ledger, keys: Iterable[str]) -> list[str]:
    """Count those of these tasks that ended without success, in the words of `Progress.shortfalls`."""
    wanted, groups = set(keys), _unsuccessful.groups(ledger)
    counts = {name: len(wanted.intersection(groups.get(name, ()))) for name in SHORTFALLS}
    return [f"{count:,} {name}" for name, count in counts.items() if count]


def progress(ledger: Ledger, record: Mission | Phase | Plan) -> Progress:
    if isinstance(record, Plan):
        endings = Counter(phase_ending(ledger, phase) for phase in phases_of(ledger, record))
        unfinished, everything = endings[None], endings.total()
        failed, cancelled, skipped = (endings[name] for name in SHORTFALLS)
    else:
        unfinished, everything = (
            indexes.open_members.count(ledger, record.key),
            indexes.members.count(ledger, record.key),
        )
        failed, cancelled, skipped = (_unsuccessful.count(ledger, f"{name} {record.key}") for name in SHORTFALLS)
    total = everything - cancelled - skipped
    return Progress(record, total - unfinished - failed, total, failed, cancelled, skipped)


def phase_ending(ledger: Ledger, phase: Phase) -> str | None:
    """Return done, failed, cancelled or skipped, or None if the phase has not ended."""
    if phase.finished:
        return phase.status
    is_over = phase_is_over(ledger, phase)
    for plan in _cancelled_plans(ledger, phase.key):
        endings = (task.last(Skipped) for task in _unsuccessful(ledger, f"skipped {phase.key}"))
        if not is_over or any(entry and entry.along_with == plan.id for entry in endings):
            return statuses.CANCELLED
    if not is_over:
        return None
    tasks = progress(ledger, phase)
    if tasks.finished:
        return statuses.DONE
    return next((name for name in SHORTFALLS if getattr(tasks, name)), statuses.DONE)
