"""Markdown as people type it, made into the Markdown that they meant. Code is left alone."""

import re
from collections.abc import Iterator

from collab.text.markdown import FenceTracker, fence_in, split_front_matter, table_cells

_MAX_FRONT_MATTER_LINES = 200
_YAML_KEY = re.compile(r"[\w-]+:")
_TIGHT_HEADING = re.compile(r"^(#{2,6})(?=[^#\s])")
_ODD_BULLET = re.compile(r"^([ \t]*+)(?:[•◦▪–][ \t]+|[・●][ \t\u3000]*|[-*](?=\[[ xX]?\])|(?=[☐☒]|\[[ xX]\] ))")
_ODD_BOX = re.compile(r"^([ \t]*+[-*+] +)([☐☒])")
_BULLET = re.compile(r"[ \t]*+(?:[-*+]|\d+[.)])[ \t]")
_BOLD_LEAD = re.compile(r"(?:[^\w\s*|>#+-]{1,3} ?)?\*\*[^*]{1,120}(?::\*\*|\*\*:|\*\*\s*$)")
_TABLE_RULE = re.compile(r"\|(?: *:?-+:? *\|)+\s*$")


def as_markdown(text: str) -> str:
    """Fix the bullets of word processors, captions that lack a blank line, and tables with uneven rows."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return "\n".join(_fixed_lines(_without_front_matter(text + "\n").split("\n")))


def _without_front_matter(text: str) -> str:
    """A document may also open with a horizontal rule, so only a short block that starts with a key counts."""
    front, body, _ = split_front_matter(text)
    if front and _YAML_KEY.match(front) and front.count("\n") <= _MAX_FRONT_MATTER_LINES:
        return body
    return text


def _fixed_lines(lines: list[str]) -> Iterator[str]:
    fences = FenceTracker()
    columns = 0  # The width of the current table, or 0 outside one.
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if fences.advance(fence_in(line.rstrip())):
            yield line
        elif line.startswith("|") and _TABLE_RULE.match(following):
            columns = len(table_cells(line))
            yield from ("", line)
        elif line.startswith("|") and columns:
            yield _with_columns(line, columns)
        else:
            if columns:
                yield ""
            columns = 0
            line = _with_standard_marks(line)
            if _is_caption(line, following):
                yield ""
            yield line


def _with_columns(row: str, columns: int) -> str:
    """One row with too few or too many cells would turn the whole table into a paragraph."""
    cells = (table_cells(row) + [""] * columns)[:columns]
    blank = "-" if _TABLE_RULE.match(row) else " "
    return f"|{'|'.join(cell or blank for cell in cells)}|"


def _with_standard_marks(line: str) -> str:
    line = _TIGHT_HEADING.sub(r"\1 ", line)
    line = _ODD_BULLET.sub(r"\1- ", line)
    return _ODD_BOX.sub(lambda found: found[1] + ("[ ] " if found[2] == "☐" else "[x] "), line)


def _is_caption(line: str, following: str) -> bool:
    """Whether it starts with a bold label, or is a short line that introduces a list."""
    if _BOLD_LEAD.match(line):
        return True
    ends_in_colon = line.rstrip().endswith((":", "："))
    return line[:1].isalpha() and ends_in_colon and len(line) <= 60 and bool(_BULLET.match(following))
