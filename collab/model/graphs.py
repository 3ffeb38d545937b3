"""Cycles and orders in any directed graph. Nothing here knows about tasks, and nothing recurses.

`graphlib` is not enough: it needs the whole graph up front, and reports only one cycle. A write must look only at
what it can reach, and a ledger that was edited by hand may have many cycles.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TypeVar

N = TypeVar("N", bound=Hashable)

Successors = Callable[[N], Iterable[N]]
"""Returns the nodes to which a node has an edge."""


def find_cycles(starts: Iterable[N], successors: Successors[N]) -> Iterator[list[N]]:
    """Yield cycles that can be reached from `starts`, each as its nodes in order. No two share a node."""
    finished: set[N] = set()
    for start in starts:
        # The nodes from the start to where the walk is, each with the successors that are still to be tried.
        path: dict[N, Iterator[N]] = {}
        node: N | None = start
        while True:
            if node is None:
                finished.add(path.popitem()[0])
            elif node in path:
                cycle = [path.popitem()[0]]
                while cycle[-1] != node:
                    cycle.append(path.popitem()[0])
                finished.update(cycle)
                yield cycle[::-1]
            elif node not in finished:
                path[node] = iter(successors(node))
            if not path:
                break
            node = next(path[next(reversed(path))], None)


def cyclic_components(starts: Iterable[N], successors: Successors[N]) -> dict[N, int]:
    """Number the strongly connected components of more than one node, from 1, and return each such node's number.

    Nodes that can reach each other share a number. This is the path-based algorithm.
    """
    numbers: dict[N, int] = {}
    settled: set[N] = set()
    unsettled: dict[N, int] = {}  # The nodes whose component is not known yet, each with its position here.
    component_starts: list[int] = []
    path: list[tuple[int, Iterator[N]]] = [(-1, iter(starts))]
    while path:
        position, untried = path[-1]
        node = next(untried, None)
        if node is None:
            path.pop()
            if component_starts and component_starts[-1] == position:
                component_starts.pop()
                component = [unsettled.popitem()[0] for _ in range(len(unsettled) - position)]
                settled.update(component)
                if len(component) > 1:
                    numbers.update(dict.fromkeys(component, len(numbers) + 1))
        elif node in unsettled:
            while component_starts[-1] > unsettled[node]:
                component_starts.pop()
        elif node not in settled:
            unsettled[node] = position = len(unsettled)
            component_starts.append(position)
            path.append((position, iter(successors(node))))
    return numbers


def topological_order(edges: Mapping[N, Sequence[N]]) -> list[N]:
    """Return the nodes with each before its successors, leaving out any that are on or after a cycle."""
    unvisited_sources = Counter(chain.from_iterable(edges.values()))
    order = [node for node in edges if node not in unvisited_sources]
    for node in order:  # The list grows meanwhile.
        for successor in edges.get(node, ()):
            unvisited_sources[successor] -= 1
            if not unvisited_sources[successor]:
                order.append(successor)
    return order


def edges_to_cut(
    starts: Iterable[N],
    successors: Successors[N],
    may_cut: Callable[[N, N], bool],
) -> list[tuple[N, N]]:
    """Return the edges to remove so that no cycle can be reached from `starts`. Each lies on a cycle.

    A cycle stays if none of its edges may be cut.
    """
    cut: list[tuple[N, N]] = []
    finished: set[N] = set()
    # Each node's edges that are still to be tried, last first. An edge stays until its target is finished.
    pending: dict[N, list[N]] = {}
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
                cycle_backwards = range(len(path) - 1, depth[edges[-1]] - 1, -1)
                cut_at = next((n for n in cycle_backwards if may_cut(path[n], pending[path[n]][-1])), None)
                if cut_at is None:
                    edges.pop()
                    continue
                cut.append((path[cut_at], pending[path[cut_at]].pop()))
                while len(path) > cut_at + 1:
                    del depth[path.pop()]
    return cut
