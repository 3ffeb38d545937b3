import random
from graphlib import TopologicalSorter

from collab.importers.cycles import edges_to_cut


def reaches(graph, start, goal):
    seen, pending = set(), [start]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += graph[node]
    return goal in seen


def test_any_graph_is_left_without_cycles_and_only_edges_on_cycles_are_cut():
    for seed in range(300):
        rng = random.Random(seed)
        graph = {node: rng.sample(range(12), rng.randrange(4)) for node in range(12)}
        fixed = {(a, b) for a in graph for b in graph[a] if a > b and rng.random() < 0.6}
        cut = edges_to_cut(graph, graph.__getitem__, lambda a, b, fixed=fixed: (a, b) not in fixed)
        assert all(edge not in fixed and reaches(graph, edge[1], edge[0]) for edge in cut)
        TopologicalSorter({a: [b for b in graph[a] if (a, b) not in cut] for a in graph}).prepare()


def test_a_long_ring_loses_one_edge():
    assert edges_to_cut(range(20_000), lambda n: [(n + 1) % 20_000], lambda a, b: True) == [(19_999, 0)]
