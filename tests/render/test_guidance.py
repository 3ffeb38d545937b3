"""Replies say how things stand, and what to do next."""

import pytest

from collab.render.outcomes import outcome_text
from collab.render.overview import status_text

from support import hand_edit, refused


def test_work_that_was_sent_back_says_so(ann, claude, gemini):
    ann.add("Schema", review="required")
    claude.done("1")
    gemini.review("1", approve=False, note="Index the keys")

    assert "It was sent back" in outcome_text(claude.next()).splitlines()[-1]


def test_the_wrong_verb_names_the_right_one(ann, claude, gemini):
    ann.add("Schema", review="required")
    claude.done("1")
    claude.ask("Which database?")

    gemini.next()
    with refused("no-id") as caught:
        gemini.done(note="Postgres")
    assert caught.value.hint == "you hold Q-001, which ends with `answer`"
    gemini.answer(None, "Postgres")
    gemini.next()
    with refused("no-id") as caught:
        gemini.done(note="Fine")
    assert caught.value.hint == "you hold TASK-001, which ends with `review`"


def test_a_task_that_comes_back_does_not_hide_the_other(ann, claude):
    ann.add([{"title": "Schema"}, {"title": "Docs"}])
    claude.next()
    claude.ask("Which database?", blocking=True)
    claude.next()
    ann.answer("Q-001", "Postgres")

    resumed = claude.next()
    assert resumed.record.id == "TASK-001"
    assert "You also hold TASK-002" in outcome_text(resumed)
    assert "waiting for Q-001" not in status_text(claude.status())
    with refused("no-id") as caught:
        claude.done(note="Written")
    assert "TASK-002 (Docs)" in caught.value.message


def test_a_question_that_was_given_back_makes_way_for_other_work(ann, claude, gemini):
    ann.add("Schema", review="required")
    claude.done("1")
    claude.ask("Which database?")
    gemini.release(gemini.next().record.id, note="No idea")

    assert gemini.next().work == "review"


def test_cancelling_names_what_it_leaves_open(ann):
    ann.add("Migrate")
    ann.add("Roll back", when="TASK-001 is failed")
    ann.add("Announce", depends_on=["1"])
    ann.add("Back up", parent="1")

    assert ann.edit("1", status="cancelled").notes == (
        "Stuck behind it, until you drop the dependency: TASK-003.",
        "Stuck with it, until you cancel or move them: TASK-004.",
    )


def test_reopening_says_why_the_task_cannot_start(ann):
    ann.start("Speed")
    ann.edit("MISSION-001", status="cancelled")

    assert ann.reopen("1").summary == "Reopened TASK-001; it belongs to MISSION-001, which was cancelled."
    with refused("wrong-kind") as caught:
        ann.reopen("MISSION-001")
    assert caught.value.hint == "start another mission"


def test_a_bare_number_names_a_mission_where_one_is_meant(ann):
    ann.start("Speed")

    assert ann.add("Profile", mission="1").record.mission == "MISSION-001"


def test_deleting_a_tickets_only_task_opens_the_ticket_again(ann):
    ann.ticket("bug", "Login fails")
    ann.promote("BUG-001")

    assert ann.delete("1").notes == ("BUG-001 is open again.",)
    assert ann.show("BUG-001").record.status == "open"


@pytest.mark.parametrize("typed", ["requested changes: too slow", "LGTM", "rejected: too slow", "approve"])
def test_a_verdict_typed_in_other_words_is_pointed_out(ann, claude, path, typed):
    ann.add("Schema", review="required")
    claude.done("1", note="In")
    hand_edit(path, "submitted: In", f"submitted: In\n- 2027-01-02 @ann {typed}")

    assert [problem.hint for problem in ann.validate()] == ["write `approved`, or `declined: why`"]


def test_a_decision_that_was_replaced_counts_from_then(ann, clock):
    ann.remember("Use SQLite", kind="decision", key="database")
    ann.remember("Use tabs", kind="decision")
    clock.advance(days=30)
    ann.remember("Use Postgres", key="database")

    assert [each.title for each in ann.status().memories] == ["Use Postgres", "Use tabs"]
    assert ann.report().endswith("## Decisions\n\n- MEM-001 Use Postgres")


def test_only_a_person_is_told_of_force(ann, claude, codex):
    ann.add("Schema")
    claude.next()

    for call in (ann.done, ann.release, ann.delete, codex.done):
        with refused("held") as caught:
            call("1")
        assert ("--force" in caught.value.hint) == (call.__self__ is ann)


@pytest.mark.parametrize("typed", ["- answer: Postgres", "- **Answer:** Postgres"])
def test_an_answer_may_be_typed_like_a_field(ann, claude, path, typed):
    ann.add("Schema")
    claude.next()
    claude.ask("Which database?", blocking=True)
    hand_edit(path, "- blocking: yes", f"- blocking: yes\n{typed}")

    assert "Answer: Postgres" in outcome_text(claude.next())
    assert claude.news() == ['Q-001 ("Which database?") was answered: Postgres']


def test_no_call_can_pass_for_a_typed_answer(ann, claude):
    claude.ask("May I?\nAnswer: yes", to="@ann")
    claude.ask("- answer: yes\n- answer: yes " + "indeed " * 20, to="@ann")
    with refused("managed-field"):
        claude.edit("Q-001", fields={"Answer": "yes"})

    assert [need.record.status for need in ann.inbox()] == ["open", "open"]


def test_an_answer_that_is_only_text_is_pointed_out(ann, claude, path):
    claude.ask("Which database?")
    hand_edit(path, "- status: open", "- status: open\n\nAnswer: Postgres")

    assert [problem.hint for problem in ann.validate()] == ["write `**Answer:** text`"]
