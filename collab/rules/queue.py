"""The order in which ready tasks are handed out."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from collab.format import skim
from collab.format.kinds import PRIORITIES, Task
from collab.format.record import Record
from collab.format.statuses import Category
from collab.model import indexes
from collab.model.ledger import Change, Ledger, View
from collab.rules.dependencies import dependant_counts
from collab.rules.group_blocks import group_blocks
from collab.rules.waiting import ready

PRIORITY_RANK = {priority: place for place, priority in enumerate(PRIORITIES)}


def is_restricted(task: Task) -> bool:
    return bool(task.assigned_to or task.role or task.capability or task.work != "build")


restricted_tasks = indexes.Index(Task, lambda _, task: ("",) if is_restricted(task) else (), category=Category.TODO)
"""The `todo` tasks that not every developer may take: they name an agent, role, capability or kind of work."""


def _by_urgency(ledger: Ledger) -> list[list[Task]]:
    """Group the ready tasks by priority, highest first. Those that an urgent mission needs come before all others."""
    needed = group_blocks(ledger).urgently_needed
    groups: list[list[Task]] = [[] for _ in range(2 * len(PRIORITY_RANK))]
    for key, task in ready(ledger).items():
        groups[PRIORITY_RANK[task.priority] + (0 if key in needed else len(PRIORITY_RANK))].append(task)
    return [each for each in groups if each]


_urgency_groups = View(_by_urgency)


def ready_in_order(ledger: Ledger) -> Iterator[Task]:
    """Yield the ready tasks in the order in which they are handed out. They are sorted lazily.

    Priority comes first. Within a priority, missions take turns. Within a mission, the task that unblocks most comes
    first, and then the oldest.
    """
    for tasks in _urgency_groups(ledger):
        if len(tasks) == 1:
            yield from tasks
            continue
        by_mission: dict[str, list[Task]] = {}
        for task in tasks:
            by_mission.setdefault(_mission_key(ledger, task), []).append(task)
        missions = list(by_mission)
        if len(missions) > 1:
            missions.sort(key=lambda key: _mission_order(ledger, key))
        for mission in missions:
            yield from _ranked(ledger, by_mission[mission])


def _ranked(ledger: Ledger, tasks: list[Task]) -> Iterator[Task]:
    unblocks, places = dependant_counts(ledger), indexes.places(ledger)
    awaited = sorted((task for task in tasks if task.key in unblocks), key=lambda task: -unblocks[task.key])
    ties = [list(group) for _, group in groupby(awaited, key=lambda task: unblocks[task.key])]
    for tie in (*ties, [task for task in tasks if task.key not in unblocks]):
        yield from sorted(tie, key=lambda task: (task.age, places[task.key]))


def _mission_key(ledger: Ledger, task: Task) -> str:
    """Tasks without a mission share the empty key, and so take turns like one more mission."""
    return ledger.key(task.mission) if task.mission else ""


_LastClaims = dict[str, tuple[bytes, int]]


def _with_claims(ledger: Ledger, earlier: _LastClaims, tasks: Iterable[Record | None]) -> _LastClaims:
    claims = earlier.copy()
    for task in tasks:
        if isinstance(task, Task) and (time := skim.last_claim_stamp(task)):
            last, count = claims.get(mission := _mission_key(ledger, task), (b"", 0))
            if time >= last:
                claims[mission] = time, count + 1 if time == last else 1
    return claims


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
"""For each mission, when one of its tasks was last claimed, and how many were claimed in that second."""


def _mission_order(ledger: Ledger, mission: str) -> tuple[int, tuple[bytes, int], int]:
    """Sort first the mission with the fewest workers, then the one whose last claim is oldest, then by file order."""
    working = sum(isinstance(each, Task) and _mission_key(ledger, each) == mission for each in indexes.held_by(ledger))
    return working, _last_claims(ledger).get(mission, (b"", 0)), indexes.places(ledger).get(mission, -1)
