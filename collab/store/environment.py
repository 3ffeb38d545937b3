"""Building the `Environment`: what an operation may know about the world outside the ledger."""

import time
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property, partial

from collab.model.environment import Environment
from collab.model.ledger import Ledger
from collab.model.writes import RESTORE, Write
from collab.store import worktrees
from collab.store.journal.versions import DamagedJournal, JournalVersion
from collab.store.live import LiveLedger
from collab.store.local import name_locks
from collab.store.local.clone_id import clone_id
from collab.store.location import Location
from collab.store.notices import Notices


class EnvironmentBuilder:
    """Builds the Environment of each call on one ledger, as seen from the caller's checkout."""

    def __init__(self, location: Location) -> None:
        self._location = location

    def build(self, live: LiveLedger, announced_notice: str) -> Environment:
        """Build one call's Environment. The caller has seen `announced_notice`, so `status` need not repeat it."""
        location, checkout = self._location, self._location.checkout
        return Environment(
            clone=self._clone,
            branch=checkout.branch() if checkout else "",
            server_exit=partial(name_locks.server_exit, location),
            worktree_of=lambda branch: worktrees.worktree_of(checkout, branch) if checkout else None,
            notices=Notices(live, announced_notice),
            age=partial(_age_of_file, location),
            incoming_keys=partial(_keys_arriving_from_git, live),
            writes=lambda: list(_undoable_writes(live)),
            redactions=lambda: live.redactions,
        )

    @cached_property
    def _clone(self) -> str:
        return clone_id(self._location)


def _keys_arriving_from_git(live: LiveLedger) -> Iterable[str]:
    if live.file.is_behind and live.why_git_is_busy():
        return live.parse(live.file.on_disk).records
    return ()


def _undoable_writes(live: LiveLedger) -> Iterator[Write]:
    for version in live.file.versions.all:
        info = version.write
        if not info:
            continue
        if info["verb"] == RESTORE and version.number != live.state.restore_number:
            continue  # The file has changed again since then.
        yield Write(
            number=version.number,
            at=datetime.fromisoformat(info["at"]),
            by=info["by"],
            verb=info["verb"],
            ids=info["ids"],
            undoes=info.get("undoes", 0),
            after_upkeep=info.get("after_upkeep", {}),
            ledgers=partial(_before_and_after, live, version),
        )


def _before_and_after(live: LiveLedger, version: JournalVersion) -> tuple[Ledger, Ledger]:
    """The ledger before and after a write. For a RESTORE write, "before" is the outdated file that it replaced."""
    versions = live.file.versions
    if version.write and version.write["verb"] == RESTORE:
        in_file = next((each for each in versions.all if each.number == version.base), None)
        if in_file is None:
            raise DamagedJournal
        before = versions.text_of(in_file)
    else:
        before = versions.text_before(version)
    return live.parse(before), live.parse(versions.text_of(version))


def _age_of_file(location: Location) -> timedelta:
    try:
        return timedelta(seconds=max(0, int(time.time() - location.path.stat().st_mtime)))
    except OSError:
        return timedelta()
