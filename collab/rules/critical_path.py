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
    """What each node waits for, with the order of phases added."""
    plans = indexes.open_plans(ledger)
    if not plans:
        return open_links(ledger)
    before, held, records = open_links(ledger).copy(), group_blocks(ledger), ledger.records
    before[_AFTER_URGENT_WORK] = [*sorted(held.urgently_needed)] if held.urgent else []
    for phase in (phase for plan in plans for phase in phases_of(ledger, plan)):
        opening = PhaseStart(phase.key)
        awaited = before_phase_start(ledger, opening)
        before[opening] = [each for each in awaited if not (isinstance(each, str) and records[each].finished)]
        for key in indexes.open_members.groups(ledger).get(phase.key, ()):
            urgent = [_AFTER_URGENT_WORK] if held.urgent and key not in held.urgently_needed else []
            before[key] = [*before.get(key, ()), opening, *urgent]
    return before


class _Path(NamedTuple):
    keys: list[str]
    met_circle: bool
    """Whether tasks were left out because of a circle. The end of any task may then lengthen the path."""


def _longest(ledger: Ledger, among: Collection[str] | None = None) -> _Path:
    before = _links(ledger)
    # From the last tasks backwards, so the chain that follows a node is known when its turn comes.
    lengths: dict[Node, int] = {}
    leads_to: dict[Node, Node] = {}
    order = topological_order(before)
    for node in order:
        counts = isinstance(node, str) and (among is None or node in among)
        lengths[node] = length = lengths.get(node, 0) + counts
        for earlier in before.get(node, ()):
            if length > lengths.get(earlier, 0):
                lengths[earlier], leads_to[earlier] = length, node
    most = max(map(lengths.__getitem__, order), default=0)
    met_circle = bool(before.keys() - order)
    if most < 2:
        return _Path([], met_circle)
    places = indexes.places(ledger)
    firsts = (node for node in order if lengths[node] == most and isinstance(node, str))
    path: list[Node] = [min(firsts, key=places.__getitem__)]
    while path[-1] in leads_to:
        path.append(leads_to[path[-1]])
    return _Path([key for key in path if isinstance(key, str) and (among is None or key in among)], met_circle)


def _has_links(ledger: Ledger, task: Task) -> bool:
    if indexes.prerequisites(task) or task.parent or task.phase or task.mission:
        return True
    return bool(indexes.dependants.count(ledger, task.key) or indexes.subtasks.count(ledger, task.key))


def _update_path(ledger: Ledger, earlier: _Path, changes: Sequence[Change]) -> _Path:
    """Claims and notes leave the path as it is. So do a new task without links, and the end of one off the path."""
    on_path = set(earlier.keys)
    for change in changes:
        before, after = change
        if before is None and isinstance(after, Task) and not _has_links(ledger, after):
            continue
        if earlier.met_circle or changes_links(change) or change.record.kind == "mission":
            return _longest(ledger)
        if isinstance(before, Task) and isinstance(after, Task):
            ended = after.finished and not before.finished
            # A parent's end frees its subtasks, and a mission's task may be what made other work urgent.
            frees = after.key in on_path or indexes.subtasks.count(ledger, after.key) or after.mission
            if before.mission != after.mission or (before.finished and not after.finished) or (ended and frees):
                return _longest(ledger)
    return earlier


_path: View[_Path] = View(_longest, _update_path)


def longest_path(ledger: Ledger, among: Collection[str] | None = None) -> list[Task]:
    """The longest chain, first to last, of all tasks or of those with these keys. Empty if none waits for another.

    Tasks that wait for each other in a circle are left out.
    """
    path = _path(ledger) if among is None else _longest(ledger, among)
    return [cast(Task, ledger.records[key]) for key in path.keys]
