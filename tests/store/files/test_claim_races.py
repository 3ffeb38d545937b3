"""Real processes against one ledger."""

import multiprocessing
from collections import Counter
from contextlib import AsyncExitStack

import anyio
import pytest

from support import COLLAB, LONG, errors, spawn_server
from support.racer import RACERS, ROUNDS, race


@pytest.mark.slow
def test_every_race_for_a_claim_has_one_winner(path, ann):
    ann.add("Task 1")
    context = multiprocessing.get_context("spawn")
    barrier, results = context.Barrier(RACERS, timeout=60), context.Queue()
    racers = [context.Process(target=race, args=[path, f"@bot{n}", barrier, results]) for n in range(RACERS)]
    for racer in racers:
        racer.start()
    won = [win for _ in racers for win in results.get(timeout=120)]
    for racer in racers:
        racer.join()
    assert sorted(won) == [(round, f"TASK-{round:03}") for round in range(1, ROUNDS + 1)]


@pytest.mark.slow
@pytest.mark.anyio
async def test_commands_and_servers_side_by_side_lose_no_acknowledged_write(path, ann):
    ann.add("Shared")
    of_each_kind, steps = (8, 3) if LONG else (4, 2)

    async def through_cli(name):
        async def run(*arguments):
            return (await anyio.run_process([COLLAB, *arguments, "--as", name])).stdout.decode()

        for step in range(steps):
            id = (await run("add", f"{name} {step}")).split()[1].rstrip(".")
            await run("claim", id)
            await run("comment", "1", "-n", f"{name} {step}")
            await run("done", id)

    async def through_mcp(agent, name):
        for step in range(steps):
            id = (await agent.add(tasks=[{"title": f"{name} {step}"}])).split()[1].rstrip(".")
            await agent.claim(id=id)
            await agent.comment(id="1", note=f"{name} {step}")
            await agent.release(id=id)
            await agent.edit(id=id, priority="low")
            await agent.done(id=id)

    names = [f"@bot{n}" for n in range(2 * of_each_kind)]
    async with AsyncExitStack() as servers:
        agents = [
            await servers.enter_async_context(spawn_server(path, "--agent", name)) for name in names[:of_each_kind]
        ]
        async with anyio.create_task_group() as group:
            for agent, name in zip(agents, names, strict=False):
                group.start_soon(through_mcp, agent, name)
            for name in names[of_each_kind:]:
                group.start_soon(through_cli, name)

    expected = Counter(f"{name} {step}" for name in names for step in range(steps))
    assert Counter(task.title for task in ann.list(status="done").records) == expected
    assert Counter(entry.note for entry in ann.show("1").record.history[1:]) == expected
    assert errors(ann) == []
