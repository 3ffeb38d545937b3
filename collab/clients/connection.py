"""One client's settings for one ledger: what they say now, and the edits that would connect the two."""

import json
import re
import shlex
import sys
import sysconfig
from pathlib import Path
from typing import Any

from collab.clients.edits import Edit, ListItemEdit, TableEdit, TextBlockEdit, parse_settings
from collab.clients.presets import INSTRUCTIONS, SERVER, Client
from collab.clients.settings_files import lookup
from collab.errors import Invalid
from collab.git.programs import find_program
from collab.store.location import LEDGER_NAME

PROGRAM = "collab-mcp"


def server_program() -> str:
    """The full path of the server that was installed with this library."""
    beside = [sysconfig.get_path("scripts"), str(Path(sys.argv[0]).parent)]
    found = (find_program(PROGRAM, path=folder) for folder in [*beside, None])
    return next((str(Path(path).absolute()) for path in found if path), PROGRAM)


def read_text(path: Path) -> str:
    """Return a settings file's text, which is empty if the file is missing."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeDecodeError) as error:
        raise unreadable(path, error) from error


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return parse_settings(path, read_text(path)).value()
    except (ValueError, RecursionError) as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: Exception) -> Invalid:
    cause = "it is not saved as UTF-8" if isinstance(error, UnicodeDecodeError) else error
    return Invalid("bad-settings", f"cannot read {path}: {cause}", "fix the file, and try again")


def _option(words: list[str], flag: str) -> str | None:
    return words[words.index(flag) + 1] if flag in words[:-1] else None


def _with_option(words: list[str], flag: str, value: str) -> list[str]:
    if flag not in words[:-1]:
        return [*words, flag, value]
    at = words.index(flag) + 1
    return [*words[:at], value, *words[at + 1 :]]


class Connection:
    """A client and a ledger. The client is opened in the ledger's folder."""

    def __init__(self, client: Client, ledger: Path) -> None:
        self.client = client
        self.ledger = ledger
        self.folder = ledger.parent
        self.path = self._first_of(client.settings)

    def _first_of(self, names: tuple[str, ...]) -> Path:
        paths = [self.folder / name for name in names]
        return next((path for path in paths if path.exists()), paths[0])

    def in_use(self) -> bool:
        """Whether the client seems to be installed here, or used on this project."""
        # The folder of its settings shows that, unless it is the project's folder, or .agents, which others use too.
        is_shared_folder = self.path.parent in (self.folder, self.folder / ".agents")
        evidence = self.path if is_shared_folder else self.path.parent
        return evidence.exists() or any(map(find_program, self.client.programs))

    def _server_name(self) -> str:
        """The name of our entry. Settings that serve all of a user's projects need another name for each."""
        if not self.client.per_user:
            return SERVER
        servers = read_settings(self.path).get(self.client.servers)
        servers = servers if isinstance(servers, dict) else {}
        for name, entry in servers.items():
            if name.startswith(SERVER) and str(self.ledger) in (lookup(entry, ("args",)) or []):
                return str(name)
        own = f"{SERVER}-{re.sub('[^a-z0-9]+', '-', self.folder.name.lower()).strip('-')}"
        names = [SERVER, own, *(f"{own}-{number}" for number in range(2, len(servers) + 2))]
        return next(name for name in names if name not in servers)

    def entry(self) -> dict[str, Any]:
        """The server's entry as it stands, empty if there is none."""
        entry = lookup(read_settings(self.path), (self.client.servers, self._server_name()))
        return entry if isinstance(entry, dict) else {}

    def command(self) -> list[str]:
        """The words with which the client starts the server now."""
        entry = self.entry()
        parts = [entry.get("command", []), entry.get("args", [])]
        return [str(word) for part in parts for word in (part if isinstance(part, list) else [part])]

    def agent(self) -> str:
        """The name that the client works under, without the `@`."""
        return (_option(self.command(), "--agent") or self.client.agent).removeprefix("@")

    def instructions(self) -> TextBlockEdit | None:
        """The edit that adds our instructions to the file which the client reads. None if it reads none."""
        names = self.client.instructions
        if not names:
            return None
        if self.client.name == "gemini":
            chosen = lookup(read_settings(self.path), ("context", "fileName")) or []
            names = tuple([chosen] if isinstance(chosen, str) else chosen) or names
        return TextBlockEdit(self._first_of(names), INSTRUCTIONS.format(ledger=self.ledger.name))

    def edits(self, agent: str, *, hooks: bool) -> list[Edit]:
        """Return every edit except the instructions, which clients share. Relative paths start at `folder`."""
        edits: list[Edit] = [self._server(agent)]
        for edit in self.client.permissions:
            if edit.path == Path(self.client.settings[0]):  # The settings may exist under one of their other names.
                edit = edit._replace(path=self.path)  # type: ignore[attr-defined]
            edits.append(edit)
        return edits + (self._hooks(agent) if hooks else [])

    def has_hooks(self) -> bool:
        hooks = self.client.hooks
        return hooks is not None and '"collab hook ' in read_text(self.folder / hooks.file)

    def _server(self, agent: str) -> TableEdit:
        present = self.entry()
        keys = (self.client.servers, self._server_name())
        if "url" in present or "serverUrl" in present:
            return TableEdit(self.path, keys, {})  # The user has pointed the client at a shared server.
        words = self._wanted_command(agent)
        values: dict[str, Any] = {"command": words[0], "args": words[1:]}
        if self.client.name == "opencode":
            values = {"command": words}
        for key, ours in self.client.entry:
            values[key] = _combined(ours, present.get(key, ours))
        return TableEdit(self.path, keys, values)

    def _wanted_command(self, agent: str) -> list[str]:
        """Return the server's command with our options set. A user's own, such as `uv run collab-mcp`, is kept."""
        client = self.client
        words = _with_option(self.command() or [PROGRAM], "--agent", agent)
        if client.per_user:
            program = Path(words[0])
            if program.stem == PROGRAM and not (program.is_absolute() and program.exists()):
                words[0] = server_program()
            return _with_option(words, "--file", str(self.ledger))
        if "--file" not in words and (client.workspace or self.ledger.name != LEDGER_NAME):
            words += ["--file", "/".join(filter(None, [client.workspace, self.ledger.name]))]
        return words

    def _hooks(self, agent: str) -> list[Edit]:
        hooks = self.client.hooks
        if hooks is None:
            return []
        edits = list(hooks.needs)
        for event, name in (("start", hooks.start), ("stop", hooks.stop)):
            words = ["collab", "hook", event, "--client", self.client.name, "--agent", agent]
            if self.ledger.name != LEDGER_NAME:
                words += ["--file", self.ledger.name]
            item: dict[str, Any] = {"command": shlex.join(words)}
            if hooks.dialect != "cursor":
                item = {"type": "command", **item}
            if hooks.dialect == "claude":
                item = {"hooks": [item]}
            edits.append(ListItemEdit(Path(hooks.file), ("hooks", name), item, _is_our_hook))
        return edits


def _combined(ours: Any, users: Any) -> Any:
    """The user's value of a setting. A list or a table also gets those of our items that it lacks."""
    if isinstance(ours, list) and isinstance(users, list):
        return users + [item for item in ours if item not in users]
    if isinstance(ours, dict) and isinstance(users, dict):
        return ours | users
    return users


def _is_our_hook(item: Any) -> bool:
    """Whether the item holds exactly one command, at any depth, and that is `collab hook`."""
    commands = re.findall(r'"command": "(.{0,12})', json.dumps(item))
    return commands == ["collab hook "]
