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
from collab.clients.headless import PRESETS
from collab.clients.processes import end_tree
from collab.clients.settings_files import lookup
from collab.clients.setup import connected
from collab.errors import CollabError
from collab.git.programs import find_program

# All that Codex and desktop programs pass on of the environment, unless their settings name more.
_BASIC_VARIABLES = re.compile(
    "HOME|PATH|PATHEXT|SHELL|USER|LOGNAME|LANG|LC_ALL|TERM|TMPDIR|TZ|SYSTEMROOT|COMSPEC|TE?MP|USERPROFILE|APPDATA"
)
_VARIABLE = re.compile(r"\$?\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")


class ClientCheck(NamedTuple):
    client: str
    level: Literal["ok", "warning", "error"]
    message: str
    hint: str = ""


def check_clients(ledger: Path, *, seconds: float = 30) -> list[ClientCheck]:
    """One check for each client that is connected to `ledger`. No model is called."""
    connections = [Connection(client, ledger) for client in connected(ledger)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda connection: _check(connection, seconds), connections))


def _check(connection: Connection, seconds: float) -> ClientCheck:
    client = connection.client
    try:
        if not (words := connection.command()):
            return ClientCheck(client.name, "ok", f"{client.title} uses a server elsewhere, which was not tried")
        words = [word.replace("${workspaceFolder}", str(connection.folder)) for word in words]
        # As an agent started for one task, the server claims no name, and so leaves no trace of an agent.
        environment = _environment(connection) | {"COLLAB_AGENT": "@collab-doctor", "COLLAB_TASK": "DOCTOR-1"}
        folder = Path(connection.folder.anchor) if client.per_user else connection.folder
        command = str(folder / words[0]) if Path(words[0]).parent.name else words[0]
        if not (program := find_program(command, path=environment.get("PATH"))):
            hint = "put it on the PATH, as `uv tool install` and `pipx install` do"
            return ClientCheck(client.name, "error", f"{client.title} cannot find {words[0]}", hint)
        tools = _count_tools([program, *words[1:]], folder, environment, seconds)
        hint = _trust_hint(connection)
    except CollabError as error:
        return ClientCheck(client.name, "error", error.message, error.hint)
    except OSError as error:
        hint = f"look at the entry in {connection.path}, or run `collab setup {client.name}`"
        return ClientCheck(client.name, "error", f"the server fails for {client.title}: {error}", hint)
    reached = f"{client.title} reaches {tools} tools as @{connection.agent()}"
    if client.name in PRESETS and not find_program(client.name):
        missing = f"{reached}, but `{client.name}` is not on the PATH"
        return ClientCheck(client.name, "warning", missing, "install it, or `collab run` cannot start it")
    if hint:
        return ClientCheck(client.name, "warning", f"{reached}, once it trusts this folder", hint)
    return ClientCheck(client.name, "ok", reached)


def _environment(connection: Connection) -> dict[str, str]:
    """The variables that the client would give the server."""
    entry = connection.entry()
    environment = dict(os.environ)
    if connection.client.per_user or connection.client.name == "codex":
        environment = {
            name: value
            for name, value in environment.items()
            if _BASIC_VARIABLES.fullmatch(name) or name in entry.get("env_vars", [])
        }
    for name, value in (entry.get("env") or entry.get("environment") or {}).items():
        environment[name] = _VARIABLE.sub(_expand, str(value))
    return environment


def _expand(variable: re.Match[str]) -> str:
    return os.environ.get(variable["name"]) or variable["default"] or ""


def _count_tools(words: list[str], folder: Path, environment: dict[str, str], seconds: float) -> int:
    """Start the server, list its tools and read the ledger. Raises OSError if that fails."""
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(words, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=errors) as server,
    ):
        timed_out = threading.Event()

        def give_up() -> None:
            timed_out.set()
            end_tree(server.pid)

        deadline = threading.Timer(seconds, give_up)
        deadline.start()
        assert server.stdin and server.stdout
        try:
            return _handshake(server.stdin, server.stdout)
        except EOFError:
            errors.seek(0)
            error_lines = errors.read().decode(errors="replace").strip().splitlines()
            reason = f"no answer in {seconds:g} s" if timed_out.is_set() else "it ended without any output"
            raise ConnectionError(" ".join(error_lines[-2:]) or reason) from None
        finally:
            deadline.cancel()
            end_tree(server.pid)


def _handshake(requests: IO[bytes], replies: IO[bytes]) -> int:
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

    client_info = {"name": "collab-doctor", "version": "1"}
    ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client_info)
    send(method="notifications/initialized")
    tools = [tool["name"] for tool in ask("tools/list")["tools"]]
    if "list" in tools:
        ask("tools/call", name="list", arguments={})
    return len(tools)


def _trust_hint(connection: Connection) -> str:
    """What to do if the client is installed and would ignore the project's settings."""
    name = connection.client.name
    if name not in _TRUST_TESTS or not any(map(find_program, connection.client.programs)):
        return ""
    if _TRUST_TESTS[name]([connection.folder, *connection.folder.parents]):
        return ""
    return f"run `{name}` here once, and trust the folder; `collab run` works without that"


def _codex_trusts(folders: list[Path]) -> bool:
    """The first of the folders that has a setting decides."""
    settings = read_settings(Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml"))
    levels = (lookup(settings, ("projects", str(folder), "trust_level")) for folder in folders)
    return next(filter(None, levels), "") == "trusted"


def _gemini_trusts(folders: list[Path]) -> bool:
    home = Path.home() / ".gemini"
    rules = read_settings(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or home / "trustedFolders.json"))
    by_folder = {Path(path).parent if rule == "TRUST_PARENT" else Path(path): rule for path, rule in rules.items()}
    nearest_rule = next(filter(None, map(by_folder.get, folders)), "")
    return (
        nearest_rule.startswith("TRUST")
        or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true"
        or lookup(read_settings(home / "settings.json"), ("security", "folderTrust", "enabled")) is False
    )


_TRUST_TESTS = {"codex": _codex_trusts, "gemini": _gemini_trusts}
