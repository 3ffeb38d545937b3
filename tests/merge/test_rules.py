"""The rules of docs/guides/use-git.md, one by one, on ledgers in memory."""

import pytest

from collab.merge import merge, merge_record
from collab.model.diff import diff
from collab.model.ledger import Ledger
from collab.operations.tasks import claims, editing, finishing
from collab.operations.team import agents, approvals
from collab.rules import review_stages
from collab.rules.group_blocks import approver

from support import refused
from support.edits import Copy, errors_in

ID = "TASK-001"


class Fork:
    def __init__(self, prepare=None, **values):
        self.base = Copy()
        self.base.add("Schema", **values)
        self.base.add("API")
        if prepare:
            prepare(self.base)
        self.one, self.two = self.base.fork()

    def merged(self, **options):
        result = merge(self.base.ledger, self.one.ledger, self.two.ledger, **options)
        assert not errors_in(result.ledger)
        return result.ledger

    def task(self):
        """The first task, whose values must not depend on which side is ours."""
        task, swapped = self.merged().find(ID), merge(self.base.ledger, self.two.ledger, self.one.ledger).ledger
        assert task.values() == swapped.find(ID).values()
        return task


def overruled(record):
    return {entry.detail: entry.note for entry in record.history if entry.action == "overruled"}


def submit(copy, name="@claude"):
    copy.do(name, finishing.done, ID, review=True)


def verdict(copy, approve):
    copy.do("@ann", finishing.review, ID, approve=approve, note="Seen.")


def test_of_two_claims_the_earlier_wins():
    fork = Fork()
    fork.one.do("@claude", claims.claim, ID), fork.two.do("@codex", claims.claim, ID)
    task = fork.task()
    assert (task.holder, task.claimed_in) == ("@claude", "one main")
    assert overruled(task) == {"status": "in_progress, held by @codex"}


def test_one_name_in_two_clones_is_two_claims():
    fork = Fork()
    fork.one.do("@claude", claims.claim, ID), fork.two.do("@claude", claims.claim, ID)
    assert fork.task().claimed_in == "one main"


def test_finished_work_beats_a_claim():
    fork = Fork()
    fork.one.do("@claude", claims.claim, ID), fork.two.do("@codex", finishing.done, ID)
    task = fork.task()
    assert (task.status, task.claimed_by, task.lease) == ("done", None, None)


def test_a_lease_that_was_renewed_has_not_expired():
    fork = Fork(lambda copy: copy.do("@claude", claims.claim, ID, lease=600))
    fork.one.now = fork.one.now.replace(minute=12)
    fork.one.do("@claude", claims.renew)
    fork.two.now = fork.two.now.replace(minute=15)
    fork.two.do("@codex", claims.claim, ID)
    assert fork.task().holder == "@claude"


def test_the_later_edit_wins_and_the_history_keeps_the_other():
    fork = Fork()
    fork.one.edit(ID, priority="high", description="Use SQL."), fork.two.edit(ID, priority="low", description="No.")
    task = fork.task()
    assert (task.priority, task.description) == ("low", "No.")
    assert overruled(task) == {"priority": "high", "description": "Use SQL."}


def test_what_a_person_typed_wins_and_keeps_its_bytes():
    fork = Fork()
    fork.one.edit(ID, priority="low"), fork.one.do("@claude", claims.claim, ID)
    typed = "* **Status**: Cancelled\n* **Priority**: High\n\nSee <b>this</b> <!-- and that -->"
    fork.two.type("- status: todo", typed)
    assert typed.encode() in fork.task().raw


def test_a_named_winner_wins_every_clash():
    fork = Fork()
    fork.one.edit(ID, priority="high"), fork.one.do("@claude", claims.claim, ID)
    fork.two.edit(ID, priority="low"), fork.two.do("@codex", finishing.done, ID)
    task, clashes = merge_record(*(copy.ledger.find(ID) for copy in (fork.base, fork.one, fork.two)), winner="ours")
    assert (task.priority, task.holder) == ("high", "@claude")
    assert {(clash.field, clash.lost) for clash in clashes} == {("priority", "low"), ("status", "done")}


def test_descriptions_merge_by_line_and_criteria_by_item():
    fork = Fork(description="a\nb\nc", criteria=["up", "down"])
    fork.one.edit(ID, description="A\nb\nc", check=[1]), fork.two.edit(ID, description="a\nb\nC", check=[2])
    fork.two.edit(ID, add_criteria=["fast"])
    task = fork.task()
    assert (task.description, task.criteria) == ("A\nb\nC", (("up", True), ("down", True), ("fast", False)))


@pytest.mark.parametrize(
    "gate", [{"review": "required"}, {"add_criteria": ["indexed"]}, {"needs_approval": ["spend_money"]}]
)
def test_work_finished_without_the_other_sides_gate_goes_to_review(gate):
    fork = Fork()
    fork.one.edit(ID, **gate), fork.two.do("@claude", finishing.done, ID)
    assert fork.task().status == "review"
    after = Copy(fork.merged().to_bytes(), fork.two.now)
    with refused("own-work"):
        after.do("@claude", finishing.review, ID, approve=True)
    after.add("Something else")
    assert after.ledger.find(ID).status == "review"


def test_sending_back_beats_approving():
    fork = Fork(submit)
    verdict(fork.one, approve=False), verdict(fork.two, approve=True)
    assert fork.task().holder == "@claude"


def test_a_verdict_does_not_pass_the_other_sides_work():
    fork = Fork(review="qa")
    submit(fork.one), fork.one.do("@ann", editing.comment, ID, "Later"), verdict(fork.one, approve=True)
    submit(fork.two, "@codex")
    task = fork.task()
    assert (review_stages.author(task), review_stages.stage(fork.merged(), task)) == ("@claude", "review")


@pytest.mark.parametrize("by_hand", [False, True])
def test_an_approval_does_not_cover_the_other_sides_words(by_hand):
    fork = Fork(needs_approval=["spend_money"])
    if by_hand:
        fork.one.type("spend_money", "spend_money\n- approved by: @ann")
    else:
        fork.one.do("@ann", approvals.approve, ID)
    fork.two.edit(ID, description="Spend it all.")
    assert approver(fork.merged(), fork.task()) is None


def test_a_deletion_stands_and_takes_new_links_with_it():
    fork = Fork()
    fork.one.do("@ann", editing.delete, ID), fork.two.edit("TASK-002", depends_on=[ID])
    merged = fork.merged()
    assert (list(merged.records), merged.find("TASK-002").depends_on) == (["TASK-002"], ())


def test_a_record_that_the_other_side_worked_on_outlives_its_deletion():
    fork = Fork()
    fork.one.do("@ann", editing.delete, ID), fork.two.do("@claude", finishing.done, ID, note="Hours of work.")
    assert "deletion" in overruled(fork.task())


def test_a_deleted_id_is_not_used_again():
    fork = Fork()
    fork.two.do("@ann", editing.delete, fork.two.add("Gone")), fork.one.add("Search")
    assert fork.merged(keep_ids="theirs").find("TASK-004").title == "Search"


def test_a_circle_that_the_merge_would_close_is_opened():
    fork = Fork()
    fork.one.edit(ID, depends_on=["TASK-002"]), fork.two.edit("TASK-002", depends_on=[ID])
    merged = fork.merged()
    assert [task.depends_on for task in merged.records.values()] == [("TASK-002",), ()]
    assert merged.find("TASK-002").last("unlinked").detail.startswith("from TASK-001")


def test_a_task_typed_by_hand_is_one_task_on_both_sides():
    fork = Fork(lambda copy: copy.type("## Tasks\n", "## Tasks\n\n- [ ] Jotted\n\n### TASK-009 · Typed\n"))
    fork.one.do("@claude", editing.comment, "TASK-009", "One")
    fork.two.type("· Typed", "· Retyped")
    fork.two.do("@codex", editing.comment, "TASK-009", "Two")
    merged = fork.merged()
    assert sorted(task.title for task in merged.records.values()) == ["API", "Jotted", "Retyped", "Schema"]
    assert [entry.note for entry in merged.find("TASK-009").history if entry.note] == ["One", "Two"]


def test_a_record_that_was_copied_by_hand_is_another():
    fork = Fork()
    raw = fork.base.ledger.find(ID).raw.decode()
    fork.one.type(raw, f"{raw.replace('001 · Schema', '007 · Copy')}\n\n{raw}")
    fork.two.edit(ID, priority="high")
    assert {task.title: task.priority for task in fork.merged().records.values()} == {
        "Copy": "medium",
        "Schema": "high",
        "API": "medium",
    }


def test_a_record_moved_to_another_section_takes_the_other_sides_edit():
    fork = Fork()
    raw = fork.base.ledger.find("TASK-002").raw.decode()
    fork.two.type(f"\n\n{raw}", "")
    fork.two.type("## Tasks", f"## Sprint 3\n\nGoal: ship.\n\n{raw}\n\n## Tasks")
    fork.one.edit("TASK-002", title="Routes")
    text = fork.merged().to_bytes().decode()
    assert text.index("Goal: ship.") < text.index("Routes") < text.index("## Tasks")


def test_settings_agents_and_prose_merge():
    fork = Fork()
    fork.one.type("project: Kanban", "project: Board\nreview: qa"), fork.one.type("# Kanban", "# Board")
    fork.two.type("project: Kanban", "project: Kanban\nlease: 1h\nreview: required"), fork.two.type("Second", "2nd")
    fork.one.do("@ann", agents.register, "@claude", capabilities=["sql"])
    fork.two.do("@ann", agents.register, "@claude", capabilities=["css"])
    fork.two.do("@ann", agents.register, "@codex", status="offline")
    merged = fork.merged()
    assert (merged.settings.project, merged.settings.review, merged.settings.lease) == ("Board", "qa", 3600)
    assert (merged.agents["@claude"].capabilities, merged.agents["@codex"].status) == (("sql", "css"), "offline")
    assert b"# Board\n\nFirst paragraph.\n\n2nd paragraph." in merged.to_bytes()


def test_line_ends_and_a_bom_follow_the_side_that_changed_them():
    fork = Fork()
    fork.one.edit(ID, priority="high"), fork.two.edit(ID, title="Tables")
    clean = fork.merged().to_bytes()
    fork.two.ledger = Ledger.parse(b"\xef\xbb\xbf" + fork.two.ledger.to_bytes().replace(b"\n", b"\r\n"))
    assert fork.merged().to_bytes() == b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n")


def test_a_broken_value_is_neither_hidden_nor_lost():
    fork = Fork()
    fork.one.do("@claude", editing.comment, ID, "A note"), fork.two.type("status: todo", "status: dnoe")
    task = merge(fork.base.ledger, fork.one.ledger, fork.two.ledger).ledger.find(ID)
    assert b"dnoe" in task.raw and b"A note" in task.raw


def test_an_older_copy_takes_nothing_away_when_there_is_no_base():
    old = Copy()
    old.add("Schema")
    new = Copy(old.ledger.to_bytes(), old.now)
    new.edit(ID, priority="high"), new.do("@claude", claims.claim, ID), new.add("API")
    old.type("· Schema", "· Tables")
    merged = merge(None, new.ledger, old.ledger).ledger
    assert [change.values for change in diff(new.ledger, merged).records] == [{"title": ("Schema", "Tables")}]


def test_without_a_base_the_longer_history_wins():
    fork = Fork(lambda copy: copy.do("@claude", claims.claim, ID), tags=["old"])
    fork.one.do("@claude", claims.release, ID), fork.one.edit(ID, tags=[])
    for sides in ((fork.one, fork.two), (fork.two, fork.one)):
        task = merge(None, *(side.ledger for side in sides)).ledger.find(ID)
        assert task.values() == fork.one.ledger.find(ID).values()
        assert overruled(task) == {"text": "- tags: old"}  # It may as well have been typed since.


def claim_to_merge(ctx):
    claims.claim(ctx, ID)
    return claims.require_merge(ctx, ID, into="collab/work")


def test_a_claim_that_requires_a_merge_writes_one_line_and_keeps_its_gate():
    fork = Fork()
    fork.one.do("@claude", claim_to_merge), fork.two.edit(ID, priority="high")
    assert [entry.action for entry in fork.one.ledger.find(ID).history] == ["created", "claimed"]
    assert (fork.task().merge_into, fork.task().priority) == ("collab/work", "high")


def test_a_merge_that_is_required_later_is_an_edit():
    fork = Fork(lambda base: base.do("@claude", claims.claim, ID))
    fork.one.do("@claude", claims.require_merge, ID, into="collab/work")
    assert fork.task().history[-1].fields == ("merge into",)


@pytest.mark.parametrize("released_line", [False, True])
def test_a_merge_gate_that_was_lifted_after_both_sides_had_it_stays_lifted(released_line):
    """As when one branch took the claim from the other, and git's base is older than that."""
    fork = Fork()
    if released_line:  # The first release wrote `edited merge into` after the claim.
        fork.one.do("@claude", claims.claim, ID), fork.one.do("@claude", claims.require_merge, ID, into="collab/work")
    else:
        fork.one.do("@claude", claim_to_merge)
    fork.two.ledger, fork.two.now = fork.one.ledger, fork.one.now
    fork.two.edit(ID, clear=["merge_into"])
    assert fork.task().merge_into is None


def test_a_claim_without_a_merge_does_not_lift_one_that_was_typed():
    fork = Fork()
    fork.one.do("@claude", claims.claim, ID)
    fork.two.type("- status: todo", "- status: todo\n- merge into: main")
    one, two = fork.one.ledger.find(ID), fork.two.ledger.find(ID)
    assert merge_record(None, one, two)[0].merge_into == fork.task().merge_into == "main"


def test_a_status_event_that_lost_an_earlier_merge_does_not_bring_back_an_old_holder():
    def claim(copy, name, **options):
        copy.do(name, claims.claim, ID, **options)

    fork = Fork(lambda copy: claim(copy, "@first", lease=90))
    fork.one.do("@first", claims.release, ID), claim(fork.one, "@second")
    fork.two.do("@ann", editing.comment, "2", "Soon"), fork.two.do("@ann", editing.comment, "2", "It has expired")
    committed, merged = fork.one.ledger, fork.merged()
    assert (merged.find(ID).holder, overruled(merged.find(ID))) == ("@second", {"status": "todo"})

    fork.one.do("@second", claims.release, ID), claim(fork.one, "@third")
    assert merge(committed, fork.one.ledger, merged).ledger.find(ID).holder == "@third"


def test_a_typed_task_stays_one_task_when_the_other_side_has_given_its_id_to_another():
    start = Copy()
    start.add("First")
    one, two = start.fork()
    one.type("## Tasks\n", "## Tasks\n\n- [ ] Typed\n")
    one.do("@ann", editing.comment, "1", "Now it has an ID")
    two.add("Other")
    two.type("## Tasks\n", "## Tasks\n\n- [ ] Typed\n")
    merged = merge(start.ledger, one.ledger, two.ledger, keep_ids="theirs").ledger
    assert {task.id: task.title for task in merged.records.values()} == {
        "TASK-001": "First",
        "TASK-002": "Other",
        "TASK-003": "Typed",
    }
    assert not merged.unnamed
