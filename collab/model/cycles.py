"""Finding tasks that wait for each other."""

from collections.abc import Iterable, Iterator

from collab.format.kinds import Task
from collab.model import indexes
from collab.model.graphs import find_cycles
from collab.model.ledger import Ledger


def waits_for(ledger: Ledger, task: Task) -> list[str]:
    """Return the keys of the tasks that must end before this one can: its prerequisites and its subtasks."""
    return [*map(ledger.key, indexes.prerequisites(task)), *indexes.subtasks.groups(ledger).get(task.key, ())]


def cycles(ledger: Ledger, starts: Iterable[str]) -> Iterator[list[str]]:
    """Yield cycles that are reachable from `starts`, each as IDs with the first repeated last. No two share a task."""

    def successors(key: str) -> list[str]:
        task = ledger.records.get(key)
        return waits_for(ledger, task) if isinstance(task, Task) else []

    for keys in find_cycles(starts, successors):
        yield [ledger.records[key].id for key in (*keys, keys[0])]
