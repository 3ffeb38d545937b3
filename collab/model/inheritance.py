"""A subtask waits for whatever its ancestors wait for, except for anything that itself waits for the subtask.

Linking each subtask to each prerequisite of each ancestor would take quadratic time. So a subtask links to one
`Inherited` node, which represents all that its parent passes down. That node links to the grandparent's in turn.
"""

import sys
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from collab.format.kinds import Phase, Plan, Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.cycles import waits_for
from collab.model.graphs import cyclic_components, find_cycles
from collab.model.ledger import Change, Ledger, View


class Inherited(NamedTuple):
    """What the task with the key `parent` passes down to its subtasks."""

    parent: str
    cycle: int = 0
    """The number of the cycle that those subtasks are in, or 0. They inherit nothing from inside that cycle."""


class PhaseStart(NamedTuple):
    """The start of a phase, which waits for the tasks of the phases before it."""

    phase: str


Node = str | Inherited | PhaseStart
"""Something that waits. A string is a task's key."""


class NotInherited(NamedTuple):
    """The exceptions to inheritance. They depend only on the links, so they stay the same as tasks get done."""

    cut_from_parent: set[str]
    """One task of each hand-typed cycle of parents. It is treated as having no parent."""
    own_descendants: set[tuple[str, str]]
    """Pairs of a parent and one of its descendants that it depends on. A parent waits for those in any case."""
    cycles: dict[Node, int]
    """The nodes that would wait for each other if everything were inherited, each with the number of its cycle."""


class TaskTree(NamedTuple):
    """Each subtask's parent, and what it inherits from it, in one version of the ledger."""

    parents: dict[str, str]
    not_inherited: NotInherited

    def of_task(self, key: str) -> Inherited | None:
        """Return the node for what a task inherits, or None if it has no parent."""
        return self._from_parent(key, self.not_inherited.cycles.get(key, 0))

    def above(self, node: Inherited) -> Inherited | None:
        """Return the node for what this node's parent task inherits and passes on."""
        return self._from_parent(node.parent, node.cycle)

    def _from_parent(self, key: str, cycle: int) -> Inherited | None:
        parent = self.parents.get(key)
        if parent is None:
            return None
        inside = cycle and self.not_inherited.cycles.get(Inherited(parent)) == cycle
        return Inherited(parent, cycle if inside else 0)

    def passes(self, node: Inherited, awaited: Node) -> bool:
        """Whether the subtasks inherit the parent's wait for `awaited`."""
        if (node.parent, awaited) in self.not_inherited.own_descendants:
            return False
        return not node.cycle or self.not_inherited.cycles.get(awaited) != node.cycle

    def before(self, ledger: Ledger, node: Inherited) -> list[Node]:
        """Return what the node waits for. A finished parent passes on only what it inherits."""
        parent = ledger.records[node.parent]
        own = _awaited_by(ledger, parent) if isinstance(parent, Task) and not parent.finished else []
        found = [each for each in own if self.passes(node, each)]
        return [*found, above] if (above := self.above(node)) else found


def _awaited_by(ledger: Ledger, task: Task) -> list[Node]:
    found: list[Node] = [ledger.key(ref) for ref in indexes.prerequisites(task)]
    return [*found, PhaseStart(ledger.key(task.phase))] if task.phase else found


def _find_previous_phases(ledger: Ledger) -> dict[str, str]:
    orders = (map(ledger.key, plan.phases) for plan in indexes.open_plans(ledger))
    return {later: first for order in orders for first, later in pairwise(order)}


_previous_phases = View(_find_previous_phases)


def before_phase_start(ledger: Ledger, node: PhaseStart) -> list[Node]:
    """Return what the start of a phase waits for: the previous phase's start, and its tasks unless it was closed."""
    previous = ledger.records.get(_previous_phases(ledger).get(node.phase, ""))
    if previous is None:
        return []
    tasks = () if previous.finished else indexes.members.groups(ledger).get(previous.key, ())
    return [*tasks, PhaseStart(previous.key)]


def _build_task_tree(ledger: Ledger) -> TaskTree:
    records = ledger.records
    children = {key: group for key, group in indexes.subtasks.groups(ledger).items() if key in records}
    parents = {child: key for key, group in children.items() for child in group}
    cut_from_parent = _cut_parent_cycles(parents)
    links = [
        (key, ledger.key(ref))
        for key in children
        if isinstance(parent := records[key], Task)
        for ref in indexes.prerequisites(parent)
    ]
    own_descendants = _links_to_descendants(parents, links)

    def before(node: Node) -> list[Node]:
        if isinstance(node, PhaseStart):
            return before_phase_start(ledger, node)
        key = node if isinstance(node, str) else node.parent
        task = records.get(key)
        if not isinstance(task, Task):
            return []
        found = _awaited_by(ledger, task)
        if isinstance(node, Inherited):
            found = [each for each in found if (key, each) not in own_descendants]
        else:
            found += children.get(key, ())
        return [*found, Inherited(parents[key])] if key in parents else found

    # Inheriting can create a cycle only if the parent has prerequisites, or is in another phase than its subtask.
    starts = [key for key, _ in links]
    starts += [key for child, key in parents.items() if _phase(records[key]) not in (None, _phase(records[child]))]
    return TaskTree(
        parents, NotInherited(cut_from_parent, own_descendants, cyclic_components(map(Inherited, starts), before))
    )


def _phase(record: Record) -> str | None:
    return record.phase if isinstance(record, Task) else None


def _cut_parent_cycles(parents: dict[str, str]) -> set[str]:
    """Remove the lowest key of each cycle from `parents`, and return those keys."""
    cycles = find_cycles(set(parents.values()), lambda key: [parents[key]] if key in parents else [])
    cut_from_parent = set(map(min, cycles))
    for key in cut_from_parent:
        del parents[key]
    return cut_from_parent


def _links_to_descendants(parents: dict[str, str], links: Sequence[tuple[str, str]]) -> set[tuple[str, str]]:
    """Return the links whose second key is a descendant of their first."""
    ancestors_wanted: dict[str, list[str]] = {}
    for first, second in links:
        if second in parents:
            ancestors_wanted.setdefault(second, []).append(first)
    if not ancestors_wanted:
        return set()
    children: dict[str, list[str]] = {}
    for child, parent in parents.items():
        children.setdefault(parent, []).append(child)
    found: set[tuple[str, str]] = set()
    path = {"": iter([key for key in children if key not in parents])}
    while path:
        key = next(path[next(reversed(path))], None)
        if key is None:
            path.popitem()
        else:
            found.update((first, key) for first in ancestors_wanted.get(key, ()) if first in path)
            path[key] = iter(children.get(key, ()))
    return found


def _ordering_links(record: Record | None) -> object:
    if isinstance(record, Task):
        return record.parent, record.phase, indexes.prerequisites(record)
    if isinstance(record, Plan):
        return record.finished, record.phases
    return record.finished if isinstance(record, Phase) else None


def changes_links(change: Change) -> bool:
    """Whether the change adds or removes a task, or alters the order among tasks or phases."""
    return _ordering_links(change.before) != _ordering_links(change.after)


def _update_task_tree(ledger: Ledger, earlier: TaskTree, changes: Sequence[Change]) -> TaskTree:
    parents = indexes.subtasks.groups(ledger)
    for change in changes:
        is_added_or_removed = change.before is None or change.after is None
        if changes_links(change) or (is_added_or_removed and change.record.key in parents):
            return _build_task_tree(ledger)
    return earlier


task_tree: View[TaskTree] = View(_build_task_tree, _update_task_tree)


def with_ancestors(ledger: Ledger, keys: Iterable[str]) -> list[str]:
    """Return these keys, each followed by the keys of its ancestors, without repeats."""
    found: dict[str, None] = {}
    for key in keys:
        parents = task_tree(ledger).parents
        while key and key not in found:
            found[key] = None
            key = parents.get(key, "")
    return list(found)


def with_descendants(ledger: Ledger, keys: Iterable[str]) -> list[str]:
    """Return these keys, followed by the keys of their subtasks at any depth, without repeats."""
    subtasks = indexes.subtasks.groups(ledger)
    found = list(dict.fromkeys(keys))
    seen = set(found)
    for key in found:
        new = [subtask for subtask in subtasks.get(key, ()) if subtask not in seen]
        seen.update(new)
        found += new
    return found


def all_prerequisites(ledger: Ledger, task: Task, generations: int = sys.maxsize) -> list[str]:
    """Return the keys of the task's own prerequisites, then of those inherited from up to `generations` ancestors."""
    found: list[Node] = list(map(ledger.key, indexes.prerequisites(task)))
    node = task_tree(ledger).of_task(task.key) if task.parent else None
    while node and generations:
        found += task_tree(ledger).before(ledger, node)
        node, generations = task_tree(ledger).above(node), generations - 1
    return [key for key in dict.fromkeys(found) if isinstance(key, str)]


def directly_before(ledger: Ledger, node: str | Inherited) -> list[str | Inherited]:
    """Return what a task or an `Inherited` node directly waits for, apart from phases."""
    if isinstance(node, Inherited):
        return [each for each in task_tree(ledger).before(ledger, node) if not isinstance(each, PhaseStart)]
    task = ledger.records.get(node)
    if not isinstance(task, Task):
        return []
    inherited = task_tree(ledger).of_task(node) if task.parent else None
    return [*waits_for(ledger, task), inherited] if inherited else [*waits_for(ledger, task)]
