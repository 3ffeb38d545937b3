"""A quick search for the places where a note may mention somebody.

A name is indexed under a label, which is its first word in lower case.
"""

import re
from collections.abc import Container, Iterator

from collab.format.ids import key_of
from collab.format.record import HEADING, Record

_LINE_START = rb"\n- .{10}T.{8}Z "
"""Matches a history line up to its author."""
_POSSIBLE_MENTION = (
    rb"@(?<!%(start)b@)(?<!\n- assigned to: @)(?<!\n- claimed by: @)(?<!\n\| @)"
    rb"(?<!%(start)b@collab returned to @)(?<!%(start)b@collab expired lease of @)"
    rb"([A-Za-z0-9_]+|[\x80-\xff])" % {b"start": _LINE_START}
)
"""Matches the start of a name, except where Collab itself writes one, so that most notes need not be parsed.

Each exception is matched from the start of its line, where a note never is, so no wording can hide a mention.
"""


def mention_labels(within: Record | str) -> list[bytes]:
    """Return the labels of the names that a record may mention, or the label of one name."""
    data = within.encode() if isinstance(within, str) else within.raw
    return list(map(_label, re.findall(_POSSIBLE_MENTION, data)))


def keys_by_mention(data: bytes, keys: Container[str]) -> dict[bytes, frozenset[str]]:
    """Return the keys of the records that may mention each label.

    One search of the whole file is several times faster than a search of each record.
    """
    found: dict[bytes, set[str]] = {}
    key, searched = "", 0
    for mention in re.finditer(_POSSIBLE_MENTION, data):
        key = next(_keys_above(keys, data, searched, mention.start()), key)
        searched = mention.start()
        found.setdefault(_label(mention[1]), set()).add(key)
    return {label: frozenset(each) for label, each in found.items()}


def _label(start: bytes) -> bytes:
    """Return a name's label. All names that start with a non-ASCII letter share one, as its bytes vary with case."""
    return start.lower() if start.isascii() else b""


def _keys_above(keys: Container[str], data: bytes, start: int, end: int) -> Iterator[str]:
    """Yield the keys of the records whose headings begin in this stretch of the file, the last one first."""
    while (end := data.rfind(b"### ", start, end)) >= 0:
        heading = re.match(HEADING, data[end : end + 120].decode(errors="ignore"))
        starts_line = not data[max(0, end - 4) : end].rpartition(b"\n")[2].strip()
        if starts_line and heading and heading["id"] and key_of(heading["id"]) in keys:
            yield key_of(heading["id"])
