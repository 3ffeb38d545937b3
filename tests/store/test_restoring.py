"""What a restore, an undo or a new ledger leaves behind: notices, line ends, file modes and the archive."""

import re
import sys

import pytest

import collab
from collab.api.archive import archive

from support import cli, errors, git, refused
from support.ledger_in_git import Editor, commit, is_clean, record, titles


def test_following_the_notice_undoes_the_restore_and_ends_the_notice(repo, path, ann):
    ann.add("Four")
    git(repo, "reset", "--hard")
    advice = re.search("`collab (undo [0-9]+)`", cli("status").out)[1]
    cli("add", "Important")
    assert "Undid the restore" in cli(*advice.split()).out
    assert list(titles(ann).values())[3:] == ["Important"]
    assert "collab undo" not in cli("status").out
    assert "restore" not in cli("undo", "--list").out


@pytest.mark.parametrize(("old", "new"), [(b"\n", b"\r\n"), (b"\r\n", b"\n")])
def test_an_undo_and_a_restore_use_the_line_ends_that_the_file_has_now(path, ann, old, new):
    path.write_bytes(path.read_bytes().replace(b"\n", old))
    ann.delete("2")
    ann.edit("1", priority="high")
    stale = path.read_bytes().replace(old, new)
    ann.edit("3", priority="low")
    ann.add("Four")
    path.write_bytes(stale)

    for number in [each.number for each in ann.undoable() if each.verb != "restore"][:4]:
        assert set(re.findall(b"\r?\n", path.read_bytes())) == {new}
        ann.undo(number)
    assert set(re.findall(b"\r?\n", path.read_bytes())) == {new}
    assert (list(titles(ann)), record(ann, "1").priority) == (["TASK-001", "TASK-002", "TASK-003"], "medium")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_whatever_quotes_a_private_ledger_is_private(tmp_path):
    ann = collab.init(tmp_path)
    ann.path.chmod(0o600)
    ann.add("Secret")
    ann.done("1")
    assert ann.location.journal.stat().st_mode & 0o077 == 0
    with refused("not-found"):
        ann.delete("TASK-001-secret")
    archive(ann)
    ann.path.unlink()
    ann.restore()
    collab.init(tmp_path, force=True)
    quoting = [each for each in tmp_path.rglob("*") if each.is_file() and b"TASK-001" in each.read_bytes()]
    assert len(quoting) >= 3
    assert {each.stat().st_mode & 0o077 for each in [*quoting, ann.path]} == {0}


@pytest.mark.parametrize(
    "loss", ["clean -fdx", "commit -am Ledger; reset --hard; clean -fdx", "stash; clean -fd; stash pop"]
)
def test_archived_records_stay_when_git_cleans_the_archive_away(repo, path, ann, loss):
    ann.add("Four", depends_on=["1"])
    ann.done("1")
    ann.done("4")
    archive(ann)
    for command in loss.split("; "):
        git(repo, *command.split())

    assert (record(ann, "4").status, record(ann, "1").status) == ("done", "done")
    ann.comment("2", "This writes both files")
    assert (b"TASK-004" in ann.location.archive.read_bytes(), errors(ann)) == (True, [])


def test_archived_records_stay_when_the_archive_alone_is_put_back_to_its_last_commit(repo, path, ann):
    ann.done("1")
    archive(ann)
    commit(repo)
    ann.done("2")
    archive(ann)
    git(repo, "checkout", "--", "COLLAB.archive.md")
    assert (record(ann, "2").status, "TASK-001" in ann.ledger().records) == ("done", False)


def test_removing_a_record_from_the_archive_by_hand_stands(path, ann):
    ann.done("1")
    ann.done("2")
    archive(ann)
    Editor(ann.location.archive).cut("TASK-001").save()
    assert list(ann.ledger().archive().records) == ["TASK-002"]


@pytest.mark.parametrize("how", ["reset", "stale save"])
def test_what_the_archive_shows_does_not_stand_for_the_writes_before_it(repo, path, ann, claude, how):
    old = path.read_bytes()
    claude.comment("1", "Before")
    claude.add("Four")
    claude.done("4")
    archive(ann)
    git(repo, "reset", "--hard") if how == "reset" else path.write_bytes(old)
    assert (record(ann, "1").history[-1].note, record(ann, "4").status, len(titles(ann))) == ("Before", "done", 3)


def test_an_archive_that_is_committed_on_another_branch_counts_and_dirties_no_tree(repo, path, ann):
    ann.done("1")
    commit(repo)
    git(repo, "switch", "-c", "side")
    archive(ann)
    commit(repo)
    git(repo, "switch", "main")
    assert (list(ann.ledger().archive().records), is_clean(repo)) == (["TASK-001"], True)


def test_init_names_the_ledger_that_it_hides(repo, path, monkeypatch):
    assert "in place of" not in cli("init", "--force").out
    (repo / "api").mkdir()
    monkeypatch.chdir(repo / "api")
    assert f"in place of {path}" in cli("init").out


def test_sync_lets_the_stash_be_popped(repo, path, claude):
    claude.claim("1")
    git(repo, "stash")
    claude.done("1")
    assert cli("sync").code == 0
    git(repo, "stash", "pop")
    assert (record(claude, "1").status, errors(claude)) == ("done", [])


def test_the_advice_for_a_vanished_record_passes_the_check(repo, path):
    whole = Editor(path)
    Editor(path).cut("TASK-001").save()
    assert "collab delete TASK-001" in cli("validate", "--base", "main").out
    whole.save()
    cli("delete", "TASK-001")
    assert cli("validate", "--base", "main").code == 0


def test_lifting_the_projects_review_is_pointed_out(repo, path):
    optional = Editor(path)
    Editor(path).type("collab: 1\n", "collab: 1\nreview: required\n").save()
    commit(repo)
    optional.save()
    assert "notice[review-lifted]" in cli("validate", "--base", "main").out
