"""Connecting each client to Collab and disconnecting it, without harm to what people keep in its files."""

import json
import stat
import sys
import tomllib

import pytest

from collab.clients.connection import Connection
from collab.clients.presets import client_named, clients
from collab.clients.setup import apply_plan, connected, detected, plan_removal, plan_setup
from collab.errors import Invalid, Refused

IN_PROJECT = [name for name, client in clients().items() if not client.per_user]


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return write(tmp_path / "app", {"COLLAB.md": "# App\n"}) / "COLLAB.md"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def set_up(ledger, *names, **options):
    plan = plan_setup(ledger, [client_named(name) for name in names], **options)
    apply_plan(plan)
    return plan


def remove(ledger, *names):
    apply_plan(plan_removal(ledger, [client_named(name) for name in names]))


def read(ledger, name):
    text = (ledger.parent / name).read_text(encoding="utf-8")
    return tomllib.loads(text) if name.endswith("toml") else json.loads(text)


@pytest.mark.parametrize("name", IN_PROJECT)
def test_a_client_is_connected_once_and_disconnected_without_trace(ledger, name):
    before = snapshot(ledger.parent)
    plan = set_up(ledger, name, hooks=True)
    assert connected(ledger) == [client_named(name)]
    assert Connection(client_named(name), ledger).command()[:2] == ["collab-mcp", "--agent"]
    for change in plan.changes:
        assert ledger.parent.parent.name not in change.after
        assert sys.prefix not in change.after
    assert {change.action for change in set_up(ledger, name).changes} == {"keep"}
    remove(ledger, name)
    assert snapshot(ledger.parent) == before


def test_what_people_keep_in_these_files_survives_all_clients(ledger):
    settings = '\ufeff{\r\n  // mine\r\n  "theme": "dark"\r\n}\r\n'
    files = {
        ".mcp.json": '{"mcpServers": {"db": {"command": "db"}}}',
        ".claude/settings.json": json.dumps(
            {"permissions": {"deny": ["Bash(rm *)"]}, "hooks": {"Stop": [{"hooks": [{"command": "say"}]}]}},
            indent=4,
        ),
        ".codex/config.toml": '# mine\r\nmodel = "x"\r\n',
        ".gemini/settings.json": settings,
        ".vscode/settings.json": settings,
        "opencode.jsonc": settings,
        "AGENTS.md": "# Rules\r\nBe kind.\nBe brief.",
    }
    before = snapshot(write(ledger.parent, files))
    set_up(ledger, *IN_PROJECT, hooks=True)
    assert not (ledger.parent / "opencode.json").exists()
    for name in (".gemini/settings.json", ".codex/config.toml"):
        assert b"\n" not in (ledger.parent / name).read_bytes().replace(b"\r\n", b"")
    remove(ledger, *IN_PROJECT)
    assert snapshot(ledger.parent) == before


def test_a_new_name_reaches_the_entry_and_the_hooks(ledger):
    set_up(ledger, "claude", hooks=True)
    set_up(ledger, "claude", agent="ann")
    set_up(ledger, "claude")
    assert read(ledger, ".mcp.json")["mcpServers"]["collab"]["args"] == ["--agent", "ann"]
    [stop] = read(ledger, ".claude/settings.json")["hooks"]["Stop"]
    assert stop["hooks"][0]["command"] == "collab hook stop --client claude --agent ann"


def test_changes_to_our_entry_stay(ledger):
    entry = 'command = "uv"\nargs = ["run", "collab-mcp"]\nenv_vars = ["MINE"]\nrequired = false\n'
    write(ledger.parent, {".codex/config.toml": f"[mcp_servers.collab]\n{entry}"})
    set_up(ledger, "codex")
    entry = read(ledger, ".codex/config.toml")["mcp_servers"]["collab"]
    assert [entry["command"], *entry["args"]] == ["uv", "run", "collab-mcp", "--agent", "codex"]
    assert entry["env_vars"][:2] == ["MINE", "COLLAB_AGENT"]
    assert entry["required"] is False


@pytest.mark.parametrize(("name", "present"), [("claude", "AGENTS.md"), ("opencode", "CLAUDE.md")])
def test_no_new_file_hides_the_instructions_that_a_client_reads(ledger, name, present):
    write(ledger.parent, {present: "Be kind.\n"})
    set_up(ledger, name)
    assert sorted(path.name for path in ledger.parent.glob("*.md")) == sorted([present, "COLLAB.md"])
    assert "collab:begin" in (ledger.parent / present).read_text()


def test_shared_instructions_stay_until_their_last_reader_goes(ledger):
    set_up(ledger, "codex", "opencode")
    remove(ledger, "codex")
    assert (ledger.parent / "AGENTS.md").read_text().count("collab:begin") == 1
    remove(ledger, "opencode")
    assert not (ledger.parent / "AGENTS.md").exists()


def test_geminis_own_policies_stay_in_force(ledger):
    set_up(ledger, "gemini")
    assert read(ledger, ".gemini/settings.json")["policyPaths"][0] == "~/.gemini/policies"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": }', "line 2"),
        ("[]", "object"),
        pytest.param("[" * 100_000, "recursion", id="deep"),
        ('{"permissions": {"deny": "x"}}', "should be a list"),
    ],
)
def test_an_unreadable_file_is_named_and_nothing_is_written(ledger, text, cause):
    before = snapshot(write(ledger.parent, {".claude/settings.json": text}))
    with pytest.raises(Invalid, match=f"settings.json.*{cause}"):
        set_up(ledger, "codex", "claude")
    assert snapshot(ledger.parent) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")
def test_links_and_modes(ledger):
    write(ledger.parent, {"AGENTS.md": "Be kind.\n", ".mcp.json": "{}"})
    (ledger.parent / ".mcp.json").chmod(0o600)
    (ledger.parent / "CLAUDE.md").symlink_to("AGENTS.md")
    set_up(ledger, "claude", "codex")
    assert (ledger.parent / "CLAUDE.md").is_symlink()
    assert (ledger.parent / "AGENTS.md").read_text().count("collab:begin") == 1
    assert stat.S_IMODE((ledger.parent / ".mcp.json").stat().st_mode) == 0o600
    (ledger.parent / "GEMINI.md").symlink_to("../elsewhere.md")
    with pytest.raises(Refused, match="outside the project"):
        set_up(ledger, "gemini")


def test_claude_desktop_gets_an_entry_for_each_project(ledger, tmp_path):
    second = write(tmp_path / "My Shop", {"COLLAB.md": "# Shop\n"}) / "COLLAB.md"
    for each in (ledger, second, ledger):
        [change] = set_up(each, "claude-desktop").changes
    servers = json.loads(change.after)["mcpServers"]
    assert {name: entry["args"][-1] for name, entry in servers.items()} == {
        "collab": str(ledger),
        "collab-my-shop": str(second),
    }
    remove(ledger, "claude-desktop")
    assert list(json.loads(change.path.read_text())["mcpServers"]) == ["collab-my-shop"]


def test_clients_are_found_by_their_folders(ledger, monkeypatch):
    monkeypatch.setenv("PATH", "")
    write(ledger.parent, {".cursor/rules/a.mdc": "", ".agents/skills/a.md": ""})
    assert [client.name for client in detected(ledger)] == ["cursor"]


def test_names_are_read_as_people_type_them():
    assert [client_named(name).name for name in ("Claude Code", "VS_Code", "@gemini")] == [
        "claude",
        "vscode",
        "gemini",
    ]
    with pytest.raises(Invalid) as refusal:
        client_named("cladue")
    assert "did you mean claude?" in refusal.value.hint


def test_a_line_that_a_person_put_in_the_block_is_never_dropped(ledger):
    set_up(ledger, "codex")
    file = ledger.with_name("AGENTS.md")
    plain = file.read_text()
    file.write_text(plain.replace("<!-- collab:end", "- Run the linter.\n<!-- collab:end"))
    before = snapshot(ledger.parent)
    set_up(ledger, "codex")
    with pytest.raises(Refused, match="Run the linter"):
        apply_plan(plan_removal(ledger, [client_named("codex")]))
    assert snapshot(ledger.parent) == before
    file.write_text(plain.replace(" and ", "\nand ").replace("-->\n", "-->\n\n", 1))
    apply_plan(plan_removal(ledger, [client_named("codex")]))
    assert not file.exists()
