"""Checking that a redaction changes only free text, and working out which texts another clone has redacted."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from collab.format.events import Edited, Redacted, Undid
from collab.format.record import Record
from collab.format.text import unescape
from collab.model.ledger import Ledger, changes_between
from collab.model.redactions import MIN_REDACTED_LENGTH, Redactions
from collab.model.references import links_of
from collab.text.secret_shapes import MASK

_FIELD_NAME = re.compile(rb"(?m)^[-*+] +([A-Za-z][\w -]*):")


class _Comparison(NamedTuple):
    before: bytes
    after: bytes
    edited: bool
    """Whether the text was also edited, so that not every difference comes from a redaction."""


def can_be_redacted(line: str) -> bool:
    """Whether the line is long enough to redact, and cannot be confused with the mask."""
    return len(line) >= MIN_REDACTED_LENGTH and MASK not in line and line not in MASK


def has_same_structure(before: Ledger, after: Ledger) -> bool:
    """Whether only free text differs: no ID, field name, status, link, name, setting or history stamp."""
    if _project_structure(before) != _project_structure(after):
        return False
    return all(
        old and new and _record_structure(old) == _record_structure(new) for old, new in changes_between(before, after)
    )


def has_new_redaction(commit: Ledger, known: Sequence[Ledger]) -> bool:
    """Whether the commit has a `redacted` line that none of the known versions has."""
    return all(_redaction_events(commit) - _redaction_events(each) for each in known)


def redacted_since(older: Sequence[Ledger | None], newer: Sequence[Ledger | None]) -> list[str]:
    """Return the texts that older files have where the newer ones have the mask, and that no newer file contains."""
    newer_files = b"".join(each.to_bytes() for each in newer if each)
    return [text for old in older for new in newer if old and new for text in redacted_between(old, new, newer_files)]


def redacted_between(old: Ledger, new: Ledger, newer_files: bytes) -> list[str]:
    guesses = {
        guess: None
        for before, after, edited in _texts_to_compare(old, new)
        for guess in _guess_masked_texts(before, after, edited)
    }
    texts = [each for each in guesses if can_be_redacted(each)]
    still_there = unescape(newer_files.decode(errors="replace")) if texts else ""
    texts = [each for each in texts if each not in still_there]
    if not texts:
        return []
    cleaned = Ledger.parse(Redactions().including(texts).clean(old.to_bytes()), old)
    return texts if has_same_structure(old, cleaned) else []


def _redaction_events(ledger: Ledger) -> Counter[object]:
    return Counter((each.at, each.by) for each in ledger.events if isinstance(each, Redacted))


def _project_structure(ledger: Ledger) -> object:
    events = [each.identity for each in ledger.events]
    agents = {name: (agent.type, agent.roles, agent.status) for name, agent in ledger.agents.items()}
    settings = ledger.settings._replace(project=""), re.findall(rb"(?m)^[\w -]+:", ledger.front.raw)
    sections = len(ledger.document.damage), len(ledger.unnamed), len(ledger.agent_tables), len(ledger.project_histories)
    headings = re.findall(rb"(?m)^#+ ", ledger.to_bytes())
    return sections, headings, list(ledger.records), list(ledger.tombstones), events, agents, settings


def _record_structure(record: Record) -> object:
    stamps = [each.identity for each in record.history]
    gates = [
        getattr(record, name, None) for name in ("needs_approval", "approved_by", "lease", "claimed_by", "assigned_to")
    ]
    field_names = _FIELD_NAME.findall(b"".join(record.raw.replace(b"\r\n", b"\n").split(b"\n\n")[:2]) + b"\n")
    identity = record.id, record.kind, record.uid, record.status
    counts = len(record.faults), len(getattr(record, "criteria", ()))
    return identity, counts, list(links_of(record)), stamps, gates, field_names


def _texts_to_compare(old: Ledger, new: Ledger) -> Iterator[_Comparison]:
    """Yield each record that now has the mask, and then all the text outside the records."""
    earlier = {record.uid: record for record in old.records.values()}
    for record in new.records.values():
        if MASK.encode() in record.raw and (before := earlier.get(record.uid)):
            later = record.history[len(before.history) :]
            yield _Comparison(before.raw, record.raw, edited=any(isinstance(each, (Edited, Undid)) for each in later))
    yield _Comparison(_text_outside_records(old), _text_outside_records(new), edited=False)


def _text_outside_records(ledger: Ledger) -> bytes:
    blocks = (block.raw for block in ledger.document.layout.blocks if not isinstance(block, Record))
    return b"\n".join([ledger.front.raw, *blocks])


def _guess_masked_texts(before: bytes, after: bytes, edited: bool) -> Iterator[str]:
    """Yield the texts in `before` that the masks in `after` seem to have replaced.

    A line that is only the mask could have been any line, so it is matched by its position.
    """
    old, new = (unescape(text.decode(errors="replace")).replace("\r\n", "\n").split("\n") for text in (before, after))
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "replace":
            continue
        removed = old[old_start:old_end]
        for place, line in enumerate(new[new_start:new_end]):
            if MASK not in line:
                continue
            is_only_mask = not any(map(str.isalnum, line.replace(MASK, "")))
            if is_only_mask and edited and ">" not in line:
                continue
            candidates = removed[place : place + 1] if is_only_mask else removed
            for candidate in candidates:
                if texts := _in_place_of_masks(candidate, line):
                    yield from texts
                    break


def _in_place_of_masks(old: str, new: str) -> list[str]:
    """Return the texts which, when masked in the old line, give the new one. The list is empty if there are none."""
    first, *parts = new.split(MASK)
    if not (old.startswith(first) and old.endswith(parts[-1])):
        return []
    texts, at = [], len(first)
    for part in parts[:-1]:
        end = old.find(part, at + MIN_REDACTED_LENGTH)
        if end < 0:
            return []
        texts.append(old[at:end])
        at = end + len(part)
    texts.append(old[at : len(old) - len(parts[-1])])
    texts = [each for each in texts if can_be_redacted(each) and each == each.strip()]
    return texts if texts and Redactions().including(texts).clean_text(old) == new else []
