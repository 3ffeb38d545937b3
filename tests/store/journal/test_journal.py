"""The journal in local state: what it costs, what it survives, and how large it gets."""

import shutil
import stat
import subprocess
import sys
from contextlib import ExitStack
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collab.store import file_store, live_file
from collab.store.files.lock import locked
from collab.store.journal import storage, versions
from collab.store.journal.hunks import apply, hunks_between, reverse

from support import git, hand_edit, refused
from support.ledger_in_git import Editor, notes, project, record, titles

LINES = ["", "a", "b", "c\r", "- é", "long line", "### A heading", "# Another " * 30]
texts = st.lists(st.sampled_from(LINES), max_size=30).map("\n".join).map(str.encode)


@given(texts, texts)
def test_hunks_lead_from_either_text_to_the_other(old, new):
    hunks, text = hunks_between(old, new), bytearray(old)
    apply(text, hunks)
    assert text == new
    apply(text, reverse(hunks))
    assert text == old


def test_changes_far_apart_are_small_hunks():
    old = "".join(f"### TASK-{number} · Title\n\n- status: todo\n\n" for number in range(1000))
    new = old.replace("-100 · Title", "-100 · First").replace("### TASK-900 · Title\n\n- status: todo\n\n", "")
    assert sum(len(each.removed + each.added) for each in hunks_between(old.encode(), new.encode())) < 150


@given(st.lists(texts, max_size=6))
def test_a_fingerprint_does_not_depend_on_the_versions_before(texts):
    with mock.patch.object(storage, "_CHUNK", 3):
        assert list(map(storage.Fingerprints().of, texts)) == list(map(versions.fingerprint, texts))


def test_a_write_adds_only_its_change(ann, claude):
    ann.edit("1", description="A long line.\n\n" * 5000)
    before = ann.location.journal.read_bytes()
    claude.claim("1")
    after = ann.location.journal.read_bytes()
    assert after.startswith(before)
    assert len(after) - len(before) < 1000


def test_the_usual_call_starts_no_git_and_loads_no_merge(repo, path, ann):
    ann.status()
    script = (
        "import sys, collab; project = collab.Project(agent='@claude'); project.claim('1'); project.status();"
        "print({'subprocess', 'collab.store.intake.catching_up', 'collab.merge'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_the_journal_is_bounded_and_a_reset_past_its_start_still_loses_nothing(repo, ann, claude, clock, monkeypatch):
    monkeypatch.setattr(storage, "MOST_APPENDED_VERSIONS", 3)
    monkeypatch.setattr(storage, "MOST_KEPT_VERSIONS", 8)
    ann.register("@qa")
    ann.delete("3")
    claude.done("2")
    for number in range(40):
        claude.add(f"Task {number}")
    written = ann.path.read_bytes()
    assert ann.location.journal.stat().st_size < len(written) + 7000

    for _ in range(2):
        git(repo, "reset", "--hard")
        ledger = ann.status().ledger
        assert ledger.to_bytes() == written


def test_a_save_that_is_older_than_the_whole_journal_loses_no_write(path, ann, claude, clock, monkeypatch):
    monkeypatch.setattr(storage, "MOST_APPENDED_VERSIONS", 3)
    monkeypatch.setattr(storage, "MOST_KEPT_VERSIONS", 4)
    editor = Editor(path)
    clock.advance(seconds=1)
    ann.pause()
    ann.delete("3")
    ann.done("2")
    for number in range(10):
        claude.add(f"Task {number}")
    editor.type("· One", "· First").save()
    ledger = ann.ledger()
    assert (len(ledger.records), ledger.find("1").title, ledger.find("2").status) == (12, "First", "done")
    assert ledger.settings.paused


def test_deleting_the_local_state_loses_no_record(repo, path, ann, claude):
    claude.claim("1")
    shutil.rmtree(repo / ".git/collab")
    editor = Editor(path)
    claude.comment("1", "After")
    editor.save()
    assert (record(ann, "1").holder, notes(ann, "1")) == ("@claude", ["After"])


@pytest.mark.parametrize("landed", [False, True])
def test_a_writer_killed_around_the_rename_leaves_a_journal_that_works(repo, path, ann, claude, landed):
    claude.comment("1", "Before")
    script = f"""
import os, collab
from collab.store import live_file
replace = live_file.replace_if_unchanged
live_file.replace_if_unchanged = lambda *arguments: ({landed} and replace(*arguments), os._exit(9))
collab.Project(agent="@codex").comment("1", "Killed")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    claude.comment("1", "After")
    git(repo, "reset", "--hard")
    assert notes(ann, "1") == ["Before", *["Killed"] * landed, "After"]


def test_a_write_that_fails_leaves_no_trace_in_the_journal(repo, ann, claude, monkeypatch):
    def fail(*arguments):
        raise OSError(28, "No space left on device")

    claude.comment("1", "Before")
    before = ann.location.journal.read_bytes()
    monkeypatch.setattr(live_file, "replace_if_unchanged", fail)
    with refused("write-failed"):
        claude.claim("1")
    assert ann.location.journal.read_bytes() == before


@pytest.mark.parametrize("at", [0.01, 0.3, 0.6, 0.9, 0.99])
@pytest.mark.parametrize("spoil", [lambda data, at: data[:at], lambda data, at: data[:at] + bytes(9) + data[at + 9 :]])
def test_a_damaged_journal_never_stops_work_or_changes_the_ledger(path, ann, claude, spoil, at):
    claude.claim("1")
    claude.comment("1", "Half way")
    data = ann.location.journal.read_bytes()
    ann.location.journal.write_bytes(spoil(data, int(len(data) * at)))
    hand_edit(path, "· Two", "· Second")
    edited = path.read_bytes()
    ann.status()
    assert path.read_bytes() == edited

    editor = Editor(path)
    claude.done("1")
    editor.save()
    assert record(ann, "1").status == "done"


def test_a_journal_whose_state_has_an_unknown_key_is_set_aside(ann, claude):
    claude.done("1")
    journal = ann.location.journal
    journal.write_bytes(journal.read_bytes().replace(b'"own_branch":', b'"own_brunch":'))
    assert record(project(ann.path.parent, "@ann"), "1").status == "done"
    assert journal.with_suffix(".damaged").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="modes are POSIX's")
def test_the_journal_is_as_private_as_the_ledger(repo, path, claude):
    shutil.rmtree(repo / ".git/collab")
    path.chmod(0o600)
    claude.claim("1")
    assert stat.S_IMODE(claude.location.journal.stat().st_mode) == 0o600


def test_archived_records_are_not_taken_for_lost_and_outlive_a_clean(repo, path, ann, claude, clock):

    claude.done("1")
    claude.add("Four", depends_on=["1"])
    ann.archive()
    hand_edit(path, "· Two", "· Second")
    assert ("TASK-001" in ann.ledger().records, record(project(repo, "@ann"), "1").status) == (False, "done")

    git(repo, "reset", "--hard")
    assert (record(ann, "4").title, "TASK-001" in ann.ledger().records) == ("Four", False)
    git(repo, "reset", "--hard")
    git(repo, "clean", "-fdx")
    assert record(ann, "1").status == "done"


def test_a_reader_without_the_lock_sees_the_ledger_while_the_journal_is_compacted(path, ann, claude, monkeypatch):
    claude.add("Four")
    git(path.parent, "reset", "--hard")
    read = storage.Journal.ledger

    def outrun(*arguments):
        monkeypatch.setattr(storage.Journal, "ledger", read)
        monkeypatch.setattr(storage, "MOST_APPENDED_VERSIONS", 0)
        held.close()
        claude.add("Five")
        return read(*arguments)

    monkeypatch.setattr(storage.Journal, "ledger", outrun)
    monkeypatch.setattr(file_store, "_READER_LOCK_TIMEOUT", 0)
    with ExitStack() as held:
        held.enter_context(locked(claude.location.write_lock()))
        seen = titles(project(path.parent, "@ann"))
    assert list(seen.values()) == ["One", "Two", "Three", "Four", "Five"]
