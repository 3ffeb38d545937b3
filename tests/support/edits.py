"""Ledgers in memory, and random work on them by agents and by hand."""

import re
from datetime import UTC, datetime, timedelta

from collab.errors import CollabError
from collab.format.kinds import Task
from collab.model.draft import Draft
from collab.model.environment import Environment
from collab.model.ledger import Ledger
from collab.operations.checks.validation import problems
from collab.operations.tasks import adding, claims, editing, finishing
from collab.operations.team import agents, approvals, memory
from collab.operations.upkeep import steps
from collab.rules.context import Context
from collab.rules.roles import Caller

START = b"""---
collab: 1
project: Kanban
---

# Kanban

First paragraph.

Second paragraph.

## Agents

| Agent | Type | Roles | Capabilities |
| --- | --- | --- | --- |
| @ann | human | owner | |
| @gemini | bot | cto | |
"""


class Copy:
    """One clone's ledger. Each call takes a minute."""

    def __init__(self, data=START, now=datetime(2027, 1, 2, 9, tzinfo=UTC), clone="one"):
        self.ledger, self.now, self.clone = Ledger.parse(data), now, clone

    def fork(self):
        """Two clones, of which the second runs half a minute later."""
        data = self.ledger.to_bytes()
        return Copy(data, self.now, "one"), Copy(data, self.now + timedelta(seconds=30), "two")

    def do(self, name, operation, /, *arguments, **options):
        self.now += timedelta(minutes=1)
        ctx = Context(Draft(self.ledger), Caller(name), self.now, Environment(self.clone, "main"))
        steps.prepare(ctx, True)
        outcome = operation(ctx, *arguments, **options)
        steps.apply_consequences(ctx)
        self.ledger = ctx.ledger.commit()
        return outcome

    def add(self, title, **values):
        return self.do("@ann", adding.add, title, **values).record.id

    def edit(self, id, **values):
        self.do("@ann", editing.edit, id, **values)

    def type(self, old, new):
        data = self.ledger.to_bytes()
        assert old.encode() in data
        self.ledger = Ledger.parse(data.replace(old.encode(), new.encode(), 1))


def errors_in(ledger):
    return [problem for problem in problems(Ledger.parse(ledger.to_bytes())) if problem.severity == "error"]


def work_at_random(copy, random, steps):
    for _ in range(steps):
        try:
            _step(copy, random)
        except CollabError:
            continue


def _step(copy, random):
    word = f"w{random.randrange(10**9)}"
    ids = [task.id for task in copy.ledger.of_kind(Task)]
    if not ids or random.random() < 0.15:
        links = random.sample(ids, min(len(ids), random.choice([0, 0, 1, 2])))
        copy.add(word, depends_on=links, tags=["old"], description=random.choice(["", "a\nb\nc"]))
        return
    id, other, bot = random.choice(ids), random.choice(ids), random.choice(["@claude", "@codex"])
    task = copy.ledger.find(id)
    lines = task.description.split("\n")
    lines.insert(random.randrange(len(lines) + 1), word)
    raw = task.raw.decode()

    def type_below(heading, text):
        copy.ledger = Ledger.parse(copy.ledger.to_bytes().replace(heading.encode(), (heading + text).encode(), 1))

    random.choice(
        [
            lambda: copy.do(bot, claims.claim, id),
            lambda: copy.do(bot, claims.claim, id),
            lambda: copy.do(task.holder or bot, claims.release, id, note=word),
            lambda: copy.do(task.holder or bot, finishing.done, id, note=word, check=range(1, len(task.criteria) + 1)),
            lambda: copy.do("@gemini", finishing.review, id, approve=random.random() < 0.6, note=word),
            lambda: copy.do("@ann", finishing.reopen, id),
            lambda: copy.do(bot, editing.comment, id, f"{word}\n### TASK-001 · text"),
            lambda: copy.do("@ann", editing.delete, id, force=True),
            lambda: copy.do("@ann", approvals.approve, id),
            lambda: copy.do("@ann", agents.register, bot, capabilities=[word]),
            lambda: copy.do(bot, memory.remember, word),
            lambda: copy.edit(id, title=word),
            lambda: copy.edit(id, priority=random.choice(["low", "high", "urgent"])),
            lambda: copy.edit(id, tags=[*task.tags[1:], word]),
            lambda: copy.edit(id, description="\n".join(lines)),
            lambda: copy.edit(id, add_criteria=[word]),
            lambda: copy.edit(id, fields={random.choice(["sprint", "team"]): word}),
            lambda: copy.edit(id, depends_on=[*task.depends_on, other]),
            lambda: copy.edit(id, parent=other),
            lambda: copy.edit(id, review=random.choice(["required", "qa"])),
            lambda: copy.edit(id, needs_approval=["spend_money"]),
            lambda: copy.edit(id, status=random.choice(["cancelled", "backlog", "blocked"]), note=word),
            lambda: copy.type(raw, re.sub(r"(- status: .*)", rf"\1\n* **{word}**: typed", raw, count=1)),
            lambda: copy.type(raw, f"{raw}\n\nA remark, {word}."),
            lambda: type_below("## Tasks\n", f"\n- [ ] {word}\n"),
            lambda: type_below("# Kanban\n", f"{word}\n"),
        ]
    )()
