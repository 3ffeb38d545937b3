"""Moving a record's text to another file, to another version, or back to where it was."""

from typing import TypeVar

from collab.format.document import Document
from collab.format.record import Block, Record
from collab.format.rewrite import history_end

R = TypeVar("R", bound=Record)


def prose_below(record: Record) -> Block:
    """Return what a person typed below the record's history. It stays in the file if the record is removed."""
    return Block(record.raw[history_end(record) :].lstrip(b"\r\n"))


def for_document(record: R, document: Document) -> R:
    """Return the record with that file's line ends, and without the prose below it."""
    raw = record.raw[: history_end(record)].replace(b"\r\n", b"\n")
    return record.reread(raw.replace(b"\n", document.newline))


def with_line_ends_of(record: R, model: Block | Document) -> R:
    """Return the record with the line ends of `model`. Git or an editor may have converted the file meanwhile."""
    if b"\r\n" not in (model.raw if isinstance(model, Block) else model.newline):
        return record.reread(record.raw.replace(b"\r\n", b"\n"))
    return record if b"\r\n" in record.raw else record.reread(record.raw.replace(b"\n", b"\r\n"))


def inserted_below(document: Document, above: Block, record: Record) -> bytes:
    """Return the file with a deleted record put back below the block `above`."""
    lead, blocks, gaps = document.layout
    data = document.data
    # Prose below the record was not deleted with it, and is now at the end of the block above.
    prose = prose_below(record).raw
    stayed = bool(prose) and above.raw.endswith(prose)
    text = record.raw[: history_end(record)] if prose and prose in data else record.raw
    place = blocks.index(above)
    at = len(lead) + sum(len(block.raw) for block in blocks[:place]) + sum(map(len, gaps[:place]))
    at += len(above.raw.removesuffix(prose).rstrip(b"\r\n") if stayed else above.raw)
    return data[:at] + document.newline * 2 + text + data[at:]
