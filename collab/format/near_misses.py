"""Finding text that looks as if it were meant as a record, a field or a history line, but is not read as one.

Line numbers count from 0 at the first line of the block.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from collab.format.document import first_checkbox, first_checkbox_below_history
from collab.format.fields import FIELD_LINE
from collab.format.history import BULLET, read_entry
from collab.format.ids import ID_PATTERN
from collab.format.record import Block, Record
from collab.format.values import word

_OTHER_HEADING = rb"(?m)^ {0,3}(?:#{1,2} +|#{4,6} +|###)[*`\[]*(%s)\b[^\n]*" % ID_PATTERN.encode()
_MISTYPED_ID = rb"### +([A-Za-z]+)(?:[ _]|\xe2\x80\x93)?([0-9]+) *(?:\xc2\xb7|:)"
_KEY_AND_VALUE = rb"\n[-*+] +\W{0,2}[A-Za-z][A-Za-z _-]{1,20}\W{0,2}:[^\n]*"
_PART_LABEL = rb"\n\*\*(Acceptance|History)\*\*"


class Found(NamedTuple):
    line: int
    text: str


class _LineCounter:
    """Turns ascending offsets into line numbers, without counting from the start each time."""

    def __init__(self, block: Block) -> None:
        self._raw, self._offset, self._line = block.raw, 0, 0

    def at(self, offset: int) -> int:
        self._line += self._raw.count(b"\n", self._offset, offset)
        self._offset = offset
        return self._line


def ids_in_other_headings(block: Block) -> Iterator[Found]:
    """Yield the IDs that begin a heading of the wrong level, or one without a space after its hashes."""
    if block.raw.count(b"#") == 3 and block.raw.startswith(b"### "):
        return
    lines = _LineCounter(block)
    for found in re.finditer(_OTHER_HEADING, block.raw):
        yield Found(lines.at(found.start()), found[1].decode())


def mistyped_id(block: Block) -> str | None:
    """Return the ID that a heading seems to mean, such as `TASK-12` for one that starts with `task 12:`."""
    found = re.match(_MISTYPED_ID, block.raw)
    return f"{found[1].decode().upper()}-{found[2].decode()}" if found else None


def is_heading_with_text(block: Block) -> bool:
    """Whether the block has a level 3 heading with nothing like an ID in it, and text below."""
    heading, _, text = block.raw.strip().partition(b"\n")
    return heading.startswith(b"### ") and bool(text) and not re.match(_MISTYPED_ID, heading)


def part_label(block: Block) -> Found | None:
    """Find the block's first `**Acceptance**` or `**History**` label."""
    found = re.search(_PART_LABEL, block.raw)
    return Found(_LineCounter(block).at(found.end()), found[1].decode()) if found else None


def fields_in_text(record: Record) -> Iterator[Found]:
    """Yield the keys of known fields that are typed in the record's text, below its fields."""
    lines = _LineCounter(record)
    for found in re.compile(_KEY_AND_VALUE).finditer(record.raw, record.spans["description"].start):
        field_line = FIELD_LINE.match(found[0].decode().lstrip("\n"))
        if field_line and word(field_line["key"]) in record.table.by_key:
            yield Found(lines.at(found.start() + 1), field_line["key"])


def unreadable_history_lines(record: Record) -> Iterator[int]:
    if span := record.spans.get("history"):
        lines = _LineCounter(record)
        for item in BULLET.finditer(record.raw, span.start, span.end):
            if read_entry(item[0]) is None:
                yield lines.at(item.start())


def ends_in_checkbox(record: Record) -> bool:
    """Whether a `- [ ] line` follows the history. A look at the last bullet rules that out for most records."""
    return (
        record.raw.startswith(b"\n- [", record.raw.rfind(b"\n- ")) and first_checkbox_below_history(record) is not None
    )


def line_of_checkbox(block: Block) -> int | None:
    """Return the number of the first `- [ ] line` in the project's History, or below a record's history."""
    at = first_checkbox_below_history(block) if isinstance(block, Record) else first_checkbox(block.raw)
    return None if at is None else _LineCounter(block).at(at)
