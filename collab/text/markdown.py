"""The Markdown syntax that several readers share: code fences, table rows and front matter."""

import re
from typing import NamedTuple

FRONT_MATTER = r"---[ \t]*\r?\n((?s:.*?)\n)??(?:---|\.\.\.)[ \t]*(?=\r?\n|\Z)"
"""Matches from the opening `---` to the end of the closing line. The group is the YAML between them."""

_UNESCAPED_BAR = r"(?<!\\)\|"


class Fence(NamedTuple):
    """A line that can open or close a block of code, such as "```python"."""

    indent: int
    marks: str
    """The backticks or tildes."""
    info: str
    """The rest of the line."""


def fence_in(line: str) -> Fence | None:
    content = line.lstrip(" \t")
    if not content.startswith(("```", "~~~")):
        return None
    info = content.lstrip(content[0])
    if content[0] == "`" and "`" in info:  # It is a code span.
        return None
    return Fence(len(line) - len(content), content.removesuffix(info), info)


def plain_fence_in(line: str) -> Fence | None:
    """Like `fence_in`, except that tildes followed by a backtick are no fence: Markdown readers differ about those."""
    fence = fence_in(line)
    return fence if fence and "`" not in fence.info else None


class FenceTracker:
    """Follows a text line by line, and knows whether a block of code is open."""

    def __init__(self) -> None:
        self._opening: Fence | None = None

    @property
    def is_open(self) -> bool:
        return self._opening is not None

    def advance(self, fence: Fence | None) -> bool:
        """Take the next line's fence, if it has one. Returns whether the line is code, as both fence lines are."""
        if self._opening is None:
            self._opening = fence
            return fence is not None
        if fence and _closes(fence, self._opening):
            self._opening = None
        return True


def _closes(fence: Fence, opening: Fence) -> bool:
    is_long_enough = fence.marks.startswith(opening.marks)
    is_bare = not fence.info.strip(" \t")
    return is_long_enough and is_bare and fence.indent <= opening.indent + 3


def table_cells(row: str) -> list[str]:
    """The cells of a table's row as they were typed, with their padding and with `\\|` for a bar inside one."""
    cells = re.split(_UNESCAPED_BAR, row.strip().removeprefix("|"))
    has_closing_bar = len(cells) > 1 and not cells[-1]
    return cells[:-1] if has_closing_bar else cells


class SplitText(NamedTuple):
    front_matter: str | None
    """The YAML, without the lines around it. None if the text has no front matter."""
    body: str
    body_line: int
    """The number of the body's first line."""


def split_front_matter(text: str) -> SplitText:
    """Split a text into its front matter and its body. Blank lines may come before the front matter."""
    found = re.match(rf"\s*{FRONT_MATTER}(?:\r?\n)?", text)
    if not found:
        return SplitText(None, text, 1)
    return SplitText(found[1] or "", text[found.end() :], found[0].count("\n") + 1)
