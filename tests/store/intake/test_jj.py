"""Jujutsu, colocated with git."""

import pytest

from support import cli, errors, git, hand_edit, refused
from support.ledger_in_git import notes, project, record, titles
from support.recent_git import jj, use_jj

APPROVAL = "spend_money\n", "spend_money\n- approved by: @ann\n"


@pytest.fixture(autouse=True)
def colocated(surroundings, tmp_path, monkeypatch, repo, path, ann):
    use_jj(monkeypatch, tmp_path)
    ann.edit("1", needs_approval="spend_money")
    git(repo, "commit", "-am", "Gate")
    jj(repo, "git", "init", "--colocate")
    ann.list()


def fetch_theirs(repo, branch, change):
    """A branch that another clone has made from main."""
    other = repo.with_name(branch)
    git(repo, "clone", "--branch", "main", repo, other)
    change(other)
    git(other, "switch", "-c", branch)
    git(other, "commit", "-am", "Theirs")
    jj(repo, "git", "remote", "add", branch, other)
    jj(repo, "git", "fetch", "--remote", branch, "--branch", branch)
    return f"{branch}@{branch}"


def adding(title):
    def change(folder):
        project(folder, "@eve").add(title)
        project(folder, "@eve").comment("2", f"About {title}")

    return change


@pytest.mark.parametrize("style", ["diff", "diff-experimental", "snapshot", "git"])
@pytest.mark.parametrize("added", [["Roof", "Wall"], ["Roof", "Wall", "Door"]], ids=["two sides", "three sides"])
def test_resolve_merges_its_conflict_markers(repo, path, ann, style, added):
    sides = [fetch_theirs(repo, title.lower(), adding(title)) for title in added]
    jj(repo, "config", "set", "--repo", "ui.conflict-marker-style", style)
    jj(repo, "new", *sides)
    assert b"<<<<<<< " in path.read_bytes()
    result = cli("resolve")
    assert result.code == 0, result
    assert jj(repo, "log", "--no-graph", "-r", "@", "-T", "conflict") == "false"
    assert list(titles(ann).values()) == ["One", "Two", "Three", *added]
    assert sorted(notes(ann, "2")) == sorted(f"About {title}" for title in added)
    assert not errors(ann)


def test_its_longer_markers_are_seen_and_merged_and_what_was_typed_beside_them_stays(repo, path, ann):
    hand_edit(path, "# Kanban\n", "# Kanban\n\nGoals\n=======\n")
    git(repo, "switch", "main")
    git(repo, "commit", "-am", "Goals")
    jj(repo, "new", *(fetch_theirs(repo, title.lower(), adding(title)) for title in ("Roof", "Wall")))
    assert b"<<<<<<<<<<< " in path.read_bytes()
    assert "conflict-marker" in cli("validate").out
    hand_edit(path, "· One", "· First")
    assert cli("resolve").code == 0
    assert list(titles(ann).values()) == ["First", "Two", "Three", "Roof", "Wall"]


def test_a_save_that_is_committed_and_left_before_any_call_counts(repo, path, ann):
    hand_edit(path, "· Two", "· Second")
    jj(repo, "commit", "-m", "Reword")
    jj(repo, "new", "main")
    assert record(ann, "2").title == "Second"


@pytest.mark.parametrize("seen", [True, False], ids=["after a call", "at once"])
@pytest.mark.parametrize("move", ["new main", "edit older", "abandon @", "restore", "undo"])
def test_no_move_takes_back_a_write_or_a_typed_gate(repo, path, ann, claude, move, seen):
    (repo / "code.txt").write_text("1")
    jj(repo, "bookmark", "create", "older")
    jj(repo, "new")
    hand_edit(path, "· Three\n\n- status: todo\n", "· Three\n\n- status: todo\n- needs approval: spend_money\n")
    if seen:
        claude.claim("2")
        ann.add("Four")
    else:
        ann.list()
    before = ann.ledger().to_bytes()
    jj(repo, "status")
    jj(repo, *move.split())
    assert path.read_bytes() != before
    assert ann.ledger().to_bytes() == before
    with refused("approval"):
        claude.claim("3")
    ann.comment("1", "Later")
    assert path.read_bytes() == ann.ledger().to_bytes()


@pytest.mark.parametrize("move", ["new", "edit --ignore-immutable"])
def test_a_strangers_change_does_not_count(repo, path, ann, claude, move):
    theirs = fetch_theirs(repo, "pr", lambda other: hand_edit(other / "COLLAB.md", *APPROVAL))
    jj(repo, *move.split(), theirs)
    with refused("approval"):
        claude.claim("1")
    hand_edit(path, "· Two", "· Second")
    assert (record(ann, "2").title, record(ann, "1").approved_by) == ("Second", None)
    jj(repo, "new", "main")
    claude.claim("2")
    assert (record(ann, "1").approved_by, path.read_bytes()) == (None, ann.ledger().to_bytes())


def test_a_strangers_change_does_not_count_though_a_local_bookmark_alone_holds_it(repo, path, ann, claude):
    theirs = fetch_theirs(repo, "pr", lambda other: hand_edit(other / "COLLAB.md", *APPROVAL))
    jj(repo, "bookmark", "create", "theirs", "-r", theirs)
    jj(repo, "git", "remote", "remove", "pr")
    jj(repo, "new", "theirs")
    with refused("approval"):
        claude.claim("1")


def test_a_strangers_change_does_not_count_once_it_is_rebased_here(repo, claude):
    theirs = fetch_theirs(repo, "pr", lambda other: hand_edit(other / "COLLAB.md", *APPROVAL))
    change = jj(repo, "log", "--no-graph", "-r", theirs, "-T", "change_id")
    (repo / "code.txt").write_text("1")
    jj(repo, "commit", "-m", "Code")
    jj(repo, "rebase", "--ignore-immutable", "-r", change, "-d", "@-")
    jj(repo, "new", change)
    with refused("approval"):
        claude.claim("1")


def test_going_back_to_an_own_commit_does_not_save_it_again(repo, path, ann):
    hand_edit(path, "· Two", "· Second")
    jj(repo, "commit", "-m", "Reword")
    reworded = git(repo, "rev-parse", "HEAD")
    ann.list()
    hand_edit(path, "· Second", "· Latest")
    ann.list()
    jj(repo, "new", "main")
    ann.list()
    jj(repo, "new", reworded)
    assert record(ann, "2").title == "Latest"
