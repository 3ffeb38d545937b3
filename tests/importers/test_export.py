"""JSON brings back the whole ledger, and CSV is harmless in a spreadsheet."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import collab
from collab.importers.sources import read_string

from support import cli, errors, hand_edit, refused


@pytest.fixture
def fresh(tmp_path, clock):
    def make(agent="@ann"):
        return collab.Project(collab.init(tmp_path / "other.md", force=True).path, agent, clock=clock)

    return make


@pytest.fixture
def busy(ann, claude, gemini):
    """A ledger with every kind of record, and things that a person typed."""
    ann.add("Schema", tags=["db"], criteria=["runs"], due_date="2027-03-01", estimated_hours=1.5, fields={"Team": "a"})
    ann.add("Deploy", depends_on=["1"], needs_approval=["publish_or_deploy"], description="### TASK-9 · no\n```")
    ann.add("Roll back", when="TASK-002 is failed", parent=ann.add("Operate").record.id)
    ann.delete(ann.add("Mistake").record.id)
    ann.approve("2")
    claude.claim("1", lease=900)
    claude.answer(gemini.ask("Which database?", task="1").record.id, "SQLite")
    ann.remember("We ship on Fridays", kind="decision")
    ann.start("Launch")
    ann.broadcast("Hello")
    hand_edit(
        ann.path, "## Tasks", "## Notes\n\nOur *own* words.\n\n## Tasks\n\n### KAN-7: By hand\n* **Priority**: Low"
    )
    hand_edit(ann.path, "## Questions", "## Tickets\n\n### BUG-1 · Crash\n\n- severity: high\n\n## Questions")
    hand_edit(ann.path, "project: Kanban", "project: Kanban\nlease: 3h  # long builds")
    return ann


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_json_restores_the_ledger_byte_for_byte(busy, fresh, newline):
    busy.path.write_bytes(busy.path.read_bytes().replace(b"\n", newline))
    source, other = read_string(busy.export(), "export.json"), fresh()
    report = other.import_(source)
    assert (report.format, report.read, report.mended, report.notes) == ("collab", 9, [], [])
    assert other.path.read_bytes() == busy.path.read_bytes()
    assert other.import_(source).imported == []
    assert other.path.read_bytes() == busy.path.read_bytes()


def test_the_records_alone_hold_every_value(busy, fresh):
    data, other = json.loads(busy.export()), fresh()
    del data["markdown"]
    other.import_(read_string(json.dumps(data), "export.json"))
    for key, record in busy.ledger().records.items():
        assert (other.ledger().records[key].values(), other.ledger().records[key].uid) == (
            record.values(),
            record.uid,
        )
    assert other.ledger().tombstones == busy.ledger().tombstones


def test_edits_to_the_json_count(busy, fresh):
    data, other = json.loads(busy.export()), fresh()
    data["records"] = [each | {"title": each["title"].upper()} for each in data["records"] if each["id"] != "TASK-001"]
    report = other.import_(read_string(json.dumps(data), "export.json"))
    assert (other.ledger().get("1"), other.ledger().find("KAN-7").title) == (None, "BY HAND")
    assert (len(report.mended), errors(other)) == (2, [])


def test_into_a_ledger_in_use_links_follow_new_ids(busy, fresh):
    other = fresh()
    other.add([{"title": "Mine"}, {"title": "Mine too"}])
    report = other.import_(busy.path)
    by_title = {record.title: record for record in report.imported}
    assert by_title["Deploy"].depends_on == (by_title["Schema"].id,) != ("TASK-001",)
    assert by_title["Roll back"].when.task == by_title["Deploy"].id
    assert (other.ledger().find("1").title, errors(other)) == ("Mine", [])
    assert "prose and settings were left out" in report.notes[0]


@pytest.mark.parametrize("with_markdown", [True, False])
def test_a_renumbered_record_that_was_typed_by_hand_comes_once(busy, fresh, with_markdown):
    other = fresh()
    other.add("Mine", id="KAN-7")
    data = json.loads(busy.export()) | ({} if with_markdown else {"markdown": None})
    source = read_string(json.dumps(data), "export.json")
    assert len(other.import_(source).imported) == 9
    assert other.import_(source).imported == []


def test_a_bot_brings_no_approval_person_or_setting(busy, fresh):
    busy.register("@bob", type="human")
    other = fresh("@codex")
    other.import_(read_string(busy.export(), "export.json"))
    assert [task.id for task in other.approvals()] == ["TASK-002"]
    assert "@bob" not in other.ledger().agents
    assert other.ledger().settings.lease == 7200


def test_a_broken_record_is_not_exported_as_something_else(ann):
    ann.add("A")
    hand_edit(ann.path, "status: todo", "status: dnoe")
    with refused("bad-status"):
        ann.export("csv")


def test_no_cell_is_a_formula(ann):
    ann.add("=1+1", description="-2;=3", tags=["+x"], assigned_to="@claude", fields={"note": "@SUM(A1)"})
    text = cli("export", "--format", "csv").out
    (row,) = csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline=""))
    assert text.startswith('\ufeff"id"')
    assert (row["title"], row["description"], row["assigned to"]) == ("'=1+1", "'-2;=3", "'@claude")
    assert not any(cell.startswith(tuple("=+-@")) for cell in row.values())


def test_csv_keeps_links_and_gates(busy, fresh):
    other = fresh()
    other.import_(read_string(busy.export("csv").removeprefix("\ufeff"), "tasks.csv"))
    names = ("title", "status", "tags", "depends_on", "parent", "when", "needs_approval", "due_date", "criteria")
    for task in busy.list().records:
        copy = other.ledger().find(task.id)
        assert [getattr(copy, name) for name in names] == [getattr(task, name) for name in names]
    assert [task.id for task in other.approvals()] == ["TASK-002"]


TEXTS = st.lists(st.sampled_from([*"'\"=-@,;\t\n aé#>|", "none", "```", "- status: done"]), max_size=8).map("".join)


@settings(max_examples=25)
@given(title=TEXTS.filter(str.strip), description=TEXTS, format=st.sampled_from(["json", "csv"]))
def test_any_text_comes_back(fresh, title, description, format):
    first = fresh()
    first.add(title, description=description)
    text = first.export(format).removeprefix("\ufeff")
    (task,) = fresh().import_(read_string(text, f"export.{format}")).imported
    assert (task.title, task.description) == (title.strip(), description.strip())
