"""Others' changes count once they are on the main branch, and not before."""

import pytest

from collab.api.repository.driver_setup import install_driver

from support import cli, errors, git, hand_edit, refused
from support.ledger_in_git import Editor, commit, is_clean, notes, notices, project, record, titles

APPROVAL = "spend_money\n", "spend_money\n- approved by: @ann\n"


@pytest.fixture
def other(tmp_path, repo, path, ann):
    """Another clone of the hub. TASK-001 needs approval."""
    ann.edit("1", needs_approval="spend_money")
    commit(repo)
    git(tmp_path, "clone", "--bare", repo, "hub.git")
    git(repo, "remote", "add", "origin", tmp_path / "hub.git")
    git(repo, "push", "--set-upstream", "origin", "main")
    git(tmp_path, "clone", "hub.git", "other")
    ann.list()
    return tmp_path / "other"


def publish(other, branch="main"):
    git(other, "commit", "--allow-empty", "-am", "Theirs")
    git(other, "push", "origin", f"HEAD:{branch}")


@pytest.fixture
def pr(repo, other):
    """A stranger's branch that approves TASK-001 and adds a task. Its author has our name."""
    project(other, "@eve").add("Theirs")
    hand_edit(other / "COLLAB.md", *APPROVAL)
    publish(other, "pr")
    git(repo, "fetch")
    git(repo, "branch", "pr", "origin/pr")


def is_approved(ann):
    return bool(record(ann, "1").approved_by)


@pytest.mark.usefixtures("pr")
def test_a_strangers_branch_changes_nothing_and_is_not_written_to(repo, path, ann, claude):
    git(repo, "switch", "pr")
    with refused("approval"):
        claude.claim("1")
    claude.claim("2")
    assert (len(titles(ann)), is_clean(repo)) == (3, True)
    assert "not live until they are on main" in notices(ann)
    git(repo, "switch", "main")
    assert (record(ann, "2").holder, path.read_bytes()) == ("@claude", ann.ledger().to_bytes())


EDIT = "edit"
DETOURS = {
    "a hand edit": ["switch pr", EDIT],
    "a hand edit that is committed": ["switch pr", EDIT, "commit -am Mine", "switch main"],
    "amend": ["switch pr", EDIT, "commit --amend --reset-author -am Mine"],
    "rebase": ["commit --allow-empty -m Mine", "switch pr", "rebase main", EDIT],
    "stash pop": ["switch pr", EDIT, "stash", "switch main", "stash pop"],
    "stash pop of its file": ["checkout pr -- .", "stash", "stash pop", "look", EDIT],
    "squash": ["switch -c side", "merge --squash pr", EDIT],
    "squash that is committed": ["switch -c side", "merge --squash pr", "commit -m Mine", EDIT],
    "checkout of its file": ["checkout pr -- .", EDIT],
    "its file, committed": ["switch -c side", "checkout pr -- .", "commit -m Mine", EDIT],
    "cherry-pick": ["switch -c side", "cherry-pick pr", EDIT],
    "merge": ["switch -c side", "merge --no-ff --no-edit pr", EDIT],
}


@pytest.mark.usefixtures("pr")
@pytest.mark.parametrize("calls_between", [False, True])
@pytest.mark.parametrize("detour", DETOURS)
def test_no_detour_makes_a_strangers_approval_count_and_our_edit_does(repo, path, ann, detour, calls_between):
    for step in DETOURS[detour]:
        if step == EDIT:
            hand_edit(path, "· Two", "· Second")
        elif step != "look":
            git(repo, *step.split(), check=step != "stash pop")  # A call may have put the edit in the file already.
        if calls_between or step == "look":
            ann.list()
    assert (is_approved(ann), list(titles(ann).values())) == (False, ["One", "Second", "Three"])


@pytest.mark.usefixtures("pr")
def test_a_squash_that_the_driver_has_merged_with_our_own_changes_is_no_save(repo, path, ann):
    git(repo, "switch", "-c", "side")
    ann.comment("1", "Ours")
    commit(repo)
    git(repo, "merge", "--squash", "pr")
    commit(repo)
    assert (is_approved(ann), len(titles(ann))) == (False, 3)


@pytest.mark.usefixtures("pr")
def test_a_buffer_that_was_opened_on_a_strangers_branch_brings_only_its_edit(repo, path, ann):
    git(repo, "switch", "pr")
    editor = Editor(path)
    git(repo, "switch", "main")
    editor.type("· Two", "· Second").type("· Theirs", "· Still theirs").save()
    assert (is_approved(ann), list(titles(ann).values())) == (False, ["One", "Second", "Three"])


@pytest.mark.usefixtures("pr")
@pytest.mark.parametrize("way", [["merge pr"], ["merge --squash pr", "commit -m Squashed"], ["cherry-pick pr"]])
def test_a_strangers_changes_count_once_they_are_on_main(repo, ann, claude, way):
    git(repo, "switch", "pr")
    ann.list()
    for step in ["switch main", *way]:
        git(repo, *step.split())
    assert (is_approved(ann), len(titles(ann)), notices(ann)) == (True, 4, "")


@pytest.mark.usefixtures("pr")
def test_a_person_can_ask_for_them_earlier_and_a_bot_cannot(repo, ann):
    git(repo, "switch", "pr")
    assert (cli("resolve", "--as", "@claude").out, is_approved(ann)) == ("Nothing to resolve.\n", False)
    assert (cli("resolve").out, is_approved(ann), notices(ann)) == ("This branch's edits are live now.\n", True, "")


@pytest.mark.usefixtures("pr")
def test_a_first_look_from_a_strangers_branch_does_not_last(tmp_path):
    git(tmp_path, "clone", "--branch=pr", "hub.git", "fresh")
    fresh = project(tmp_path / "fresh", "@ann")
    assert is_approved(fresh)
    git(tmp_path / "fresh", "switch", "main")
    assert not is_approved(fresh)


@pytest.mark.usefixtures("pr")
def test_a_setting_names_the_main_branch(repo, path, ann):
    hand_edit(path, "collab: 1\n", "collab: 1\nmain branch: pr\n")
    ann.list()
    assert is_approved(ann)


def test_a_fetch_brings_mains_changes_to_any_branch_and_leaves_the_tree_clean(repo, other, ann, codex):
    git(repo, "switch", "-c", "side")
    project(other, "@claude").done("2")
    publish(other)
    git(repo, "fetch")
    with refused("finished"):
        codex.claim("2")
    assert is_clean(repo)
    git(repo, "rebase", "origin/main")
    assert (notices(ann), is_clean(repo)) == ("", True)


@pytest.mark.parametrize("typed", [False, True])
def test_a_teammate_can_end_a_pause_by_hand(repo, path, other, ann, claude, typed):
    hand_edit(path, "collab: 1\n", "collab: 1\npaused: yes\n") if typed else ann.pause()
    publish(repo)
    ann.list()
    git(other, "pull")
    hand_edit(other / "COLLAB.md", "paused: yes\n", "")
    publish(other)
    git(repo, "pull")
    assert claude.claim("2").record.holder == "@claude"


def test_a_teammates_revert_takes_no_write_back(repo, other, ann, claude):
    ann.pause()
    ann.done("2")
    ann.add("Four")
    publish(repo)
    ann.list()
    git(other, "pull")
    git(other, "revert", "--no-edit", "HEAD")
    publish(other)
    git(repo, "pull")
    assert (ann.ledger().settings.paused, record(ann, "2").status, len(titles(ann))) == (True, "done", 4)


def test_only_a_tombstone_deletes(repo, other, ann):
    project(other, "@ann").delete("3")
    Editor(other / "COLLAB.md").cut("TASK-002").save()
    publish(other)
    git(repo, "pull")
    assert list(titles(ann)) == ["TASK-001", "TASK-002"]
    assert "dropped TASK-002 without a tombstone" in " ".join(ann.news())


@pytest.mark.parametrize("way", ["--rebase", "--no-rebase"])
@pytest.mark.parametrize("fetched_first", [False, True])
def test_main_keeps_its_ids_and_ours_is_renumbered_once(repo, path, other, ann, way, fetched_first):
    project(other, "@bob").add("Theirs")
    publish(other)
    ann.add("Ours")
    commit(repo)
    if fetched_first:
        git(repo, "fetch")
        assert titles(ann)["TASK-005"] == "Ours"
    git(repo, "pull", "--no-edit", way)
    assert (titles(ann)["TASK-004"], titles(ann)["TASK-005"]) == ("Theirs", "Ours")
    ann.comment("2", "This writes the file")
    assert [entry.action for entry in record(ann, "5").history] == ["created", "renumbered"]
    assert cli("validate", "--base", "HEAD").code == 0


def test_two_branches_that_each_swept_in_a_task_and_were_squashed_leave_it_once(repo, path, other, ann, claude):
    ann.add("Four")
    for branch, note in (("one", "First"), ("two", "Second")):
        git(repo, "switch", "-c", branch, "main")
        claude.comment("4", note)
        publish(repo, branch)
    git(other, "fetch")
    git(other, "merge", "--squash", "origin/one")
    commit(other)
    first = (other / "COLLAB.md").read_text("utf-8")
    Editor(other / "COLLAB.md").type("## History", f"{record(ann, '4').raw.decode()}\n\n## History").save()
    publish(other)
    assert (other / "COLLAB.md").read_text("utf-8").count("· Four") == first.count("· Four") + 1
    git(repo, "switch", "main")
    git(repo, "pull")
    claude.comment("4", "Third")
    assert (notes(ann, "4"), errors(ann)) == (["First", "Second", "Third"], [])


def test_our_own_edit_is_no_news_when_a_squash_brings_it_to_main_after_we_took_it_back(repo, path, other, ann):
    git(repo, "switch", "-c", "side")
    hand_edit(path, "· Two", "· Second")
    publish(repo, "side")
    hand_edit(path, "· Second", "· Two")
    hand_edit(path, "· Three", "· Third")
    ann.list()
    git(other, "fetch")
    git(other, "merge", "--squash", "origin/side")
    publish(other)
    git(repo, "fetch")
    assert list(titles(ann).values()) == ["One", "Two", "Third"]


def test_a_damaged_commit_on_main_counts_once_it_is_repaired(repo, other, ann):
    project(other, "@bob").comment("2", "Theirs")
    hand_edit(other / "COLLAB.md", "## Tasks", "<<<<<<< ours\n## Tasks")
    publish(other)
    git(repo, "fetch")
    assert notes(ann, "2") == []
    hand_edit(other / "COLLAB.md", "<<<<<<< ours\n", "")
    publish(other)
    git(repo, "fetch")
    assert notes(ann, "2") == ["Theirs"]


def squash_a_finished_task(repo, other, ann):
    """TASK-004 is made on the branch `side`, and the other clone squashes that into main."""
    git(repo, "switch", "-c", "side")
    ann.done(ann.add("Four").record.id)
    publish(repo, "side")
    git(other, "fetch")
    git(other, "merge", "--squash", "origin/side")


def remove(folder, how):
    assert cli(*how.split(), "--file", folder).code == 0
    commit(folder)


TYPED = "· Four\n\n- status: done\n", "· Four\n\n- status: done\n\nTyped later.\n"


@pytest.mark.parametrize("is_edited", [True, False])
@pytest.mark.parametrize("removal", ["delete 4", "archive"])
@pytest.mark.parametrize("merged_by", ["the driver", "resolve"])
def test_a_squashed_record_outlives_its_removal_on_main_only_if_it_was_edited(
    repo, path, other, ann, removal, is_edited, merged_by
):
    squash_a_finished_task(repo, other, ann)
    commit(other)
    hand_edit(other / "COLLAB.md", "· Four", "· Four, reworded on main")
    commit(other)
    remove(other, removal)
    publish(other)
    hand_edit(path, *(TYPED if is_edited else ("· One", "· First")))
    publish(repo, "side")
    git(repo, "fetch")
    assert [each.description for each in ann.ledger().records.values() if each.id == "TASK-004"] == [
        "Typed later."
    ] * is_edited

    install_driver(other / "COLLAB.md", remove=merged_by == "resolve")
    git(other, "pull", "--no-rebase", "--no-edit", "origin", "side", check=merged_by == "the driver")
    if merged_by == "resolve":
        assert cli("resolve", "--file", other).code == 0
    text = (other / "COLLAB.md").read_text("utf-8")
    assert ("### TASK-004" in text, "Typed later." in text) == (is_edited, is_edited)
    assert not errors(project(other, "@ann"))


def test_a_record_that_was_archived_in_the_squash_itself_keeps_a_hand_edit(repo, path, other, ann):
    squash_a_finished_task(repo, other, ann)
    assert cli("resolve", "--file", other).code == 0
    assert cli("archive", "--file", other).code == 0
    assert "### TASK-004" in (other / "COLLAB.archive.md").read_text("utf-8")
    commit(other)
    publish(other)
    hand_edit(path, *TYPED)
    git(repo, "fetch")
    ann.list()
    assert record(ann, "4").description == "Typed later."


@pytest.mark.parametrize("is_edited", [True, False])
@pytest.mark.parametrize("removal", ["delete 4", "archive"])
def test_a_squashed_record_that_was_removed_here_returns_only_if_main_has_edited_it(
    repo, path, other, ann, removal, is_edited
):
    squash_a_finished_task(repo, other, ann)
    commit(other)
    if is_edited:
        hand_edit(other / "COLLAB.md", *TYPED)
    publish(other)
    remove(repo, removal)
    git(repo, "fetch")
    text = ann.ledger().to_bytes().decode()
    assert ("### TASK-004" in text, "Typed later." in text) == (is_edited, is_edited)


@pytest.mark.parametrize("way", ["undo", "by hand"])
def test_a_deleted_record_that_a_teammate_brings_back_on_main_returns(repo, other, ann, way):
    theirs, file = project(other, "@ann"), other / "COLLAB.md"
    text = record(theirs, "3").raw.decode()
    theirs.delete("3")
    publish(other)
    git(repo, "fetch")
    assert "TASK-003" not in titles(ann)
    theirs.undo() if way == "undo" else hand_edit(file, "## History", f"{text}\n\n## History")
    publish(other)
    git(repo, "fetch")
    assert titles(ann)["TASK-003"] == "Three"


def test_a_task_that_is_added_during_a_merge_keeps_its_id(tmp_path, repo, path, ann, claude):
    git(tmp_path, "clone", repo, "other")
    project(tmp_path / "other", "@eve").add("Theirs")
    commit(tmp_path / "other")
    ann.add("Ours")
    commit(repo)
    git(repo, "pull", "--no-rebase", "--no-commit", tmp_path / "other")
    added = claude.add("Meanwhile").record
    git(repo, "commit", "--no-edit")
    assert (titles(ann)[added.id], len(titles(ann))) == ("Meanwhile", 6)


@pytest.mark.parametrize("comments_again", [False, True])
def test_a_task_that_main_has_archived_does_not_come_back_unfinished(tmp_path, repo, path, ann, clock, comments_again):
    git(tmp_path, "clone", repo, "other")
    git(other := tmp_path / "other", "switch", "-c", "side")
    (eve := project(other, "@eve", clock)).comment("1", "Merged")
    commit(other)
    git(repo, "pull", "--no-rebase", other, "side")
    ann.show("1")
    ann.done("1")
    ann.archive()
    commit(repo)
    if comments_again:
        eve.comment("1", "Not merged")
    git(other, "fetch")
    if comments_again:
        assert (record(eve, "1").status, notes(eve, "1")) == ("done", ["Merged", "Not merged"])
    else:
        assert list(eve.ledger().records) == list(ann.ledger().records)


@pytest.mark.usefixtures("pr")
@pytest.mark.parametrize(
    "way", [["merge --squash pr", "commit -m Mine"], ["merge --no-commit pr", "reset"], ["apply ../pr.patch"]]
)
def test_a_strangers_change_that_git_has_mixed_with_ours_is_no_save(tmp_path, repo, path, ann, way):
    install_driver(path, remove=True)
    (tmp_path / "pr.patch").write_text(git(repo, "diff", "main...pr") + "\n", "utf-8")
    git(repo, "switch", "-c", "side")
    hand_edit(path, "· Two", "· Second")
    commit(repo)
    ann.list()
    for step in way:
        git(repo, *step.split())
    assert (is_approved(ann), list(titles(ann).values())) == (False, ["One", "Second", "Three"])
    assert "another branch's changes to TASK-001, TASK-004" in cli("status").out


@pytest.mark.usefixtures("pr")
def test_an_approval_that_is_typed_here_counts_although_a_strangers_branch_has_it_too(path, ann):
    hand_edit(path, *APPROVAL)
    assert (is_approved(ann), len(titles(ann))) == (True, 3)


@pytest.mark.parametrize(
    ("there", "back"),
    [
        (("collab: 1\n", "collab: 1\npaused: yes\n"), ("paused: yes\n", "")),
        (("· Two", "· Second"), ("· Second", "· Two")),
    ],
)
def test_an_edit_that_main_makes_a_second_time_counts_again(repo, path, other, ann, there, back):
    hand_edit(path, "collab: 1\n", "collab: 1\nreview: required\n")
    ann.comment("2", "So the ledger differs from main in both places")
    for edit in (there, back, there):
        hand_edit(other / "COLLAB.md", *edit)
        publish(other)
        git(repo, "fetch")
        ann.list()
        assert (there[1].splitlines()[-1].encode() in ann.ledger().to_bytes()) == (edit is there)


@pytest.mark.parametrize("typed", [False, True])
def test_a_teammates_pause_counts_although_an_unmerged_branch_of_ours_has_one_too(repo, path, other, ann, typed):
    git(repo, "switch", "-c", "side")
    ann.pause()
    commit(repo)
    ann.resume()
    theirs = project(other, "@ann")
    if typed:
        front_matter = git(repo, "show", "side:COLLAB.md").split("---")[1]
        hand_edit(other / "COLLAB.md", theirs.path.read_text("utf-8").split("---")[1], front_matter)
    else:
        theirs.pause(note="Theirs")
    publish(other)
    git(repo, "fetch")
    ann.list()
    assert ("sets a gate on the project" in " ".join(ann.news()), ann.ledger().settings.paused) == (typed, True)


def test_our_own_pause_does_not_return_with_its_squash(repo, other, ann):
    git(repo, "switch", "-c", "side")
    ann.pause()
    publish(repo, "side")
    ann.resume()
    git(other, "fetch")
    git(other, "merge", "--squash", "origin/side")
    publish(other)
    git(repo, "fetch")
    assert (notices(ann), ann.ledger().settings.paused) == ("", False)


def test_our_own_revert_takes_nothing_back_when_it_reaches_main_with_a_teammates_work(repo, path, other, ann):
    hand_edit(path, "· Two", "· Second")
    publish(repo)
    ann.list()
    git(repo, "switch", "-c", "side")
    git(repo, "revert", "--no-edit", "HEAD")
    git(repo, "push", "origin", "side")
    git(other, "pull")
    project(other, "@bob").comment("3", "Theirs")
    publish(other)
    git(other, "pull", "--no-rebase", "--no-edit", "origin", "side")
    publish(other)
    git(repo, "fetch")
    assert (titles(ann)["TASK-002"], notes(ann, "3")) == ("Second", ["Theirs"])


def test_an_old_buffer_does_not_remove_what_a_teammate_has_typed_since(repo, path, other, ann, claude):
    editor = Editor(path)
    hand_edit(other / "COLLAB.md", "· Three", "· Third")
    publish(other)
    git(repo, "pull")
    claude.comment("1", "So the buffer is known to be old")
    editor.type("· Two", "· Second").save()
    assert list(titles(ann).values()) == ["One", "Second", "Third"]


def test_a_merge_of_two_commits_that_have_both_counted_brings_nothing_back(repo, path, other, ann, claude):
    hand_edit(other / "COLLAB.md", "· Two", "· Second")
    publish(other)
    git(repo, "fetch")
    claude.comment("2", "Now the file has their title")
    hand_edit(path, "· Second", "· Two")
    ann.list()
    commit(repo)
    ann.list()
    git(repo, "pull", "--no-rebase", "--no-edit")
    assert titles(ann)["TASK-002"] == "Two"
