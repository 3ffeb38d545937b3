"""Roles, teams, and the order in which `next` hands things out."""

import pytest

import collab

from support import cli, connect, errors, hand_edit, refused

SETTINGS = """project: Kanban
roles:
  writer:
    takes: build, answer
    guidance: Write for a newcomer.
  cto:
    guidance: Be strict.
teams:
  night:
    cto: @claude
    writer: @gemini
"""


def roles(project):
    return {each.name: each.roles for each in project.agents(type="bot")}


@pytest.fixture
def team(ann, gemini):
    ann.register("@claude")
    hand_edit(ann.path, "project: Kanban\n", SETTINGS)
    return ann


def test_init_with_a_team_requires_review():
    assert cli("init", "--team", "cto=@gemini,developer=@claude,@codex").code == 0
    project = collab.Project()
    assert roles(project) == {"@gemini": ("cto",), "@claude": ("developer",), "@codex": ("developer",)}
    project.add("Build")
    assert cli("done", "1", "@claude", "--json").json["status"] == "review"


@pytest.mark.parametrize("role", ["cto", "project_manager", "architect", "qa_engineer", "reviewer", "QA", "pm"])
def test_who_does_not_build_is_never_handed_building(ann, role):
    ann.register("@bot", roles=[role])
    ann.add("Build")
    found = ann.acting_as("@bot").next()
    assert (found.record, found.state) == (None, "waiting")


@pytest.mark.parametrize(("role", "work"), [("architect", "design"), ("qa_engineer", "test"), ("cto", "plan")])
def test_a_developer_stands_in_only_while_nobody_has_the_role(ann, claude, role, work):
    ann.add("Special", work=work)
    assert claude.peek().record.id == "TASK-001"
    ann.register("@bot", roles=[role])
    assert claude.peek().record is None
    assert ann.acting_as("@bot").next().record.id == "TASK-001"


def test_a_task_can_need_a_role_or_a_capability(ann, claude, gemini):
    ann.add([{"title": "Tune", "capability": "SQL"}, {"title": "Decide", "role": "cto"}])
    assert claude.next().record is None
    assert [(need.record.id, need.reason) for need in ann.inbox()] == [("TASK-001", "needs the capability sql")]
    claude.register("@claude", capabilities=["sql"])
    assert (claude.next().record.id, gemini.next().record.id) == ("TASK-001", "TASK-002")


def test_the_front_matter_adds_roles_and_rewords_built_in_ones(team, gemini):
    team.register("@docs", roles=["writer"])
    assert "Write for a newcomer." in cli("status", "--as", "@docs").out
    assert (gemini.status().guidance, gemini.status().you.takes) == ("Be strict.", {"plan", "review", "answer"})


@pytest.mark.parametrize("way", [["reversed"], ["night"], ["reversed", "night"], ["night", "night", "reversed"]])
def test_every_team_can_be_left_for_the_default(team, way):
    default = roles(team)
    for name in way:
        assert cli("team", name, "--json").json["team"] == name
    assert roles(team) == {"@claude": ("cto",), "@gemini": ("writer" if way[-1] == "night" else "developer",)}
    team.team("default")
    assert roles(team) == default
    assert not errors(team)


def test_a_switch_that_makes_no_sense_is_refused(ann, claude):
    ann.register("@claude")
    for project, name, code in ((ann, "reversed", "no-swap"), (ann, "x", "unknown-team"), (claude, "x", "person-only")):
        with refused(code):
            project.team(name)


def test_next_gives_own_work_then_a_question_a_review_a_handover_and_a_task(ann, claude, codex):
    ann.register("@claude", roles=["developer", "cto"])
    ann.add([{"title": "Fresh", "priority": "urgent"}, {"title": "Theirs"}, {"title": "Mine"}])
    codex.handover("The cache is stale.")
    codex.done("2", review=True)
    codex.ask("Tabs?")
    claude.done("3", review=True)
    ann.review("3", approve=False, note="Again")
    steps = [
        ("TASK-003", "build", lambda: claude.done("3", note="Better")),
        ("Q-001", "answer", lambda: claude.answer("Q-1", "Spaces")),
        ("TASK-002", "review", lambda: claude.review("2", approve=True)),
        ("MEM-001", "read", lambda: None),
        ("TASK-001", "build", lambda: None),
    ]
    for id, work, finish in steps:
        found = claude.next()
        assert (found.record.id, found.work) == (id, work)
        finish()


def test_a_persons_inbox_has_what_waits_for_them(ann, claude):
    ann.register("@bob", type="human")
    ann.add([{"title": "Pay", "needs_approval": "spend_money"}, {"title": "Build"}, {"title": "Sign"}])
    claude.done("2", review=True)
    ann.done("3", review=True)
    ann.acting_as("@bob").review("3", approve=False, note="Wrong page")
    claude.ask("For Ann?", to="@ann")
    claude.ask("For Bob?", to="bob")
    claude.handover("Keys are in the vault.", to="@ann")
    waiting = {each["id"]: each["needs"] for each in cli("inbox", "--json").json}
    assert waiting == {
        "TASK-001": "approval",
        "Q-001": "answer",
        "TASK-002": "review",
        "TASK-003": "resume",
        "MEM-001": "read",
    }
    assert "Q-002" in cli("inbox", "--all").out
    assert "collab approve TASK-001" in cli("inbox").out


@pytest.mark.anyio
async def test_over_mcp_a_bot_registers_bots_and_changes_no_roles(ann, gemini):
    async with connect(ann.path, "@claude") as agent:
        await agent.register(capabilities=["sql"])
        await agent.register(agent="@reviewer-2", roles=["architect"])
        for arguments in (
            {"roles": ["cto"]},
            {"name": "@gemini", "roles": ["developer"]},
            {"name": "@x", "roles": "owner"},
        ):
            assert "person-only" in await agent.refusal("register", **arguments)
        assert "window" in await agent.refusal("register", name="@claude-2", roles=["cto"])
        await agent.register(agent="@claude-2", capabilities=["sql", "go"])
    assert roles(ann) == {"@gemini": ("cto",), "@claude": ("developer",), "@reviewer-2": ("architect",)}
    assert ann.ledger().agents["@claude"].capabilities == ("sql", "go")


def test_agents_are_listed_with_their_work_and_last_sign_of_life(path):
    cli("add", "Build")
    claimed = cli("claim", "1", "@claude", "--json").json
    (row,) = cli("agent", "list", "--type", "bot", "--verbose", "--json").json
    assert (row["name"], row["status"], row["last_seen"]) == ("@claude", "working", claimed["updated_at"])
