"""The notes that name an agent or a person, as in `ask @codex about this`."""

import re
from collections.abc import Iterator, Sequence

from collab.format.ids import key_of
from collab.format.record import HEADING, Record
from collab.format.values import NAME_PATTERN
from collab.model.ledger import Change, Ledger, View

_MENTIONS = rf"(?<![\w.+/-])@{NAME_PATTERN}(?:/@{NAME_PATTERN})*(?![\w/])"
"""One name, or several as in `@ann/@bob`. An address or a package such as `@types/node` is none."""
_LINE_START = rb"\n- .{10}T.{8}Z "
"""A history line up to its signer."""
_POSSIBLE_MENTION = (
    rb"@(?<!%(start)b@)(?<!\n- assigned to: @)(?<!\n- claimed by: @)(?<!\n\| @)"
    rb"(?<!%(start)b@collab returned to @)(?<!%(start)b@collab expired lease of @)"
    rb"([A-Za-z0-9_]+|[\x80-\xff])" % {b"start": _LINE_START}
)
"""The start of a name, except where Collab itself writes one. It spares most records the reading of their notes.

Each exception is matched from the start of its line, where a note never is, so no wording can hide a mention.
"""

_Keys = dict[bytes, frozenset[str]]


def is_mentioned(name: str, note: str) -> bool:
    return any(name in found.lower().split("/") for found in re.findall(_MENTIONS, note))


def may_mention(ledger: Ledger, name: str) -> list[Record]:
    """The records in which a note may name somebody."""
    start = re.match(_POSSIBLE_MENTION, name.encode())
    keys = _by_name(ledger).get(_label(start[1]), ()) if start else ()
    return [ledger.records[key] for key in sorted(keys) if key in ledger.records]


def _label(start: bytes) -> bytes:
    """A letter beyond ASCII has other bytes in upper case, so all such names share a label."""
    return start.lower() if start.isascii() else b""


def _search_file(ledger: Ledger) -> _Keys:
    """One search of the file is several times faster than one of each record."""
    data = ledger.to_bytes()
    found: dict[bytes, set[str]] = {}
    key, searched = "", 0
    for mention in re.finditer(_POSSIBLE_MENTION, data):
        key = next(_keys_above(ledger, data, searched, mention.start()), key)
        searched = mention.start()
        found.setdefault(_label(mention[1]), set()).add(key)
    return {label: frozenset(keys) for label, keys in found.items()}


def _keys_above(ledger: Ledger, data: bytes, start: int, end: int) -> Iterator[str]:
    """The records whose headings begin in this stretch of the file, the last one first."""
    while (end := data.rfind(b"### ", start, end)) >= 0:
        heading = re.match(HEADING, data[end : end + 120].decode(errors="ignore"))
        starts_line = not data[max(0, end - 4) : end].rpartition(b"\n")[2].strip()
        if starts_line and heading and heading["id"] and key_of(heading["id"]) in ledger.records:
            yield key_of(heading["id"])


def _search_changes(_: Ledger, known: _Keys, changes: Sequence[Change]) -> _Keys:
    added: _Keys = {}
    for record in filter(None, (change.after for change in changes)):
        for label in map(_label, re.findall(_POSSIBLE_MENTION, record.raw)):
            keys = added.get(label) or known.get(label, frozenset())
            if record.key not in keys:
                added[label] = keys | {record.key}
    return known | added if added else known


_by_name = View(_search_file, _search_changes)
