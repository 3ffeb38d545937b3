"""Tick's tools, on a Collab ledger."""

from datetime import UTC, datetime

import pytest

from support import errors, hand_edit, spawn_server
from support.toolset_clients import Decoding, speaking

pytestmark = pytest.mark.anyio
ME = "@claude-agent"


def by_status(status):
    return {group["status"]: [task["id"] for task in group["tasks"]] for group in status["tasks"]["by_status"]}


async def test_register_claim_comment_and_finish_on_the_installed_server(path, ann):
    async with spawn_server(path, "--tools", "tick") as client:
        tick = Decoding(client.client)
        await tick.tick_agent_register(name=ME, type="bot", roles=["developer"], status="idle")
        assert "TASK-001" in await tick.tick_add(
            title="Build authentication system",
            priority="high",
            tags=["backend", "security"],
            assignedTo=ME,
            description="With tokens",
            estimatedHours=8,
        )
        await tick.tick_add(title="Document it", dependsOn=["TASK-001"])
        assert "With tokens" in await tick.tick_claim(taskId="TASK-001", agent=ME)
        await tick.tick_release(taskId="TASK-001", agent=ME)
        assert by_status(await tick.tick_status()) == {"todo": ["TASK-001"], "blocked": ["TASK-002"]}
        await tick.tick_claim(taskId="TASK-001", agent=ME)
        assert await tick.tick_agent_list(status="working", type="bot") == {
            "agents": [
                {"name": ME, "type": "bot", "status": "working", "roles": ["developer"], "working_on": "TASK-001"}
            ]
        }
        await tick.tick_comment(taskId="TASK-001", agent=ME, note="Half way")
        assert "TASK-002" in await tick.tick_done(taskId="TASK-001", agent=ME)
        status = await tick.tick_status()
        assert by_status(status) == {"todo": ["TASK-002"], "done": ["TASK-001"]}
        assert (status["project"], status["tasks"]["total"], status["tasks"]["percentage"]) == ("Kanban", 2, 50)
        checked = await tick.tick_validate()
        assert (checked["valid"], checked["errors"], checked["summary"]["tasks_validated"]) == (True, [], 2)
        refusal = await tick.refusal("tick_claim", taskId="TASK-999", agent=ME)
        assert refusal.startswith("Error: ") and "TASK-999" in refusal
    task = ann.show("1").record
    assert (task.tags, task.estimated_hours, task.last("commented").by) == (("backend", "security"), 8, ME)
    assert not errors(ann)


async def test_edit_reopen_delete_and_undo(path, ann):
    ann.add("Parked", status="backlog", tags=["old"])
    async with speaking("tick", path, ME) as tick:
        await tick.tick_claim(taskId="TASK-001", agent=ME)
        await tick.tick_edit(taskId="TASK-001", agent=ME, title="Taken", clear="tags", priority="urgent", status="done")
        await tick.tick_reopen(taskId="TASK-001", agent=ME, note="Not quite", status="reopened")
        await tick.tick_delete(taskId="TASK-001")
        assert (await tick.tick_status())["tasks"]["total"] == 0
        await tick.tick_undo()
    task = ann.show("1").record
    assert (task.title, task.tags, task.priority, task.status) == ("Taken", (), "urgent", "todo")


async def test_every_gate_holds(path, ann, gemini, codex, clock):
    clock.now = datetime.now(UTC)
    ann.add("Deploy", needs_approval=["publish_or_deploy"], status="backlog")
    ann.add("Reviewed", review="required", criteria=["it works"])
    ann.add("Later", depends_on=["2"])
    codex.claim(ann.add("Held").record.id, lease=30 * 86400)
    async with speaking("tick", path, ME) as tick:
        for id, code in (("1", "approval"), ("3", "dependency"), ("4", "held")):
            before = ann.show(id).record.raw
            assert f"[{code}]" in await tick.refusal("tick_claim", taskId=id)
            await tick.refusal("tick_done", taskId=id)
            await tick.refusal("tick_edit", taskId=id, status="done")
            assert ann.show(id).record.raw == before
        assert "`tick_status`" in await tick.refusal("tick_claim", taskId="4")
        assert "[person-only]" in await tick.refusal("tick_delete", taskId="4", force=True)
        assert "[person-only]" in await tick.refusal("tick_agent_register", name="@eve", type="human")
        assert "[person-name]" in await tick.refusal("tick_done", taskId="3", agent="@ann")
        assert "[criteria-unmet]" in await tick.refusal("tick_done", taskId="2")
        assert "in review" in await tick.tick_done(taskId="2", check="all")
        assert "[own-work]" in await tick.refusal("review", id="2", verdict="approve")
        await tick.review(id="2", verdict="approve", agent="@gemini")
    assert ann.show("2").record.status == "done"


async def test_validation_names_the_line_of_a_damaged_ledger(path, ann):
    ann.add("One")
    hand_edit(path, "status: todo", "status: nonsense")
    async with speaking("tick", path) as tick:
        checked = await tick.tick_validate()
        assert by_status(await tick.tick_status()) == {"broken": ["TASK-001"]}
    assert not checked["valid"]
    assert "nonsense" in path.read_text().splitlines()[checked["errors"][0]["line"] - 1]


async def test_undo_takes_no_name_and_reverts_the_connections_last_write(path, ann):
    async with speaking("tick", path) as tick:
        await tick.tick_add(title="Kept")
        await tick.tick_comment(taskId="TASK-001", agent=ME, note="A slip")
        await tick.tick_undo()
    assert ann.show("1").record.last("commented") is None
