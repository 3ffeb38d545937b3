"""The check that ends a merge: whatever a side added, and no rule has found a place for, goes into a history.

The rules know values, and people type more than values. So nothing here depends on what a rule has done.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from collab.format import skim
from collab.format.history import Entry
from collab.format.record import Block, Record
from collab.format.text import unescape
from collab.merge.context import MergeContext
from collab.merge.status_and_claim import STATUS_AND_CLAIM_FIELDS, STATUS_EVENTS

_WORD = re.compile(r"0*([^\W_]+|[^\s\x00-\xff])")


def find_unmerged_text(
    base: bytes, sides: Sequence[Block | None], merged: bytes, replaced_ids: Collection[str] = ()
) -> str:
    """The lines that a side added to `base`, or that no side removed, and of which `merged` lacks a word.

    `respelt` are IDs that the merge has replaced.
    """
    changed = [side for side in sides if side and side.raw not in (base, merged)]
    if not changed:
        return ""
    old, new = set(base.split(b"\n")), set(merged.split(b"\n"))
    removed = old - old.intersection(*(side.raw.split(b"\n") if side else () for side in sides))
    found: list[bytes] = []
    for side in changed:
        lines = side.raw.split(b"\n")
        missing = [line for line in lines if not (line in new or line in removed or skim.is_routine_line(line))]
        # A word counts where the merge has put it, or if it is left from a line that this one replaced.
        known = _words(_text(b"\n".join((new - old) | old.difference(lines))), *replaced_ids) if missing else set()
        missing = [line for line in missing if not _words(_text(line)) <= known]
        if missing and isinstance(side, Record):
            known |= _words(*(item.key for _, _, item in side.field_lines if item.field and item.text))
            told = set(_bookkeeping(side, lines))
            missing = [line for line in missing if line not in told and not _words(_text(line)) <= known]
        found += missing
    return "\n".join(map(_text, dict.fromkeys(found))).strip()


def entries_to_keep(text: str, id: str, history: Iterable[Entry], context: MergeContext) -> list[Entry]:
    """The line that adds the remains to a history, unless it has them from an earlier merge."""
    if not text or any(entry.note == text for entry in history):
        return []
    return [context.overrule(id, "text", "the other side's", text)]


def _text(line: bytes) -> str:
    return unescape(line.decode()).rstrip()


def _words(*texts: str) -> set[str]:
    return set(_WORD.findall(" ".join(texts).lower()))


def _bookkeeping(record: Record, lines: list[bytes]) -> Iterator[bytes]:
    """The lines of a status and a claim that say no more than the record's history does."""
    signers = {entry.by for entry in record.history}
    moved = any(isinstance(entry, STATUS_EVENTS) for entry in record.history)
    told = {
        "status": moved or record.status == type(record).status,
        "claimed_by": record.claimed_by in signers,
        "claimed_in": record.claimed_by in signers and (record.claimed_in or "").count(" ") < 2,
        "returns_to": getattr(record, "returns_to", None) in signers,
    }
    for start, end, item in () if record.faults else record.field_lines:
        if (
            item.field
            and item.field.name in STATUS_AND_CLAIM_FIELDS
            and end == start + 1
            and told.get(item.field.name, moved)
        ):
            yield lines[start]
