"""Two versions of a ledger as a unified diff."""

import re
from collections.abc import Iterator
from difflib import unified_diff
from typing import NamedTuple

from collab.model.ledger import Ledger

_HUNK = re.compile(r"@@ -([0-9]+)(\S*) \+([0-9]+)(\S*) @@")


class _Stretch(NamedTuple):
    """Consecutive lines of one version, which differ from the other version."""

    lines_above: int
    lines: list[str]


def patch(before: Ledger, after: Ledger, name: str) -> str:
    """Return the diff, if any. Comparing lines takes quadratic time, so only the blocks that differ are compared."""
    lines = []
    for old, new in _stretches(_blocks(before), _blocks(after)):
        for line in list(unified_diff(old.lines, new.lines, lineterm=""))[2:]:
            if hunk := _HUNK.fullmatch(line):
                line = f"@@ -{int(hunk[1]) + old.lines_above}{hunk[2]} +{int(hunk[3]) + new.lines_above}{hunk[4]} @@"
            lines.append(line)
    return "\n".join([f"--- {name}", f"+++ {name}", *lines]) if lines else ""


def _blocks(ledger: Ledger) -> list[bytes]:
    lead, blocks, gaps = ledger.document.layout
    return [lead, *(block.raw + gap for block, gap in zip(blocks, gaps, strict=True))]


def _stretches(old: list[bytes], new: list[bytes]) -> Iterator[tuple[_Stretch, _Stretch]]:
    """Yield the old and the new text of each run of blocks that differ."""
    first_in_old = {block: index for index, block in reversed(list(enumerate(old)))}
    common = [(first_in_old[block], index) for index, block in enumerate(new) if block in first_in_old]
    old_start = new_start = 0
    old_lines_above = new_lines_above = 0
    for old_end, new_end in [*common, (len(old), len(new))]:
        if old_end < old_start:  # The block has moved, so it counts as a difference.
            continue
        old_text, new_text = b"".join(old[old_start:old_end]), b"".join(new[new_start:new_end])
        if old_text != new_text:
            yield _Stretch(old_lines_above, _lines(old_text)), _Stretch(new_lines_above, _lines(new_text))
        common_lines = old[old_end].count(b"\n") if old_end < len(old) else 0
        old_lines_above += old_text.count(b"\n") + common_lines
        new_lines_above += new_text.count(b"\n") + common_lines
        old_start, new_start = old_end + 1, new_end + 1


def _lines(data: bytes) -> list[str]:
    return [line.decode() for line in data.splitlines()]
