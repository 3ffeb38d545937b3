"""Start the server as each connected client would, and see whether it answers."""

import json
import os
import re
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from collab.clients.connection import Connection, read_settings
from collab.clients.documents import lookup
from collab.clients.headless import PRESETS
from collab.clients.processes import end_tree
from collab.clients.setup import connected
from collab.errors import CollabError
from collab.git.programs import find_program

# All that Codex and desktop programs pass on of the environment, unless their settings name more.
_BASIC_VARIABLES = re.compile(
    "HOME|PATH|PATHEXT|SHELL|USER|LOGNAME|LANG|LC_ALL|TERM|TMPDIR|TZ|SYSTEMROOT|COMSPEC|TE?MP|USERPROFILE|APPDATA"
)


class Finding(NamedTuple):
    client: str
    level: Literal["ok", "warning", "error"]
    message: str
    hint: str = ""


def check_clients(ledger: Path, *, seconds: float = 30) -> list[Finding]:
    """One finding for each client that is connected to `ledger`. No model is called."""
    connections = [Connection(client, ledger) for client in connected(ledger)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda connection: _check(connection, seconds), connections))


def _check(connection: Connection, seconds: float) -> Finding:
    client = connection.client
    try:
        if not (words := connection.command()):
            return Finding(client.name, "ok", f"{client.title} uses a server elsewhere, which was not tried")
        words = [word.replace("${workspaceFolder}", str(connection.folder)) for word in words]
        # As an agent started for one task, it takes no name, so no real agent seems to have come and gone.
        environment = _environment(connection) | {"COLLAB_AGENT": "@collab-doctor", "COLLAB_TASK": "DOCTOR-1"}
        folder = Path(connection.folder.anchor) if client.per_user else connection.folder
        place = str(folder / words[0]) if Path(words[0]).parent.name else words[0]
        if not (program := find_program(place, path=environment.get("PATH"))):
            hint = "put it on the PATH, as `uv tool install` and `pipx install` do"
            return Finding(client.name, "error", f"{client.title} cannot find {words[0]}", hint)
        tools = _converse([program, *words[1:]], folder, environment, seconds)
        hint = _distrust(connection)
    except CollabError as error:
        return Finding(client.name, "error", error.message, error.hint)
    except OSError as error:
        hint = f"look at the entry in {connection.path}, or run `collab setup {client.name}`"
        return Finding(client.name, "error", f"the server fails for {client.title}: {error}", hint)
    reached = f"{client.title} reaches {tools} tools as @{connection.agent()}"
    if client.name in PRESETS and not find_program(client.name):
        missing = f"{reached}, but `{client.name}` is not on the PATH"
        return Finding(client.name, "warning", missing, "install it, or `collab run` cannot start it")
    if hint:
        return Finding(client.name, "warning", f"{reached}, once it trusts this folder", hint)
    return Finding(client.name, "ok", reached)


def _environment(connection: Connection) -> dict[str, str]:
    entry, environment = connection.entry(), dict(os.environ)
    if connection.client.per_user or connection.client.name == "codex":
        environment = {
            name: value
            for name, value in environment.items()
            if _BASIC_VARIABLES.fullmatch(name) or name in entry.get("env_vars", [])
        }
    for name, value in (entry.get("env") or entry.get("environment") or {}).items():
        environment[name] = re.sub(
            r"\$?\{(?:env:)?(\w+)(?::-([^}]*))?\}", lambda m: os.environ.get(m[1]) or m[2] or "", str(value)
        )
    return environment


def _converse(words: list[str], folder: Path, environment: dict[str, str], seconds: float) -> int:
    """Shake hands, list the tools and read the ledger. Returns the number of tools."""
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(words, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=errors) as server,
    ):
        overdue = threading.Event()

        def give_up() -> None:
            overdue.set()
            end_tree(server.pid)

        deadline = threading.Timer(seconds, give_up)
        deadline.start()
        assert server.stdin and server.stdout
        try:
            return _ask_for_tools(server.stdin, server.stdout)
        except EOFError:
            errors.seek(0)
            said = errors.read().decode(errors="replace").strip().splitlines()
            late = f"no answer in {seconds:g} s" if overdue.is_set() else "it ended without a word"
            raise ConnectionError(" ".join(said[-2:]) or late) from None
        finally:
            deadline.cancel()
            end_tree(server.pid)


def _ask_for_tools(requests: IO[bytes], replies: IO[bytes]) -> int:
    def send(**message: Any) -> None:
        with suppress(OSError):  # If the server has ended, the next read says so.
            os.write(requests.fileno(), json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def ask(method: str, **params: Any) -> Any:
        send(id=method, method=method, params=params)
        for line in replies:
            try:
                reply = json.loads(line)
            except ValueError:
                raise ConnectionError(f"it printed {line[:80].decode(errors='replace').strip()!r}") from None
            if lookup(reply, ("id",)) != method:
                continue
            if "error" in reply:
                raise ConnectionError(reply["error"]["message"])
            if reply["result"].get("isError"):
                raise ConnectionError(reply["result"]["content"][0]["text"])
            return reply["result"]
        raise EOFError

    who = {"name": "collab-doctor", "version": "1"}
    ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=who)
    send(method="notifications/initialized")
    tools = [tool["name"] for tool in ask("tools/list")["tools"]]
    if "list" in tools:
        ask("tools/call", name="list", arguments={})
    return len(tools)


def _distrust(connection: Connection) -> str:
    """What to do if the client is installed and would ignore the project's settings."""
    name, folders = connection.client.name, [connection.folder, *connection.folder.parents]
    if not any(map(find_program, connection.client.programs)):
        return ""
    if name == "codex":
        settings = read_settings(Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml"))
        levels = [lookup(settings, ("projects", str(folder), "trust_level")) for folder in folders]
        trusted = next(filter(None, levels), "") == "trusted"
    elif name == "gemini":
        home = Path.home() / ".gemini"
        rules = read_settings(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or home / "trustedFolders.json"))
        covered = {Path(path).parent if rule == "TRUST_PARENT" else Path(path): rule for path, rule in rules.items()}
        trusted = (
            next(filter(None, map(covered.get, folders)), "").startswith("TRUST")
            or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true"
            or lookup(read_settings(home / "settings.json"), ("security", "folderTrust", "enabled")) is False
        )
    else:
        return ""
    return "" if trusted else f"run `{name}` here once, and trust the folder; `collab run` works without that"
