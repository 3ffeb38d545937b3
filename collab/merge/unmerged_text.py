"""The last step of a merge: text that a side added and the result lacks is preserved in a history line.

The merge rules deal in values, but people type more than values. So this check compares words, and does not depend
on what any rule did.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from collab.format import skim
from collab.format.event_forms import StatusEvent
from collab.format.history import Entry
from collab.format.record import Block, Record
from collab.format.text import unescape
from collab.merge.context import MergeContext
from collab.merge.status_and_claim import STATUS_AND_CLAIM_FIELDS

_WORD = re.compile(r"0*([^\W_]+|[^\s\x00-\xff])")


def find_unmerged_text(
    base: bytes, sides: Sequence[Block | None], merged: bytes, replaced_ids: Collection[str] = ()
) -> str:
    """Return the sides' lines that have a word which `merged` lacks, apart from lines that a side removed.

    `replaced_ids` are IDs that the merge has renumbered, and so are not expected in the result.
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
        # A word is accounted for if it is in a new line of the result, or in a base line that this side replaced.
        known = _words(_text(b"\n".join((new - old) | old.difference(lines))), *replaced_ids) if missing else set()
        missing = [line for line in missing if not _words(_text(line)) <= known]
        if missing and isinstance(side, Record):
            known |= _words(*(item.key for _, _, item in side.field_lines if item.field and item.text))
            redundant = set(_redundant_lines(side, lines))
            missing = [line for line in missing if line not in redundant and not _words(_text(line)) <= known]
        found += missing
    return "\n".join(map(_text, dict.fromkeys(found))).strip()


def entries_to_keep(text: str, id: str, history: Iterable[Entry], context: MergeContext) -> list[Entry]:
    """Return the history line that preserves `text`, or nothing if it is empty or an earlier merge preserved it."""
    if not text or any(entry.note == text for entry in history):
        return []
    return [context.overrule(id, "text", "the other side's", text)]


def _text(line: bytes) -> str:
    return unescape(line.decode()).rstrip()


def _words(*texts: str) -> set[str]:
    return set(_WORD.findall(" ".join(texts).lower()))


def _redundant_lines(record: Record, lines: list[bytes]) -> Iterator[bytes]:
    """Yield the status and claim lines that say no more than the record's history does."""
    if record.faults:
        return
    signers = {entry.by for entry in record.history}
    has_status_event = any(isinstance(entry, StatusEvent) for entry in record.history)
    is_in_history = {
        "status": has_status_event or record.status == type(record).status,
        "claimed_by": record.claimed_by in signers,
        "claimed_in": record.claimed_by in signers and (record.claimed_in or "").count(" ") < 2,
        "returns_to": getattr(record, "returns_to", None) in signers,
    }
    for start, end, item in record.field_lines:
        if (
            item.field
            and item.field.name in STATUS_AND_CLAIM_FIELDS
            and end == start + 1
            and is_in_history.get(item.field.name, has_status_event)
        ):
            yield lines[start]
