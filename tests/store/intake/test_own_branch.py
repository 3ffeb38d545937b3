"""A ledger that is committed on a branch of its own, and moving it there and back."""

from datetime import timedelta

import pytest

import collab
from collab.store import sync_reminders

from support import cli, errors, git, hand_edit, refused
from support.ledger_in_git import Editor, commit, is_clean, notes, notices, project, record, titles


def run(folder, *arguments):
    result = cli(*arguments, "--file", folder)
    assert result.code == 0, result
    return result.out


@pytest.fixture
def hub(tmp_path, repo, path):
    git(tmp_path, "clone", "--bare", repo, "hub.git")
    git(repo, "remote", "add", "origin", tmp_path / "hub.git")
    git(repo, "push", "--set-upstream", "origin", "main")
    return tmp_path / "hub.git"


def move(repo, to):
    run(repo, "move", "--to", to)
    if to == "branch":
        run(repo, "sync", "--push")
    git(repo, "commit", "-m", "Move the ledger")
    git(repo, "push")


@pytest.fixture
def moved(repo, hub):
    move(repo, "branch")


def clone(hub, name="other", *options):
    git(hub.parent, "clone", *options, hub.as_uri(), name)
    return hub.parent / name


def test_init_leaves_only_gitignore_to_commit_and_sync_touches_no_index_or_checkout(tmp_path):
    git(tmp_path, "init", "new")
    run(folder := tmp_path / "new", "init", "--own-branch")
    assert git(folder, "status", "--porcelain") == "?? .gitignore"
    commit(folder)
    run(folder, "add", "One")
    before = [(folder / ".git" / name).read_bytes() for name in ("HEAD", "index")]
    assert "Committed" in run(folder, "sync")
    assert run(folder, "sync") == "Nothing to commit.\n"
    assert [(folder / ".git" / name).read_bytes() for name in ("HEAD", "index")] == before
    assert git(folder, "ls-tree", "--name-only", "collab-ledger") == "COLLAB.md"
    assert "· One" in git(folder, "show", "collab-ledger:COLLAB.md")


def test_init_needs_a_repository(tmp_path):
    (tmp_path / "plain").mkdir()
    with refused("no-repository"):
        collab.init(tmp_path / "plain", own_branch=True)
    assert list((tmp_path / "plain").iterdir()) == []


def test_move_stages_the_untracking_and_commits_nothing_with_the_code(repo, path, ann, hub):
    (repo / ".gitignore").write_text("mine\n")
    ann.comment("1", "Not committed yet")
    head = git(repo, "rev-parse", "HEAD")
    run(repo, "move", "--to", "branch")
    assert (git(repo, "status", "--porcelain"), git(repo, "rev-parse", "HEAD")) == ("AM .gitignore\nD  COLLAB.md", head)
    assert "mine" not in git(repo, "show", ":.gitignore")
    assert "Not committed yet" in git(repo, "show", "collab-ledger:COLLAB.md")
    assert cli("move", "--to", "code", "--as", "@claude", "--json").json["error"]["code"] == "person-only"


@pytest.mark.usefixtures("moved")
def test_no_tree_is_dirty_and_git_need_not_be_idle(repo, path, ann, claude):
    git(repo, "switch", "-c", "side")
    git(repo, "bisect", "start")
    claude.claim("1")
    assert (is_clean(repo), b"@claude claimed" in path.read_bytes(), notices(ann)) == (True, True, "")


@pytest.mark.usefixtures("moved")
@pytest.mark.parametrize("has_origin", [True, False])
def test_a_pull_takes_in_any_remote_that_is_named(repo, hub, ann, has_origin):
    other = clone(hub)
    run(other, "add", "Four")
    run(other, "sync")
    if not has_origin:
        git(repo, "remote", "remove", "origin")
    git(repo, "remote", "add", "laptop", other)
    ann.comment("1", "Meanwhile")
    run(repo, "sync", "--pull", "--remote", "laptop")
    assert (titles(ann)["TASK-004"], notes(ann, "1")) == ("Four", ["Meanwhile"])
    assert git(repo, "rev-list", "collab-ledger..laptop/collab-ledger") == ""


@pytest.mark.usefixtures("moved")
def test_the_first_fetch_from_a_new_remote_is_noticed(repo, hub, ann):
    other = clone(hub)
    run(other, "add", "Four")
    run(other, "sync")
    git(repo, "remote", "remove", "origin")
    ann.comment("1", "Meanwhile")
    git(repo, "remote", "add", "--fetch", "laptop", other)
    assert titles(ann)["TASK-004"] == "Four"


@pytest.mark.usefixtures("moved")
def test_any_call_writes_a_missing_file_anew(repo, path, ann, claude):
    claude.done("1")
    ann.archive()
    git(repo, "clean", "-fdx")
    assert (len(titles(ann)), errors(ann), ann.location.archive.exists()) == (2, [], True)


@pytest.mark.usefixtures("moved")
def test_an_old_branch_that_still_tracks_the_file_is_never_written_to(repo, path, ann, claude):
    claude.claim("1")
    git(repo, "switch", "-c", "old", "HEAD~")
    claude.claim("2")
    assert (is_clean(repo), record(ann, "1").holder, "still tracks" in notices(ann)) == (True, "@claude", True)
    git(repo, "switch", "main")
    ann.list()
    assert path.read_bytes().count(b"@claude claimed") == 2


@pytest.mark.usefixtures("moved")
def test_a_fresh_clone_reads_the_ledger_at_its_first_call_also_in_a_worktree(hub, monkeypatch):
    other = clone(hub)
    assert cli("validate", "--strict", other).code == 0
    assert not (other / "COLLAB.md").exists()
    assert cli("init", "--file", other, "--json").json["error"]["code"] == "exists"
    git(other, "worktree", "add", "../side")
    monkeypatch.chdir(hub.parent / "side")
    assert len(titles(collab.Project())) == 3
    assert ((other / "COLLAB.md").exists(), is_clean(other)) == (True, True)


@pytest.mark.usefixtures("moved")
def test_a_shallow_clone_is_told_to_pull_and_can_then_push(repo, hub, ann):
    other = clone(hub, "other", "--depth=1")
    assert "collab sync --pull" in cli("list", "--file", other).err
    run(other, "sync", "--pull")
    run(other, "add", "Four")
    run(other, "sync", "--pull", "--push")
    assert "TASK-004 added" in run(repo, "sync", "--pull")


@pytest.mark.usefixtures("moved")
def test_two_clones_merge_by_record(repo, path, hub, ann):
    other = clone(hub)
    for folder, word in ((other, "Theirs"), (repo, "Ours")):
        run(folder, "add", word)
        run(folder, "comment", "1", "-n", word)
        run(folder, "sync")
    run(other, "sync", "--push")
    assert cli("sync", "--push", "--json").json["error"]["code"] == "behind"
    run(repo, "sync", "--pull", "--push")
    run(other, "sync", "--pull")
    assert (list(titles(ann).values())[3:], sorted(notes(ann, "1"))) == (["Theirs", "Ours"], ["Ours", "Theirs"])
    assert (other / "COLLAB.md").read_bytes() == path.read_bytes()
    assert git(other, "rev-parse", "collab-ledger") == git(repo, "rev-parse", "collab-ledger")


@pytest.mark.usefixtures("moved")
def test_an_edit_made_on_the_host_comes_in_and_other_files_of_the_branch_stay(repo, hub, ann, claude):
    web = clone(hub, "web", "--branch=collab-ledger")
    hand_edit(web / "COLLAB.md", "· Two", "· Second")
    (web / "README.md").write_text("The ledger")
    commit(web)
    git(web, "push")
    assert "Second" in run(web, "diff", "HEAD~")
    assert cli("validate", "--base", "HEAD~", web).code == 0
    claude.claim("2")
    run(repo, "sync", "--pull", "--push")
    assert (record(ann, "2").title, record(ann, "2").holder) == ("Second", "@claude")
    assert git(hub, "show", "collab-ledger:README.md") == "The ledger"


@pytest.mark.usefixtures("moved")
def test_a_damaged_edit_on_the_host_is_named_and_not_overwritten(repo, hub):
    web = clone(hub, "web", "--branch=collab-ledger")
    hand_edit(web / "COLLAB.md", "## Tasks", "```\n## Tasks")
    commit(web)
    git(web, "push")
    assert cli("sync", "--pull", "--push", "--json").json["error"]["code"] == "branch-damaged"
    assert cli("add", "Work goes on").code == 0


@pytest.mark.usefixtures("moved")
def test_diff_and_validate_compare_with_the_ledgers_branch(repo, path, claude):
    claude.add("Four")
    assert run(repo, "diff").startswith("TASK-004 added")
    run(repo, "sync")
    assert run(repo, "diff", "HEAD~").startswith("TASK-004 added")
    assert "TASK-004" not in run(repo, "diff")
    Editor(path).cut("TASK-001").save()
    assert "vanished" in cli("validate", "--base", "origin/collab-ledger").out


def test_every_clone_follows_there_and_back_with_what_it_had_not_committed(repo, hub, ann):
    other = clone(hub)
    theirs = project(other, "@claude")
    theirs.comment("1", "Before the move")
    hand_edit(other / "COLLAB.md", "· Three", "· Third")
    theirs.list()
    ann.add("Four")
    move(repo, "branch")

    git(other, "restore", "COLLAB.md")
    git(other, "pull")
    assert (list(titles(theirs).values()), notes(theirs, "1")) == (["One", "Two", "Third", "Four"], ["Before the move"])
    run(other, "sync", "--push")
    theirs.comment("2", "Before the move back")
    run(repo, "sync", "--pull")
    ann.add("Five")
    move(repo, "code")

    git(other, "pull")
    run(other, "sync", "--push")
    git(repo, "pull")
    assert (len(titles(ann)), record(ann, "3").title, notes(ann, "2")) == (5, "Third", ["Before the move back"])
    assert (git(other, "ls-files"), is_clean(other), is_clean(repo), errors(ann)) == ("COLLAB.md", True, True, [])


@pytest.mark.usefixtures("moved", "real_time")
def test_status_says_when_the_ledger_has_long_gone_uncommitted_or_unpushed(repo, ann, clock, monkeypatch):
    clock.advance(seconds=2)
    ann.add("Four")
    assert notices(ann) == ""
    monkeypatch.setattr(sync_reminders, "OVERDUE_AFTER", timedelta(seconds=-60))
    assert "has gone uncommitted" in notices(ann)
    run(repo, "sync")
    assert "has gone unpushed" in notices(ann)
    run(repo, "sync", "--push")
    assert notices(ann) == ""


@pytest.mark.parametrize(("into", "merged"), [("old", "main"), ("main", "old")])
def test_resolve_untracks_the_file_when_a_branch_from_before_the_move_is_merged(repo, hub, ann, into, merged):
    other = clone(hub)
    project(other, "@bob").comment("1", "Before the move")
    commit(other)
    git(other, "push", "origin", "HEAD:old")
    move(repo, "branch")
    git(repo, "fetch")
    git(repo, "branch", "old", "origin/old")
    git(repo, "switch", into)
    git(repo, "merge", merged, check=False)
    assert "it is staged" in run(repo, "resolve")
    git(repo, "commit", "--no-edit")
    assert (git(repo, "ls-files", "COLLAB.md"), notes(ann, "1"), is_clean(repo)) == ("", ["Before the move"], True)


def test_a_clone_is_told_when_nobody_has_pushed_the_ledgers_branch(repo, hub):
    run(repo, "move", "--to", "branch")
    git(repo, "commit", "-m", "Move the ledger")
    git(repo, "push")
    other = clone(hub)
    for command in (["list"], ["sync", "--pull"], ["init"]):
        assert "collab sync --push" in cli(*command, "--file", other).err
