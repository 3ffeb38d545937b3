"""Text that looks as if it were meant for a record, a field or a history line, but is read as none.

Lines count from 0 at the block's first.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from collab.format.document import first_box, first_box_below_history
from collab.format.fields import FIELD_LINE
from collab.format.history import BULLET, read_entry
from collab.format.ids import ID_PATTERN
from collab.format.record import Block, Record
from collab.format.values import word

_OTHER_HEADING = rb"(?m)^ {0,3}(?:#{1,2} +|#{4,6} +|###)[*`\[]*(%s)\b[^\n]*" % ID_PATTERN.encode()
_MISTYPED_ID = rb"### +([A-Za-z]+)(?:[ _]|\xe2\x80\x93)?([0-9]+) *(?:\xc2\xb7|:)"
_KEYED = rb"\n[-*+] +\W{0,2}[A-Za-z][A-Za-z _-]{1,20}\W{0,2}:[^\n]*"
_PART_LABEL = rb"\n\*\*(Acceptance|History)\*\*"


class Found(NamedTuple):
    line: int
    text: str


class _LineCounter:
    """Gives the lines of rising offsets, without counting from the start each time."""

    def __init__(self, block: Block) -> None:
        self._raw, self._offset, self._line = block.raw, 0, 0

    def at(self, offset: int) -> int:
        self._line += self._raw.count(b"\n", self._offset, offset)
        self._offset = offset
        return self._line


def ids_in_other_headings(block: Block) -> Iterator[Found]:
    """The IDs that begin a heading of the wrong level, or one without a space after its hashes."""
    if block.raw.count(b"#") == 3 and block.raw.startswith(b"### "):
        return
    lines = _LineCounter(block)
    for found in re.finditer(_OTHER_HEADING, block.raw):
        yield Found(lines.at(found.start()), found[1].decode())


def mistyped_id(block: Block) -> str | None:
    """`TASK-12`, for a heading that starts with `task 12:`."""
    found = re.match(_MISTYPED_ID, block.raw)
    return f"{found[1].decode().upper()}-{found[2].decode()}" if found else None


def is_heading_with_text(block: Block) -> bool:
    """Whether it has a record's kind of heading, with nothing like an ID in it, and text below."""
    heading, _, text = block.raw.strip().partition(b"\n")
    return heading.startswith(b"### ") and bool(text) and not re.match(_MISTYPED_ID, heading)


def part_label(block: Block) -> Found | None:
    """The first label of criteria or of a history."""
    found = re.search(_PART_LABEL, block.raw)
    return Found(_LineCounter(block).at(found.end()), found[1].decode()) if found else None


def fields_in_text(record: Record) -> Iterator[Found]:
    """The known keys that stand below the record's fields."""
    lines = _LineCounter(record)
    for found in re.compile(_KEYED).finditer(record.raw, record.spans["description"].start):
        keyed = FIELD_LINE.match(found[0].decode().lstrip("\n"))
        if keyed and word(keyed[4]) in record.table.by_key:
            yield Found(lines.at(found.start() + 1), keyed[4])


def unreadable_history_lines(record: Record) -> Iterator[int]:
    if span := record.spans.get("history"):
        lines = _LineCounter(record)
        for item in BULLET.finditer(record.raw, span.start, span.end):
            if read_entry(item[0]) is None:
                yield lines.at(item.start())


def ends_in_checkbox(record: Record) -> bool:
    """Whether a `- [ ] line` follows its history. The last bullet rules that out for nearly all records."""
    return record.raw.startswith(b"\n- [", record.raw.rfind(b"\n- ")) and first_box_below_history(record) is not None


def line_of_checkbox(block: Block) -> int | None:
    """Of the first `- [ ] line` in the project's History, or below a record's."""
    at = first_box_below_history(block) if isinstance(block, Record) else first_box(block.raw)
    return None if at is None else _LineCounter(block).at(at)
