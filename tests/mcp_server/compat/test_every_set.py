"""What holds for every tool set: odd arguments are handled, and a token says who acts."""

import random
import threading

import pytest

import collab
from collab.mcp_server.compat import toolset
from collab.mcp_server.http.app import HttpOptions, HttpServer

from support import errors
from support.http_server import connect_http
from support.toolset_clients import speaking

pytestmark = pytest.mark.anyio

TEXTS = [
    "",
    " ",
    "1",
    "TASK-002",
    "MISSION-001",
    "BUG-001",
    "Q-001",
    "MEM-001",
    "PHASE-001",
    "@claude",
    "a/b",
    "x\n### y",
]
KEYS = ["title", "type", "data", "status", "objective", "priority", "submission", "taskId", "order", "criteria", ""]


def value_for(schema, dice):
    match schema:
        case {"enum": choices}:
            return dice.choice(choices)
        case {"type": "array"}:
            return [value_for(schema["items"], dice) for _ in range(dice.randrange(3))]
        case {"properties": fields}:
            wanted = (name for name in fields if name in schema.get("required", ()) or dice.random() < 0.4)
            return {name: "Kanban" if name == "project" else value_for(fields[name], dice) for name in wanted}
        case {"type": "object"}:
            return {key: dice.choice([*TEXTS, None, 3, [None], {"a": 1}]) for key in dice.sample(KEYS, 2)}
    return dice.choice({"string": TEXTS, "boolean": [True, False]}.get(schema["type"], [-1, 0, 0, 0]))


@pytest.mark.parametrize("tools", ["tick", "ai-collab", "bridge"])
async def test_odd_arguments_get_an_answer_or_a_clear_refusal(path, tools):
    ann, dice = collab.Project(path, "@ann"), random.Random(1)
    ann.start("Ship")
    ann.ticket("bug", "Crash")
    ann.ask("Why?")
    ann.remember("Tabs")
    async with speaking(tools, path, "@claude") as agent:
        listed = (await agent.client.list_tools()).tools
        for tool in listed * 12:
            arguments = value_for(tool.input_schema, dice)
            arguments.pop(toolset(tools).agent_argument, None)
            _, reply = await agent.call(tool.name, **arguments)
            assert "[internal]" not in reply, (tool.name, arguments)
    assert not errors(ann)


@pytest.mark.parametrize(
    ("tools", "taking", "arguments"),
    [
        ("tick", "tick_claim", {"taskId": "1", "agent": "@gemini"}),
        ("ai-collab", "init", {"agentName": "gemini", "autonomous": True}),
        ("bridge", "claim_next_task", {"agent_id": "gemini"}),
    ],
)
@pytest.mark.usefixtures("real_time")
async def test_over_http_the_token_says_who_acts_and_whether_it_can_write(path, ann, tools, taking, arguments):
    ann.add("One")
    (_, reading), (_, writing) = (ann.create_token("@codex", read_only=each) for each in (True, False))
    server = HttpServer(toolset(tools), str(path), HttpOptions(port=0))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        async with connect_http(server.url, reading) as agent:
            assert "[read-only]" in await agent.refusal(taking, **arguments)
        async with connect_http(server.url, writing) as agent:
            assert "Your token makes you @codex" in await getattr(agent, taking)(**arguments)
    finally:
        server.should_exit = True
        thread.join()
    assert ann.show("1").record.holder == "@codex"
