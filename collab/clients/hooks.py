"""What a client's hooks answer: a briefing when an agent starts, and a reminder when it stops too soon."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from collab.clients.presets import Hooks, without_mentions
from collab.project import Project
from collab.render.outcomes import next_step
from collab.render.overview import status_text
from collab.render.plain import one_line
from collab.rules.roles import Caller, actor_named
from collab.store.local.name_locks import server_processes

_MAX_STATUS_CHARACTERS = 3000
_LAUNCHERS = ("sh", "bash", "dash", "zsh", "cmd", "env", "uv", "uvx", "pipx", "poetry", "collab-mcp")


def project_for_window(project: Project, name: str, only: str | None) -> Project | None:
    """The project, acting under the name of the client window that runs this hook.

    Several windows of one client get numbered names. None if another window has `name`, and this one has no name yet.
    """
    servers = {} if only else server_processes(project.location)
    ledger = project.ledger()
    candidates = {each: pid for each, pid in servers.items() if name in (each, actor_named(ledger, each).base)}
    own = next((each for each, pid in candidates.items() if _same_client(pid)), None)
    if own is None and name in candidates:
        return None
    return project.acting_as(Caller(own or name, bots_only=True, only=only, passive=True))


def _same_client(server: int) -> bool:
    """Whether the program that started `server` also started this process."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(server)
        for parent in process.parents():
            # On Windows, a virtual environment's python.exe starts the real one, with the same arguments.
            if Path(parent.name()).stem.lower() not in _LAUNCHERS and parent.cmdline()[1:] != process.cmdline()[1:]:
                return parent in psutil.Process().parents()
    return False


def on_start(project: Project | None, hooks: Hooks) -> dict[str, Any]:
    """The agent's status, as context for a session that is new, resumed or compacted."""
    text = "This project's work is in Collab. Call its `status` tool first."
    if project:
        status = status_text(project.status(), _MAX_STATUS_CHARACTERS)
        text = f"From Collab, whose tools hold this project's work:\n{status}"
    text = without_mentions(text) if hooks.in_prompt else text
    if hooks.dialect == "cursor":
        return {"additional_context": text}
    return {"hookSpecificOutput": {"hookEventName": hooks.start, "additionalContext": text}}


def on_stop(project: Project | None, hooks: Hooks, event: Mapping[str, Any]) -> dict[str, Any]:
    """Remind the agent of work that it holds and can do: never twice in a row, nor twice without progress."""
    was_reminded = event.get("stop_hook_active") or event.get("loop_count")
    if project is None or was_reminded or event.get("status", "completed") != "completed":
        return {}
    found = project.peek()
    record = found.record
    name = project.caller.name
    if record is None or record.holder != name or found.ledger.settings.paused:
        return {}
    # Progress allows another reminder only if the client says when a stop follows one. Otherwise it could loop.
    progress = len(record.history) if {"stop_hook_active", "loop_count"} & event.keys() else 0
    fingerprint = f"{event.get('session_id') or event.get('conversation_id')} {record.key} {progress}"
    last_reminder = project.location.make_state() / f"sent-on-{name[1:]}"
    if last_reminder.exists() and last_reminder.read_text(encoding="utf-8") == fingerprint:
        return {}
    last_reminder.write_text(fingerprint, encoding="utf-8")
    reason = (
        f"You still hold {record.id} ({one_line(record.title, 120)}). {next_step(found)} "
        "If you cannot go on, `ask` a blocking question or `release` it with a note."
    )
    reason = without_mentions(reason) if hooks.in_prompt else reason
    if hooks.dialect == "cursor":
        return {"followup_message": reason}
    block = {"decision": "block", "reason": reason}
    return {"hookSpecificOutput": {"hookEventName": hooks.stop, **block}} if hooks.dialect == "vscode" else block
