"""One client's settings for one ledger: what they say now, and the edits that would connect the two."""

import json
import re
import shlex
import sys
import sysconfig
from pathlib import Path
from typing import Any

from collab.clients.documents import lookup
from collab.clients.edits import Block, Edit, Entry, Item, document
from collab.clients.presets import INSTRUCTIONS, SERVER, Client
from collab.errors import Invalid
from collab.git.programs import find_program

PROGRAM = "collab-mcp"
_DEFAULT_LEDGER = "COLLAB.md"


def server_program() -> str:
    """The full path of the server that was installed with this library."""
    beside = [sysconfig.get_path("scripts"), str(Path(sys.argv[0]).parent)]
    found = (find_program(PROGRAM, path=folder) for folder in [*beside, None])
    return next((str(Path(path).absolute()) for path in found if path), PROGRAM)


def read_text(path: Path) -> str:
    """A settings file's text, or nothing if there is none."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeDecodeError) as error:
        raise unreadable(path, error) from error


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return document(path, read_text(path)).value()
    except (ValueError, RecursionError) as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: Exception) -> Invalid:
    cause = "it is not saved as UTF-8" if isinstance(error, UnicodeDecodeError) else error
    return Invalid("bad-settings", f"cannot read {path}: {cause}", "mend the file, and try again")


def _option(words: list[str], flag: str) -> str | None:
    return words[words.index(flag) + 1] if flag in words[:-1] else None


def _with_option(words: list[str], flag: str, value: str) -> list[str]:
    if flag not in words[:-1]:
        return [*words, flag, value]
    at = words.index(flag) + 1
    return [*words[:at], value, *words[at + 1 :]]


class Connection:
    """`ledger` lies in the folder that the client is opened in."""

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
        # Several programs keep things in .agents, and every project has its own folder.
        own_folder = self.path.parent not in (self.folder, self.folder / ".agents")
        return (self.path.parent if own_folder else self.path).exists() or any(map(find_program, self.client.programs))

    def _server_name(self) -> str:
        """Settings that serve all of a user's projects hold an entry for each."""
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
        return (_option(self.command(), "--agent") or self.client.agent).removeprefix("@")

    def instructions(self) -> Block | None:
        names = self.client.instructions
        if not names:
            return None
        if self.client.name == "gemini":
            chosen = lookup(read_settings(self.path), ("context", "fileName")) or []
            names = tuple([chosen] if isinstance(chosen, str) else chosen) or names
        return Block(self._first_of(names), INSTRUCTIONS.format(ledger=self.ledger.name))

    def edits(self, agent: str, *, hooks: bool) -> list[Edit]:
        """Everything but the instructions, which clients share. Relative paths start at `folder`."""
        edits: list[Edit] = [self._server(agent)]
        for edit in self.client.permissions:
            moved = edit.path == Path(self.client.settings[0])
            edits.append(edit._replace(path=self.path) if moved else edit)  # type: ignore[attr-defined]
        return edits + (self._hooks(agent) if hooks else [])

    def has_hooks(self) -> bool:
        hooks = self.client.hooks
        return hooks is not None and '"collab hook ' in read_text(self.folder / hooks.file)

    def _server(self, agent: str) -> Entry:
        client, present = self.client, self.entry()
        keys = (client.servers, self._server_name())
        if "url" in present or "serverUrl" in present:
            return Entry(self.path, keys, {})  # The user has pointed the client at a shared server.
        # A command that the user changed, say to `uv run collab-mcp`, stays.
        words = self.command() or [PROGRAM]
        if client.per_user and not (Path(words[0]).is_absolute() and Path(words[0]).exists()):
            words[0] = server_program() if Path(words[0]).stem == PROGRAM else words[0]
        words = _with_option(words, "--agent", agent)
        if client.per_user:
            words = _with_option(words, "--file", str(self.ledger))
        elif "--file" not in words and (client.workspace or self.ledger.name != _DEFAULT_LEDGER):
            words += ["--file", "/".join(filter(None, [client.workspace, self.ledger.name]))]
        values: dict[str, Any] = {"command": words[0], "args": words[1:]}
        if client.name == "opencode":
            values = {"command": words}
        for key, value in client.entry:
            theirs = present.get(key, value)
            if isinstance(value, list) and isinstance(theirs, list):
                theirs = theirs + [item for item in value if item not in theirs]
            elif isinstance(value, dict) and isinstance(theirs, dict):
                theirs = value | theirs
            values[key] = theirs
        return Entry(self.path, keys, values)

    def _hooks(self, agent: str) -> list[Edit]:
        hooks = self.client.hooks
        if hooks is None:
            return []
        edits = list(hooks.needs)
        for event, name in (("start", hooks.start), ("stop", hooks.stop)):
            words = ["collab", "hook", event, "--client", self.client.name, "--agent", agent]
            if self.ledger.name != _DEFAULT_LEDGER:
                words += ["--file", self.ledger.name]
            item: dict[str, Any] = {"command": shlex.join(words)}
            if hooks.dialect != "cursor":
                item = {"type": "command", **item}
            if hooks.dialect == "claude":
                item = {"hooks": [item]}
            edits.append(Item(Path(hooks.file), ("hooks", name), item, _is_our_hook))
        return edits


def _is_our_hook(item: Any) -> bool:
    commands = re.findall(r'"command": "(.{0,12})', json.dumps(item))
    return commands == ["collab hook "]
