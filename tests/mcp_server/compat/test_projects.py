"""One server for several projects."""

import pytest
from mcp import Client, StdioServerParameters

import collab
from collab.mcp_server.compat import toolset
from collab.mcp_server.projects import ProjectsHost
from collab.mcp_server.server import describe_tools
from collab.serving.workspace import Workspace

from support import COLLAB_MCP, git, link, refused
from support.toolset_clients import Decoding, speaking

pytestmark = pytest.mark.anyio


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


def found(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return collab.init(folder / "COLLAB.md")


async def test_the_bridge_creates_projects_and_works_across_them(root):

    server = StdioServerParameters(command=COLLAB_MCP, args=["--tools", "bridge", "--projects", str(root)])
    async with Client(server) as client:
        bridge, me = Decoding(client), {"agent_id": "claude"}
        assert await bridge.list_projects() == {"projects": []}
        for name, new in (("shop", True), ("blog", True), ("Shop", False)):
            assert (await bridge.create_project(name=name, description=f"The {name}", **me))["created"] is new
        await bridge.create_task(project="blog", title="Post", priority=4, **me)
        await bridge.create_task(project="shop", title="Cart", priority=2, **me)
        assert [(each["name"], each["description"]) for each in (await bridge.list_projects())["projects"]] == [
            ("blog", "The blog"),
            ("shop", "The shop"),
        ]
        assert (await bridge.claim_next_task(**me))["task"]["id"] == "shop/TASK-001"
        await bridge.create_task(project="blog", title="Urgent", priority=1, **me)
        assert (await bridge.claim_next_task(**me))["resumed"]
        assert "shop/TASK-001" in await bridge.refusal("update_task", task_id="TASK-001", status="open", **me)
        await bridge.update_task(task_id="shop/TASK-001", status="in_progress", **me)
        stray = {"project": "blog", "title": "Part", "parent_task_id": "shop/TASK-001"}
        assert "[wrong-project]" in await bridge.refusal("create_task", **stray, **me)
        assert "Urgent" in await bridge.show(id="TASK-002")
        assert [each["title"] for each in (await bridge.list_tasks())["tasks"]] == ["Urgent", "Cart", "Post"]
        assert len((await bridge.search_memory(query="the"))["results"]) == 2

        (root / "blog" / "COLLAB.md").write_bytes(b"\xff")
        rest = await bridge.list_tasks()
        assert [each["title"] for each in rest["tasks"]] == ["Cart"] and rest["unreadable_projects"][0][:5] == "blog:"
    assert collab.Project(root / "shop").show("1").record.holder == "@claude"


async def test_every_set_takes_a_project_and_sees_new_ones(root):
    shop = found(root / "shop")
    async with speaking("collab", host=ProjectsHost(root, "@claude")) as agent:
        await agent.add(tasks=[{"title": "Cart"}])
        acme = found(root / "clients" / "acme")
        assert "clients/acme, shop" in await agent.refusal("status")
        await agent.add(project="clients/acme", tasks=[{"title": "Logo"}])
        assert "Logo" in await agent.read("collab://record/TASK-001?project=clients/acme")
        prompt = await agent.client.get_prompt("developer", {"project": "shop"})
        assert "shop" in prompt.messages[0].content.text
    async with speaking("tick", host=ProjectsHost(root)) as tick:
        await tick.tick_done(project="shop", taskId="TASK-001", agent="@claude")
    async with speaking("ai-collab", host=ProjectsHost(root)) as team:
        assert "Logo" in await team.init(project="clients/acme", agentName="claude", autonomous=True)
    assert [each.show("1").record.status for each in (shop, acme)] == ["done", "in_progress"]


@pytest.mark.parametrize("tools", ["collab", "tick", "ai-collab", "bridge"])
def test_every_tool_lists_the_project_among_its_arguments(root, tools):
    assert all(
        "project" in each.input_schema["properties"] for each in describe_tools(toolset(tools), ProjectsHost(root))
    )


def test_no_name_leads_outside(root, tmp_path):
    outside = tmp_path / "outside"
    found(outside)
    git(outside, "init")
    git(outside, "add", "COLLAB.md")
    git(outside, "commit", "-m", "Start")
    git(outside, "worktree", "add", root / "worktree")
    link(root / "link", outside)
    link(root / "empty", tmp_path)
    (root / "file").mkdir()
    link(root / "file" / "COLLAB.md", outside / "COLLAB.md")
    workspace, before = Workspace(root), (outside / "COLLAB.md").read_bytes()
    names = ["../outside", str(outside), "link", "empty", "empty/outside", "file", "worktree", "..", "a/../../outside"]
    for name in (*names, "..\\outside", "~", "a\0b", "x" * 5000, "nul", ".git"):
        with refused("unknown-project"):
            workspace.find(name)
        with pytest.raises(collab.CollabError):
            workspace.create(name)
    assert workspace.names() == [] and (outside / "COLLAB.md").read_bytes() == before
    assert sorted(each.name for each in tmp_path.iterdir()) == ["outside", "root"]


def test_worktrees_are_one_project_and_a_lost_ledger_is_not_replaced(root):
    (root / "shop").mkdir()
    git(root / "shop", "init")
    found(root / "shop").add("Cart")
    git(root / "shop", "add", "COLLAB.md")
    git(root / "shop", "commit", "-m", "Start")
    git(root / "shop", "worktree", "add", root / "a-branch")
    workspace = Workspace(root)
    assert workspace.names() == [workspace.find("a-branch")] == ["shop"]
    (root / "shop" / "COLLAB.md").unlink()
    assert workspace.create("shop") == ("shop", False)
