"""Remembering where a deleted record was in the file, so that an undo can put it back there."""

from itertools import pairwise

from collab.format.document import section_of
from collab.format.events import Deleted
from collab.format.ids import number_of, prefix_of
from collab.format.record import Block, Record
from collab.format.relocating import inserted_below
from collab.model.draft import Draft
from collab.model.ledger import Ledger
from collab.model.phrases import headline


def position_for_tombstone(ledger: Ledger, record: Record) -> str:
    """Return the name of the block above the record, or an empty string if the record is in order of ID."""
    blocks = ledger.document.layout.blocks
    above = next((each for each, below in pairwise(blocks) if _name(below) == record.id), None)
    return "" if above is None or above is _usually_above(blocks, record) else _name(above)


def put_back(ledger: Draft, record: Record, tombstone: Deleted | None) -> Record:
    """Add a deleted record at its old position. If the block above it is gone, place it in order of ID."""
    now = ledger.commit()
    blocks = now.document.layout.blocks
    named = tombstone.below if tombstone else ""
    above = next((each for each in blocks if named and _name(each) == named), None) or _usually_above(blocks, record)
    if above is None:
        return ledger.put(record)
    result = Ledger.parse(inserted_below(now.document, above, record), now)
    if type(result.records.get(record.key)) is not type(record):  # The place is now in a fence, or another section.
        return ledger.put(record)
    ledger.replace_with(result)
    return ledger.records[record.key]


def _usually_above(blocks: list[Block], record: Record) -> Block | None:
    """Return the record with the next lower ID, or else the heading of the section for its kind."""
    prefix, rank = prefix_of(record.key), (number_of(record.key), record.key)
    same_prefix = (each for each in blocks if isinstance(each, Record) and each.key.startswith(f"{prefix}-"))
    if lower := {own: each for each in same_prefix if (own := (number_of(each.key), each.key)) < rank}:
        return lower[max(lower)]
    return next((each for each in blocks if section_of(each) == record.section.lower()), None)


def _name(block: Block) -> str:
    if isinstance(block, Record) and block.id:
        return block.id
    return headline(block.first_line.strip("# \r"), 60)
