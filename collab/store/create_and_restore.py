"""Creating a new ledger, for `collab init`, and putting back a missing or damaged file, for `collab restore`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from collab.errors import NotFound, Refused, Unavailable
from collab.model.ledger import Ledger
from collab.model.phrases import counted
from collab.store.files.atomic import write_file
from collab.store.files.lock import locked
from collab.store.files.reading import FileReader
from collab.store.journal.versions import COLLAB, DamagedJournal
from collab.store.live import LiveLedger
from collab.store.loading import Loader
from collab.store.location import Location
from collab.store.worktrees import set_home


def create_ledger(location: Location, data: bytes, *, force: bool) -> Location:
    """Create a ledger with the text `data`, and return where. Any earlier one is kept as a `.bak` file."""
    from collab.git.ignore_lines import is_declared
    from collab.store.intake.first_call import start_ledger

    with _locked(location) as location:
        if location.sharing.exists():
            hint = "`collab restore` brings back a file that is gone or damaged; `collab share --stop` ends sharing"
            raise Refused("shared", f"{location.path} is shared through a remote, which has all its records", hint)
        target = _with_usable_home(location)
        existing = FileReader(target.path).read() or b""
        if not existing.strip() and is_declared(target.path) and not force:
            hint = "`collab sync --pull` fetches it, once a clone has run `collab sync --push`; --force starts afresh"
            raise Refused("exists", f"this project already has a ledger, on the branch {target.branch}", hint)
        if existing.strip() and not force:
            raise Refused("exists", f"{target.path} already exists", "use it as it is, or start afresh with --force")
        live = _load_from_journal(location)
        for old in dict.fromkeys([existing, live.file.versions.text if live else b""]):
            if old.strip():
                write_file(_backup_name(target.path), old, like=_permissions_model(location))
        if target.archive.exists():
            target.archive.replace(_backup_name(target.archive))
        write_file(target.path, data)
        if target.home:
            set_home(target.home, target.state)
        live = Loader(target).load_without_journal()
        start_ledger(live, afresh=True)
        live.save()
    return target


def restore_file(location: Location, *, force: bool) -> str | None:
    """Write the live ledger to a file that is gone or empty or, with `force`, damaged.

    Returns a sentence that says what was done, or None if the file is there and undamaged.
    """
    with _locked(location) as location:
        target = _with_usable_home(location)
        data = FileReader(target.path).read() or b""
        damage = Ledger.parse(data).document.damage
        if not damage and not location.has_lost_home:
            return None
        live = _load_from_journal(target)
        if live is None:
            hint = "take it from git, with `git checkout -- FILE`, or start afresh with `collab init --force`"
            raise NotFound("no-journal", f"this clone has no record of {target.path}", hint)
        if target.home:
            set_home(target.home, target.state)
        about_backup = ""
        if damage and data.strip():
            if not force:
                message = f"{target.path.name}:{damage[0].line}: {damage[0].message}"
                raise Refused("damaged", message, f"{damage[0].hint}; or add --force, which keeps the file as a .bak")
            write_file(backup := _backup_name(target.path), data, like=target.path)
            about_backup = f" The damaged file is {backup.name}."
        text = live.file.versions.text
        if damage:  # An undamaged file is the new home's own copy, which the next call takes in.
            target.path.parent.mkdir(parents=True, exist_ok=True)
            write_file(target.path, text, like=target.journal)
            live.file.on_disk = text
            live.file.versions.add_side_version(text, placed_by=COLLAB)
            live.recheck_git_at_next_call()
            live.save(update_files=False)
    return f"Restored {target.path}, with {counted(len(Ledger.parse(text).records), 'record')}.{about_backup}"


@contextmanager
def _locked(location: Location) -> Iterator[Location]:
    """Hold the write lock, and yield the location as it is once the lock is held."""
    try:
        with locked(location.write_lock()):
            yield location.refreshed()
    except OSError as error:
        message = f"cannot write {location.path}: {error.strerror}"
        raise Unavailable("write-failed", message, "fix that and try again") from error


def _with_usable_home(location: Location) -> Location:
    """Return the location. If its worktree is gone, move it to the main checkout, or else to the caller's."""
    checkout = location.checkout
    return location.with_home(checkout.main() or checkout) if checkout and location.has_lost_home else location


def _load_from_journal(location: Location) -> LiveLedger | None:
    """The ledger as the journal has it. None if there is no journal that can be read."""
    with suppress(DamagedJournal):
        live = Loader(location).load(locked=True) if location.journal.exists() else None
        return live if live and live.file.checkpoint else None
    return None


def _permissions_model(location: Location) -> Path:
    """The file whose owner and mode a backup should get: the ledger, or its journal if the ledger is gone."""
    return location.path if location.path.exists() else location.journal


def _backup_name(path: Path) -> Path:
    """The first unused name among NAME.bak, NAME.1bak, NAME.2bak and so on."""
    names = (path.with_name(f"{path.name}.{number or ''}bak") for number in count())
    return next(name for name in names if not name.exists())
