"""Merging histories: a record's, or the project's."""

import heapq
from collections.abc import Collection
from itertools import pairwise

from collab.format.events import Created, Renumbered
from collab.format.history import BULLET, Entry, read_entry
from collab.merge.context import MergeContext, Side
from collab.merge.sequences import numbered

Line = tuple[Entry, int]
"""An entry, and the count of its occurrence."""


class HistoryText:
    """A history's text, cut into what stands above its lines, the lines, and what stands below."""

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
        """Each with any text that a person put between it and the next."""


def merge_histories(
    base: HistoryText, ours: HistoryText, theirs: HistoryText, context: MergeContext, last: Side | None = None
) -> bytes:
    """The lines of both, by time, without those that a side removed.

    With `last`, that side's own lines follow the other's whatever their times, since verdicts count
    for the submission that precedes them.
    """
    removed = base.lines.keys() - (ours.lines.keys() & theirs.lines.keys())
    # A line stays if the other side has typed below it.
    removed = {line for line in removed if ours.lines.get(line, theirs.lines.get(line)) in (None, base.lines[line])}
    mine = [line for line in ours.lines if line not in removed]
    new = [line for line in theirs.lines if line not in removed and line not in ours.lines]
    own = [line for line in mine if line not in theirs.lines]
    if not own:
        order = [line for line in theirs.lines if line not in removed] if new else mine
    elif last:
        order = [line for line in mine if line in theirs.lines] + (new + own if last == "ours" else own + new)
    else:
        order = list(heapq.merge(mine, new, key=lambda line: line[0].at))
    once = _once(order, ours.lines)
    typed = [(line, _text(line, base, ours, theirs, context)) for line in order]
    texts = [text for line, text in typed if line in once or b"\n" in text.strip()]
    heads = [log.head.rstrip(b"\n") for log in (base, ours, theirs)]
    # Without a common version only the label is common; whatever stands below it was typed by that side.
    common = heads[0] or next(filter(None, heads)).partition(b"\n")[0]
    head = context.prose(common, *(each or common for each in heads[1:]))
    framing = ours if ours.lines else theirs
    gap = framing.head[len(framing.head.rstrip(b"\n")) :] if texts else b""
    return (head or max(heads)) + gap + b"\n".join(texts) + _tail(base, ours, theirs, context)


def _text(line: Line, base: HistoryText, ours: HistoryText, theirs: HistoryText, context: MergeContext) -> bytes:
    mine, other = ours.lines.get(line), theirs.lines.get(line)
    if mine is None or other is None or mine == other:
        return mine or other or b""
    return context.prose(base.lines.get(line) or _entry_alone(min(mine, other, key=len)), mine, other)


def _entry_alone(text: bytes) -> bytes:
    """Without what a person typed below it."""
    return next(BULLET.finditer(text))[0]


def _tail(base: HistoryText, ours: HistoryText, theirs: HistoryText, context: MergeContext) -> bytes:
    """A tail begins with a line end. The dash stands for the line that this ends."""
    return context.prose(*(b"-" + log.tail for log in (base, ours, theirs))).removeprefix(b"-")


def _once(order: list[Line], ours: Collection[Line]) -> set[Line]:
    """Each side may give a typed record its `created` line, or renumber a record, at a time of its own."""
    kept: dict[object, Line] = {}
    for line in order:
        entry = line[0]
        key = entry.undated if isinstance(entry, (Created, Renumbered)) else line
        if key not in kept or (line in ours and kept[key] not in ours):
            kept[key] = line
    return set(kept.values())
