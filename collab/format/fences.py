"""Code fences and HTML comments in a ledger: stretches of Markdown in which nothing is structure.

A ledger is too large to follow line by line, as `FenceTracker` does, so this jumps to the end of each stretch.
"""

import re

from collab.format.formatter_comments import CLOSING_LINES
from collab.format.text import ADDED

OPENER = rb"`{3,}+(?![^\n]*`)|~{3,}+|<!--"

_CLOSING_FENCE = rb"\n {0,3}(`{3,}+|~{3,}+)[ \t]*+(?=\r?\n|\Z)"
_COLLAB_COMMENTS = tuple(comment.encode() for comment in (ADDED, *CLOSING_LINES))
"""The comments that Collab writes. They do not close a comment that a person opened."""


def fence_or_comment_end(data: bytes, opener: bytes, start: int) -> int:
    """Return the end of the fence or comment whose `opener` ends at `start`, or -1 if it is never closed."""
    if opener == b"<!--":
        end = data.find(b"-->", start - 2)
        while end >= 0 and data.endswith(_COLLAB_COMMENTS, start, end + 3):
            end = data.find(b"-->", end + 3)
        return end if end < 0 else end + 3
    for fence in re.compile(_CLOSING_FENCE).finditer(data, start):
        if fence[1].startswith(opener):
            return fence.end(1)
    return -1
