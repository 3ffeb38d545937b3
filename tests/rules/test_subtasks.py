"""A subtask waits for whatever its ancestors wait for."""

import cProfile
import pstats
import random
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import pytest

import collab
from collab import Ledger
from collab.operations.plans.phases import add_phase
from collab.render.outcomes import outcome_text
from collab.rules.critical_path import longest_path
from collab.rules.dependencies import dependant_counts
from collab.rules.waiting import ready

from support import LONG, cli, errors, hand_edit, refused

pytestmark = pytest.mark.usefixtures("real_time")


@pytest.fixture
def tree(ann):
    """TASK-001 stands alone. TASK-002 has the subtask TASK-003, which has the subtask TASK-004."""
    ann.add("Schema")
    ann.add("Epic")
    ann.add("Story", parent="2")
    ann.add("Step", parent="3")


def add_two_phases(project):
    project.session.transact(lambda ctx: [add_phase(ctx, title) for title in ("First", "Second")], "plan")


def ready_numbers(project):
    return [int(task.id[5:]) for task in project.list(status="ready").records]


def test_subtasks_wait_for_an_ancestors_dependency(ann, claude, tree):
    ann.edit("2", depends_on=["1"])
    reason = "is part of TASK-002, which waits for TASK-001"

    assert ready_numbers(ann) == [1]
    for verb in (claude.claim, claude.done):
        with refused("dependency") as caught:
            verb("4")
        assert caught.value.message == f"TASK-004 {reason}"
    assert cli("show", "4", "--json").json["obstacles"] == [{"code": "dependency", "reason": reason}]
    status = ann.status()
    assert [task.title for task in status.critical_path] == ["Schema", "Step", "Story", "Epic"]
    assert (status.ready, status.bottlenecks[0][0].id, status.bottlenecks[0][1]) == (1, "TASK-001", 3)
    drawn = cli("graph", "4", "--json").json
    assert {node["id"]: node["held_up"] for node in drawn["nodes"]}["TASK-004"] == reason
    assert drawn["critical_path"] == ["TASK-001", "TASK-004", "TASK-003", "TASK-002"]

    assert [task.id for task in claude.done("1", note="Two tables.").freed] == ["TASK-004"]
    assert "From TASK-001: Two tables." in outcome_text(claude.next())


@pytest.mark.parametrize(
    ("status", "code", "state"),
    [
        ("backlog", "parked-parent", "finished"),
        ("blocked", "blocked-parent", "stuck"),
        ("cancelled", "cancelled-parent", "stuck"),
    ],
)
def test_subtasks_wait_with_an_ancestor_that_is_set_aside(ann, claude, tree, status, code, state):
    ann.done("1")
    ann.edit("2", status=status, note="Not now")

    assert claude.next().state == state
    with refused(code):
        claude.claim("4")
    assert [need.record.id for need in ann.inbox()] == {
        "backlog": [],
        "blocked": ["TASK-002"],
        "cancelled": ["TASK-003"],
    }[status]
    ann.edit("2", status="todo")
    assert claude.next().record.id == "TASK-004"


def test_work_that_has_begun_can_be_finished_under_a_parked_parent_but_not_a_blocked_one(ann, claude, tree):
    claude.claim("4")
    ann.edit("2", status="blocked", note="Legal says no")
    with refused("blocked-parent"):
        claude.done("4")
    ann.edit("2", status="backlog")
    assert claude.done("4").record.status == "done"


def test_the_inbox_names_the_parked_ancestor_of_what_others_wait_for(ann, tree):
    ann.edit("1", depends_on=["4"])
    ann.edit("2", status="backlog")
    (need,) = ann.inbox()
    assert need.reason == "is part of TASK-002, which is in the backlog, and other work waits for it"


def test_subtasks_wait_for_the_answer_that_an_ancestor_waits_for(ann, claude, tree):
    claude.ask("Which database?", task="2", blocking=True)
    assert ready_numbers(ann) == [1]
    with refused("person-only"):
        claude.edit("4", parent="1")
    ann.answer("Q-001", "Postgres")
    assert ready_numbers(ann) == [1, 4]


def test_subtasks_wait_for_an_ancestors_mission(ann, gemini, tree):
    ann.start("Ship")
    ann.edit("2", mission="MISSION-001")
    ann.edit("MISSION-001", status="paused")
    assert ready_numbers(ann) == [1]


def test_subtasks_wait_for_an_ancestors_phase_unless_that_waits_for_them(ann, tree):
    add_two_phases(ann)
    ann.edit("1", phase="PHASE-001")
    ann.edit("2", phase="PHASE-002")
    assert ready_numbers(ann) == [1]
    ann.edit("4", phase="PHASE-001")
    assert ready_numbers(ann) == [1, 4]


def test_subtasks_wait_for_a_broken_ancestor(ann, tree):
    hand_edit(ann.path, "Epic\n\n- status: todo", "Epic\n\n- status: later")
    assert ready_numbers(ann) == [1]


def test_subtasks_are_skipped_and_reopened_with_an_ancestor(ann, claude, tree):
    ann.edit("2", when="TASK-001 is failed")
    assert ready_numbers(ann) == [1]
    claude.done("1")
    assert [task.outcome for task in ann.list().records[1:]] == ["skipped"] * 3
    assert claude.next().state == "finished"

    ann.reopen("1")
    claude.done("1", outcome="failed")
    assert ready_numbers(ann) == [4]


def test_skipping_a_parent_lifts_no_approval_of_a_subtask(ann, claude, tree):
    ann.edit("4", needs_approval="spend_money")
    claude.edit("2", when="TASK-001 is failed")
    claude.done("1")
    assert ann.show("4").record.status == "todo"


def test_a_parent_may_depend_on_its_own_subtasks(ann, tree):
    ann.add("Other step", parent="3")
    ann.edit("2", depends_on=["4"])
    assert ready_numbers(ann) == [1, 4, 5]


def test_only_the_subtask_that_a_dependency_needs_goes_ahead_of_it(ann, claude, tree):
    ann.add("Other step", parent="3")
    ann.edit("1", depends_on=["4"])
    ann.edit("2", depends_on=["1"])

    assert not errors(ann)
    for number in (4, 1, 5, 3, 2):
        assert ready_numbers(ann) == [number]
        claude.done(str(number))


def test_help_is_given_to_a_task_that_is_blocked(ann, claude, codex, tree):
    ann.register("@codex", capabilities=["sql"])
    ann.edit("3", status="blocked", note="The query is too slow")
    claude.ask_help("Tune the query", task="3", capability="sql")
    assert ready_numbers(ann) == [1, 5]
    ann.edit("2", status="blocked", note="No budget")
    assert ready_numbers(ann) == [1]


def test_a_subtask_can_be_claimed_from_the_backlog_in_which_an_import_left_its_parent(ann, claude, tmp_path):
    (tmp_path / "t.csv").write_text("id,title,status,parent\n1,Epic,backlog,\n2,Step,backlog,1")
    assert cli("import", "t.csv").code == 0
    claude.claim("2")
    assert claude.done("2").record.status == "done"


def test_a_circle_of_parents_typed_by_hand_is_only_a_cycle(ann, claude, tree):
    hand_edit(ann.path, "Epic\n\n- status: todo", "Epic\n\n- status: todo\n- parent: TASK-003\n- depends on: TASK-001")
    claude.done("1")
    claude.done("4")
    assert "wait for each other" in claude.next().summary


def test_a_very_deep_tree_is_listed_whole(ann):
    depth = 3000 if LONG else 1200  # Either is deeper than Python can recurse.
    ann.add("Schema")
    levels = [{"title": f"Level {level}", "parent": f"Level {level - 1}"} for level in range(1, depth)]
    ann.add([{"title": "Level 0", "depends_on": ["TASK-001"]}, *levels])
    assert ready_numbers(ann) == [1]
    assert len(ann.status().critical_path) == depth + 1
    assert len(cli("graph", "--json").json["nodes"]) == depth + 1


def calls_to_add_chain(project, name, depth, parent):
    """How many functions are called to add a task below `parent`, another below that, and so on."""
    titles = [f"{name} {level}" for level in range(depth)]
    levels = [{"title": title, "parent": above} for above, title in pairwise([parent, *titles])]
    with cProfile.Profile() as profile:
        project.add(levels, allow_duplicate=True)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("who", ["ann", "claude"])
def test_the_work_of_adding_a_chain_of_subtasks_grows_with_its_depth_and_no_faster(who, request, ann):
    ann.add("Release", needs_approval=["spend_money"])
    ann.approve("1")
    project = request.getfixturevalue(who)
    calls_to_add_chain(project, "First use", 2, "TASK-001")
    shallow = calls_to_add_chain(project, "Shallow", 100, "TASK-001")
    assert calls_to_add_chain(project, "Deep", 400, "TASK-001") < 4.5 * shallow


def random_link(dice, ann):
    id, other = (str(dice.randrange(1, 13)) for _ in range(2))
    phase = dice.choice(["", "PHASE-001", "PHASE-002"])
    ann.edit(id, dice.choice([{"parent": other}] * 4 + [{"add_depends_on": [other]}] * 2 + [{"phase": phase}]))


def random_change(dice, ann):
    id, other = (str(dice.randrange(1, 13)) for _ in range(2))
    calls = [
        *[lambda: random_link(dice, ann)] * 5,
        lambda: ann.edit(id, dice.choice([{"parent": ""}, {"depends_on": []}, {"when": f"TASK-{other} is failed"}])),
        lambda: ann.edit(id, status=dice.choice(["backlog", "blocked", "cancelled"]), note="Why not"),
        *[lambda: ann.edit(id, status="todo")] * 3,
        *[lambda: ann.done(id, force=dice.random() < 0.2)] * 2,
        lambda: ann.ask(f"Why {other}?", task=id, blocking=True),
        lambda: ann.ask_help(f"Help with {other}", task=id),
        lambda: ann.answer(dice.choice(ann.list(kind="question").records or [ann.show(id).record]).id, "So"),
    ]
    dice.choice(calls)()


@pytest.fixture
def twelve(ann):
    add_two_phases(ann)
    ann.add([{"title": f"Task {number}"} for number in range(12)], allow_duplicate=True)


@pytest.mark.parametrize("seed", range(4))
def test_what_is_kept_from_write_to_write_is_what_a_fresh_reader_finds(ann, path, twelve, seed):
    dice = random.Random(seed)
    for _ in range(120):
        with suppress(collab.CollabError):
            random_change(dice, ann)
        kept, fresh = ann.ledger(), Ledger.parse(path.read_bytes())
        assert ready(kept).keys() == ready(fresh).keys()
        assert dependant_counts(kept) == dependant_counts(fresh)
        assert len(longest_path(kept)) == len(longest_path(fresh))


@pytest.mark.parametrize("seed", range(12))
def test_inheriting_never_keeps_work_from_being_finished(ann, twelve, seed):
    dice = random.Random(seed)
    for _ in range(18):
        with suppress(collab.CollabError):
            random_link(dice, ann)
    ann.add("In the first phase", phase="PHASE-001")
    tasks = ann.list().records
    own_links = TopologicalSorter({task.id: task.depends_on for task in tasks})
    for task in tasks:
        own_links.add(task.id, *(each.id for each in tasks if each.parent == task.id))
        if task.phase == "PHASE-002":
            own_links.add(task.id, *(each.id for each in tasks if each.phase == "PHASE-001"))
    try:
        own_links.prepare()
        possible = True
    except CycleError:
        possible = False

    while numbers := ready_numbers(ann):
        ann.done(str(dice.choice(numbers)))
    assert all(task.finished for task in ann.list().records) == possible
