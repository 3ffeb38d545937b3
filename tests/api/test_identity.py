"""Telling an agent's shell from a person's terminal."""

import pytest

from support import cli, spawn_cli, terminal


@pytest.fixture
def deploy(ann):
    ann.add("Deploy", needs_approval=["publish_or_deploy"])
    return ann


@pytest.mark.parametrize(
    ("environment", "name"),
    [
        ({"COPILOT_CLI": "1"}, "@copilot"),
        ({"COPILOT_AGENT": "1"}, "@copilot"),
        ({"AI_AGENT": "github_copilot_vscode_agent"}, "@copilot"),
        ({"AI_AGENT": "claude-code_2-1-358_agent"}, "@claude"),
        ({"AI_AGENT": "goose@1.4"}, "@goose"),
        ({"AI_AGENT": "1"}, "@agent"),
        ({"AI_AGENT": "true"}, "@agent"),
        ({"AI_AGENT": "1", "GEMINI_CLI": "1"}, "@gemini"),
        ({"CLAUDECODE": "1", "COPILOT_AGENT": "1"}, "@copilot"),
    ],
)
def test_an_agents_shell_is_a_bot_that_cannot_approve(deploy, monkeypatch, environment, name):
    for variable, value in environment.items():
        monkeypatch.setenv(variable, value)
    you = cli("status", "--json").json["you"]
    assert (you["name"], you["is_person"]) == (name, False)
    assert cli("approve", "1", "--json").json["error"]["code"] == "agent-shell"


@pytest.mark.parametrize(
    ("also", "approves"), [({}, True), ({"CLAUDE_CODE_CHILD_SESSION": "1"}, False), ({"AI_AGENT": "1"}, False)]
)
def test_a_terminal_in_an_ide_with_claudes_extension_is_the_persons(deploy, also, approves):
    with terminal("approve", "1", env={"CLAUDECODE": "1"} | also) as screen:
        list(screen.chunks())
        assert screen.process.wait() == (0 if approves else 1)
    assert deploy.ledger().find("1").history[-1].action == ("authorised" if approves else "created")


def test_without_a_terminal_claudes_variable_marks_an_agent(deploy):
    assert spawn_cli("approve", "1", "--json", env={"CLAUDECODE": "1"}).json["error"]["code"] == "agent-shell"
