"""Questions, help, broadcasts and handovers."""

import pytest

from support import cli, connect, errors, hand_edit, refused


@pytest.fixture
def working(ann, claude, gemini):
    ann.add([{"title": "Tables"}, {"title": "Docs"}])
    claude.claim("1")


def test_a_blocking_question_parks_the_task_past_any_lease_and_frees_the_agent(working, ann, claude, codex, clock):
    claude.ask("Which database?", to="@ann", blocking=True)
    assert claude.next().record.id == "TASK-002"
    claude.done("2")
    clock.advance(days=3)
    assert codex.next().state == "needs_person"
    assert ann.answer("1", "Postgres").notes == ("TASK-001 is back with @claude.",)
    assert codex.next().record is None
    assert claude.next().record.id == "TASK-001"


def test_if_the_asker_never_returns_anyone_may_take_the_task(working, claude, codex, gemini, clock):
    claude.ask("Which database?", blocking=True)
    gemini.answer("Q-1", "Postgres")
    clock.advance(hours=3)
    assert codex.next().record.id == "TASK-001"


def test_a_persons_blocking_question_parks_what_a_bot_holds(working, ann, claude, clock):
    ann.ask("Is this still wanted?", task="1", to="owner", blocking=True)
    assert claude.next().record.id == "TASK-002"
    clock.advance(days=1)
    assert ann.answer("Q-1", "Yes").notes == ("TASK-001 is back with @claude.",)


@pytest.mark.anyio
async def test_the_answer_reaches_the_asker_once_in_its_next_reply(path):
    async with connect(path, "@claude") as claude, connect(path, "@gemini") as gemini:
        await gemini.register(roles=["cto"])
        assert "waits for @gemini" in await claude.ask(text="Which database?")
        assert "asked by: @claude" in await gemini.next()
        await gemini.answer(id="Q-001", text="Postgres")
        assert 'Q-001 ("Which database?") was answered by @gemini: Postgres' in await claude.list()
        assert "Postgres" not in await claude.list()


@pytest.mark.parametrize(
    ("to", "taker"),
    [
        (None, "@gemini"),
        ("everyone", "@gemini"),
        ("CTO", "@gemini"),
        ("developer", "@codex"),
        ("codex", "@codex"),
        ("owner", "@ann"),
        ("Ann", "@ann"),
    ],
)
def test_a_question_goes_to_whom_it_is_for_and_never_to_its_asker(ann, claude, gemini, to, taker):
    ann.register("@codex")
    claude.ask("Tabs?", to=to)
    assert [name for name in ("@claude", "@codex", "@gemini", "@ann") if ann.acting_as(name).peek().record] == [taker]


def test_a_bot_cannot_answer_for_a_person(claude, gemini):
    claude.ask("May I spend it?", to="@ann")
    with refused("addressed"):
        gemini.answer("Q-1", "Yes")


def test_a_misspelt_addressee_is_pointed_out(claude):
    assert "@gemnii is not a listed agent" in claude.ask("Tabs?", to="gemnii").notes[0]


@pytest.mark.parametrize("options", [["--blocking"], ["--task", "1"], ["--capability", "sql"], []])
def test_a_retry_adds_nothing(path, options):
    cli("add", "Tables")
    cli("claim", "1", "@claude")
    assert cli("ask", "Which index?", "@claude", *options).code == 0
    before = path.read_bytes()
    assert "already" in cli("ask", "Which index?", "@claude", *options).out
    assert path.read_bytes() == before


@pytest.mark.parametrize("options", [["--blocking"], ["--capability", "sql"]])
def test_the_same_words_about_the_next_task_park_that_too(path, options):
    for title in ("Tables", "Views"):
        cli("claim", cli("add", title, "--json").json["id"], "@claude")
        assert "is parked" in cli("ask", "Which index?", "@claude", *options).out


def test_the_same_words_to_somebody_else_are_another_question(claude, gemini):
    assert [claude.ask("Tabs?", to=to).record.id for to in ("@gemini", "@ann")] == ["Q-001", "Q-002"]


def test_what_cannot_wait_is_refused_and_leaves_nothing(working, ann, claude, codex):
    ann.done("2")
    before = ann.path.read_bytes()
    for task, code in ((None, "no-id"), ("1", "held"), ("2", "cannot-wait"), ("9", "not-found")):
        with refused(code):
            codex.ask("Why?", task=task, blocking=True)
    assert ann.path.read_bytes() == before


def test_a_question_and_its_answer_can_be_typed_by_hand(working, ann, claude, codex):
    with ann.path.open("a") as file:
        file.write("\n## Questions\n\n### Do we need docs?\n\n* Task: TASK-2\n* Blocking: yes\n* To: Ann\n")
    assert codex.next().record is None
    claude.ask("Which database?", to="@ann", blocking=True)
    hand_edit(ann.path, "* To: Ann\n", "* To: Ann\n\n**Answer:** Yes.\n")
    hand_edit(ann.path, "- to: @ann\n- blocking: yes\n", "- to: @ann\n- blocking: yes\n\n**Answer**\n\nPostgres\n")
    claude.status()
    assert claude.news() == ['Q-002 ("Which database?") was answered: Postgres']
    assert (claude.next().record.id, codex.next().record.id, claude.news()) == ("TASK-001", "TASK-002", [])
    assert not errors(ann)


def test_help_is_a_subtask_for_a_capability_and_the_parent_returns(working, ann, claude, codex):
    ann.register("@codex", capabilities=["sql"])
    assert claude.ask_help("Tune the query", capability="sql").record.parent == "TASK-001"
    assert claude.next().record.id == "TASK-002"
    assert codex.next().record.id == "TASK-003"
    codex.done(note="It needed an index")
    assert codex.next().record is None
    assert claude.next().record.id == "TASK-001"


def test_help_that_no_bot_can_give_goes_to_the_owner(working, ann, claude):
    assert "owner's inbox" in claude.ask_help("Draw the logo", capability="art").notes[-1]
    assert [need.record.id for need in ann.inbox()] == ["TASK-003"]


@pytest.mark.anyio
async def test_a_broadcast_reaches_everyone_once(path):
    for _ in range(2):
        assert cli("broadcast", "Main is frozen.").code == 0
    assert [cli("status", "--as", "@codex").err for _ in range(2)] == ["news: @ann to everyone: Main is frozen.\n", ""]
    async with connect(path, "@claude") as agent:
        assert [(await agent.status()).count("Main is frozen") for _ in range(2)] == [1, 0]
        await agent.ask(text="I am changing the schema.", to="everyone")
    assert cli("status").err == "news: @claude to everyone: I am changing the schema.\n"


def test_a_broadcast_can_be_typed_by_hand(ann, claude):
    with ann.path.open("a") as file:
        file.write("\n## History\n\n- 2027-01-02 Ann broadcast: No deploys today.\n")
    claude.status()
    assert claude.news() == ["@ann to everyone: No deploys today."]


@pytest.mark.parametrize("options", [[], ["--to", "@codex"]])
def test_the_next_holder_gets_the_handover_with_the_claim(path, options):
    cli("add", "Tables")
    cli("claim", "1", "@claude")
    cli("release", "1", "@claude", "--summary", "Users are in", "--next-steps", "Add projects", *options)
    assert cli("next", "@other", "--peek").code == (3 if options else 0)
    assert "Users are in\n  Next steps: Add projects" in cli("next", "@codex").out


def test_a_handover_without_a_task_is_delivered_once(path):
    for _ in range(2):
        assert cli("handover", "CI is flaky", "@claude", "--next-steps", "Pin pytest", "--to", "@codex").code == 0
    assert cli("next", "@other").code == 3
    assert "Pin pytest" in cli("next", "@codex").out
    assert cli("next", "@codex").code == 3


def test_an_agent_that_works_alone_gets_its_own_handover_when_it_comes_back(claude, clock):
    claude.handover("Half way through the audit")
    assert claude.next().record is None
    clock.advance(hours=8)
    assert claude.next().work == "read"
