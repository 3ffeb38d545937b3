"""The little Markdown that the readers need. It works by line, so text stays as typed and errors can name a line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from collab.format.body import Criterion
from collab.text.markdown import FenceTracker, fence_in

BULLET = re.compile(r"([ \t]*)(?:[-*+•]|\d{1,9}[.)])(?:[ \t\xa0]+|(?=\[))(.*)")
BOX = re.compile(r"\[[ \xa0]*+([xX✓✔/~>?!*-]?)[ \xa0]*+\](?![(\[:])[ \t\xa0]*(.*)")
TICKS = frozenset("xX✓✔")

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t\xa0]+(.*)")
_LABEL = re.compile(r"(?:[-*+] +)?\*\*([^*:]{1,40})(?::\*\*|\*\* ?:)(.*)")
_CRITERIA = re.compile(r"(?:#{1,6} +|\*\*)acceptance(?: criteria)?\b[^\n]{0,20}", re.I)


class Line(NamedTuple):
    number: int
    text: str
    code: bool
    """In a code fence, its two fence lines included."""

    @property
    def heading(self) -> tuple[int, str] | None:
        """Its level and its title."""
        found = None if self.code else _HEADING.match(self.text)
        return (len(found[1]), found[2].strip()) if found else None

    @property
    def labelled(self) -> tuple[str, str] | None:
        """The two halves of `**Status:** done`."""
        found = None if self.code else _LABEL.match(self.text)
        return (found[1], found[2].strip()) if found else None


def scan(text: str, first_line: int = 1) -> Iterator[Line]:
    fences = FenceTracker()
    for number, line in enumerate(text.split("\n"), first_line):
        yield Line(number, line, fences.advance(fence_in(line.rstrip())))


def boxes(text: str) -> list[Criterion]:
    """Criteria from a list, with or without boxes, or from plain lines."""
    found: list[Criterion] = []
    in_bullet = False
    for line in filter(str.strip, text.split("\n")):
        bullet = BULLET.match(line)
        if in_bullet and not bullet and line[0] in " \t":
            found[-1] = found[-1]._replace(text=f"{found[-1].text} {line.strip()}")
            continue
        in_bullet = bool(bullet)
        content = (bullet[2] if bullet else line).strip()
        box = BOX.match(content)
        found.append(Criterion(box[2], box[1] in TICKS) if box else Criterion(content))
    return [box for box in found if box.text]


def extract_criteria(text: str) -> tuple[str, list[Criterion]]:
    """Take the list under an "Acceptance criteria" heading out of a description."""
    if "cceptance" not in text and "CCEPTANCE" not in text:
        return text, []
    lines = list(scan(text))
    start = next((n for n, line in enumerate(lines) if not line.code and _CRITERIA.fullmatch(line.text)), None)
    if start is None:
        return text, []
    end = start + 1
    while end < len(lines) and not lines[end].code and _in_list(lines[end].text):
        end += 1
    criteria = boxes("\n".join(line.text for line in lines[start + 1 : end]))
    if not criteria:
        return text, []
    # Where more follows in the same section, it still needs its heading.
    keeps_heading = end < len(lines) and not lines[end].heading and not lines[end].text.startswith("**")
    kept = lines[: start + 1 if keeps_heading else start] + lines[end:]
    return "\n".join(line.text for line in kept).strip(), criteria


def _in_list(line: str) -> bool:
    return not line.strip() or line[0] in " \t" or bool(BULLET.match(line))
