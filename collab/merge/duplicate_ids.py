"""Finding the two sides again of a squash or a rebase, which leaves no merge commit and may double an ID."""

from collab.format.document import Layout
from collab.format.record import Block, Record
from collab.format.rewrite import spliced
from collab.model.ledger import Ledger
from collab.model.references import links_of, relinked


def split_into_sides(ledger: Ledger, earlier: Ledger) -> tuple[bytes, bytes, bytes]:
    """A base, ours and theirs, whose merge is `ledger` with an ID for each record.

    Of the records that share an ID, and of the links to it, ours has those that `earlier` had, and theirs the rest.
    """
    doubled = ledger.duplicates
    old = {record.uid: record for record in earlier.records.values()}

    def links(record: Record | None) -> set[str]:
        return {ledger.key(ref) for _, ref, _ in links_of(record)} & doubled if record else set()

    def version(block: Block, side: str) -> Block | None:
        if not isinstance(block, Record) or not (block.key in doubled or links(block)):
            return block
        if block.key in doubled and side != ("ours" if block.uid in old else "theirs"):
            return None
        known = links(old.get(block.uid))
        dropped = links(block) - {"base": set(), "ours": known, "theirs": links(block) - known}[side]
        spelling = {ref: "" for _, ref, _ in links_of(block) if ledger.key(ref) in dropped}
        return spliced(block, relinked(type(block), vars(block), spelling))

    def text(side: str) -> bytes:
        lead, blocks, gaps = ledger.document.layout
        kept = [(new, gap) for block, gap in zip(blocks, gaps, strict=True) if (new := version(block, side))]
        return Layout(lead, [block for block, _ in kept], [gap for _, gap in kept]).to_bytes()

    return text("base"), text("ours"), text("theirs")
