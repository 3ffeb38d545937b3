"""Matching the headings and items of a changed document with the records that the ledger has for them."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from typing import Generic, NamedTuple, TypeVar

from collab.format.record import Record

R = TypeVar("R", bound=Record)

_NUMBERING = re.compile(r"(?:(?:phase|milestone|sprint|stage|step|task|week|m|t) ?)?\d[\d.]*\b[ :.)–—-]*(?=\w)")
_REMARK = re.compile(r" (?:[—–]|--?) .*| \(.*")
_MOST_COMPARISONS = 2500


class MatchKey(NamedTuple):
    """The values by which a heading or an item is matched with a record. A heading or item has the uid it would get."""

    title: str
    uid: str
    phase_key: str = ""
    section: str = ""


def normalised(title: str) -> str:
    return " ".join(title.casefold().split()).rstrip(".")


def _unnumbered(title: str) -> str:
    text = normalised(title)
    found = _NUMBERING.match(text)
    return text[found.end() :] if found else text


class Matching(Generic[R]):
    """Pairs the wanted headings or items with records, trying the surest evidence first.

    `found` maps positions in `wanted` to records. No record is used twice. `place` gives a record's phase key and
    section.
    """

    def __init__(self, wanted: Sequence[MatchKey], records: Sequence[R], place: Callable[[R], tuple[str, str]]) -> None:
        self.found: dict[int, R] = {}
        self._wanted = dict(enumerate(wanted))
        self._unmatched = {record: MatchKey(record.title, record.uid, *place(record)) for record in records}
        self._pair(lambda each: (each.phase_key, each.section, normalised(each.title)))
        self._pair(lambda each: each.uid)
        self._pair(lambda each: (each.phase_key, _unnumbered(each.section), _unnumbered(each.title)))
        self._pair(lambda each: (each.phase_key, _unnumbered(each.title)), only_unique=True)
        self._pair(lambda each: _unnumbered(each.title), only_unique=True)

    @property
    def unmatched(self) -> list[R]:
        return list(self._unmatched)

    def pair_reworded(self, may_be_reworded: Callable[[R], bool], known_as: Callable[[str], str] | None = None) -> None:
        """Pair the titles within a phase that are nearly the same, or that `known_as` maps to the same label."""
        if known_as:
            self._pair(lambda each: known_as(each.title), only_unique=True, among=may_be_reworded)
        by_phase: dict[str, tuple[list[int], list[R]]] = {}
        for place, each in self._wanted.items():
            by_phase.setdefault(each.phase_key, ([], []))[0].append(place)
        for record, each in self._unmatched.items():
            if each.phase_key in by_phase and may_be_reworded(record):
                by_phase[each.phase_key][1].append(record)
        for places, records in by_phase.values():
            pairs = ((at, each) for at in places for each in records)
            if len(places) * len(records) <= _MOST_COMPARISONS:
                scored = [(_similarity(self._wanted[at].title, each.title), at, each) for at, each in pairs]
                for likeness, place, record in sorted(scored, key=lambda each: -each[0]):
                    if likeness and place in self._wanted and record in self._unmatched:
                        self._take(place, record)

    def _pair(
        self, key_of: Callable[[MatchKey], Hashable], only_unique: bool = False, among: Callable[[R], bool] = bool
    ) -> None:
        """Pair what is still unmatched and has the same key. With `only_unique`, an ambiguous key pairs nothing."""
        if not self._wanted:
            return
        groups: dict[Hashable, tuple[list[int], list[R]]] = {}
        for record, each in self._unmatched.items():
            if among(record):
                groups.setdefault(key_of(each), ([], []))[1].append(record)
        if not groups:
            return
        for place, each in self._wanted.items():
            if group := groups.get(key_of(each)):
                group[0].append(place)
        for key, (places, records) in groups.items():
            if key and (not only_unique or len(places) == len(records) == 1):
                for place, record in zip(places, records, strict=False):
                    self._take(place, record)

    def _take(self, place: int, record: R) -> None:
        self.found[place] = record
        del self._wanted[place], self._unmatched[record]


def same_titles(wanted: Sequence[MatchKey], records: Sequence[R]) -> dict[int, R]:
    """Match records from outside the plan, by title and section or by a unique title.

    Keys are positions in `wanted`.
    """
    pools: dict[tuple[str, str | None], list[R]] = {}
    for record in records:
        section = record.fields.get("section", "") if getattr(record, "phase", None) else None
        pools.setdefault((normalised(record.title), section), []).append(record)
    if not pools:
        return {}
    counts = Counter(normalised(each.title) for each in wanted)
    found = {}
    for place, each in enumerate(wanted):
        title = normalised(each.title)
        if pool := pools.get((title, each.section)) or (counts[title] == 1 and pools.get((title, None))):
            found[place] = pool.pop(0)
    return found


def _similarity(one: str, other: str) -> float:
    """Return more than 0 if the titles differ only by a trailing remark, a typo or an article.

    Any other word makes it a different task: "Import users" is not "Export users".
    """
    one, other = _unnumbered(one), _unnumbered(other)
    if _REMARK.sub("", one) == other or _REMARK.sub("", other) == one:
        return 1
    mine, theirs = (set(re.findall(r"\w+", each)) - {"a", "an", "the"} for each in (one, other))
    lost, gained = " ".join(sorted(mine - theirs)), " ".join(sorted(theirs - mine))
    if lost == gained:
        return 0.9
    is_typo = lost[:2] == gained[:2] and lost.isalpha() and gained.isalpha()
    ratio = SequenceMatcher(None, lost, gained).ratio() if is_typo else 0
    return ratio if ratio >= 0.8 else 0
