"""Restoring a ledger or starting a new one, and what that leaves behind: notices, line ends and file modes."""

import re
import sys

import pytest

import collab

from support import cli, git, hand_edit, refused
from support.ledger_in_git import record, titles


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
    ann.archive()
    ann.path.unlink()
    ann.restore()
    collab.init(tmp_path, force=True)
    quoting = [each for each in tmp_path.rglob("*") if each.is_file() and b"TASK-001" in each.read_bytes()]
    assert len(quoting) >= 3
    assert {each.stat().st_mode & 0o077 for each in [*quoting, ann.path]} == {0}


def test_init_names_the_ledger_that_it_hides(repo, path, monkeypatch):
    assert "in place of" not in cli("init", "--force").out
    (repo / "api").mkdir()
    monkeypatch.chdir(repo / "api")
    assert f"in place of {path}" in cli("init").out


@pytest.mark.parametrize("lose", [lambda path: path.unlink(), lambda path: path.write_bytes(b"")])
def test_restore_brings_back_a_ledger_that_is_gone(path, ann, claude, lose):
    hand_edit(path, "Edit it freely", "Our own words. Edit it freely")
    claude.claim("1")
    claude.add("Four")
    written = path.read_bytes()
    lose(path)
    for command in ("status", "next"):
        assert "collab restore" in cli(command, "--json").json["error"]["hint"]

    assert "with 4 records" in cli("restore").out
    assert path.read_bytes() == written
    assert cli("restore").out == "Nothing to restore.\n"


def test_restore_works_outside_git(tmp_path, monkeypatch):
    (folder := tmp_path / "plain").mkdir()
    monkeypatch.chdir(folder)
    collab.init().add("One")
    (folder / "COLLAB.md").unlink()
    assert cli("restore").code == 0
    assert titles(collab.Project()) == {"TASK-001": "One"}


def test_a_damaged_ledger_is_replaced_only_by_force_and_kept(path, ann):
    hand_edit(path, "## Tasks", "```\n## Tasks")
    damaged = path.read_bytes()
    with refused("damaged"):
        ann.restore()
    ann.restore(force=True)
    assert (len(titles(ann)), path.with_name("COLLAB.md.bak").read_bytes()) == (3, damaged)


def test_init_starts_afresh_and_keeps_what_was_known(path, ann, claude):
    claude.claim("1")
    written = path.read_bytes()
    path.unlink()
    assert cli("init").code == 0
    assert (titles(ann), claude.add("New").record.id) == ({}, "TASK-001")
    assert path.with_name("COLLAB.md.bak").read_bytes() == written


def test_init_installs_the_merge_driver_and_commits_nothing(tmp_path):
    git(tmp_path, "init", "fresh")
    collab.init(tmp_path / "fresh")
    assert "merge-driver" in git(tmp_path / "fresh", "config", "merge.collab.driver")
    assert git(tmp_path / "fresh", "status", "--porcelain") == "?? COLLAB.md"
