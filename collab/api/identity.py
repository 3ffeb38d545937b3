"""Who is acting, when the caller is a shell or an MCP client."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from collab.errors import Unavailable
from collab.format.history import SYSTEM
from collab.rules.roles import CLIENT_NAMES, Caller, check_name

SHELL_MARKS = {
    "CLAUDE_CODE_CHILD_SESSION": "@claude",
    "GEMINI_CLI": "@gemini",
    "CODEX_THREAD_ID": "@codex",
    "CODEX_SANDBOX": "@codex",
    "CODEX_SANDBOX_NETWORK_DISABLED": "@codex",
    "OPENCODE": "@opencode",
    "CURSOR_AGENT": "@cursor",
    "ANTIGRAVITY_AGENT": "@antigravity",
    "COPILOT_CLI": "@copilot",
    "COPILOT_AGENT": "@copilot",
    "AI_AGENT": None,
    "CLAUDECODE": "@claude",
}
"""Variables that agents' clients set in the shells that they start. The value of AI_AGENT names the client."""


def shell_caller(name: str | None, folder: Path) -> Caller:
    """Work out who is calling from a shell.

    The first of these that exists gives the name: `name`, COLLAB_AGENT, the client that started the shell, git's user.
    """
    client = _shell_client()
    from_environment = os.environ.get("COLLAB_AGENT")
    only = os.environ.get("COLLAB_TASK") or None
    if chosen := name or from_environment or client:
        chosen = check_name(chosen)
        agent_shell = bool(client or only)
        person = bool(name) and not agent_shell and chosen[1:] not in CLIENT_NAMES and chosen == user_name(folder)
        return Caller(
            chosen, person=person, agent_shell=agent_shell, only=only, shell_of=_checked_name(from_environment)
        )
    return Caller(user_name(folder), person=not only, agent_shell=bool(only), only=only)


def _shell_client() -> str | None:
    """Return the bot's name if an agent client started this shell."""
    set_variables = [variable for variable in SHELL_MARKS if os.environ.get(variable)]
    # Claude Code's IDE extension sets this one in people's terminals too. Claude's own shell has no terminal.
    if not set_variables or (set_variables == ["CLAUDECODE"] and _has_terminal()):
        return None
    return SHELL_MARKS[set_variables[0]] or _named_by(os.environ[set_variables[0]])


def _named_by(value: str) -> str:
    """The bot for a value of AI_AGENT, such as `github_copilot_vscode_agent`, `goose@1.4` or `1`."""
    name = client_name(value)
    if name[1:] in CLIENT_NAMES:
        return name
    without_version = re.split(r"(?:^|[\W_])v?\d", value)[0]
    return "@agent" if without_version.lower() in ("true", "yes") else client_name(without_version)


def _has_terminal() -> bool:
    # Not `isatty`, which on Windows is true of the null device too.
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            os.get_terminal_size(descriptor)
            return True
    return False


def _checked_name(name: str | None) -> str | None:
    return check_name(name) if name else None


def client_name(reported: str) -> str:
    """The bot's name for an MCP client that calls itself `reported`: `@codex` for `codex-mcp-client`."""
    short = next((name for name in CLIENT_NAMES if name in reported.lower()), None)
    return f"@{short}" if short else _slug(reported, "@agent")


@cache
def user_name(folder: Path) -> str:
    """Git's user name, else the login name, as `@ann-lee`."""
    from collab.git.command import Git

    name = ""
    with suppress(Unavailable):
        name = Git(folder).ask("config", "user.name")
    return _slug(name or os.environ.get("USER") or os.environ.get("USERNAME") or "", "@owner")


def _slug(text: str, default: str) -> str:
    name = "@" + "-".join(re.findall(r"\w+(?:\.\w+)*", text.lower()))[:64].rstrip(".-")
    return default if name in ("@", SYSTEM) else name
