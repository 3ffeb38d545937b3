"""Finding a base for a record that both sides got after their common version, as a squash brings it.

If one side has removed such a record, only that side's earlier versions tell what the other has changed in it.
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
"""Gives the texts in which one side may have had records that it has removed, the latest first."""

_MENTION = re.compile(rb"\(([a-z2-7]{8})\)")


def likeliest_bases(records: Mapping[str, Record], texts: Iterable[bytes]) -> dict[str, Record]:
    """For each record, by uid: the most alike of its versions in the texts that has no history beyond its own."""
    wanted = dict(records)
    bases: dict[str, Record] = {}
    seen: set[bytes] = set()
    ledger = None
    for text in texts:
        text = text.replace(b"\r\n", b"\n")
        passages = {_passage(text, offset) for offset, uid in skim.written_uids(text) if uid in wanted}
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
    """Of the records that we have removed and their side has again, those that a merge by lines has brought back.

    Such a record is just as we had it, and comes from a branch that never heard of its removal.
    """
    if not returned:
        return []
    ours = likeliest_bases(returned, earlier("ours"))
    unchanged = {uid: record for uid, record in returned.items() if uid in ours and not _distance(ours[uid], record)}
    stale: dict[str, Record] = {}
    for text in earlier("theirs") if unchanged else ():
        mentions = Counter(_MENTION.findall(text))  # A tombstone would be a second.
        stale |= {uid: record for uid, record in unchanged.items() if mentions[uid.encode()] == 1}
        if len(stale) == len(unchanged):
            break
    return list(stale.values())


def _passage(text: bytes, place: int) -> bytes:
    """From the heading above the place to the next."""
    end = text.find(b"\n### ", place)
    return text[text.rfind(b"\n### ", 0, place) + 1 : end if end >= 0 else None]


def _events(record: Record) -> set[tuple[object, str]]:
    """A line that was reworded is the same event. A merge may have given the record another ID on one side."""
    return {entry.when_and_what for entry in record.history if not isinstance(entry, Renumbered)}


def _distance(one: Record, other: Record) -> int:
    """How many lines only one of the records has."""
    lines = Counter(one.raw.splitlines())
    lines.subtract(other.raw.splitlines())
    return sum(map(abs, lines.values()))
