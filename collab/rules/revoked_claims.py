"""The claims that a person has taken away from their holder, by typing another status or by forcing a change."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from collab.format import skim
from collab.format.events import Commented, Forced, Left, Postponed, Released, Returned
from collab.format.history import Entry
from collab.format.kinds import Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Change, Ledger, View

_RECENT = timedelta(days=7)

overwritten_claims = indexes.Index(
    Task, lambda _, task: (task.claimed_by,) if task.claimed_by and not task.holder else (), "claimed_by"
)
"""For each agent, the tasks that still show its claim although somebody typed a status that ends it."""


class RevokedClaim(NamedTuple):
    id: str
    forced: Entry
    note: str
    """The note that the person gave with the forced change."""
    record: Record | None
    """The record as it is now, or None if it was deleted."""

    def is_recent(self, now: datetime) -> bool:
        return now - self.forced.at < _RECENT

    @property
    def text(self) -> str:
        if self.record is None:
            state = "deleted"
        elif self.record.holder:
            state = f"held by {self.record.holder}"
        else:
            state = self.record.status
        return f"{self.forced.by} ended your claim on {self.id}, which is now {state}"


def _candidate_keys(records: Iterable[Record | None]) -> frozenset[str]:
    return frozenset(each.key for each in records if each and skim.may_have_revoked_claim(each))


def _find(ledger: Ledger) -> frozenset[str]:
    return _candidate_keys(ledger.records.values() if skim.file_may_have_revoked_claim(ledger.to_bytes()) else ())


def _find_more(_: Ledger, known: frozenset[str], changes: Sequence[Change]) -> frozenset[str]:
    return known | _candidate_keys(change.after for change in changes)


_candidates = View(_find, _find_more)
"""The keys of the records whose history may show a revoked claim."""


def _revoked_claim(record: Record, name: str) -> RevokedClaim | None:
    """Return how `name` lost the record by force. None if it never did, or has held the record again since."""
    history = record.history
    for position in reversed(range(len(history))):
        entry = history[position]
        if isinstance(entry, Forced) and entry.holder == name:
            notes = (each.note for each in history[position + 1 : position + 2] if each.by == entry.by)
            return RevokedClaim(record.id, entry, next(notes, ""), record)
        was_given_back = isinstance(entry, (Returned, Released, Postponed, Left)) and entry.to == name
        if was_given_back or (entry.by == name and not isinstance(entry, Commented)):
            break
    return None


def revoked_claims(ledger: Ledger, name: str) -> Iterator[RevokedClaim]:
    """Yield the claims that `name` has lost by force and has not got back."""
    records = (ledger.records[key] for key in sorted(_candidates(ledger)) if key in ledger.records)
    yield from filter(None, (_revoked_claim(record, name) for record in records if record.holder != name))
    if any(map(skim.may_have_deleted_claim, ledger.project_histories)):
        for entry in ledger.events:
            if isinstance(entry, Forced) and entry.holder == name and not ledger.get(entry.id):
                yield RevokedClaim(entry.id, entry, "", None)
