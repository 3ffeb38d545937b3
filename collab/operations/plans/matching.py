"""Telling which record of the ledger a heading or an item of a changed document stands for."""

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
    """A heading or an item. `home` is its phase's key, and `uid` the one that it would be created with."""

    title: str
    uid: str
    home: str = ""
    section: str = ""


def normalised(title: str) -> str:
    return " ".join(title.casefold().split()).rstrip(".")


def _unnumbered(title: str) -> str:
    text = normalised(title)
    found = _NUMBERING.match(text)
    return text[found.end() :] if found else text


class Matching(Generic[R]):
    """Pairs what is wanted with records, by the surest sign first. No record is used twice."""

    def __init__(self, wanted: Sequence[MatchKey], records: Sequence[R], place: Callable[[R], tuple[str, str]]) -> None:
        self.found: dict[int, R] = {}
        self._wanted = dict(enumerate(wanted))
        self._left = {record: MatchKey(record.title, record.uid, *place(record)) for record in records}
        self._pair(lambda each: (each.home, each.section, normalised(each.title)))
        self._pair(lambda each: each.uid)
        self._pair(lambda each: (each.home, _unnumbered(each.section), _unnumbered(each.title)))
        self._pair(lambda each: (each.home, _unnumbered(each.title)), only_unique=True)
        self._pair(lambda each: _unnumbered(each.title), only_unique=True)

    @property
    def unmatched(self) -> list[R]:
        return list(self._left)

    def pair_reworded(self, may_be_reworded: Callable[[R], bool], known_as: Callable[[str], str] | None = None) -> None:
        """Within each home, pair titles that are nearly the same, or are `known_as` the same."""
        if known_as:
            self._pair(lambda each: known_as(each.title), only_unique=True, among=may_be_reworded)
        homes: dict[str, tuple[list[int], list[R]]] = {}
        for place, each in self._wanted.items():
            homes.setdefault(each.home, ([], []))[0].append(place)
        for record, each in self._left.items():
            if each.home in homes and may_be_reworded(record):
                homes[each.home][1].append(record)
        for places, records in homes.values():
            pairs = ((at, each) for at in places for each in records)
            if len(places) * len(records) <= _MOST_COMPARISONS:
                scored = [(_similarity(self._wanted[at].title, each.title), at, each) for at, each in pairs]
                for likeness, place, record in sorted(scored, key=lambda each: -each[0]):
                    if likeness and place in self._wanted and record in self._left:
                        self._take(place, record)

    def _pair(
        self, sign: Callable[[MatchKey], Hashable], only_unique: bool = False, among: Callable[[R], bool] = bool
    ) -> None:
        groups: dict[Hashable, tuple[list[int], list[R]]] = {}
        for record, each in self._left.items() if self._wanted else ():
            if among(record):
                groups.setdefault(sign(each), ([], []))[1].append(record)
        for place, each in self._wanted.items() if groups else ():
            if group := groups.get(sign(each)):
                group[0].append(place)
        for key, (places, records) in groups.items():
            if key and (not only_unique or len(places) == len(records) == 1):
                for place, record in zip(places, records, strict=False):
                    self._take(place, record)

    def _take(self, place: int, record: R) -> None:
        self.found[place] = record
        del self._wanted[place], self._left[record]


def same_titles(wanted: Sequence[MatchKey], records: Sequence[R]) -> dict[int, R]:
    """Records from elsewhere, by the place of what they equal: in title and section, or in a title that is unique."""
    pools: dict[tuple[str, str | None], list[R]] = {}
    for record in records:
        section = record.fields.get("section", "") if getattr(record, "phase", None) else None
        pools.setdefault((normalised(record.title), section), []).append(record)
    counts = Counter(normalised(each.title) for each in wanted) if pools else Counter()
    found = {}
    for place, each in enumerate(wanted) if pools else ():
        title = normalised(each.title)
        if pool := pools.get((title, each.section)) or (counts[title] == 1 and pools.get((title, None))):
            found[place] = pool.pop(0)
    return found


def _similarity(one: str, other: str) -> float:
    """Above 0 if one title only adds a remark to the other, or mends a slip or a small word.

    Any other word makes another task: "Import users" is not "Export users".
    """
    one, other = _unnumbered(one), _unnumbered(other)
    if _REMARK.sub("", one) == other or _REMARK.sub("", other) == one:
        return 1
    mine, theirs = (set(re.findall(r"\w+", each)) - {"a", "an", "the"} for each in (one, other))
    lost, gained = " ".join(sorted(mine - theirs)), " ".join(sorted(theirs - mine))
    if lost == gained:
        return 0.9
    slip = lost[:2] == gained[:2] and lost.isalpha() and gained.isalpha()
    ratio = SequenceMatcher(None, lost, gained).ratio() if slip else 0
    return ratio if ratio >= 0.8 else 0
