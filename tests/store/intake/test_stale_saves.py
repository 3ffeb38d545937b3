"""A save from an editor's old buffer keeps both the person's edit and the writes since."""

import pytest

import collab

from support import cli, errors, git, hand_edit
from support.ledger_in_git import Editor, commit, notes, record, titles, undo_number


@pytest.mark.parametrize("by_rename", [False, True])
def test_a_stale_save_keeps_both_sides_also_twice(path, ann, claude, by_rename):
    editor = Editor(path, by_rename)
    claude.claim("1")
    claude.comment("1", "Half way")
    claude.add("Four")
    editor.type("· One", "· First").type("Edit it freely", "Our own words. Edit it freely").save()

    assert titles(ann) == {"TASK-001": "First", "TASK-002": "Two", "TASK-003": "Three", "TASK-004": "Four"}
    assert (record(ann, "1").holder, notes(ann, "1")) == ("@claude", ["Half way"])
    (told,) = ann.news()
    assert "lacked newer changes to TASK-001, TASK-004. They are kept" in told

    claude.done("1")
    editor.type("· First", "· The first").type("· Two", "· Second").save()

    assert list(titles(ann).values()) == ["The first", "Second", "Three", "Four"]
    assert (record(ann, "1").status, notes(ann, "1")) == ("done", ["Half way"])
    assert "Our own words." in path.read_text("utf-8")
    assert not errors(ann)


def test_an_unedited_stale_save_gives_back_the_same_bytes(path, ann, claude):
    editor = Editor(path)
    claude.claim("2")
    claude.add("Four", description="Lines\n\n- and a list")
    written = path.read_bytes()
    editor.save()
    ann.status()
    assert path.read_bytes() == written


def test_the_persons_value_wins_a_clash_and_the_other_stays_in_the_history(path, ann, claude):
    editor = Editor(path)
    claude.edit("1", priority="low", tags=["db"])
    editor.type("- status: todo", "- status: todo\n- priority: urgent").save()
    task = record(ann, "1")
    assert (task.priority, task.tags, task.last("overruled").note) == ("urgent", ("db",), "low")


def test_an_edit_taken_back_before_the_second_save_stays_taken_back(path, ann, claude):
    editor = Editor(path)
    claude.comment("1", "First")
    editor.type("· One", "· Mistake").save()
    claude.comment("1", "Second")
    editor.type("· Mistake", "· One").save()
    assert (record(ann, "1").title, notes(ann, "1")) == ("One", ["First", "Second"])


def test_typing_what_an_agent_also_did_is_no_proof_of_a_current_copy(path, ann, claude):
    editor = Editor(path)
    claude.add("Four")
    claude.done("1")
    editor.type("- status: todo", "- status: done").save()
    assert "TASK-004" in titles(ann)


def test_agents_settings_deletions_and_renewals_come_back(path, ann, claude, clock):
    claude.claim("1")
    editor = Editor(path)
    ann.register("@qa", roles=["qa_engineer"])
    ann.delete("3")
    ann.pause()
    clock.advance(hours=1)
    lease = claude.renew().record.lease
    editor.type("project: Kanban", "project: Board").type("| owner | |", "| owner | design |").save()

    ledger = ann.status().ledger
    assert (ledger.settings.paused, ledger.settings.project) == (True, "Board")
    assert (ledger.agents["@qa"].roles, ledger.agents["@ann"].capabilities) == (("qa_engineer",), ("design",))
    assert ("TASK-003" in ledger.records, "TASK-003" in ledger.tombstones) == (False, True)
    assert ledger.find("1").lease == lease


def test_a_renewal_alone_comes_back(path, ann, claude, clock):
    claude.claim("1")
    editor = Editor(path)
    clock.advance(hours=1)
    lease = claude.renew().record.lease
    editor.save()
    assert record(ann, "1").lease == lease


def test_a_record_that_the_person_edited_outlives_its_deletion(path, ann, claude):
    editor = Editor(path)
    claude.delete("3")
    editor.type("· Three", "· Still wanted").save()
    assert titles(ann)["TASK-003"] == "Still wanted"


def test_two_records_with_one_id_are_both_kept_also_twice(path, ann, claude):
    editor = Editor(path)
    claude.add("The agent's")
    editor.text += "\n### TASK-004 · The person's\n\n- status: todo\n"
    editor.type("- status: todo", "- status: todo\n- depends on: TASK-004").save()

    assert record(ann, "1").depends_on == ("TASK-005",)
    assert "TASK-004 is now TASK-005" in ann.news()[0]
    claude.claim("5")
    editor.type("The person's", "Ann's").save()

    assert list(titles(ann).items())[3:] in (
        [("TASK-004", "The agent's"), ("TASK-005", "Ann's")],
        [("TASK-005", "Ann's"), ("TASK-004", "The agent's")],
    )
    assert (record(ann, "5").holder, record(ann, "1").depends_on) == ("@claude", ("TASK-005",))
    assert not errors(ann)


@pytest.mark.parametrize("typed", ["- [ ] Jotted", "### Jotted\n\n- priority: high"])
def test_a_task_typed_without_an_id_is_adopted_once_however_often_it_is_saved(path, ann, claude, typed):
    editor = Editor(path).type("## Tasks\n", f"## Tasks\n\n{typed}\n").save()
    claude.claim("4")
    editor.type("· One", "· First").save()
    claude.comment("2", "Seen")
    assert sorted(titles(ann).values()) == ["First", "Jotted", "Three", "Two"]
    assert record(ann, "4").holder == "@claude"


def test_a_stale_save_with_other_line_ends(path, ann, claude):
    editor = Editor(path)
    claude.claim("1")
    claude.add("Four")
    editor.text = "\ufeff" + editor.text.replace("\n", "\r\n")
    editor.save()
    assert (record(ann, "1").holder, len(titles(ann))) == ("@claude", 4)
    assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")


def test_a_stale_save_over_committed_writes_is_restored_even_if_it_is_committed_too(repo, path, ann, claude):
    editor = Editor(path)
    claude.claim("1")
    commit(repo)
    editor.save()
    commit(repo)
    assert record(ann, "1").holder == "@claude"


def test_a_save_from_before_a_pull_does_not_take_out_what_was_pulled(tmp_path, repo, path, ann, claude):
    editor = Editor(path)
    git(tmp_path, "clone", repo, "other")
    cli("add", "Pulled", "--file", tmp_path / "other")
    commit(tmp_path / "other")
    git(repo, "pull", tmp_path / "other", "main")
    hand_edit(path, "· Two", "· Second")
    claude.comment("3", "Updated")
    assert (list(titles(ann).values()), ann.news()) == (["One", "Second", "Three", "Pulled"], [])

    editor.type("· One", "· First").save()
    assert (list(titles(ann).values()), notes(ann, "3")) == (["First", "Second", "Three", "Pulled"], ["Updated"])


HAND_EDITS = {
    "title": lambda editor: editor.type("· One", "· First"),
    "status": lambda editor: editor.type("in_progress", "todo"),
    "claim": lambda editor: editor.type("- claimed by: @claude\n", ""),
    "lease": lambda editor: editor.type("lease until: 2027-01-02T1", "lease until: 2027-01-02T0"),
    "newest note": lambda editor: editor.type("Hlaf way", "Half way"),
    "older note": lambda editor: editor.type("- 2027-01-02T09:00:00Z @claude commented: Begun\n", ""),
    "ID": lambda editor: editor.type("TASK-001", "KAN-001"),
    "bullets": lambda editor: setattr(editor, "text", editor.text.replace("\n- ", "\n* ")),
    "line ends": lambda editor: setattr(editor, "text", editor.text.replace("\n", "\r\n")),
    "setting": lambda editor: editor.type("project: Kanban", "project: Board"),
    "agent": lambda editor: editor.type("| @qa | bot | developer | |\n", ""),
}


@pytest.mark.parametrize("renewed", [False, True])
@pytest.mark.parametrize("edit", HAND_EDITS)
def test_a_hand_edit_of_a_current_copy_stands(path, ann, claude, clock, edit, renewed):
    ann.register("@qa")
    claude.claim("1")
    claude.comment("1", "Begun")
    claude.comment("1", "Hlaf way")
    if renewed:
        clock.advance(minutes=30)
        claude.renew()
    editor = Editor(path)
    HAND_EDITS[edit](editor)
    editor.save()
    ann.status()
    assert (path.read_bytes().decode(), ann.news()) == (editor.text, [])


@pytest.mark.parametrize("id", ["TASK-001", "TASK-002", "TASK-003"])
@pytest.mark.parametrize("together", [False, True])
def test_a_record_that_is_cut_out_gets_a_tombstone(repo, path, ann, clock, id, together):
    if not together:
        collab.init(force=True)
        for title in ("One", "Two", "Three", "Four"):
            clock.advance(seconds=1)
            ann.add(title)
    Editor(path).cut(id).save()
    ledger = ann.ledger()
    assert (id in ledger.records, ledger.tombstones[id].note, ann.news()) == (False, "by hand", [])
    git(repo, "reset", "--hard")
    assert id not in titles(ann)


def test_the_newest_task_is_kept_until_a_person_says_that_cutting_it_was_meant(path, ann, claude):
    claude.add("Four")
    Editor(path).cut("TASK-004").save()
    assert "TASK-004" in titles(ann)
    ann.undo(undo_number(ann.news()[0]))
    assert "TASK-004" not in titles(ann)
    assert claude.add("Five").record.id == "TASK-005"


@pytest.mark.parametrize("reloads", [False, True])
def test_a_record_that_is_cut_and_pasted_with_a_save_between_stays(path, ann, claude, reloads):
    whole, text = Editor(path), record(ann, "1").raw.decode()
    Editor(path).cut("TASK-001").save()
    claude.comment("2", "Meanwhile")
    (Editor(path).type("## History", f"{text}\n\n## History") if reloads else whole).save()
    assert (sorted(titles(ann).values()), notes(ann, "2"), errors(ann)) == (["One", "Three", "Two"], ["Meanwhile"], [])


def test_a_copy_from_another_clone_takes_no_write_away(tmp_path, repo, path, ann, claude):
    git(tmp_path, "clone", repo, "other")
    cli("comment", "2", "-n", "There", "--file", tmp_path / "other")
    claude.comment("1", "Here")
    path.write_bytes((tmp_path / "other/COLLAB.md").read_bytes())
    assert (notes(ann, "1"), notes(ann, "2")) == (["Here"], ["There"])


TYPED = {
    "approval": ("- status: todo\n", "- status: todo\n- needs approval: spend_money\n"),
    "review": ("- status: todo\n", "- status: todo\n- review: required\n"),
    "pause": ("collab: 1\n", "collab: 1\npaused: yes\n"),
    "record": ("## History", "### TASK-009 · Nine\n\n- status: todo\n\n## History"),
}


@pytest.mark.parametrize("typed", TYPED)
def test_a_file_that_is_exactly_an_earlier_version_lifts_no_gate_and_drops_no_record(path, ann, typed):
    def state():
        ledger = ann.ledger()
        return {key: each.values() for key, each in ledger.records.items()}, ledger.settings

    earlier, before = Editor(path), state()
    Editor(path).type(*TYPED[typed]).save()
    after = state()
    earlier.save()
    assert state() == after != before
    ann.undo(undo_number(ann.news()[0]))
    assert state() == before


def test_an_id_deleted_by_hand_is_not_reused(path, ann, claude):
    claude.add("Own", id="KAN-7")
    claude.comment("1", "Later")
    Editor(path).cut("TASK-003").cut("KAN-7").save()
    assert claude.add("Four").record.id == "TASK-004"
    assert cli("add", "Again", "--id", "KAN-7", "--json").json["error"]["code"] == "id-taken"


def test_validate_never_writes(path, claude):
    editor = Editor(path)
    claude.claim("1")
    editor.save()
    assert cli("validate").code == 0
    assert path.read_bytes().decode() == editor.text


def test_whoever_did_not_set_off_a_restore_hears_of_it_from_status(path, claude):
    editor = Editor(path)
    claude.claim("1")
    editor.save()
    assert "news: The saved COLLAB.md lacked newer changes to TASK-001" in cli("list").err
    assert "lacked newer changes to TASK-001" in cli("status").out


def test_replacing_an_agents_name_throughout_is_a_hand_edit(path, ann, claude):
    claude.add("Four")
    claude.claim("1")
    claude.comment("1", "Under way")
    path.write_bytes(path.read_bytes().replace(b"@claude", b"@backend"))
    assert (record(ann, "1").holder, notes(ann, "1"), ann.news()) == ("@backend", ["Under way"], [])
