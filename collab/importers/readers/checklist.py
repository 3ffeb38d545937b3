"""A Markdown checklist: each box is a task, and a nested box a subtask."""

import re
from textwrap import dedent
from typing import NamedTuple

from collab.importers.items import Batch, Remark, SourceItem, check_count
from collab.importers.markup import BOX, BULLET, TICKS, Line, scan
from collab.text.markdown import split_front_matter

_STATUSES = {"": "todo", "!": "todo", "-": "cancelled", "/": "in_progress", "~": "in_progress", ">": "backlog"}
_SIGNATURE = re.compile(r"^[ \t>]*+(?:[-*+•]|\d++[.)])?[ \t\xa0]*+\[[ xX\xa0]?\](?![(\[])", re.M)
_QUOTE = re.compile(r"^(?:> ?)+")
_STRUCK = re.compile(r"~~[^~]+~~")
_MAX_CAPTION_LENGTH = 60


class _Bullet(NamedTuple):
    indent: int
    text: str
    item: SourceItem | None


def recognises(text: str) -> bool:
    return bool(_SIGNATURE.search(text))


def read(text: str, name: str) -> Batch:
    _, body, first_line = split_front_matter(text)
    reader = _Reader(name)
    in_comment = False
    for line in scan(body, first_line):
        if not line.code and (in_comment or line.text.lstrip().startswith("<!--")):
            in_comment = "-->" not in line.text
        else:
            reader.take(line)
    for item, lines in reader.descriptions.items():
        item.description = dedent("\n".join(lines)).strip()
    return reader.batch


class _Reader:
    """Follows the headings, captions and bullets above each box, which tell two boxes of one text apart."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.batch = Batch()
        self.descriptions: dict[SourceItem, list[str]] = {}
        self.headings: dict[int, str] = {}
        self.caption = ""
        self.bullets: list[_Bullet] = []
        self.wrapping: SourceItem | None = None
        """The item whose title may continue on the next line."""

    def take(self, line: Line) -> None:
        text = (line.text if line.code else _QUOTE.sub("", line.text)).expandtabs(4)
        wrapping, self.wrapping = self.wrapping, None
        if not text.strip():
            self._add_to_description("")
            return
        indent = len(text) - len(text.lstrip())
        bullet = None if line.code else BULLET.match(text)
        content = (bullet[2] if bullet else text).strip()
        box = None if line.code else BOX.match(content)
        if wrapping and indent > self.bullets[-1].indent and not (bullet or box or line.code):
            wrapping.title += f" {content}"
            self.wrapping = wrapping
            return
        while self.bullets and self.bullets[-1].indent >= indent:
            self.bullets.pop()
        if box:
            self._add(box[1], box[2], indent, f"{self.name}:{line.number}")
        elif not self._add_to_description(text) and not bullet and not line.code:
            self._take_prose(line, content)
        if bullet and not box:
            self.bullets.append(_Bullet(indent, content, None))

    def _take_prose(self, line: Line, content: str) -> None:
        if heading := line.heading:
            self.headings = {level: title for level, title in self.headings.items() if level < heading[0]}
            self.headings[heading[0]] = heading[1].rstrip(" #")
            self.caption = ""
        elif content.strip("-=*_ "):
            is_caption = len(content) <= _MAX_CAPTION_LENGTH and not content.endswith((".", "。"))
            self.caption = content.strip("*_`: ") if is_caption else ""

    def _enclosing_task(self) -> SourceItem | None:
        return next((bullet.item for bullet in reversed(self.bullets) if bullet.item), None)

    def _add_to_description(self, text: str) -> bool:
        """Add a line to the description of the task that it is indented under. False if there is none."""
        if task := self._enclosing_task():
            self.descriptions.setdefault(task, []).append(text)
        return task is not None

    def _add(self, mark: str, title: str, indent: int, where: str) -> None:
        if not title:
            self.batch.skipped.append(Remark(where, "a box with no text"))
            return
        item = SourceItem(where, title=title, status="done" if mark in TICKS else _STATUSES.get(mark, f"[{mark}]"))
        if item.status == "todo" and _STRUCK.fullmatch(title):
            item.status = "cancelled"
        item.parent = self._enclosing_task() or ""
        if not item.parent:
            # Under other headings, the top one is the document's title.
            headings = [title for level, title in self.headings.items() if level > 1 or len(self.headings) == 1]
            path = [*headings, self.caption, *(bullet.text.strip("*_`: ") for bullet in self.bullets)]
            item.keep("section", " / ".join(filter(None, path)))
        self.batch.items.append(item)
        check_count(self.name, len(self.batch.items))
        self.bullets.append(_Bullet(indent, title, item))
        self.wrapping = item
