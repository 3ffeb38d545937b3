"""Replies in JSON stay valid and within the limit, and leave nothing out silently."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import collab
from collab.mcp_server.compat import toolset
from collab.mcp_server.compat.replies import Rows, add_news, as_json
from collab.mcp_server.toolkit import NEWS_ROOM, REPLY_LIMIT

from support.toolset_clients import speaking

AWKWARD = '"\\\t😀'
texts = st.builds(str.__mul__, st.sampled_from(["a", '"', "\x01", "😀", "\\\n"]), st.integers(0, 9000))
lists = st.builds(lambda text, count: [{"text": text, "tags": [text] * 3}] * count, texts, st.integers(0, 500))


@given(texts, lists, lists, st.lists(texts, max_size=20))
def test_json_stays_valid_within_the_limit_with_true_totals(text, first, second, news):
    reply = as_json({"text": text, "first": Rows(first, offset=0), "inner": {"second": second}})
    reply = add_news(reply, news) if news else reply
    data = json.loads(reply)
    assert len(reply) <= REPLY_LIMIT
    assert data.get("first_total", len(data["first"])) == len(first)
    assert data.get("next_offset", len(first)) == len(data["first"])
    assert data["inner"].get("second_total", len(data["inner"]["second"])) == len(second)
    assert data.get("news_total", len(data.get("news", []))) == len(news)


@given(lists, st.sampled_from(["a", '"', "\\"]), st.integers(1, 14))
def test_news_that_a_call_has_consumed_is_told_whole(rows, letter, count):
    news = [letter * (NEWS_ROOM // count)] * count
    assert json.loads(add_news(as_json({"rows": rows}), news))["news"] == news


@pytest.fixture
def crowded(path):
    """A ledger with too much of everything."""
    ann = collab.Project(path, "@ann")
    ann.start(AWKWARD * 2000, criteria=[f"{number} {AWKWARD * 50}" for number in range(50)])
    text = {"description": AWKWARD * 300, "mission": "MISSION-001"}
    ann.add([{"title": f"{number} {AWKWARD * 40}", **text} for number in range(116)], allow_duplicate=True)
    for number in range(12):
        ann.remember(f"{number} {AWKWARD * 1000}", kind=("context", "decision")[number % 2], key=f"part {number}")
        ann.ticket("bug", f"{number} {AWKWARD * 40}", steps=AWKWARD * 1000)
        ann.comment("1", f"{number} {AWKWARD * 1000}")
    return ann


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("tools", "listing", "key"),
    [("tick", "tick_status", "id"), ("ai-collab", "get_all_tasks", "taskId"), ("bridge", "list_tasks", "id")],
)
async def test_every_reply_fits_beside_news_and_pages_reach_every_task(crowded, path, tools, listing, key):
    values = {"id": "1", "taskId": "1", "missionId": "1", "project": "Kanban", "query": "😀"}
    taking = ("tick_claim", "claim_next_task", "init", "get_loop_status")
    async with speaking(tools, path, "@claude") as agent:
        for tool in toolset(tools).tools:
            if (tool.read_only or tool.name in taking) and tool.name != "get_project_plan":
                crowded.broadcast(f"{tool.name} {AWKWARD * 140}")
                needed = {name: values[name] for name, each in tool.parameters.items() if each.default is each.empty}
                reply = await getattr(agent, tool.name)(**needed)
                assert tool.name in (reply["news"][0] if isinstance(reply, dict) else reply.partition("\n")[0])

        for resource in toolset(tools).resources:
            assert await agent.read(resource.uri.replace("{id}", "1"))

        seen = []
        for filters in [{"status": name} for name in ("in_progress", "todo", "blocked")] if tools == "tick" else [{}]:
            page = {"next_offset": 0}
            while "next_offset" in page:
                page = await getattr(agent, listing)(offset=page["next_offset"], **filters)
                page = page["tasks"]["by_status"][0] if tools == "tick" else page
                seen += [task[key] for task in page["tasks"]]
        assert sorted(seen) == [f"TASK-{number:03}" for number in range(1, 121)]
