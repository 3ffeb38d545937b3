"""The tools of ai-collab, on a Collab ledger."""

import re

import pytest

from support import errors
from support.toolset_clients import speaking

pytestmark = pytest.mark.anyio

REQUIREMENTS = """\
# Kanban

## Phase 1: Foundation

- [ ] Set up the build

## Phase 2: Features

- [ ] Draw the board
"""


@pytest.fixture
async def cto(path):
    async with speaking("ai-collab", path) as client:
        yield client


@pytest.fixture
async def developer(path):
    async with speaking("ai-collab", path) as client:
        yield client


@pytest.fixture
async def started(cto, developer):
    await cto.init(agentName="gemini")
    await developer.init(agentName="claude")


async def statuses(client, **filters):
    return {task["taskId"]: task["status"] for task in (await client.get_all_tasks(**filters))["tasks"]}


def directive(id, title, **more):
    return {"taskId": id, "title": title, "specification": f"{title}, as usual", **more}


async def test_directives_are_built_by_priority_reviewed_and_revised(cto, developer, started, ann):
    await cto.send_batch_directives(
        tasks=[
            directive("KAN-003", "Setup database connection", priority="high", acceptanceCriteria=["It connects"]),
            directive("KAN-004", "Create user model", priority="medium", dependsOn=["KAN-003"]),
        ]
    )
    await cto.send_directive(**directive("KAN-001", "Tidy up", priority="low", requirements=["No new tools"]))
    assert await statuses(developer) == {"KAN-003": "available", "KAN-004": "blocked", "KAN-001": "available"}
    work = await developer.get_loop_status(agentName="claude")
    assert "claimed KAN-003" in work and "`submit_work`" in work and "`done`" not in work

    await developer.ask_question(taskId="KAN-003", question="Which port?", context={"tried": 5432})
    (question,) = (await cto.get_all_tasks(role="cto"))["questions"]
    assert "`answer_question`" in await cto.get_loop_status(agentName="gemini")
    await cto.answer_question(questionId=question["questionId"], answer="5433")
    assert "5433" in (await developer.get_task_status(taskId="KAN-003"))["news"][0]

    await developer.submit_work(taskId="KAN-003", summary="Done", files={"db.py": "new"}, testResults={"passed": 3})
    assert "No new tools" in await developer.get_loop_status(agentName="claude")
    assert await statuses(cto, role="cto") == {"KAN-003": "in_review"}
    assert "`review_work`" in await cto.get_loop_status(agentName="gemini")
    await cto.review_work(taskId="KAN-003", status="needs_revision", feedback="Close", actionItems=["Add a pool"])
    assert (await statuses(developer, role="developer"))["KAN-003"] == "needs_revision"
    assert "Add a pool" in await developer.get_loop_status(agentName="claude")
    await developer.submit_work(taskId="KAN-003", summary="With a pool")
    assert "KAN-004" in await cto.review_work(taskId="KAN-003", status="approved", feedback="Good")
    assert await statuses(cto) == {"KAN-004": "available", "KAN-001": "in_progress", "KAN-003": "completed"}
    task = await cto.get_task_status(taskId="KAN-003")
    assert [each["status"] for each in task["reviews"]] == ["approved", "needs_revision"]
    assert "db.py (new)" in task["submissions"][1]["summary"] and task["questions"][0]["answer"] == "5433"
    assert not errors(ann)


@pytest.mark.parametrize("first", ["claude", "gemini"])
async def test_init_creates_the_plan_once_and_its_phases_follow_each_other(cto, developer, path, ann, first):
    (path.parent / "PROJECT_REQUIREMENTS.md").write_text(REQUIREMENTS)
    order = sorted([("claude", developer), ("gemini", cto)], key=lambda each: each[0] != first)
    replies = [await client.init(agentName=name, autonomous=True) for name, client in order]
    assert "Created PLAN-001" in replies[0] and "Resuming PLAN-001" in replies[1]
    assert {each.name: each.roles for each in ann.agents(type="bot")} == {
        "@gemini": ("cto",),
        "@claude": ("developer",),
    }
    for place, id in enumerate(("TASK-001", "TASK-002")):
        assert (await cto.get_project_plan())["currentPhase"] == place
        assert id in await developer.get_loop_status(agentName="claude")
        await developer.submit_work(taskId=id, summary="Built")
        await cto.review_work(taskId=id, status="approved", feedback="Good")
    assert (await cto.get_project_plan())["status"] == "completed"
    assert "You can stop" in await developer.get_loop_status(agentName="claude")


async def test_an_ad_hoc_mission_holds_the_plan_back(cto, developer, path):
    (path.parent / "PROJECT_REQUIREMENTS.md").write_text(REQUIREMENTS)
    mission = {"title": "Stop the leak", "acceptanceCriteria": ["No leak"], "autoDecompose": False}
    assert "`send_batch_directives`" in await cto.init(agentName="gemini", autonomous=True, mission=mission)
    await cto.send_directive(**directive("FIX-1", "Close the file"))
    assert "claimed FIX-1" in await developer.init(agentName="claude", autonomous=True)
    assert (await statuses(cto))["TASK-001"] == "blocked"
    await developer.submit_work(taskId="FIX-1", summary="Closed")
    await cto.review_work(taskId="FIX-1", status="approved", feedback="Good")
    assert "[criteria-unmet]" in await cto.refusal("submit_work", taskId="MISSION-001", summary="Over")
    await cto.submit_work(taskId="MISSION-001", summary="Over", check="all")
    assert (await statuses(cto))["TASK-001"] == "available"


async def test_start_makes_a_mission_that_runs_to_its_end(cto, developer):
    await cto.start(agentName="gemini", message="Manage extreme register pressure")
    work = await developer.start(agentName="claude")
    assert (await cto.get_autonomous_status())["activeMissions"][0]["progress"]["totalTasks"] == 4
    for step in ("Analyse", "Design", "Implement", "Test"):
        id = re.search(rf"(TASK-\d+) \[in_progress @claude\] {step}", work)[1]
        submission = {"taskId": id, "files": {}, "summary": f"{step} is done", "testResults": {}}
        await developer.process_autonomous_action(
            agentName="claude", action={"type": "complete_task", "submission": submission}
        )
        review = {"taskId": id, "status": "approved", "feedback": "Proceed"}
        await cto.process_autonomous_action(agentName="gemini", action={"type": "review_submission", "review": review})
        work = await developer.get_loop_status(agentName="claude")
    assert "`submit_work` on it" in await cto.get_loop_status(agentName="gemini")
    await cto.submit_work(taskId="MISSION-001", summary="Met")
    mission = await cto.check_mission_progress(missionId="MISSION-001")
    assert (mission["status"], mission["progress"]["completedTasks"]) == ("completed", 4)
    assert await cto.read("ai-collab://missions/MISSION-001") == mission
    assert (await cto.read("ai-collab://logs"))["logs"][0]["by"] == "@gemini"
    resources = (await cto.client.list_resources()).resources
    assert len([each for each in resources if await cto.read(str(each.uri))]) == 8


async def test_a_plan_is_made_without_a_document_adjusted_and_advanced(cto, started):
    for _ in range(2):
        await cto.create_project_plan(title="Kanban", description="A board")
    await cto.update_plan_progress(adjustments={"type": "add_phase", "phase": {"name": "Spike"}, "after": "PHASE-001"})
    await cto.update_plan_progress(adjustments={"type": "modify_phase", "phaseId": "2", "phase": {"name": "Core"}})
    await cto.update_plan_progress(adjustments={"type": "reorder_phases", "order": ["PHASE-002", "PHASE-007"]})
    await cto.update_plan_progress(phaseComplete=True)
    plan = await cto.get_project_plan()
    assert [(each["name"], each["status"]) for each in plan["phases"][:3]] == [
        ("Foundation", "completed"),
        ("Core", "active"),
        ("Spike", "pending"),
    ]


async def test_a_plan_from_the_requirements_has_the_title_that_was_given(cto, started, path):
    (path.parent / "PROJECT_REQUIREMENTS.md").write_text(REQUIREMENTS)
    for _ in range(2):
        await cto.create_project_plan(title="First release")
    plan = await cto.get_project_plan()
    assert (plan["title"], len(plan["phases"])) == ("First release", 2)


async def test_the_ledgers_own_team_wins(developer, ann):
    ann.register("@claude", roles=["cto"])
    ann.register("@codex", roles=["developer"])
    await developer.init(agentName="claude")
    assert {each.name: each.roles for each in ann.agents(type="bot")} == {"@claude": ("cto",), "@codex": ("developer",)}


async def test_every_gate_holds(cto, developer, started, ann, path):
    await cto.send_batch_directives(
        tasks=[directive("KAN-1", "Schema"), directive("KAN-2", "API", blockedBy=["KAN-1"])]
    )
    ann.add("Deploy", id="KAN-3", needs_approval=["publish_or_deploy"])
    assert "[id-taken]" in await cto.refusal("send_directive", **directive("KAN-1", "Another"))
    assert "[dependency]" in await developer.refusal("submit_work", taskId="KAN-2", summary="Early")
    assert "[approval]" in await developer.refusal("submit_work", taskId="KAN-3", summary="Unasked")
    await developer.submit_work(taskId="KAN-1", summary="Done")
    approval = {"taskId": "KAN-1", "status": "approved", "feedback": "Fine"}
    assert "[own-work]" in await developer.refusal("review_work", **approval)
    action = {"type": "review_submission", "review": approval}
    assert "[own-work]" in await developer.refusal("process_autonomous_action", action=action)
    assert "[person-only]" in await developer.refusal("reset_task_dependencies", taskIds=["KAN-2"])
    assert "[person-name]" in await developer.refusal("init", agentName="ann")
    outside = {"title": "Elsewhere", "requirementsPath": "../requirements.md"}
    assert "[outside-project]" in await cto.refusal("create_project_plan", **outside)
    assert [each["id"] for each in (await cto.diagnose_tasks())["needsPerson"]] == ["KAN-3"]


async def test_a_loop_ends_at_its_limit_and_a_third_terminal_only_looks(developer, path, ann):
    await developer.start_autonomous_loop(agentName="claude", mode="developer", checkInterval=30, maxIterations=1)
    assert "Iteration 1 of 1" in await developer.get_loop_status(agentName="claude")
    ann.add("New")
    assert "has stopped" in await developer.get_loop_status(agentName="claude")
    async with speaking("ai-collab", path) as third:
        assert "TASK-001" in await third.get_loop_status(agentName="claude")
    await developer.init(agentName="claude")
    await developer.stop_autonomous_work(agentName="claude")
    assert "has stopped" in await developer.get_loop_status(agentName="claude")
    assert ann.show("1").record.holder is None


async def test_tickets_and_project_state_keep_every_value(cto, started, ann):
    bug = {"title": "Crash", "description": "On save", "stepsToReproduce": ["Open", "Save"], "severity": "critical"}
    bug |= {"expectedBehavior": "Saved", "actualBehavior": "Gone", "affectedComponents": ["ui"], "relatedCode": "a.py"}
    await cto.create_ticket(agentName="gemini", type="bug", data=bug)
    wish = {"title": "Dark", "objective": "Be dark", "acceptanceCriteria": ["It is"], "priority": "wishlist"}
    await cto.create_ticket(agentName="gemini", type="enhancement", data=wish)
    await cto.create_ticket(agentName="gemini", type="tech_debt", data={"title": "Old", "currentState": "Rusty"})
    await cto.create_ticket(
        agentName="gemini", type="implementation_plan", data={"title": "Go", "technicalDesign": "X"}
    )
    crash = ann.show("BUG-1").record
    assert (crash.expected, crash.actual, crash.components) == ("Saved", "Gone", ("ui",))
    assert crash.fields == {"related code": "a.py"} and "Save" in crash.steps
    assert (ann.show("DEBT-1").record.current_state, ann.show("IMPL-1").record.design) == ("Rusty", "X")
    assert "BUG-001" in await cto.init(agentName="gemini")
    assert "[wrong-kind]" in await cto.refusal("submit_work", taskId="BUG-001", summary="Fixed")
    await cto.update_ticket(ticketId="BUG-001", updates={"status": "resolved"}, agentName="gemini")
    assert len((await cto.list_tickets(status="open"))["tickets"]) == 3
    (dark,) = (await cto.list_tickets(type="enhancement", priority="wishlist"))["tickets"]
    assert (dark["data"]["description"], dark["data"]["criteria"]) == ("Be dark", [{"text": "It is", "done": False}])
    await cto.create_mission(agentName="gemini", mission={"objective": "Look good"})
    assert "Promoted ENH-001" in await cto.link_ticket_to_mission(ticketId="ENH-001", missionId="MISSION-001")

    state = {"tables": list(range(300)), "ready": True, "note": "línea\n# two"}
    await cto.update_project_state(component="db", state={"ready": False})
    await cto.update_project_state(component="db", state=state)
    assert await cto.get_project_state(component="db") == {"components": {"db": state}}
    assert "Look good" in await cto.generate_report(type="detailed")


async def test_a_task_is_not_made_again_under_a_new_id(cto, developer, started, ann):
    batch = [directive("KAN-1", "Schema"), directive("KAN-2", "API", dependsOn=["KAN-1"])]
    for _ in range(2):
        await cto.send_batch_directives(tasks=batch)
    await cto.send_batch_directives(tasks=[directive("KAN-3", "Schema"), directive("KAN-4", "UI", dependsOn=["KAN-3"])])
    assert {task.id: task.depends_on for task in ann.list().records} == {
        "KAN-1": (),
        "KAN-2": ("KAN-1",),
        "KAN-4": ("KAN-1",),
    }
    await developer.submit_work(taskId="KAN-1", summary="Done")
    await cto.review_work(taskId="KAN-1", status="approved", feedback="Good")
    assert "KAN-1 has this title, and is done" in await cto.refusal("send_directive", **directive("KAN-5", "Schema"))
    assert "Added KAN-5" in await cto.send_directive(**directive("KAN-5", "Schema"), allowDuplicate=True)
    assert "`get_loop_status`" in await developer.status()
