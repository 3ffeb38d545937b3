"""`undo` takes back one write or hand edit, and nothing that others have done since."""

import pytest

from support import cli, errors, git, hand_edit, refused, write_ledger
from support.ledger_in_git import Editor, commit, notes, record, titles, undo_number

WRITES = {
    "claim": lambda it: it.claim("1"),
    "comment": lambda it: it.comment("1", "Two\nlines"),
    "edit": lambda it: it.edit("1", title="First", tags=["db"], description="Words", add_criteria=["works"]),
    "done": lambda it: it.done("1"),
    "cancel": lambda it: it.edit("1", status="cancelled"),
    "add": lambda it: it.add(tasks=[{"title": "Four"}, {"title": "Five", "depends_on": ["1"]}]),
    "delete": lambda it: it.delete("2"),
    "register": lambda it: it.register("@qa", roles=["qa_engineer"]),
    "pause": lambda it: it.pause(),
}


@pytest.fixture
def path(path_in_git):
    return path_in_git


def state(project):
    ledger = project.status().ledger
    return {key: each.values() for key, each in ledger.records.items()}, ledger.agents, ledger.settings


@pytest.mark.parametrize("write", WRITES)
def test_undo_reverts_a_write_and_outlives_a_reset(repo, ann, write):
    before = state(ann)
    WRITES[write](ann)
    after = ann.path.read_bytes()
    assert ann.undo(dry_run=True).summary.startswith("Would undo")
    assert ann.path.read_bytes() == after

    ann.undo()
    assert (state(ann), notes(ann, "1"), errors(ann)) == (before, [], [])
    assert not ann.ledger().tombstones.keys() & ann.ledger().records.keys()
    git(repo, "reset", "--hard")
    assert state(ann) == before
    ann.path.write_bytes(after)
    assert state(ann) == before


def test_undo_reverts_nobody_elses_write_and_steps_back_one_by_one(ann, claude, codex, clock):
    claude.claim("1")
    claude.comment("1", "Mine")
    codex.claim("2")
    clock.advance(hours=1)
    claude.renew()
    assert [each.what for each in claude.undoable()] == ["comment of TASK-001", "claim of TASK-001"]
    claude.undo()
    assert (notes(ann, "1"), record(ann, "1").holder) == ([], "@claude")
    claude.undo()
    assert (record(ann, "1").status, record(ann, "1").lease, record(ann, "2").holder) == ("todo", None, "@codex")
    with refused("nothing-to-undo"):
        claude.undo()


def test_what_followed_by_itself_is_not_undone(path, ann, claude, codex, clock):
    codex.claim("2")
    clock.advance(hours=3)
    hand_edit(path, "## Tasks\n", "## Tasks\n\n- [ ] Jotted\n")
    claude.claim("2")
    claude.undo()
    assert (record(ann, "2").status, ann.ledger().find("4").title) == ("todo", "Jotted")


def test_an_undone_task_leaves_its_id_spent(ann):
    ann.add("Four")
    ann.undo()
    assert ann.add("Five").record.id == "TASK-005"


BUILDING = {
    "a comment": (lambda it: it.claim("1"), lambda it: it.comment("1", "Seen")),
    "a claim": (lambda it: it.add("Four"), lambda it: it.claim("4")),
    "a dependency": (lambda it: it.add("Four"), lambda it: it.edit("2", depends_on=["4"])),
    "freed work": (lambda it: it.done("1"), lambda it: it.claim("3")),
    "finished work": (lambda it: it.done("1"), lambda it: it.done("3")),
    "a hand edit": (lambda it: it.edit("1", priority="low"), lambda it: hand_edit(it.path, "low", "high")),
    "a deletion": (lambda it: it.edit("3", depends_on=[]), lambda it: it.delete("1")),
}


@pytest.mark.parametrize("case", BUILDING)
def test_undo_is_refused_if_others_have_built_on_the_write(ann, claude, codex, case):
    ann.edit("3", depends_on=["1"])
    write, build = BUILDING[case]
    claude.show("3")
    write(claude)
    build(codex)
    before = ann.path.read_bytes()
    with refused("built-on"):
        claude.undo()
    with refused("person-only"):
        claude.undo(force=True)
    assert ann.path.read_bytes() == before


def test_a_forced_undo_keeps_what_came_later(ann, claude):
    ann.edit("1", priority="low", tags=["db"])
    claude.edit("1", priority="high", note="Urgent after all")
    ann.undo(force=True)
    task = record(ann, "1")
    assert (task.priority, task.tags, task.last("edited").by) == ("high", (), "@claude")


def test_undo_closes_no_circle(ann, claude):
    ann.edit("1", depends_on=["2"])
    ann.edit("1", depends_on=[])
    claude.edit("2", depends_on=["1"])
    with refused("cycle"):
        ann.undo()


GATES = {
    "approval": lambda it: it.edit("1", needs_approval=["spend_money"]),
    "review": lambda it: it.edit("1", review="required"),
    "criteria": lambda it: it.edit("1", add_criteria=["works"]),
    "sensitive task": lambda it: it.add("Deploy", needs_approval=["publish_or_deploy"]),
    "roles": lambda it: it.register("@claude", roles=["qa_engineer"]),
}


@pytest.mark.parametrize("gate", GATES)
def test_a_bot_cannot_lower_a_gate_by_undoing_it(claude, gate):
    GATES[gate](claude)
    with refused("person-only"):
        claude.undo()


def test_a_bot_cannot_take_work_back_while_the_team_is_paused(ann, claude):
    claude.claim("1")
    claude.release("1")
    ann.pause()
    with refused("team-paused"):
        claude.undo()


def test_a_verdict_that_is_undone_no_longer_counts(ann, claude, gemini):
    ann.edit("1", review="required")
    claude.done("1")
    gemini.review("1", approve=True)
    gemini.undo()
    claude.comment("2", "Another write")
    assert record(ann, "1").status == "review"


def test_undoing_a_claim_does_not_let_its_holder_review_the_task(ann, codex):
    ann.register("@both", roles=["developer", "cto"])
    ann.edit("1", review="required")
    both = ann.acting_as("@both")
    both.claim("1")
    both.undo()
    codex.done("1")
    with refused("own-work"):
        both.review("1", approve=True)


def test_a_rejection_cannot_be_undone_from_an_agents_shell(ann, monkeypatch):
    ann.edit("1", needs_approval=["spend_money"])
    ann.approve("1")
    ann.reject("1")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert cli("undo", "@ann", "--json").json["error"]["code"] == "agent-shell"


def test_a_person_takes_a_restore_back(path, ann, claude):
    claude.claim("1")
    claude.add("Four")
    Editor(path).cut("TASK-004").save()
    restore = ann.undoable()[0]
    assert [each.verb for each in claude.undoable()] == ["add", "claim"]

    assert ann.undo(restore.number).summary == "Undid the restore of TASK-004."
    hand_edit(path, "· Two", "· Second")
    assert (list(titles(ann).values()), record(ann, "1").holder) == (["One", "Second", "Three"], "@claude")


def test_taking_back_a_restore_gives_the_saved_records_again(path, ann, claude):
    editor = Editor(path)
    claude.claim("1")
    claude.delete("2")
    claude.add("The agent's")
    editor.text += "\n### TASK-004 · The person's\n\n- status: todo\n"
    editor.save()
    ann.status()
    ann.undo(undo_number(" ".join(ann.news())))
    assert sorted(titles(ann).values()) == ["One", "The person's", "Three", "Two"]
    assert (record(ann, "1").holder, errors(ann)) == (None, [])


def test_a_write_is_undone_whichever_branch_is_checked_out(repo, ann):
    ann.comment("2", "On main")
    commit(repo)
    git(repo, "switch", "-c", "side")
    ann.comment("1", "On the side")
    commit(repo)
    git(repo, "switch", "main")
    assert ann.undo().summary == "Undid the comment of TASK-001."
    git(repo, "checkout", "--", ".")
    git(repo, "merge", "side")
    assert (notes(ann, "1"), notes(ann, "2")) == ([], ["On main"])


HAND_EDITS = {
    "field": lambda editor: editor.type("- status: todo", "- status: backlog\n- priority: low"),
    "prose": lambda editor: editor.type("Edit it freely", "Our own words. Edit it freely"),
    "setting": lambda editor: editor.type("collab: 1\n", "collab: 1\npaused: yes\n"),
    "agent": lambda editor: editor.type("| owner | |", "| owner | design |"),
    "new task": lambda editor: editor.type("## Tasks\n", "## Tasks\n\n- [ ] Four\n"),
    "cut": lambda editor: editor.cut("TASK-001"),
}


@pytest.mark.parametrize("edit", HAND_EDITS)
def test_a_person_undoes_a_hand_edit_and_later_writes_stay(repo, path, ann, claude, edit):
    before = state(ann)
    HAND_EDITS[edit](Editor(path)).save()
    claude.comment("3", "Later")
    assert [each.verb for each in claude.undoable()] == ["comment"]
    assert ann.undo().summary.startswith("Undid the hand edit")
    assert (state(ann), notes(ann, "3"), errors(ann)) == (before, ["Later"], [])
    assert "Our own words" not in path.read_text("utf-8")
    assert cli("validate", "--base", "main").code == 0


def test_a_hand_edit_that_was_built_on_is_undone_only_by_force(path, ann, claude):
    hand_edit(path, "· One", "· First")
    claude.claim("1")
    with refused("built-on"):
        ann.undo()
    ann.undo(force=True)
    assert (record(ann, "1").title, record(ann, "1").holder) == ("One", "@claude")


def test_no_hand_edit_is_undone_from_an_agents_shell(path, ann, monkeypatch):
    hand_edit(path, "collab: 1\n", "collab: 1\npaused: yes\n")
    monkeypatch.setenv("AI_AGENT", "1")
    assert cli("undo", "@ann", "--json").json["error"]["code"] == "agent-shell"


def test_the_command_with_ticks_flags(ann, claude):
    claude.claim("1")
    claude.comment("2", "Later")
    listed = cli("undo", "-l", "@claude", "--json").json
    assert [(each["verb"], each["ids"]) for each in listed] == [("comment", ["TASK-002"]), ("claim", ["TASK-001"])]
    assert cli("undo", "--dry-run", "--as", "@claude").out == "Would undo the comment of TASK-002.\n"
    assert cli("undo", listed[1]["number"], "@claude").out == "Undid the claim of TASK-001.\n"
    assert cli("undo", "TASK-001").code == cli("undo", "-b", "1").code == 2
    assert notes(ann, "2") == ["Later"]


@pytest.mark.parametrize("committed", [False, True])
def test_an_import_that_was_undone_and_repeated_outlives_a_reset(repo, tmp_path, ann, claude, committed):
    (source := tmp_path / "tasks.yml").write_text("- title: Imported")
    for command in (["import", source], ["undo"]):
        assert cli(*command).code == 0
    if committed:
        commit(repo)
    assert cli("import", source).code == 0
    git(repo, "reset", "--hard")
    assert list(titles(ann).values()) == ["One", "Two", "Three", "Imported"]


ORDERED_BY_HAND = """
    ## Tasks

    ### TASK-001 · One
    - status: todo

    ### TASK-004 · Four
    - status: todo

    **History**

    - 2027-01-01T09:00:00Z @ann created (aaaaaaaa)

    The rest can wait.

    ### TASK-002 · Two
    - status: todo

    ### TASK-003 · Three
    - status: todo

    ## Sprint 3: the end

    ### TASK-005 · Five
    - status: todo

    ### TASK-006 · Six
    - status: todo
    """


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("id", "123456")
def test_undoing_a_deletion_puts_the_task_back_where_it_stood(id, newline, ann, path):
    def outline():
        return [line for line in path.read_bytes().split(newline) if line.startswith((b"## S", b"###", b"The"))]

    ann.location.journal.unlink()
    write_ledger(path, ORDERED_BY_HAND)
    path.write_bytes(path.read_bytes().replace(b"\n", newline))
    before = outline()
    ann.delete(id)
    ann.undo()
    assert (outline(), errors(ann)) == (before, [])
