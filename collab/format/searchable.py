"""The words of a record that a search looks at."""

import re

from collab.format.kinds import KINDS
from collab.format.record import Record
from collab.format.text import unescape

_KEYS = "|".join(sorted({each.key for kind in KINDS for each in kind.table.by_name.values()}))
_LABELS = "|".join(sorted({each.label for kind in KINDS for each in kind.labels.values()}))
# What every record says, and so tells none apart: our own keys and labels, and a history line up to its note.
_FRAME = re.compile(
    rf"\n(?:- (?:[0-9]{{4}}-\S+ @[^:\n]*|(?:status|lease until|claimed in): .*|(?:{_KEYS}):)|\*\*(?:{_LABELS})\*\*)"
)


def searchable_text(record: Record) -> str:
    """The heading is its first line."""
    # Without the dot after the ID, most records are ASCII, which folds many times faster.
    return unescape(_FRAME.sub("\n", record.raw.replace(" · ".encode(), b" ", 1).decode()))
