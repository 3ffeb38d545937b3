"""An editor or git changes the file in the middle of a write, and nothing is lost."""

import errno
import sys
import time
from types import SimpleNamespace

import pytest

from collab.operations.tasks import claims
from collab.store.files import atomic, reading

from support import git
from support.contention import race
from support.ledger_in_git import Editor, notes, record, titles


@pytest.mark.parametrize("by_rename", [False, True])
def test_four_writers_beside_a_stale_saver_lose_no_write_and_no_save(tmp_path, by_rename):
    made, ledger = race(tmp_path, by_rename, saves=20)
    text = ledger.to_bytes().decode()
    assert {each[0] for each in made} == {"w", "s"}
    assert [each for each in made if text.count(each) != 1] == []


@pytest.mark.skipif(sys.platform == "win32", reason="there files are not swapped")
@pytest.mark.parametrize("saves_again", ["at once", "later"])
def test_an_editor_that_reloads_while_its_save_is_displaced_loses_nothing(path, ann, claude, monkeypatch, saves_again):
    swap, reloaded = atomic._swap, []

    def crossed(*paths):
        monkeypatch.setattr(atomic, "_swap", swap)
        Editor(path, by_rename=True).type("· One", "· First").save()
        swap(*paths)
        reloaded.append(Editor(path, by_rename=True).type("· Two", "· Second"))
        if saves_again == "at once":
            reloaded[0].save()
        return True

    monkeypatch.setattr(atomic, "_swap", crossed)
    claude.add("Four")
    claude.comment("3", "Next")
    reloaded[0].save()
    assert (list(titles(ann).values()), notes(ann, "3")) == (["First", "Second", "Three", "Four"], ["Next"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells that a file is open for writing")
def test_a_save_in_two_halves_is_not_taken_for_a_deletion(path, ann, claude, monkeypatch):
    data = path.read_bytes().replace(b"One", b"First")
    claude.claim("1")
    half = data.index(b"### TASK-002")
    with path.open("wb", buffering=0) as file:
        file.write(data[:half])
        rest = [data[half:]]

        def finish(_):
            """The reader has seen that the save is under way, and waits."""
            while rest:
                file.write(rest.pop())
                file.close()

        now = time.time()
        monkeypatch.setattr(reading, "time", SimpleNamespace(time=lambda: now, monotonic=lambda: 0, sleep=finish))
        claude.comment("1", "Meanwhile")
    assert (list(titles(ann).values()), record(ann, "1").holder) == (["First", "Two", "Three"], "@claude")


@pytest.mark.skipif(sys.platform == "win32", reason="there the new version is made beside the file")
def test_git_finds_no_stray_file_in_the_middle_of_a_write(path, claude, monkeypatch):
    swap, untracked = atomic._swap, []

    def watched(*paths):
        untracked.append(git(path.parent, "ls-files", "--others"))
        return swap(*paths)

    monkeypatch.setattr(atomic, "_swap", watched)
    claude.add("Four")
    assert untracked == [""]


@pytest.mark.skipif(sys.platform == "win32", reason="there files are not swapped")
def test_a_write_succeeds_when_local_state_is_on_another_file_system(path, claude, monkeypatch):
    swap = atomic._swap

    def within_a_folder(first, second):
        if first.parent != second.parent:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return swap(first, second)

    monkeypatch.setattr(atomic, "_swap", within_a_folder)
    claude.add("Four")
    assert "· Four" in path.read_text("utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="there files are not swapped")
def test_a_write_is_not_refused_when_git_has_just_removed_the_file(path, ann, claude, monkeypatch):
    swap = atomic._swap

    def removed(*paths):
        monkeypatch.setattr(atomic, "_swap", swap)
        path.unlink()
        return swap(*paths)

    monkeypatch.setattr(atomic, "_swap", removed)
    claude.add("Four")
    git(path.parent, "restore", path.name)
    assert list(titles(ann).values()) == ["One", "Two", "Three", "Four"]


def test_a_write_that_a_save_outran_is_made_with_the_restore_and_can_be_undone(path, ann, claude, codex, clock):
    editor = Editor(path).type("· One", "· First")
    codex.claim("2")
    clock.advance(hours=3)
    saves = [editor.save]

    def claim(ctx):
        while saves:
            saves.pop()()
        return claims.claim(ctx, "2")

    claude.session.transact(claim, "claim")
    editor.save()
    assert (record(ann, "1").title, record(ann, "2").holder) == ("First", "@claude")
    claude.undo()
    assert [entry.action for entry in record(ann, "2").history[1:]] == ["claimed", "expired", "claimed", "undid"]
