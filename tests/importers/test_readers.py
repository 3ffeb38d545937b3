"""Each source, with the traps that real files of it have, read into the neutral form."""

import json
from datetime import UTC, datetime

import pytest

from collab.errors import CollabError
from collab.format.body import Criterion
from collab.importers.items import SourceEvent
from collab.importers.loading import load_yaml
from collab.importers.loose_values import as_time
from collab.importers.sources import read_path, read_string
from collab.importers.translation import status_of


def at(*parts):
    return datetime(*parts, tzinfo=UTC)


def read(text, expected, name="input"):
    source = read_string(text if isinstance(text, str) else json.dumps(text, indent=1), name)
    assert source.format == expected
    return source.batch


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return folder


TICK = """\
---
project: shop: the sequel
schema_version: "1.0"
---

## Agents

| Agent | Type | Role | Status | Working On | Last Active | Trust Level |
|---|---|---|---|---|---|---|
| @ann | human | owner | idle | - | 2026-02-07T14:28:00 | owner |
| builder | ai | backend, api | idle | - | 2026-02-07T14:28:00 | trusted |

## Squad Log

- **[2026-02-08T10:00:00Z]** @ann: second
- **[2026-02-07T10:00:00Z]** @ann: first

## Tasks

### TASK-001 · Cart: totals

```yaml
id: TASK-001
status: reopened
priority: high
assigned_to: null
claimed_by: @builder
created_at: Sun Feb 01 2026 09:00:00 GMT+0530 (India Standard Time)
detail_file: notes/cart.md
deliverables:
  - name: Report
    path: out.pdf
    completed: true
history:
  - ts: 2026-02-08T01:14:22.398Z
    who: "@ann"
    action: commented
    note: |-
      Try:
      ```sh
      mail: @ann
      ```
```

> Sum the lines.
>
> > Quoted.

### TASK-002
status: done
tags: [a, b]
> No title here.

## TASK-003 — Ship it 🔄 IN PROGRESS

**Status:** todo | **Owner:** @ann
**Depends on:** TASK-001, TASK-002

Pack the boxes.

### UTF-8 labels

Mind them.
"""


def test_tick_in_both_styles():
    batch = read(TICK, "tick")
    cart, untitled, ship = batch.items
    assert (cart.title, cart.status, cart.holder, cart.assignee) == ("Cart: totals", "reopened", "@builder", "")
    assert cart.created_at == at(2026, 2, 1, 3, 30)
    assert cart.description == "Sum the lines.\n\n> Quoted."
    assert cart.history == [SourceEvent(at(2026, 2, 8, 1, 14, 22), "@ann", "commented", "Try:\n```sh\nmail: @ann\n```")]
    assert cart.criteria == [Criterion("Report (out.pdf)", True)]
    assert cart.fields == {"detail file": "notes/cart.md"}
    assert (untitled.status, untitled.tags, untitled.description) == ("done", ["a", "b"], "No title here.")
    assert (ship.title, ship.status, ship.assignee) == ("Ship it", "in_progress", "@ann")
    assert ship.description == "Pack the boxes.\n\n### UTF-8 labels\n\nMind them."
    assert [agent[:3] for agent in batch.agents] == [
        ("@ann", "human", ("owner",)),
        ("builder", "bot", ("backend", "api")),
    ]
    assert [entry.note for entry in batch.log] == ["first", "second"]


def test_ticks_archive_comes_along(tmp_path):
    archive = (
        "# shop - Task Archive\n\n## Archived 2026-03-01\n\n### TASK-009 · Old\n\n- **Status:** done\n"
        "- **Completed:** 2026-02-20T10:00:00Z\n- **Tags:** a, b\n\nText.\n\n## Its own heading\n\nMore.\n"
    )
    write(tmp_path, {"TICK.md": TICK, "ARCHIVE.md": archive})
    for path in (tmp_path, tmp_path / "TICK.md", tmp_path / "ARCHIVE.md"):
        old = read_path(path).batch.items[-1]
        assert (old.id, old.status, old.tags) == ("TASK-009", "done", ["a", "b"])
        assert old.description == "Text.\n\n## Its own heading\n\nMore."
        assert old.history == [SourceEvent(at(2026, 2, 20, 10), "", "completed")]


@pytest.mark.parametrize("start", ["", "tasks:\n", "# Sprint\n---\ntasks:\n"])
def test_a_yaml_list_keeps_values_as_typed(start):
    text = "- title: no\n  version: 1.10\n- title: Fix: login\n  assigned_to: @ann\n  depends_on: [no]\n"
    first, second = read(start + text, "yaml").items
    assert (first.title, first.fields) == ("no", {"version": "1.10"})
    assert (second.title, second.assignee, second.depends_on) == ("Fix: login", "@ann", ["no"])


def test_yaml_aliases_and_merges():
    assert load_yaml("a: &x {k: 1, m: 1}\nb: {<<: *x, k: 2}", "f")["b"] == {"k": "2", "m": "1"}


def test_a_backlog_folder(tmp_path):
    task = (
        "---\nid: task-2\ntitle: Pay\nstatus: To do\nassignee: [@ann, @bob]\nreporter: @cy\n"
        "created_date: '2025-10-18 02:10'\nparent_task_id: task-1\nmilestone: v1\n---\n\n## Description\n\n"
        "<!-- SECTION:DESCRIPTION:BEGIN -->\nBy card.\n<!-- SECTION:DESCRIPTION:END -->\n\n"
        "## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [x] #1 Visa\n- [ ] #2 Amex,\n  in time\n"
        "<!-- AC:END -->\n\n"
        "## Implementation Notes\n\nSlow.\n\n## Comments\n\n<!-- COMMENTS:BEGIN -->\n"
        "author: @ann\ncreated: 2026-07-23 01:01\n---\nOne.\n---\ncreated: 2026-07-24 01:01\n---\nTwo.\n---\n"
        "<!-- COMMENTS:END -->\n"
    )
    files = {
        "tasks/task-2 - Pay.md": task,
        "tasks/task-10 - Typed.md": "# Task: By hand\n\n**Status:** Done\n\nText.",
        "drafts/draft-1 - Idea.md": "---\nid: draft-1\ntitle: Idea\nstatus: Draft\n---\n",
        "archive/tasks/task-2 - Gone.md": "---\nid: task-2\ntitle: Gone\nstatus: To Do\n---\n",
        "docs/doc-1 - Guide.md": "Guide",
    }
    write(tmp_path / "backlog", files)
    batch = read_path(tmp_path).batch
    assert [(item.id, item.title, item.status) for item in batch.items] == [
        ("task-2", "Pay", "To do"),
        ("task-10", "By hand", "Done"),
        ("draft-1", "Idea", "backlog"),
        ("task-2", "Gone", "cancelled"),
    ]
    pay = batch.items[0]
    assert (pay.assignee, pay.created_by, pay.parent) == ("@ann", "@cy", "task-1")
    assert pay.fields == {"also assigned to": "@bob", "milestone": "v1"}
    assert pay.description == "By card.\n\n## Implementation Notes\n\nSlow."
    assert pay.criteria == [Criterion("Visa", True), Criterion("Amex, in time")]
    assert [(entry.by, entry.note) for entry in pay.history] == [("@ann", "One."), ("", "Two.")]
    assert len(batch.skipped) == 1


def test_task_master_tells_siblings_from_tasks():
    text = """{"master": {"tasks": [
        {"id": 1, "title": "A", "priority": "high", "details": "How.", "subtasks": [
            {"id": 1, "title": "a"}, {"id": 10, "title": "b"},
            {"id": "3", "title": "c", "dependencies": [1.10, 2, "1"]}]},
        {"id": "2", "title": "B", "status": "deferred", "dependencies": ["1.1"]}]},
      "feature-x": {"tasks": [{"id": 1, "title": "C"}, {"id": 2, "title": "D", "dependencies": [1]}]}}"""
    a, first, tenth, third, b, _, d = read(text, "taskmaster").items
    assert a.description == "**Details**\n\nHow."
    assert (third.id, third.parent, third.priority) == ("1.3", a, "high")
    assert third.depends_on == [tenth, "2", first]
    assert (b.status, b.depends_on) == ("deferred", ["1.1"])
    assert (d.id, d.depends_on, d.tags) == ("FEATUREX-2", ["FEATUREX-1"], ["feature-x"])


def test_task_master_without_tags():
    batch = read({"tasks": [{"id": 1, "title": "A", "status": "pending", "dependencies": []}]}, "taskmaster")
    assert [(item.id, item.status) for item in batch.items] == [("1", "pending")]


def test_beads():
    issue = {
        "id": "bd-a1",
        "title": "New",
        "issue_type": "bug",
        "created_at": "2025-12-29T11:41:45.1695751-06:00",
    }
    links = [("bd-b", "blocks"), ("bd-c", "parent-child"), ("bd-d", "discovered-from")]
    lines = [
        issue
        | {
            "updated_at": "2026-01-02T00:00:00Z",
            "estimated_minutes": 90,
            "acceptance_criteria": "- one\n- two",
        }
        | {"dependencies": [{"depends_on_id": id, "type": type} for id, type in links]},
        issue | {"title": "Old", "updated_at": "2026-01-01T00:00:00Z"},
        {"id": "bd-b", "title": "B", "priority": 4, "status": "closed", "closed_at": "2026-01-01T00:00:00Z"},
        {"id": "bd-t", "status": "tombstone"},
        {"id": "bd-e", "issue_type": "event"},
    ]
    batch = read("\n".join(map(json.dumps, lines)), "beads")
    new, closed = batch.items
    assert (new.title, new.priority, new.depends_on, new.parent) == ("New", "urgent", ["bd-b"], "bd-c")
    assert (float(new.estimated_hours), new.criteria) == (1.5, [Criterion("one"), Criterion("two")])
    assert new.fields == {"discovered from": "bd-d", "issue type": "bug"}
    assert (closed.status, closed.priority) == ("done", "lowest")
    assert [remark.subject for remark in batch.skipped] == ["bd-a1", "bd-t", "bd-e"]


def test_github():
    issues = [
        {
            "number": 7,
            "title": "Crash",
            "state": "CLOSED",
            "stateReason": "NOT_PLANNED",
            "body": "It fails.\r\n\r\n### Acceptance criteria\r\n- [ ] no crash",
            "author": {"login": "ann", "name": "Ann"},
            "labels": [{"name": "good first issue"}],
            "milestone": {"title": "v1"},
            "comments": [{"author": {"login": "bob"}, "body": "Same", "createdAt": "2026-01-01T00:00:00Z"}],
        },
        {"number": 8, "title": "Next", "state": "OPEN", "blockedBy": {"nodes": [{"number": 7}]}},
        {"number": 9, "title": "Patch", "pull_request": {"url": "u"}},
    ]
    batch = read(issues, "github")
    crash, following = batch.items
    assert (crash.id, crash.status, crash.created_by, crash.tags) == (
        "GH-7",
        "cancelled",
        "ann",
        ["good first issue"],
    )
    assert (crash.description, crash.criteria, crash.fields) == (
        "It fails.",
        [Criterion("no crash")],
        {"milestone": "v1"},
    )
    assert crash.history == [SourceEvent(at(2026, 1, 1), "bob", "commented", "Same")]
    assert (following.status, following.depends_on, len(batch.skipped)) == ("todo", ["GH-7"], 1)


def test_a_checklist():
    text = (
        "# Plan\n## API\nModels:\n- [X] list\n  them all\n\t* [ ] paging\n\n\t  In tens.\n  - a note\n"
        "- Files\n  1. [-] list\n- [link](x)\n- [ ]\n```\n- [ ] code\n```\n<!--\n- [ ] hidden\n-->\n"
    )
    batch = read(text, "checklist")
    assert [(item.title, item.status, item.description, item.fields) for item in batch.items] == [
        ("list them all", "done", "- a note", {"section": "API / Models"}),
        ("paging", "todo", "In tens.", {}),
        ("list", "cancelled", "", {"section": "API / Models / Files"}),
    ]
    assert batch.items[1].parent is batch.items[0]
    assert [remark.subject for remark in batch.skipped] == ["input:13"]


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
@pytest.mark.parametrize("above", ["", "Tasks\n\n", "sep=;\n"])
def test_csv_finds_its_header_and_delimiter(delimiter, above):
    text = "Issue id,Issue key,Summary,Labels,Labels,Done,Team\n"
    text += '1,AB-1,"Two\nlines",a,b,TRUE,x\n,,,,,,\n2,AB-2,B,,,FALSE\n'
    first, second = read(above + text.replace(",", delimiter), "csv").items
    assert (first.id, first.title, first.tags, first.status) == ("AB-1", "Two\nlines", ["a", "b"], "done")
    assert (first.fields, status_of(second)) == ({"issue id": "1", "team": "x"}, "todo")


@pytest.mark.parametrize(
    ("cells", "order", "due"),
    [
        ("01/02/2027\nB,31/01/2027", None, "2027-02-01"),
        ("01/02/27\nB,1/31/27", None, "2027-01-02"),
        ("01.02.2027", None, "2027-02-01"),
        ("01/02/2027", "mdy", "2027-01-02"),
        ("46389", None, "2027-01-02"),
    ],
)
def test_csv_dates(cells, order, due):
    assert read_string(f"title,due\nA,{cells}", "t.csv", dates=order).batch.items[0].due == due


@pytest.mark.parametrize(
    "text", ["2027-01-02 15:04", "Jan 2, 2027 3:04 PM", "02/Jan/27 3:04 pm", "Sat, 2 Jan 2027 16:04:00 +0100"]
)
def test_times(text):
    assert as_time(text) == at(2027, 1, 2, 15, 4)


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("# TODO\n- [ ] A", "checklist"),
        ("Tasks\n- [ ] A", "checklist"),
        ("| Task | Status |\n|---|---|\n| x | done |\n\n- [ ] A", "checklist"),
        ("| Task | Status |\n|:--|---|\n| A | done |", "csv"),
        ('title,criteria\nA,"[ ] one\n[x] two"', "csv"),
        ("Title\nA", "csv"),
        ('[{"number": 1, "title": "A", "status": "done"}]', "yaml"),
        ('{"collab": 1, "records": [{"title": "A", "fields": {"issue_type": "bug"}}]}', "collab"),
    ],
)
def test_sources_that_resemble_each_other_are_told_apart(text, format):
    assert [item.title for item in read(text, format).items] == ["A"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.csv", "title,due\nA,01/02/2027", "t.csv:2: '01/02/2027' could have the day or the month first"),
        ("t.csv", "title,status\nA, and B,done", "t.csv:2: the row has 3 cells"),
        ("t.csv", 'title\nA\n"B\nC', "t.csv:3: not valid CSV"),
        ("t.csv", "id,status\n1,todo", "no column is called title"),
        ("t.csv", "title;hours\nA;1.200", "t.csv:2: '1.200' could be about one hour or thousands"),
        ("TICK.md", TICK + "### Task 4\n```yaml\nid: TASK-004\nstatus: done\n```", "have no heading"),
        ("t.csv", "a,b\n1,2", "no column is called title"),
        ("t.json", '{"tasks": [\n{"title": "A"},]}', "t.json:2: not valid JSON"),
        ("t.json", '{"a": ' * 100_000, "nested too deeply"),
        ("t.yml", "- &a [*a]" + " " * 999, "nested too deeply"),
        ("t.yml", "- title: A\n  title: B", "'title' appears twice"),
        ("t.yml", "- status: done", "t.yml, task 1: it has no title"),
        ("t.yml", "[" * 100_000, "nesting depth"),
        ("t.yml", BOMB, "expand without bound"),
        ("issues.jsonl", '{"issue_type": "task"}\n<<<<<<< HEAD', "issues.jsonl:2: a merge conflict"),
        ("TICK.md", TICK.replace("      ```\n```", "      ```") + "### TASK-004 · X", "left open"),
        ("notes.txt", "Nothing to do.", "no format that Collab knows"),
        ("t.csv", " \n", "is empty"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_source_is_refused_with_its_place(name, text, cause):
    with pytest.raises(CollabError) as caught:
        read_string(text, name)
    assert cause in caught.value.message


def test_a_project_with_two_tools_needs_a_choice(tmp_path):
    write(tmp_path, {"TICK.md": TICK, ".beads/issues.jsonl": {"id": "bd-1", "title": "A", "issue_type": "task"}})
    with pytest.raises(CollabError, match="several tools: tick, beads"):
        read_path(tmp_path)
    assert [item.id for item in read_path(tmp_path, "beads").batch.items] == ["bd-1"]


def test_a_remark_in_a_column_name_hides_no_link_and_a_total_is_no_task():
    rows = "Name,Blocked By (Dependencies),Hours (actual),Done\nA,,1,x\nB,A,2,\nTotal,,3,"
    batch = read(rows, "csv")
    assert [(item.depends_on, item.estimated_hours) for item in batch.items] == [([], ""), (["A"], "")]
    assert batch.skipped == [("input:4", "a row of totals")]


def test_a_markdown_table_keeps_its_bars_and_quotes():
    batch = read('| Task | Status |\n| --- | :-: |\n| Run a \\| b | done |\n| "Big" box | todo |\n', "csv", "a.md")
    assert [(item.title, item.status) for item in batch.items] == [("Run a | b", "done"), ('"Big" box', "todo")]


def test_tick_keeps_a_log_message_whole_and_names_the_text_that_it_leaves_out():
    text = TICK.replace("@ann: second\n", "@ann: second\nand more\n") + "\n## Ideas\n\nA shop for cats.\n"
    batch = read(text, "tick")
    assert [each.note for each in batch.log] == ["first", "second\nand more"]
    assert "'Ideas'" in batch.notes[0]


def test_a_completed_backlog_task_is_done_whatever_its_status_is_called(tmp_path):
    write(tmp_path, {"completed/task-1 - A.md": "---\nid: task-1\ntitle: A\nstatus: 已完成\n---\n"})
    assert status_of(read_path(tmp_path).batch.items[0]) == "done"
    with pytest.raises(CollabError) as refusal:
        read_path(tmp_path / "completed")
    assert refusal.value.hint.endswith(f"whole folder: {tmp_path.resolve()}")
