"""Putting a file where there is none, or none that can be read: the live ledger, or a new one."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from collab.errors import NotFound, Refused, Unavailable
from collab.model.ledger import Ledger
from collab.model.phrases import counted
from collab.store.files.atomic import write_file
from collab.store.files.lock import locked
from collab.store.files.reading import FileBytes
from collab.store.journal.versions import WRITTEN, DamagedJournal
from collab.store.live import LiveLedger
from collab.store.loading import Loader
from collab.store.location import Location
from collab.store.worktrees import set_home


def found(location: Location, data: bytes, *, force: bool) -> Location:
    """Start afresh with `data`. Whatever was there is kept beside it, as a `.bak` file."""
    from collab.git.ignore_lines import is_declared
    from collab.store.intake.first_call import begin

    with _changing(location) as location:
        if location.sharing.exists():
            hint = "`collab restore` brings back a file that is gone or damaged; `collab share --stop` leaves"
            raise Refused("shared", f"{location.path} is shared through a remote, which has the whole of it", hint)
        place = _housed(location)
        existing = FileBytes(place.path).now() or b""
        if not existing.strip() and is_declared(place.path) and not force:
            hint = "`collab sync --pull` fetches it, once a clone has run `collab sync --push`; --force starts afresh"
            raise Refused("exists", f"this project has a ledger already, on the branch {place.branch}", hint)
        if existing.strip() and not force:
            raise Refused("exists", f"{place.path} exists already", "use it as it is, or start afresh with --force")
        live = _journalled(location)
        for old in dict.fromkeys([existing, live.file.versions.text if live else b""]):
            if old.strip():
                write_file(_backup_name(place.path), old, like=_model(location))
        if place.archive.exists():
            place.archive.replace(_backup_name(place.archive))
        write_file(place.path, data)
        if place.home:
            set_home(place.home, place.state)
        live = Loader(place).without_journal()
        begin(live, afresh=True)
        live.save()
    return place


def bring_back(location: Location, *, force: bool) -> str | None:
    """Put the live ledger in the place of a file that is gone or empty; with `force`, of a damaged one.

    Returns what was done; None if the file is there and whole.
    """
    with _changing(location) as location:
        place = _housed(location)
        data = FileBytes(place.path).now() or b""
        damage = Ledger.parse(data).document.damage
        if not damage and not location.homeless:
            return None
        live = _journalled(place)
        if live is None:
            hint = "take it from git, with `git checkout -- FILE`, or start afresh with `collab init --force`"
            raise NotFound("no-journal", f"this clone has no record of {place.path}", hint)
        if place.home:
            set_home(place.home, place.state)
        kept = ""
        if damage and data.strip():
            if not force:
                message = f"{place.path.name}:{damage[0].line}: {damage[0].message}"
                raise Refused("damaged", message, f"{damage[0].hint}; or add --force, which keeps the file as a .bak")
            write_file(backup := _backup_name(place.path), data, like=place.path)
            kept = f" The damaged file is {backup.name}."
        text = live.file.versions.text
        if damage:  # Otherwise it is the copy of another worktree, which the next call takes in.
            place.path.parent.mkdir(parents=True, exist_ok=True)
            write_file(place.path, text, like=place.journal)
            live.file.data = text
            live.file.versions.note(text, shown=WRITTEN)
            live.look_again()
            live.save(show=False)
    return f"Restored {place.path}, with {counted(len(Ledger.parse(text).records), 'record')}.{kept}"


@contextmanager
def _changing(location: Location) -> Iterator[Location]:
    try:
        with locked(location.write_lock()):
            yield location.refreshed()
    except OSError as error:
        message = f"cannot write {location.path}: {error.strerror}"
        raise Unavailable("write-failed", message, "fix that and try again") from error


def _housed(location: Location) -> Location:
    """A ledger whose worktree is gone moves to the main checkout, else to the caller's."""
    checkout = location.checkout
    return location.at_home(checkout.main() or checkout) if checkout and location.homeless else location


def _journalled(location: Location) -> LiveLedger | None:
    """The ledger as the journal has it. None if there is no journal that can be read."""
    with suppress(DamagedJournal):
        live = Loader(location).load(locked=True) if location.journal.exists() else None
        return live if live and live.file.seal else None
    return None


def _model(location: Location) -> Path:
    """The file that tells how private the ledger is, or was."""
    return location.path if location.path.exists() else location.journal


def _backup_name(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.{number or ''}bak") for number in range(1000))
    return next(name for name in names if not name.exists())
