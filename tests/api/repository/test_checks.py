"""`collab validate --base`, `collab doctor`, and the commit hook that checks the ledger."""

import re

import pytest
import yaml

import collab
from collab.api.repository.driver_setup import install_driver

from support import ROOT, cli, git, hand_edit
from support.ledger_in_git import Editor, commit


@pytest.fixture
def owner(repo, clock):
    project = collab.Project(repo / "COLLAB.md", "@ann", clock=clock)
    project.add("Schema")
    project.add("Deploy", needs_approval=["publish_or_deploy"])
    project.comment("TASK-001", "Keep this")
    git(repo, "commit", "-qam", "Plan")
    return project


def findings(*arguments):
    result = cli("validate", "--format", "json", *arguments)
    return result.code, [(each["severity"], each["code"]) for each in result.json]


def test_a_vanished_record_is_an_error(owner):
    hand_edit(owner.path, owner.show("1").record.raw.decode(), "")
    assert findings() == (0, [])
    assert findings("--base", "HEAD") == (1, [("error", "vanished")])


@pytest.mark.parametrize("archived", [False, True])
def test_rewritten_history_is_an_error(owner, archived):
    owner.done("1")
    if archived:
        owner.archive()
    hand_edit(owner.location.archive if archived else owner.path, "Keep this", "Something else")
    assert findings("--base", "HEAD") == (1, [("error", "history-rewritten")])


def test_deleting_and_archiving_are_no_loss(owner):
    owner.done("1"), owner.archive(), owner.delete("2")
    assert findings("--base", "HEAD", "--strict") == (0, [])


@pytest.mark.usefixtures("real_time")
def test_an_undo_is_no_rewriting(owner):
    assert cli("undo").code == 0
    assert "Keep this" not in owner.show("1").record.raw.decode().partition("undid")[0]
    assert findings("--base", "HEAD") == (0, [])


def test_what_the_base_branch_gained_since_has_not_vanished(owner, repo):
    git(repo, "branch", "feature")
    owner.add("Search")
    git(repo, "commit", "-qam", "More")
    git(repo, "switch", "-q", "feature")
    assert findings("--base", "main") == (0, [])
    assert cli("diff", "main").out == "No changes.\n"
    assert cli("diff", "feature..main").out == "TASK-003 added: Search\n"


def test_new_approvals_are_listed_and_fail_nothing(owner):
    owner.approve("2")
    assert findings("--base", "HEAD", "--strict") == (0, [("notice", "new-approval")])
    assert "TASK-002 is newly approved by @ann for publish_or_deploy" in cli("validate", "--base", "HEAD").out


def test_ways_round_an_approval_are_listed(owner):
    hand_edit(owner.path, "- needs approval: publish_or_deploy\n", "")
    hand_edit(owner.path, "| @ann |", "| @bob | human | | |\n| @ann |")
    assert findings("--base", "HEAD") == (0, [("notice", "new-person"), ("notice", "approval-lifted")])


@pytest.mark.parametrize("revision", ["nowhere", "--output=x", ""])
def test_an_unknown_revision_is_refused(owner, revision):
    assert cli("validate", f"--base={revision}", "--json").json["error"]["code"] == "bad-revision"


def test_a_named_file_is_checked_as_it_is_in_a_worktree(owner, repo, tmp_path, monkeypatch):
    git(repo, "worktree", "add", "-q", tmp_path / "side")
    monkeypatch.chdir(tmp_path / "side")
    hand_edit(tmp_path / "side" / "COLLAB.md", "status: todo", "status: 100%\x1b")
    assert findings() == (0, [])
    result = cli("validate", "COLLAB.md", "--format", "github")
    assert result.code == 1
    assert re.match(r"::error file=COLLAB.md,line=\d+,title=bad-status::.*100%25", result.out)
    assert "\x1b" not in result.out


def test_doctor_names_what_is_missing_and_fails_on_damage(owner, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    install_driver(owner.path, remove=True)
    result = cli("doctor")
    assert result.code == 0
    assert "run `collab setup git`" in result.out
    install_driver(owner.path)
    hand_edit(owner.path, "status: todo", "status: dnoe")
    result = cli("doctor", "--json")
    results = {each["name"]: each["result"] for each in result.json}
    assert (result.code, results) == (
        1,
        {"ledger": "error", "lock": "ok", "state": "ok", "git": "ok", "clients": "warning"},
    )


def test_the_hook_checks_the_files_that_it_matches(owner):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    owner.done("1"), owner.archive()
    files = [name for name in ("COLLAB.md", "COLLAB.archive.md", "README.md") if re.search(hook["files"], name)]
    assert cli(*hook["entry"].split()[1:], *files).out == "COLLAB.md is valid: 0 errors, 0 warnings.\n"
    hand_edit(owner.location.archive, "## Tasks", "<<<<<<< ours\n## Tasks")
    assert cli(*hook["entry"].split()[1:], files[1]).code == 1


def test_the_advice_for_a_vanished_record_passes_the_check(repo, path_in_git):
    whole = Editor(path_in_git)
    Editor(path_in_git).cut("TASK-001").save()
    assert "collab delete TASK-001" in cli("validate", "--base", "main").out
    whole.save()
    cli("delete", "TASK-001")
    assert cli("validate", "--base", "main").code == 0


def test_lifting_the_projects_review_is_pointed_out(repo, path_in_git):
    optional = Editor(path_in_git)
    Editor(path_in_git).type("collab: 1\n", "collab: 1\nreview: required\n").save()
    commit(repo)
    optional.save()
    assert "notice[review-lifted]" in cli("validate", "--base", "main").out


def test_doctor_names_what_only_local_state_has(owner, tmp_path, monkeypatch):
    def message():
        return next(check.message for check in owner.doctor() if check.name == "state")

    monkeypatch.setenv("HOME", str(tmp_path))
    assert message().endswith("would lose no record")
    owner.create_token("@remote")
    assert message().endswith("would lose the HTTP tokens")
    owner.revoke_token("@remote")
    assert message().endswith("would lose no record")

    collab.Runner(owner, attempts=2).save_options()
    owner.comment("1", "The password is swordfish-42")
    owner.redact("swordfish-42")
    git(tmp_path, "init", "--bare", "hub.git")
    git(owner.path.parent, "remote", "add", "origin", tmp_path / "hub.git")
    owner.share()
    assert [word for word in ("redactions", "sharing", "saved options") if word not in message()] == []
