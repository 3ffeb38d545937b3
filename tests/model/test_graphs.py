"""Finding cycles in a graph, breaking them, and ordering its nodes."""

import random
from graphlib import TopologicalSorter
from itertools import combinations, pairwise

from collab.model.graphs import cyclic_components, edges_to_cut, find_cycles, topological_order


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


def random_graphs():
    for seed in range(300):
        rng = random.Random(seed)
        yield {node: rng.sample(range(12), rng.randrange(3)) for node in range(12)}


def lies_on_a_cycle(graph, node):
    return any(reaches(graph, successor, node) for successor in graph[node])


def test_the_cycles_found_are_real_share_no_node_and_leave_no_other():
    for graph in random_graphs():
        cycles = list(find_cycles(graph, graph.__getitem__))
        nodes = [node for cycle in cycles for node in cycle]
        assert len(nodes) == len(set(nodes))
        assert all(b in graph[a] for cycle in cycles for a, b in pairwise([*cycle, cycle[0]]))
        assert bool(cycles) == any(lies_on_a_cycle(graph, node) for node in graph)
        TopologicalSorter({a: graph[a] for a in graph if a not in nodes}).prepare()


def test_nodes_share_a_component_exactly_if_they_reach_each_other():
    for graph in random_graphs():
        numbers = cyclic_components(graph, graph.__getitem__)
        for a, b in combinations(graph, 2):
            assert (a in numbers and numbers[a] == numbers.get(b)) == (reaches(graph, a, b) and reaches(graph, b, a))


def test_the_order_has_every_node_that_no_cycle_leads_to_before_its_successors():
    for graph in random_graphs():
        order = topological_order(graph)
        on_cycles = [node for node in graph if lies_on_a_cycle(graph, node)]
        assert sorted(order) == [node for node in graph if not any(reaches(graph, each, node) for each in on_cycles)]
        assert all(order.index(a) < order.index(b) for a in order for b in graph[a] if b in order)


def test_a_long_ring_needs_no_recursion():
    def successors(node):
        return [(node + 1) % 20_000]

    assert list(find_cycles([0], successors)) == [list(range(20_000))]
    assert len(cyclic_components([0], successors)) == 20_000
