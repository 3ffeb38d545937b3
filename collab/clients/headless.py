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

# Claude Code knows by itself which commands only read. The others get this list, and are denied the
# options by which these commands could write files or read outside the repository.
_READ_ONLY_COMMANDS = ("git status", "git diff", "git log", "git show")
_UNSAFE_GIT_OPTIONS = ("--output", "--no-index")


class Launch(NamedTuple):
    """How to start a client."""

    words: list[str]
    environment: dict[str, str]
    needs_file: str | None = None
    """A settings file from `collab setup` that must be in the working folder, as no option can replace it."""
    quote: Callable[[str], str] = str
    """Escapes whatever the client would take for a command in a prompt."""
    sandboxed: bool = False
    """It runs any command, within a sandbox."""


class LaunchOptions(NamedTuple):
    """What the agent may do, and where."""

    allowed: Sequence[str]
    """The beginnings of the shell commands that the agent may run."""
    project: Path
    scratch: Path
    """A folder for files that the command line names."""
    edits: bool
    """Whether the work is to change files."""
    isolated: bool
    """Whether the working folder is the agent's own, so that commands may write anything there."""


def _server_entry(name: str, **command: Any) -> dict[str, Any]:
    return {**command, **dict(clients()[name].entry)}


def _claude(options: LaunchOptions) -> Launch:
    config = options.scratch / "claude-servers.json"
    servers = {"mcpServers": {SERVER: _server_entry("claude", command=server_program())}}
    config.write_text(json.dumps(servers), encoding="utf-8")
    commands = [
        shell if command == ANY_COMMAND else f"{shell}({command} *)"
        for command in options.allowed
        for shell in ("Bash", "PowerShell")
    ]
    words = ["--mcp-config", str(config), "--strict-mcp-config"]
    words += ["--allowedTools", f"mcp__{SERVER}", *commands, "--disallowedTools", *CLAUDE_DENIALS]
    words += ["--permission-mode", "acceptEdits" if options.edits else "dontAsk"]
    words += ["--output-format", "stream-json", "--verbose", "--print"]
    return Launch(words, {}, quote=without_mentions)


def _codex(options: LaunchOptions) -> Launch:
    sandbox = "workspace-write" if options.edits or options.isolated else "read-only"
    words = ["exec", "--json", "--skip-git-repo-check", "--sandbox", sandbox]
    words += ["-c", 'approval_policy="never"']
    for key, value in _server_entry("codex", command=server_program(), args=[]).items():
        words += ["-c", f"mcp_servers.{SERVER}.{key}={json.dumps(value, ensure_ascii=False)}"]
    return Launch(words, {}, sandboxed=True)


def _gemini(options: LaunchOptions) -> Launch:
    rules = '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 0\n'
    if ANY_COMMAND in options.allowed:
        rules += "allowRedirection = true\nallowCommandSubstitution = true\n"
    else:
        rules += f"commandPrefix = {json.dumps([*_READ_ONLY_COMMANDS, *options.allowed], ensure_ascii=False)}\n\n"
        rules += '[[rule]]\ntoolName = "run_shell_command"\ndecision = "deny"\npriority = 1\n'
        rules += f'commandRegex = "git .*({"|".join(_UNSAFE_GIT_OPTIONS)})"\n'
    policy = options.scratch / "gemini-policy.toml"
    policy.write_text(f"{GEMINI_DENIAL}\n\n{rules}", encoding="utf-8")
    # The flag replaces the user's own policies, so they are named again.
    settings = clients()["gemini"].settings[0]
    user_policies = [
        str(options.project / Path(path).expanduser())
        for folder in (Path.home(), options.project)
        for path in read_settings(folder / settings).get("policyPaths", [GEMINI_POLICIES])
    ]
    words = [f"--policy={path}" for path in dict.fromkeys([str(policy), *user_policies])]
    words += [
        f"--allowed-mcp-server-names={SERVER}",
        f"--approval-mode={'auto_edit' if options.edits else 'default'}",
        "--output-format=stream-json",
    ]
    return Launch(words, {"GEMINI_CLI_TRUST_WORKSPACE": "true"}, needs_file=settings, quote=without_mentions)


def _opencode(options: LaunchOptions) -> Launch:
    # The last pattern that matches decides. A refusal lets the agent go on; a question would end its run.
    commands = {"*": "deny"}
    commands |= {f"{command} *": "allow" for command in _READ_ONLY_COMMANDS}
    commands |= {f"git *{option}*": "deny" for option in _UNSAFE_GIT_OPTIONS}
    commands |= {f"{command} *": "allow" for command in options.allowed}
    if ANY_COMMAND in options.allowed:
        commands = {"*": "allow"}
    commands[f"{APPROVE}*"] = "deny"
    denied = ["external_directory", "webfetch", *([] if options.edits else ["edit"])]
    settings = {
        "mcp": {SERVER: _server_entry("opencode", command=[server_program()])},
        "permission": {"bash": commands, **dict.fromkeys(denied, "deny")},
    }
    return Launch(["run", "--format", "json"], {"OPENCODE_CONFIG_CONTENT": json.dumps(settings)})


PRESETS: dict[str, Callable[[LaunchOptions], Launch]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
}


def launch(client: str, options: LaunchOptions) -> Launch:
    """How to start `client`, one of `PRESETS`. More options can follow the words."""
    options.scratch.mkdir(parents=True, exist_ok=True)
    found = PRESETS[client](options)
    return found._replace(words=[find_program(client) or client, *found.words])
