"""The example workflow's commands, each time in a fresh clone as GitHub makes one."""

import os
import re
import shutil
import subprocess
import tempfile

import pytest
import yaml

import collab

from support import ROOT, cli, git, hand_edit, needs_posix_shell

pytestmark = needs_posix_shell

WORKFLOW = ROOT / "examples" / "ci" / "ledger.yml"


@pytest.fixture
def hub(tmp_path, repo):
    (repo / ".github" / "workflows").mkdir(parents=True)
    shutil.copy(WORKFLOW, repo / ".github" / "workflows")
    collab.Project(agent="@ann").add("Schema")
    git(repo, "add", "-A")
    git(repo, "commit", "-m", "Check the ledger")
    git(tmp_path, "clone", "--bare", repo, "hub.git")
    git(repo, "remote", "add", "origin", tmp_path / "hub.git")
    git(repo, "push", "--set-upstream", "origin", "main")
    return tmp_path / "hub.git"


@pytest.fixture
def own_branch(repo, hub):
    """The ledger has moved, and the workflow has followed it by the commands in the docs."""
    assert cli("move", "--to", "branch").code == 0
    git(repo, "commit", "-m", "Move the ledger")
    git(repo, "push")
    guide = (ROOT / "docs" / "guides" / "check-in-ci.md").read_text("utf-8")
    commands = re.search(r"```console\n([^`]*git worktree add[^`]*)```", guide)[1]
    subprocess.run(["sh", "-ec", commands.replace("$ ", "")], check=True)


def run_workflow(hub, branch, base=""):
    """Whether it passes, and what it prints or puts in the job's summary."""
    folder = tempfile.mkdtemp(dir=hub.parent)
    git(folder, "clone", "--branch", branch, hub, ".")
    steps = yaml.safe_load(git(folder, "show", "HEAD:.github/workflows/ledger.yml"))["jobs"]["validate"]["steps"]
    script = "\n".join(step["run"] for step in steps if "collab " in step.get("run", ""))
    env = os.environ | {"BASE": base, "GITHUB_STEP_SUMMARY": "/dev/stdout"}
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=env, capture_output=True, encoding="utf-8")
    return done.returncode == 0, done.stdout + done.stderr


def test_a_pull_request_is_compared_with_its_base(repo, hub):
    git(repo, "switch", "-c", "pr")
    collab.Project(agent="@ann").add("Search")
    git(repo, "commit", "-am", "Plan")
    git(repo, "push", "origin", "pr")
    passed, told = run_workflow(hub, "pr", git(hub, "rev-parse", "main"))
    assert (passed, "- `TASK-002` Search" in told, "Schema" in told) == (True, True, False), told
    assert run_workflow(hub, "main")[0]


@pytest.mark.usefixtures("own_branch")
def test_a_push_to_the_ledgers_own_branch_is_compared_with_the_one_before(hub):
    before = git(hub, "rev-parse", "collab-ledger")
    collab.Project(agent="@ann").add("Search")
    assert cli("sync", "--push").code == 0
    passed, told = run_workflow(hub, "collab-ledger", before)
    assert (passed, "- `TASK-002` Search" in told, "Schema" in told) == (True, True, False), told


@pytest.mark.usefixtures("own_branch")
def test_an_edit_on_the_host_that_rewrites_history_fails(tmp_path, hub):
    before = git(hub, "rev-parse", "collab-ledger")
    git(tmp_path, "clone", "--branch", "collab-ledger", hub, "host")
    hand_edit(tmp_path / "host" / "COLLAB.md", "@ann created", "@eve created")
    git(tmp_path / "host", "commit", "-am", "Edit")
    git(tmp_path / "host", "push")
    passed, told = run_workflow(hub, "collab-ledger", before)
    assert (passed, "history-rewritten" in told) == (False, True), told


@pytest.mark.usefixtures("own_branch")
def test_a_pull_request_of_code_passes_and_shows_no_change_to_a_ledger_on_its_own_branch(repo, hub):
    git(repo, "commit", "--allow-empty", "-m", "Code")
    git(repo, "push", "origin", "HEAD:pr")
    passed, told = run_workflow(hub, "pr", git(hub, "rev-parse", "main"))
    assert (passed, "is valid" in told, "Schema" in told) == (True, True, False), told
