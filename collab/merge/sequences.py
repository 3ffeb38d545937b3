"""Three-way merges of plain things: a value, a set, an order, and lines of text."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_MAX_LINE_PAIRS = 4_000_000
"""Comparing takes quadratic time, so a stretch with more pairs of lines than this counts as replaced whole."""


def merge_value(base: T, ours: T, theirs: T) -> T:
    """Return the value of the side that changed it, or ours if both did."""
    return theirs if ours == base else ours


def numbered(items: Iterable[K]) -> list[tuple[K, int]]:
    """Pair each item with the number of its occurrence, which makes repeated items distinct."""
    seen: dict[K, int] = {}
    found = []
    for item in items:
        seen[item] = count = seen.get(item, 0) + 1
        found.append((item, count))
    return found


def merge_members(base: Sequence[K], ours: Sequence[K], theirs: Sequence[K]) -> list[K]:
    """Merge sets that have an order: keep what either side added, and drop what either removed."""
    removed = set(base) - (set(ours) & set(theirs))
    return [item for item in merge_order(base, ours, theirs) if item not in removed]


def merge_order(
    base: Sequence[K],
    ours: Sequence[K],
    theirs: Sequence[K],
    *,
    starts_section: Callable[[K], bool] = lambda item: False,
) -> list[K]:
    """Return every item of either side in our order. An item that they added or moved follows its predecessor.

    Where both sides added items at one place, ours come first, but only up to one for which `starts_section` is
    true.
    """
    if theirs == base == ours:
        return list(ours)
    known, mine, others = set(base), set(ours), set(theirs)
    moved = _moved(base, theirs) - _moved(base, ours)
    following: dict[K | None, list[K]] = {}
    anchor: K | None = None
    for item in theirs:
        if item in mine and item not in moved:
            anchor = item
        else:
            following.setdefault(anchor, []).append(item)
    order: list[K] = []
    to_insert = following.get(None, [])
    for item in ours:
        if to_insert and (item in known or item in others or starts_section(item)):
            order += to_insert
            to_insert = []
        if item not in moved:
            order.append(item)
            to_insert = following.get(item, to_insert)
    return order + to_insert


def _moved(base: Sequence[K], side: Sequence[K]) -> set[K]:
    """Return the fewest items whose removal leaves the rest of `side` in the order of `base`."""
    places = {item: place for place, item in enumerate(base)}
    shared = [places[item] for item in side if item in places]
    if shared == sorted(shared):
        return set()
    # Find the longest increasing subsequence. `ends[n]` is the lowest place at which one of length n + 1 ends.
    ends: list[int] = []
    previous: dict[int, int | None] = {}
    for place in shared:
        length = bisect_left(ends, place)
        previous[place] = ends[length - 1] if length else None
        ends[length : length + 1] = [place]
    # Take that subsequence out of `previous`, which leaves the items that moved.
    last: int | None = ends[-1]
    while last is not None:
        last = previous.pop(last)
    return {base[place] for place in previous}


class Overlap(NamedTuple):
    """Lines that the two sides changed in different ways."""

    ours: list[bytes]
    theirs: list[bytes]


class _Hunk(NamedTuple):
    """One side's replacement of the base's lines from `start` up to `end`."""

    start: int
    end: int
    lines: list[bytes]
    ours: bool


def merge_lines(base: bytes, ours: bytes, theirs: bytes) -> list[bytes | Overlap]:
    """Return the merged lines, without line ends. Lines that both sides added at one place are all kept."""
    old, mine, others = (text.splitlines() for text in (base, ours, theirs))
    hunks = sorted([*_hunks(old, mine, True), *_hunks(old, others, False)], key=lambda hunk: (hunk.start, hunk.end))
    merged: list[bytes | Overlap] = []
    at = 0
    for group, start, end in _overlapping_groups(hunks):
        one = _apply_hunks(old, start, end, [hunk for hunk in group if hunk.ours])
        other = _apply_hunks(old, start, end, [hunk for hunk in group if not hunk.ours])
        merged += old[at:start]
        if start == end and old:
            merged += _keep_both(one, other)
        elif old[start:end] in (one, other) or one == other:
            merged += merge_value(old[start:end], one, other)
        elif one and other and (_contains(one, other) or _contains(other, one)):
            merged += _keep_both(one, other)
        else:
            merged.append(Overlap(one, other))
        at = end
    return [*merged, *old[at:]]


def _keep_both(one: list[bytes], other: list[bytes]) -> list[bytes]:
    if _contains(one, other):
        return one
    if _contains(other, one):
        return other
    return one + other


def _contains(lines: list[bytes], part: list[bytes]) -> bool:
    return not part or b"\n%s\n" % b"\n".join(part) in b"\n%s\n" % b"\n".join(lines)


def _hunks(old: list[bytes], new: list[bytes], ours: bool) -> Iterator[_Hunk]:
    from difflib import SequenceMatcher

    lead = _common_prefix_length(old, new)
    trail = _common_prefix_length(old[lead:][::-1], new[lead:][::-1])
    before, after = old[lead : len(old) - trail], new[lead : len(new) - trail]
    if len(before) * len(after) > _MAX_LINE_PAIRS:
        yield _Hunk(lead, lead + len(before), after, ours)
        return
    for tag, start, end, first, last in SequenceMatcher(None, before, after).get_opcodes():
        if tag != "equal":
            yield _Hunk(lead + start, lead + end, after[first:last], ours)


def _common_prefix_length(one: list[bytes], other: list[bytes]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (mine, theirs) in pairs if mine != theirs), min(len(one), len(other)))


def _overlapping_groups(hunks: list[_Hunk]) -> Iterator[tuple[list[_Hunk], int, int]]:
    """Yield each group of overlapping hunks, with its start and end in the base.

    Hunks that only touch are separate unless they share lines, which means that one side already has the other's
    change.
    """
    group: list[_Hunk] = []
    end = 0
    for hunk in hunks:
        if group and hunk.start >= end and not (hunk.start == end and _belong_together(group[-1], hunk)):
            yield group, group[0].start, end
            group = []
        group.append(hunk)
        end = max(end, hunk.end)
    if group:
        yield group, group[0].start, end


def _belong_together(one: _Hunk, other: _Hunk) -> bool:
    return one.start == other.end or any(line.strip() for line in set(one.lines) & set(other.lines))


def _apply_hunks(old: list[bytes], start: int, end: int, hunks: list[_Hunk]) -> list[bytes]:
    lines: list[bytes] = []
    for hunk in hunks:
        lines += old[start : hunk.start] + hunk.lines
        start = hunk.end
    return lines + old[start:end]


def merge_cleanly(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Return the merged text, or None if the changes overlap."""
    if base in (ours, theirs) or ours == theirs:
        return merge_value(base, ours, theirs)
    merged = merge_lines(base, ours, theirs)
    lines = [line for line in merged if isinstance(line, bytes)]
    return b"\n".join(lines) if len(lines) == len(merged) else None
