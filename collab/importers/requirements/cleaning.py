"""Markdown as people type it, made into the Markdown that they meant. Code is left alone."""

import re
from collections.abc import Iterator

_FRONT_MATTER = re.compile(r"\A\s*+---[ \t]*\n(?=[\w-]+:)(?:.*\n){1,200}?---[ \t]*\n")
_FENCE = re.compile(r"[ \t]*+(`{3,}+(?![^`]*`)|~{3,}+)(.*)")
_TIGHT_HEADING = re.compile(r"^(#{2,6})(?=[^#\s])")
_ODD_BULLET = re.compile(r"^([ \t]*+)(?:[•◦▪–][ \t]+|[・●][ \t\u3000]*|[-*](?=\[[ xX]?\])|(?=[☐☒]|\[[ xX]\] ))")
_ODD_BOX = re.compile(r"^([ \t]*+[-*+] +)([☐☒])")
_BULLET = re.compile(r"[ \t]*+(?:[-*+]|\d+[.)])[ \t]")
_BOLD_LEAD = re.compile(r"(?:[^\w\s*|>#+-]{1,3} ?)?\*\*[^*]{1,120}(?::\*\*|\*\*:|\*\*\s*$)")
_TABLE_RULE = re.compile(r"\|(?: *:?-+:? *\|)+\s*$")
_CELL_EDGE = re.compile(r"(?<!\\)\|")


def as_markdown(text: str) -> str:
    """With the bullets of word processors, captions that lack a blank line, and ragged tables put right."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return "\n".join(_mended(_FRONT_MATTER.sub("", text + "\n").split("\n")))


def _mended(lines: list[str]) -> Iterator[str]:
    fence, columns = "", 0
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        marker = _FENCE.match(line)
        if fence or marker:
            closes = fence and marker and marker[1].startswith(fence) and not marker[2].strip()
            fence = "" if closes else fence or (marker[1] if marker else "")
            yield line
        elif line.startswith("|") and _TABLE_RULE.match(following):
            columns = len(_cells(line))
            yield from ("", line)
        elif line.startswith("|") and columns:
            # One row with too few or too many cells would turn the whole table into a paragraph.
            cells = [*_cells(line), *[""] * columns][:columns]
            blank = "-" if _TABLE_RULE.match(line) else " "
            yield f"|{'|'.join(cell or blank for cell in cells)}|"
        else:
            if columns:
                yield ""
            columns = 0
            line = _ODD_BULLET.sub(r"\1- ", _TIGHT_HEADING.sub(r"\1 ", line))
            line = _ODD_BOX.sub(lambda found: found[1] + ("[ ] " if found[2] == "☐" else "[x] "), line)
            introduces = line[:1].isalpha() and line.rstrip().endswith((":", "：")) and _BULLET.match(following)
            stands_apart = _BOLD_LEAD.match(line) or (introduces and len(line) <= 60)
            yield from ("", line) if stands_apart else (line,)


def _cells(row: str) -> list[str]:
    return _CELL_EDGE.split(row.strip().removeprefix("|").removesuffix("|"))
