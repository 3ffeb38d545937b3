"""Finding a base for a record that both sides have had although their common version lacks it, as after a squash.

If one side has removed such a record, only that side's earlier versions can show what the other side has changed in
it.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from collab.format import skim
from collab.format.events import Renumbered
from collab.format.record import Record
from collab.merge.context import Side
from collab.model.ledger import Ledger

EarlierTexts = Callable[[Side], Iterable[bytes]]
"""Returns a side's earlier versions of the file, latest first, which may contain records that it has removed."""

_UID_IN_BRACKETS = re.compile(rb"\(([a-z2-7]{8})\)")


def likeliest_bases(records: Mapping[str, Record], texts: Iterable[bytes]) -> dict[str, Record]:
    """Return, keyed by uid, the version of each record in `texts` that is most like it.

    A version with a history line that the record lacks cannot be its base, and is skipped.
    """
    wanted = dict(records)
    bases: dict[str, Record] = {}
    seen: set[bytes] = set()
    ledger = None
    for text in texts:
        text = text.replace(b"\r\n", b"\n")
        passages = {_passage_at(text, offset) for offset, uid in skim.written_uids(text) if uid in wanted}
        if passages <= seen:  # Most versions differ in other records, and need not be parsed.
            continue
        seen |= passages
        ledger = Ledger.parse(text, ledger)
        for version in ledger.records.values():
            record = wanted.get(version.uid)
            if record is None or not _events(version) <= _events(record):
                continue
            best = bases.get(version.uid, version)
            bases[version.uid] = version if _distance(version, record) < _distance(best, record) else best
            if version.raw == record.raw:
                del wanted[version.uid]
        if not wanted:
            break
    return bases


def stale_copies(returned: Mapping[str, Record], earlier: EarlierTexts) -> list[Record]:
    """Return those of the `returned` records that only came back because git merged the file line by line.

    Such a record is exactly as it was before we removed it, and comes from a branch that never saw the removal.
    """
    if not returned:
        return []
    ours = likeliest_bases(returned, earlier("ours"))
    unchanged = {uid: record for uid, record in returned.items() if uid in ours and not _distance(ours[uid], record)}
    if not unchanged:
        return []
    stale: dict[str, Record] = {}
    for text in earlier("theirs"):
        mentions = Counter(_UID_IN_BRACKETS.findall(text))  # A tombstone would be a second mention.
        stale |= {uid: record for uid, record in unchanged.items() if mentions[uid.encode()] == 1}
        if len(stale) == len(unchanged):
            break
    return list(stale.values())


def _passage_at(text: bytes, place: int) -> bytes:
    """Return the text from the record heading above this offset to the next such heading."""
    end = text.find(b"\n### ", place)
    return text[text.rfind(b"\n### ", 0, place) + 1 : end if end >= 0 else None]


def _events(record: Record) -> set[tuple[object, str]]:
    """Return the record's events, ignoring their wording, and any renumbering that a merge did on one side only."""
    return {entry.when_and_what for entry in record.history if not isinstance(entry, Renumbered)}


def _distance(one: Record, other: Record) -> int:
    """Count the lines that only one of the records has."""
    lines = Counter(one.raw.splitlines())
    lines.subtract(other.raw.splitlines())
    return sum(map(abs, lines.values()))
