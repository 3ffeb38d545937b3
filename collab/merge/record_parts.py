"""Splitting a record into named parts, so that a merge can take each from either side exactly as it was typed."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from collab.format.fields import FieldLine
from collab.format.record import Record
from collab.format.values import word
from collab.merge.histories import HistoryText
from collab.merge.sequences import merge_order


class RecordParts:
    """The text of each field and part of a record that has LF line ends.

    The names are those of `Record.values()`, plus `history`, and `+key` for each custom field.
    """

    def __init__(self, record: Record) -> None:
        self.record = record
        raw = record.raw
        lines = raw.split(b"\n")
        starts = [0, *accumulate(len(line) + 1 for line in lines)]
        self.texts: dict[str, bytes] = {"title": lines[0]}
        self.gaps: dict[str, bytes] = {}
        """The blank space in front of each text."""
        self._end = len(lines[0])
        self.items: dict[str, list[FieldLine]] = {}
        for first, last, item in record.table.read(lines):
            name = item.field.name if item.field else f"+{word(item.key)}"
            self.items.setdefault(name, []).append(item)
            self._add(name, starts[first], starts[last] - 1)
        self.fields = list(self.gaps)
        for name, span in record.spans.items():
            text = raw[span.label : span.end]
            if text.strip():
                self._add(name, span.end - len(text.lstrip(b"\n")), span.end)
        self.parts = list(self.gaps)[len(self.fields) :]
        self.rest = raw[self._end :]
        """What follows the last part, such as a horizontal rule."""
        self.history = HistoryText(self.texts.get("history", b""))

    def _add(self, name: str, start: int, end: int) -> None:
        raw = self.record.raw
        if name in self.texts:
            self.texts[name] += b"\n" + raw[start:end]
        else:
            self.gaps[name], self.texts[name] = raw[self._end : start], raw[start:end]
        self._end = end

    def text(self, name: str) -> bytes:
        return self.texts.get(name, b"")

    def value(self, name: str) -> Any:
        if name.startswith("+"):
            return next((text for key, text in self.record.fields.items() if word(key) == name[1:]), None)
        return getattr(self.record, name, None)

    def value_as_text(self, name: str) -> str:
        """Return the value in the form in which an `overruled` line preserves it."""
        value, known = self.value(name), self.record.table.by_name.get(name)
        if known and name in self.items:
            return ", ".join(item.text for item in self.items[name]) or "none"
        if name == "criteria":
            return self.text(name).decode().partition("\n")[2].strip() or "none"
        if value in (None, "", ()):
            return "none"
        return known.codec.write(value) if known else str(value)

    def label(self, name: str) -> str:
        """Return the name as the file spells it."""
        known = self.record.table.by_name.get(name)
        return known.key if known else name.removeprefix("+")


def assemble(sides: Sequence[RecordParts], texts: Mapping[str, bytes], rest: bytes) -> bytes:
    """Join `texts` into a record that is laid out like ours. `sides` are the base, ours and theirs."""
    base, ours, theirs = sides
    fields = merge_order(base.fields, ours.fields, theirs.fields)
    parts = merge_order(base.parts, ours.parts, theirs.parts)
    # A description has no label, so it must come right after the fields.
    parts.sort(key=lambda name: (name != "description", name == "history" and name not in ours.parts[:-1]))
    chunks = [texts["title"]]
    for name in filter(texts.get, fields):
        if len(chunks) == 1:  # The first field gets the gap that follows the heading.
            side = ours if ours.fields else theirs
            gap = side.gaps[side.fields[0]]
        else:
            side = ours if name in ours.gaps else theirs
            gap = b"\n" if name == side.fields[0] else side.gaps[name]
        chunks += gap, texts[name]
    # Directly below a newly added field, an indented description would be read as part of that field's value.
    same_last_field = [*filter(texts.get, fields)][-1:] == ours.fields[-1:]
    for name in filter(texts.get, parts):
        is_unchanged = texts[name] == ours.text(name)
        keeps_gap = name == "history" or (is_unchanged and (same_last_field or name != "description"))
        chunks += ours.gaps.get(name, b"\n\n") if keeps_gap else b"\n\n", texts[name]
    return b"".join([*chunks, rest])
