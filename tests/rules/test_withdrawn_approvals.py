"""An approval that ends after it was given: withdrawn, voided by an edit, or taken out by hand."""

import pytest

from collab.merge import merge
from collab.operations.checks.regressions import problems_since
from collab.operations.tasks import claims
from collab.operations.team import approvals
from collab.rules import leases
from collab.rules.group_blocks import approver

from support import cli, hand_edit, refused
from support.edits import Copy


@pytest.fixture
def approved(ann):
    ann.add("Deploy", needs_approval="publish_or_deploy")
    return ann.approve("1").record


def test_a_withdrawn_approval_is_awaited_again(approved, ann, claude):
    result = cli("approve", "1", "--withdraw", "-n", "Wrong task")
    assert "withdrew the approval of TASK-001" in result.out
    task = ann.show("1").record
    assert (task.status, task.approved_by) == ("todo", None)
    assert (task.history[-1].by, task.history[-1].action, task.history[-1].note) == ("@ann", "voided", "Wrong task")
    assert [each.id for each in ann.approvals()] == ["TASK-001"]
    with refused("approval"):
        claude.claim("1")
    assert "already waits" in ann.approve("1", withdraw=True).summary
    assert ann.show("1").record.history == task.history


def test_only_a_person_withdraws_an_approval(approved, ann, claude, monkeypatch):
    with refused("person-only"):
        claude.approve("1", withdraw=True)
    monkeypatch.setenv("COLLAB_AGENT", "@claude")
    assert cli("approve", "1", "--withdraw", "--by", "ann").code == 1
    assert ann.approvals() == []


def test_withdrawing_stops_the_bots_and_a_new_approval_gives_them_their_work_back(approved, ann, claude, codex):
    ann.add([{"title": "Upload"}, {"title": "Announce"}, {"title": "Sign"}], parent="1")
    claude.claim("2")
    codex.done("3", review=True)
    ann.claim("4")
    outcome = ann.approve("1", withdraw=True, note="Not before Monday")
    assert outcome.notes == ("@claude is told to stop working on TASK-002.",)
    assert [ann.show(id).record.status for id in "234"] == ["todo", "review", "in_progress"]
    told = " ".join(claude.news())
    assert "Not before Monday" in told
    assert "Stop working on it" in told
    with refused("approval"):
        claude.done("2")
    with refused("approval"):
        ann.review("3", approve=True)

    ann.approve("1")
    task = ann.show("2").record
    assert (task.holder, leases.attempts(task)) == ("@claude", 0)


@pytest.mark.parametrize("way", ["an edit", "by hand"])
def test_a_bot_stops_however_the_approval_ends(approved, ann, claude, path, way):
    claude.claim("1")
    if way == "an edit":
        ann.edit("1", description="To production")
    else:
        hand_edit(path, f"- approved by: {approved.approved_by}\n", "")
    claude.comment("1", "Halfway")
    assert ann.show("1").record.holder is None
    assert "Stop working on it" in " ".join(claude.news())


def test_a_bot_that_asks_for_a_first_approval_keeps_its_task(ann, claude):
    ann.add("Deploy")
    claude.claim("1")
    claude.edit("1", needs_approval="publish_or_deploy")
    assert ann.show("1").record.holder == "@claude"


def test_a_withdrawal_outlasts_a_merge_and_is_no_finding_for_a_reviewer():
    base = Copy()
    base.add("Deploy", needs_approval=["publish_or_deploy"])
    base.do("@ann", approvals.approve, "1")
    withdrawn, claimed = base.fork()
    withdrawn.do("@ann", approvals.approve, "1", withdraw=True)
    claimed.do("@claude", claims.claim, "1")
    for ours, theirs in ((withdrawn, claimed), (claimed, withdrawn)):
        merged = merge(base.ledger, ours.ledger, theirs.ledger).ledger
        assert approver(merged, merged.find("1")) is None
    assert problems_since(base.ledger, withdrawn.ledger) == []

    before = withdrawn.ledger
    withdrawn.do("@ann", approvals.approve, "1")
    assert [each.code for each in problems_since(before, withdrawn.ledger)] == ["new-approval"]
