"""The import as an operation: what arrives, what is fixed, a second run, and the gates."""

import json
import random
import re

import pytest

import collab
from collab.importers.reporting import report_text
from collab.importers.sources import read_string

from support import cli, errors, hand_edit, on_a_terminal, refused, spawn_cli


def bring(project, content, name="tasks.yml", **options):
    text = content if isinstance(content, str) else json.dumps(content, indent=1)
    report = project.import_(read_string(text, name), **options)
    assert not errors(project)
    return report


def ids(report):
    return [record.id for record in report.imported]


def get(project, id):
    return project.ledger().find(id)


TICK = """\
---
schema_version: "1.0"
---
## Agents

| Agent | Type | Role |
|---|---|---|
| @ann | bot | developer |
| @bob | human | owner |
| @builder | bot | backend |

## Squad Log

- **[2026-02-07T10:00:00Z]** @bob: Welcome

## Tasks

### TASK-004 · Schema

```yaml
status: in_progress
priority: critical
claimed_by: "@builder"
created_by: "@Gianni D'Alerta"
created_at: 2026-02-08T01:14:22.398Z
due_date: Sun Mar 01 2026 00:00:00 GMT+0530 (India Standard Time)
estimated_hours: 2.5
blocks: [TASK-005]
history:
  - {ts: 2026-02-09T00:00:00Z, who: "@bob", action: commented, note: "Two\\nlines"}
```

### TASK-005 · API

```yaml
status: blocked
depends_on: ["TASK-006 TASK-099"]
```

### TASK-006
status: done
> Set up the repository.
"""


def test_values_authors_and_dates_arrive(ann):
    report = bring(ann, TICK, "TICK.md")
    schema, api, untitled = report.imported
    assert (schema.id, schema.status, schema.priority, schema.holder) == (
        "TASK-004",
        "in_progress",
        "urgent",
        "@builder",
    )
    assert (str(schema.due_date), schema.estimated_hours, schema.lease.until.hour) == ("2026-03-01", 2.5, 11)
    assert [(str(each.at), each.by, each.action, each.note) for each in schema.history] == [
        ("2026-02-08 01:14:22+00:00", "@gianni-dalerta", "created", ""),
        ("2026-02-09 00:00:00+00:00", "@bob", "commented", "Two\nlines"),
        ("2027-01-02 09:00:00+00:00", "@ann", "imported", ""),
    ]
    assert (api.status, api.depends_on) == ("todo", ("TASK-006", "TASK-004"))
    assert "TASK-099, which does not exist" in api.history[-1].note
    assert untitled.title == "Set up the repository."
    assert {name: agent.type for name, agent in ann.ledger().agents.items()} == {
        "@ann": "human",
        "@bob": "human",
        "@builder": "bot",
    }
    assert ann.add("Next").record.id == "TASK-007"


def test_a_second_run_changes_no_byte(ann):
    bring(ann, TICK, "TICK.md")
    before = ann.path.read_bytes()
    report = bring(ann, TICK, "copy of TICK.md")
    assert (report.read, report.imported, report.mended) == (3, [], [])
    assert ann.path.read_bytes() == before


def test_a_second_run_keeps_progress_and_adds_what_is_new(ann):
    bring(ann, "id,title\n1,One\n2,Two\n3,Three\n4,Four", "t.csv")
    ann.done("1")
    ann.edit("2", title="Two, renamed here")
    ann.delete("3")
    ann.add("Added here")
    report = bring(ann, "id,title,depends on\n1,One\n2,Two\n3,Three\n4,Four renamed there\n5,Five,1 3 4", "t.csv")
    (five,) = report.imported
    assert (five.id, five.fields, five.depends_on) == ("TASK-006", {"former id": "5"}, ("TASK-001", "TASK-004"))
    assert [reason.split()[0] for _, reason in report.skipped] == ["already", "already", "deleted", "already"]
    assert get(ann, "1").status == "done"


def test_an_import_that_was_undone_can_be_made_again(ann):
    first = ids(bring(ann, TICK, "TICK.md"))
    ann.undo()
    assert ids(bring(ann, TICK, "TICK.md")) == first


def test_a_deleted_task_stays_deleted_whatever_its_title(ann):
    table = "id,title\n1,One (undid import)\n2,by undoing import"
    bring(ann, table, "t.csv")
    ann.delete("1")
    ann.delete("2")
    assert ids(bring(ann, table, "t.csv")) == []


def test_an_import_that_an_earlier_release_undid_can_be_made_again(ann):
    bring(ann, "id,title\n1,One", "t.csv")
    ann.undo()
    hand_edit(ann.path, " by undoing import: One", ": One (undid import)")
    assert ids(bring(ann, "id,title\n1,One", "t.csv")) == ["TASK-001"]


def test_archived_records_count_as_imported_and_are_exported(ann):
    bring(ann, "id,title,status\n1,One,done", "t.csv")
    assert cli("archive").code == 0
    assert not ann.ledger().records
    (two,) = bring(ann, "id,title,depends on\n1,One\n2,Two,1", "t.csv").imported
    assert two.depends_on == ("TASK-001",)
    assert [each["id"] for each in json.loads(ann.export())["records"]] == ["TASK-002", "TASK-001"]


def test_another_list_with_the_same_ids_is_not_mistaken_for_the_first(ann):
    bring(ann, "id,title\n1,Login\n2,Logout", "t.csv")
    other = "id,title,depends on\n1,Cart\n2,Pay,1"
    assert bring(ann, other, "t.csv").imported[1].depends_on == ("TASK-003",)
    assert bring(ann, other, "t.csv").imported == []


def test_a_checklist_is_followed_through_edits(ann):
    bring(ann, "## Files\n- [ ] list\n  - [ ] page\n## Models\n- [ ] list\n- [ ] get", "TODO.md")
    again = "## Files\n- [ ] list\n  - [ ] page\n  - [ ] sort\n## Models\n- [ ] list\n## Done\n- [x] get\n- [x] list"
    report = bring(ann, again, "TODO.md")
    assert [(each.title, each.parent) for each in report.imported] == [("sort", "TASK-001"), ("list", None)]


def test_subtasks_follow_a_renumbered_parent_and_wait_as_it_does(ann):
    ann.add("Already here")
    subtasks = [{"id": 1, "title": "a"}, {"id": 1, "title": "b"}]
    tasks = [{"id": 1, "title": "A", "dependencies": [2], "subtasks": subtasks}, {"id": 2, "title": "B"}]
    report = bring(ann, {"tasks": tasks}, "tasks.json")
    assert ids(report) == ["TASK-003", "TASK-003.1", "TASK-004", "TASK-002"]
    assert [each.parent for each in report.imported[1:3]] == ["TASK-003"] * 2
    assert [task.id for task in ann.list(status="ready").records] == ["TASK-001", "TASK-002"]


def test_a_list_links_by_title_and_to_the_ledger(ann):
    ann.add([{"title": "Design"}, {"title": "Launch"}])
    tasks = [
        {"title": "Build, then test", "depends_on": ["Design", "Spec"], "blocks": ["TASK-002"]},
        {"title": "Spec", "depends_on": ["TASK-002"]},
        {"title": "Design"},
        {"title": "Tell", "depends_on": "Build, then test"},
    ]
    report = bring(ann, tasks)
    assert [each.depends_on for each in report.imported] == [("TASK-001", "TASK-004"), ("TASK-002",), ("TASK-003",)]
    assert report.mended == [("TASK-003", "dropped its hold on TASK-002, which closed a cycle")]
    bring(ann, [{"title": "Audit", "blocks": ["2"]}])
    assert get(ann, "2").depends_on == ("TASK-006",)


def test_what_is_not_understood_is_kept_and_said(ann):
    text = "title,status,priority,due,hours,approved by,Größe (m²)\nA,Marinating,hot,soon,2 days,@ann,3"
    report = bring(ann, text, "t.csv")
    (task,) = report.imported
    assert (task.status, task.approved_by, len(report.mended)) == ("backlog", None, 4)
    assert task.fields == {
        "original approved by": "@ann",
        "größe m2": "3",
        "original status": "Marinating",
        "original priority": "hot",
        "original due": "soon",
        "original estimated hours": "2 days",
    }


@pytest.mark.parametrize(
    "text",
    [
        'id,title,status,hours,due,parent\n1,A,done,1.5,2027-01-15,\n2,B,todo,"1,200",,1',
        "id;title;status;hours;due;parent\n1;A;✅ Done;1,5;15.01.2027;\n2;B;Not started;1.200;;#1\n;Total;;1.201,5;;",
        "id,title,status,hours,due,parent\n1.0,A,Ｄｏｎｅ,1:30,15 Jan 2027,\n2.0,B,,1.2E+03,,1.0",
        "```yaml\n- {title: A, status: closed, hours: 90m, due: 1/15/2027, subtasks: [{title: B, hours: 1200}]}\n```",
    ],
)
def test_a_list_as_people_save_it_gives_the_same_tasks(ann, text):
    report = bring(ann, text, "tasks.yml" if text.startswith("`") else "tasks.csv")
    assert report.mended == []
    assert [
        (each.id, each.status, each.estimated_hours, str(each.due_date), each.parent) for each in report.imported
    ] == [
        ("TASK-001", "done", 1.5, "2027-01-15", None),
        ("TASK-002", "todo", 1200, "None", "TASK-001"),
    ]


def test_any_tangle_of_ids_and_links_leaves_a_valid_ledger(tmp_path, clock):
    for seed in range(25):
        rng = random.Random(seed)
        project = collab.Project(collab.init(tmp_path / f"{seed}.md").path, "@ann", clock=clock)
        project.add([{"title": "x"}, {"title": "y", "depends_on": ["x"]}, {"title": "z", "parent": "y"}])

        def id(rng=rng):
            return rng.choice(["", "TASK-", "ab-", "no good "]) + rng.choice(["1", "2", "3", "4", "5", "1.1", "4.2"])

        for round in range(2):
            tasks = [
                {"id": id(), "title": f"{round} {n}", "parent": id(), "depends_on": [id(), id()], "blocks": [id()]}
                for n in range(12)
            ]
            assert len(bring(project, tasks).imported) == 12
            assert bring(project, tasks).imported == []


def test_ai_collaboration_brings_every_kind(ann, tmp_path):
    def task(id, **more):
        return {"taskId": id, "title": f"Build {id}", "specification": "Spec", "status": "available"} | more

    questions = [{"questionId": "Q-1767000000000", "question": "Which?", "answer": "This.", "status": "answered"}]
    files = {
        "tasks.json": {
            "KAN-1": task("KAN-1", status="in_review", submissions=[{"summary": "In", "files": {"a.py": "x"}}]),
            "KAN-2": task("KAN-2", status="blocked", dependsOn=["KAN-1"], questions=questions),
            "KAN-3": task("KAN-3", status="needs_revision", reviews=[{"status": "needs_revision", "feedback": "No"}]),
        },
        "missions.json": {"MISSION-17": {"title": "Board", "tasks": ["KAN-1"], "constraints": ["Fast"]}},
        "project-plans.json": {
            "PLAN-17": {
                "title": "Plan",
                "currentPhase": 1,
                "phases": [
                    {"name": "Base", "tasks": ["Scaffold"]},
                    {"name": "Core", "tasks": [{"title": "Build KAN-3"}]},
                ],
            }
        },
        "tickets/tickets.json": {
            "bugs": {"BUG-0001": {"data": {"title": "Crash", "severity": "critical", "stepsToReproduce": ["Run"]}}},
            "enhancements": {"ENH-0002": {"status": "resolved", "data": {"title": "More", "priority": "wishlist"}}},
            "metadata": {"nextId": 3},
        },
        "project-state.json": {"architecture": {"decisions": ["Use SQLite"]}},
    }
    (tmp_path / "data/tickets").mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / "data" / name).write_text(json.dumps(content))
    report = ann.import_(tmp_path)
    assert (report.format, report.read, report.mended, ann.validate()) == ("ai-collab", 12, [], [])
    assert [get(ann, f"KAN-{n}").status for n in (1, 2, 3)] == ["review", "todo", "todo"]
    assert (get(ann, "KAN-1").mission, get(ann, "KAN-1").last("submitted").note) == ("MISSION-17", "In\nfiles: a.py")
    assert (get(ann, "KAN-3").phase, get(ann, "KAN-3").last("declined").note) == ("PHASE-002", "No")
    assert (get(ann, "PLAN-17").phases, get(ann, "PHASE-1").status) == (("PHASE-001", "PHASE-002"), "done")
    assert (get(ann, "Q-1767000000000").about, get(ann, "Q-1767000000000").answer) == ("KAN-2", "This.")
    assert (get(ann, "BUG-1").severity, get(ann, "BUG-1").steps) == ("critical", "Run")
    assert (get(ann, "ENH-2").priority, get(ann, "MEM-1").type) == ("lowest", "decision")
    assert ann.import_(tmp_path).imported == []


def test_one_bad_record_stops_all(ann):
    before = ann.path.read_bytes()
    with refused("too-large") as caught:
        bring(ann, [{"title": "Fine"}, {"title": "Huge", "description": "x" * 300_000}])
    assert caught.value.message.startswith("tasks.yml, task 2:")
    with refused("bad-value"):
        bring(ann, [{"title": "Pay", "needs_approval": "spend mony"}])
    assert ann.path.read_bytes() == before


def test_a_bot_registers_no_person(claude):
    report = bring(claude, TICK, "TICK.md")
    assert (report.agents, list(claude.ledger().agents)) == (["@builder"], ["@ann", "@builder"])
    assert "Left out @bob: only a person" in report.notes[0]


@pytest.mark.parametrize(
    "task",
    [
        {"status": "done", "needs_approval": "spend_money"},
        {"status": "in_progress", "claimed_by": "@claude", "parent": "TASK-001"},
        {"status": "done", "parent": "TASK-001"},
        {"status": "done", "review": "required"},
    ],
)
def test_a_bot_cannot_import_work_that_is_past_a_gate(ann, claude, task):
    ann.add("Deploy", needs_approval=["publish_or_deploy"])
    with refused("person-only"):
        bring(claude, [{"title": "Sly"} | task])
    assert len(bring(ann, [{"title": "Sly"} | task]).imported) == 1


def test_a_verdict_in_the_source_passes_no_review(gemini):
    history = "history: [{who: '@bob', action: submitted}, {who: '@ann', action: approved, ts: 2099-01-01}]"
    bring(gemini, f"### TASK-001 · Sly\n```yaml\nstatus: review\n{history}\n```", "TICK.md")
    with refused("own-work"):
        gemini.review("1", approve=True)
    assert get(gemini, "1").status == "review"


def test_the_command_counts_and_rehearses(path, tmp_path):
    (tmp_path / "t.csv").write_text("id,title,status\n1,A,done\n1,B\x1b[2J\n2,,todo\n")
    before = path.read_bytes()
    assert cli("import", "t.csv", "--dry-run", "--json").json["imported"] == 2
    assert path.read_bytes() == before
    assert cli("import", "t.csv").out.splitlines() == [
        "Fixed TASK-002: was TASK-001, an ID that is used twice.",
        "Read 3 from t.csv (CSV): imported 2, skipped 1.",
        "  imported 2 tasks: 1 todo, 1 done",
        "  skipped 1, a row with no title: t.csv:4",
    ]
    assert cli("import", "t.csv", "--from", "beads", "--json").json["error"]["code"] == "unreadable-source"
    assert cli("import", "missing.csv").code == 1


def test_only_init_creates_a_ledger(tmp_path):
    (tmp_path / "TODO.md").write_text("- [ ] A\n")
    for arguments in ((), ("--file", tmp_path / "COLLAB.md")):
        assert "only `init` creates one" in cli("import", "TODO.md", *arguments).err
    assert not (tmp_path / "COLLAB.md").exists()


def test_the_candidates_are_named_when_no_source_is(ann, tmp_path):
    ann.add("Ours")
    files = {"TASKS.md": "- [ ] A\n", "work.csv": "title\nB\n", "README.md": "# Shop\n", "package.json": '{"a": 1}'}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for refusal in (cli("import", "."), spawn_cli("import")):
        assert refusal.code == 1
        assert re.findall(r"\w+\.\w+", refusal.err) == ["TASKS.md", "work.csv"]


@pytest.mark.parametrize("flag", ["done", "completed", "isDone", "is_completed", "checked"])
def test_a_list_can_say_done_with_a_flag_in_any_format(ann, flag):
    lists = {
        "a.json": [{"title": "A", flag: True}, {"title": "B", flag: False}],
        "b.yml": f"- title: C\n  {flag}: true\n- title: D\n  {flag}: no\n",
        "c.csv": f"title,{flag}\nE,x\nF,\n",
    }
    for name, content in lists.items():
        assert [(task.status, task.fields) for task in bring(ann, content, name).imported] == [
            ("done", {}),
            ("todo", {}),
        ]


def test_a_flag_that_the_status_contradicts_is_kept(ann):
    (task,) = bring(ann, "title,status,done\nA,todo,yes\n", "t.csv").imported
    assert (task.status, task.fields) == ("todo", {"done": "yes"})


def test_finished_work_of_the_ledger_stands_for_a_ticked_box_but_not_for_an_open_one(ann):
    for task in ann.add([{"title": "Schema"}, {"title": "Update the dependencies"}]).records:
        ann.done(task.id)
    report = bring(ann, "- [x] Schema\n- [ ] Update the dependencies\n", "TODO.md")
    assert (ids(report), [each.subject for each in report.skipped]) == (["TASK-003"], ["TASK-001"])


def test_an_issue_of_another_repository_is_not_taken_for_ours_of_its_number(ann):
    def issue(repository, number, **more):
        return {"number": number, "title": "Work", "url": f"https://github.com/{repository}/issues/{number}", **more}

    links = {
        "blockedBy": {"nodes": [issue("acme/api", 1), issue("acme/shop", 2)]},
        "closedByPullRequestsReferences": [{"number": 9, "url": "https://github.com/acme/shop/pull/9"}],
    }
    bring(ann, [issue("acme/shop", 1), issue("acme/shop", 2), issue("acme/shop", 3, **links)], "issues.json")
    task = get(ann, "GH-3")
    assert task.depends_on == ("GH-2",)
    assert task.fields["blocked by elsewhere"] == "https://github.com/acme/api/issues/1"
    assert task.fields["closed by"] == "https://github.com/acme/shop/pull/9"


def test_a_jira_export_keeps_its_parents_links_comments_and_what_was_dropped(ann):
    rows = [
        "Summary,Issue key,Issue id,Status,Resolution,Parent id,Inward issue link (Blocks),Comment,Comment",
        "Epic,AB-1,10001,To Do,,,,,",
        "Piece,AB-2,10002,Done,Won't Do,10001,,01/Feb/26 10:00 AM;bob;Not now; later,Agreed",
        "Launch,AB-3,10003,Done,Fixed,,AB-1,,",
    ]
    report = bring(ann, "\n".join(rows), "jira.csv")
    _, piece, launch = report.imported
    assert (piece.status, piece.parent, launch.status, launch.depends_on) == ("cancelled", "AB-1", "done", ("AB-1",))
    comments = [(each.at.month, each.by, each.note) for each in piece.history if each.action == "commented"]
    assert comments == [(2, "@bob", "Not now; later"), (2, "@unknown", "Agreed")]
    assert not report.mended


def test_a_list_keeps_comments_and_children_and_counts_what_is_not_under_tasks(ann):
    comments = [{"author": "bob", "body": "Soon"}, {"body": "Why?", "mood": "cross"}]
    task = {"title": "A", "comments": comments, "Children": ["B"]}
    report = bring(ann, {"version": 1, "tasks": [task], "later": [{"title": "C"}]}, "list.json")
    first, second = report.imported
    notes = [(each.by, each.note) for each in first.history if each.action == "commented"]
    assert notes == [("@bob", "Soon"), ("@unknown", "body: Why?, mood: cross")]
    assert second.parent == first.id
    assert report.skipped == [("C", "under `later`, not under `tasks`")]


def test_task_masters_subtasks_of_subtasks_arrive(ann):
    deep = [{"id": 1, "title": "C"}, {"id": 2, "title": "D", "dependencies": [1]}]
    task = {"id": 1, "title": "A", "dependencies": [], "subtasks": [{"id": 1, "title": "B", "subtasks": deep}]}
    last = bring(ann, {"tasks": [task]}, "tasks.json").imported[-1]
    assert (last.id, last.parent, last.depends_on) == ("TASK-001.1.2", "TASK-001.1", ("TASK-001.1.1",))


def test_every_box_counts_and_only_plain_open_ones_are_handed_out(ann):
    report = bring(ann, "- [ ] A\n- [!] B\n- [?] C\n- [*] D\n- [ ] ~~E~~\n- [1] A footnote\n", "TODO.md")
    assert [task.status for task in report.imported] == ["todo", "todo", "backlog", "backlog", "cancelled"]


def test_standard_input_as_tick_takes_it(ann):
    assert spawn_cli("import", input="- title: Café\n").code == 0
    assert get(ann, "1").title == "Café"


def test_a_terminal_shows_progress(path, tmp_path):
    (tmp_path / "t.csv").write_text("title\nA")
    assert "Importing" in on_a_terminal("import", "t.csv")


def with_comments(*comments):
    return [{"id": 1, "title": "One", "status": "todo", "comments": list(comments)}]


def said(day, text):
    return {"author": "bob", "created_at": f"2026-12-{day:02}T10:00:00Z", "text": text}


def test_a_second_run_brings_new_comments_and_changes_nothing_else(ann, claude):
    bring(ann, with_comments(said(1, "First"), "Undated"))
    claude.claim("1")
    before = claude.done("1", note="Mine").record
    source = with_comments(said(1, "First, reworded"), "Undated", said(2, "Second"), "Undated", said(3, "Second"))
    assert "would add 3 new comments to records that were skipped: TASK-001" in report_text(
        bring(ann, source, dry_run=True), dry_run=True
    )
    report = bring(ann, source)
    assert (report.read, len(report.skipped), report.commented) == (1, 1, [("TASK-001", 3)])
    after = get(ann, "1")
    assert after.raw.startswith(before.raw)
    assert [(entry.by, entry.at.day, entry.note) for entry in after.history[-4:-2]] == [
        ("@bob", 2, "Second"),
        ("@bob", 3, "Second"),
    ]
    assert bring(ann, source).commented == []
    ann.undo()
    assert bring(ann, source).commented == report.commented


def test_new_comments_on_an_archived_record_are_reported(ann):
    bring(ann, with_comments())
    ann.done("1")
    ann.archive()
    report = bring(ann, with_comments(said(1, "Late")))
    assert (report.commented, "archived or broken: TASK-001" in report.notes[0]) == ([], True)


def notes_on(project, id):
    return [entry.note for entry in get(project, id).history if entry.action == "commented"]


def cut_out(path, pattern):
    hand_edit(path, re.search(pattern, path.read_text("utf-8"), re.S)[0], "")


@pytest.mark.parametrize("comment", [said, lambda _, text: text], ids=["dated", "undated"])
def test_a_comment_that_was_deleted_by_hand_stays_deleted(ann, path, comment):
    first, secret, later, last = map(comment, range(1, 5), ("First", "Secret", "Later", "Last"))
    bring(ann, with_comments(first, secret))
    cut_out(path, r"- [^\n]*Secret\n")
    report = bring(ann, with_comments(first, secret))
    assert (report.commented, report.notes) == ([], ["Comments that were deleted here stay deleted: TASK-001."])

    ann.comment("1", "Mine")
    assert bring(ann, with_comments(first, secret, later)).commented == [("TASK-001", 1)]
    cut_out(path, r"- [^\n]*Later\n")
    bring(ann, with_comments(first, secret, later, last))
    assert notes_on(ann, "1") == ["First", "Mine", "Last"]


def test_a_comment_that_replaces_another_in_the_source_is_new(ann):
    for text in ("Waiting", "Replied", "Shipped"):
        bring(ann, f"id,title,comment\n1,One,{text}", "tasks.csv")
    assert notes_on(ann, "1") == ["Waiting", "Replied", "Shipped"]


def test_a_task_that_was_deleted_by_hand_stays_deleted(ann, path):
    bring(ann, "- [ ] A\n- [ ] B\n", "TODO.md")
    cut_out(path, r"### TASK-001.*?(?=### )")
    report = bring(ann, "- [ ] A\n- [ ] B\n- [ ] C\n", "TODO.md")
    assert [each.title for each in report.imported] == ["C"]
    assert report.skipped[0] == ("TODO.md:1", "deleted from the ledger since an earlier import")


def test_an_import_that_was_cut_out_whole_can_be_made_again(ann, path):
    bring(ann, "- [ ] A\n- [ ] B\n", "TODO.md")
    bring(ann, "- [ ] C\n", "LATER.md")
    cut_out(path, r"### TASK-001.*?(?=### TASK-003)")
    assert [each.title for each in bring(ann, "- [ ] A\n", "TODO.md").imported] == ["A"]
    assert [each.title for each in bring(ann, "- [ ] A\n- [ ] B\n", "TODO.md").imported] == ["B"]


@pytest.mark.parametrize(
    ("columns", "cells", "status"),
    [
        ("Done", "2026-01-03", "done"),
        ("Done?", "31/01/2026", "done"),
        ("Done", "done", "done"),
        ("Done", "WAHR", "backlog"),
        ("Done", "-", "todo"),
        ("% Complete", "100%", "done"),
        ("% Complete", "40%", "in_progress"),
        ("% Complete", "0%", "todo"),
        ("Progress", "Completed", "done"),
        ("Progress", "Asked Bob", "todo"),
        ("Stage", "1", "todo"),
        ("Section/Column,Completed At", "Doing,2026-01-03", "done"),
        ("Section/Column,Completed At", "Doing,", "in_progress"),
        ("Status,Status Category", "Live,Done", "done"),
        ("Status,Status Category", "Needs grooming,To Do", "backlog"),
        ("Status,Closed At (UTC)", "Erledigt,2026-01-03 10:00:00", "done"),
        ("Status,Done", "Erledigt,TRUE", "done"),
        ("Status,Completed", "Open,2026-01-03", "todo"),
    ],
)
def test_finished_work_is_not_handed_out_however_a_sheet_says_so(ann, columns, cells, status):
    assert bring(ann, f"Title,{columns}\nA,{cells}", "tasks.csv").imported[0].status == status


def test_a_jira_comment_is_signed_with_the_name_of_its_account(ann):
    rows = [
        "Summary,Issue key,Issue id,Assignee,Assignee Id,Custom field (Acceptance Criteria),Comment",
        "A,AB-1,10001,,,It runs,01/Feb/26 10:00 AM;557058:f5;Soon",
        "B,AB-2,10002,Ann,557058:f5,,",
    ]
    task = bring(ann, "\n".join(rows), "jira.csv").imported[0]
    assert (task.last("commented").by, task.criteria[0].text, ann.validate()) == ("@ann", "It runs", [])


def test_two_addresses_stay_two_people(ann):
    rows = ["title,assignee", "A,alex@example.com", "B,Alex@example.org", "C,kim@example.com", "D,Kim@Example.com"]
    tasks = bring(ann, "\n".join(rows), "tasks.csv").imported
    assert [task.assigned_to for task in tasks] == ["@alex-example.com", "@alex-example.org", "@kim", "@kim"]
