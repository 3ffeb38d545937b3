"""What follows a record's fields: the description, and labelled parts such as criteria and history."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from collab.format.fences import OPENER, fence_or_comment_end
from collab.format.fields import FIELD_LINE, FieldTable
from collab.format.text import escape, quote, unescape, unquote
from collab.format.values import word

_LABEL = r"(?:#{4,6} +)?(\*\*|__|)([A-Za-z][A-Za-z ]{1,30}+)(?:(?::\1|\1:)[ \t]*|\1[ \t]*(?=\r?\n|\Z))"
_LABEL_OR_OPENER = re.compile(rb"\n {0,3}(?:%s|(%s))" % (_LABEL.encode(), OPENER))
_STRUCTURE = r"[#><]|(?:(?:[-*+]|[0-9]{1,9}[.)])[ \t]++)*+(?:```|~~~)|\|{7}|[-=_* \t]+$"
_FINAL_RULE = re.compile(rb"\n[ \t]*\r?\n {0,3}(?:-{3,}|\*{3,}|_{3,})\Z")
_CRITERION = (
    rb"(?m)^[ \t]*(?:[-*+]|[0-9]{1,3}[.)])[ \t]+(\[[ xX]?\][ \t]*|)"
    rb"(\S[^\r\n]*(?:\r?\n[ \t]++(?![-*+][ \t]|[0-9]{1,3}[.)][ \t])\S[^\r\n]*)*)"
)


class Criterion(NamedTuple):
    text: str
    done: bool = False


class Part(NamedTuple):
    """The declaration of a labelled part of a record, such as `**Rationale**`."""

    label: str
    aliases: tuple[str, ...] = ()
    name: str = ""


class Span(NamedTuple):
    """The offsets of a part: where its label starts, and where its content starts and ends, ignoring blank lines."""

    label: int
    start: int
    end: int


class CriterionItem(NamedTuple):
    """A criterion with the offsets of its list item and of its checkbox, which is empty if none was typed."""

    criterion: Criterion
    span: tuple[int, int]
    checkbox: tuple[int, int]


def find_parts(raw: bytes, start: int, labels: Mapping[str, Part]) -> dict[str, Span]:
    """Locate the description, which begins at `start`, and each labelled part. A repeated label is text."""
    starts = {"description": (start, start)}
    at = start
    while found := _LABEL_OR_OPENER.search(raw, at):
        at = found.end()
        if found[3]:
            at = fence_or_comment_end(raw, found[3], at)
            if at < 0:
                break
        elif (part := labels.get(word(found[2].decode()))) and part.name not in starts:
            inline = raw[at : at + 1] not in b"\r\n"
            if not inline or (found[1] and part.name not in ("criteria", "history")):
                starts[part.name] = (found.start() + 1, at)
    # People put a horizontal rule between records. It does not belong to the last part.
    rule = _FINAL_RULE.search(raw.rstrip(), start)
    ends = [*(label for label, _ in list(starts.values())[1:]), rule.start() if rule else len(raw)]
    spans = {}
    for (name, (label, content)), end in zip(starts.items(), ends, strict=True):
        spans[name] = Span(label, content, _content_end(raw, content, end))
    return spans


def _content_end(raw: bytes, start: int, end: int) -> int:
    """Return the end of the last line before `end` that is not blank."""
    last = start + len(raw[start:end].rstrip())
    while last < end and raw[last] in b" \t":
        last += 1
    return last


def read_text(raw: bytes, span: Span | None, fields: FieldTable, labels: Mapping[str, Part]) -> str:
    """Return a part's text as it was given. This removes the block quote that `write_text` may have added."""
    if span is None:
        return ""
    text = raw[span.start : span.end].decode().replace("\r\n", "\n").strip()
    if text.startswith(">") and all(line.lstrip(" ").startswith(">") for line in text.split("\n") if line):
        inner = unquote(text).strip()
        text = inner if _could_be_structure(inner, fields, labels) else text
    return unescape(text)


def write_text(text: str, fields: FieldTable, labels: Mapping[str, Part]) -> str:
    """Return `text` as it is stored. All of it is quoted if any line could be mistaken for structure."""
    text = escape(text)
    return quote(text) if _could_be_structure(text, fields, labels) else text


def _could_be_structure(text: str, fields: FieldTable, labels: Mapping[str, Part]) -> bool:
    # A formatter removes needless backslashes, so they cannot be relied on to hide structure.
    for line in map(str.strip, text.replace("\\", "").split("\n")):
        label, field_line = re.match(_LABEL, line), FIELD_LINE.match(line)
        if (
            re.match(_STRUCTURE, line)
            or (label and word(label[2]) in labels)
            or (field_line and (field_line["bullet"] or word(field_line["key"]) in fields.by_key))
        ):
            return True
    return False


def read_criteria(raw: bytes, span: Span | None) -> list[CriterionItem]:
    """Read the criteria in a span. A list item without a checkbox is an unticked criterion."""
    if span is None:
        return []
    items = []
    for found in re.compile(_CRITERION).finditer(raw, span.start, span.end):
        text = unescape(" ".join(map(str.strip, found[2].decode().split("\n"))))
        items.append(CriterionItem(Criterion(text, b"x" in found[1].lower()), found.span(), found.span(1)))
    return items
