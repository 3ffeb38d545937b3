"""The notes that name an agent or a person, as in `ask @codex about this`."""

import re
from collections.abc import Sequence

from collab.format.mention_search import keys_by_mention, mention_labels
from collab.format.record import Record
from collab.format.values import NAME_PATTERN
from collab.model.ledger import Change, Ledger, View

_MENTIONS = rf"(?<![\w.+/-])@{NAME_PATTERN}(?:/@{NAME_PATTERN})*(?![\w/])"
"""Matches one name, or several as in `@ann/@bob`, but no email address and no package such as `@types/node`."""
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Thai, Japanese, Chinese and Korean letters, which can stand next to a name without a space."""
_BREAKS = rf"\.{{2,}}|-{{2,}}|(?<=[{_UNSPACED}])(?=@)|(?<=[a-z0-9])(?=[{_UNSPACED}])"
"""Matches what sets a name apart as a space does."""

_Keys = dict[bytes, frozenset[str]]


def is_mentioned(name: str, note: str) -> bool:
    note = note.lower()
    # A name can itself contain a break, so the note is searched as written too.
    readings = f"{note}\n{re.sub(_BREAKS, ' ', note)}"
    return any(name in found.split("/") for found in re.findall(_MENTIONS, readings))


def may_mention(ledger: Ledger, name: str) -> list[Record]:
    """Return the records whose notes may mention this name. It is a quick filter, which `is_mentioned` confirms."""
    keys = (key for label in mention_labels(name) for key in _by_name(ledger).get(label, ()))
    return [ledger.records[key] for key in sorted(keys) if key in ledger.records]


def _search_file(ledger: Ledger) -> _Keys:
    return keys_by_mention(ledger.to_bytes(), ledger.records)


def _search_changes(_: Ledger, known: _Keys, changes: Sequence[Change]) -> _Keys:
    added: _Keys = {}
    for record in filter(None, (change.after for change in changes)):
        for label in mention_labels(record):
            keys = added.get(label) or known.get(label, frozenset())
            if record.key not in keys:
                added[label] = keys | {record.key}
    return known | added if added else known


_by_name = View(_search_file, _search_changes)
