"""From any state that calls can reach, agents who do as `next` says come to an end, and are told truly which."""

import random
from contextlib import suppress

import pytest

import collab
from collab.format.kinds import Mission, Question, Task
from collab.model.draft import Draft
from collab.model.environment import Environment
from collab.model.ledger import Ledger
from collab.operations.plans import missions, phases
from collab.operations.queries import inbox, project_state
from collab.operations.tasks import adding, claims, editing, finishing, next_work
from collab.operations.team import agents, approvals, questions
from collab.operations.upkeep import steps
from collab.rules.context import Context
from collab.rules.roles import Caller

from support import LONG, Clock

BOTS = ("@claude", "@claude-2", "@codex", "@gemini", "@qa")
ROSTER = b"""## Agents

| Agent | Type | Roles | Capabilities |
| --- | --- | --- | --- |
| @ann | human | owner | |
| @claude | bot | developer | sql |
| @codex | bot | developer | |
| @gemini | bot | cto | |
| @qa | bot | qa_engineer | |
"""


class Team:
    """A ledger in memory, as the disk would only slow this down."""

    def __init__(self):
        self.ledger, self.clock = Ledger.parse(ROSTER), Clock()

    def call(self, name, operation, *arguments, **more):
        ctx = Context(Draft(self.ledger), Caller(name), self.clock(), Environment())
        steps.prepare(ctx, renewing=True)
        answer = operation(ctx, *arguments, **more)
        steps.apply_consequences(ctx)
        self.ledger = ctx.ledger.commit()
        return answer

    def type_field(self, id, line):
        if task := self.ledger.get(id):
            typed = task.raw.replace(b"- status: ", f"- {line}\n- status: ".encode(), 1)
            self.ledger = Ledger.parse(self.ledger.to_bytes().replace(task.raw, typed), self.ledger)

    def type_status(self, id, status):
        if task := self.ledger.get(id):
            typed = task.raw.replace(f"status: {task.status}".encode(), f"status: {status}".encode(), 1)
            self.ledger = Ledger.parse(self.ledger.to_bytes().replace(task.raw, typed), self.ledger)


def meddle(team, dice, word):
    def any_of(kind):
        return dice.choice([each.id for each in team.ledger.of_kind(kind)] or ["TASK-001"])

    name, other, id = dice.choice(["@ann", *BOTS]), dice.choice(["@ann", *BOTS]), any_of(Task)
    values = dice.choice(
        [
            {"depends_on": any_of(Task)},
            {"parent": any_of(Task)},
            {"when": f"{any_of(Task)} is failed"},
            {"mission": any_of(Mission)},
            {"phase": f"PHASE-{dice.randint(1, 2)}"},
            {"assigned_to": other},
            {"capability": dice.choice(["sql", "art"])},
            {"work": dice.choice(["design", "test"])},
            {"review": dice.choice(["required", "qa"])},
            {"needs_approval": "spend_money"},
            {"criteria": [word]},
        ]
    )
    calls = [
        *[lambda: team.call(name, adding.add, word, files=dice.choice(["", "src"]), **values)] * 4,
        *[lambda: team.call(name, next_work.next_work)] * 3,
        *[lambda: team.call(name, editing.edit, id, values)] * 2,
        lambda: team.call(name, finishing.done, note=word, check="all", outcome=dice.choice([None, "failed"])),
        lambda: team.call(name, finishing.done, id, note=word, review=True),
        lambda: team.call(name, finishing.review, id, approve=False, note=word),
        lambda: team.call(name, editing.edit, id, status=dice.choice(list(Task.lifecycle.by_name)), note=word),
        lambda: team.call(name, claims.claim, id, reserve=True),
        lambda: team.call(name, claims.release, dice.choice([id, any_of(Question)]), to=other),
        lambda: team.call(name, questions.ask, word, to=dice.choice([None, other, "developer"]), blocking=True),
        lambda: team.call(name, questions.ask, word, task=dice.choice([id, any_of(Question)]), blocking=True),
        lambda: team.call(name, questions.ask_help, word, capability="sql"),
        lambda: team.call(name, missions.start, word, urgent=dice.random() < 0.5, standard=dice.random() < 0.3),
        lambda: team.call("@ann", phases.add_phase, word),
        lambda: team.call("@ann", approvals.approve, id),
        lambda: team.call("@ann", agents.team, dice.choice(["default", "reversed"])),
        lambda: team.clock.advance(hours=3),
        lambda: team.type_status(id, dice.choice(list(Task.lifecycle.by_name))),
    ]
    with suppress(collab.CollabError):
        dice.choice(calls)()


def obey(team, name, word):
    """Do one piece of work as `next` asks. No call may be refused. False if there is none."""
    found = team.call(name, next_work.next_work)
    if found.record is None:
        return False
    id = found.record.id
    if found.work in ("build", "check"):
        team.call(name, finishing.done, id, note=word, check="all")
    elif found.work in ("review", "test"):
        team.call(name, editing.edit, id, check="all")
        team.call(name, finishing.review, id, approve=True, note=word)
    elif found.work == "answer":
        team.call(name, questions.answer, id, word)
    elif found.work == "plan":
        team.call(name, adding.add, word)
    return True


def work_until_idle(team, names):
    for round in range(100):
        team.clock.advance(minutes=11)
        if not [name for name in names if obey(team, name, f"Work {name} {team.clock.now} {round}")]:
            return team.call("@codex", project_state.project_state)
    pytest.fail(f"the work does not end:\n{team.ledger.to_bytes().decode()}")


SEEDS = range(1500 if LONG else 20)


@pytest.mark.parametrize("seed", SEEDS)
def test_work_comes_to_an_end_that_is_named_truly(seed):
    team, dice = Team(), random.Random(seed)
    for step in range(60):
        meddle(team, dice, f"Step {step}")

    state, why = work_until_idle(team, [*BOTS, "@ann"])
    while waiting := [task for task in team.call("@ann", approvals.approvals) if task.status != "backlog"]:
        assert state == "needs_person", why
        team.call("@ann", approvals.approve, waiting[0].id)
        state, why = work_until_idle(team, [*BOTS, "@ann"])

    left = [each for each in team.ledger.of_kind(Task | Mission | Question) if not each.finished]
    assert state != "waiting", why
    assert "may tell why" not in why
    assert (state == "finished") == all(each.status == "backlog" and not each.phase for each in left), why


@pytest.mark.parametrize("seed", SEEDS)
def test_whatever_is_left_when_some_bots_never_come_is_in_a_persons_inbox(seed):
    team, dice = Team(), random.Random(seed)
    for step in range(30):
        meddle(team, dice, f"Step {step}")
        if not step % 6:
            id, other = (f"TASK-{dice.randint(1, 4)}" for _ in "12")
            team.type_field(id, dice.choice([f"depends on: {other}", f"parent: {other}", "claimed by: @qa"]))

    present = dice.sample(BOTS, 2)
    for _ in range(3):
        work_until_idle(team, present)
        team.clock.advance(hours=3)
    state, why = work_until_idle(team, present)

    if not any(task.holder == "@ann" for task in team.ledger.records.values()):
        assert state != "waiting", why
        assert state == "finished" or team.call("@ann", inbox.inbox), why
