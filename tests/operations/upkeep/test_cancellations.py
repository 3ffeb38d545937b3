"""What is called off takes along what was only there for it."""

import pytest

from support import errors, hand_edit


def status_of(project, id):
    return project.show(id).record.status


@pytest.fixture
def asked(ann, claude):
    ann.add("Deploy", needs_approval="publish_or_deploy")
    claude.ask("Which region?", task="1", blocking=True)
    claude.ask("Which day?", task="1")


@pytest.mark.parametrize(
    "call_off",
    [
        lambda ann: ann.edit("1", status="cancelled"),
        lambda ann: ann.reject("1"),
        lambda ann: ann.delete("1", force=True),
    ],
    ids=["cancel", "reject", "delete"],
)
def test_a_tasks_questions_are_withdrawn_with_it_and_the_caller_is_told(ann, asked, call_off):
    assert "Withdrawn with TASK-001: Q-001, Q-002." in call_off(ann).notes
    assert ann.inbox() == []
    assert not errors(ann)


def test_a_cancel_typed_by_hand_withdraws_the_questions_too(ann, asked):
    hand_edit(ann.path, "- status: todo", "- status: cancelled")
    assert ann.inbox() == []


def test_cancelling_and_reopening_gets_round_no_question(ann, claude, asked):
    claude.edit("1", status="cancelled")
    assert "Q-001 is open again, and waits for its answer." in claude.reopen("1").notes
    assert status_of(ann, "Q-001") == "open"


@pytest.mark.parametrize("typed", [False, True])
def test_a_question_about_what_is_already_cancelled_stays(ann, claude, typed):
    ann.add("Deploy")
    if typed:
        hand_edit(ann.path, "- status: todo", "- status: cancelled")
    else:
        ann.edit("1", status="cancelled")
    claude.ask("Why was this cancelled?", task="1")
    assert [need.record.id for need in ann.inbox()] == ["Q-001"]


def test_a_withdrawn_question_that_a_person_opens_again_stays(ann, asked):
    ann.edit("1", status="cancelled")
    ann.edit("Q-002", status="open")
    assert status_of(ann, "Q-002") == "open"


def test_cancelling_a_mission_withdraws_the_questions_about_it_and_its_tasks(ann, claude):
    ann.start("Ship")
    claude.ask("Why?", task="MISSION-001")
    claude.ask("How?", task="1", blocking=True)
    notes = ann.edit("MISSION-001", status="cancelled").notes
    assert {"Withdrawn with MISSION-001: Q-001.", "Withdrawn with TASK-001: Q-002."} <= set(notes)
    assert ann.inbox() == []


def test_resuming_a_mission_leaves_a_question_that_was_typed_by_hand(ann):
    ann.start("Ship")
    ann.edit("MISSION-001", status="paused")
    hand_edit(ann.path, "## Tasks", "## Questions\n\n### Which market?\n\n- about: MISSION-001\n\n## Tasks")
    ann.edit("MISSION-001", status="active")
    assert status_of(ann, "Q-001") == "open"


def test_a_mission_that_is_cancelled_by_hand_cancels_its_tasks_once(ann, claude):
    ann.start("Ship")
    claude.next()
    hand_edit(ann.path, "- status: active", "- status: cancelled")
    assert claude.next().state == "finished"
    assert any("ended your claim on TASK-001" in item for item in claude.news())
    ann.reopen("1")
    assert status_of(ann, "1") == "todo"


@pytest.fixture
def promoted(ann):
    ann.ticket("bug", "Login fails")
    ann.promote("BUG-001")


@pytest.mark.parametrize(
    "close",
    [
        lambda ann: ann.edit("BUG-001", status="closed"),
        lambda ann: ann.edit("BUG-001", status="resolved"),
        lambda ann: ann.delete("BUG-001", force=True),
    ],
    ids=["close", "resolve", "delete"],
)
def test_a_tickets_task_is_withdrawn_with_it_until_somebody_reopens_that(ann, promoted, close):
    assert "Withdrawn with BUG-001: TASK-001." in close(ann).notes
    assert status_of(ann, "1") == "cancelled"
    ann.reopen("1")
    assert status_of(ann, "1") == "todo"


def test_a_ticket_that_is_closed_by_hand_withdraws_its_task(ann, claude, promoted):
    hand_edit(ann.path, "- status: in_progress", "- status: closed")
    assert claude.next().state == "finished"


def test_closing_a_ticket_leaves_the_task_that_somebody_has_and_says_so(ann, claude, codex, promoted):
    claude.claim("1")
    assert codex.edit("BUG-001", status="closed").notes == ("Still open for BUG-001, as somebody has it: TASK-001.",)
    assert claude.done("1").record.status == "done"


def test_a_task_that_is_reopened_by_hand_stays_though_it_had_resolved_its_ticket(ann, promoted):
    ann.done("1")
    hand_edit(ann.path, "- status: done", "- status: todo")
    assert status_of(ann, "1") == "todo"
