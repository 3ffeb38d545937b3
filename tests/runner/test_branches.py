"""Each task's worktree and branch, and how its work reaches the integration branch."""

import shutil

import pytest

from collab.errors import Refused
from collab.runner.branches import Branches
from collab.store.integration_branch import INTEGRATION

from support import git


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "COLLAB.md").write_text("# App\n")
    (tmp_path / "app.txt").write_text("one\n")
    git(tmp_path, "init", "-q", "-b", "main")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-qm", "Begin")
    repository = Branches.for_ledger(tmp_path / "COLLAB.md")
    assert repository.begin(repository.top) == []
    return repository


def work(repository, task, files):
    worktree = repository.existing(task) or repository.create(task)
    for name, text in files.items():
        (worktree.folder / name).write_text(text)
    worktree.save("bot", f"{task}: work")
    return worktree


def land(repository, task):
    merge = repository.try_merge(task, f"Merge {task}")
    return merge.conflict or repository.publish(merge)


def tracked(repository, branch=INTEGRATION):
    return git(repository.top, "ls-tree", "-r", "--name-only", branch).splitlines()


def test_work_lands_on_the_integration_branch_alone(repository):
    main = git(repository.top, "rev-parse", "main")
    work(repository, "TASK-001", {"new file[1].txt": "x"})
    assert land(repository, "TASK-001") is True
    assert repository.remove_worktree("TASK-001")
    assert "new file[1].txt" in tracked(repository)
    assert git(repository.top, "rev-parse", "HEAD") == main
    assert git(repository.top, "status", "--porcelain") == ""
    assert (repository.create("TASK-002").folder / "new file[1].txt").exists()


def test_a_conflict_is_laid_out_for_the_author_and_markers_never_land(repository):
    work(repository, "TASK-001", {"app.txt": "first\n"})
    second = work(repository, "TASK-002", {"app.txt": "second\n"})
    land(repository, "TASK-001")
    assert "CONFLICT" in land(repository, "TASK-002")
    assert second.catch_up() == ["app.txt"]
    second.save("bot", "Unfinished")
    assert "markers are left in:\napp.txt" in land(repository, "TASK-002")
    assert second.catch_up() == ["app.txt"]
    work(repository, "TASK-002", {"app.txt": "both\n"})
    assert land(repository, "TASK-002") is True
    assert git(repository.top, "show", f"{INTEGRATION}:app.txt") == "both"


def test_prepared_and_lent_files_are_not_work(repository):
    worktree = repository.create("TASK-001")
    assert worktree.prepare(lambda: bool((worktree.folder / ".env").write_text("KEY=1")))
    assert worktree.prepare(lambda: pytest.fail("prepared twice"))
    worktree.lend("app.txt", repository.top / "COLLAB.md")
    worktree.lend(".client/settings.json", repository.top / "app.txt")
    assert not worktree.save("bot", "Nothing")
    assert (worktree.folder / "app.txt").read_text() == "one\n"
    assert repository.remove_worktree("TASK-001")


def test_what_cannot_be_committed_is_kept(repository):
    worktree = work(repository, "TASK-001", {"COLLAB.md": "# Edited by hand\n", "b.txt": "b"})
    land(repository, "TASK-001")
    assert git(repository.top, "show", f"{INTEGRATION}:COLLAB.md") == "# App"
    assert not repository.remove_worktree("TASK-001")
    assert (worktree.folder / "COLLAB.md").read_text() == "# Edited by hand\n"


def test_a_copy_of_the_ledger_that_an_agent_commits_never_lands(repository):
    worktree = repository.create("TASK-001")
    (worktree.folder / "COLLAB.md").write_text("# Edited by the agent\n")
    git(worktree.top, "commit", "-qam", "Mine")
    work(repository, "TASK-001", {"b.txt": "b"})
    assert land(repository, "TASK-001") is True
    assert git(repository.top, "show", f"{INTEGRATION}:COLLAB.md") == "# App"
    assert (worktree.folder / "COLLAB.md").read_text() == "# Edited by the agent\n"


@pytest.mark.parametrize(("command", "named"), [(("stash",), "stash@{0}"), (("init", "inner"), "inner/")])
def test_work_that_no_commit_holds_does_not_pass_for_none(repository, command, named):
    worktree = repository.create("TASK-001")
    if command == ("stash",):
        (worktree.folder / "app.txt").write_text("two\n")
    git(worktree.top, *command)
    worktree.save("bot", "Nothing")
    assert named in land(repository, "TASK-001")


def test_work_that_git_ignores_outlives_its_worktree(repository):
    for attempt in ("first", "second"):
        folder = repository.create("TASK-001").folder
        for name in ("lib", "dist", "__pycache__"):
            (folder / name).mkdir()
        files = {"lib/parser.py": attempt, "dist/app": "x" * (2 << 20), "__pycache__/a.pyc": "x", ".env": "A=1"}
        work(repository, "TASK-001", {".gitignore": "lib/\ndist/\n__pycache__/\n.env\n", **files})
        land(repository, "TASK-001")
        assert repository.remove_worktree("TASK-001")
    kept = repository.top / ".collab/ignored/TASK-001"
    assert sorted(each.name for each in kept.iterdir()) == [".env", ".env~", "lib", "lib~"]
    assert [(kept / name / "parser.py").read_text() for name in ("lib", "lib~")] == ["first", "second"]


def test_large_work_that_git_ignores_is_kept_too(repository):
    work(repository, "TASK-001", {".gitignore": "*.csv\n", "results.csv": "x" * (2 << 20)})
    land(repository, "TASK-001")
    assert repository.remove_worktree("TASK-001")
    assert (repository.top / ".collab/ignored/TASK-001/results.csv").stat().st_size == 2 << 20


def test_unmerged_work_is_kept_and_a_deleted_worktree_comes_back(repository):
    worktree = work(repository, "TASK-001", {"b.txt": "b"})
    assert not repository.remove_worktree("TASK-001")
    shutil.rmtree(worktree.top)
    assert (work(repository, "TASK-001", {}).folder / "b.txt").exists()


def test_an_agent_that_switches_branch_changes_only_its_task(repository):
    git(repository.top, "branch", "mine")
    git(repository.create("TASK-001").top, "switch", "-q", "mine")
    work(repository, "TASK-001", {"b.txt": "b"})
    assert "b.txt" in tracked(repository, "collab/TASK-001")
    assert "b.txt" not in tracked(repository, "mine")


@pytest.mark.parametrize("clashing", [False, True])
def test_an_agent_that_branches_from_older_code_undoes_nobodys_work(repository, clashing):
    work(repository, "TASK-001", {"first.txt": "1", "app.txt": "two\n"})
    land(repository, "TASK-001")
    git(repository.create("TASK-002").top, "switch", "-q", "-c", "feature", "main")
    work(repository, "TASK-002", {"app.txt": "three\n"} if clashing else {"second.txt": "2"})
    landed = land(repository, "TASK-002")
    assert landed == "Conflict markers are left in:\napp.txt" if clashing else landed is True
    assert {"first.txt", "app.txt" if clashing else "second.txt"} <= set(tracked(repository))
    assert git(repository.top, "show", f"{INTEGRATION}:app.txt") == "two"


def test_a_branch_that_the_user_is_on_never_moves(repository):
    work(repository, "TASK-001", {"b.txt": "b"})
    git(repository.top, "switch", "-q", INTEGRATION)
    with pytest.raises(Refused, match="checked out"):
        land(repository, "TASK-001")
    assert "b.txt" not in tracked(repository)


def test_a_merge_is_not_published_over_a_newer_one(repository):
    work(repository, "TASK-001", {"a.txt": "a"})
    work(repository, "TASK-002", {"b.txt": "b"})
    stale = repository.try_merge("TASK-001", "Merge")
    land(repository, "TASK-002")
    assert not repository.publish(stale)


def test_a_later_run_starts_from_the_users_new_commits(repository):
    git(repository.top, "commit", "-q", "--allow-empty", "-m", "More")
    repository.begin(repository.top)
    assert repository.tip() == git(repository.top, "rev-parse", "HEAD")


def test_ledgers_of_one_repository_keep_their_branches_apart(repository):
    (repository.top / "web").mkdir()
    other = Branches.for_ledger(repository.top / "web" / "COLLAB.md")
    other.begin(other.top)
    work(other, "TASK-001", {"page.txt": "p"})
    assert "web/page.txt" in tracked(other, "collab/web/TASK-001")
    assert not repository.has_branch("TASK-001")


def test_half_a_worktree_is_made_again(repository):
    place = repository.create("TASK-001").top
    (place / "app.txt").unlink()
    place.with_name("TASK-001~").touch()
    work(repository, "TASK-001", {"b.txt": "b"})
    assert "app.txt" in tracked(repository, "collab/TASK-001")
