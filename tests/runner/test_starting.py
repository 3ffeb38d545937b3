"""Starting a run: its options, what it needs, and the dry run."""

import pytest

import collab
from collab.runner.options import read_agent_spec

from support import cli, git, needs_posix_shell, refused
from support.runs import add, run, running

pytestmark = needs_posix_shell


def test_only_one_supervisor_works_on_a_ledger(ann):
    with running(ann, "@bot=true", watch=True) as expect:
        expect("no tasks yet")
        with refused("already-running"):
            run(ann, "@other=true")
        assert cli("run", "--status", "--json").json["state"] == "running"


def test_a_dry_run_changes_nothing(owner, repo):
    add(owner, 2)
    before = owner.path.read_bytes()
    rows = cli("run", "--dry-run", "--json", "--agent", "@bot=touch ran", "--parallel", 3).json["agents"]
    assert [(row["task"], row["branch"]) for row in rows] == [(id, f"collab/{id}") for id in ("TASK-001", "TASK-002")]
    assert owner.path.read_bytes() == before
    assert git(repo, "branch") == "* main"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["--agent", "@bot"], "bad-agent"),
        (["--agent", "./agent.sh"], "bad-agent"),
        (["--agent", "@bot=a", "--agent", "@Bot=b"], "bad-agent"),
        (["--agent", "@ann=true"], "person-name"),
        (["--agent", "@bot=true", "--check", "true"], "no-repository"),
        (["--agent", "@bot=true", "--timeout", "soon"], "usage"),
        ([], "no-agents"),
    ],
)
def test_bad_options_are_refused(path, arguments, code):
    assert cli("run", "--json", *arguments).json["error"]["code"] == code


def test_a_repository_without_a_commit_is_refused(tmp_path):
    git(tmp_path, "init")
    collab.init()
    assert cli("run", "--json", "--agent", "@bot=true").json["error"]["code"] == "no-commit"


def test_how_agents_are_named():
    assert read_agent_spec("Claude")[:2] == ("@claude", "claude")
    assert read_agent_spec("@lead = codex: --model 'a b'")[:3] == ("@lead", "codex", ("--model", "a b"))
    assert read_agent_spec("@bot=claude -p --x=1").command == "claude -p --x=1"
