"""Connect clients to a ledger, or disconnect them: plan every change first, then write."""

import codecs
import contextlib
import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from collab.clients.connection import PROGRAM, Connection, read_text, unreadable
from collab.clients.edits import Edit
from collab.clients.presets import Client, clients
from collab.errors import Invalid, Refused, Unavailable
from collab.git.programs import find_program
from collab.store.files.atomic import write_file


class FileChange(NamedTuple):
    """One file before and after. Empty text means no file."""

    path: Path
    before: str
    after: str

    @property
    def action(self) -> Literal["create", "update", "delete", "keep"]:
        if self.before == self.after:
            return "keep"
        if not self.after:
            return "delete"
        return "update" if self.before else "create"

    def diff(self) -> str:
        """Show only the changed lines, because the lines around them may have other servers' secret keys."""
        lines = difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), lineterm="", n=0)
        return "\n".join(f"  {line}" for line in list(lines)[2:] if not line.startswith("@@"))


class SetupPlan(NamedTuple):
    agents: dict[str, str]
    """The name that each client works under."""
    changes: list[FileChange]
    notes: list[str]


def detected(ledger: Path) -> list[Client]:
    """The clients that are installed on this machine or used on this project."""
    return [client for client in clients().values() if Connection(client, ledger).in_use()]


def connected(ledger: Path) -> list[Client]:
    return [client for client in clients().values() if _is_connected(Connection(client, ledger))]


def _is_connected(connection: Connection) -> bool:
    try:
        return bool(connection.entry())
    except Invalid:  # The file cannot be parsed, but may still mention the server.
        with contextlib.suppress(OSError):
            return PROGRAM.encode() in connection.path.read_bytes()
        return False


def plan_setup(ledger: Path, chosen: Sequence[Client], *, agent: str | None = None, hooks: bool = False) -> SetupPlan:
    """What would connect `chosen`. A name or hooks from an earlier set-up stay. Nothing is written."""
    if agent and len(chosen) > 1:
        raise Invalid("one-name", "two clients cannot share one name", "set them up one at a time")
    files = _PendingFiles(ledger.parent)
    agents = {}
    notes = []
    connections = [Connection(client, ledger) for client in chosen]
    for connection in connections:
        client = connection.client
        agents[client.name] = agent or connection.agent()
        for edit in connection.edits(agents[client.name], hooks=hooks or connection.has_hooks()):
            files.change(edit, client)
        if block := connection.instructions():
            files.change(block, client)
        if hooks and not client.hooks:
            notes.append(f"{client.title} has no hooks for commands, so none were added.")
        if client.advice:
            notes.append(client.advice)
    if not find_program(PROGRAM) and not all(client.per_user for client in chosen):
        notes.append(f"{PROGRAM} is not on your PATH, where clients look for it. Install it as a tool.")
    return SetupPlan(agents, files.changes(), notes)


def plan_removal(ledger: Path, chosen: Sequence[Client]) -> SetupPlan:
    """What would disconnect `chosen`. Instructions that another client reads stay."""
    files = _PendingFiles(ledger.parent)
    staying = [Connection(client, ledger) for client in connected(ledger) if client not in chosen]
    in_use = {block.path.resolve() for other in staying if (block := other.instructions())}
    for client in chosen:
        connection = Connection(client, ledger)
        for edit in reversed(connection.edits(connection.agent(), hooks=True)):
            files.change(edit, client, revert=True)
        if block := connection.instructions():
            for path in {block.path, *(ledger.parent / name for name in client.instructions)}:
                if path.resolve() not in in_use:
                    files.change(block._replace(path=path), client, revert=True)
    return SetupPlan({}, [change for change in files.changes() if change.before], [])


class _PendingFiles:
    """Collects edits in memory, so that several can change one file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._files: dict[Path, FileChange] = {}

    def change(self, edit: Edit, client: Client, *, revert: bool = False) -> None:
        path = (self._folder / edit.path).resolve()
        if not client.per_user and not path.is_relative_to(self._folder):
            if revert:
                return
            raise Refused(
                "outside-project",
                f"{self._folder / edit.path} leads to {path}, outside the project",
                "make it a file of the project, or connect this client by hand",
            )
        if path not in self._files:
            text = read_text(path)
            self._files[path] = FileChange(path, text, text)
        change = self._files[path]
        try:
            after = edit.revert(change.after) if revert else edit.apply(change.after)
        except (ValueError, RecursionError) as error:
            raise unreadable(path, error) from error
        self._files[path] = change._replace(after=after)

    def changes(self) -> list[FileChange]:
        return list(self._files.values())


def apply_plan(plan: SetupPlan) -> None:
    """Write the plan's files, each atomically, with the line ends and mode that it had."""
    for change in plan.changes:
        try:
            if change.action == "delete":
                change.path.unlink()
                for folder in change.path.parents[:2]:
                    with contextlib.suppress(OSError):
                        folder.rmdir()  # Only if nothing else is in it.
            elif change.action != "keep":
                _write(change)
        except OSError as error:
            raise Unavailable(
                "cannot-write",
                f"cannot write {change.path}: {error.strerror}",
                "fix that, and run it again",
            ) from error


def _write(change: FileChange) -> None:
    path = change.path
    old = path.read_bytes() if path.exists() else b""
    # Lines that stay keep their own ending; new ones take that of the first line.
    lines = old.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    ending = b"\r\n" if lines and lines[0].endswith(b"\r\n") else b"\n"
    wanted = change.after.encode().splitlines(keepends=True)
    new = [line.replace(b"\n", ending) for line in wanted]
    matcher = difflib.SequenceMatcher(None, change.before.encode().splitlines(keepends=True), wanted)
    for source, target, size in matcher.get_matching_blocks():
        new[target : target + size] = lines[source : source + size]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, (codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b"") + b"".join(new))
