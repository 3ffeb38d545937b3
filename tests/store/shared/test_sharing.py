"""Writes to a shared ledger reach every clone, and each claim and each ID is given out once."""

import threading
from datetime import UTC, datetime, timedelta

import pytest

import collab
from collab.store.shared import store

from support import errors, git, hand_edit, refused
from support.shared_house import task


def test_one_task_has_one_holder_and_one_id_one_task(here, there):
    assert [each.next().record.id for each in (here, there, here)] == ["TASK-001", "TASK-002", "TASK-001"]
    with pytest.raises(collab.Refused):
        there.done("1")
    added = [each.add([{"title": title}]).record.id for each, title in ((here, "Dig"), (there, "Sweep"))]
    assert added == ["TASK-004", "TASK-005"]
    here.status()
    assert here.path.read_bytes() == there.path.read_bytes()
    assert errors(here) == []


def test_a_refusal_is_never_given_from_an_old_version(here, there):
    here.status(), here.status()
    there.add([{"title": "Dig"}])
    assert here.claim("4").record.holder == "@claude"


def test_the_same_decision_in_the_same_second_makes_another_commit(here, there, monkeypatch):
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, "2027-01-02T09:00:00Z")
    now = datetime.now(UTC)
    people = [collab.Project(each.path, "@ann", clock=lambda: now) for each in (here, there)]
    for each in people:
        each.status(), each.status()
    assert people[0].claim("1").summary != people[1].claim("1").summary


def test_the_users_branch_index_and_files_are_left_alone(server, here):
    folder = here.path.parent
    (folder / "staged.txt").write_text("Mine")
    git(folder, "add", "staged.txt")
    git(folder, "tag", "-a", "-m", "Mine", "v1")
    (folder / ".git/hooks/pre-push").write_text("#!/bin/sh\nexit 1\n", newline="\n")
    (folder / ".git/hooks/pre-push").chmod(0o755)
    git(server.repository, "config", "receive.denyNonFastForwards", "true")
    before = [(folder / ".git" / name).read_bytes() for name in ("HEAD", "index", "config", "refs/heads/main")]
    here.done(here.next().record.id)
    assert [(folder / ".git" / name).read_bytes() for name in ("HEAD", "index", "config", "refs/heads/main")] == before
    assert git(folder, "status", "--porcelain").split() == ["A", "staged.txt"]
    assert git(folder, "branch").split() == ["*", "main"]
    assert not (folder / ".git/FETCH_HEAD").exists()
    assert git(server.repository, "for-each-ref", "--format=%(refname:short)").split() == ["collab-ledger", "main"]


def test_the_archive_is_shared_too(server, here, there):
    old = there.path.read_bytes()
    here.done(here.claim("1").record.id)
    here.archive()
    there.status()
    there.path.write_bytes(old)
    there.location.archive.unlink()
    assert task(there, "1").status == "done"
    assert "TASK-001" not in there.ledger().records
    assert there.location.archive.read_bytes() == here.location.archive.read_bytes()


def test_undo_reaches_every_clone_unless_another_has_built_on_the_write(here, there):
    here.claim("1")
    here.comment("2", "Mistake")
    there.status()
    here.undo()
    assert [entry.action for entry in task(there, "2").history] == ["created", "undid"]
    there.acting_as("@codex").comment("1", "Seen")
    with refused("built-on"):
        here.undo()


def test_undo_takes_a_hand_edit_back_in_every_clone(here, there):
    hand_edit(here.path, "Paint a wall", "Paint the cat")
    here.status()
    assert task(there, "2").title == "Paint the cat"
    here.acting_as("@ann").undo()
    assert task(there, "2").title == "Paint a wall"


def test_a_lease_allows_for_a_clock_a_minute_ahead(here, there):
    now = datetime.now(UTC)
    collab.Project(here.path, "@claude", clock=lambda: now).claim("1", lease=100)

    def seen_after(seconds):
        return collab.Project(there.path, "@codex", clock=lambda: now + timedelta(seconds=seconds))

    with pytest.raises(collab.Refused):
        seen_after(150).claim("1")
    assert seen_after(165).claim("1").record.holder == "@codex"


def test_who_waits_sees_remote_changes(here, there, monkeypatch):
    monkeypatch.setattr(store, "POLL_SECONDS", 0.05)
    watcher = here.watch()
    there.add([{"title": "Test the roof", "role": "qa_engineer"}])
    assert watcher.wait(60)
    here.acting_as("@ann").register("@gemini", roles=["architect"])
    later = threading.Timer(0.2, there.add, [[{"title": "Draw a plan", "work": "design"}]])
    later.start()
    assert here.acting_as("@gemini").next(wait=60).record.title == "Draw a plan"
    later.join()
