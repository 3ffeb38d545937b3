"""The ledgers under one folder, by name. No name leads out of the folder."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from collab.api.init import init
from collab.errors import CollabError, Invalid, NotFound, Unavailable
from collab.model.phrases import listed
from collab.store.location import LEDGER_NAME, location_of

MAX_DEPTH = 3
"""How far below the folder ledgers are looked for. A deeper one can still be named by its path."""

_NOT_SEARCHED = ("node_modules", "venv", "site-packages", "__pycache__")
_NEW_NAME = re.compile(r"\w(?:[\w .-]{0,62}\w)?")
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?", re.IGNORECASE)


def ambiguous_id(id: str, projects: Sequence[str]) -> Invalid:
    """The refusal of an ID that may be in several projects."""
    hint = f"give {listed([f'{project}/{id}' for project in projects])}"
    return Invalid("no-project", f"several projects may have a {id}", hint)


class Workspace:
    """A folder of projects. A project's name is its relative path, such as `clients/acme`, or `.` for the folder."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().resolve()
        if not self.folder.is_dir():
            raise NotFound("no-folder", f"there is no folder {self.folder}", "create it first")

    def names(self) -> list[str]:
        """List the projects' names. A ledger with several worktrees is listed once."""
        found: dict[Path, str] = {}
        for folder in self._folders(self.folder, MAX_DEPTH):
            if ledger := self._ledger_in(folder):
                found.setdefault(ledger, self._name(ledger.parent))
        return sorted(found.values(), key=str.casefold)

    def find(self, name: str | None) -> str:
        """Return a project's name as `names` spells it. Case is ignored, and with one project no name is needed."""
        if name and (known := self._existing_name(name)):
            return known
        names = self.names()
        if not name and len(names) == 1:
            return names[0]
        hint = f"the projects are {listed(names, 25)}" if names else f"run `collab init` in a folder of {self.folder}"
        if name:
            raise NotFound("unknown-project", f"there is no project {name[:80]!r}", hint)
        if not names:
            raise NotFound("unknown-project", "no project exists", hint)
        raise Invalid("no-project", "the call names no `project`", hint)

    def file(self, name: str) -> Path:
        """The ledger of a name that `find` gave."""
        return self.folder / name / LEDGER_NAME

    def create(self, name: str) -> tuple[str, bool]:
        """Give a folder of this name a ledger, unless it has one. Returns the name, and whether it is new."""
        name = name.strip()
        if known := self._existing_name(name):
            return known, False
        folder = self.folder / name
        if not _NEW_NAME.fullmatch(name) or _WINDOWS_DEVICE.fullmatch(name) or name in _NOT_SEARCHED:
            hint = "use up to 64 letters, digits, spaces, dots, hyphens or underscores"
            raise Invalid("bad-project", f"{name[:80]!r} cannot be the name of a project", hint)
        try:
            folder.mkdir(exist_ok=True)
            if not self._contains(folder) or not self._contains(location_of(folder).path):
                raise Invalid("bad-project", f"{name} leads out of {self.folder}", "choose another name")
            init(folder / LEDGER_NAME, name=name)
        except OSError as error:
            raise Unavailable("io", f"cannot create {folder}: {error.strerror}", "choose another name") from None
        except CollabError as error:
            if error.code != "exists":  # Another server was faster.
                raise
            return name, False
        return name, True

    def _existing_name(self, name: str) -> str | None:
        stays_inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        if stays_inside and (ledger := self._ledger_in(self.folder / name)):
            return self._name(ledger.parent)
        matches = [each for each in self.names() if each.casefold() == name.strip().casefold()]
        return matches[0] if len(matches) == 1 else None

    def _ledger_in(self, folder: Path) -> Path | None:
        """The live ledger, if it is inside the workspace. One that has gone missing counts, as it can be restored."""
        with suppress(CollabError, OSError, ValueError, RuntimeError):
            if folder.is_dir() and self._contains(folder):
                location = location_of(folder / LEDGER_NAME)
                if (location.path.is_file() or location.journal.is_file()) and self._contains(location.path):
                    return location.path if location.path.name == LEDGER_NAME else folder.resolve() / LEDGER_NAME
        return None

    def _contains(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.folder)

    def _name(self, folder: Path) -> str:
        return folder.relative_to(self.folder).as_posix()

    def _folders(self, folder: Path, depth: int) -> Iterator[Path]:
        """The folders that hold a file with the ledger's name. Hidden folders and links are skipped."""
        if os.path.lexists(folder / LEDGER_NAME):
            yield folder
        below = []
        with suppress(OSError):
            if depth:
                with os.scandir(folder) as entries:
                    below = [each.name for each in entries if each.is_dir(follow_symlinks=False)]
        for name in below:
            if not name.startswith(".") and name not in _NOT_SEARCHED:
                yield from self._folders(folder / name, depth - 1)
