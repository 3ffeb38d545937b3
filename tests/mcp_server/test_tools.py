"""The MCP server, through the SDK's client."""

import json
import re
import subprocess

import anyio
import pytest
from mcp import MCPError
from mcp_types import Implementation

from support import COLLAB_MCP, connect, spawn_server

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("era", [{}, {"mode": "legacy"}], ids=["2026", "handshake"])
async def test_the_task_loop_over_stdio(era, path, ann):
    async with spawn_server(path, client_info=Implementation(name="claude-code", version="1"), **era) as agent:
        await agent.add(
            tasks=[{"title": "Schema", "criteria": ["migrates"]}, {"title": "API", "depends_on": ["Schema"]}]
        )
        assert "@claude claimed TASK-001" in await agent.next()
        await agent.comment(id="1", note="null")
        assert "criteria-unmet" in await agent.refusal("done", id="1")
        assert re.search("Now ready: TASK-002.*claimed TASK-002", await agent.done(check=[1], next=True), re.DOTALL)
    assert ann.show("1").record.last("commented").note == "null"


async def test_the_tool_list_is_small_flat_and_annotated(path):
    async with connect(path) as agent:
        listed = await agent.client.list_tools()
    names = "status next list show add edit claim release done comment validate"
    names += " review ask answer ticket remember plan register"
    assert sorted(tool.name for tool in listed.tools) == sorted(names.split())
    wire = listed.model_dump_json(by_alias=True, exclude_none=True)
    assert len(wire) < 10_000
    assert not re.search(r"\$ref|\$schema|anyOf|oneOf", wire)
    for tool in listed.tools:
        assert tool.input_schema["type"] == "object"
        assert all("type" in schema for schema in tool.input_schema["properties"].values())
        assert bool(tool.annotations.read_only_hint) == (tool.name in ("status", "list", "show", "validate"))
        assert tool.annotations.open_world_hint is False


async def test_bad_arguments_are_refused_and_recorded(path, ann):
    async with connect(path, "claude") as agent:
        assert "no argument 'notes'" in await agent.refusal("comment", id="1", notes="x")
        assert "tasks.0.prio: no such field" in await agent.refusal("add", tasks=[{"title": "A", "prio": 1}])
        assert "wait: input should be a valid number" in await agent.refusal("next", wait="long")
        assert "there is no tool 'approve'" in await agent.refusal("approve", id="1")
        await agent.status(wait_for_previous=True, agent=None)
    assert [(each.by, each.verb) for each in ann.refusals()] == [
        ("@claude", verb) for verb in ("comment", "add", "next", "approve")
    ]


async def test_only_bots_act(path, ann, gemini):
    ann.add("A")
    async with connect(path, "claude") as agent:
        assert "person-name" in await agent.refusal("claim", id="1", agent="Ann")
        assert "person-only" in await agent.refusal("register", name="gemini", roles=["developer"])
        assert "unknown-field" in await agent.refusal("edit", id="1", set={"force": True})


async def test_two_windows_are_two_workers_and_a_restart_resumes(path, ann):
    ann.add([{"title": "A"}, {"title": "B"}])
    async with connect(path, "writer") as first, connect(path, "writer") as second:
        assert "@writer claimed TASK-001" in await first.next()
        await first.comment(id="1", note="Half way")
        reply = await second.next()
        assert "you are @writer-2" in reply
        assert "@writer-2 claimed TASK-002" in reply
    async with connect(path, "writer") as restarted:
        status = await restarted.status()
    assert all(part in status for part in ("You are @writer ", "You hold TASK-001", "Half way", "`next` shows"))


async def test_waiting_blocks_no_other_call(path):
    async with connect(path, "claude") as agent:
        replies = []

        async def wait(name):
            replies.append(await agent.next(wait=50, agent=name))

        async with anyio.create_task_group() as group:
            for number in range(45):  # More than there are worker threads.
                group.start_soon(wait, f"bot{number}")
            await anyio.sleep(0.1)
            await agent.add(tasks=[{"title": f"Task {number}"} for number in range(45)])
    assert len({re.search(r"claimed (\S+)", reply)[1] for reply in replies}) == 45


async def test_replies_are_bounded_and_pages_cover_everything_once(path, ann):
    long = "word " * 20_000
    ann.add([{"title": f"Task {number} {'x' * number}"} for number in range(232)])
    ann.add(
        long[:2000],
        description=long,
        priority=1,
        criteria=[f"{n} {long[:900]}" for n in range(200)],
        tags=[long[:9000]],
    )
    ann.comment("233", long)
    async with connect(path, "claude") as agent:
        brief = await agent.next()
        assert len(brief) <= 8000
        assert "finish with `done`" in brief.splitlines()[-1]
        assert len(await agent.status()) <= 3000

        async def pages(call, **arguments):
            offset = 0
            while offset is not None:
                yield (page := await call(offset=offset, **arguments))
                assert len(page) <= 8000
                offset = (more := re.search(r"offset=(\d+)\.\]?$", page)) and int(more[1])

        listed = "\n".join([page async for page in pages(agent.list)])
        assert re.findall(r"(?m)^TASK-(\d+)", listed) == [f"{number:03}" for number in range(1, 234)]
        assert "of 233." in listed
        shown = "".join([page.rpartition("\n[")[0] or page async for page in pages(agent.show, id="233")])
        assert shown.count(long.strip()) == 2


async def test_resources(path, ann):
    ann.add("Schema")
    async with connect(path, "claude") as agent:
        for uri, expected in (
            ("status", "1 todo"),
            ("log", "TASK-001 @ann created"),
            ("record/task-1", "[ready] Schema"),
        ):
            assert expected in (await agent.client.read_resource(f"collab://{uri}")).contents[0].text
        with pytest.raises(MCPError, match="there is no TASK-009"):
            await agent.client.read_resource("collab://record/9")


async def test_a_server_without_a_ledger_says_so_and_finds_it_later(tmp_path):
    import collab

    async with connect(tmp_path / "COLLAB.md", "claude") as agent:
        assert "collab init" in await agent.refusal("add", tasks=[{"title": "A"}])
        assert not list(tmp_path.iterdir())
        collab.init()
        assert "0 tasks" in await agent.status()


def test_standard_output_carries_only_json_rpc(path):
    path.write_bytes(b"<<<<<<< HEAD\n")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}
    with subprocess.Popen([COLLAB_MCP], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return "id" in message and json.loads(server.stdout.readline())["result"]

        send(id=1, method="initialize", params=hello)
        send(method="notifications/initialized")
        result = send(id=2, method="tools/call", params={"name": "status"})
        server.stdin.close()
        assert server.stdout.read() == ""
    assert result["isError"]
    assert "COLLAB.md:1: a merge left conflict markers" in result["content"][0]["text"]
