"""Reading what people type, keeping it, and naming damage."""

import difflib

import pytest

from collab import Ledger, Task
from collab.format.unreadable import _CHUNK_BYTES

from support import errors, hand_edit, refused, write_ledger

CLEAN = """\
---
collab: 1
project: Kanban
---

## Tasks

### TASK-001 · Connect

- status: done

### TASK-003 · Plan

- status: done

### TASK-002 · Create tables

- status: in_progress
- priority: high
- tags: backend, db
- depends on: TASK-001, TASK-003
- claimed by: @claude
- lease until: 2027-01-02T11:00:00Z
- Sprint: 3

Users and projects.

**Acceptance**

- [x] migrations run
- [ ] keys are indexed

**History**

- 2027-01-02T08:14:03Z @gemini created (k7f3q2xd)
- 2027-01-02T08:20:12Z @claude commented: Users are in.
  > Projects follow.
"""

TYPED = {
    "colon": [(" · ", ": ")],
    "dash": [(" · ", " - ")],
    "long dash": [(" · ", " — ")],
    "space": [(" · ", " ")],
    "stars": [("\n- ", "\n* ")],
    "pluses": [("\n- ", "\n+ ")],
    "bold keys": [("- status:", "- **Status**:"), ("- priority:", "- **Priority:**")],
    "no bullets": [("- status:", "**Status:**"), ("- priority:", "Priority:")],
    "key spellings": [("depends on", "Depends-On"), ("claimed by", "claimed_by")],
    "status words": [("in_progress", "In Progress"), ("done", "DONE"), ("high", "2")],
    "spaced IDs": [("TASK-001, TASK-003", "TASK-001 TASK-003")],
    "nested list": [(" backend, db", "\n  - backend\n  - db")],
    "repeated list": [("TASK-001, TASK-003", "TASK-001\n- depends on: TASK-003")],
    "bracketed list": [("backend, db", "[backend, db]")],
    "blank lines": [("\n- priority", "\n\n\n- priority"), ("\n- 2027-01-02T08:20", "\n\n- 2027-01-02T08:20")],
    "no blank lines": [("\n\n", "\n")],
    "trailing spaces": [("\n", "  \n"), ("in.  ", "in.")],
    "no at": [("@", "")],
    "crlf": [("\n", "\r\n")],
    "bom": [("---\ncollab", "\ufeff---\ncollab")],
    "no front matter": [("---\ncollab: 1\nproject: Kanban\n---\n\n", "")],
    "no final newline": [("follow.\n", "follow.")],
    "other section": [("## Tasks", "## Sprint 3")],
    "label spellings": [("**Acceptance**", "#### Acceptance criteria"), ("**History**", "**history:**")],
    "closing hashes": [("Create tables", "Create tables ###")],
    "rules between": [("\n### ", "\n---\n\n### ")],
    "no-break space": [("- status: ", "- status:\xa0"), (" · ", "\xa0·\xa0")],
}


def retyped(name):
    text = CLEAN
    for old, new in TYPED[name]:
        assert old in text
        text = text.replace(old, new)
    return text.encode()


def meaning(data):
    return [(each.id, each.values(), each.history) for each in Ledger.parse(data).records.values()]


@pytest.mark.parametrize("name", TYPED)
def test_a_file_as_people_type_it_means_the_same(name):
    assert meaning(retyped(name)) == meaning(CLEAN.encode())


@pytest.mark.parametrize("name", TYPED)
def test_an_edit_changes_one_value_and_adds_one_line(name, path, ann):
    path.write_bytes(before := retyped(name))
    ann.edit("2", priority="lowest")
    diff = list(difflib.ndiff(before.decode().splitlines(), path.read_bytes().decode().splitlines()))
    removed, added = ([line[2:] for line in diff if line[0] == sign] for sign in "-+")
    assert len(removed) == 1
    assert [added[0].strip(), added[1][2:]] == [
        removed[0].strip().replace("high", "lowest").replace("2", "lowest"),
        "2027-01-02T09:00:00Z @ann edited priority",
    ]
    assert len(added) == 2


def test_new_text_takes_the_line_ends_of_the_file(path, ann, claude):
    path.write_bytes(retyped("crlf"))
    ann.add("New", description="a\nb")
    ann.register("@codex")
    ann.pause()
    ann.delete("4")
    claude.comment("1", "x\ny")
    assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")


def test_one_claim_changes_at_most_six_lines(repo):
    import collab

    project = collab.Project(agent="@claude")
    project.add([{"title": "One"}, {"title": "Two"}])
    before = project.path.read_text("utf-8").splitlines()
    project.claim("1")
    assert sum(line[0] in "+-" for line in difflib.ndiff(before, project.path.read_text("utf-8").splitlines())) <= 6


def test_tasks_typed_without_an_id_get_one_at_the_next_write(path, ann):
    write_ledger(
        path,
        """
        ## Tasks

        - [ ] Buy milk
          - [ ] whole
        - [x] Wake up

        Some prose.

        ### TASK-007 · Old

        ### UTF-8 handling

        Only text.

        ### Fix the login
        - priority: high

        ### Notes

        - idea: more prose
        """,
    )
    before = path.read_bytes()
    seen = [(task.id, task.title, task.status) for task in ann.list().records]
    assert path.read_bytes() == before
    ann.comment("7", "Hello")
    assert (
        sorted(seen)
        == sorted((task.id, task.title, task.status) for task in ann.ledger().records.values())
        == [
            ("TASK-007", "Old", "todo"),
            ("TASK-008", "Buy milk", "todo"),
            ("TASK-009", "Wake up", "done"),
            ("TASK-010", "Fix the login", "todo"),
        ]
    )
    assert ann.show("8").record.criteria == (("whole", False),)
    for prose in (
        "## Tasks\n\nSome prose.\n",
        "### UTF-8 handling\n\nOnly text.\n",
        "### Notes\n\n- idea: more prose\n",
    ):
        assert prose in path.read_text("utf-8")


def test_fences_and_comments_hold_no_records(path, ann):
    write_ledger(
        path, "```\n### TASK-004 · Example\n- status: todo\n```\n\n<!--\n### TASK-005 · Out\n- status: todo\n-->\n"
    )
    assert ann.list().records == []
    assert [(problem.code, problem.line) for problem in ann.validate()] == [("hidden-record", 2), ("hidden-record", 7)]
    assert ann.add("New").record.id == "TASK-006"


@pytest.mark.parametrize("status", ["todo", "done"])
def test_a_typed_status_wins_over_a_leftover_claim(status, path, ann, claude):
    ann.add("One")
    claude.claim("1")
    hand_edit(path, "in_progress", status)
    assert ann.show("1").record.holder is None
    assert bool(ann.acting_as("@codex").next().record) == (status == "todo")


@pytest.mark.parametrize(
    ("old", "new", "code", "line"),
    [
        ("- status: done", "- status: finito", "bad-status", 10),
        ("- status: done", "- status: done\n- status: todo", "repeated-field", 11),
        ("- status: done", "Prose first.\n\n- status: done", "misplaced-field", 12),
        ("TASK-003 · Plan", "task-1 · Plan", "duplicate-id", 12),
    ],
)
def test_a_broken_record_is_named_and_blocks_its_dependants_only(old, new, code, line, path, ann, codex):
    path.write_bytes(damaged := CLEAN.replace(old, new, 1).encode())
    assert (code, line) in [(problem.code, problem.line) for problem in errors(ann)]
    with refused(code):
        ann.comment("1", "x")
    after, _ = ann.add([{"title": "After", "depends_on": "1"}, {"title": "Free"}]).records
    assert codex.next().record.title == "Free"
    with refused("broken-dependency"):
        codex.claim(after.id)
    assert path.read_bytes().startswith(damaged)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "empty-file"),
        (CLEAN.encode("latin-1"), "not-utf8"),
        (CLEAN.encode("utf-16"), "not-utf8"),
        (CLEAN.replace("\n", "\r").encode(), "bad-line-ends"),
        (CLEAN.replace("### TASK-003", "\x1b[1m### TASK-003").encode(), "colour-codes"),
        (CLEAN.replace("collab: 1", "collab: 2").encode(), "newer-format"),
        (CLEAN.replace("project: Kanban", "project: [Kanban").encode(), "bad-front-matter"),
        (CLEAN.replace("Kanban\n---", "Kanban").encode(), "bad-front-matter"),
        (CLEAN.replace("project: Kanban", "review: requird").encode(), "bad-setting"),
        (CLEAN.replace("- priority", "<<<<<<< HEAD\n- priority").encode(), "conflict-marker"),
        (CLEAN.replace("## Tasks", "```\n## Tasks").encode(), "open-fence"),
        (CLEAN.replace("## Tasks", "<!-- oops\n## Tasks").encode(), "open-fence"),
        (CLEAN.replace("## Tasks", "```py\n## Tasks").replace("Users and", "```js\nx\n```\n").encode(), "open-fence"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_of_unknown_extent_refuses_writes(data, code, path, ann):
    path.write_bytes(data)
    with refused(code):
        ann.add("New")
    assert errors(ann)[0].code == code
    assert path.read_bytes() == data


def test_nothing_is_written_into_a_fence_that_is_still_open(path, ann):
    write_ledger(path, "### TASK-001 · One\n\n### TASK-002 · Two\n\n```\ncode\n")
    ann.comment("1", "Fine")
    for write in (lambda: ann.add("Three"), lambda: ann.comment("2", "Hidden")):
        with refused("open-fence"):
            write()


def test_validate_reports_every_problem_in_one_pass(path, ann):
    write_ledger(
        path,
        """
        ### TASK-001 · One
        - depends on: TASK-002, TASK-099
        - priorty: high
        - due: soon

        ### TASK-002 · Two
        - depends on: 1

        Prose.

        - tags: late

        **History**
        - yesterday I began

        ## TASK-003 · Wrong level
        """,
    )
    assert [(problem.line, problem.code, problem.severity) for problem in ann.validate()] == [
        (1, "cycle", "error"),
        (2, "unknown-dependency", "error"),
        (3, "near-miss", "warning"),
        (4, "bad-value", "warning"),
        (11, "misplaced-field", "warning"),
        (14, "bad-history", "warning"),
        (16, "near-miss", "warning"),
    ]


def test_deleting_a_task_keeps_the_prose_below_it(path, ann):
    ann.add("One")
    hand_edit(path, "## History", "A thought of Ann's.\n\n## History")
    ann.delete("1")
    assert "## Tasks\n\nA thought of Ann's.\n\n## History" in path.read_text("utf-8")


def test_the_agents_table_keeps_its_own_columns(path, ann):
    write_ledger(
        path, "## Agents\n\nRole | Name | Desk | Type\n---|---|---|---\nowner | Ann | 4b | Human\n\nCall us.\n"
    )
    ann.register("@codex", capabilities=["sql"])
    assert [(each.name, each.type, each.capabilities) for each in ann.agents()] == [
        ("@ann", "human", ()),
        ("@codex", "bot", ("sql",)),
    ]
    assert "owner | Ann | 4b | Human" in path.read_text("utf-8")
    assert "| sql |\n\nCall us." in path.read_text("utf-8")


def test_input_past_a_limit_is_refused(path, ann):
    with refused("too-large"):
        ann.add("Long", description="x" * (256 * 1024 + 1))
    with refused("bad-batch"):
        ann.add([{"title": "x"}] * 20_001)
    with path.open("r+b") as file:
        file.truncate(64 * 1024 * 1024 + 1)
    with refused("too-large"):
        ann.list()


@pytest.mark.parametrize("heading", ["## Background", "### Steps", "# One\n\ntext\n\n### Two"])
def test_a_heading_typed_into_a_description_does_not_cut_the_task(heading, path, ann, claude):
    ann.add([{"title": "One", "description": "Text", "criteria": ["met"]}, {"title": "Two", "id": "BUG-7"}])
    hand_edit(path, "Text", f"Text\n\n{heading}\n\nWhy.")
    assert ann.show("1").record.description == f"Text\n\n{heading}\n\nWhy."
    with refused("criteria-unmet"):
        claude.done("1")
    claude.done("1", check="all")
    assert path.read_text("utf-8").count("**History**") == 2
    assert [task.id for task in Ledger.parse(path.read_bytes()).of_kind(Task)] == ["TASK-001", "BUG-7"]


def test_a_task_that_is_struck_out_is_not_handed_out(path, ann, claude):
    ann.add("One")
    hand_edit(path, "TASK-001 · One", "~~TASK-001 · One~~")
    assert claude.next().record is None
    assert [problem.code for problem in ann.validate()] == ["struck-out"]


def test_a_description_that_a_person_quoted_keeps_its_quote(path, ann):
    write_ledger(path, "### TASK-001 · One\n\n> The customer says:\n> it is slow.\n")
    assert ann.show("1").record.description == "> The customer says:\n> it is slow."


def test_a_stray_history_is_not_joined_to_a_record_of_another_section():
    text = b"### PLAN-001 \xc2\xb7 Plan\n\n## Tasks\n\n**History**\n\n- 2027-01-02T09:00:00Z @ann created (abcdefgh)\n"
    assert Ledger.parse(text).find("PLAN-001").history == ()


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_a_conflict_marker_counts_with_or_without_a_final_line_end(end):
    assert [problem.code for problem in Ledger.parse(b"Text\n<<<<<<<" + end).document.damage] == ["conflict-marker"]


@pytest.mark.parametrize("padding", range(_CHUNK_BYTES - 4, _CHUNK_BYTES + 1))
def test_utf8_is_checked_across_the_pieces_of_a_large_file(padding):
    data = b"x" * padding + "🙂\nmore\n".encode()
    assert not Ledger.parse(data).document.damage
    assert [problem[:2] for problem in Ledger.parse(data + b"\xf0\x9f").document.damage] == [(3, "not-utf8")]
