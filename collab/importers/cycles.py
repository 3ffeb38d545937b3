"""Breaking the cycles of a graph, without recursion, in about one pass."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def edges_to_cut(
    starts: Iterable[Node],
    successors: Callable[[Node], Iterable[Node]],
    may_cut: Callable[[Node, Node], bool],
) -> list[tuple[Node, Node]]:
    """Edges without which no cycle can be reached from `starts`. Each lies on a cycle.

    A cycle none of whose edges may be cut is left as it is.
    """
    cut: list[tuple[Node, Node]] = []
    finished: set[Node] = set()
    # Each node's edges that are still to be tried, last first. An edge stays until its target is finished.
    pending: dict[Node, list[Node]] = {}
    for start in starts:
        path, depth = [start], {start: 0}
        while path:
            node = path[-1]
            if node not in pending:
                pending[node] = list(dict.fromkeys(successors(node)))[::-1]
            edges = pending[node]
            if not edges:
                finished.add(node)
                del depth[path.pop()]
            elif edges[-1] in finished:
                edges.pop()
            elif edges[-1] not in depth:
                depth[edges[-1]] = len(path)
                path.append(edges[-1])
            else:
                ring = range(len(path) - 1, depth[edges[-1]] - 1, -1)
                weakest = next((n for n in ring if may_cut(path[n], pending[path[n]][-1])), None)
                if weakest is None:
                    edges.pop()
                    continue
                cut.append((path[weakest], pending[path[weakest]].pop()))
                while len(path) > weakest + 1:
                    del depth[path.pop()]
    return cut
