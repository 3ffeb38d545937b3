"""What must hold for any file. The input is the ledger's bytes."""

import json
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from random import Random
from zlib import crc32

import atheris

from collab import CollabError, Ledger, Task
from collab.format.caller_values import accept
from collab.format.events import Edited
from collab.format.values import word
from collab.model.draft import Draft
from collab.model.environment import Environment
from collab.operations.checks.validation import problems
from collab.operations.queries import status
from collab.operations.tasks import adding, claims, editing
from collab.operations.upkeep import steps
from collab.render.data import to_json
from collab.render.overview import status_text
from collab.render.records import detail
from collab.rules import leases
from collab.rules.context import Context
from collab.rules.roles import Caller

LONGEST = 1500
STRETCHED_BYTES, SLOW_SECONDS = 40_000, 5
"""Instrumented code reads this much in about a second. A pattern that takes quadratic time needs far longer."""

NOW = datetime(2027, 1, 2, 10, tzinfo=UTC)
LINES = [
    line.encode()
    for line in (
        *("", "", " ", "\t", "\r", "---", "***", "text", "  indented", "    code", "> quoted", "  > quoted", "- item"),
        *("# Top", "## Tasks", "## Agents", "## History", "## Memory", "## Tickets", "## Sprint", "#### Deep", "###"),
        *(
            "### TASK-001 · One",
            "### TASK-002: Two",
            "### **task-3** - Three",
            "### TASK-004",
            "### No ID",
            "### KAN-1 x",
        ),
        *(
            "### MISSION-001 · Goal",
            "### PLAN-001 · Plan",
            "### PHASE-001 · Phase",
            "### BUG-001 · Bug",
            "### Q-001 · Q",
        ),
        *(
            "- status: todo",
            "- status: done",
            "* **Status**: In Progress",
            "status: review",
            "- status:",
            "- status: ?",
        ),
        *("- priority: 1", "- tags: a, b", "- tags:", "  - nested", "- own: value", "- own:", "- due: 2027-01-31"),
        *("- depends on: 1, 2", "- parent: TASK-001", "- when: TASK-001 is failed", "- mission: MISSION-001"),
        *("- phase: PHASE-001", "- phases: PHASE-001", "- ticket: BUG-001", "- about: 1", "- blocking: yes"),
        *(
            "- claimed by: @bot",
            "- lease until: 2027-01-02T09:00:00Z",
            "- lease until: 9999-12-31",
            "- returns to: bot",
        ),
        *(
            "- review: qa",
            "- needs approval: spend_money",
            "- approved by: @ann",
            "- estimate: 1e308",
            "- merge into: x",
        ),
        *("**History**", "History:", "**Acceptance**", "#### Criteria", "**Answer**", "**Steps**: inline"),
        *(
            "- [ ] box",
            "- [x] ticked",
            "  - [ ] inner",
            "1. numbered",
            "| Agent | Type |",
            "| --- | --- |",
            "| ann | human |",
        ),
        *("- 2027-01-02T09:00:00Z @ann created (abcdefgh)", "- 2027-01-02 @bot submitted", "- 2027-01-02 ann: note"),
        *(
            "- 2027-01-02 @ann approved",
            "- 0001-01-01T00:00+23:00 @ann declined: no",
            "- 2027-01-02 @ann deleted TASK-002",
        ),
        *(
            "```",
            "```py",
            "~~~",
            "<!--",
            "-->",
            "<<<<<<< ours",
            "=======",
            ">>>>>>> theirs",
            "&#10;&lt;",
            "\xa0\u2028\x85",
        ),
        *("collab: 1", "prefix: KAN", "lease: 1s", "review: required", "roles:", "  dev: [build]", "teams: {a: [b]}"),
    )
]
_HEAD = b"---\ncollab: 1\n---\n\n## Agents\n\n| Agent | Type |\n| --- | --- |\n| @ann | human |\n\n"
_TASK = b"""## Tasks

### TASK-001 \xc2\xb7 One

- status: todo
- own: value

Text.

**Acceptance**

- [ ] box

**History**

- 2027-01-02T09:00:00Z @ann created (abcdefgh)

### TASK-002: Two
* **Status**: done
"""


def examples():
    return [_HEAD + _TASK, _TASK, _TASK.replace(b"\n", b"\r\n"), b"## Tasks\n\n- [ ] box\n  - [x] inner\n"]


def mutate(data, longest, seed):
    """Half of the changes are to whole lines, since few changes of bytes make a line that means anything."""
    dice = Random(seed)
    if dice.random() < 0.5:
        return atheris.Mutate(data, longest)
    lines = data.split(b"\n")
    for _ in range(dice.randint(1, 3)):
        at = dice.randint(0, len(lines))
        lines[at : at + dice.choice([0, 0, 1, 2])] = dice.choices(LINES, k=dice.randrange(3))
    return b"\n".join(lines)[:longest]


def check(data):
    dice = Random(crc32(data))
    ledger = read(data)
    if not ledger.document.damage:
        with refusals(garbling=False):
            steps.prepare(ctx := context(ledger), renewing=False)
            check_writes(committed(ctx), dice)
    if dice.random() < 0.005:
        check_speed(data, dice)


@contextmanager
def refusals(*, garbling):
    try:
        yield
    except CollabError as refusal:
        assert garbling or refusal.code != "would-garble", refusal


def context(ledger):
    return Context(Draft(ledger), Caller("@ann"), NOW, Environment())


def read(data):
    """The bytes come back, and whatever is shown of them raises nothing but a refusal."""
    ledger = Ledger.parse(data)
    assert ledger.document.layout.to_bytes() == data
    lines = range(1, data.count(b"\n") + 2)
    assert all(problem.line in lines for problem in problems(ledger))
    if not ledger.document.damage:
        with suppress(CollabError):
            steps.prepare(ctx := context(ledger), renewing=False)
            overview, records = status.status(ctx), list(ctx.ledger.records.values())
            json.dumps(to_json(ctx.ledger, [overview, records]), allow_nan=False, ensure_ascii=False).encode()
            "".join([status_text(overview), *(detail(ctx.ledger, record) for record in records)]).encode()
    return ledger


def check_speed(data, dice):
    start = dice.randint(0, len(data))
    piece = data[start : start + dice.choice([1, 1, 2, 4, 20])] or b" "
    began = time.process_time()
    problems(Ledger.parse(data[:start] + piece * (STRETCHED_BYTES // len(piece)) + data[start:]))
    assert time.process_time() - began < SLOW_SECONDS, f"{piece} is slow when it is repeated after {data[:start]}"


def committed(ctx, **aside):
    """The version that a write makes, which a process that starts afresh must read as the writer does."""
    kept = ctx.ledger.commit()
    fresh = Ledger.parse(kept.to_bytes())
    assert not fresh.document.damage, fresh.document.damage
    assert contents(kept) == contents(fresh), (contents(kept), contents(fresh))
    # Prose that comes to stand below a record is part of its bytes from then on.
    meant, read = ({key: each.values() | aside for key, each in side.records.items()} for side in (ctx.ledger, fresh))
    assert meant == read, [(key, each.raw) for key, each in fresh.records.items() if meant.get(key) != read[key]]
    return fresh


def contents(ledger):
    return {key: (type(record), record.raw) for key, record in ledger.records.items()}


def check_writes(ledger, dice):
    """Only a record that was typed by hand may be past rewriting."""
    records = list(ledger.records.values())
    for record in dice.choices(records, k=3 if records else 0):
        with refusals(garbling=True):
            check_write(ledger, record, dice)
    with refusals(garbling=True):
        check_deletion(ledger, dice.choice(records)) if records else None
    with refusals(garbling=False):
        check_write(*check_write(ledger, None, dice), dice)


def check_deletion(before, record):
    editing.delete(ctx := context(before), record.key, force=True)
    committed(ctx, description="")  # The prose below it stays, and a record without a history takes that in.


def check_write(before, old, dice):
    """A write changes what it names and nothing else. Returns the new version of the ledger, and of the record."""
    ctx = context(before)
    text = (b"word\n" * dice.randrange(2) + b"\n".join(dice.choices(LINES, k=dice.randint(1, 2)))).decode()
    if old is None:
        values = {"title": f"New {text}", "description": text}
        key = adding.add(ctx, [values]).record.key
    else:
        key, values = old.key, write(ctx, old, text, dice)
    after = committed(ctx)

    # A new task joins the mission or phase that its author is planning, and that ends the planning.
    planning = [each.key for each in leases.held(context(before)) if each.kind in ("mission", "phase")]
    named = {key} if old else {key, *planning}
    others = [{name: each for name, each in contents(side).items() if name not in named} for side in (before, after)]
    assert others[0] == others[1], others
    assert (before.front.raw, before.agents, before.events) == (after.front.raw, after.agents, after.events)
    assert prose(before) == prose(after), (prose(before), prose(after))
    new = after.records[key]
    expected = (old or new).values() | accept(type(new), values)
    if "fields" in values:
        # A key keeps the spelling in which it was typed, and its repeats in other spellings go.
        first, *repeats = [name for name in old.fields if word(name) == "own"] or ["own"]
        given = dict.fromkeys(repeats, "") | {first: expected["fields"]["own"]}
        expected["fields"] = {name: each for name, each in (old.fields | given).items() if each}
        expected["fields"] |= {name: "" for name, each in new.fields.items() if not each and name in old.fields}
    assert not new.faults, new.faults
    assert new.values() == expected, (old and old.raw, values, new.raw)
    if old:
        assert (new.uid, new.history[: len(old.history)]) == (old.uid, old.history), (old.raw, new.raw)
        assert new.raw == old.raw or new.lease != old.lease or new.history[-1].at == NOW, (old.raw, new.raw)
    return after, new


def write(ctx, record, text, dice):
    """Change the record, and return the values that it should have gained."""
    text = dice.choice([text, text, text, ""])
    choices = {
        "title": text,
        "description": text,
        "criteria": [*record.criteria[dice.randrange(2) :], *[f"new {text}"][: dice.randrange(3)]],
        "fields": {"own": text},
        **dict.fromkeys(record.parts, text),
        **({"priority": dice.choice(["medium", "low"]), "tags": [text]} if isinstance(record, Task) else {}),
    }
    name = dice.choice([*choices, "comment", "claim"])
    if name == "comment":
        editing.comment(ctx, record.key, text)
        return {}
    if name == "claim":
        taken = claims.claim(ctx, record.key).record
        assert taken.holder == "@ann"
        moved = ("status", "claimed_by", "lease", "claimed_in", "returns_to")
        return {name: value for name, value in taken.values().items() if name in moved}
    ctx.change(record, {name: choices[name]}, ctx.entry(Edited(fields=(name,))))
    return {name: choices[name]}


def prose(ledger):
    """What is no record, less the headings that a write adds."""
    texts = [block.raw for block in ledger.document.layout.blocks if not getattr(block, "id", "")]
    return [text for text in texts if text not in (b"## Tasks", b"## History")]
