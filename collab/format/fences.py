"""Code fences and HTML comments: stretches of Markdown in which nothing is structure."""

from collab.format.formatter_comments import CLOSING_LINES
from collab.format.text import ADDED
from collab.text.patterns import lazy_pattern

OPENER = rb"`{3,}+(?![^\n]*`)|~{3,}+|<!--"


def opaque_end(data: bytes, opener: bytes, start: int) -> int:
    """Where the stretch that `opener` began, just before `start`, ends; -1 if it never does."""
    if opener == b"<!--":
        end = data.find(b"-->", start - 2)
        while end >= 0 and data.endswith(_OUR_COMMENTS, start, end + 3):
            end = data.find(b"-->", end + 3)
        return end if end < 0 else end + 3
    closers = _BACKTICKS if opener.startswith(b"`") else _TILDES
    return next((found.end(1) for found in closers.finditer(data, start) if len(found[1]) >= len(opener)), -1)


_OUR_COMMENTS = tuple(comment.encode() for comment in (ADDED, *CLOSING_LINES))
"""They do not close a comment that a person opened."""
_BACKTICKS = lazy_pattern(rb"\n {0,3}(`{3,}+)[ \t]*+(?=\r?\n|\Z)")
_TILDES = lazy_pattern(rb"\n {0,3}(~{3,}+)[ \t]*+(?=\r?\n|\Z)")
