"""Clients retry their calls. A repeat adds nothing, and above all does not act on the next piece of work."""

import pytest

from support import connect, hand_edit

CALLS = {
    "claim": lambda it: it.claim("2", note="Mine"),
    "block": lambda it: it.edit("1", status="blocked", note="No server"),
    "finish by edit": lambda it: it.edit("1", status="done", note="Made"),
    "release by edit": lambda it: it.edit("1", status="todo", note="Enough"),
    "blocks": lambda it: it.edit("1", blocks=["2"], note="First this"),
    "done": lambda it: it.done(note="Made"),
    "done without a word": lambda it: it.done(),
    "submit": lambda it: it.done(note="Made", review=True),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_repeat_adds_nothing(ann, claude, clock, name):
    ann.add([{"title": "Tables"}, {"title": "Docs"}])
    claude.next()
    first = CALLS[name](claude)
    before = ann.path.read_bytes()
    assert CALLS[name](claude).record.id == first.record.id
    assert ann.path.read_bytes() == before


def test_a_repeat_of_done_does_not_finish_the_task_that_came_back(ann, claude):
    ann.add("Tables")
    claude.next()
    claude.ask_help("Tune the query")
    claude.next()
    for _ in range(2):
        assert claude.done(note="It needed an index").record.id == "TASK-002"
    assert claude.done(note="All in").record.id == "TASK-001"


@pytest.mark.anyio
@pytest.mark.parametrize("typed", ["", "\n- ask Bob", "\n\n**Notes**\n\n- 2 things"])
async def test_a_repeat_of_done_with_next_does_not_finish_the_next_task(typed, ann, path):
    ann.add([{"title": "Tables"}, {"title": "Docs"}])
    async with connect(path, "@claude") as agent:
        await agent.next()
        hand_edit(path, "@claude claimed", f"@claude claimed{typed}")
        await agent.done(note="The tables are in", next=True)
        reply = await agent.done(note="The tables are in", next=True)
        assert "TASK-001 is already done" in reply
        assert "goes on with TASK-002" in reply
        assert "TASK-002 is done" in await agent.done(note="Written", next=True)


@pytest.mark.anyio
async def test_a_repeat_of_done_with_next_and_no_summary_asks_for_the_id(ann, path):
    ann.add([{"title": "Tables"}, {"title": "Docs"}])
    async with connect(path, "@claude") as agent:
        await agent.next()
        await agent.done(next=True)
        assert "TASK-001 is already done.\nTo finish TASK-002 without a summary, name it." in await agent.done(
            next=True
        )
        assert "TASK-002 is done" in await agent.done(id="2", next=True)


def test_a_repeat_of_done_without_a_summary_does_not_finish_the_task_that_came_back(ann, claude):
    ann.add("Tables")
    claude.next()
    claude.ask_help("Tune the query")
    claude.next()
    assert [claude.done().record.id for _ in range(2)] == ["TASK-002", "TASK-002"]


def test_a_repeat_of_a_breakdown_adds_no_tasks_outside_the_mission(ann, gemini):
    ann.start("Ship")
    gemini.next()
    batch = [{"title": "Build"}, {"title": "Test", "depends_on": ["Build"]}]
    gemini.add(batch, mission_criteria=["It runs"])
    before = ann.path.read_bytes()
    gemini.add(batch, mission_criteria=["It runs"])
    assert ann.path.read_bytes() == before
    assert gemini.add("Something else").record.mission is None


def test_a_repeat_of_done_is_known_though_another_finished_the_task_before(ann, claude, codex, gemini):
    ann.add("Tables")
    claude.done("1", review=True)
    gemini.review("1", approve=True)
    ann.show("1")
    ann.edit("1", status="todo", review="")
    for _ in range(2):
        assert codex.done("1", note="Again").record.status == "done"
