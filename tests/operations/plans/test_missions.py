"""Missions, from their objective to their end."""

import pytest

from collab.render.outcomes import outcome_text

from support import errors, refused


def work_alone(agent):
    """Do whatever `next` gives until it has nothing. Returns what that was, and the last answer."""
    log = []
    while (found := agent.next()).record:
        log.append((found.work, found.record.id))
        if found.work == "plan":
            agent.add(f"Work for {found.record.id}")
        else:
            agent.done(found.record.id, check="all")
    return log, found


def test_a_lone_agent_takes_a_mission_to_its_end(ann, claude):
    started = ann.start("Add dark mode", criteria=["it follows the system"])
    assert [task.title.partition(":")[0] for task in started.records[1:]] == ["Analyse", "Design", "Implement", "Test"]
    log, last = work_alone(claude)
    assert log == [*(("build", f"TASK-00{number}") for number in (1, 2, 3, 4)), ("check", "MISSION-001")]
    assert (last.state, ann.show("MISSION-001").record.status, errors(ann)) == ("finished", "done", [])


@pytest.mark.parametrize(
    ("roles", "reviewed"),
    [({"@codex": "architect"}, True), ({"@claude": "architect,developer"}, False), ({"@codex": "qa_engineer"}, False)],
)
def test_the_design_is_reviewed_where_a_bot_is_left_to_review_it(ann, claude, codex, roles, reviewed):
    for name, role in roles.items():
        ann.register(name, roles=role)
    ann.start("Add dark mode")
    reviews = 0
    for agent in (claude, codex) * 6:
        found = agent.next()
        if found.work == "review":
            reviews += bool(agent.review(found.record.id, approve=True))
        elif found.record:
            agent.done(found.record.id)
    assert (reviews, ann.show("MISSION-001").record.status) == (reviewed, "done")


def test_a_planner_writes_the_criteria_breaks_down_and_checks(ann, gemini, claude):
    ann.start("Add dark mode", constraints=["no new dependencies"])
    assert (claude.next().state, gemini.next().work) == ("waiting", "plan")
    gemini.add([{"title": "Colours"}, {"title": "Switch", "depends_on": ["Colours"]}], mission_criteria=["it is dark"])
    assert work_alone(claude)[0] == [("build", "TASK-001"), ("build", "TASK-002")]
    assert gemini.next().work == "check"
    for closing in (lambda: gemini.done("MISSION-001"), lambda: gemini.edit("MISSION-001", status="done")):
        with refused("criteria-unmet"):
            closing()
    with refused("held"):
        claude.done("MISSION-001", check="all")
    assert gemini.done(check="all").record.status == "done"


def test_builders_stand_in_for_a_planner_that_never_comes(ann, gemini, claude, clock):
    ann.start("Add dark mode")
    assert claude.next().record is None
    clock.advance(minutes=11)
    assert work_alone(claude)[0] == [("plan", "MISSION-001"), ("build", "TASK-001")]
    clock.advance(minutes=11)
    assert work_alone(claude)[1].state == "finished"


def test_a_planner_that_died_loses_the_mission(ann, gemini, claude, clock):
    ann.start("Add dark mode")
    gemini.next()
    clock.advance(days=1)
    claude.add("Any write ends the lease")
    clock.advance(minutes=11)
    assert claude.next().record.id == "MISSION-001"


def test_at_the_iteration_limit_it_pauses_and_asks_a_person(ann, gemini, claude):
    ann.start("Make it fast", max_iterations=2)
    for allowance in (1, 2):
        for attempt in range(4 - allowance):
            work_alone(claude)
            assert gemini.next().record.id == "MISSION-001"
            gemini.add(f"Attempt {allowance}.{attempt}")
        assert ann.show("MISSION-001").record.status == "paused"
        assert (claude.next().state, gemini.next().state) == ("needs_person", "needs_person")
        for going_on in (lambda: gemini.resume_mission("1"), lambda: gemini.edit("MISSION-001", max_iterations=9)):
            with refused("person-only"):
                going_on()
        ann.resume_mission("1")
        assert not ann.inbox()


def test_a_check_that_is_overtaken_frees_its_planner(ann, gemini, claude):
    ann.start("Add dark mode")
    gemini.add("Colours", mission="MISSION-001")
    work_alone(claude)
    gemini.next()
    ann.reopen("TASK-001")
    assert ann.show("MISSION-001").record.holder is None


@pytest.mark.parametrize("seconds", [0, 5])
def test_missions_take_turns(ann, gemini, claude, clock, seconds):
    for number in (1, 2, 3):
        mission = ann.start(f"Objective {number}").record.id
        ann.add([{"title": f"Step {step}"} for step in range(5)], mission=mission)
    served = []
    for _ in range(9):
        served.append(claude.done(claude.next().record.id).record.mission[-1])
        clock.advance(seconds=seconds)
    assert "".join(served) == "123123123"
    assert len({ann.acting_as(name).next().record.mission for name in ("@a", "@b", "@c")}) == 3


def test_starting_again_adds_nothing_but_what_is_asked_for(ann, path):
    ann.start("Fix the login", criteria=["it works"], constraints=["today"])
    before = path.read_bytes()
    ann.start("Fix the login", criteria=["it works"], constraints=["today"])
    assert path.read_bytes() == before
    mission = ann.start("Fix the login", urgent=True, criteria=["it is tested"]).record
    assert (mission.id, mission.urgent, len(mission.criteria)) == ("MISSION-001", True, 2)


def test_pausing_lets_begun_work_end_and_cancelling_ends_the_rest(ann, claude):
    ann.start("Add dark mode")
    claude.next()
    ann.pause_mission("1")
    claude.done()
    assert "MISSION-001 is paused" in claude.next().summary
    ann.resume_mission("1")
    claude.next()
    ann.cancel_mission("1")
    assert [task.status for task in ann.list(status="all").records] == ["done", *["cancelled"] * 3]
    assert claude.next().state == "finished"


def test_no_verb_on_one_mission_touches_another(ann, claude):
    other = ann.start("Leave me alone").records
    ann.start("Work on me", urgent=True)
    claude.done(claude.next().record.id)
    ann.pause_mission("2")
    ann.resume_mission("2")
    ann.edit("MISSION-002", title="Renamed")
    ann.cancel_mission("2")
    ann.delete("MISSION-002", force=True)
    assert [ann.show(each.id).record.raw for each in other] == [each.raw for each in other]


@pytest.mark.parametrize(("outcome", "ran"), [("failed", ["Mend", "Check", "Ship"]), ("succeeded", ["Cheer", "Ship"])])
def test_conditions_run_one_branch_and_strand_nothing(ann, claude, outcome, ran):
    ann.add(
        [
            {"title": "Test", "criteria": ["all green"]},
            {"title": "Mend", "when": "Test is failed"},
            {"title": "Check", "when": "Mend is succeeded"},
            {"title": "Cheer", "when": "Test is not failed"},
            {"title": "Ship", "depends_on": ["Check", "Cheer"]},
        ]
    )
    claude.done("TASK-001", outcome=outcome, check="all" if outcome == "succeeded" else ())
    log, last = work_alone(claude)
    assert ([ann.show(id).record.title for _, id in log], last.state) == (ran, "finished")


def test_builders_stand_in_for_a_tester_that_never_comes(ann, claude, clock):
    ann.register("@codex", roles=["qa_engineer"])
    ann.start("Add dark mode")
    log, last = work_alone(claude)
    assert (len(log), last.state) == (3, "waiting")
    clock.advance(minutes=11)
    assert work_alone(claude)[1].state == "finished"


def test_the_standard_tasks_can_be_asked_for_and_a_planner_then_reviews_the_design(ann, gemini):
    tasks = ann.start("Add dark mode", standard=True).records[1:]
    assert [task.review for task in tasks] == [None, "required", None, None]


def test_reopening_a_task_at_the_check_is_an_iteration(ann, claude, gemini):
    ann.start("Speed", max_iterations=2)
    gemini.next()
    gemini.add("Profile")
    for round in "12":
        claude.done("1", note=f"Round {round}")
        assert gemini.next().work == "check"
        gemini.reopen("1", note=f"Still slow {round}")

    assert ann.show("MISSION-001").record.status == "paused"
    assert "stays paused until `collab mission resume MISSION-001`" in ann.answer("Q-001", "Yes").notes[0]


def test_the_check_is_told_of_a_failure_however_long_ago(ann, claude):
    ann.start("Speed")
    ann.add([{"title": f"Step {number}"} for number in range(10)], mission="MISSION-001")
    claude.done("1", outcome="failed")
    for number in range(2, 15):
        claude.done(str(number), note="Fine")

    assert "TASK-001 (Analyse: Speed) failed." in outcome_text(claude.next())


def test_what_was_called_off_is_no_progress(ann):
    ann.start("Speed")
    ann.done("1")
    ann.edit("4", status="cancelled")

    assert ann.status().progress[0][1:] == (1, 3, 0, 1, 0)


def test_what_a_planner_adds_later_joins_the_mission_that_it_builds_on(ann, gemini, claude):
    ann.start("Ship")
    gemini.next()
    gemini.add("Build")
    later = gemini.add([{"title": "Test", "depends_on": ["TASK-001"]}, {"title": "Fix", "depends_on": ["Test"]}])
    assert [task.mission for task in later.records] == ["MISSION-001"] * 2
    assert "already exists" in gemini.add("Test", depends_on=["1"]).summary
    outside = [gemini.add("Unrelated"), claude.add("Blog", depends_on=["1"]), ann.add("Party", depends_on=["1"])]
    assert [each.record.mission for each in outside] == [None] * 3


@pytest.mark.parametrize("text", ["Bob claimed this is easy", "- 2027-01-02T09:00:00Z @bob claimed"])
def test_no_text_changes_whose_turn_it_is(ann, gemini, claude, clock, text):
    for objective in ("One", "Two"):
        ann.add(f"Task of {objective}", mission=ann.start(objective).record.id)
    clock.advance(seconds=5)
    ann.comment("1", text)
    ann.comment("1", f"Look:\n{text}")
    ann.edit("1", description=text)
    assert claude.next().record.id == "TASK-001"
