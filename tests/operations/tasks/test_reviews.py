"""Reviews: who gets them, verdicts, and further rounds."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import collab
from collab.model.action_items import action_items
from collab.operations.tasks.claims import require_merge
from collab.operations.tasks.finishing import report_merge

from support import cli, connect, hand_edit, refused


@pytest.fixture
def submitted(ann, claude, gemini):
    ann.add([{"title": "Tables", "review": "required"}, {"title": "API", "depends_on": ["Tables"]}])
    return claude.done("1", note="Made them", files=["db.py"], tests="9 passed", commit="abc123")


def test_the_reviewer_gets_the_evidence_and_dependants_wait(submitted, codex, gemini):
    assert submitted.notes == ("It waits for a review by @gemini.",)
    assert codex.next().record is None
    brief = cli("next", "@gemini").out
    assert all(text in brief for text in ("Made them", "db.py", "9 passed", "abc123"))
    assert [task.id for task in gemini.review("1", approve=True).freed] == ["TASK-002"]


def test_changes_go_back_to_the_author_with_their_items(submitted, codex):
    assert cli("review", "1", "@gemini", "--changes").code == 1
    assert cli("review", "1", "@gemini").code == 2
    assert cli("review", "1", "@gemini", "--changes", "-n", "Nearly", "-i", "Index it", "-i", "Name it").code == 0
    assert cli("next", "@codex").code == 3
    assert "Nearly\n  - Index it\n  - Name it" in cli("next", "@claude").out


def test_action_items_are_criteria_that_the_author_must_tick(submitted, claude, gemini):
    items = ["Index it", "Name it", "Test\nit"]
    task = gemini.review("1", approve=False, note="Nearly", items=items).record
    assert task.criteria == (("Index it", False), ("Name it", False), ("Test it", False))
    assert "already recorded" in gemini.review("1", approve=False, note="Nearly", items=items).summary
    with refused("criteria-unmet"):
        claude.done("1", note="Again")
    assert claude.done("1", note="Again", check="all").record.status == "review"

    task = gemini.review("1", approve=False, items=["Name it"]).record
    assert task.criteria == (("Index it", True), ("Name it", False), ("Test it", True))


def test_only_what_a_review_adds_counts_as_an_action_item(ann, claude, gemini):
    ann.add("Tables", criteria=["It runs"], review="required")
    claude.done("1", check="all")
    gemini.review("1", approve=False, note="Nearly:\n- 8 GPUs", items=["Index it", "It runs"])
    claude.comment("1", "declined with 1 action item:\n- 40 GPUs")
    task = claude.edit("1", add_criteria=["8 GPUs", "40 GPUs"]).record
    assert task.criteria[0] == ("It runs", False)
    assert action_items(task) == {"Index it"}


def test_work_sent_back_to_an_agent_that_is_gone_is_anyones(submitted, ann, gemini, codex):
    ann.register("@claude", status="offline")
    gemini.review("1", approve=False, note="Nearly")
    assert codex.next().record.id == "TASK-001"


def test_reviewers_who_race_get_a_review_each(ann, claude):
    ann.add([{"title": f"Part {number}"} for number in range(4)])
    for number in range(6):
        ann.register(f"@judge{number}", roles=["cto"])
    for number in range(1, 5):
        claude.done(str(number), review=True)
    with ThreadPoolExecutor(6) as pool:
        taken = list(pool.map(lambda number: collab.Project(ann.path, f"@judge{number}").next().record, range(6)))
    assert sorted(task.id for task in taken if task) == ["TASK-001", "TASK-002", "TASK-003", "TASK-004"]


def test_a_review_is_leased(submitted, ann, gemini, clock):
    ann.register("@other", roles=["architect"])
    other = ann.acting_as("@other")
    gemini.next()
    with refused("held"):
        other.review("1", approve=True)
    clock.advance(hours=3)
    assert (other.next().work, other.show("1").record.status) == ("review", "review")


def test_qa_tests_before_the_cto_approves_in_every_round(ann, claude, gemini):
    ann.register("@qa", roles=["qa_engineer"])
    qa = ann.acting_as("@qa")
    ann.add("Tables", review="qa")
    for round, approve in enumerate((False, True)):
        claude.done("1", note=f"Round {round}")
        assert (gemini.next().record, qa.next().work) == (None, "test")
        qa.review("1", approve=True)
        assert (qa.next().record, gemini.next().work) == (None, "review")
        task = gemini.review("1", approve=approve, note="Seen").record
    assert task.status == "done"


def test_without_a_reviewer_it_goes_to_the_owner(ann, claude):
    ann.register("@claude", roles=["developer", "cto"])
    ann.add("Tables")
    assert "owner's inbox" in claude.done("1", review=True).notes[0]
    assert [(need.kind, need.record.id) for need in ann.inbox()] == [("review", "TASK-001")]
    assert claude.next().state == "needs_person"
    assert cli("review", "1", "--approve", "--json").json["status"] == "done"


def test_a_person_is_not_told_to_review_their_own_work(ann):
    ann.add("Tables")
    ann.done("1", review=True)
    assert "needs somebody else to review it" in cli("inbox").out


def test_too_many_rounds_go_to_a_person_until_the_task_is_reopened(submitted, ann, claude, gemini):
    for round in range(3):
        gemini.review("1", approve=False, note=f"No {round}")
        again = claude.done("1", note=f"Try {round}")
    assert "sent back too often" in again.notes[0]
    assert (gemini.next().record, ann.inbox()[0].reason) == (None, "was sent back too often")
    ann.review("1", approve=True)
    ann.reopen("1")
    claude.done("1", note="A new matter")
    assert gemini.next().work == "review"


def test_whoever_judges_failed_work_is_told_that_it_failed(ann, claude):
    ann.add("Tables", criteria=["They load"])
    claude.done("1", outcome="failed", note="The dump is corrupt")
    assert "It failed, and has no bot to review it" in cli("inbox").out
    assert "the work failed" in cli("show", "1").out.splitlines()[0]
    ann.register("@gemini", roles=["cto"])
    assert "the work failed. `review` it: `approve` accepts the failure" in cli("next", "@gemini").out
    assert "it is done, and failed" in cli("review", "1", "@gemini", "--approve").out


def test_a_failed_merge_is_no_round(ann, claude, gemini):
    ann.add("Tables", review="required")
    claude.claim("1")
    claude.session.transact(lambda ctx: require_merge(ctx, "1", into="main"), "require_merge")
    for round in range(4):
        claude.done("1", note=f"Try {round}")
        gemini.review("1", approve=True, note=f"Good {round}")
        ann.session.transact(
            lambda ctx, round=round: report_merge(ctx, "1", merged=False, note=f"Conflict {round}"), "report_merge"
        )
    claude.done("1", note="Rebased")
    assert gemini.next().work == "review"


def test_a_reviewer_that_asks_is_freed_until_the_answer(submitted, ann, gemini):
    gemini.next()
    gemini.ask("Is MySQL wanted too?", to="owner", blocking=True)
    assert gemini.next().record is None
    ann.answer("Q-1", "No")
    assert gemini.next().work == "review"


@pytest.mark.parametrize(("signer", "status"), [("Ann", "done"), ("@gemini", "done"), ("@claude", "review")])
def test_a_verdict_can_be_typed_by_hand(submitted, ann, signer, status):
    hand_edit(ann.path, "Commit: abc123\n", f"Commit: abc123\n- 2027-01-02 {signer} approved: Fine.\n")
    assert ann.show("1").record.status == status


def test_a_send_back_can_be_typed_by_hand(submitted, claude, gemini):
    hand_edit(claude.path, "Commit: abc123\n", "Commit: abc123\n- 2027-01-02 Ann declined: Index it.\n")
    assert gemini.next().record is None
    assert (claude.next().record.id, claude.done(note="Indexed").record.status) == ("TASK-001", "review")
    assert gemini.next().work == "review"


@pytest.mark.anyio
async def test_done_can_return_the_next_work(ann, gemini):
    ann.add([{"title": "One", "review": "required"}, {"title": "Two"}])
    async with connect(ann.path, "@claude") as agent:
        reply = await agent.done(id="1", note="Done", next=True)
        assert "TASK-001 is in review" in reply
        assert "claimed TASK-002" in reply
        await agent.review(agent="@gemini", id="1", verdict="changes", items=["Add a test"])
        assert "Add a test" in await agent.next()


@pytest.mark.parametrize("change", [{"add_criteria": ["has an index"]}, {"uncheck": "all"}])
def test_a_bot_cannot_approve_criteria_that_were_left_unticked_in_review(ann, claude, gemini, change):
    ann.add("Schema", criteria=["migrates"], review="required")
    claude.done("1", check="all")
    ann.edit("1", **change)

    with refused("criteria-unmet"):
        gemini.review("1", approve=True)
    gemini.edit("1", check="all")
    assert gemini.review("1", approve=True).record.status == "done"
