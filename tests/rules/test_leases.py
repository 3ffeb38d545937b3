"""How long a claim lasts."""

import os
import shutil

import pytest

import collab
from collab.rules.leases import attempts
from collab.rules.roles import Caller
from collab.store.local.name_locks import NameLocks

from support import git, hand_edit, refused


@pytest.fixture(autouse=True)
def one_task(ann):
    ann.add("A")


def holder(project):
    return project.show("1").record.holder


def test_an_expired_task_is_taken_again_with_its_notes(ann, claude, codex, clock):
    claude.next()
    claude.comment("1", "Half way")
    clock.advance(hours=2)
    assert codex.next().record is None
    clock.advance(seconds=1)
    taken = codex.next()
    assert [entry.action for entry in taken.record.history] == ["created", "claimed", "commented", "expired", "claimed"]
    assert attempts(taken.record) == 2
    assert "lease of @claude ran out" in taken.notes[0]
    with refused("held"):
        claude.done("1")
    codex.done("1")
    with refused("finished"):
        claude.done("1", note="Mine")


@pytest.mark.parametrize("noticed", [False, True])
def test_the_old_holder_carries_on_if_nobody_took_it(noticed, ann, claude, clock):
    claude.next()
    clock.advance(hours=3)
    if noticed:
        ann.add("B", priority="urgent")
    assert claude.next().record.id == "TASK-001"
    assert claude.done().record.status == "done"


def test_reads_see_an_expiry_without_writing(path, ann, claude, clock):
    claude.next()
    clock.advance(hours=3)
    before = path.read_bytes()
    assert holder(ann) is None
    assert path.read_bytes() == before


def test_any_call_of_the_holder_renews_without_a_history_line(ann, claude, clock):
    claude.claim("1", lease=100)
    for call in (claude.status, claude.list, lambda: claude.add("B")):
        clock.advance(seconds=80)
        call()
    clock.advance(seconds=100)
    assert (holder(ann), len(ann.show("1").record.history)) == ("@claude", 2)
    clock.advance(seconds=1)
    assert holder(ann) is None


def test_the_length_is_a_setting_and_a_persons_claim_has_none(path, ann, claude, clock):
    hand_edit(path, "collab: 1", "collab: 1\nlease: 10m")
    ann.add("B")
    claude.claim("1")
    ann.claim("2")
    clock.advance(seconds=601)
    assert holder(ann) is None
    clock.advance(days=400)
    assert claude.show("2").record.holder == "@ann"


def serve(project, name):
    seats = NameLocks(project.location)
    return seats, project.with_session(project.session.with_name_lock(seats, Caller(name, bots_only=True)))


def die(seats, project, clock):
    seats.close()
    for seat in (project.location.state / "seats").glob("*.seat"):
        os.utime(seat, (clock().timestamp(),) * 2)


def test_a_lease_ends_ten_minutes_after_its_server(ann, clock):
    seats, served = serve(ann, "@claude")
    served.next()
    clock.advance(hours=1)
    assert holder(ann) == "@claude"
    die(seats, ann, clock)
    clock.advance(seconds=599)
    assert holder(ann) == "@claude"
    clock.advance(seconds=15)
    assert holder(ann) is None


@pytest.mark.parametrize(
    "comes_back", [lambda ann: serve(ann, "@claude"), lambda ann: ann.acting_as("@claude").status()]
)
def test_an_agent_that_comes_back_keeps_its_task(comes_back, ann, clock):
    seats, served = serve(ann, "@claude")
    served.next()
    die(seats, ann, clock)
    comes_back(ann)
    clock.advance(minutes=30)
    assert holder(ann) == "@claude"


def test_a_claim_made_without_the_server_outlives_it(ann, claude, clock):
    seats, _ = serve(ann, "@claude")
    claude.next()
    die(seats, ann, clock)
    clock.advance(minutes=30)
    assert holder(ann) == "@claude"


def test_the_same_name_in_another_clone_is_not_the_holder(repo, tmp_path):
    here = collab.Project(agent="@claude")
    here.add("Shared")
    here.next()
    git(repo, "commit", "-am", "Claim")
    git(tmp_path, "clone", repo, "other")
    with refused("held") as caught:
        collab.Project(tmp_path / "other", "@claude").done("1")
    assert "in another clone" in caught.value.message
    shutil.rmtree(repo / ".git" / "collab")
    assert collab.Project(agent="@claude").done("1").record.status == "done"


def test_the_holder_is_told_once_of_a_status_that_was_typed_over_its_claim(path, claude):
    claude.next()
    hand_edit(path, "in_progress", "Cancelled")
    with refused("no-id") as caught:
        claude.done()
    assert "TASK-001 was set to cancelled by hand" in caught.value.message
    claude.status()
    assert ["no longer hold it" in each for each in claude.news() + claude.news()] == [True]


def type_claim(path, name):
    hand_edit(path, "status: todo", f"status: in_progress\n- claimed by: {name}")


def let_pass(path, clock, minutes):
    """The file grows as much older as the clock goes on."""
    clock.advance(minutes=minutes)
    os.utime(path, (path.stat().st_mtime - 60 * minutes,) * 2)


@pytest.mark.parametrize("written", [False, True])
@pytest.mark.parametrize("name", ["@claude", "claude-2", "@gemini"])
def test_a_bots_claim_that_was_typed_runs_out_like_any_other(name, written, path, ann, gemini, codex, clock):
    type_claim(path, name)
    let_pass(path, clock, 60)
    if written:
        ann.comment("1", "Any news?")
    let_pass(path, clock, 59)
    assert codex.next(peek=True).record is None
    let_pass(path, clock, 2)
    assert codex.next(peek=True).record.id == "TASK-001"
    assert "ran out" in codex.next().notes[0]


def test_a_typed_claim_is_renewed_by_its_holder_whatever_its_name(path, ann, clock):
    type_claim(path, "@worker")
    clock.advance(hours=3)
    ann.acting_as("@worker").status()
    clock.advance(hours=2)
    assert holder(ann) == "@worker"
    clock.advance(seconds=1)
    assert holder(ann) is None


@pytest.mark.parametrize("name", ["@ann", "Bob"])
def test_a_typed_claim_that_may_be_a_persons_stays(name, path, ann, claude, clock):
    type_claim(path, name)
    let_pass(path, clock, 1000)
    assert claude.next().record is None
    assert ["who is not listed" in need.reason for need in ann.inbox(personal=True)] == [True] * (name == "Bob")


def test_a_person_who_types_their_name_over_a_bots_has_no_lease(path, claude, clock):
    claude.next()
    hand_edit(path, "claimed by: @claude", "claimed by: @ann")
    clock.advance(days=30)
    assert holder(claude) == "@ann"


def test_a_task_that_a_typed_answer_returns_is_free_after_a_lease_though_nobody_writes(path, claude, codex, clock):
    claude.next()
    claude.ask("Which port?", to="@ann", blocking=True)
    hand_edit(path, "- blocking: yes\n", "- blocking: yes\n\n**Answer:** 8080\n")
    assert holder(codex) == "@claude"
    let_pass(path, clock, 121)
    assert codex.next(peek=True).record.id == "TASK-001"


@pytest.mark.parametrize(
    ("force", "state"),
    [
        (lambda ann: ann.claim("1", force=True, note="I have it"), 'held by @ann ("I have it")'),
        (lambda ann: ann.release("1", force=True), "todo"),
        (lambda ann: ann.done("1", force=True), "done"),
        (lambda ann: ann.edit("1", status="backlog", force=True), "backlog"),
        (lambda ann: ann.edit("1", status="blocked", note="No key", force=True), 'blocked ("No key")'),
        (lambda ann: ann.delete("1", force=True), "deleted"),
        (lambda ann: ann.undo(force=True), "deleted"),
    ],
)
def test_the_holder_is_told_once_that_a_person_forced_it_out(force, state, ann, claude, codex):
    claude.next()
    force(ann)
    with refused("no-id") as caught:
        claude.done()
    assert "@ann ended your claim on TASK-001" in caught.value.message
    told = f"@ann ended your claim on TASK-001, which is now {state}. Stop working on it."
    assert (claude.news(), claude.news(), codex.news()) == ([told], [], [])


def test_a_reviewer_is_told_too_but_nobody_who_has_the_task_back(ann, claude, gemini):
    claude.next()
    ann.release("1", force=True)
    claude.next()
    claude.done(review=True)
    gemini.next()
    ann.review("1", approve=True, force=True)
    assert (claude.news(), len(gemini.news())) == ([], 1)


def test_the_holder_is_told_of_edits_by_others_since_its_claim(ann, claude):
    ann.edit("1", priority="high")
    claude.next()
    claude.edit("1", tags="db")
    ann.edit("1", description="Use Postgres")
    assert claude.news() == ["@ann edited TASK-001, which you hold: description. `show` has it as it is now."]
