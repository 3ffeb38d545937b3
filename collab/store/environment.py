"""Gathering what operations may know beyond the file."""

import time
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property, partial

from collab.model.environment import Environment
from collab.model.ledger import Ledger
from collab.model.writes import RESTORE, Write
from collab.store import worktrees
from collab.store.journal.versions import DamagedJournal, Version
from collab.store.live import LiveLedger
from collab.store.local import name_locks
from collab.store.local.clone_id import clone_id
from collab.store.location import Location
from collab.store.notices import Notices


class Survey:
    """The surroundings of one ledger, as seen from the caller's checkout."""

    def __init__(self, location: Location) -> None:
        self._location = location

    def surroundings(self, live: LiveLedger, told: str) -> Environment:
        """A notice that the caller has been `told` already is not repeated."""
        location, checkout = self._location, self._location.checkout
        return Environment(
            clone=self._clone,
            branch=checkout.branch() if checkout else "",
            departure=partial(name_locks.departure, location),
            worktree_of=lambda branch: worktrees.worktree_of(checkout, branch) if checkout else None,
            notices=Notices(live, told),
            age=partial(_age, location),
            arriving=partial(_arriving, live),
            writes=lambda: list(_writes(live)),
            redactions=lambda: live.redactions,
        )

    @cached_property
    def _clone(self) -> str:
        return clone_id(self._location)


def _arriving(live: LiveLedger) -> Iterable[str]:
    return live.parse(live.file.data).records if live.file.is_behind and live.why_not_written() else ()


def _writes(live: LiveLedger) -> Iterator[Write]:
    for version in live.file.versions.all:
        if (facts := version.write) and (facts["verb"] != RESTORE or version.number == live.state.restore):
            yield Write(
                version.number,
                datetime.fromisoformat(facts["at"]),
                facts["by"],
                facts["verb"],
                facts["ids"],
                facts.get("undoes", 0),
                facts.get("after_upkeep", {}),
                partial(_before_and_after, live, version),
            )


def _before_and_after(live: LiveLedger, version: Version) -> tuple[Ledger, Ledger]:
    versions = live.file.versions
    if version.write and version.write["verb"] == RESTORE:
        lacking = next((each for each in versions.all if each.number == version.base), None)
        if lacking is None:
            raise DamagedJournal
        before = versions.text_of(lacking)
    else:
        before = versions.text_before(version)
    return live.parse(before), live.parse(versions.text_of(version))


def _age(location: Location) -> timedelta:
    try:
        return timedelta(seconds=max(0, int(time.time() - location.path.stat().st_mtime)))
    except OSError:
        return timedelta()
