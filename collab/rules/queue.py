"""The order in which ready tasks are handed out."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from collab.format import skim
from collab.format.kinds import PRIORITIES, Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Change, Ledger, View
from collab.rules.dependencies import weights
from collab.rules.group_blocks import group_blocks
from collab.rules.waiting import ready

RANK = {priority: place for place, priority in enumerate(PRIORITIES)}


def _by_urgency(ledger: Ledger) -> list[list[Task]]:
    """The ready tasks in classes: those that an urgent mission needs come first, then each priority."""
    needed = group_blocks(ledger).urgently_needed
    classes: list[list[Task]] = [[] for _ in range(2 * len(RANK))]
    for key, task in ready(ledger).items():
        classes[RANK[task.priority] + (0 if key in needed else len(RANK))].append(task)
    return [each for each in classes if each]


_classes = View(_by_urgency)


def in_order(ledger: Ledger) -> Iterator[Task]:
    """By priority; missions in turn; then by how much a task unblocks; then by age. Sorted lazily."""
    for tasks in _classes(ledger):
        if len(tasks) == 1:
            yield from tasks
            continue
        lanes: dict[str, list[Task]] = {}
        for task in tasks:
            lanes.setdefault(_lane(ledger, task), []).append(task)
        for lane in sorted(lanes, key=lambda key: _turn(ledger, key)) if len(lanes) > 1 else lanes:
            yield from _ranked(ledger, lanes[lane])


def _ranked(ledger: Ledger, tasks: list[Task]) -> Iterator[Task]:
    unblocks, places = weights(ledger), indexes.places(ledger)
    heavy = sorted((task for task in tasks if task.key in unblocks), key=lambda task: -unblocks[task.key])
    ties = [list(group) for _, group in groupby(heavy, key=lambda task: unblocks[task.key])]
    for tie in (*ties, [task for task in tasks if task.key not in unblocks]):
        yield from sorted(tie, key=lambda task: (task.age, places[task.key]))


def _lane(ledger: Ledger, task: Task) -> str:
    """Each mission is a lane, and the tasks of none are one more."""
    return ledger.key(task.mission) if task.mission else ""


_Served = dict[str, tuple[bytes, int]]


def _serve(ledger: Ledger, earlier: _Served, tasks: Iterable[Record | None]) -> _Served:
    served = earlier.copy()
    for task in tasks:
        if isinstance(task, Task) and (time := skim.last_claim_stamp(task)):
            last, count = served.get(lane := _lane(ledger, task), (b"", 0))
            if time >= last:
                served[lane] = time, count + 1 if time == last else 1
    return served


def _serve_all(ledger: Ledger) -> _Served:
    return _serve(ledger, {}, ledger.records.values())


def _serve_more(ledger: Ledger, earlier: _Served, changes: Sequence[Change]) -> _Served:
    claimed = []
    for old, new in changes:
        if isinstance(old, Task) and (old_stamp := skim.last_claim_stamp(old)):
            if not isinstance(new, Task) or new.mission != old.mission:
                return _serve_all(ledger)
            new_stamp = skim.last_claim_stamp(new)
            if not new_stamp or new_stamp < old_stamp:  # Somebody removed the claim from the history.
                return _serve_all(ledger)
            if new_stamp == old_stamp:
                continue
        claimed.append(new)
    return _serve(ledger, earlier, claimed)


_served: View[_Served] = View(_serve_all, _serve_more)
"""When each lane last had a task claimed, and how many in that second."""


def _turn(ledger: Ledger, lane: str) -> tuple[int, tuple[bytes, int], int]:
    """First the lane with the fewest workers, then the one served longest ago, then the oldest."""
    working = sum(isinstance(each, Task) and _lane(ledger, each) == lane for each in indexes.held_by(ledger))
    return working, _served(ledger).get(lane, (b"", 0)), indexes.places(ledger).get(lane, -1)
