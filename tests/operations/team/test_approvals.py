"""Approvals of sensitive actions: who can give one, and what waits for it."""

import pytest

from collab.api.identity import SHELL_MARKS
from collab.format.kinds import SENSITIVE_ACTIONS

from support import cli, errors, git, hand_edit, refused


@pytest.fixture
def deploy(ann):
    ann.add("Deploy", description="To staging.", needs_approval="publish_or_deploy")
    return ann


@pytest.mark.parametrize("action", SENSITIVE_ACTIONS)
def test_a_sensitive_action_waits_for_a_person(path, action):
    cli("add", "Risky", "@claude", "--needs-approval", action, "-d", "All of it.")
    assert cli("claim", "1", "@claude", "--json").json["error"]["code"] == "approval"
    assert cli("approvals").out == f"TASK-001 Risky ({action}, added by @claude)\n  All of it.\n"
    assert cli("approve", "1", "--by", "Ann").code == 0
    assert (cli("approvals", "--json").json, cli("claim", "1", "@claude").code) == ([], 0)


@pytest.mark.parametrize("name", ["@gemini", "gemini-2", "codex", "@worker"])
def test_a_bots_name_cannot_approve(deploy, gemini, name):
    deploy.acting_as("@worker").comment("1", "Unlisted, but at work")
    for arguments in (("approve", "1", "--by", name), ("reject", "1", "--by", name), ("approve", "1", "--as", name)):
        assert cli(*arguments, "--json").json["error"]["code"] == "person-only"


def test_for_somebody_unlisted_the_caller_signs(deploy):
    entry = cli("approve", "1", "--by", "Kim", "--json").json["history"][-1]
    assert (entry["by"], entry["detail"]) == ("@ann", "publish_or_deploy on behalf of kim")
    assert "@kim" not in deploy.ledger().agents


@pytest.mark.parametrize("variable", [*SHELL_MARKS, "COLLAB_AGENT", "COLLAB_TASK"])
def test_an_agents_shell_cannot_grant_or_lift_an_approval_under_any_name(deploy, monkeypatch, variable):
    deploy.add("Part", parent="1")
    monkeypatch.setenv(variable, "claude")
    for words in (
        ["approve", "1"],
        ["reject", "1"],
        ["edit", "1", "--needs-approval", ""],
        ["edit", "2", "--parent", ""],
    ):
        assert cli(*words, "--as", "@ann", "--json").json["error"]["code"] == "agent-shell"
    assert cli("approve", "1", "--by", "ann").code == 1


@pytest.mark.parametrize(
    "change", [{"title": "Deploy all"}, {"description": "To production."}, {"needs_approval": SENSITIVE_ACTIONS}]
)
def test_a_change_voids_the_approval_even_after_the_claim(deploy, claude, change):
    deploy.approve("1")
    claude.claim("1")
    claude.edit("1", priority="high", tags=["ops"])
    assert not deploy.approvals()
    assert "voids" in claude.edit("1", change).notes[0]
    with refused("approval"):
        claude.done("1")
    deploy.show("1")
    deploy.approve("1")
    assert claude.done("1").record.status == "done"


@pytest.mark.parametrize(("name", "counts"), [("Ann", True), ("@gemini", False), ("yes", False)])
def test_an_approval_can_be_typed_by_hand_and_is_then_tied_to_the_text(deploy, gemini, name, counts):
    hand_edit(deploy.path, "- status: todo\n", f"- status: todo\n- Approved by: {name}\n")
    assert bool(deploy.approvals()) != counts
    deploy.comment("1", "Any write seals it")
    hand_edit(deploy.path, "To staging.", "To production.")
    assert [task.id for task in deploy.approvals()] == ["TASK-001"]


def test_subtasks_wait_with_their_parent_and_go_with_a_rejection(deploy, claude):
    claude.add([{"title": "Build", "parent": "1"}, {"title": "Sign", "parent": "Build"}])
    assert claude.next().state == "needs_person"
    with refused("no-approval-needed") as caught:
        deploy.approve("3")
    assert "TASK-001" in caught.value.hint
    deploy.approve("1")
    assert claude.next().record.id == "TASK-003"
    for _ in range(2):
        assert cli("reject", "1", "--reason", "Not yet").code == 0
    assert {task.status for task in deploy.list().records} == {"cancelled"}
    with refused("duplicate"):
        claude.add("Deploy")
    claude.reopen("1")
    assert deploy.approvals()
    assert not errors(deploy)


def test_validate_lists_the_approvals_that_are_new_since_a_base(repo):
    for title in ("Old deploy", "New deploy"):
        git(repo, "commit", "--allow-empty", "-am", "Approve")
        cli("approve", cli("add", title, "--needs-approval", "publish_or_deploy", "--json").json["id"])
    report = cli("validate", "--base", "HEAD").out
    assert ("TASK-001" in report, "TASK-002" in report) == (False, True)
