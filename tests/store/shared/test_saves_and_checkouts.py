"""What editors and git do to the file of a shared ledger, and which of it reaches the other clones."""

from datetime import UTC, datetime, timedelta

import pytest

import collab

from support import COLLAB, errors, git, hand_edit, needs_posix_shell, refused
from support.shared_house import commit, house, join, task


def test_hand_edits_flow_out_as_others_writes_flow_in(here, there):
    there.claim("1")
    hand_edit(here.path, "Build the roof", "Build a  *flat*  roof")
    hand_edit(here.path, "one door", "two doors")
    hand_edit(here.path, "## Tasks\n", "## Tasks\n\n- [ ] Buy nails\n")
    here.status()
    there.comment("2", "Blue")
    assert (task(here, "1").title, task(here, "1").holder) == ("Build a  *flat*  roof", "@claude")
    assert task(here, "4").title == "Buy nails"
    assert here.path.read_bytes() == there.path.read_bytes()
    assert b"two doors" in there.path.read_bytes()
    assert errors(there) == []


def test_an_old_buffer_saved_twice_keeps_both_sides(here, there):
    buffer = here.path.read_text("utf-8")
    there.edit("1", priority="high")
    there.done(there.claim("2").record.id)
    there.add([{"title": "Dig"}])
    here.status()
    typed = "\n### TASK-004 · Sweep\n\n- status: todo\n"
    for old, new in (("## Tasks\n", f"## Tasks\n\n- [ ] Buy nails\n{typed}"), ("the roof", "the chimney")):
        buffer = buffer.replace(old, new)
        here.path.write_bytes(buffer.encode())
        here.comment("3", new[-7:])
    found = {each.title: (each.id, each.status, each.priority) for each in there.list(status="all").records}
    assert found == {
        "Build the chimney": ("TASK-001", "todo", "high"),
        "Paint a wall": ("TASK-002", "done", "medium"),
        "Lay the floor": ("TASK-003", "todo", "medium"),
        "Dig": ("TASK-004", "todo", "medium"),
        "Sweep": ("TASK-005", "todo", "medium"),
        "Buy nails": ("TASK-006", "todo", "medium"),
    }
    assert len(there.ledger().records) == 6


@pytest.mark.parametrize("shared_by_then", [False, True])
def test_a_branch_switch_erases_nothing(server, here, there, shared_by_then, still_tracked):
    folder = here.path.parent
    if shared_by_then:
        here.claim("3", lease=1000)
        commit(here)
    git(folder, "branch", "old")
    hand_edit(there.path, "one door", "two doors")
    hand_edit(there.path, "Paint a wall", "Paint all walls")
    there.done(there.next().record.id)
    there.add([{"title": "Dig"}])
    there.acting_as("@ann").register("@gemini", roles=["cto"])
    there.acting_as("@ann").delete("2")
    collab.Project(here.path, "@claude", clock=lambda: datetime.now(UTC) + timedelta(seconds=500)).status()
    commit(here)
    before = server.ledger()
    git(folder, "switch", "old")
    here.acting_as("@codex").status()
    assert server.ledger() == before == here.ledger().to_bytes().decode()
    assert git(folder, "status", "--porcelain") == ""


def test_a_record_that_is_cut_out_is_deleted_for_all_and_no_old_copy_brings_it_back(here, there):
    text = here.path.read_text("utf-8")
    here.path.write_bytes(text.replace(here.ledger().find("2").raw.decode(), "").encode())
    here.acting_as("@ann").delete("3")
    there.status()
    there.path.write_bytes(text.encode())
    assert [each.id for each in there.list().records] == ["TASK-001"]


def test_a_history_line_that_is_reworded_four_times_is_there_once(server, here):
    here.comment("1", "this is *it*")
    for old, new in ["*_", "_+", "+=", "=~"]:
        hand_edit(here.path, f"{old}it{old}", f"{new}it{new}")
        here.list()
    assert [server.ledger().count(text) for text in ("commented: this is", "this is ~it~")] == [1, 1]


def test_an_approval_that_is_typed_and_taken_out_again_is_withdrawn(here, there):
    here.acting_as("@ann").edit("1", needs_approval="spend_money")
    buffer = here.path.read_bytes()
    hand_edit(here.path, "spend_money\n", "spend_money\n- approved by: @ann\n")
    here.list()
    assert task(there, "1").approved_by
    here.path.write_bytes(buffer)
    here.list()
    with refused("approval"):
        there.claim("1")


def test_a_strangers_branch_changes_nothing_for_the_team(server, here, still_tracked):
    here.acting_as("@ann").edit("1", needs_approval="spend_money")
    commit(here)
    git(here.path.parent, "push", "origin", "main")
    stranger = server.clone("stranger")
    hand_edit(stranger, "spend_money\n", "spend_money\n- approved by: @ann\n")
    git(stranger.parent, "commit", "-am", "Approve")
    git(here.path.parent, "fetch", stranger.parent, "main:pr")
    before = server.ledger()
    git(here.path.parent, "switch", "pr")
    with refused("approval"):
        here.claim("1")
    assert server.ledger() == before


@pytest.mark.parametrize("founded_before", [False, True])
def test_a_secret_that_is_edited_out_stays_out(server, founded_before):
    path = server.found("here", house)
    ann = join(path, "@ann") if founded_before else collab.Project(path, "@ann")
    ann.comment("1", "The password is hunter2")
    git(path.parent, "commit", "--allow-empty", "-am", "Work")
    hand_edit(path, "hunter2", "in the vault")
    there = join(path) and join(server.clone("there"))
    there.comment("2", "Seen")
    ann.list()
    assert ["hunter2" in text for text in (server.ledger(), path.read_text("utf-8"))] == [False, False]


def test_a_change_that_also_comes_by_an_ordinary_branch_is_applied_once(server, here, there, still_tracked):
    hand_edit(here.path, "Paint a wall", "Paint two walls")
    hand_edit(here.path, "one door", "two doors")
    hand_edit(here.path, "## Tasks\n", "## Tasks\n\n- [ ] Buy nails\n")
    commit(here)
    git(here.path.parent, "push", "origin", "main")
    here.comment("1", "Tiles")
    here.edit("2", title="Paint three walls")
    hand_edit(here.path, "two doors", "three doors")
    here.status()
    for _ in ("the edits as they were typed", "and with their history"):
        before = server.ledger()
        git(there.path.parent, "checkout", "--", ".")
        git(there.path.parent, "pull", "--ff-only")
        there.status()
        assert server.ledger() == before == there.ledger().to_bytes().decode()
        here.comment("1", "Slate")
        git(here.path.parent, "commit", "--allow-empty", "-am", "More")
        git(here.path.parent, "push", "origin", "main")
        here.release(here.claim("1").record.id)


def test_line_ends_are_each_clones_own(server, here, there):
    there.path.write_bytes(there.path.read_bytes().replace(b"\n", b"\r\n"))
    there.claim("1")
    here.claim("2")
    there.status()
    assert b"\r" not in here.path.read_bytes()
    assert there.path.read_bytes() == here.path.read_bytes().replace(b"\n", b"\r\n")
    assert "by hand" not in server.ledger()


def test_a_damaged_file_is_neither_sent_nor_overwritten(server, here):
    before = server.ledger()
    hand_edit(here.path, "It has", "<<<<<<< ours\nA\n=======\nB\n>>>>>>> theirs\nIt has")
    damaged = here.path.read_bytes()
    with pytest.raises(collab.Damaged):
        here.claim("1")
    assert (server.ledger(), here.path.read_bytes()) == (before, damaged)


def test_work_goes_on_while_git_has_the_file(server, here, still_tracked):
    (here.path.parent / ".git/MERGE_HEAD").touch()
    hand_edit(here.path, "It has", "<<<<<<< ours\nIt has")
    during = here.path.read_bytes()
    here.claim("1")
    assert here.path.read_bytes() == during
    (here.path.parent / ".git/MERGE_HEAD").unlink()
    hand_edit(here.path, "<<<<<<< ours\nIt has one", "It has no")
    assert task(here, "1").holder == "@claude"
    assert "It has no door" in server.ledger()


@needs_posix_shell
def test_a_hook_can_read_a_shared_ledger_during_a_pull(here, there, still_tracked):
    git(there.path.parent, "commit", "--allow-empty", "-am", "Theirs")
    git(there.path.parent, "push")
    hook = here.path.parent / ".git" / "hooks" / "pre-commit"
    hook.write_text(f'#!/bin/sh\n"{COLLAB}" list > seen\n')
    hook.chmod(0o755)
    here.sync(pull=True)
    assert "Build the roof" in (here.path.parent / "seen").read_text()
