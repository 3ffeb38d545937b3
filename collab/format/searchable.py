"""The words of a record that a search looks at."""

import re

from collab.format.kinds import KINDS
from collab.format.record import Record
from collab.format.text import unescape

_KEYS = "|".join(sorted({each.key for kind in KINDS for each in kind.table.by_name.values()}))
_LABELS = "|".join(sorted({each.label for kind in KINDS for each in kind.labels.values()}))
# Text that every record has, and that is useless in a search: Collab's keys and labels, and history lines' starts.
_BOILERPLATE = re.compile(
    rf"\n(?:- (?:[0-9]{{4}}-\S+ @[^:\n]*|(?:status|lease until|claimed in): .*|(?:{_KEYS}):)|\*\*(?:{_LABELS})\*\*)"
)


def searchable_text(record: Record) -> str:
    """Return the record's text without boilerplate. Its first line is the heading."""
    # Without the dot after the ID, most records are ASCII, which is case-folded many times faster.
    return unescape(_BOILERPLATE.sub("\n", record.raw.replace(" · ".encode(), b" ", 1).decode()))
