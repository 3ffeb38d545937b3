"""Command lines that run a client without a terminal, with the narrowest permissions that work.

Each reads its prompt from standard input, may call Collab's tools, may edit files in its working folder if
that is its work, and may run only the commands that it is allowed. Codex has a sandbox in place of that list.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from collab.clients.connection import read_settings, server_program
from collab.clients.presets import (
    APPROVE,
    CLAUDE_DENIALS,
    GEMINI_DENIAL,
    GEMINI_POLICIES,
    SERVER,
    clients,
    without_mentions,
)
from collab.git.programs import find_program

ANY_COMMAND = "*"

# Claude Code knows by itself which commands only read. The others are told, with the options that reach further.
_READING = ("git status", "git diff", "git log", "git show")
_REACHING = ("--output", "--no-index")


class Launch(NamedTuple):
    words: list[str]
    environment: dict[str, str]
    borrows: str | None = None
    """A file that `collab setup` writes, and that the client cannot be told of in any other way."""
    quote: Callable[[str], str] = str
    """Keeps the client from acting on anything in a prompt."""
    sandboxed: bool = False
    """It runs any command, within a sandbox."""


class Request(NamedTuple):
    allowed: Sequence[str]
    """The beginnings of the shell commands that the agent may run."""
    project: Path
    scratch: Path
    """A folder for files that the command line names."""
    edits: bool
    """Whether the work is to change files."""
    isolated: bool
    """Whether the working folder is the agent's own, where commands may leave what they like."""


def _entry(name: str, **command: Any) -> dict[str, Any]:
    return {**command, **dict(clients()[name].entry)}


def _claude(request: Request) -> Launch:
    config = request.scratch / "claude-servers.json"
    servers = {"mcpServers": {SERVER: _entry("claude", command=server_program())}}
    config.write_text(json.dumps(servers), encoding="utf-8")
    commands = [
        shell if command == ANY_COMMAND else f"{shell}({command} *)"
        for command in request.allowed
        for shell in ("Bash", "PowerShell")
    ]
    words = ["--mcp-config", str(config), "--strict-mcp-config"]
    words += ["--allowedTools", f"mcp__{SERVER}", *commands, "--disallowedTools", *CLAUDE_DENIALS]
    words += ["--permission-mode", "acceptEdits" if request.edits else "dontAsk"]
    words += ["--output-format", "stream-json", "--verbose", "--print"]
    return Launch(words, {}, quote=without_mentions)


def _codex(request: Request) -> Launch:
    sandbox = "workspace-write" if request.edits or request.isolated else "read-only"
    words = ["exec", "--json", "--skip-git-repo-check", "--sandbox", sandbox]
    words += ["-c", 'approval_policy="never"']
    for key, value in _entry("codex", command=server_program(), args=[]).items():
        words += ["-c", f"mcp_servers.{SERVER}.{key}={json.dumps(value, ensure_ascii=False)}"]
    return Launch(words, {}, sandboxed=True)


def _gemini(request: Request) -> Launch:
    allowance = '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 0\n'
    if ANY_COMMAND in request.allowed:
        allowance += "allowRedirection = true\nallowCommandSubstitution = true\n"
    else:
        allowance += f"commandPrefix = {json.dumps([*_READING, *request.allowed], ensure_ascii=False)}\n\n"
        allowance += '[[rule]]\ntoolName = "run_shell_command"\ndecision = "deny"\npriority = 1\n'
        allowance += f'commandRegex = "git .*({"|".join(_REACHING)})"\n'
    policy = request.scratch / "gemini-policy.toml"
    policy.write_text(f"{GEMINI_DENIAL}\n\n{allowance}", encoding="utf-8")
    # The flag replaces the user's own policies, so they are named again.
    settings = clients()["gemini"].settings[0]
    theirs = [
        str(request.project / Path(path).expanduser())
        for folder in (Path.home(), request.project)
        for path in read_settings(folder / settings).get("policyPaths", [GEMINI_POLICIES])
    ]
    words = [f"--policy={path}" for path in dict.fromkeys([str(policy), *theirs])]
    words += [
        f"--allowed-mcp-server-names={SERVER}",
        f"--approval-mode={'auto_edit' if request.edits else 'default'}",
        "--output-format=stream-json",
    ]
    return Launch(words, {"GEMINI_CLI_TRUST_WORKSPACE": "true"}, borrows=settings, quote=without_mentions)


def _opencode(request: Request) -> Launch:
    # The last pattern that matches decides. A refusal lets the agent go on; a question would end its run.
    commands = {"*": "deny"}
    commands |= {f"{command} *": "allow" for command in _READING}
    commands |= {f"git *{option}*": "deny" for option in _REACHING}
    commands |= {f"{command} *": "allow" for command in request.allowed}
    if ANY_COMMAND in request.allowed:
        commands = {"*": "allow"}
    commands[f"{APPROVE}*"] = "deny"
    denied = ["external_directory", "webfetch", *([] if request.edits else ["edit"])]
    settings = {
        "mcp": {SERVER: _entry("opencode", command=[server_program()])},
        "permission": {"bash": commands, **dict.fromkeys(denied, "deny")},
    }
    return Launch(["run", "--format", "json"], {"OPENCODE_CONFIG_CONTENT": json.dumps(settings)})


PRESETS: dict[str, Callable[[Request], Launch]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
}


def launch(client: str, request: Request) -> Launch:
    """How to start `client`, one of `PRESETS`. More options can follow the words."""
    request.scratch.mkdir(parents=True, exist_ok=True)
    found = PRESETS[client](request)
    return found._replace(words=[find_program(client) or client, *found.words])
