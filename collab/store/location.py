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
        """The place of the ledger in the caller's checkout, if that is not the live one."""
        return self.checkout.root / self.relative if self.checkout and self.checkout != self.home else None

    @property
    def archive(self) -> Path:
        return self.path.with_name(f"{self.path.stem}.archive{self.path.suffix}")

    @property
    def relative_archive(self) -> str:
        return self.relative.removesuffix(self.path.name) + self.archive.name

    @property
    def branch(self) -> str:
        """The name of the ledger's own branch. Each ledger of a repository has another."""
        return BRANCH if self.relative == LEDGER_NAME else f"{BRANCH}-{self.state.name[-8:]}"

    @property
    def journal(self) -> Path:
        return self.state / JOURNAL

    @property
    def sharing(self) -> Path:
        """Sharing is on for as long as this file exists."""
        return self.state / "shared.json"

    @property
    def redactions(self) -> Path:
        return self.state / "redactions.json"

    @property
    def homeless(self) -> bool:
        return self.checkout is not None and self.home is None

    def at_home(self, home: Checkout | None) -> "Location":
        """With another worktree's copy as the live one; with None, a path at which no ledger is."""
        root = home.root if home else self.state / "removed"
        return self._replace(path=root / self.relative, home=home)

    def refreshed(self) -> "Location":
        """As it is now: another process may have restored the ledger into another worktree."""
        return self.at_home(find_home(self.checkout, self.relative, self.state)) if self.checkout else self

    def keep_private(self, quoting: Path) -> None:
        """Create a file of the local state, or narrow its mode, so that nobody reads it who cannot read the ledger."""
        with suppress(FileNotFoundError, PermissionError):  # It may be another user's, in a folder that is shared.
            allowed = self.path.stat().st_mode & 0o066 | 0o600
            quoting.touch(allowed)
            if (mode := quoting.stat().st_mode & 0o777) & ~allowed:
                quoting.chmod(mode & allowed)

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
    """The ledger `file`, else COLLAB_FILE, else the nearest COLLAB.md upward. Raises NotFound."""
    named = file or os.environ.get("COLLAB_FILE")
    if named:
        return location_of(Path(named))
    with _reaching("the current folder"):
        here = Path.cwd()
        if found := nearest(here):
            return found
    hint = "run `collab init`, or name a ledger with --file or COLLAB_FILE"
    raise NotFound("no-ledger", f"there is no {LEDGER_NAME} in {here} or above it", hint)


def nearest(start: Path) -> Location | None:
    """The COLLAB.md in a folder or above it. One that has gone missing counts, lest work go on in one further up."""
    for folder in (start, *start.parents):
        if (folder / LEDGER_NAME).is_dir():
            continue
        found = location_of(folder / LEDGER_NAME)
        if any(path and path.is_file() for path in (found.path, found.copy, found.journal, found.sharing)):
            return found
        if is_declared(folder / LEDGER_NAME):
            return found
    return None


def location_of(path: Path) -> Location:
    """The place of a ledger that need not exist yet. A folder stands for the COLLAB.md in it."""
    with _reaching(str(path)[:300]):
        return _location_of(path.expanduser())


@contextmanager
def _reaching(what: str) -> Iterator[None]:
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
    target = _followed(folder / path.name, checkout.root if checkout else folder)
    if checkout is None:
        return Location(target, target.parent / ".collab" / target.name, None)
    relative = target.relative_to(checkout.root).as_posix()
    name = LEDGER_NAME if relative == LEDGER_NAME else f"{target.name}-{zlib.crc32(os.fsencode(relative)):08x}"
    found = Location(target, checkout.common_dir / "collab" / name, checkout, checkout, relative).refreshed()
    if found.home and found.copy and (live := _followed(found.path, found.home.root)) != found.path:
        return location_of(live)._replace(checkout=checkout)
    return found


def as_spelt_on_disk(path: Path) -> Path:
    """macOS finds a file under any letter case and either form of an accent, and each would get a lock of its own."""
    from unicodedata import normalize

    def folded(name: str) -> str:
        return normalize("NFD", name).casefold()

    found = Path(path.anchor)
    for part in path.parts[1:]:
        names = []
        with suppress(OSError):
            names = [each.name for each in found.iterdir() if folded(each.name) == folded(part)]
        found /= part if part in names or not names else names[0]
    return found


def _followed(path: Path, project: Path) -> Path:
    target = path.resolve()
    if not target.is_relative_to(project):
        message = f"{path} is a link to {target}, outside the project"
        raise Refused("link-outside", message, "name that file itself with --file, if it is the one you mean")
    return target
