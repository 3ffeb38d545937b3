"""Undoing what a Markdown formatter did to the front matter, and keeping formatters off the file."""

from typing import NamedTuple

from collab.format.document import Document
from collab.format.formatter_comments import with_formatter_comments


class Repaired(NamedTuple):
    """The file after each of the two steps of the repair."""

    restored: bytes
    """The file with its front matter as it was before a formatter turned it into a heading."""
    guarded: bytes
    """The restored file with the comments that keep formatters away."""


def repaired(document: Document) -> Repaired:
    """Repair the file. One that has no front matter, or nothing but front matter, stays as it is."""
    lead, blocks, gaps = document.layout
    if not document.front.raw or len(blocks) == 1:
        return Repaired(document.data, document.data)
    head = lead + document.front.restored().raw + gaps[0]
    restored = head + document.data[len(lead + document.front.raw + gaps[0]) :]
    return Repaired(
        restored, restored if document.scan.unclosed else with_formatter_comments(restored, len(head), document.newline)
    )
