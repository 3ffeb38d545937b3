"""What changed between two versions of a ledger, by record and field."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from collab.format.document import ChecklistTask, Prose, is_empty_section
from collab.format.events import Created
from collab.format.history import Entry
from collab.format.record import Block, Record
from collab.format.relocating import prose_below
from collab.model.ledger import Change, Ledger, changes_between

Differences = dict[str, tuple[Any, Any]]
"""The old and the new value of each name whose value changed."""


class RecordDiff(Change):
    """A record before and after a change. Either is None if the record did not exist then."""

    @property
    def change(self) -> str:
        if self.before is None:
            return "added"
        return "removed" if self.after is None else "changed"

    @property
    def values(self) -> Differences:
        """The changed values, keyed like `Record.values()` plus `id`. Empty if the record was added or removed."""
        if self.before is None or self.after is None:
            return {}
        return differences(*({"id": each.id, **each.values()} for each in (self.before, self.after)))

    @property
    def entries(self) -> list[Entry]:
        """The history lines that the record gained."""
        if self.after is None:
            return []
        return entries_not_in(self.after.history, self.before.history if self.before else ())

    @property
    def dropped(self) -> list[Entry]:
        """The history lines that the record lost, as can happen in a hand edit or a checkout."""
        return entries_not_in(self.before.history, self.after.history) if self.before and self.after else []


class Diff(NamedTuple):
    """The differences between two ledgers. It is false if they differ only in blank space and the order of records."""

    records: list[RecordDiff]
    events: list[Entry]
    """The lines that the project's History gained."""
    dropped_events: list[Entry]
    agents: Differences
    settings: Differences
    prose: bool
    """Whether any text changed that is not part of a record."""

    def __bool__(self) -> bool:
        return any(self)


def diff(a: Ledger, b: Ledger) -> Diff:
    """Compare two ledgers. Records are matched by uid, so a renumbered one counts as changed, not removed and added."""
    same_events = _have_same_text(a.project_histories, b.project_histories)
    old, new = ((), ()) if same_events else (a.events, b.events)
    records = _diff_records(a, b)
    prose_below_changed = any(
        _words_below(each.before) != _words_below(each.after) for each in records if each.change == "changed"
    )
    return Diff(
        records=records,
        events=entries_not_in(new, old),
        dropped_events=entries_not_in(old, new),
        agents=differences(a.agents, b.agents),
        settings=differences(a.settings._asdict(), b.settings._asdict()),
        prose=prose_below_changed or _prose(a) != _prose(b),
    )


def is_same_record(one: Record, other: Record) -> bool:
    """Whether two records with the same ID are versions of one record.

    If either has no written uid, the ID alone decides, since a derived uid changes with the title.
    """
    if not (one.written_uid and other.written_uid) or one.uid == other.uid:
        return True
    return any(entry.uid == one.uid for entry in other.history if isinstance(entry, Created))


def entries_not_in(entries: Sequence[Entry], known: Sequence[Entry]) -> list[Entry]:
    """Return the entries that are not in `known`. A repeated line must be known as many times as it occurs."""
    shared = 0
    for entry, other in zip(entries, known, strict=False):
        if entry != other:
            break
        shared += 1
    if shared in (len(entries), len(known)):  # Most histories only grow.
        return list(entries[shared:])
    unmatched = Counter(known[shared:])
    found = []
    for entry in entries[shared:]:
        unmatched[entry] -= 1
        if unmatched[entry] < 0:
            found.append(entry)
    return found


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Differences:
    return {name: (old.get(name), new.get(name)) for name in {**old, **new} if old.get(name) != new.get(name)}


def _diff_records(a: Ledger, b: Ledger) -> list[RecordDiff]:
    found: list[RecordDiff] = []
    gone: dict[str, list[Record]] = {}
    for before, after in changes_between(a, b):
        if before and not (after and is_same_record(before, after)):
            gone.setdefault(before.uid, []).append(before)
            before = None
        if after and not (before and before.has_same_lines(after)):
            found.append(RecordDiff(before, after))
    if not gone:
        return found
    # A record that seems to be new may be one of those under another ID.
    for place, each in enumerate(found):
        if each.before is None and (former := gone.get(each.record.uid)):
            found[place] = each._replace(before=former.pop())
    return found + [RecordDiff(record, None) for records in gone.values() for record in records]


def _have_same_text(old: Sequence[Block], new: Sequence[Block]) -> bool:
    return len(old) == len(new) and all(map(Block.has_same_text, old, new))


def _words_below(record: Record | None) -> list[bytes]:
    return prose_below(record).words if record else []


def _prose(ledger: Ledger) -> list[list[bytes]]:
    """Return the words of each block of prose. The heading of an empty section is left out, since writes add those."""
    blocks = [block for block in ledger.document.layout.blocks if type(block) in (Prose, ChecklistTask)]
    texts = [block for block in blocks if not is_empty_section(block)]
    return [block.words for block in (*texts, *(each for each in ledger.unnamed if isinstance(each, Record)))]
