"""A long plan goes from its document to its end over stdio, and nobody steps in."""

import os
import re
import signal

import anyio
import pytest

import collab
from collab.store.local.name_locks import server_processes

from support import LONG, errors, spawn_server

PHASES = 120 if LONG else 60
_WORK = re.compile(r"^((TASK|PHASE|MISSION)-\d+) \[\w+ @[\w-]+\] (.*)", re.MULTILINE)


def document():
    """Every tenth phase is left for the planner to break down, and every seventh has a criterion of its own."""
    parts = ["# A long road\n\n## Non-goals\n\n- [ ] Never this\n"]
    for number in range(1, PHASES + 1):
        parts.append(f"## Phase {number}: Leg {number}\n\nSome prose.\n")
        if number % 10:
            parts.append(f"- [ ] Build {number}\n  - it works\n- [ ] Describe {number}\n")
        if number % 7 == 0:
            parts.append("**Exit criteria**\n\n- all of it runs\n")
    return "\n".join(parts)


class Team:
    """Scripted agents, which know only what the replies tell them."""

    def __init__(self, project):
        self.project = project
        self.killed = anyio.Event()
        self.abandoned = None

    async def work(self, agent, name):
        reply = await agent.next(lease=2 if name == "@doomed" else None)
        while "You can stop" not in reply:
            assert "Tell a person" not in reply, reply
            if found := _WORK.search(reply):
                if name == "@doomed" and found[2] == "TASK":
                    return await self.die(found[1])
                await self.handle(agent, reply, *found.groups())
            reply = await agent.next(wait=0.5, lease=2 if name == "@doomed" else None)
        return None

    async def die(self, id):
        os.kill(server_processes(self.project.location)["@doomed"], getattr(signal, "SIGKILL", signal.SIGTERM))
        self.abandoned = id
        self.killed.set()

    async def handle(self, agent, reply, id, kind, title):
        if "Break it into tasks" in reply:
            tasks = [{"title": f"Try {id}"}, {"title": f"Mend {id}", "when": f"Try {id} is failed"}]
            tasks.append({"title": f"Finish {id}", "depends_on": [f"Mend {id}"]})
            await agent.add(tasks=tasks, mission_criteria=["the site is up"] if kind == "MISSION" else None)
            return
        if title.startswith("Build 55"):
            await agent.plan(objective="The site is down", urgent=True)
        await agent.done(id=id, check="all", outcome="failed" if title.startswith("Try PHASE-030") else None)


@pytest.mark.slow
@pytest.mark.anyio
async def test_agents_finish_a_long_plan_by_themselves(path):
    ann = collab.Project(path, "@ann")
    ann.register("@gemini", roles=["cto"])
    path.with_name("PROJECT_REQUIREMENTS.md").write_text(document())
    team, created = Team(ann), anyio.Event()

    async def run(name, after):
        async with spawn_server(path, "--agent", name) as agent:
            if after:
                await after.wait()
            else:
                await agent.plan(action="create")
                created.set()
            await team.work(agent, name)

    with anyio.fail_after(240):
        async with anyio.create_task_group() as group:
            for name, after in (
                ("@gemini", None),
                ("@doomed", created),
                ("@claude", team.killed),
                ("@codex", team.killed),
            ):
                group.start_soon(run, name, after)

    ledger = ann.ledger()
    tasks = ann.list(status="all").records
    by_title = {task.title: task for task in tasks}
    assert (ledger.find("PLAN-001").status, ledger.find("MISSION-001").status, errors(ann)) == ("done", "done", [])
    broken_down = PHASES // 10
    expected = (PHASES - broken_down) * 2 + (broken_down + 1) * 3  # The urgent mission is broken down too.
    assert (len(tasks), all(task.finished for task in tasks)) == (expected, True)
    assert not [event for event in ann.log() if event.by == "@ann" and event.id]
    assert [each.action for each in ledger.find(team.abandoned).history][1:] == [
        "claimed",
        "expired",
        "claimed",
        "completed",
    ]
    assert [task.title for task in tasks if task.title.startswith("Mend") and task.status == "done"] == [
        "Mend PHASE-030"
    ]
    assert by_title["Try PHASE-030"].outcome == "failed"

    claimed = sorted((task for task in tasks if task.phase and task.last("claimed")), key=lambda task: task.phase)
    ended = {task.phase: task.last("completed").at for task in sorted(claimed, key=lambda each: each.updated)}
    for task in claimed:
        before = f"PHASE-{int(task.phase[-3:]) - 1:03}"
        assert before not in ended or task.last("claimed").at >= ended[before]
    assert by_title["Build 56"].last("claimed").at >= ledger.find("MISSION-001").last("completed").at
