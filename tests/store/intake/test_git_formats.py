"""Repositories in git's newer formats: refs in a reftable, and objects named by SHA-256."""

import subprocess
import sys

import pytest

import collab

from support import cli, git, hand_edit, refused
from support.ledger_in_git import commit, is_clean, notes, project, record, titles
from support.recent_git import use_recent_git

FORMATS = {
    "reftable": ("GIT_DEFAULT_REF_FORMAT", "--show-ref-format"),
    "sha256": ("GIT_DEFAULT_HASH", "--show-object-format"),
}


@pytest.fixture(params=FORMATS)
def repo(request, tmp_path, monkeypatch):
    """In place of the usual one. Every repository of the test has the format."""
    use_recent_git(monkeypatch)
    variable, question = FORMATS[request.param]
    monkeypatch.setenv(variable, request.param)
    git(tmp_path, "init", "repo")
    monkeypatch.chdir(tmp_path / "repo")
    assert git(tmp_path / "repo", "rev-parse", question) == request.param
    collab.init(name="Kanban")
    return tmp_path / "repo"


@pytest.fixture
def hub(tmp_path, repo, path):
    git(tmp_path, "clone", "--bare", repo, "hub.git")
    git(repo, "remote", "add", "origin", tmp_path / "hub.git")
    git(repo, "push", "--set-upstream", "origin", "main")
    return tmp_path / "hub.git"


def clone(hub, name, *options):
    git(hub.parent, "clone", *options, hub.as_uri(), name)
    return hub.parent / name


def run(folder, *arguments):
    result = cli(*arguments, "--file", folder)
    assert result.code == 0, result


def test_switches_stashes_commits_and_fetches_are_noticed(repo, path, hub, ann, claude):
    claude.claim("1")
    git(repo, "stash")
    assert (record(ann, "1").holder, is_clean(repo)) == ("@claude", True)

    git(repo, "switch", "-c", "side")
    hand_edit(path, "· Two", "· Second")
    commit(repo)
    git(repo, "switch", "main")
    assert (record(ann, "2").title, is_clean(repo)) == ("Second", True)

    other = clone(hub, "other")
    project(other, "@eve").add("Four")
    commit(other)
    git(other, "push")
    assert "TASK-004" not in titles(ann)
    git(repo, "fetch")
    assert (titles(ann)["TASK-004"], record(ann, "1").holder) == ("Four", "@claude")


def test_a_write_during_a_stopped_cherry_pick_waits_and_outlives_the_abort(repo, path, ann):
    for branch in ("side", "other"):
        git(repo, "switch", "-c", branch, "main")
        (repo / "code.txt").write_text(branch)
        commit(repo)
    git(repo, "cherry-pick", "side", check=False)
    before = path.read_bytes()
    ann.comment("1", "Meanwhile")
    assert path.read_bytes() == before
    git(repo, "cherry-pick", "--abort")
    assert notes(ann, "1") == ["Meanwhile"]
    assert b"Meanwhile" in path.read_bytes()


def test_the_worktrees_of_a_bare_repository_use_the_copy_on_its_default_branch(tmp_path, hub):
    git(hub, "worktree", "add", "-b", "feature", tmp_path / "feature")
    git(hub, "worktree", "add", tmp_path / "trunk", "main")
    project(tmp_path / "feature", "@claude").claim("1")
    assert b"@claude claimed" in (tmp_path / "trunk" / "COLLAB.md").read_bytes()
    assert is_clean(tmp_path / "feature")


@pytest.mark.parametrize("options", [[], ["--depth=1"]], ids=["whole", "shallow"])
def test_a_clone_claims_nothing_until_it_has_joined_a_shared_ledger(repo, hub, options):
    run(repo, "share")
    git(repo, "commit", "-m", "Share")
    git(repo, "push")
    other = clone(hub, "other", *options)
    run(repo, "claim", "1", "--as", "@claude")
    assert cli("claim", "1", "--as", "@codex", "--file", other).code == 1
    run(other, "share")
    with refused("held"):
        project(other, "@codex").claim("1")
    run(other, "claim", "2", "--as", "@codex")
    assert "@codex claimed" in git(hub, "show", "collab-ledger:COLLAB.md")


@pytest.mark.parametrize("own_branch", [False, True])
def test_sync_merges_two_clones(repo, hub, ann, own_branch):
    if own_branch:
        run(repo, "move", "--to", "branch")
        run(repo, "sync", "--push")
        git(repo, "commit", "-m", "Move")
        git(repo, "push")
    other = clone(hub, "other")
    project(other, "@eve").add("Theirs")
    ann.add("Ours")
    for folder in (other, repo, other):
        run(folder, "sync", "--pull", "--push")
    assert titles(ann) == titles(project(other, "@eve"))
    assert list(titles(ann).values())[3:] == ["Theirs", "Ours"]


def test_the_usual_call_starts_no_git_and_still_knows_the_branch(repo, path, ann):
    script = (
        "import sys, collab; project = collab.Project(agent='@claude'); task = project.next().record; project.status();"
        "project.release(task.id); print(task.claimed_in, 'subprocess' in sys.modules)"
    )
    for branch in ("one", "two"):
        git(repo, "switch", "-c", branch)
        ann.comment("1", f"The first call on {branch} asks git")
        output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        assert branch in output
        assert output.split()[-1] == "False"
