"""Where the ledger is, and where its local state lives."""

import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from collab.errors import NotFound, Refused
from collab.git.checkout import Checkout, find_checkout
from collab.git.ignore_lines import BRANCH, is_declared
from collab.store.worktrees import JOURNAL, find_home

LEDGER_NAME = "COLLAB.md"
ARCHIVE_NAME = "COLLAB.archive.md"


class Location(NamedTuple):
    path: Path
    """The live ledger, with symbolic links resolved. It may be missing."""
    state: Path
    """The folder of its lock, journal and other local state. `make_state` creates it."""
    checkout: Checkout | None
    """The checkout in which the caller works."""
    home: Checkout | None = None
    """The checkout that holds the live ledger. None outside git, and if that worktree has been removed."""
    relative: str = ""
    """The ledger's path in any checkout."""

    @property
    def copy(self) -> Path | None:
        """The ledger's path in the caller's checkout, if the live ledger is in another worktree."""
        return self.checkout.root / self.relative if self.checkout and self.checkout != self.home else None

    @property
    def archive(self) -> Path:
        return self.path.with_name(f"{self.path.stem}.archive{self.path.suffix}")

    @property
    def relative_archive(self) -> str:
        return self.relative.removesuffix(self.path.name) + self.archive.name

    @property
    def branch(self) -> str:
        """The name of the ledger's own branch. It differs for each ledger of a repository."""
        return BRANCH if self.relative == LEDGER_NAME else f"{BRANCH}-{self.state.name[-8:]}"

    @property
    def journal(self) -> Path:
        return self.state / JOURNAL

    @property
    def sharing(self) -> Path:
        """The file with the state of sharing. The ledger is shared for as long as it exists."""
        return self.state / "shared.json"

    @property
    def redactions(self) -> Path:
        return self.state / "redactions.json"

    @property
    def has_lost_home(self) -> bool:
        """Whether the worktree that held the live ledger has been removed."""
        return self.checkout is not None and self.home is None

    def with_home(self, home: Checkout | None) -> "Location":
        """The location with this worktree's copy as the live ledger. If `home` is None, the path leads nowhere."""
        root = home.root if home else self.state / "removed"
        return self._replace(path=root / self.relative, home=home)

    def refreshed(self) -> "Location":
        """The location as it is now, since another process may have restored the ledger into another worktree."""
        return self.with_home(find_home(self.checkout, self.relative, self.state)) if self.checkout else self

    def keep_private(self, file: Path) -> None:
        """Create a file of local state, or restrict its mode, so that it is no more readable than the ledger."""
        with suppress(FileNotFoundError, PermissionError):  # It may be another user's, in a folder that is shared.
            allowed = self.path.stat().st_mode & 0o066 | 0o600
            file.touch(allowed)
            if (mode := file.stat().st_mode & 0o777) & ~allowed:
                file.chmod(mode & allowed)

    def make_state(self) -> Path:
        if not self.state.is_dir():
            self.state.mkdir(parents=True, exist_ok=True)
            if not self.checkout:
                (self.state.parent / ".gitignore").write_text("*\n")
        return self.state

    def write_lock(self) -> Path:
        """The file that every writer of this ledger locks. Its folder is made if it is missing."""
        return self.make_state() / "write.lock"


def locate(file: str | os.PathLike[str] | None = None) -> Location:
    """Find the ledger: `file`, else COLLAB_FILE, else the nearest COLLAB.md from here upward. Raises NotFound."""
    named = file or os.environ.get("COLLAB_FILE")
    if named:
        return location_of(Path(named))
    with _translating_path_errors("the current folder"):
        here = Path.cwd()
        if location := nearest(here):
            return location
    hint = "run `collab init`, or name a ledger with --file or COLLAB_FILE"
    raise NotFound("no-ledger", f"there is no {LEDGER_NAME} in {here} or above it", hint)


def nearest(start: Path) -> Location | None:
    """The nearest COLLAB.md in a folder or above it.

    One that has gone missing counts too, so that work does not silently go on in another ledger further up.
    """
    for folder in (start, *start.parents):
        if (folder / LEDGER_NAME).is_dir():
            continue
        location = location_of(folder / LEDGER_NAME)
        if any(path and path.is_file() for path in (location.path, location.copy, location.journal, location.sharing)):
            return location
        if is_declared(folder / LEDGER_NAME):
            return location
    return None


def location_of(path: Path) -> Location:
    """The location of a ledger that need not exist yet. A folder stands for the COLLAB.md in it."""
    with _translating_path_errors(str(path)[:300]):
        return _location_of(path.expanduser())


@contextmanager
def _translating_path_errors(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:  # The second is how pathlib reports a loop of links or an unknown ~user.
        cause = getattr(error, "strerror", None) or error
        hint = "check the path, and that the current folder still exists"
        raise NotFound("bad-path", f"cannot reach {what}: {cause}", hint) from error


def _location_of(path: Path) -> Location:
    if path.is_dir():
        path /= LEDGER_NAME
    if sys.platform == "darwin" and path.exists():
        path = as_spelt_on_disk(path.parent.resolve() / path.name)
    folder = path.parent.resolve()
    checkout = find_checkout(folder)
    target = _resolve_within(folder / path.name, checkout.root if checkout else folder)
    if checkout is None:
        return Location(target, target.parent / ".collab" / target.name, None)
    relative = target.relative_to(checkout.root).as_posix()
    name = LEDGER_NAME if relative == LEDGER_NAME else f"{target.name}-{zlib.crc32(os.fsencode(relative)):08x}"
    location = Location(target, checkout.common_dir / "collab" / name, checkout, checkout, relative).refreshed()
    if location.home and location.copy:
        # In the worktree that holds the live ledger, this path may be a link to another file.
        live = _resolve_within(location.path, location.home.root)
        if live != location.path:
            return location_of(live)._replace(checkout=checkout)
    return location


def as_spelt_on_disk(path: Path) -> Path:
    """The path with each name spelt as its folder lists it.

    macOS finds a file under any letter case and either form of an accent, and each spelling would get its own lock.
    """
    from unicodedata import normalize

    def folded(name: str) -> str:
        return normalize("NFD", name).casefold()

    on_disk = Path(path.anchor)
    for part in path.parts[1:]:
        names = []
        with suppress(OSError):
            names = [each.name for each in on_disk.iterdir() if folded(each.name) == folded(part)]
        on_disk /= part if part in names or not names else names[0]
    return on_disk


def _resolve_within(path: Path, project: Path) -> Path:
    """Resolve symbolic links. Raises Refused if they lead out of the project."""
    target = path.resolve()
    if not target.is_relative_to(project):
        message = f"{path} is a link to {target}, outside the project"
        raise Refused("link-outside", message, "name that file itself with --file, if it is the one you mean")
    return target
