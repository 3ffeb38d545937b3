"""All the worktrees of a repository use one live ledger."""

import shutil

import pytest

import collab

from support import cli, connect, git, hand_edit, refused
from support.ledger_in_git import commit, project, record, titles


def worktree(repo, name, *options):
    git(repo, "worktree", "add", *options, repo.parent / name)
    return repo.parent / name


def test_a_claim_in_one_worktree_is_seen_in_all_and_no_branch_touches_the_file(repo, path):
    a, b = worktree(repo, "a"), worktree(repo, "b")
    project(a, "@claude").claim("1")
    with refused("held"):
        project(b, "@codex").claim("1")
    assert b"@claude" in path.read_bytes()
    assert git(a, "status", "--porcelain") == git(b, "status", "--porcelain") == ""


@pytest.mark.anyio
async def test_status_names_the_live_file_in_a_worktree(repo, path, monkeypatch):
    assert str(path) not in cli("status").out
    a = worktree(repo, "a")
    monkeypatch.chdir(a)
    assert f"The live ledger is {path}" in cli("status").out
    for started_in in (a, repo):
        async with connect(started_in / "COLLAB.md", "@claude") as agent:
            await agent.next()
            assert str(path) in await agent.status()
    assert b"@claude" in path.read_bytes()


def test_status_points_out_edits_to_a_copy(repo, path, ann):
    a = worktree(repo, "a")
    assert ann.status().notices == []
    hand_edit(a / "COLLAB.md", "· One", "· Unseen")
    for looker in (ann, project(a, "@claude")):
        assert f"{a / 'COLLAB.md'} has edits" in " ".join(looker.status().notices)
    git(a, "checkout", "--", ".")
    assert ann.status().notices == []


def test_a_worktree_without_a_copy_finds_the_ledger(tmp_path, monkeypatch):
    git(tmp_path, "init", "repo")
    git(tmp_path / "repo", "commit", "--allow-empty", "-m", "Start")
    live = collab.init(tmp_path / "repo").path
    (deep := worktree(tmp_path / "repo", "a") / "src").mkdir()
    monkeypatch.chdir(deep)
    assert collab.Project().path == live
    with refused("exists"):
        collab.init(deep.parent)


def test_a_missing_live_ledger_is_refused_and_no_copy_takes_its_place(repo, path, claude, monkeypatch):
    monkeypatch.chdir(worktree(repo, "a"))
    claude.claim("1")
    path.unlink()
    assert "collab restore" in cli("next", "--json").json["error"]["hint"]
    assert cli("restore").code == 0
    assert record(claude, "1").holder == "@claude"

    shutil.rmtree(repo / ".git/collab")
    path.unlink()
    assert cli("next", "--json").json["error"]["code"] == "no-ledger"


def test_the_worktrees_of_a_bare_repository_agree_and_outlive_the_one_they_chose(tmp_path, repo, path):
    git(tmp_path, "clone", "--bare", repo, "bare.git")
    bare = tmp_path / "bare.git"
    a, b = worktree(bare, "a"), worktree(bare, "b")
    project(a, "@claude").claim("1")
    codex = project(b, "@codex")
    with refused("held"):
        codex.claim("1")

    git(bare, "worktree", "remove", "--force", a)
    git(bare, "worktree", "add", a, "main")
    for caller in (codex, project(a, "@codex")):
        with refused("no-ledger"):
            caller.claim("1")
    project(b, "@ann").restore()
    for caller in (codex, project(a, "@codex")):
        with refused("held"):
            caller.claim("1")
        assert caller.path == b / "COLLAB.md"


def test_where_the_main_checkout_never_had_a_ledger(tmp_path):
    git(tmp_path, "init", "repo")
    repo = tmp_path / "repo"
    git(repo, "commit", "--allow-empty", "-m", "Start")
    a, b = worktree(repo, "a"), worktree(repo, "b")
    collab.init(a).add("One")
    commit(a)
    git(repo, "merge", "a")
    project(b, "@claude").claim("1")
    assert {project(each, "@ann").path for each in (repo, a, b)} == {a / "COLLAB.md"}

    git(repo, "worktree", "move", a, tmp_path / "moved")
    assert record(project(repo, "@ann"), "1").holder == "@claude"
    git(repo, "worktree", "remove", "--force", tmp_path / "moved")
    project(b, "@ann").restore()
    assert record(project(b, "@ann"), "1").holder == "@claude"
    assert project(b, "@ann").path == repo / "COLLAB.md"


def test_several_ledgers_in_one_repository(repo, path, monkeypatch):
    (repo / "api").mkdir()
    collab.init(repo / "api").add("Of the API")
    commit(repo)
    monkeypatch.chdir(worktree(repo, "a") / "api")
    collab.Project(agent="@claude").claim("1")
    git(repo, "reset", "--hard")
    assert record(project(repo / "api", "@ann"), "1").holder == "@claude"
    assert record(project(repo, "@ann"), "1").holder is None

    (repo / "api/COLLAB.md").unlink()
    assert cli("list", "--json").json["error"]["code"] == "no-ledger"


def test_a_submodule_and_its_worktrees_have_a_ledger_of_their_own(tmp_path, repo, path):
    git(tmp_path, "init", "outer")
    outer = tmp_path / "outer"
    collab.init(outer)
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", repo, "inner")
    git(outer / "inner", "worktree", "add", tmp_path / "a")
    project(tmp_path / "a", "@claude").claim("1")
    git(outer / "inner", "reset", "--hard")
    assert record(project(outer / "inner", "@ann"), "1").holder == "@claude"
    assert titles(project(outer, "@ann")) == {}


def test_a_repository_whose_git_folder_is_elsewhere(tmp_path, repo, path):
    git(tmp_path, "clone", "--separate-git-dir", tmp_path / "store", repo, "apart")
    project(tmp_path / "apart", "@claude").claim("1")
    assert project(worktree(tmp_path / "apart", "a"), "@codex").path == tmp_path / "apart/COLLAB.md"


def test_whoever_takes_over_is_told_the_branch_and_the_worktree(repo, path, codex, clock):
    a = worktree(repo, "a", "-b", "login")
    project(a, "@claude", clock).claim("1")
    clock.advance(hours=3)
    assert f"on branch login, in {a}" in codex.claim("1").notes[0]


def test_a_moved_clone_is_the_same_worker_and_a_copied_one_another(tmp_path, repo, path, claude, clock, monkeypatch):
    claude.claim("1")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(repo, tmp_path / "copy")
    with refused("held"):
        project(tmp_path / "copy", "@claude", clock).done("1")
    assert project(repo.rename(tmp_path / "moved"), "@claude", clock).done("1").record.status == "done"
