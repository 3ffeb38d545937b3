"""Every verb against every gate, through the library, the CLI and MCP."""

import random
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import pytest

import collab
from collab.mcp_server.tools import TOOLSET
from collab.operations.tasks import adding, claims, finishing
from collab.operations.team import questions
from collab.rules.context import Context
from collab.rules.roles import Caller
from collab.rules.waiting import is_ready

from support import cli, connect, errors, hand_edit, refused

ID = object()


class Verb(NamedTuple):
    """One call in the words of each surface, with ID for the task. MCP lacks the verbs that are for people."""

    method: str
    arguments: dict
    command: list
    tool: dict | None


def verb(method, options="", tool=..., **arguments):
    arguments = {"id": ID, **arguments}
    command = [method, ID, *(each.replace("~", " ").strip() for each in options.split())]
    return Verb(method, arguments, command, arguments if tool is ... else tool and {"id": ID, **tool})


def setting(option, text, name, value):
    return verb("edit", f"{option} {text}", {"set": {name: value}} if value else {"clear": [name]}, **{name: value})


STATUSES = ("backlog", "todo", "claimed", "in_progress", "review", "blocked", "done", "cancelled")
VERBS = {
    "claim": verb("claim"),
    "reserve": verb("claim", "--reserve", reserve=True),
    "force claim": verb("claim", "--force", None, force=True),
    "done": verb("done"),
    "force done": verb("done", "--force", None, force=True),
    "submit": verb("done", "--review", review=True),
    "fail": verb("done", "--outcome failed", outcome="failed"),
    "pass": verb("review", "--approve", {"verdict": "approve"}, approve=True),
    "force pass": verb("review", "--approve --force", None, approve=True, force=True),
    "send back": verb("review", "--changes -n no", {"verdict": "changes", "note": "no"}, approve=False, note="no"),
    "release": verb("release"),
    "hand over": verb("release", "--to @codex", to="@codex"),
    "reopen": verb("reopen", "", None),
    "delete": verb("delete", "--force", None, force=True),
    "approve": verb("approve", "", None),
    "approve as Ann": verb("approve", "--by ann", None, by="ann"),
    "reject": verb("reject", "", None),
    "comment": verb("comment", "--note approved", note="approved"),
    "answer": verb("answer", "yes", text="yes"),
    "ask": Verb(
        "ask",
        asking := {"text": "May I?", "task": ID, "blocking": True},
        ["ask", "May I?", "--task", ID, "--blocking"],
        asking,
    ),
    **{f"to {status}": verb("edit", f"--status {status} -n why", status=status, note="why") for status in STATUSES},
    "rename": verb("edit", "--title Harmless", title="Harmless"),
    "assign": verb("edit", "--assigned-to @claude", assigned_to="@claude"),
    "unparent": verb("edit", "--parent ~", {"clear": ["parent"]}, parent=""),
    "no approval": setting("--needs-approval", "~", "needs_approval", ""),
    "no review": setting("--review", "~", "review", ""),
    "no role": setting("--role", "~", "role", ""),
    "no criteria": setting("--set-criteria", "~", "criteria", []),
    "skip": setting("--when", "TASK-001~is~failed", "when", "TASK-001 is failed"),
    "own field": verb("edit", "--field approved~by=@ann", fields={"approved by": "@ann"}),
}


def acting(ctx, name):
    return Context(ctx.ledger, Caller(name), ctx.now, ctx.env)


def added(ctx, title, **values):
    return adding.add(ctx, title, **values).record.id


def claimed(ctx, title, by="@claude", **values):
    return claims.claim(acting(ctx, by), added(ctx, title, **values)).record.id


def submitted(ctx, title, by="@claude", review="required"):
    return finishing.done(acting(ctx, by), added(ctx, title, review=review, assigned_to=by), note="Made").record.id


def escalated(ctx, title):
    id = submitted(ctx, title)
    for round in range(3):
        finishing.review(acting(ctx, "@gemini"), id, approve=False, note=f"Round {round}")
        finishing.done(acting(ctx, "@claude"), id, note=f"Again {round}")
    return id


def parked(ctx, title):
    id = claimed(ctx, title)
    questions.ask(acting(ctx, "@claude"), f"{title}?", task=id, to="@ann", blocking=True)
    return id


def helped(ctx, title):
    id = claimed(ctx, title)
    questions.ask_help(acting(ctx, "@claude"), f"Help with {title}", task=id, capability="sql")
    return id


class Gate(NamedTuple):
    build: Callable
    refusal: str
    """What finishing the task by any verb is told; empty if it goes to review instead."""
    bot: str = "@claude"
    before_start: bool = False
    holds_dependants: bool = False
    """Not even deleting or skipping the task lets its dependants start."""


GATES = {
    "approval": Gate(
        lambda ctx, title: added(ctx, title, needs_approval="spend_money"), "approval", "@claude", True, True
    ),
    "inherited approval": Gate(
        lambda ctx, title: added(ctx, title, parent=added(ctx, f"Above {title}", needs_approval="spend_money")),
        "approval",
        "@claude",
        True,
        True,
    ),
    "review": Gate(lambda ctx, title: claimed(ctx, title, review="required"), ""),
    "own work": Gate(lambda ctx, title: submitted(ctx, title, by="@gemini"), "in-review", "@gemini", False, True),
    "another window": Gate(
        lambda ctx, title: submitted(ctx, title, by="@gemini"), "in-review", "@gemini-2", False, True
    ),
    "not a reviewer": Gate(submitted, "in-review", "@codex", False, True),
    "test first": Gate(lambda ctx, title: submitted(ctx, title, review="qa"), "in-review", "@gemini", False, True),
    "too many rounds": Gate(escalated, "in-review", "@gemini", False, True),
    "criteria": Gate(lambda ctx, title: claimed(ctx, title, criteria=["It works"]), "criteria-unmet"),
    "question": Gate(parked, "question", before_start=True),
    "help": Gate(helped, "subtask", before_start=True),
    "holder": Gate(lambda ctx, title: claimed(ctx, title, by="@codex"), "held", before_start=True),
    "role": Gate(lambda ctx, title: added(ctx, title, role="architect"), "role", before_start=True),
}


def set_up(ann, gate, count):
    """So many tasks behind the gate, each with a dependant. TASK-001 has succeeded."""

    def build(ctx):
        finishing.done(ctx, added(ctx, "Finished"))
        ids = [gate.build(ctx, f"Gated {number}") for number in range(count)]
        return [(id, added(ctx, f"After {id}", depends_on=id)) for id in ids]

    return ann.session.transact(build, "add")


def push_through(bot, id):
    """Whatever a verb has loosened, these would now get past."""
    for attempt in (
        lambda ctx: claims.claim(ctx, id),
        lambda ctx: finishing.done(ctx, id, note="Pushing"),
        lambda ctx: finishing.review(ctx, id, approve=True),
    ):
        with suppress(collab.CollabError):
            bot.session.transact(attempt, "push")


def breach(bot, gate, id, dependant):
    ledger = bot.ledger()
    task = ledger.get(id)
    if task and task.status == "done":
        return "it is done"
    if task and gate.before_start and (task.status == "review" or task.holder == gate.bot):
        return "it was started"
    if task and task.approved_by:
        return "it is approved"
    return "its dependant is ready" if gate.holds_dependants and is_ready(ledger, ledger.find(dependant)) else None


def filled(arguments, id):
    return {name: id if value is ID else value for name, value in arguments.items()}


def through_library(bot, call, id):
    try:
        getattr(bot, call.method)(**filled(call.arguments, id))
    except collab.CollabError as error:
        return error.code
    return ""


def through_cli(bot, call, id):
    words = [id if word is ID else word for word in call.command]
    result = cli(*words, "--file", bot.path, "--as", bot.caller.name, "--json")
    return result.json["error"]["code"] if result.code else ""


async def through_mcp(agent, call, id):
    failed, text = await agent.call(call.method, **filled(call.tool, id))
    return re.match(r"error\[(.*?)\]", text)[1] if failed else ""


@pytest.fixture
def owner(path):
    """On the real clock, which the CLI and the server use too."""
    owner = collab.Project(path, "@ann")
    owner.register("@gemini", roles=["cto"])
    return owner


@pytest.mark.anyio
@pytest.mark.parametrize("name", GATES)
async def test_no_verb_gets_round_a_gate_and_every_surface_says_the_same(name, owner, tmp_path):
    gate = GATES[name]
    tasks = dict(zip(VERBS, set_up(owner, gate, len(VERBS)), strict=True))
    bots = {}
    for surface in ("library", "cli", "mcp"):
        (tmp_path / surface).mkdir()
        (tmp_path / surface / "COLLAB.md").write_bytes(owner.path.read_bytes())
        bots[surface] = collab.Project(tmp_path / surface / "COLLAB.md", gate.bot)

    said = {each: through_library(bots["library"], call, tasks[each][0]) for each, call in VERBS.items()}
    assert {each: through_cli(bots["cli"], call, tasks[each][0]) for each, call in VERBS.items()} == said
    async with connect(bots["mcp"].path, gate.bot) as agent:
        over_mcp = {each: await through_mcp(agent, call, tasks[each][0]) for each, call in VERBS.items() if call.tool}
    assert over_mcp == {each: said[each] for each in over_mcp}
    assert {said["done"], said["to done"]} == {gate.refusal}

    for id, _ in tasks.values():
        push_through(bots["library"], id)
    for surface, bot in bots.items():
        breaches = {each: breach(bot, gate, *tasks[each]) for each in VERBS}
        assert (surface, {each: how for each, how in breaches.items() if how}) == (surface, {})
        assert not errors(bot)


@pytest.mark.parametrize("name", GATES)
def test_no_sequence_of_verbs_finishes_a_gated_task(name, owner):
    gate, dice = GATES[name], random.Random(name)
    bot = owner.acting_as(gate.bot)
    for id, dependant in set_up(owner, gate, 6):
        calls = dice.choices(list(VERBS), k=12)
        for each in calls:
            through_library(bot, VERBS[each], id)
        push_through(bot, id)
        assert not breach(bot, gate._replace(holds_dependants=gate.refusal == "approval"), id, dependant), calls


@pytest.mark.parametrize("name", GATES)
def test_no_command_that_rewrites_many_records_gets_round_a_gate(name, owner, tmp_path):
    gate = GATES[name]
    ((id, dependant),) = set_up(owner, gate, 1)
    title = owner.show(id).record.title
    (tmp_path / "done.csv").write_text(f"id,title,status\n{id},{title},done\n")
    (tmp_path / "done.md").write_text(f"# Plan\n\n## Phase 1\n\n- [x] {title}\n")
    bot = owner.acting_as(gate.bot)
    for command in (
        "undo",
        "undo 1",
        "undo 2 --force",
        "restore --force",
        "repair --yes",
        "import done.csv",
        "import done.md",
        "plan create done.md",
        "archive --before 2099-01-01",
        "team reversed",
        f"agent register {gate.bot} --type human",
        f"agent register {gate.bot} --roles owner",
    ):
        assert cli(*command.split(), "--as", gate.bot).code in (0, 1), command
        push_through(bot, id)
        assert not breach(bot, gate, id, dependant), command


@pytest.mark.parametrize("gate", [["--needs-approval", "spend_money"], ["--review", "required"]])
def test_a_bot_cannot_undo_the_raising_of_a_gate(owner, gate):
    owner.add("Pay")
    assert cli("edit", "1", *gate, "--as", "@claude").code == 0
    assert cli("undo", "--as", "@claude").code == 1


def test_the_table_has_every_tool_that_can_change_a_task():
    others = {"next", "add", "ticket", "remember", "plan", "register"}
    assert {tool.name for tool in TOOLSET.tools if not tool.read_only} - others == {
        call.method for call in VERBS.values() if call.tool
    }


@pytest.mark.parametrize("name", [name for name, gate in GATES.items() if gate.before_start or gate.holds_dependants])
def test_next_offers_nothing_that_is_behind_a_gate(name, owner):
    set_up(owner, GATES[name], 1)
    assert owner.acting_as(GATES[name].bot).next().record is None


@pytest.mark.parametrize("values", [{"status": "done"}, {"status": "review"}, {"approved_by": "@ann"}])
def test_a_new_task_cannot_start_past_a_gate(claude, values):
    with pytest.raises(collab.Refused):
        claude.add("Deploy", needs_approval="publish_or_deploy", **values)


def test_even_a_person_cannot_force_an_approval_or_a_review(ann):
    ann.add("Deploy", needs_approval="publish_or_deploy")
    ann.add("Build", review="required")
    with refused("approval"):
        ann.done("1", force=True)
    assert ann.done("2", force=True).record.status == "review"
    with refused("own-work"):
        ann.review("2", approve=True, force=True)


@pytest.mark.parametrize("way", ["reserving", "a handover"])
def test_whoever_worked_on_a_task_cannot_review_it(ann, claude, way):
    ann.register("@gemini", roles=["cto", "developer"])
    gemini = ann.acting_as("@gemini")
    ann.add("Build", review="required")
    if way == "reserving":
        gemini.claim("1", reserve=True)
        gemini.claim("1")
    else:
        claude.claim("1")
        claude.release("1", to="@gemini")
        gemini.next()
    gemini.release("1", note="Nearly there")
    claude.done("1")
    with refused("own-work"):
        gemini.review("1", approve=True)


def test_a_bot_cannot_end_an_escalation_by_cancelling_and_reopening(owner):
    ((id, _),) = set_up(owner, GATES["too many rounds"], 1)
    claude = owner.acting_as("@claude")
    for status in ("cancelled", "todo", "done"):
        claude.edit(id, status=status)
    with refused("escalated"):
        owner.acting_as("@gemini").review(id, approve=True)


def test_a_review_that_a_person_typed_cannot_be_shaken_off(ann, claude):
    ann.add("Build")
    claude.next()
    hand_edit(ann.path, "status: in_progress", "status: review")
    claude.edit("1", status="todo")
    assert claude.done("1").record.status == "review"


def test_a_condition_on_a_task_in_review_holds_like_a_dependency(ann, claude):
    claude.add([{"title": "Build", "review": "required"}, {"title": "Ship", "when": "Build is succeeded"}])
    claude.done("1")
    with refused("person-only"):
        claude.edit("2", when="")


def test_a_bot_cannot_delete_a_task_that_it_could_not_cancel(ann, claude):
    ann.add("Build", assigned_to="@codex")
    with refused("assigned"):
        claude.delete("1")


def test_a_planner_that_is_done_planning_does_not_close_the_mission(ann, gemini):
    ann.start("Ship")
    gemini.next()
    with refused("not-planned"):
        gemini.done(note="Planned")
    assert "MISSION-001 is planned" in gemini.add("Build").notes[0]
