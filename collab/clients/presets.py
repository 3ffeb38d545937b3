"""The table of clients: where each keeps its settings, and what Collab puts there.

Paths are relative to the project, and so is everything written into them: these files get committed.
"""

import difflib
import os
import re
import sys
from pathlib import Path
from typing import Any, Literal, NamedTuple

from collab.clients.edits import DefaultItemEdit, Edit, ListItemEdit, PermissionEdit, RequiredSettingEdit, TextBlockEdit
from collab.errors import Invalid

SERVER = "collab"
VARIABLES = ["COLLAB_AGENT", "COLLAB_FILE", "COLLAB_TASK"]
APPROVE = "collab approve"
WHY_DENIED = "Only a person approves a task."

INSTRUCTIONS = """\
## Working with the team

People and agents share this project's tasks through {ledger} and the `collab` MCP tools.

- Call `status` first, and again whenever you have lost track. It says who you are and what to do.
- Take work with `next`, and do only work that you hold. Finish with `done`, or `release` it with a note.
- Use the tools to change {ledger}; do not edit it. Use `ask` when you are stuck.
- `collab approve` is for people. Never run it."""

GEMINI_POLICIES = "~/.gemini/policies"
GEMINI_DENIAL = f"""\
[[rule]]
toolName = "run_shell_command"
commandPrefix = "{APPROVE}"
decision = "deny"
denyMessage = "{WHY_DENIED}"
priority = 999"""
CLAUDE_DENIALS = [f"Bash({APPROVE} *)", f"PowerShell({APPROVE} *)"]


class Hooks(NamedTuple):
    """Where a client keeps its hooks, and its names for the events at which an agent starts and stops."""

    file: str
    start: str = "SessionStart"
    stop: str = "Stop"
    dialect: Literal["claude", "cursor", "vscode"] = "claude"
    needs: tuple[Edit, ...] = ()
    """Other settings that the file must have."""
    in_prompt: bool = False
    """What the hooks say is read as if the user had typed it."""


class Client(NamedTuple):
    name: str
    title: str
    agent: str
    """The name that it works under, unless the user chooses another."""
    programs: tuple[str, ...]
    """Any of these on the PATH, or the folder of its settings, shows that it is in use."""
    settings: tuple[str, ...]
    """Where its servers are listed: the first of these that exists, else the first."""
    servers: str = "mcpServers"
    """The key under which they are listed."""
    entry: tuple[tuple[str, Any], ...] = ()
    """What its entry holds besides the command."""
    instructions: tuple[str, ...] = ("AGENTS.md",)
    """Files of instructions. An existing one is preferred, as a new file could hide it from the client."""
    permissions: tuple[Edit, ...] = ()
    hooks: Hooks | None = None
    workspace: str = ""
    """How its settings say "the project's folder", if it may start the server elsewhere."""
    per_user: bool = False
    """It has no settings per project, so its entry holds full paths."""
    advice: str = ""
    """What the user must still do after `collab setup`."""


def without_mentions(text: str) -> str:
    """Escape each `@`, for a client that would take `@path` in a prompt as an order to attach that file."""
    if "@" not in text:
        return text
    return re.sub(r"(?<!\\)@", r"\\@", text) + "\n(Read each \\@ above without its backslash.)"


def _desktop_settings() -> str:
    folder = {
        "darwin": "~/Library/Application Support",
        "win32": os.environ.get("APPDATA", "~/AppData/Roaming"),
    }.get(sys.platform, os.environ.get("XDG_CONFIG_HOME") or "~/.config")
    return str(Path(folder, "Claude", "claude_desktop_config.json").expanduser())


def clients() -> dict[str, Client]:
    """Every client that Collab knows, by name."""
    claude = Path(".claude/settings.json")
    gemini = Path(".gemini/settings.json")
    cursor = Path(".cursor/cli.json")
    forwarded = {name: f"${{env:{name}}}" for name in VARIABLES}
    table = [
        Client(
            "claude",
            "Claude Code",
            agent="claude",
            programs=("claude",),
            settings=(".mcp.json",),
            # Without alwaysLoad, the first turn begins before a server that takes two seconds to start.
            entry=(("type", "stdio"), ("alwaysLoad", True)),
            instructions=("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"),
            permissions=(
                ListItemEdit(claude, ("enabledMcpjsonServers",), SERVER),
                ListItemEdit(claude, ("permissions", "allow"), f"mcp__{SERVER}"),
                *(ListItemEdit(claude, ("permissions", "deny"), rule) for rule in CLAUDE_DENIALS),
            ),
            hooks=Hooks(str(claude)),
            advice="Claude Code calls the tools without asking once you trust the folder.",
        ),
        Client(
            "codex",
            "Codex",
            agent="codex",
            programs=("codex",),
            settings=(".codex/config.toml",),
            servers="mcp_servers",
            # Codex waits only a second for an optional server, and passes on only the variables listed.
            entry=(("required", True), ("default_tools_approval_mode", "approve"), ("env_vars", VARIABLES)),
            permissions=(
                TextBlockEdit(
                    Path(".codex/rules/collab.rules"),
                    f'prefix_rule(pattern = ["collab", "approve"], decision = "forbidden", '
                    f'justification = "{WHY_DENIED}")',
                    "# {}",
                ),
            ),
            hooks=Hooks(".codex/hooks.json"),
            advice="Codex reads these files once you trust the project, and runs a hook once you trust it.",
        ),
        Client(
            "gemini",
            "Gemini CLI",
            agent="gemini",
            programs=("gemini",),
            settings=(str(gemini),),
            entry=(("trust", True),),
            instructions=("GEMINI.md",),
            permissions=(
                TextBlockEdit(Path(".gemini/collab-policy.toml"), GEMINI_DENIAL, "# {}"),
                DefaultItemEdit(gemini, ("policyPaths",), GEMINI_POLICIES),
                ListItemEdit(gemini, ("policyPaths",), ".gemini/collab-policy.toml"),
            ),
            hooks=Hooks(str(gemini), stop="AfterAgent", in_prompt=True),
            advice="Start Gemini CLI in this folder, not below it, and trust the folder when it asks.",
        ),
        Client(
            "cursor",
            "Cursor",
            agent="cursor",
            programs=("cursor", "cursor-agent"),
            settings=(".cursor/mcp.json",),
            entry=(("type", "stdio"), ("env", forwarded)),
            permissions=(
                RequiredSettingEdit(cursor, ("permissions", "allow"), []),
                ListItemEdit(cursor, ("permissions", "deny"), "Shell(collab:approve*)"),
            ),
            hooks=Hooks(
                ".cursor/hooks.json",
                "sessionStart",
                "stop",
                "cursor",
                needs=(RequiredSettingEdit(Path(".cursor/hooks.json"), ("version",), 1),),
            ),
            workspace="${workspaceFolder}",
            advice="Switch the server on in Cursor's MCP settings.",
        ),
        Client(
            "vscode",
            "VS Code",
            agent="copilot",
            programs=("code", "code-insiders"),
            settings=(".vscode/mcp.json",),
            servers="servers",
            entry=(("type", "stdio"), ("env", forwarded)),
            instructions=(".github/copilot-instructions.md",),
            permissions=(
                PermissionEdit(Path(".vscode/settings.json"), ("chat.tools.terminal.autoApprove", APPROVE), False),
            ),
            hooks=Hooks(".github/hooks/collab.json", dialect="vscode"),
        ),
        Client(
            "opencode",
            "opencode",
            agent="opencode",
            programs=("opencode",),
            settings=("opencode.json", "opencode.jsonc"),
            servers="mcp",
            entry=(("type", "local"),),
            instructions=("AGENTS.md", "CLAUDE.md"),
            permissions=(PermissionEdit(Path("opencode.json"), ("permission", "bash", f"{APPROVE}*"), "deny"),),
        ),
        Client(
            "antigravity",
            "Antigravity",
            agent="antigravity",
            programs=("antigravity", "agy"),
            settings=(".agents/mcp_config.json",),
        ),
        Client(
            "claude-desktop",
            "Claude Desktop",
            agent="claude-desktop",
            programs=(),
            settings=(_desktop_settings(),),
            instructions=(),
            per_user=True,
            advice="Restart Claude Desktop.",
        ),
    ]
    return {client.name: client for client in table}


_ALIASES = {"claude-code": "claude", "gemini-cli": "gemini", "copilot": "vscode", "vs-code": "vscode"}


def client_named(name: str) -> Client:
    known = clients()
    key = "-".join(name.lower().removeprefix("@").replace("_", " ").split())
    if client := known.get(_ALIASES.get(key, key)):
        return client
    guess = "".join(f"did you mean {close}? " for close in difflib.get_close_matches(key, known, 1))
    raise Invalid("unknown-client", f"no client is called {name!r}", f"{guess}give one of {', '.join(known)}")
