"""Phases open in order, can be steered, and give way to urgent work."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import collab
from collab.format.body import Criterion
from collab.model.ledger import Ledger
from collab.operations.plans import phases
from collab.operations.plans.creating import create_plan
from collab.operations.plans.outline import Outline, OutlineItem, OutlinePhase, standard_phases
from collab.render.outcomes import outcome_text
from collab.render.overview import status_text
from collab.render.records import state_of
from collab.render.report import report
from collab.rules.group_blocks import group_blocks
from collab.rules.waiting import ready

from support import cli, errors, hand_edit, refused


def make(project, *stages):
    return project.session.transact(lambda ctx: create_plan(ctx, Outline("Shop", stages)), "plan")


def steer(project, verb, *arguments, **options):
    return project.session.transact(lambda ctx: verb(ctx, *arguments, **options), "plan")


def startable(project):
    return [task.title for task in project.list(status="ready").records]


def three_phases(project):
    last = OutlinePhase("Three", items=[OutlineItem("d", after=["c"])])
    return make(
        project,
        OutlinePhase("One", items=[OutlineItem("a"), OutlineItem("b")]),
        OutlinePhase("Two", items=[OutlineItem("c")]),
        last,
    )


@pytest.fixture
def plan(ann):
    return three_phases(ann)


def test_a_phase_opens_when_the_one_before_finishes(ann, claude, plan):
    with refused("phase"):
        claude.claim("TASK-003")
    claude.done("TASK-001")
    assert [task.title for task in claude.done("TASK-002").freed] == ["c"]
    claude.done("TASK-003")
    claude.done("TASK-004")
    assert (ann.show("PLAN-001").record.status, claude.next().state) == ("done", "finished")


def test_a_lone_agent_breaks_down_each_standard_phase_when_it_is_reached(ann, claude):
    make(ann, *standard_phases("PRD.md"))
    for number in range(1, 7):
        found = claude.next()
        assert (found.work, found.record.id) == ("plan", f"PHASE-00{number}")
        if number % 2:
            claude.add(f"Work {number}")
            claude.done(claude.next().record.id)
        else:
            with refused("not-planned"):
                claude.done(note="Done planning.")
            claude.session.transact(
                lambda ctx, id=found.record.id: phases.skip_phase(ctx, id, note="Not needed."), "plan"
            )
    assert (claude.next().state, ann.show("PLAN-001").record.status) == ("finished", "done")


def test_the_criteria_of_a_phase_are_checked_before_the_next_opens(ann, claude):
    make(
        ann,
        OutlinePhase("One", criteria=[Criterion("it runs")], items=[OutlineItem("a")]),
        OutlinePhase("Two", items=[OutlineItem("b")]),
    )
    claude.done("TASK-001")
    assert (claude.next().work, startable(ann)) == ("check", [])
    for closing in (lambda: claude.done("PHASE-001"), lambda: steer(claude, phases.advance)):
        with refused("criteria-unmet"):
            closing()
    assert claude.done(check="all").notes == ("PHASE-002 is open now.",)


def test_a_phase_that_never_passes_its_check_asks_a_person(ann, claude):
    make(ann, OutlinePhase("One", criteria=[Criterion("it runs")], items=[OutlineItem("a")]))
    while (found := claude.next()).record:
        claude.add(f"Try {len(found.record.history)}") if found.work == "check" else claude.done()
    assert (found.state, "after 50 iterations" in ann.inbox()[0].record.title) == ("needs_person", True)
    ann.answer("Q-001", "Go on.")
    assert claude.next().record


def test_advancing_takes_unfinished_tasks_along_and_a_retry_does_not_advance_twice(ann, claude, plan):
    for _ in range(2):
        steer(claude, phases.advance)
    assert startable(ann) == ["a", "b", "c"]
    steer(claude, phases.advance, "PHASE-002")
    with refused("unfinished"):
        steer(ann, phases.advance)
    steer(ann, phases.advance, skip=True)
    assert (ann.show("PLAN-001").record.status, errors(ann)) == ("done", [])


def test_tasks_that_go_along_do_not_pass_for_the_next_phases_breakdown(ann):
    make(ann, OutlinePhase("One", items=[OutlineItem("a")]), OutlinePhase("Two"))
    steer(ann, phases.advance)
    assert startable(ann) == ["a", "Break down Two"]


def test_skipping_strands_nothing_and_can_be_taken_back(ann, plan):
    steer(ann, phases.skip_phase, "2")
    steer(ann, phases.skip_phase, "1")
    assert startable(ann) == ["d"]
    steer(ann, phases.reopen_phase, "1")
    assert startable(ann) == ["a", "b"]


def test_a_bot_cannot_skip_round_an_approval_or_a_holder(ann, claude, codex, plan):
    ann.edit("TASK-003", needs_approval=["spend_money"])
    codex.claim("TASK-001")
    for id, code in (("2", "person-only"), ("1", "held")):
        with refused(code):
            steer(claude, phases.skip_phase, id)


def test_builders_leave_the_plan_to_a_planner(gemini, claude, plan):
    with refused("work"):
        steer(claude, phases.advance)


def test_phases_are_added_changed_and_moved_but_never_into_a_deadlock(ann, claude, plan):
    steer(ann, phases.add_phase, "Zero", before="1")
    steer(ann, phases.edit_phase, "2", title="Second", before="4")
    with refused("cycle"):
        steer(ann, phases.edit_phase, "3", before="2")
    assert [phase.title for phase in ann.session.query(phases.show_plan).phases] == ["Second", "Zero", "One", "Three"]
    claude.done(claude.next().record.id)
    assert claude.next().record.title == "Zero"


def test_a_plan_is_paused_resumed_and_cancelled(ann, claude, plan):
    steer(ann, phases.set_plan_status, None, "paused")
    assert "PLAN-001 is paused" in claude.next().summary
    with refused("person-only"):
        steer(claude, phases.set_plan_status, None, "active")
    steer(ann, phases.set_plan_status, None, "active")
    assert startable(ann) == ["a", "b"]
    steer(ann, phases.set_plan_status, None, "cancelled")
    assert claude.next().state == "finished"


def test_urgent_work_holds_back_the_plan_which_then_goes_on(ann, claude, codex, plan):
    codex.next()
    ann.start("Fix the login", urgent=True)
    assert "held back by the urgent MISSION-001" in status_text(ann.status())
    codex.done()
    while (work := claude.next().record).kind == "task":
        assert (work.mission, codex.next().state) == ("MISSION-001", "waiting")
        claude.done()
    assert claude.done().notes == ("The plan goes on.",)
    assert codex.next().record.title == "b"


def test_urgent_work_that_needs_a_later_phase_does_not_lock_the_plan(ann, claude, plan):
    ann.start("Ship d early", urgent=True)
    ann.edit("TASK-005", depends_on=["TASK-004"])
    while claude.next().record:
        claude.done()
    assert ann.show("MISSION-001").record.status == "done"


def test_status_shows_progress_the_critical_path_and_what_blocks_most(ann, claude, plan):
    ann.start("Add dark mode")
    claude.done("TASK-001")
    text = status_text(ann.status())
    for expected in ("Add dark mode (0/4)", "Shop (0/3)", "One (1/2)", "TASK-005 → TASK-006", "TASK-005 holds up 3"):
        assert expected in text


def test_the_critical_path_runs_through_the_phases(ann, plan):
    assert [task.title for task in ann.status().critical_path] == ["a", "c", "d"]


_STEPS = st.tuples(st.sampled_from(["done", "reopen", "move", "delete", "skip", "advance"]), st.integers(1, 4))


@settings(max_examples=40)
@given(steps=st.lists(_STEPS, max_size=10))
def test_what_is_carried_from_version_to_version_is_what_a_fresh_read_gives(tmp_path_factory, steps):
    ann = collab.Project(collab.init(tmp_path_factory.mktemp("steps") / "COLLAB.md").path, "@ann")
    three_phases(ann)
    verbs = {
        "done": lambda id: ann.done(id, force=True),
        "reopen": ann.reopen,
        "move": lambda id: ann.edit(id, phase="PHASE-002"),
        "delete": lambda id: ann.delete(id, force=True),
        "skip": lambda id: steer(ann, phases.skip_phase, id),
        "advance": lambda _: steer(ann, phases.advance),
    }
    for verb, number in steps:
        try:
            verbs[verb](str(number))
        except collab.CollabError:
            continue
        carried, fresh = ann.ledger(), Ledger.parse(ann.path.read_bytes())
        assert (group_blocks(carried), ready(carried).keys()) == (group_blocks(fresh), ready(fresh).keys())


def test_a_failure_that_nobody_can_review_is_checked_with_its_phase(ann, claude):
    make(
        ann,
        OutlinePhase("One", items=[OutlineItem("a", criteria=[Criterion("it works")])]),
        OutlinePhase("Two", items=[OutlineItem("b")]),
    )
    claude.done("TASK-001", outcome="failed", note="The library is too old.")
    assert (claude.next().work, startable(ann)) == ("check", [])
    claude.add("Upgrade the library")
    claude.done(claude.next().record.id)
    claude.done(claude.next().record.id)
    assert startable(ann) == ["b"]


def test_a_phase_in_which_a_builder_cancelled_work_is_checked(plan, ann, claude, gemini):
    claude.edit("1", status="cancelled", note="Too hard")
    claude.done("2")

    assert startable(ann) == []
    assert "TASK-001 (a) was cancelled: Too hard" in outcome_text(gemini.next())
    gemini.done()
    assert startable(ann) == ["c"]


def test_what_a_person_or_a_planner_cancels_needs_no_check(plan, ann, gemini):
    ann.edit("1", status="cancelled")
    gemini.edit("2", status="cancelled")

    assert startable(ann) == ["c"]


def test_an_urgent_mission_is_broken_down_before_reviews(plan, ann, claude, gemini):
    claude.done("1", review=True)
    ann.start("Mend the login", urgent=True)

    assert gemini.next().work == "plan"


def states(project, kind):
    records = project.list(kind=kind)
    ledger = records.ledger
    return [state_of(ledger, record) for record in records]


@pytest.mark.parametrize("typed", [False, True])
def test_a_phase_that_is_set_to_skipped_skips_its_tasks(ann, plan, typed):
    if typed:
        hand_edit(ann.path, "One\n\n- status: todo", "One\n\n- status: skipped")
    else:
        ann.edit("PHASE-001", status="skipped")
    assert states(ann, "task") == ["skipped", "skipped", "ready", "waiting"]
    ann.edit("PHASE-001", status="todo")
    assert startable(ann) == ["a", "b"]


@pytest.mark.parametrize("typed", [False, True])
def test_a_plan_that_is_set_to_cancelled_counts_as_cancelled(ann, claude, plan, typed):
    for id in "12":
        claude.done(id)
    if typed:
        hand_edit(ann.path, "- status: active", "- status: cancelled")
    else:
        ann.edit("PLAN-001", status="cancelled")
    assert claude.next().state == "finished"
    assert states(ann, "phase") == ["done", "cancelled", "cancelled"]
    assert "(1/1, 2 cancelled)" in cli("plan", "show").out
    assert [each.record.id for each in ann.session.query(report).milestones] == ["PHASE-001"]


def test_failed_work_is_not_counted_as_done(ann, claude, plan):
    claude.done("1", outcome="failed")
    status = ann.status()
    assert status.counts == {"todo": 3, "failed": 1}
    assert "One (0/2, 1 failed)" in status_text(status)
    assert "One: 0 of 2 tasks, 1 failed" in ann.report()
    assert "Done (1, 1 failed)" in cli("board").out
    progress = cli("show", "PHASE-001", "--json").json["progress"]
    assert progress == {"finished": 0, "total": 2, "failed": 1, "cancelled": 0, "skipped": 0}


def test_the_critical_path_runs_through_tasks_outside_the_plan(ann, plan):
    ann.add([{"title": "x"}, {"title": "y", "depends_on": ["x"]}])
    ann.edit("2", depends_on=["6"])
    ann.add("z", depends_on=["4"])
    assert [task.title for task in ann.status().critical_path] == ["x", "y", "b", "c", "d", "z"]


def test_a_note_on_a_new_phase_does_not_pass_for_its_origin(ann, plan):
    steer(ann, phases.add_phase, "Extra", note="from Bob (thursday)")
    three_phases(ann)
    assert states(ann, "phase")[-1] == "waiting"
