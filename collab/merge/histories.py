"""Merging histories: a record's, or the project's."""

import heapq
from collections.abc import Collection
from itertools import pairwise

from collab.format.events import Created, Renumbered
from collab.format.history import BULLET, Entry, read_entry
from collab.merge.context import MergeContext, Side
from collab.merge.sequences import numbered

Line = tuple[Entry, int]
"""An entry with the number of its occurrence, which tells identical entries apart."""


class HistoryText:
    """The text of a history, split into `head` (above its entries), `lines`, and `tail` (below them)."""

    def __init__(self, raw: bytes) -> None:
        entries, starts, end = [], [], len(raw)
        for item in BULLET.finditer(raw):
            if entry := read_entry(item[0]):
                entries.append(entry)
                start, end = item.span()
                starts.append(start)
        starts.append(end)
        self.head, self.tail = raw[: starts[0]], raw[end:]
        texts = [raw[start:stop].removesuffix(b"\n") for start, stop in pairwise(starts)]
        self.lines: dict[Line, bytes] = dict(zip(numbered(entries), texts, strict=True))
        """The text of each entry, including anything that a person typed between it and the next."""


def merge_histories(
    base: HistoryText, ours: HistoryText, theirs: HistoryText, context: MergeContext, last: Side | None = None
) -> bytes:
    """Return the lines of both sides in order of time, without those that a side removed.

    If `last` names a side, its new lines go after the other side's new lines, whatever their times. A verdict applies
    to the submission above it, so each side's submission and verdicts must stay together.
    """
    order = _merge_line_order(base, ours, theirs, last)
    distinct = _without_repeats(order, ours.lines)
    texts = []
    for line in order:
        text = _merge_line(line, base, ours, theirs, context)
        has_text_below = b"\n" in text.strip()
        if line in distinct or has_text_below:
            texts.append(text)
    head = _merge_heads(base, ours, theirs, context)
    layout_source = ours if ours.lines else theirs
    gap = layout_source.head[len(layout_source.head.rstrip(b"\n")) :] if texts else b""
    return head + gap + b"\n".join(texts) + _merge_tails(base, ours, theirs, context)


def _merge_line_order(base: HistoryText, ours: HistoryText, theirs: HistoryText, last: Side | None) -> list[Line]:
    removed = base.lines.keys() - (ours.lines.keys() & theirs.lines.keys())
    # A removed line stays if the other side has typed below it.
    removed = {line for line in removed if ours.lines.get(line, theirs.lines.get(line)) in (None, base.lines[line])}
    our_lines = [line for line in ours.lines if line not in removed]
    their_lines = [line for line in theirs.lines if line not in removed]
    only_ours = [line for line in our_lines if line not in theirs.lines]
    only_theirs = [line for line in their_lines if line not in ours.lines]
    if not only_ours:
        return their_lines if only_theirs else our_lines
    if last:
        shared = [line for line in our_lines if line in theirs.lines]
        return shared + (only_theirs + only_ours if last == "ours" else only_ours + only_theirs)
    return list(heapq.merge(our_lines, only_theirs, key=lambda line: line[0].at))


def _merge_heads(base: HistoryText, ours: HistoryText, theirs: HistoryText, context: MergeContext) -> bytes:
    heads = [history.head.rstrip(b"\n") for history in (base, ours, theirs)]
    base_head, our_head, their_head = heads
    # Without a base, only the label is common. Whatever is below it was typed by that side.
    common = base_head or next(filter(None, heads)).partition(b"\n")[0]
    return context.merge_prose(common, our_head or common, their_head or common) or max(heads)


def _merge_line(line: Line, base: HistoryText, ours: HistoryText, theirs: HistoryText, context: MergeContext) -> bytes:
    mine, other = ours.lines.get(line), theirs.lines.get(line)
    if mine is None or other is None or mine == other:
        return mine or other or b""
    return context.merge_prose(base.lines.get(line) or _entry_alone(min(mine, other, key=len)), mine, other)


def _entry_alone(text: bytes) -> bytes:
    """Return the text of an entry without what a person typed below it."""
    return next(BULLET.finditer(text))[0]


def _merge_tails(base: HistoryText, ours: HistoryText, theirs: HistoryText, context: MergeContext) -> bytes:
    """Merge the text below the last entries.

    A tail begins with the line end of the last entry, so a dash stands in for that entry while the lines are merged.
    """
    return context.merge_prose(*(b"-" + history.tail for history in (base, ours, theirs))).removeprefix(b"-")


def _without_repeats(order: list[Line], ours: Collection[Line]) -> set[Line]:
    """Return the lines with only one copy, preferably ours, of each `created` and `renumbered` line.

    Both sides can write the same such line independently, at different times.
    """
    kept: dict[object, Line] = {}
    for line in order:
        entry = line[0]
        key = entry.undated if isinstance(entry, (Created, Renumbered)) else line
        if key not in kept or (line in ours and kept[key] not in ours):
            kept[key] = line
    return set(kept.values())
