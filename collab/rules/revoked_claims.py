"""The claims that a person has ended over their holder's head: by typing a status, or by force."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from collab.format.history import Entry
from collab.format.kinds import Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Change, Ledger, View
from collab.rules import reasons
from collab.rules.reasons import Blocker

_RECENT = timedelta(days=7)
_HELD_BY = f"although it {Blocker(reasons.HELD).text}"
"""How the note of a `forced` line begins that names a holder."""
_IN_A_RECORD = f" forced: {_HELD_BY}@".encode()
"""The longer the text, the faster a file is searched for it."""

overruled = indexes.Index(
    Task, lambda _, task: (task.claimed_by,) if task.claimed_by and not task.holder else (), "claimed_by"
)
"""For each agent, the tasks whose status somebody typed over its claim."""


class RevokedClaim(NamedTuple):
    id: str
    forced: Entry
    note: str
    """What the person said with it."""
    record: Record | None
    """As it is now; None if it was deleted."""

    def is_recent(self, now: datetime) -> bool:
        return now - self.forced.at < _RECENT

    @property
    def text(self) -> str:
        record = self.record
        state = f"held by {record.holder}" if record and record.holder else record.status if record else "deleted"
        return f"{self.forced.by} ended your claim on {self.id}, which is now {state}"


def _among(records: Iterable[Record | None]) -> frozenset[str]:
    return frozenset(each.key for each in records if each and each.raw.find(_IN_A_RECORD) >= 0)


def _find(ledger: Ledger) -> frozenset[str]:
    return _among(ledger.records.values() if _IN_A_RECORD in ledger.to_bytes() else ())


def _find_more(_: Ledger, known: frozenset[str], changes: Sequence[Change]) -> frozenset[str]:
    return known | _among(change.after for change in changes)


_forced = View(_find, _find_more)


def _revoked_claim(record: Record, name: str) -> RevokedClaim | None:
    """How `name` was forced out of the record, unless it has held it since."""
    history = record.history
    for place in reversed(range(len(history))):
        entry = history[place]
        if _is_against(entry, name):
            notes = (each.note for each in history[place + 1 : place + 2] if each.by == entry.by)
            return RevokedClaim(record.id, entry, next(notes, ""), record)
        if (entry.by == name and entry.action != "commented") or entry.detail == f"to {name}":
            break
    return None


def revoked_claims(ledger: Ledger, name: str) -> Iterator[RevokedClaim]:
    """All the claims that `name` has lost by force and not had back."""
    records = (ledger.records[key] for key in sorted(_forced(ledger)) if key in ledger.records)
    yield from filter(None, (_revoked_claim(record, name) for record in records if record.holder != name))
    if any(_HELD_BY.encode() in each.raw for each in ledger.project_histories):
        deletions = (entry for entry in ledger.events if _is_against(entry, name))
        yield from (RevokedClaim(each.detail, each, "", None) for each in deletions if not ledger.get(each.detail))


def _is_against(entry: Entry, name: str) -> bool:
    return entry.action == "forced" and entry.note == _HELD_BY + name
