"""The critical path: the longest chain of unfinished tasks, through dependencies, parents, phases and urgent work."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, cast

from collab.format.kinds import Task
from collab.model import indexes
from collab.model.graphs import topological_order
from collab.model.inheritance import Node, PhaseStart, before_phase_start, changes_links
from collab.model.ledger import Change, Ledger, View
from collab.rules.dependencies import open_links
from collab.rules.group_blocks import group_blocks
from collab.rules.phase_order import phases_of

_AFTER_URGENT_WORK = PhaseStart("")


def _links(ledger: Ledger) -> dict[Node, list[Node]]:
    """Return what each node waits for: the links of `open_links`, plus the order of phases."""
    plans = indexes.open_plans(ledger)
    if not plans:
        return open_links(ledger)
    before, blocks, records = open_links(ledger).copy(), group_blocks(ledger), ledger.records
    before[_AFTER_URGENT_WORK] = [*sorted(blocks.urgently_needed)] if blocks.urgent else []
    for phase in (phase for plan in plans for phase in phases_of(ledger, plan)):
        opening = PhaseStart(phase.key)
        awaited = before_phase_start(ledger, opening)
        before[opening] = [each for each in awaited if not (isinstance(each, str) and records[each].finished)]
        for key in indexes.open_members.groups(ledger).get(phase.key, ()):
            urgent = [_AFTER_URGENT_WORK] if blocks.urgent and key not in blocks.urgently_needed else []
            before[key] = [*before.get(key, ()), opening, *urgent]
    return before


class _Path(NamedTuple):
    keys: list[str]
    has_cycle: bool
    """Whether tasks were left out because of a cycle. Finishing any task may then lengthen the path."""


def _longest(ledger: Ledger, among: Collection[str] | None = None) -> _Path:
    before = _links(ledger)
    # The order starts with the last tasks, so the chain that follows a node is known when the loop reaches it.
    lengths: dict[Node, int] = {}
    leads_to: dict[Node, Node] = {}
    order = topological_order(before)
    for node in order:
        is_counted = isinstance(node, str) and (among is None or node in among)
        lengths[node] = length = lengths.get(node, 0) + is_counted
        for earlier in before.get(node, ()):
            if length > lengths.get(earlier, 0):
                lengths[earlier], leads_to[earlier] = length, node
    greatest_length = max(map(lengths.__getitem__, order), default=0)
    has_cycle = bool(before.keys() - order)
    if greatest_length < 2:
        return _Path([], has_cycle)
    places = indexes.places(ledger)
    starts = (node for node in order if lengths[node] == greatest_length and isinstance(node, str))
    path: list[Node] = [min(starts, key=places.__getitem__)]
    while path[-1] in leads_to:
        path.append(leads_to[path[-1]])
    return _Path([key for key in path if isinstance(key, str) and (among is None or key in among)], has_cycle)


def _has_links(ledger: Ledger, task: Task) -> bool:
    if indexes.prerequisites(task) or task.parent or task.phase or task.mission:
        return True
    return bool(indexes.dependants.count(ledger, task.key) or indexes.subtasks.count(ledger, task.key))


def _update_path(ledger: Ledger, earlier: _Path, changes: Sequence[Change]) -> _Path:
    """Keep the path after a claim, a note, a new task without links, or the end of a task that is not on it."""
    on_path = set(earlier.keys)
    for change in changes:
        before, after = change
        if before is None and isinstance(after, Task) and not _has_links(ledger, after):
            continue
        if earlier.has_cycle or changes_links(change) or change.record.kind == "mission":
            return _longest(ledger)
        if isinstance(before, Task) and isinstance(after, Task):
            ended = after.finished and not before.finished
            # Finishing a parent frees its subtasks. Finishing a mission's task can end the urgency of other work.
            frees = after.key in on_path or indexes.subtasks.count(ledger, after.key) or after.mission
            reopened = before.finished and not after.finished
            if before.mission != after.mission or reopened or (ended and frees):
                return _longest(ledger)
    return earlier


_path: View[_Path] = View(_longest, _update_path)


def longest_path(ledger: Ledger, among: Collection[str] | None = None) -> list[Task]:
    """Return the longest chain from first to last, among all tasks or among those with these keys.

    The list is empty if no task waits for another. Tasks in a cycle are left out.
    """
    path = _path(ledger) if among is None else _longest(ledger, among)
    return [cast(Task, ledger.records[key]) for key in path.keys]
