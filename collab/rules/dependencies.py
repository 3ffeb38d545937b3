"""The order among tasks: a task waits for its own and its ancestors' prerequisites, and for its subtasks."""

from collections.abc import Iterable, Sequence

from collab.errors import Invalid
from collab.format.kinds import Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.cycles import cycles
from collab.model.graphs import topological_order
from collab.model.inheritance import Inherited, Node, changes_links, directly_before, task_tree
from collab.model.ledger import Change, Ledger, View

EXACT_UP_TO = 100


def describe_cycle(circle: Sequence[str]) -> str:
    return " → ".join(circle if len(circle) <= 24 else [*circle[:12], f"({len(circle) - 24:,} more)", *circle[-12:]])


def refuse_cycles(ledger: Ledger, keys: Iterable[str]) -> None:
    """Raise Invalid, with the path, if one of these tasks now waits for itself."""
    keys = dict.fromkeys(keys)
    for circle in cycles(ledger, keys):
        if any(ledger.key(id) in keys for id in circle):
            hint = "drop one of these links; a parent waits for its subtasks"
            raise Invalid("cycle", f"these would wait for each other: {describe_cycle(circle)}", hint)


def with_prerequisites(ledger: Ledger, tasks: Iterable[Task]) -> set[str]:
    """The keys of these tasks and of every unfinished one that they wait for, however indirectly."""
    queue: list[str | Inherited] = [task.key for task in tasks]
    found = set(queue)
    while queue:
        for node in directly_before(ledger, queue.pop()):
            if node not in found and (isinstance(node, Inherited) or _is_open_task(ledger.records.get(node))):
                found.add(node)
                queue.append(node)
    return {key for key in found if isinstance(key, str)}


def _is_open_task(record: Record | None) -> bool:
    return isinstance(record, Task) and not record.finished


def _find_open_links(ledger: Ledger) -> dict[Node, list[Node]]:
    records = ledger.records
    before: dict[Node, list[Node]] = {}
    for key, group in indexes.dependants.groups(ledger).items():
        if _is_open_task(records.get(key)):
            for follower in group:
                before.setdefault(follower, []).append(key)
    family = task_tree(ledger)
    parents = (records[key] for key in set(family.parents.values()))
    passing_down = {
        each.key
        for each in parents
        if isinstance(each, Task) and (each.parent or each.phase or indexes.prerequisites(each))
    }
    for key, parent in family.parents.items():
        if records[key].finished:
            continue
        if _is_open_task(records[parent]):
            before.setdefault(parent, []).append(key)
        node = family.of_task(key) if parent in passing_down else None
        if node:
            before.setdefault(key, []).append(node)
        while node and node not in before:
            awaited = family.before(ledger, node)
            before[node] = [each for each in awaited if not isinstance(each, str) or _is_open_task(records.get(each))]
            node = family.above(node)
    return before


open_links = View(_find_open_links)
"""What each unfinished task that waits, and each `Inherited` node, still waits for. A task's own phase is left out."""


def _count_dependants(ledger: Ledger) -> dict[str, int]:
    before = open_links(ledger)
    unblocks: dict[Node, int] = {}
    reach: dict[Node, set[str]] = {}
    # From the last tasks backwards. A cycle is never reached.
    for node in topological_order(before):
        behind = reach.pop(node, None) or set()
        count = unblocks.get(node, 0) + isinstance(node, str)
        if count > EXACT_UP_TO:
            behind = set()
        if isinstance(node, str):
            behind.add(node)
        for earlier in before.get(node, ()):
            if earlier in reach:
                reach[earlier] |= behind
                unblocks[earlier] = max(len(reach[earlier]), count, unblocks[earlier])
            else:
                reach[earlier], unblocks[earlier] = behind.copy(), count
    return {key: count for key, count in unblocks.items() if isinstance(key, str)}


def _update_counts(ledger: Ledger, earlier: dict[str, int], changes: Sequence[Change]) -> dict[str, int]:
    """Claims and notes change no weight. Nor does finishing a task that waited for nothing."""
    if indexes.subtasks.groups(ledger) and any(map(changes_links, changes)):
        return _count_dependants(ledger)
    ended = set()
    for before, after in changes:
        if not isinstance(after or before, Task):
            continue
        if not isinstance(after, Task) or not isinstance(before, Task | None):
            return _count_dependants(ledger)
        links = (indexes.prerequisites(after), after.parent)
        if before is None:
            if any(links) or indexes.dependants.count(ledger, after.key):
                return _count_dependants(ledger)
        elif links != (indexes.prerequisites(before), before.parent):
            return _count_dependants(ledger)
        elif before.finished != after.finished:
            if before.finished or len(with_prerequisites(ledger, [after])) > 1:
                return _count_dependants(ledger)
            ended.add(after.key)
    if not ended:
        return earlier
    kept = earlier.copy()
    for key in ended:
        kept.pop(key, None)
    return kept


dependant_counts: View[dict[str, int]] = View(_count_dependants, _update_counts)
"""How many tasks wait for each unfinished one, directly or not.

It is exact up to 100. Beyond, it is a lower bound that keeps the cost linear.
"""
