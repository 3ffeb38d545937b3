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
"""`dependant_counts` is exact up to this number."""


def describe_cycle(cycle: Sequence[str]) -> str:
    """Join the IDs with arrows. The middle of a long cycle is left out."""
    if len(cycle) > 24:
        cycle = [*cycle[:12], f"({len(cycle) - 24:,} more)", *cycle[-12:]]
    return " → ".join(cycle)


def refuse_cycles(ledger: Ledger, keys: Iterable[str]) -> None:
    """Raise Invalid, with the path, if one of these tasks now waits for itself."""
    keys = dict.fromkeys(keys)
    for cycle in cycles(ledger, keys):
        if any(ledger.key(id) in keys for id in cycle):
            hint = "drop one of these links; a parent waits for its subtasks"
            raise Invalid("cycle", f"these would wait for each other: {describe_cycle(cycle)}", hint)


def with_prerequisites(ledger: Ledger, tasks: Iterable[Task]) -> set[str]:
    """Return the keys of these tasks and of every unfinished task that they wait for, however indirectly."""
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
    tree = task_tree(ledger)
    parents = (records[key] for key in set(tree.parents.values()))
    passing_down = {
        each.key
        for each in parents
        if isinstance(each, Task) and (each.parent or each.phase or indexes.prerequisites(each))
    }
    for key, parent in tree.parents.items():
        if records[key].finished:
            continue
        if _is_open_task(records[parent]):
            before.setdefault(parent, []).append(key)
        node = tree.of_task(key) if parent in passing_down else None
        if node:
            before.setdefault(key, []).append(node)
        while node and node not in before:
            awaited = tree.before(ledger, node)
            before[node] = [each for each in awaited if not isinstance(each, str) or _is_open_task(records.get(each))]
            node = tree.above(node)
    return before


open_links = View(_find_open_links)
"""What each unfinished task and each `Inherited` node still waits for. A task's own phase is left out."""


def _count_dependants(ledger: Ledger) -> dict[str, int]:
    before = open_links(ledger)
    counts: dict[Node, int] = {}
    dependants: dict[Node, set[str]] = {}
    # The order starts with the last tasks, and leaves out those in a cycle.
    for node in topological_order(before):
        waiting = dependants.pop(node, None) or set()
        count = counts.get(node, 0) + isinstance(node, str)
        if count > EXACT_UP_TO:
            waiting = set()
        if isinstance(node, str):
            waiting.add(node)
        for earlier in before.get(node, ()):
            if earlier in dependants:
                dependants[earlier] |= waiting
                counts[earlier] = max(len(dependants[earlier]), count, counts[earlier])
            else:
                dependants[earlier], counts[earlier] = waiting.copy(), count
    return {key: count for key, count in counts.items() if isinstance(key, str)}


def _update_counts(ledger: Ledger, earlier: dict[str, int], changes: Sequence[Change]) -> dict[str, int]:
    """Keep the counts if the changes cannot affect them, as with claims, notes, or finishing a ready task."""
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
"""How many tasks wait for each unfinished task, directly or not.

Above `EXACT_UP_TO` the number is a lower bound, which keeps the cost linear.
"""
