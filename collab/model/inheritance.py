"""A subtask waits for whatever its ancestors wait for, unless that in turn waits for the subtask.

Linking each subtask to each prerequisite of each ancestor would take quadratic time. So a subtask links to one
`Inherited` node, which stands for all that its parent passes down, and links to the grandparent's in turn.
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
    circle: int = 0
    """The number of the circle that those subtasks are in, if any. They inherit nothing from inside it."""


class PhaseStart(NamedTuple):
    """The start of a phase, which waits for the tasks of the phases before it."""

    phase: str


Node = str | Inherited | PhaseStart
"""Something that waits. A string is a task's key."""


class NotInherited(NamedTuple):
    """What is not inherited. It follows from the links alone, so it stays the same while the work goes on."""

    orphans: set[str]
    """The tasks at which a circle of parents, typed by hand, is cut."""
    own_descendants: set[tuple[str, str]]
    """Each parent with a prerequisite below itself. That only repeats that a parent waits for its subtasks."""
    circles: dict[Node, int]
    """The nodes that would wait for each other if all were inherited, under the number of their circle."""


class TaskTree(NamedTuple):
    """Who inherits what from whom, in one version of the ledger."""

    parents: dict[str, str]
    not_inherited: NotInherited

    def of_task(self, key: str) -> Inherited | None:
        """What a task inherits; None if it has no parent."""
        return self._from_parent(key, self.not_inherited.circles.get(key, 0))

    def above(self, node: Inherited) -> Inherited | None:
        """What the node's parent inherits, and passes on."""
        return self._from_parent(node.parent, node.circle)

    def _from_parent(self, key: str, circle: int) -> Inherited | None:
        parent = self.parents.get(key)
        if parent is None:
            return None
        inside = circle and self.not_inherited.circles.get(Inherited(parent)) == circle
        return Inherited(parent, circle if inside else 0)

    def passes(self, node: Inherited, awaited: Node) -> bool:
        """Whether the subtasks wait for something that the node's parent waits for."""
        if (node.parent, awaited) in self.not_inherited.own_descendants:
            return False
        return not node.circle or self.not_inherited.circles.get(awaited) != node.circle

    def before(self, ledger: Ledger, node: Inherited) -> list[Node]:
        """What the node waits for. A finished parent passes on only what it inherits."""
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
    """The tasks of the phase before, unless somebody has closed that, and its own opening."""
    previous = ledger.records.get(_previous_phases(ledger).get(node.phase, ""))
    if previous is None:
        return []
    tasks = () if previous.finished else indexes.members.groups(ledger).get(previous.key, ())
    return [*tasks, PhaseStart(previous.key)]


def _build_task_tree(ledger: Ledger) -> TaskTree:
    records = ledger.records
    children = {key: group for key, group in indexes.subtasks.groups(ledger).items() if key in records}
    parents = {child: key for key, group in children.items() for child in group}
    orphans = _cut_circles(parents)
    links = [
        (key, ledger.key(ref))
        for key in children
        if isinstance(parent := records[key], Task)
        for ref in indexes.prerequisites(parent)
    ]
    own_descendants = _leading_down(parents, links)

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

    # Inheriting can close a circle only at a parent that waits for more than its subtask does by itself.
    starts = [key for key, _ in links]
    starts += [key for child, key in parents.items() if _phase(records[key]) not in (None, _phase(records[child]))]
    return TaskTree(parents, NotInherited(orphans, own_descendants, cyclic_components(map(Inherited, starts), before)))


def _phase(record: Record) -> str | None:
    return record.phase if isinstance(record, Task) else None


def _cut_circles(parents: dict[str, str]) -> set[str]:
    """Take the first key of each circle out of `parents`, and return those."""
    circles = find_cycles(set(parents.values()), lambda key: [parents[key]] if key in parents else [])
    orphans = set(map(min, circles))
    for key in orphans:
        del parents[key]
    return orphans


def _leading_down(parents: dict[str, str], links: Sequence[tuple[str, str]]) -> set[tuple[str, str]]:
    """The links whose second key is a descendant of their first."""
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


def _links(record: Record | None) -> object:
    if isinstance(record, Task):
        return record.parent, record.phase, indexes.prerequisites(record)
    if isinstance(record, Plan):
        return record.finished, record.phases
    return record.finished if isinstance(record, Phase) else None


def changes_links(change: Change) -> bool:
    """Whether it adds or removes a task, or changes the order among tasks or phases."""
    return _links(change.before) != _links(change.after)


def _update_task_tree(ledger: Ledger, earlier: TaskTree, changes: Sequence[Change]) -> TaskTree:
    parents = indexes.subtasks.groups(ledger)
    outdated = any(changes_links(each) or (each.record.key in parents and not all(each)) for each in changes)
    return _build_task_tree(ledger) if outdated else earlier


task_tree: View[TaskTree] = View(_build_task_tree, _update_task_tree)


def with_ancestors(ledger: Ledger, keys: Iterable[str]) -> list[str]:
    """These keys, each followed by those of its parent and so on upwards, each once."""
    found: dict[str, None] = {}
    for key in keys:
        parents = task_tree(ledger).parents
        while key and key not in found:
            found[key] = None
            key = parents.get(key, "")
    return list(found)


def with_descendants(ledger: Ledger, keys: Iterable[str]) -> list[str]:
    """These keys, and then those of their subtasks at any depth, each once."""
    subtasks = indexes.subtasks.groups(ledger)
    found = list(dict.fromkeys(keys))
    seen = set(found)
    for key in found:
        new = [subtask for subtask in subtasks.get(key, ()) if subtask not in seen]
        seen.update(new)
        found += new
    return found


def all_prerequisites(ledger: Ledger, task: Task, generations: int = sys.maxsize) -> list[str]:
    """The keys of the task's own prerequisites, and then of those that it inherits from so many generations."""
    found: list[Node] = list(map(ledger.key, indexes.prerequisites(task)))
    node = task_tree(ledger).of_task(task.key) if task.parent else None
    while node and generations:
        found += task_tree(ledger).before(ledger, node)
        node, generations = task_tree(ledger).above(node), generations - 1
    return [key for key in dict.fromkeys(found) if isinstance(key, str)]


def directly_before(ledger: Ledger, node: str | Inherited) -> list[str | Inherited]:
    """What a task or an `Inherited` node waits for, apart from phases."""
    if isinstance(node, Inherited):
        return [each for each in task_tree(ledger).before(ledger, node) if not isinstance(each, PhaseStart)]
    task = ledger.records.get(node)
    if not isinstance(task, Task):
        return []
    inherited = task_tree(ledger).of_task(node) if task.parent else None
    return [*waits_for(ledger, task), inherited] if inherited else [*waits_for(ledger, task)]
