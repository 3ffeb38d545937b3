"""Finding the headings that a Markdown reader would see, and any open fence or conflict marker that may hide some."""

import re
from typing import NamedTuple

from collab.errors import Problem
from collab.format.fences import OPENER, fence_or_comment_end
from collab.format.ids import ID_PATTERN

# Group 1 is a heading's hashes, 2 opens a fence or a comment, and 3 is a conflict marker.
# The look-ahead lets most lines fail at their first byte.
_HEADING_OPENER_OR_MARKER = re.compile(
    rb"\n(?=[ #`~<>]) {0,3}+(?:(#{1,3}+)[ \t\xc2]|(%s)|(?<=\n)(<{7,}+(?= )|[<>]{7})(?![^ \r\n]))" % OPENER
)
_CONFLICT = re.compile(rb"\n<{7,} ")
_RECORD = rb"\n {0,3}### +(%s)[^\n]*+\s++(?:[-*+] +)?\W{0,2}(?i:status)" % ID_PATTERN.encode()
_OPENING_FENCE = rb"\n {0,3}(`{3,}+|~{3,}+)[ \t]*+[^\s`]"
_STRUCTURE_LINE = rb"\n(?: {0,3}##+ |\*\*History\*\*)"


class Scan(NamedTuple):
    starts: list[int]
    """The offset of each heading of level 1 to 3."""
    damage: list[Problem]
    hidden: list[tuple[int, str]]
    """The line and ID of each record that is inside a closed fence or comment."""
    unclosed: Problem | None
    """A fence or comment that is open at the end of the file, and so far hides nothing."""


def scan(data: bytes, start: int) -> Scan:
    """Look through `data` from `start`, which is 0 or the end of a line."""
    starts: list[int] = []
    damage: list[Problem] = []
    hidden: list[tuple[int, str]] = []
    lines = _LineNumbers(data)
    # Putting a line end in front lets the first line match like any other.
    text, shift = (data, 1) if start else (b"\n" + data, 0)
    skip_to = 0
    for found in _HEADING_OPENER_OR_MARKER.finditer(text, start):
        at = found.start()
        if at < skip_to:
            continue
        if found.lastindex == 1:
            starts.append(at + shift)
            continue
        line = lines.at(at + shift)
        if found[3]:
            if found[3].startswith(b"<") or not damage:
                damage.append(_conflict(line))
            continue
        skip_to = fence_or_comment_end(text, found[2], found.end())
        what = "comment" if found[2] == b"<!--" else "code fence"
        if skip_to < 0:
            problem = Problem(line, "open-fence", f"the {what} that opens here is never closed", f"close the {what}")
            if not re.compile(_STRUCTURE_LINE).search(text, at) and not _CONFLICT.search(text, at):
                return Scan(starts, damage, hidden, problem)
            damage.append(problem._replace(message=f"{problem.message}, and hides what follows"))
            break
        records = [(each.start(), each[1].decode()) for each in re.compile(_RECORD).finditer(text, at, skip_to)]
        if conflict := _CONFLICT.search(text, at, skip_to):
            # Markers in a fence without a record are taken to be an example.
            if records:
                damage.append(_conflict(lines.at(conflict.start() + shift)))
        elif records and _closed_by_another(text, found[2], found.end(), skip_to):
            message = f"the {what} that opens here is not closed, and hides {records[0][1]}"
            damage.append(Problem(line, "open-fence", message, f"close the {what}"))
        hidden += [(lines.at(offset + shift), id) for offset, id in records]
    return Scan(starts, damage, hidden, None)


def _closed_by_another(text: bytes, opener: bytes, start: int, end: int) -> bool:
    """Whether the closing line belongs to a later fence or comment, which opens inside this one."""
    if opener == b"<!--":
        return text.find(opener, start, end) >= 0
    return any(inner[1].startswith(opener) for inner in re.compile(_OPENING_FENCE).finditer(text, start, end))


def _conflict(line: int) -> Problem:
    return Problem(line, "conflict-marker", "a merge left conflict markers here", "run `collab resolve`")


class _LineNumbers:
    """Turns offsets into line numbers, in linear time if the offsets mostly ascend."""

    def __init__(self, data: bytes) -> None:
        self._data, self._offset, self._line = data, 0, 1

    def at(self, offset: int) -> int:
        low, high = sorted((self._offset, offset))
        self._line += self._data.count(b"\n", low, high) * (1 if offset >= self._offset else -1)
        self._offset = offset
        return self._line
