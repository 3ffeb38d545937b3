"""The difference between two texts, as whole lines at byte offsets. It can be applied in both directions.

`difflib` would take seconds on a large ledger. Here equal parts are skipped by comparing bytes.
"""

from collections.abc import Sequence
from typing import NamedTuple

_LARGEST_STEP = 64 * 1024
_TOO_SMALL_TO_SPLIT = 256
_NEARBY = 4096


class Hunk(NamedTuple):
    offset: int
    """The byte offset in the old text."""
    removed: str
    added: str


class _Span(NamedTuple):
    """Whole lines of the old text, and those of the new text that stand in their place."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def hunks_between(old: bytes, new: bytes) -> list[Hunk]:
    """The hunks that turn `old` into `new`, in the order of the text. Both texts must be UTF-8."""
    hunks = []
    pending = [_Span(0, len(old), 0, len(new))]
    while pending:
        old_start, old_end, new_start, new_end = span = _trimmed(old, new, pending.pop())
        if common := _common_line(old, new, span):
            in_old, in_new = common
            pending.append(_Span(in_old, old_end, in_new, new_end))
            pending.append(_Span(old_start, in_old, new_start, in_new))
        elif old_start < old_end or new_start < new_end:
            hunks.append(Hunk(old_start, old[old_start:old_end].decode(), new[new_start:new_end].decode()))
    return hunks


def apply(text: bytearray, hunks: Sequence[Hunk]) -> None:
    """Turn the old text into the new, in place."""
    if not hunks:
        return
    pieces: list[bytes | bytearray] = []
    end = start = hunks[0][0]
    for offset, removed, added in hunks:
        pieces += text[end:offset], added.encode()
        end = offset + len(removed.encode())
    text[start:end] = b"".join(pieces)


def reverse(hunks: Sequence[Hunk]) -> list[Hunk]:
    """The hunks that turn the new text into the old."""
    reversed_hunks = []
    growth = 0
    for offset, removed, added in hunks:
        reversed_hunks.append(Hunk(offset + growth, added, removed))
        growth += len(added.encode()) - len(removed.encode())
    return reversed_hunks


def _trimmed(old: bytes, new: bytes, span: _Span) -> _Span:
    """The span without the lines at its start and its end that both texts have."""
    old_start, old_end, new_start, new_end = span
    limit = min(old_end - old_start, new_end - new_start)
    same = _common_length(old, old_start, new, new_start, limit, backwards=False)
    if same < max(old_end - old_start, new_end - new_start):
        same = max(0, old.rfind(b"\n", old_start, old_start + same) + 1 - old_start)
    old_start, new_start = old_start + same, new_start + same

    same = _common_length(old, old_end, new, new_end, limit - same, backwards=True)
    if not (_starts_line(old, old_end - same) and _starts_line(new, new_end - same)):
        line_end = old.find(b"\n", old_end - same, old_end)
        same = old_end - line_end - 1 if line_end >= 0 else 0
    return _Span(old_start, old_end - same, new_start, new_end - same)


def _starts_line(text: bytes, offset: int) -> bool:
    return offset == 0 or text[offset - 1 : offset] == b"\n"


def _common_length(old: bytes, in_old: int, new: bytes, in_new: int, limit: int, *, backwards: bool) -> int:
    """How many bytes are equal after the two offsets, or before them, up to `limit`."""
    view, length, step = memoryview(new), 0, min(limit, _LARGEST_STEP)
    while step:
        shift = -length - step if backwards else length
        if length + step <= limit and old.startswith(view[in_new + shift : in_new + shift + step], in_old + shift):
            length += step
        else:
            step //= 2
    return length


def _common_line(old: bytes, new: bytes, span: _Span) -> tuple[int, int] | None:
    """The offsets, in each text, of a line at which the span can be split in two. None if none is found.

    A few lines are tried, from the middle outwards. Headings come first, because they do not recur.
    """
    old_start, old_end, new_start, new_end = span
    if min(old_end - old_start, new_end - new_start) < _TOO_SMALL_TO_SPLIT:
        return None
    for beginning in (b"\n#", b"\n"):
        for eighths in (4, 2, 6, 1, 7, 0):
            start = old.find(beginning, old_start + (old_end - old_start) * eighths // 8, old_end)
            end = old.find(b"\n", start + 8, old_end)
            if start < 0 or end < 0:
                continue
            lines, expected = old[start : end + 1], new_start + start - old_start
            found = new.find(lines, expected, min(expected + len(lines) + _NEARBY, new_end))
            if found < 0:
                found = new.find(lines, new_start, new_end)
            if found >= 0:
                return start + 1, found + 1
    return None
