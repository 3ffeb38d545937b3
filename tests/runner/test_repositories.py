"""The runner's branches in repositories as people keep them: moved, squashed, strict, and with submodules."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from collab.errors import Unavailable
from collab.runner.branches import Branches
from collab.store.integration_branch import INTEGRATION, unmerged_work
from collab.store.location import location_of

from support import git


def begin(top):
    branches = Branches.for_ledger(top / "COLLAB.md")
    assert branches.begin(top) == []
    return branches


def commit(top, files):
    for name, text in files.items():
        (top / name).write_bytes(text.encode())
    git(top, "add", ".")
    git(top, "commit", "-qm", "Mine")


def work(branches, task, files):
    worktree = branches.existing(task) or branches.create(task)
    for name, text in files.items():
        (worktree.folder / name).write_bytes(text.encode())
    worktree.save("bot", "Work")
    return worktree


def land(branches, task):
    merge = branches.try_merge(task, "Merge")
    return merge.conflict or branches.publish(merge)


def landed(top):
    return set(git(top, "ls-tree", "-r", "--name-only", INTEGRATION).splitlines()) - {"COLLAB.md", "app.txt"}


def delete(folder):
    shutil.rmtree(folder, onerror=lambda retry, path, _: (Path(path).chmod(stat.S_IWRITE), retry(path)))


@pytest.fixture
def top(tmp_path):
    git(tmp_path, "init", "-q", "-b", "main", "app")
    commit(tmp_path / "app", {"COLLAB.md": "# App\n", "app.txt": "1\n2\n3\n4\n5\n"})
    return tmp_path / "app"


@pytest.mark.parametrize("fate", ["kept", "pruned", "deleted"])
def test_work_goes_on_after_the_project_is_moved(top, fate):
    before = begin(top)
    work(before, "TASK-001", {"first": "x"})
    land(before, "TASK-001")
    (work(before, "TASK-002", {"begun": "x"}).folder / "unsaved").write_text("x")
    moved = top.rename(top.with_name("moved"))
    if fate == "pruned":
        git(moved, "worktree", "prune")
    if fate == "deleted":
        delete(moved / ".collab")
    after = begin(moved)
    work(after, "TASK-002", {"ended": "x"})
    assert land(after, "TASK-002") is True
    assert landed(moved) == {"first", "begun", "ended"} | ({"unsaved"} if fate == "kept" else set())
    assert any(moved.rglob("unsaved")) == (fate != "deleted")


def test_a_run_in_a_copy_leaves_the_original_alone(top):
    work(begin(top), "TASK-001", {"begun": "x"})
    refs = git(top, "for-each-ref")
    copy = shutil.copytree(top, top.with_name("copy"))
    work(branches := begin(copy), "TASK-001", {"ended": "x"})
    assert land(branches, "TASK-001") is True
    assert (landed(copy), git(top, "for-each-ref")) == ({"begun", "ended"}, refs)


@pytest.mark.parametrize("anew", [False, True])
def test_an_agent_that_removes_its_dot_git_reaches_nothing_of_the_users(top, anew):
    worktree = (branches := begin(top)).create("TASK-001")
    (top / "staged").write_text("mine")
    git(top, "add", "staged")
    head = git(top, "rev-parse", "HEAD")
    (worktree.top / ".git").unlink()
    if anew:
        git(worktree.top, "init", "-q")
    (worktree.top / "new").write_text("x")
    worktree.save("bot", "Work")
    assert (git(top, "rev-parse", "HEAD"), git(top, "status", "--porcelain")) == (head, "A  staged")
    assert (land(branches, "TASK-001"), landed(top)) == (True, {"new"})


def test_work_that_was_deleted_with_its_worktree_is_asked_for_again(top):
    worktree = (branches := begin(top)).create("TASK-001")
    delete(top / ".collab")
    worktree.save("bot", "Work")
    assert git(top, "status", "--porcelain") == ""
    assert "was deleted" in land(branches, "TASK-001")
    worktree.catch_up()
    work(branches, "TASK-001", {"again": "x"})
    assert land(branches, "TASK-001") is True
    assert git(top, "diff", "--name-only", "main", INTEGRATION) == "again"


def test_worktrees_stay_hidden_after_git_clean(top):
    work(begin(top), "TASK-001", {"begun": "x"})
    git(top, "clean", "-fdx")
    assert git(top, "status", "--porcelain") == ""


@pytest.mark.parametrize("mine", ["before", "after"])
def test_work_that_was_taken_by_a_squash_counts_as_merged(top, mine):
    (location_of(top).make_state() / "runner").mkdir()
    work(branches := begin(top), "TASK-001", {"app.txt": "one\n2\n3\n4\n5\n"})
    land(branches, "TASK-001")
    work(branches, "TASK-002", {"begun": "x"})
    if mine == "before":
        commit(top, {"app.txt": "1\n2\n3\n4\nfive\n"})
        assert "until you have merged" in branches.begin(top)[0]
    assert list(unmerged_work(location_of(top)))
    git(top, "merge", "--squash", INTEGRATION)
    commit(top, {})
    if mine == "after":
        commit(top, {"app.txt": "ONE\n2\n3\n4\n5\n"})
    assert branches.begin(top) == list(unmerged_work(location_of(top))) == []
    assert land(branches, "TASK-002") is True
    assert git(top, "diff", "--name-only", "main", INTEGRATION) == "begun"


def test_what_guards_a_persons_commits_does_not_stop_the_runner(top, monkeypatch):
    for setting in ("merge.verifySignatures", "core.autocrlf", "core.safecrlf"):
        git(top, "config", setting, "true")
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    work(branches := begin(top), "TASK-001", {"new": "x\n"})
    assert (land(branches, "TASK-001"), landed(top)) == (True, {"new"})


@pytest.mark.parametrize("edited_too", [False, True])
def test_what_prepare_changes_in_a_tracked_file_is_not_work(top, edited_too):
    worktree, settings = (branches := begin(top)).create("TASK-001"), []
    for _ in range(2):
        worktree.prepare(lambda: (worktree.top / "app.txt").write_text("KEY=1"))
        settings.append((worktree.top / "app.txt").read_text())
        if edited_too:
            os.utime(worktree.top / "app.txt", (0, 0))
        work(branches, "TASK-001", {"new": "x"})
    assert (land(branches, "TASK-001"), settings) == (True, ["KEY=1"] * 2)
    assert ("KEY" in git(top, "show", f"{INTEGRATION}:app.txt")) == edited_too
    assert branches.remove_worktree("TASK-001")


def test_a_merge_that_git_refuses_is_not_the_authors_conflict(top):
    work(branches := begin(top), "TASK-001", {"new": "x\n"})
    git(top, "config", "pull.twohead", "no-such-strategy")
    with pytest.raises(Unavailable, match="no-such-strategy"):
        land(branches, "TASK-001")


def test_a_repository_that_an_agent_commits_as_a_link_is_kept(top):
    worktree = (branches := begin(top)).create("TASK-001")
    git(worktree.top, "init", "-q", "site")
    commit(worktree.top / "site", {"index.html": "x"})
    commit(worktree.top, {})
    assert land(branches, "TASK-001").endswith("remote has it:\nsite")


@pytest.mark.parametrize("change", ["none", "edit", "commit"])
def test_work_in_a_submodule_does_not_pass_for_merged(top, change):
    git(top.parent, "init", "-q", "lib")
    commit(top.with_name("lib"), {"code": "x"})
    submodule = "-c", "protocol.file.allow=always", "submodule"
    git(top, *submodule, "add", "-q", top.with_name("lib"), "lib")
    commit(top, {})
    worktree = (branches := begin(top)).create("TASK-001")

    def prepare():
        git(worktree.top, *submodule, "update", "--init")
        return (worktree.top / "lib" / "built").write_text("x")

    worktree.prepare(prepare)
    work(branches, "TASK-001", {"new": "x"} | ({} if change == "none" else {"lib/code": "y"}))
    if change == "commit":
        git(worktree.top / "lib", "commit", "-qam", "Inside")
        work(branches, "TASK-001", {})
    result = land(branches, "TASK-001")
    assert result is True if change == "none" else result.endswith("remote has it:\nlib")
    assert branches.remove_worktree("TASK-001") == (change == "none")
