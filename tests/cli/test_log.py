"""`collab log`."""

import pytest

from support import cli, connect


def test_the_log_filters_by_agent_task_and_time(ann, claude, clock):
    ann.add([{"title": "One"}, {"title": "Two"}])
    clock.advance(days=1)
    claude.claim("1")
    clock.advance(days=1)
    claude.broadcast("Hello")

    def actions(*options):
        return [(each["id"], each["action"]) for each in cli("log", *options, "--json").json]

    assert actions("--agent", "Claude") == [("TASK-001", "claimed"), (None, "broadcast")]
    assert actions("--task", "2") == actions("2") == [("TASK-002", "created")]
    assert actions("--since", "2027-01-03", "--until", "2027-01-03T12:00Z") == [("TASK-001", "claimed")]


@pytest.mark.anyio
async def test_refused_calls_are_on_record_also_those_that_reach_no_rule(path):
    cli("add", "Pay", "--needs-approval", "spend_money")
    before = path.read_bytes()
    async with connect(path, "@claude") as agent:
        await agent.refusal("claim", id="1")
        await agent.refusal("claim", id="1", forse=True)
        await agent.refusal("review", id="1", verdict="maybe")
        await agent.refusal("approve", id="1")
        await agent.refusal("show", id="9")
    cli("review", "1", "--as", "@codex")
    assert [(each["by"], each["verb"], each["code"]) for each in cli("log", "--refused", "--json").json] == [
        ("@claude", "claim", "approval"),
        ("@claude", "claim", "unknown-argument"),
        ("@claude", "review", "bad-argument"),
        ("@claude", "approve", "unknown-tool"),
        ("@claude", "show", "not-found"),
        ("@codex", "review", "usage"),
    ]
    assert len(cli("log", "1", "--refused", "--agent", "@claude").out.splitlines()) == 4
    assert path.read_bytes() == before
