"""The numbers of tasks finished over time, for the progress chart."""

from collections import Counter
from datetime import datetime, timedelta

from collab.format.events import Approved, Completed, Merged
from collab.format.kinds import Task
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.rules.endings import outcome_of

_SLOT_SECONDS = 900
"""Tasks are counted by quarter hours. Every time zone's midnight falls on one, so the page can add up local days."""

_SPAN = timedelta(weeks=27)


def _slot(_: Ledger, task: Task) -> tuple[str, ...]:
    end = task.last(Completed, Approved, Merged) if outcome_of(task) == "succeeded" else None
    return (str(int(end.at.timestamp()) // _SLOT_SECONDS * _SLOT_SECONDS),) if end else ()


_finished = indexes.Index(Task, _slot)


def finished_work(ledger: Ledger, now: datetime) -> list[tuple[int, int]]:
    """Pairs of a Unix time and the number of tasks done then, for the last half year. Archived tasks count too."""
    counts: Counter[int] = Counter()
    for each in filter(None, (ledger, ledger.archive())):
        counts.update({int(slot): len(keys) for slot, keys in _finished.groups(each).items()})
    start = (now - _SPAN).timestamp()
    return sorted(item for item in counts.items() if item[0] >= start)
