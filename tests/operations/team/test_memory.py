"""What the team remembers, and when it is reminded."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import collab
from collab.operations.team.memory import related_memories, text_of

from support import cli, connect, errors, refused


@pytest.mark.parametrize("text", ["Use Postgres", "A heading\n\n# Not ours\n- status: done", "long " * 99 + "end"])
def test_an_exact_repeat_is_stored_once_and_comes_back_whole(ann, claude, text):
    first = ann.remember(text).record
    again = claude.remember(text, kind="decision", key="db", tags=["sql"]).record
    assert (again.id, text_of(again), again.type, again.topic, again.tags) == (
        first.id,
        text,
        "decision",
        "db",
        ("sql",),
    )


@given(st.text("ab…\n #", min_size=1, max_size=12).map(str.strip).filter(bool))
def test_any_text_is_remembered_as_given(tmp_path_factory, text):
    project = collab.init(tmp_path_factory.mktemp("memory"))
    assert text_of(project.remember(text).record) == text


def test_a_key_has_one_current_version_and_a_history(ann):
    for text, key in (("Use MySQL", "db"), ("Use SQLite", "DB"), ("Use SQLite", "db"), ("Use Postgres", "db")):
        assert cli("remember", text, "--key", key, "--kind", "decision", "--json").json["id"] == "MEM-001"
    assert [entry.note for entry in ann.show("MEM-1").record.history if entry.note] == ["Use MySQL", "Use SQLite"]
    status = cli("status").out
    assert "Use Postgres" in status
    assert "MySQL" not in status


def test_memories_can_be_typed_by_hand_even_two_for_a_key(ann):
    with ann.path.open("a") as file:
        file.write(
            "\n## Memory\n\n### Use MySQL\n- Kind: Decision\n- Key: db\n\n### Use SQLite\n- kind: context\n- key: db\n"
        )
    assert len(ann.status().memories) == 2
    ann.remember("Use Postgres", key="db")
    assert [each.title for each in ann.status().memories] == ["Use Postgres"]
    assert not errors(ann)


def test_bad_input_is_refused(ann):
    for code, text, kind in (("no-text", " \n", None), ("bad-value", "x", "rumour"), ("bad-value", "x", "handover")):
        with refused(code):
            ann.remember(text, kind=kind)


@pytest.mark.parametrize(
    ("text", "tags", "brought"),
    [
        ("Never drop a column", "db", True),
        ("Never drop a column", "invoices", True),
        ("task-1 must wait for Monday", "", True),
        ("Mind the encoding of src/billing.py.", "", True),
        ("Invoices are numbered without gaps", "", True),
        ("发票必须连续编号", "", True),
        ("TASK-10 must wait for Monday", "", False),
        ("Add a line to the changelog", "docs", False),
    ],
)
def test_a_memory_is_brought_only_if_it_concerns_the_task(ann, text, tags, brought):
    task = ann.add("Add the invoice table 连续编号", tags=["db"], files=["src/billing.py"]).record
    ann.remember(text, tags=tags)
    assert bool(related_memories(ann.ledger(), task)) == brought


@pytest.mark.anyio
async def test_a_claim_brings_memories_and_status_only_decisions_and_context(ann):
    ann.add("Tables", tags=["db"])
    async with connect(ann.path, "@claude") as agent:
        await agent.remember(text="The port is 5433", kind="fact", tags=["db"])
        await agent.remember(text="We ship on Fridays", kind="context")
        status, claim = await agent.status(), await agent.claim(id="1")
    assert ("5433" in status, "Fridays" in status, "5433" in claim, "Fridays" in claim) == (False, True, True, False)
