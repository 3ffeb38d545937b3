"""The bridge's tools, on a Collab ledger."""

from datetime import UTC, datetime, timedelta

import pytest

from support import cli, errors, hand_edit
from support.toolset_clients import speaking

pytestmark = pytest.mark.anyio
IN = {"project": "Kanban"}


@pytest.fixture
async def bridge(path):
    async with speaking("bridge", path) as client:
        yield client


async def create(bridge, title, **more):
    return (await bridge.create_task(agent_id="claude", title=title, **IN, **more))["task"]


async def claim(bridge, agent, **more):
    return (await bridge.claim_next_task(agent_id=agent, **more))["task"]


async def test_a_task_is_claimed_started_handed_over_and_done(bridge, ann):
    assert (await bridge.create_project(agent_id="claude", name="kanban"))["created"] is False
    await create(bridge, "Later", priority=5)
    task = await create(bridge, "Schema", priority=1, description="Two tables")
    assert (task["status"], task["priority"], task["project_id"]) == ("open", 1, "Kanban")
    mine = {"agent_id": "claude", "task_id": task["id"]}

    taken = await bridge.claim_next_task(agent_id="claude", lease_seconds=600, **IN)
    assert (taken["task"]["id"], taken["task"]["status"], taken["resumed"]) == (task["id"], "claimed", False)
    assert "[only-reserved]" in await bridge.refusal("update_task", status="done", **mine)
    started = (await bridge.update_task(status="in_progress", progress_note="Users", lease_seconds=900, **mine))["task"]
    assert (started["status"], started["progress"], started["assigned_to"]) == ("in_progress", "Users", "claude")
    assert started["lease_expires_at"] > taken["task"]["lease_expires_at"]
    again = await bridge.claim_next_task(agent_id="claude")
    assert (again["task"]["id"], again["task"]["status"], again["resumed"]) == (task["id"], "in_progress", True)

    blocked = await bridge.update_task(status="blocked", progress_note="No database", **mine)
    assert blocked["task"]["status"] == "blocked"
    assert (await bridge.update_task(status="in_progress", **mine))["task"]["status"] == "in_progress"

    aside = await bridge.submit_handover(agent_id="codex", task_id=task["id"], summary="Mind the index", **IN)
    left = await bridge.submit_handover(summary="Users are in", next_steps="Projects", **mine, **IN)
    assert (aside["task_released"], left["task_released"]) == (False, True)
    taken = await bridge.claim_next_task(agent_id="antigravity")
    assert [(each["from_agent"], each["summary"], each["next_steps"]) for each in taken["handovers"]] == [
        ("claude", "Users are in", "Projects"),
        ("codex", "Mind the index", ""),
    ]
    assert taken["task"]["attempts"] > 1
    assert "[held]" in await bridge.refusal("update_task", progress_note="Mine", **mine)
    theirs = mine | {"agent_id": "antigravity"}
    await bridge.update_task(status="in_progress", **theirs)
    for _ in range(2):  # Clients retry.
        assert (await bridge.update_task(status="done", progress_note="All in", **theirs))["task"]["status"] == "done"
    assert [each["title"] for each in (await bridge.list_tasks(status="open", **IN))["tasks"]] == ["Later"]
    assert [each["title"] for each in (await bridge.list_tasks(agent_id="antigravity"))["tasks"]] == ["Schema"]
    assert (await bridge.bridge_health())["counts"]["tasks"] == 2
    assert not errors(ann)


async def test_only_the_holder_updates_and_refusals_are_audited(bridge, path):
    id = (await create(bridge, "Schema"))["id"]
    for status in (None, "in_progress", "done", "cancelled"):
        assert "[not-held]" in await bridge.refusal("update_task", agent_id="codex", task_id=id, status=status)
    await claim(bridge, "claude")
    await bridge.update_task(agent_id="claude", task_id=id, progress_note="Begun")
    assert [each["id"] for each in (await bridge.list_tasks(agent_id="claude"))["tasks"]] == [id]
    until = next(line for line in path.read_text().splitlines() if "lease until" in line).split()[3]
    hand_edit(path, until, f"{datetime.now(UTC) - timedelta(seconds=5):%Y-%m-%dT%H:%M:%SZ}")
    (task,) = (await bridge.list_tasks(agent_id=None))["tasks"]
    assert (task["status"], task["progress"], task["attempts"]) == ("open", "Begun", 1)
    assert (await claim(bridge, "codex"))["id"] == id
    assert "[held]" in await bridge.refusal("update_task", agent_id="claude", task_id=id, status="done")

    seen = await bridge.get_agent_activity(**IN)
    assert {"lease_expired", "refused"} <= {each["action"] for each in seen["activity"] if each["task_id"] == id}
    assert [each["id"] for each in seen["agents"] if each["active_tasks"]] == ["codex"]
    assert {each["actor"] for each in (await bridge.get_agent_activity(agent_id="codex"))["activity"]} == {"codex"}


async def test_help_is_a_subtask_for_a_capability_and_the_parent_waits(bridge):
    mine = {"agent_id": "claude", "task_id": (await create(bridge, "Landing page"))["id"]}
    await claim(bridge, "claude")
    await bridge.update_task(status="in_progress", **mine)
    helper = (await bridge.request_agent_help(request="Draw a logo", capability="design", priority=2, **mine))[
        "help_task"
    ]
    assert (helper["parent_id"], helper["required_capability"], helper["priority"]) == (mine["task_id"], "design", 2)
    assert "[subtask]" in await bridge.refusal("update_task", status="done", **mine)
    assert await claim(bridge, "codex", capabilities=["python"]) is None
    assert (await claim(bridge, "antigravity", capabilities=["design"]))["id"] == helper["id"]
    for status in ("in_progress", "done"):
        await bridge.update_task(agent_id="antigravity", task_id=helper["id"], status=status)
    assert (await bridge.update_task(status="done", **mine))["task"]["status"] == "done"


async def test_a_sensitive_task_waits_for_a_person_at_the_command_line(bridge):
    deploy = await create(bridge, "Deploy", sensitive_actions=["publish_or_deploy"])
    spend = await create(bridge, "Buy", sensitive_actions=["spend_money"])
    part = await create(bridge, "Upload", parent_task_id=deploy["id"])
    assert deploy["status"] == part["status"] == "awaiting_approval"
    assert await claim(bridge, "claude") is None
    pending = (await bridge.get_project_context(**IN))["pending_approvals"]
    assert [each["action"] for each in pending] == ["publish_or_deploy", "spend_money"]
    assert not [tool for tool in (await bridge.client.list_tools()).tools if "approv" in tool.name]
    assert deploy["id"] in cli("approvals").out
    assert cli("approve", deploy["id"], "--by", "Keagen").code == 0
    assert cli("reject", spend["id"], "--by", "Keagen", "--reason", "not yet").code == 0
    assert (await claim(bridge, "claude"))["id"] == part["id"]
    assert (await bridge.get_project_context(**IN))["task_counts"] == {"open": 1, "cancelled": 1, "claimed": 1}


async def test_criteria_review_and_pause_hold_and_other_work_is_passed_over(bridge, ann, gemini, codex):
    ann.add("Reviewed", review="required", criteria=["it works"])
    codex.ask("Which port?", to="@claude")
    codex.handover("Read me", to="@claude")
    mine = {"agent_id": "claude", "task_id": (await claim(bridge, "claude"))["id"]}
    await bridge.update_task(status="in_progress", **mine)
    assert "[criteria-unmet]" in await bridge.refusal("update_task", status="done", **mine)
    assert (await bridge.update_task(status="done", check="all", **mine))["task"]["status"] == "review"
    assert await claim(bridge, "gemini") is None
    assert "[person-name]" in await bridge.refusal("claim_next_task", agent_id="ann")
    ann.add("More")
    ann.pause()
    assert await claim(bridge, "claude") is None


async def test_memory_keeps_one_version_of_a_key_and_searches_for_all_words(bridge):
    async def save(content, **more):
        return await bridge.save_memory(agent_id="claude", content=content, **IN, **more)

    async def found(query, **more):
        return [each["content"] for each in (await bridge.search_memory(query=query, **more))["results"]]

    await save("We use SQLite", kind="decision", key="database", tags=["storage"])
    assert (await save("We use Postgres", kind="decision", key="database"))["memory"]["version"] == 2
    assert [(await save("We use tabs"))["duplicate"] for _ in range(2)] == [False, True]
    await bridge.submit_handover(agent_id="claude", summary="Out for today", to_agent="codex", **IN)
    assert await found("we USE") == ["We use tabs", "We use Postgres"]
    assert await found("storage database") == await found("use", kind="decision", **IN) == ["We use Postgres"]
    assert await found("sqlite") == await found("postgres tabs") == []
    assert await found("sqlite", include_history=True) == ["We use SQLite"]
    context = await bridge.get_project_context(**IN)
    assert [each["content"] for each in context["decisions"] + context["recent_memories"]] == [
        "We use Postgres",
        "We use tabs",
    ]
    assert [(each["summary"], each["to_agent"]) for each in context["recent_handovers"]] == [("Out for today", "codex")]


async def test_one_ledger_takes_no_work_of_another_project(bridge, ann):
    assert "--projects" in await bridge.refusal("create_project", agent_id="claude", name="shop")
    assert "'Kanban'" in await bridge.refusal("create_task", agent_id="claude", project="shop", title="Cart")
    assert [each["name"] for each in (await bridge.list_projects())["projects"]] == ["Kanban"]
    assert not ann.list().records
