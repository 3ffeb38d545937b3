"""`collab setup`, the hooks, and the checks behind `collab doctor`."""

import io
import json
import sys

import pytest

import collab
from collab.clients.probe import check_clients
from collab.rules.roles import Caller
from collab.store.local.name_locks import NameLocks, server_exit

from support import cli, git


@pytest.fixture(autouse=True)
def empty_home(tmp_path_factory, monkeypatch):
    for name in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.getbasetemp() / "no-home"))


@pytest.fixture
def hook(monkeypatch):
    def run(name, *options, **event):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event).encode())))
        result = cli("hook", name, *options)
        assert result.code == 0
        return result.json if result.out else None

    return run


@pytest.fixture
def holding(path):
    claude = collab.Project(path, "@claude")
    claude.add([{"title": "Login for @ann"}])
    claude.next()
    return claude


def test_a_dry_run_shows_the_changes_and_no_neighbours(path):
    settings = path.with_name(".mcp.json")
    settings.write_text(text := '{\n"mcpServers": {\n"db": {\n"env": {"KEY": "secret"}\n}\n}\n}\n')
    shown = cli("setup", "claude", "--dry-run").out
    assert "would update .mcp.json" in shown
    assert "collab-mcp" in shown
    assert "secret" not in shown
    assert settings.read_text() == text
    assert not path.with_name("CLAUDE.md").exists()


def test_with_no_name_it_sets_up_and_removes_what_it_finds(repo, monkeypatch):
    monkeypatch.setattr("collab.clients.connection.find_program", lambda name: name == "codex")
    assert cli("setup", "--json").json["agents"] == {"codex": "@codex"}
    assert cli("setup", "--remove").code == 0
    assert git(repo, "status", "--porcelain", "--ignored") == ""


def test_the_merge_driver_is_set_up_like_a_client(repo):
    cli("setup", "git", "--remove")
    assert git(repo, "config", "merge.collab.driver", check=False) == ""
    cli("setup", "git")
    assert "merge-driver" in git(repo, "config", "merge.collab.driver")


def test_a_client_cannot_have_a_persons_name(path):
    assert cli("setup", "claude", "--agent", "ann", "--json").json["error"]["code"] == "person-name"


def test_the_start_hook_briefs_the_agent(holding, hook):
    assert "You hold TASK-001" in hook("start", source="compact")["hookSpecificOutput"]["additionalContext"]
    assert "You are @cursor" in hook("start", "--client", "cursor")["additional_context"]
    for_gemini = hook("start", "--client", "gemini")["hookSpecificOutput"]["additionalContext"]
    assert "@" not in for_gemini.replace("\\@", "")


def test_the_stop_hook_never_loops(holding, hook):
    assert "TASK-001" in hook("stop", stop_hook_active=False)["reason"]
    assert hook("stop", stop_hook_active=False) is None
    holding.comment("1", "Half way.")
    assert hook("stop", stop_hook_active=True) is None
    assert hook("stop", stop_hook_active=False)["decision"] == "block"
    assert hook("stop")
    holding.comment("1", "Further.")
    assert hook("stop") is None


@pytest.mark.parametrize(
    "change",
    [
        lambda claude: claude.done(),
        lambda claude: claude.ask("Which database?", blocking=True),
        lambda claude: claude.acting_as("@ann").pause(),
    ],
)
def test_an_agent_with_nothing_to_go_on_with_may_stop(holding, hook, change):
    change(holding)
    assert hook("stop") is None


def test_a_second_window_is_not_sent_to_the_first_ones_task(holding, hook, monkeypatch):
    seats = NameLocks(holding.location)
    holding.with_session(holding.session.with_name_lock(seats, Caller("@claude")))
    monkeypatch.setattr("collab.clients.hooks._same_client", lambda _: False)
    assert hook("stop") is None
    assert "TASK-001" not in json.dumps(hook("start"))
    seats.close()


def test_a_hook_without_a_ledger_lets_the_client_be(hook):
    assert hook("stop") is None


def test_the_server_is_started_as_the_client_would(path):
    cli("setup", "claude-desktop")
    before = path.read_bytes()
    [finding] = check_clients(path)
    cli("setup", "claude-desktop", "--remove")
    assert finding.level == "ok", finding
    assert path.read_bytes() == before
    assert server_exit(collab.Project(path).location, "@claude-desktop") is None


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["no-such-server"], "cannot find no-such-server"),
        ([sys.executable, "-Sc", "raise SystemExit('No module named mcp')"], "No module named mcp"),
        ([sys.executable, "-Sc", "print('Welcome!'); input()"], "Welcome!"),
    ],
)
def test_a_server_that_fails_is_explained(path, words, said):
    entry = {"command": words[0], "args": words[1:]}
    path.with_name(".mcp.json").write_text(json.dumps({"mcpServers": {"collab": entry}}))
    [finding] = check_clients(path)
    assert finding.level == "error"
    assert said in finding.message


def test_a_silent_server_is_given_up_on(path):
    entry = {"command": sys.executable, "args": ["-Sc", "import time; time.sleep(600)"]}
    path.with_name(".mcp.json").write_text(json.dumps({"mcpServers": {"collab": entry}}))
    assert "no answer" in check_clients(path, seconds=0.1)[0].message
