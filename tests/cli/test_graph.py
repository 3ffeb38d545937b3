"""`collab graph` draws the dependencies and the critical path, in every format."""

import re
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from collab.model.ledger import Ledger
from collab.render import diagrams, graphs
from collab.rules.critical_path import longest_path

from support import cli


def ledger_of(links, done=()):
    """Task n + 1 depends on the numbers in links[n]."""
    records = (
        f"### TASK-{number:03} · Step\n- status: {'done' if number in done else 'todo'}\n"
        f"- depends on: {', '.join(map(str, firsts))}\n"
        for number, firsts in enumerate(links, 1)
    )
    return Ledger.parse("\n".join(["## Tasks", *records]).encode())


def diamond(project):
    project.add("Schema")
    project.add("Docs", depends_on=["1"])
    project.add("Tables", depends_on=["1"])
    project.add("Queries", depends_on=["3"])
    project.add("Release", depends_on=["2", "4"])
    project.add("Logo")


def ids(*arguments):
    return [int(node["id"][-3:]) for node in cli("graph", "--json", *arguments).json["nodes"]]


def test_text_shows_each_task_once_with_the_critical_path(ann):
    diamond(ann)
    assert cli("graph").out.splitlines() == [
        "◆ TASK-001 [ready] Schema",
        "├─○ TASK-002 [waiting] Docs",
        "◆ TASK-003 [waiting] Tables",
        "│",
        "◆ TASK-004 [waiting] Queries",
        "│",
        "◆ TASK-005 [waiting] Release  ← also after TASK-002",
        "",
        "Waiting for no task:",
        "○ TASK-006 [ready] Logo",
        "",
        "◆ Critical path, 4 tasks: TASK-001 → TASK-003 → TASK-004 → TASK-005",
    ]


def test_one_task_or_mission_and_finished_tasks_on_request(ann):
    diamond(ann)
    ann.done("1")
    assert ids("3") == [3, 4, 5]
    assert ids("3", "--show-done") == [1, 3, 4, 5]
    assert ids("1") == [1, 2, 3, 4, 5]
    ann.start("Ship it")
    ann.edit("7", depends_on=["6"])
    assert ids("MISSION-1") == [6, 7, 8, 9, 10]
    assert cli("graph", "99", "--json").json["error"]["code"] == "not-found"


def test_a_parent_waits_for_its_subtasks(ann):
    ann.add("Epic")
    ann.add("Piece", parent="1")
    assert cli("graph", "--json").json["edges"] == [{"from": "TASK-002", "to": "TASK-001"}]


def test_a_cancelled_task_is_drawn_while_another_is_stuck_behind_it(ann):
    ann.add([{"title": "Schema"}, {"title": "Tables", "depends_on": ["Schema"]}, {"title": "Logo"}])
    for id in ("1", "3"):
        ann.edit(id, status="cancelled")
    assert cli("graph").out.splitlines() == ["○ TASK-001 [cancelled] Schema", "│", "○ TASK-002 [waiting] Tables"]


def test_the_critical_path_runs_through_phases_and_no_waiting_task_passes_for_free(ann, path):
    phases = "## Phase 1: Base\n\n- [ ] Schema\n\n## Phase 2: App\n\n- [ ] Login\n- [ ] Search\n"
    (path.parent / "PROJECT_REQUIREMENTS.md").write_text(f"# Shop\n\n{phases}")
    ann.plan()
    ann.add("Deploy", needs_approval=["spend_money"])
    drawn = cli("graph", "--json").json
    assert drawn["critical_path"] == [task.id for task in longest_path(ann.ledger())] == ["TASK-001", "TASK-002"]
    assert [node["state"] == "waiting" for node in drawn["nodes"]] == [bool(node["held_up"]) for node in drawn["nodes"]]
    text = cli("graph").out
    assert "Each belongs to a phase that opens after PHASE-001:\n○ TASK-003 [waiting] Search" in text
    assert "Waiting for no task" not in text


def test_titles_stay_text_in_every_format(ann):
    ann.add('a"] --> x["<b>`#1;\\N\x1b[2J\n%% direction LR &lt;')
    ann.add("Next", depends_on=["1"])
    assert "\x1b" not in cli("graph").out
    mermaid = cli("graph", "-f", "mermaid").out
    (label,) = re.findall(r'(?m)^    t1\["TASK-001 · ready<br>(.*)"\]$', mermaid)
    assert re.fullmatch(r"(?:[\w ⏎-]|#\d+;)+", label)
    assert "direction LR" not in label
    assert mermaid.endswith("    t1 ==> t2\n")
    dot = cli("graph", "--format", "dot").out
    assert r'label="TASK-001 · ready\na\"] --> x[\"<b>`#1;\\N\\x1b[2J ⏎ %% direction LR &amp;lt;"' in dot
    assert '"TASK-001" -> "TASK-002" [color=' in dot


def test_long_chains_keep_lines_short():
    comb = [[number - 1 - number % 2] * (number > 1) for number in range(1, 3001)]
    graph = graphs.graph_of(ledger_of(comb))
    assert len(graph.critical) == 1501
    assert max(map(len, diagrams.as_text(graph).splitlines()[:-1])) < 40


LINKS = st.lists(st.lists(st.integers(1, 10), max_size=3), min_size=1, max_size=9)


@given(LINKS)
def test_any_links_are_drawn_whole_even_circles_and_missing_tasks(links):
    graph = graphs.graph_of(ledger_of(links))
    expected = {(first, later) for later, firsts in enumerate(links, 1) for first in firsts if first <= len(links)}
    assert {(int(first[-3:]), int(later[-3:])) for first, later, _ in graph.edges()} == expected
    drawn = re.findall(r"[○◆] TASK-(\d+) \[", diagrams.as_text(graph))
    assert sorted(map(int, drawn)) == list(range(1, len(links) + 1))


@given(LINKS, st.sets(st.integers(1, 9)))
def test_the_critical_path_is_as_long_as_the_one_in_the_status(links, done):
    ledger = ledger_of([[first for first in firsts if first < later] for later, firsts in enumerate(links, 1)], done)
    graph = graphs.graph_of(ledger, show_done=True)
    assert len(graph.critical) == len(longest_path(ledger))
    assert all(first in graph.before[later] for first, later in pairwise(graph.critical))
