"""No git command in this clone takes back a write, and Collab leaves the file alone while git is using it."""

import shutil

import pytest

from collab.store.intake import catching_up

from support import cli, errors, git, hand_edit, refused
from support.ledger_in_git import Editor, commit, is_clean, notes, notices, project, record, titles, undo_number

GATE = "- status: todo\n", "- status: todo\n- needs approval: spend_money\n"


def work(claude):
    claude.claim("1")
    claude.done("2")
    claude.add("Four")


def switch(repo, write):
    git(repo, "switch", "-c", "side")
    write()
    commit(repo)
    git(repo, "switch", "main")


def switch_without_a_reflog(repo, write):
    git(repo, "config", "core.logAllRefUpdates", "false")
    shutil.rmtree(repo / ".git/logs")
    switch(repo, write)


def after_writing(*commands):
    def move(repo, write):
        write()
        for command in commands:
            git(repo, *command.split())

    return move


MOVES = {
    "switch": switch,
    "switch without a reflog": switch_without_a_reflog,
    "checkout": after_writing("checkout -- ."),
    "reset and clean": after_writing("reset --hard", "clean -fdx"),
    "stash": after_writing("stash"),
    "stash dropped": after_writing("stash push -- COLLAB.md", "stash drop"),
    "commit reset": after_writing("commit -am Work", "reset --hard HEAD~"),
    "revert": after_writing("commit -am Work", "revert --no-edit HEAD"),
    "revert in two steps": after_writing("commit -am Work", "revert --no-commit HEAD", "commit --no-edit"),
    "older file committed": after_writing("commit -am Work", "checkout HEAD~ -- COLLAB.md", "commit -m Back"),
}


@pytest.mark.parametrize("move", MOVES)
def test_writes_stay_and_a_read_leaves_the_tree_clean(repo, path, ann, claude, move):
    MOVES[move](repo, lambda: work(claude))
    codex = project(repo, "@codex", ann.clock)
    assert [(each.title, each.status) for each in codex.list().records] == [
        ("One", "in_progress"),
        ("Two", "done"),
        ("Three", "todo"),
        ("Four", "todo"),
    ]
    assert "COLLAB.md is behind the ledger" in notices(codex)
    assert is_clean(repo)

    assert codex.next().record.id == "TASK-003"
    assert (path.read_bytes(), notices(codex), errors(ann)) == (codex.ledger().to_bytes(), "", [])


GATES = {
    "team-paused": lambda ann: ann.pause(),
    "approval": lambda ann: ann.edit("1", needs_approval="spend_money"),
    "not-found": lambda ann: ann.delete("1"),
}


@pytest.mark.parametrize("move", ["switch", "stash", "revert"])
@pytest.mark.parametrize("refusal", GATES)
def test_no_gate_is_lifted(repo, ann, claude, move, refusal):
    MOVES[move](repo, lambda: GATES[refusal](ann))
    with refused(refusal):
        claude.claim("1")


@pytest.mark.parametrize("move", MOVES)
def test_a_typed_gate_holds_once_a_call_has_seen_it_and_after_a_further_edit(repo, path, ann, claude, move):
    MOVES[move](repo, lambda: (hand_edit(path, *GATE), ann.list()))
    hand_edit(path, "· Two", "· Second")
    with refused("approval"):
        claude.claim("1")
    assert record(ann, "2").title == "Second"


def test_a_typed_gate_holds_though_a_commit_hides_that_git_had_discarded_it(repo, path, ann, claude):
    hand_edit(path, *GATE)
    ann.list()
    git(repo, "checkout", "--", ".")
    hand_edit(path, "· Two", "· Second")
    commit(repo)
    with refused("approval"):
        claude.claim("1")


def test_a_gate_that_is_typed_and_committed_on_a_branch_holds_on_main_without_a_call_between(repo, path, claude):
    switch(repo, lambda: hand_edit(path, *GATE))
    with refused("approval"):
        claude.claim("1")


def test_a_typed_value_that_is_corrected_and_committed_is_no_clash(repo, path, ann):
    hand_edit(path, "· One", "· Frist")
    ann.list()
    hand_edit(path, "· Frist", "· First")
    commit(repo)
    assert (ann.ledger().to_bytes(), record(ann, "1").title) == (path.read_bytes(), "First")


@pytest.mark.parametrize("sealed", [False, True])
@pytest.mark.parametrize("move", ["checkout", "switch"])
def test_a_typed_approval_ends_when_the_file_stops_showing_it(repo, path, ann, claude, move, sealed):
    ann.edit("1", needs_approval="spend_money")
    commit(repo)

    def approve():
        hand_edit(path, "spend_money\n", "spend_money\n- approved by: @ann\n")
        claude.comment("2", "This seals it") if sealed else claude.list()

    MOVES[move](repo, approve)
    with refused("approval"):
        claude.claim("1")
    assert "approval of TASK-001 has ended" in notices(project(repo, "@ann"))


@pytest.mark.parametrize("typed", [False, True])
def test_an_approval_by_command_or_on_main_outlasts_a_switch(repo, path, ann, claude, typed):
    ann.edit("1", needs_approval="spend_money")
    commit(repo)
    git(repo, "branch", "older")
    hand_edit(path, "spend_money\n", "spend_money\n- approved by: @ann\n") if typed else ann.approve("1")
    commit(repo)
    git(repo, "switch", "older")
    assert claude.claim("1").record.holder == "@claude"


@pytest.mark.parametrize("then", ["commit -am Clean", "reset --hard", "stash"])
def test_a_secret_that_is_edited_out_of_a_note_stays_out(repo, path, ann, claude, then):
    ann.comment("1", "The password is hunter2")
    commit(repo)
    hand_edit(path, "hunter2", "in the vault")
    ann.list()
    git(repo, *then.split())
    claude.comment("2", "This writes the file")
    assert (notes(ann, "1"), b"hunter2" in path.read_bytes()) == (["The password is in the vault"], False)


def test_the_file_can_be_taken_as_git_has_made_it(repo, path, ann, claude):
    MOVES["commit reset"](repo, lambda: work(claude))
    ann.undo(undo_number(notices(ann)))
    assert [(each.title, each.status) for each in ann.list().records] == [(x, "todo") for x in ("One", "Two", "Three")]


def test_work_that_is_committed_on_two_branches_merges_without_a_trace(repo, path, ann, claude, codex):
    switch(repo, lambda: work(claude))
    assert codex.add("Five").record.id == "TASK-005"
    commit(repo)
    before = ann.ledger().to_bytes()
    for branch in ("side", "main"):
        git(repo, "switch", branch)
        assert (len(titles(ann)), is_clean(repo)) == (5, True)
    git(repo, "merge", "side", "--no-edit")
    assert (ann.ledger().to_bytes(), path.read_bytes(), notices(ann)) == (before, before, "")


def test_a_stale_save_right_after_a_switch(repo, path, ann, claude):
    editor = Editor(path)
    switch(repo, lambda: work(claude))
    ann.status()
    git(repo, "switch", "side")
    editor.type("· Three", "· Third").save()
    assert list(titles(ann).values()) == ["One", "Two", "Third", "Four"]


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_a_stash_that_is_popped_late_brings_back_nothing_that_was_undone(repo, path, ann, claude, autocrlf):
    git(repo, "config", "core.autocrlf", autocrlf)
    path.unlink()
    git(repo, "checkout", "--", "COLLAB.md")
    claude.comment("1", "Mistake")
    git(repo, "stash")
    claude.undo()
    claude.comment("1", "Right")
    assert cli("sync").code == 0
    git(repo, "stash", "pop")
    assert notes(ann, "1") == ["Right"]


def test_an_edit_that_no_call_saw_before_the_stash_counts_after_the_pop(repo, path, ann, claude):
    hand_edit(path, "· One", "· First")
    git(repo, "stash")
    claude.comment("2", "Meanwhile")
    assert cli("sync").code == 0
    git(repo, "stash", "pop")
    assert (record(ann, "1").title, notes(ann, "2")) == ("First", ["Meanwhile"])


def test_on_a_branch_without_the_ledger_work_goes_on_and_no_file_blocks_the_way_back(repo, path, ann, claude):
    git(repo, "switch", "--orphan", "pages")
    claude.claim("1")
    assert (path.exists(), "This branch has no COLLAB.md" in notices(ann)) == (False, True)
    git(repo, "switch", "main")
    ann.list()
    assert b"@claude claimed" in path.read_bytes()


def test_a_ledger_that_was_never_committed_outlives_a_stash_of_untracked_files(tmp_path):
    git(tmp_path, "init", "new")
    git(folder := tmp_path / "new", "commit", "--allow-empty", "-m", "Start")
    assert cli("init", "--file", folder).code == cli("add", "One", "--file", folder).code == 0
    git(folder, "stash", "--include-untracked")
    project(folder, "@claude").claim("1")
    git(folder, "stash", "pop")
    assert record(project(folder, "@ann"), "1").holder == "@claude"


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick", "bisect"])
def test_while_git_is_stopped_a_write_is_acknowledged_and_reaches_the_file_at_the_next_read(
    repo, path, ann, claude, command
):
    for branch in (["-c", "side"], ["main"]):
        git(repo, "switch", *branch)
        (repo / "code").write_text(branch[-1])
        commit(repo)
    git(repo, command, "start" if command == "bisect" else "side", check=False)
    held = path.read_bytes()

    claude.claim("1")
    with refused("held"):
        project(repo, "@codex", ann.clock).claim("1")
    assert path.read_bytes() == held
    assert f"wait while git is in the middle of a {command}" in notices(ann)
    assert "not reached" in " ".join(each["message"] for each in cli("doctor", "--json").json)

    git(repo, command, "reset" if command == "bisect" else "--abort")
    assert notices(ann) == ""
    assert b"@claude claimed" in path.read_bytes()


def test_a_save_counts_while_git_is_stopped(repo, path, ann, claude):
    git(repo, "bisect", "start")
    claude.comment("2", "Waits")
    hand_edit(path, *GATE)
    with refused("approval"):
        claude.claim("1")
    git(repo, "bisect", "reset")
    assert (notes(ann, "2"), path.read_bytes()) == (["Waits"], ann.ledger().to_bytes())


def test_work_goes_on_while_the_file_has_conflict_markers_of_gits(repo, path, ann, claude):
    switch(repo, lambda: hand_edit(path, "freely", "gladly"))
    hand_edit(path, "freely", "never")
    commit(repo)
    git(repo, "merge", "side", check=False)
    conflicted = path.read_bytes()
    claude.claim("1")
    assert (b"<<<<<<<" in conflicted, path.read_bytes(), "in conflict" in notices(ann)) == (True, conflicted, True)
    git(repo, "merge", "--abort")
    assert record(ann, "1").holder == "@claude"


def test_an_autostash_is_no_edit(tmp_path, repo, path, ann, claude):
    git(tmp_path, "clone", repo, "other")
    project(tmp_path / "other", "@codex").comment("3", "Pulled")
    commit(tmp_path / "other")
    claude.claim("1")
    git(repo, "pull", "--rebase", "--autostash", tmp_path / "other", "main")
    assert (record(ann, "1").holder, notes(ann, "3"), notices(ann)) == ("@claude", ["Pulled"], "")


def test_a_call_between_the_file_and_head_of_a_switch_takes_nothing_back(repo, path, ann, claude, monkeypatch):
    monkeypatch.setattr(catching_up, "_GIT_WAIT_SECONDS", 0.01)
    git(repo, "branch", "old")
    hand_edit(path, *GATE)
    commit(repo)
    ann.list()
    git(repo, "read-tree", "-m", "-u", "HEAD", "old")
    assert record(ann, "1").needs_approval
    git(repo, "symbolic-ref", "-m", "checkout: moving from main to old", "HEAD", "refs/heads/old")
    assert (bool(record(ann, "1").needs_approval), is_clean(repo)) == (True, True)


def test_a_person_hears_once_of_the_move_when_the_file_first_gets_in_gits_way(repo, path, claude):
    claude.claim("1")
    assert "collab move" not in cli("list").err
    git(repo, "stash")
    assert "collab move" not in cli("list", "--as", "@codex").err
    assert ["collab move --to branch" in cli("list").err for _ in range(2)] == [True, False]


def test_sync_lets_the_stash_be_popped(repo, path, claude):
    claude.claim("1")
    git(repo, "stash")
    claude.done("1")
    assert cli("sync").code == 0
    git(repo, "stash", "pop")
    assert (record(claude, "1").status, errors(claude)) == ("done", [])


def test_an_earlier_version_that_takes_back_a_hand_edit_says_so_until_it_is_undone(repo, path, ann):
    git(repo, "switch", "-c", "side")
    hand_edit(path, "· Two", "· Second")
    commit(repo)
    ann.list()
    git(repo, "checkout", "main", "--", "COLLAB.md")
    commit(repo)
    ann.list()
    told = " ".join(ann.news())
    assert "takes back edits to TASK-002" in told
    ann.undo(undo_number(told))
    assert (titles(ann)["TASK-002"], notices(ann)) == ("Second", "")


def test_a_checkout_that_only_converts_line_ends_leaves_the_file_up_to_date(repo, path, ann):
    ann.list()
    git(repo, "config", "core.autocrlf", "true")
    path.unlink()
    git(repo, "checkout", "--", "COLLAB.md")
    assert (notices(ann), b"\r\n" in path.read_bytes()) == ("", True)
    ann.comment("1", "Hello")
    assert path.read_bytes().count(b"\n") == path.read_bytes().count(b"\r\n")


def test_status_tells_a_person_of_a_pause_that_the_file_does_not_show(repo, ann):
    ann.pause()
    git(repo, "stash")
    assert "The team is paused" in cli("status").out


def test_an_edit_that_is_committed_after_a_restore_does_not_remove_what_was_typed_before(repo, path, ann, claude):
    hand_edit(path, "· One", "· First")
    claude.comment("3", "Now the file has a history line that git's version lacks")
    git(repo, "restore", "COLLAB.md")
    hand_edit(path, "· Two", "· Second")
    commit(repo)
    assert list(titles(ann).values()) == ["First", "Second", "Three"]


def test_a_commit_on_our_own_branch_that_lifts_a_gate_is_no_strangers(repo, path, ann):
    hand_edit(path, *GATE)
    commit(repo)
    git(repo, "switch", "-c", "side")
    ann.list()
    hand_edit(path, *reversed(GATE))
    hand_edit(path, "· Two", "· Second")
    commit(repo)
    assert (record(ann, "1").needs_approval, titles(ann)["TASK-002"]) == ((), "Second")


def test_an_edit_that_is_committed_and_typed_back_between_two_calls_is_gone(repo, path, ann):
    ann.list()
    hand_edit(path, "· Two", "· Second")
    commit(repo)
    hand_edit(path, "· Second", "· Two")
    assert titles(ann)["TASK-002"] == "Two"


def test_committing_an_earlier_staged_version_keeps_the_later_edit(repo, path, ann):
    hand_edit(path, "· Two", "· Second")
    git(repo, "add", "-A")
    ann.list()
    hand_edit(path, "· Three", "· Third")
    ann.list()
    git(repo, "commit", "-m", "Only what was staged")
    assert (list(titles(ann).values()), ann.news()) == (["One", "Second", "Third"], [])


def test_restoring_the_file_after_a_soft_reset_does_not_bring_back_a_removed_edit(repo, path, ann):
    hand_edit(path, "· Two", "· Second")
    commit(repo)
    ann.list()
    hand_edit(path, "· Second", "· The second")
    ann.list()
    git(repo, "reset", "--soft", "HEAD~")
    git(repo, "restore", "COLLAB.md")
    assert titles(ann)["TASK-002"] == "The second"


def test_a_mixed_reset_is_not_the_base_of_the_next_save(repo, path, ann):
    hand_edit(path, *GATE)
    commit(repo)
    ann.list()
    git(repo, "reset", "--mixed", "HEAD~")
    Editor(path).type(*reversed(GATE)).type("· Two", "· Second").save()
    assert (record(ann, "1").needs_approval, titles(ann)["TASK-002"]) == ((), "Second")


def test_a_squash_that_gives_an_earlier_version_takes_no_hand_edit_back(repo, path, ann, claude):
    git(repo, "branch", "side")
    claude.claim("1")
    commit(repo)
    hand_edit(path, "· Two", "· Second")
    claude.comment("1", "Seen")
    git(repo, "switch", "--force", "side")
    git(repo, "merge", "--squash", "main")
    commit(repo, "Squashed")
    assert titles(ann)["TASK-002"] == "Second"


@pytest.mark.parametrize("way", [["merge --squash side", "commit -m Squashed"], ["merge --no-edit side"]])
def test_merging_our_own_branch_does_not_bring_back_an_edit_that_we_have_removed(repo, path, ann, claude, way):
    git(repo, "switch", "-c", "side")
    hand_edit(path, "· Two", "· Second")
    commit(repo)
    ann.list()
    hand_edit(path, "· Second", "· Two")
    ann.list()
    git(repo, "switch", "--force", "main")
    claude.comment("2", "So the merge has a text of its own")
    commit(repo)
    for step in way:
        git(repo, *step.split())
    assert titles(ann)["TASK-002"] == "Two"


def test_a_restore_and_then_a_mixed_reset_take_no_hand_edit_back(repo, path, ann):
    hand_edit(path, "· One", "· First")
    commit(repo)
    hand_edit(path, "· Two", "· Second")
    ann.list()
    git(repo, "restore", "COLLAB.md")
    git(repo, "reset", "--mixed", "HEAD~")
    assert list(titles(ann).values()) == ["First", "Second", "Three"]


def test_a_squash_of_main_into_an_older_branch_does_not_bring_back_a_removed_edit(repo, path, ann, claude):
    git(repo, "branch", "side")
    hand_edit(path, "· Two", "· Second")
    commit(repo)
    claude.comment("1", "Seen")
    hand_edit(path, "· Second", "· Two")
    ann.list()
    git(repo, "switch", "--force", "side")
    git(repo, "merge", "--squash", "main")
    commit(repo, "Squashed")
    assert titles(ann)["TASK-002"] == "Two"
