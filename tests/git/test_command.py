"""The one place that starts git."""

from collab.git.command import Git
from collab.project import Project

from support import git, refused


def test_a_failure_names_the_verb_and_hides_passwords(repo):
    with refused("git-failed") as caught:
        Git(repo).run("-c", "core.pager=cat", "show", "https://ann:secret@127.0.0.1/project.git")
    assert caught.value.message.startswith("`git show` failed: ")
    assert "secret" not in caught.value.message


def test_what_a_hook_inherits_does_not_lead_git_elsewhere(repo, tmp_path, monkeypatch):
    head = git(repo, "rev-parse", "HEAD")
    git(tmp_path, "init", "other")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other/.git"))
    assert Git(repo).commit_named("HEAD") == head


def test_paths_keep_their_spaces(repo):
    (repo / " notes.txt").touch()
    assert Git(repo).paths("ls-files", "--others") == [" notes.txt"]


def test_without_git_the_ledger_works_and_a_sync_says_why_not(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(repo))
    project = Project(agent="@ann")
    project.add("Tables")
    with refused("no-git"):
        project.sync()
