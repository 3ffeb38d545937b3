"""The order in which ready tasks are handed out."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from collab.format import skim
from collab.format.kinds import PRIORITIES, Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Change, Ledger, View
from collab.rules.dependencies import dependant_counts
from collab.rules.group_blocks import group_blocks
from collab.rules.waiting import ready

PRIORITY_RANK = {priority: place for place, priority in enumerate(PRIORITIES)}


def _by_urgency(ledger: Ledger) -> list[list[Task]]:
    """The ready tasks in classes: those that an urgent mission needs come first, then each priority."""
    needed = group_blocks(ledger).urgently_needed
    classes: list[list[Task]] = [[] for _ in range(2 * len(PRIORITY_RANK))]
    for key, task in ready(ledger).items():
        classes[PRIORITY_RANK[task.priority] + (0 if key in needed else len(PRIORITY_RANK))].append(task)
    return [each for each in classes if each]


_urgency_groups = View(_by_urgency)


def ready_in_order(ledger: Ledger) -> Iterator[Task]:
    """By priority; missions in turn; then by how much a task unblocks; then by age. Sorted lazily."""
    for tasks in _urgency_groups(ledger):
        if len(tasks) == 1:
            yield from tasks
            continue
        lanes: dict[str, list[Task]] = {}
        for task in tasks:
            lanes.setdefault(_mission_key(ledger, task), []).append(task)
        for lane in sorted(lanes, key=lambda key: _mission_order(ledger, key)) if len(lanes) > 1 else lanes:
            yield from _ranked(ledger, lanes[lane])


def _ranked(ledger: Ledger, tasks: list[Task]) -> Iterator[Task]:
    unblocks, places = dependant_counts(ledger), indexes.places(ledger)
    heavy = sorted((task for task in tasks if task.key in unblocks), key=lambda task: -unblocks[task.key])
    ties = [list(group) for _, group in groupby(heavy, key=lambda task: unblocks[task.key])]
    for tie in (*ties, [task for task in tasks if task.key not in unblocks]):
        yield from sorted(tie, key=lambda task: (task.age, places[task.key]))


def _mission_key(ledger: Ledger, task: Task) -> str:
    """Each mission is a lane, and the tasks of none are one more."""
    return ledger.key(task.mission) if task.mission else ""


_LastClaims = dict[str, tuple[bytes, int]]


def _with_claims(ledger: Ledger, earlier: _LastClaims, tasks: Iterable[Record | None]) -> _LastClaims:
    served = earlier.copy()
    for task in tasks:
        if isinstance(task, Task) and (time := skim.last_claim_stamp(task)):
            last, count = served.get(lane := _mission_key(ledger, task), (b"", 0))
            if time >= last:
                served[lane] = time, count + 1 if time == last else 1
    return served


def _find_last_claims(ledger: Ledger) -> _LastClaims:
    return _with_claims(ledger, {}, ledger.records.values())


def _update_last_claims(ledger: Ledger, earlier: _LastClaims, changes: Sequence[Change]) -> _LastClaims:
    claimed = []
    for old, new in changes:
        if isinstance(old, Task) and (old_stamp := skim.last_claim_stamp(old)):
            if not isinstance(new, Task) or new.mission != old.mission:
                return _find_last_claims(ledger)
            new_stamp = skim.last_claim_stamp(new)
            if not new_stamp or new_stamp < old_stamp:  # Somebody removed the claim from the history.
                return _find_last_claims(ledger)
            if new_stamp == old_stamp:
                continue
        claimed.append(new)
    return _with_claims(ledger, earlier, claimed)


_last_claims: View[_LastClaims] = View(_find_last_claims, _update_last_claims)
"""When each lane last had a task claimed, and how many in that second."""


def _mission_order(ledger: Ledger, lane: str) -> tuple[int, tuple[bytes, int], int]:
    """First the lane with the fewest workers, then the one served longest ago, then the oldest."""
    working = sum(isinstance(each, Task) and _mission_key(ledger, each) == lane for each in indexes.held_by(ledger))
    return working, _last_claims(ledger).get(lane, (b"", 0)), indexes.places(ledger).get(lane, -1)
