"""The order among tasks as a graph, for diagrams.py and the web board to draw."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar, cast

from collab.errors import Refused
from collab.format.kinds import Mission, Phase, Plan, Task, Ticket
from collab.model import indexes
from collab.model.cycles import waits_for
from collab.model.inheritance import Inherited, directly_before
from collab.model.ledger import Ledger
from collab.render.records import state_of
from collab.rules import reasons
from collab.rules.blockers import Purpose, blockers
from collab.rules.critical_path import longest_path
from collab.rules.phase_order import phases_of

_SHOWN_BY_EDGES = (reasons.DEPENDENCY, reasons.CANCELLED_DEPENDENCY, reasons.SUBTASK, reasons.CONDITION)

N = TypeVar("N")
_Node = str | Inherited
_Links = dict[_Node, list[_Node]]


class Graph(NamedTuple):
    """Tasks and their order, all by key. A task comes after those that it waits for, unless they form a cycle."""

    ledger: Ledger
    tasks: dict[str, Task]
    before: dict[str, list[str]]
    """The tasks of this graph that each waits for."""
    levels: dict[str, int]
    """The length of the longest chain that leads to each."""
    critical: dict[str, str | None]
    """The longest chain of unfinished tasks in this graph, first to last, each with the one before it."""
    held_up: dict[str, str]
    """Why a task waits, if no edge shows it, such as for its phase, an approval or an answer."""

    def edges(self) -> Iterator[tuple[str, str, bool]]:
        """From the earlier task to the later, and whether that step is on the critical path."""
        return ((first, key, self.critical.get(key) == first) for key in self.tasks for first in self.before[key])


def graph_of(ledger: Ledger, id: str | None = None, *, show_done: bool = False) -> Graph:
    """The unfinished tasks and the cancelled ones that they are stuck behind; with `show_done`, the others too.

    With `id`: that task, all that it waits for and all that waits for it; or the tasks of that mission,
    plan, phase or ticket, and all that they wait for.
    """
    links, held_up = _links(ledger, show_done)
    chosen = _scope(ledger, id, links) if id else links
    places = indexes.places(ledger)
    keys = sorted((key for key in chosen if isinstance(key, str)), key=lambda key: places.get(key, -1))
    tasks = {key: cast(Task, ledger.find(key)) for key in keys}
    path = [task.key for task in longest_path(ledger, tasks if id else None)]
    critical = dict(zip(path, [None, *path], strict=False))
    before = {
        key: [each for each in dict.fromkeys(links[key]) if isinstance(each, str) and each in tasks] for key in tasks
    }
    for first, later in pairwise(path):
        if first not in before[later]:
            before[later].append(first)
    levels = _levels(before)
    held_up = {key: reason for key, reason in held_up.items() if key in tasks}
    return Graph(ledger, {key: tasks[key] for key in levels}, before, levels, critical, held_up)


def _links(ledger: Ledger, show_done: bool) -> tuple[_Links, dict[str, str]]:
    """What each task waits for, and the first other reason why it waits."""
    tasks = [task for task in indexes.of_class(ledger, Task) if show_done or not task.finished]
    links: _Links = {}
    _add_links(ledger, links, [task.key for task in tasks])
    held_up: dict[str, str] = {}
    for task in (task for task in tasks if not task.finished):
        for blocker in blockers(ledger, task, Purpose.START if task.is_todo else Purpose.CONTINUE):
            cancelled = ledger.get(blocker.subject) if blocker.reason is reasons.CANCELLED_DEPENDENCY else None
            if isinstance(cancelled, Task):
                links.setdefault(cancelled.key, [])
            if blocker.ancestor or blocker.reason not in _SHOWN_BY_EDGES:
                held_up.setdefault(task.key, blocker.text)
    # A phase waits for all of the one before, and a subtask for all that its ancestors wait for.
    # Of those countless edges, only the critical path's are drawn.
    for first, later in pairwise(longest_path(ledger)):
        links[later.key].append(first.key)
    return links, held_up


def _add_links(ledger: Ledger, links: _Links, keys: list[str]) -> None:
    """Add these tasks, and the nodes through which they inherit."""
    queue: list[_Node] = [*keys]
    for node in queue:
        if node not in links:
            links[node] = directly_before(ledger, node)
            queue += [each for each in links[node] if isinstance(each, Inherited)]


def _scope(ledger: Ledger, id: str, links: _Links) -> set[_Node]:
    record = ledger.find(id)
    if isinstance(record, Task):
        links.setdefault(record.key, [*waits_for(ledger, record)])
        return _reach([record.key], links) | _reach([record.key], _reversed(links))
    if not isinstance(record, Mission | Plan | Phase | Ticket):
        raise Refused("wrong-kind", f"{record.id} is a {record.kind}, which has no tasks", "name a task or a mission")
    groups = phases_of(ledger, record) if isinstance(record, Plan) else [record]
    return _reach([task.key for group in groups for task in indexes.members(ledger, group.key)], links)


def _reversed(links: dict[N, list[N]]) -> dict[N, list[N]]:
    after: dict[N, list[N]] = {key: [] for key in links}
    for key, firsts in links.items():
        for first in firsts:
            if first in after:
                after[first].append(key)
    return after


def _reach(starts: list[_Node], links: _Links) -> set[_Node]:
    found: set[_Node] = set()
    while starts:
        if (key := starts.pop()) in links and key not in found:
            found.add(key)
            starts += links[key]
    return found


def _levels(before: dict[str, list[str]]) -> dict[str, int]:
    """Give each task its level, in an order in which they can be done. A hand-made cycle is cut where it closes."""
    levels: dict[str, int] = {}
    for start in before:
        path = {} if start in levels else {start: iter(before[start])}
        while path:
            key = next(reversed(path))
            first = next((each for each in path[key] if each not in levels and each not in path), None)
            if first:
                path[first] = iter(before[first])
            else:
                path.popitem()
                levels[key] = 1 + max((levels.get(each, -1) for each in before[key]), default=-1)
    return levels


def linked(graph: Graph) -> set[str]:
    """The tasks that wait for another, or that another waits for."""
    return {key for first, later, _ in graph.edges() for key in (first, later)}


def nearest(graph: Graph, starts: Iterable[Collection[str]], most: int) -> set[str]:
    """Choose up to `most` connected tasks, going outward from the first of the `starts` and then from the next."""
    after = _reversed(graph.before)
    found: set[str] = set()
    for start in starts:
        queue = deque(start)
        while queue and len(found) < most:
            if (key := queue.popleft()) not in found:
                found.add(key)
                queue += (*graph.before[key], *after[key])
    return found


def graph_json(graph: Graph) -> dict[str, Any]:
    def node(task: Task) -> dict[str, Any]:
        state, held_up = state_of(graph.ledger, task), graph.held_up.get(task.key)
        return {"id": task.id, "title": task.title, "status": task.status, "state": state, "held_up": held_up}

    tasks = graph.tasks
    return {
        "nodes": [node(task) for task in tasks.values()],
        "edges": [{"from": tasks[first].id, "to": tasks[later].id} for first, later, _ in graph.edges()],
        "critical_path": [tasks[key].id for key in graph.critical],
    }
