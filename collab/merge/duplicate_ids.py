"""Reconstructing the two sides of a squash or a rebase that left two records with one ID.

Neither leaves a merge commit from which the sides could be read.
"""

from collab.format.document import Layout
from collab.format.record import Block, Record
from collab.format.rewrite import spliced
from collab.model.ledger import Ledger
from collab.model.references import links_of, relinked


def split_into_sides(ledger: Ledger, earlier: Ledger) -> tuple[bytes, bytes, bytes]:
    """Return the texts of a base, ours and theirs, whose merge is `ledger` with a distinct ID for each record.

    Ours gets the duplicate records that `earlier` had, and the links to them that it had. Theirs gets the rest.
    """
    duplicated = ledger.duplicates
    old = {record.uid: record for record in earlier.records.values()}

    def links_to_duplicates(record: Record | None) -> set[str]:
        return {ledger.key(ref) for _, ref, _ in links_of(record)} & duplicated if record else set()

    def version(block: Block, side: str) -> Block | None:
        if not isinstance(block, Record) or not (block.key in duplicated or links_to_duplicates(block)):
            return block
        if block.key in duplicated and side != ("ours" if block.uid in old else "theirs"):
            return None
        known = links_to_duplicates(old.get(block.uid))
        links = links_to_duplicates(block)
        kept_by_side = {"base": set(), "ours": known, "theirs": links - known}
        dropped = links - kept_by_side[side]
        removals = {ref: "" for _, ref, _ in links_of(block) if ledger.key(ref) in dropped}
        return spliced(block, relinked(type(block), vars(block), removals))

    def text(side: str) -> bytes:
        lead, blocks, gaps = ledger.document.layout
        kept = [(new, gap) for block, gap in zip(blocks, gaps, strict=True) if (new := version(block, side))]
        return Layout(lead, [block for block, _ in kept], [gap for _, gap in kept]).to_bytes()

    return text("base"), text("ours"), text("theirs")
