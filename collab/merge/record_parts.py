"""A record as named pieces of its bytes, so that a merge can take each from either side as it was typed."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from collab.format.fields import FieldLine
from collab.format.record import Record
from collab.format.values import word
from collab.merge.histories import HistoryText
from collab.merge.sequences import merge_order


class RecordParts:
    """Names are those of `Record.values()`, `+key` for an unknown field, and `history`. Lines end in LF."""

    def __init__(self, record: Record) -> None:
        self.record = record
        raw = record.raw
        lines = raw.split(b"\n")
        starts = [0, *accumulate(len(line) + 1 for line in lines)]
        self.texts: dict[str, bytes] = {"title": lines[0]}
        self.gaps: dict[str, bytes] = {}
        """The blank space in front of each piece."""
        self._end = len(lines[0])
        self.items: dict[str, list[FieldLine]] = {}
        for first, last, item in record.table.read(lines):
            name = item.field.name if item.field else f"+{word(item.key)}"
            self.items.setdefault(name, []).append(item)
            self._cut(name, starts[first], starts[last] - 1)
        self.fields = list(self.gaps)
        for name, span in record.spans.items():
            text = raw[span.label : span.end]
            if text.strip():
                self._cut(name, span.end - len(text.lstrip(b"\n")), span.end)
        self.parts = list(self.gaps)[len(self.fields) :]
        self.rest = raw[self._end :]
        """A rule that a person drew below the record."""
        self.log = HistoryText(self.texts.get("history", b""))

    def _cut(self, name: str, start: int, end: int) -> None:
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

    def shown(self, name: str) -> str:
        """The value as a history line keeps it."""
        value, known = self.value(name), self.record.table.by_name.get(name)
        if known and name in self.items:
            return ", ".join(item.text for item in self.items[name]) or "none"
        if name == "criteria":
            return self.text(name).decode().partition("\n")[2].strip() or "none"
        return "none" if value in (None, "", ()) else known.codec.write(value) if known else str(value)

    def label(self, name: str) -> str:
        known = self.record.table.by_name.get(name)
        return known.key if known else name.removeprefix("+")


def assemble(sides: Sequence[RecordParts], texts: Mapping[str, bytes], rest: bytes) -> bytes:
    """A record of these `texts`, laid out like ours. `sides` are the base, ours and theirs."""
    base, ours, theirs = sides
    fields = merge_order(base.fields, ours.fields, theirs.fields)
    parts = merge_order(base.parts, ours.parts, theirs.parts)
    # A description has no label, so it is one only right below the fields.
    parts.sort(key=lambda name: (name != "description", name == "history" and name not in ours.parts[:-1]))
    pieces = [texts["title"]]
    for name in filter(texts.get, fields):
        side = ours if name in ours.gaps else theirs
        framing = ours if ours.fields else theirs
        first = len(pieces) == 1
        gap = framing.gaps[framing.fields[0]] if first else b"\n" if name == side.fields[0] else side.gaps[name]
        pieces += gap, texts[name]
    # Right below a field that has come in, an indented description would be read as more of its value.
    attached = [*filter(texts.get, fields)][-1:] == ours.fields[-1:]
    for name in filter(texts.get, parts):
        typed = (texts[name] == ours.text(name) and (attached or name != "description")) or name == "history"
        pieces += ours.gaps.get(name, b"\n\n") if typed else b"\n\n", texts[name]
    return b"".join([*pieces, rest])
