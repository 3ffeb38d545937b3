"""What follows a record's fields: the description, and labelled parts such as criteria and history."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from collab.format.fences import OPENER, fence_or_comment_end
from collab.format.fields import FIELD_LINE, FieldTable
from collab.format.text import escape, quote, unescape, unquote
from collab.format.values import word

_LABEL = r"(?:#{4,6} +)?(\*\*|__|)([A-Za-z][A-Za-z ]{1,30}+)(?:(?::\1|\1:)[ \t]*|\1[ \t]*(?=\r?\n|\Z))"
_LANDMARK = re.compile(rb"\n {0,3}(?:%s|(%s))" % (_LABEL.encode(), OPENER))
_STRUCTURE = r"[#><]|(?:(?:[-*+]|[0-9]{1,9}[.)])[ \t]++)*+(?:```|~~~)|\|{7}|[-=_* \t]+$"
_RULE = re.compile(rb"\n[ \t]*\r?\n {0,3}(?:-{3,}|\*{3,}|_{3,})\Z")
_BOX = (
    rb"(?m)^[ \t]*(?:[-*+]|[0-9]{1,3}[.)])[ \t]+(\[[ xX]?\][ \t]*|)"
    rb"(\S[^\r\n]*(?:\r?\n[ \t]++(?![-*+][ \t]|[0-9]{1,3}[.)][ \t])\S[^\r\n]*)*)"
)


class Criterion(NamedTuple):
    text: str
    done: bool = False


class Part(NamedTuple):
    """A labelled part in the table of a record kind."""

    label: str
    aliases: tuple[str, ...] = ()
    name: str = ""


class Span(NamedTuple):
    """Offsets of a part: its label, its content, and the end of that, blank space left out."""

    label: int
    start: int
    end: int


class Box(NamedTuple):
    """A criterion with the offsets of its item and of its tick box, which is empty if none was typed."""

    criterion: Criterion
    item: tuple[int, int]
    box: tuple[int, int]


def find_parts(raw: bytes, start: int, labels: Mapping[str, Part]) -> dict[str, Span]:
    """Locate the description, which begins at `start`, and each labelled part. A repeated label is text."""
    marks = {"description": (start, start)}
    at = start
    while found := _LANDMARK.search(raw, at):
        at = found.end()
        if found[3]:
            at = fence_or_comment_end(raw, found[3], at)
            if at < 0:
                break
        elif (part := labels.get(word(found[2].decode()))) and part.name not in marks:
            inline = raw[at : at + 1] not in b"\r\n"
            if not inline or (found[1] and part.name not in ("criteria", "history")):
                marks[part.name] = (found.start() + 1, at)
    # People put a rule between records. It is not the end of the last part.
    rule = _RULE.search(raw.rstrip(), start)
    ends = [*(label for label, _ in list(marks.values())[1:]), rule.start() if rule else len(raw)]
    spans = {}
    for (name, (label, content)), end in zip(marks.items(), ends, strict=True):
        spans[name] = Span(label, content, _content_end(raw, content, end))
    return spans


def _content_end(raw: bytes, start: int, end: int) -> int:
    """The end of the last line before `end` that is not blank."""
    last = start + len(raw[start:end].rstrip())
    while last < end and raw[last] in b" \t":
        last += 1
    return last


def read_text(raw: bytes, span: Span | None, fields: FieldTable, labels: Mapping[str, Part]) -> str:
    """The text as it was given. A quote around all of it is ours only if `write_text` would have needed one."""
    if span is None:
        return ""
    text = raw[span.start : span.end].decode().replace("\r\n", "\n").strip()
    if text.startswith(">") and all(line.lstrip(" ").startswith(">") for line in text.split("\n") if line):
        inner = unquote(text).strip()
        text = inner if _could_be_structure(inner, fields, labels) else text
    return unescape(text)


def write_text(text: str, fields: FieldTable, labels: Mapping[str, Part]) -> str:
    """`text` as it is stored: quoted whole if any line of it could be taken for structure."""
    text = escape(text)
    return quote(text) if _could_be_structure(text, fields, labels) else text


def _could_be_structure(text: str, fields: FieldTable, labels: Mapping[str, Part]) -> bool:
    # A formatter takes out the backslashes that Markdown can do without.
    for line in map(str.strip, text.replace("\\", "").split("\n")):
        label, keyed = re.match(_LABEL, line), FIELD_LINE.match(line)
        if (
            re.match(_STRUCTURE, line)
            or (label and word(label[2]) in labels)
            or (keyed and (keyed[2] or word(keyed[4]) in fields.by_key))
        ):
            return True
    return False


def read_boxes(raw: bytes, span: Span | None) -> list[Box]:
    """The criteria. A list item without a box is one that is not ticked."""
    if span is None:
        return []
    return [
        Box(
            Criterion(unescape(" ".join(map(str.strip, item[2].decode().split("\n")))), b"x" in item[1].lower()),
            item.span(),
            item.span(1),
        )
        for item in re.compile(_BOX).finditer(raw, span.start, span.end)
    ]
