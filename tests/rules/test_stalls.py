"""Work must not go round in circles or lie for ever, and `next` must say truly why it has none."""

import pytest

from collab.operations.queries.project_state import project_state
from collab.operations.tasks.claims import require_merge

from support import hand_edit, refused


@pytest.fixture
def in_review(ann, claude, gemini):
    ann.add("Tables", review="required")
    claude.done("1", note="Made")


def test_a_task_that_a_person_types_into_review_leaves_its_builder(ann, claude, gemini):
    ann.add("Tables")
    claude.next()
    hand_edit(ann.path, "status: in_progress", "status: review")
    assert claude.next().record is None
    assert gemini.next().work == "review"


def test_a_review_leaves_an_agent_that_may_no_longer_give_it(in_review, ann, gemini):
    gemini.next()
    ann.register("@gemini", roles=["developer"])
    assert gemini.next().state == "needs_person"
    assert ann.review("1", approve=True).record.status == "done"


def test_a_question_that_is_readdressed_leaves_its_holder(ann, claude, codex, gemini):
    claude.ask("Tabs?")
    gemini.next()
    ann.edit("Q-1", to="@codex")
    assert codex.next().record.id == "Q-001"


@pytest.mark.parametrize("verdict", ["Approved", "APPROVED"])
def test_a_typed_verdict_counts_in_any_letter_case(in_review, ann, verdict):
    hand_edit(ann.path, "submitted: Made", f"submitted: Made\n- 2027-01-02 Ann {verdict}")
    assert ann.show("1").record.status == "done"


def test_a_review_that_waits_for_a_persons_answer_needs_a_person(in_review, claude, gemini):
    gemini.next()
    gemini.ask("Is SQLite enough?", to="@ann", blocking=True)
    assert (gemini.next().state, claude.next().state) == ("needs_person", "needs_person")


def test_a_question_can_wait_for_another(ann, claude, gemini):
    claude.ask("Which database?")
    gemini.next()
    gemini.ask("What may it cost?", to="@ann", blocking=True)
    assert gemini.next().state == "needs_person"
    ann.answer("Q-2", "Nothing")
    assert gemini.next().record.id == "Q-001"


def test_a_question_can_be_passed_on(ann, claude, gemini):
    claude.ask("Which database?")
    gemini.next()
    gemini.release("Q-1", to="@ann", note="It is a matter of money")
    assert gemini.next().state == "needs_person"
    assert ann.next().record.id == "Q-001"


def test_a_review_cannot_be_passed_on(in_review, gemini):
    gemini.next()
    with refused("no-recipient"):
        gemini.release("1", to="@ann")


@pytest.mark.parametrize("to", ["developer", "@gemnii"])
def test_a_question_for_nobody_who_is_there_goes_to_the_owner(ann, claude, to):
    claude.ask("Tabs?", to=to)
    assert [need.record.id for need in ann.inbox()] == ["Q-001"]
    assert claude.next().state == "needs_person"


def test_a_task_that_waits_does_not_keep_its_files_from_what_it_waits_for(ann, claude, codex):
    ann.add("Login", files="src/auth")
    claude.next()
    claude.add("Hashing", parent="1", files="src/auth/hash.py", assigned_to="@codex")
    assert codex.next().record.id == "TASK-002"


def test_the_backlog_keeps_nobody_from_finishing(ann, claude):
    ann.add("Dropped")
    ann.add("Some day", depends_on="1", status="backlog")
    ann.add("Launch", needs_approval="publish_or_deploy", status="backlog")
    ann.edit("1", status="cancelled")
    assert claude.next().state == "finished"


@pytest.mark.parametrize(
    ("make", "sound"),
    [(lambda it: it.start("Ship"), "status: active"), (lambda it: it.ask("Tabs?"), "status: open")],
)
@pytest.mark.parametrize("held", [False, True])
def test_broken_work_of_any_kind_is_stuck(ann, claude, gemini, make, sound, held):
    id = make(ann).record.id
    if held:
        gemini.next()
    hand_edit(ann.path, sound, f"{sound}\n- status: cancelled")
    found = claude.next()
    assert (found.state, f"{id} is broken" in found.summary) == ("stuck", True)


def test_a_task_that_was_assigned_to_another_while_it_waited_is_theirs(in_review, ann, claude, codex, gemini):
    ann.edit("1", assigned_to="@codex")
    gemini.review("1", approve=False, note="No")
    assert (claude.next().record, codex.next().record.id) == (None, "TASK-001")


def test_a_parked_task_that_is_blocked_for_a_while_still_returns(ann, claude):
    ann.add("Tables")
    claude.next()
    claude.ask("Which database?", to="@ann", blocking=True)
    ann.edit("1", status="blocked", note="No server")
    ann.answer("Q-1", "Postgres")
    ann.edit("1", status="todo")
    assert ann.show("1").record.holder == "@claude"


def test_a_lease_that_ran_out_gives_no_rights_once_another_took_the_task(ann, claude, codex, clock):
    ann.add("Tables")
    claude.next()
    clock.advance(hours=3)
    codex.next()
    codex.ask("Which database?", to="@ann", blocking=True)
    with refused("not-held"):
        claude.release("1")


def test_a_reviewer_whose_lease_ran_out_is_not_taken_for_a_builder(in_review, ann, codex, gemini, clock):
    gemini.next()
    clock.advance(hours=3)
    ann.register("@claude", status="offline")
    gemini.review("1", approve=False, note="No")
    assert codex.next().notes == ()


def test_a_task_that_was_skipped_gets_another_chance_with_the_one_that_it_tests(ann, claude):
    ann.add([{"title": "Migrate"}, {"title": "Roll back", "when": "Migrate is failed"}])
    claude.done("1")
    with refused("condition"):
        ann.reopen("2")
    ann.reopen("1")
    assert [task.id for task in claude.done("1", outcome="failed").freed] == ["TASK-002"]


def test_a_person_who_is_not_listed_sees_what_is_for_them(path, claude):
    path.write_text("## Tasks\n\n### TASK-001 · Sign\n\n- assigned to: Ann\n", "utf-8")
    person = claude.acting_as(claude.caller._replace(name="@ann", person=True))
    claude.ask("Tabs?", to="Ann")
    assert [need.record.id for need in person.inbox(personal=True)] == ["Q-001", "TASK-001"]


def test_work_that_has_begun_outlives_a_condition_that_came_later(in_review, ann, gemini):
    ann.done(ann.add("Migrate").record.id)
    ann.edit("1", when="TASK-002 is failed")
    assert gemini.review("1", approve=True).record.status == "done"


def test_the_approval_of_a_parked_parent_is_needed_once_it_is_taken_up(ann, claude):
    ann.add("Launch", needs_approval="publish_or_deploy", status="backlog")
    ann.add("Upload", parent="1")
    assert claude.next().state == "finished"
    ann.edit("1", status="todo")
    assert claude.next().state == "needs_person"


def test_a_task_that_only_waits_to_be_merged_names_the_command(ann, claude):
    ann.add("Tables")
    claude.next()
    claude.session.transact(lambda ctx: require_merge(ctx, "1", into="main"), "require_merge")
    claude.done()
    assert ann.session.query(project_state) == ("waiting", "Waiting for `collab run` to merge TASK-001.")
    assert [need.reason for need in ann.inbox(personal=True)] == ["waits for `collab run` to merge it"]


def test_a_deadlock_is_in_the_inbox_once_nothing_else_moves(ann, claude):
    ann.add([{"title": "Some day", "status": "backlog"}, {"title": "API", "depends_on": "Some day"}, {"title": "Docs"}])
    assert ann.inbox() == []
    claude.done("3")
    assert [(need.record.id, need.kind) for need in ann.inbox()] == [("TASK-001", "stuck")]
    assert "TASK-001 is in the backlog, and other work waits for it" in claude.next().summary
