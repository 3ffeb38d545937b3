"""The `- key: value` lines under a record's heading."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar, cast

from collab.errors import Invalid
from collab.format.text import unescape
from collab.format.values import Codec, word

T = TypeVar("T")

KEY_PATTERN = r"[^\W_](?:[\w .-]{0,46}\w)?"
FIELD_LINE = re.compile(
    r"(?P<before_value>\s*+(?P<bullet>[-*+]\s++)?(?P<emphasis>\*\*|__|`|)"
    rf"(?P<key>{KEY_PATTERN}) ?(?:(?P=emphasis) ?[:：]|[:：](?P=emphasis))(?P<space>\s*+))"
    r"(?P<value>.*)"
)
"""Matches a field in any way that people type one, such as `- status: todo` or `**Status:** todo`."""

_BULLET = r"^[-*+]\s+"
_COLON, _SPACE = b": "
_MAX_CACHED = 20_000


class Field(NamedTuple):
    """The declaration of a field of a record kind. `name` is its attribute, and `key` is its name in the file."""

    key: str
    codec: Codec
    default: Any = None
    aliases: tuple[str, ...] = ()
    lenient: bool = False
    """Whether an unreadable value is tolerated, because no rule depends on the field."""
    name: str = ""

    def accept(self, value: Any) -> Any:
        """Check and convert a caller's value. None and the empty string mean the default."""
        if value is None or value == "":
            return self.default
        try:
            return self.codec.accept(value)
        except (ValueError, TypeError) as error:
            raise bad_value(self.key, value, str(error)) from None


def bad_value(what: str, value: object, expected: str) -> Invalid:
    return Invalid("bad-value", f"{what} cannot be {str(value)[:80]!r}", f"give {expected}")


def field(key: str, codec: Codec, default: T, *aliases: str, lenient: bool = False) -> T:
    """Declare a field in the body of a record class."""
    return cast(T, Field(key, codec, default, aliases, lenient))


class FieldLine(NamedTuple):
    """A parsed field. `field` is None for an unknown key. If the value is bad, `expected` says what it should be."""

    field: Field | None
    key: str
    text: str
    value: Any
    expected: str = ""


PlacedField = tuple[int, int, FieldLine]
"""The number of a field's first line, the number after its last, and the field. A plain tuple is faster to make."""

StatedValues = dict[str, Any]
"""The names and values of the known fields that a record states."""


class FieldTable:
    """The fields of one kind of record, and the reader of their lines."""

    def __init__(self, fields: Iterable[Field]) -> None:
        self.by_name = {each.name: each for each in fields}
        self.by_key = {
            word(key): each for each in self.by_name.values() for key in (each.key, each.name, *each.aliases)
        }
        self.references = {name: each.codec.refers_to for name, each in self.by_name.items() if each.codec.refers_to}
        """For each field that refers to other records, the name of their kind."""
        self._by_standard_prefix = {f"- {each.key}": each for each in self.by_name.values()}
        # Most lines recur from record to record, so caching them makes reading a large ledger several times faster.
        self._seen: dict[bytes, FieldLine] = {}
        self._nearest: dict[str, str | None] = {}

    def read(self, lines: list[bytes]) -> list[PlacedField]:
        """Read the fields that follow the heading, which is `lines[0]`."""
        found: list[PlacedField] = []
        seen, number = self._seen, -1
        for line in lines:
            number += 1
            if not line or not number:
                continue
            item = seen.get(line)
            if item is None:
                if line.isspace():
                    continue
                item = self.read_line(line) if _COLON in line or not line.isascii() else None
            # An indented line directly below a field may continue its value.
            if line[0] <= _SPACE and found and found[-1][1] == number and _continues(lines, found[-1], item):
                start, _, first = found[-1]
                end = number + 1
                found[-1] = (start, end, first)
                if end == len(lines) or not self._next_line_continues(lines, found[-1]):
                    found[-1] = (start, end, self._joined(lines, found[-1]))
            elif item is None:
                break
            else:
                found.append((number, number + 1, item))
        return found

    def read_simple_lines(self, lines_text: bytes) -> StatedValues | None:
        """Return the values of lines that are all valid fields, with a status among them and no repeats.

        Any other lines give None, and need `read`.
        """
        items = [self._seen.get(line) or self.read_line(line) for line in lines_text.split(b"\n")[:-1]]
        valid = [item for item in items if item and not item.expected]
        pairs = [(item.field.name, item.value) for item in valid if item.field]
        values = dict(pairs)
        all_are_valid = len(valid) == len(items)
        has_repeats = len(values) < len(pairs)
        return values if all_are_valid and not has_repeats and "status" in values else None

    def read_line(self, line: bytes) -> FieldLine | None:
        """Read one line. An unknown key needs a bullet and a space after its colon to count as a field."""
        lead, colon, text = line.decode().partition(": ")
        if colon and (known := self._by_standard_prefix.get(lead)):
            item = _parse_value(known, known.key, text.strip())
        elif found := FIELD_LINE.match(line.decode()):
            known, text = self.by_key.get(word(found["key"])), found["value"].strip()
            if not known and not (found["bullet"] and (found["space"] or not text)):
                return None
            item = _parse_value(known, found["key"], text)
        else:
            return None
        return add_to_cache(self._seen, line, item)

    def nearest(self, key: str) -> str | None:
        """Return the known key that an unknown one seems to misspell."""
        if key not in self._nearest:
            from difflib import get_close_matches

            close = get_close_matches(word(key), self.by_key, 1, 0.82)
            self._nearest[key] = self.by_key[close[0]].key if close else None
        return self._nearest[key]

    def _next_line_continues(self, lines: list[bytes], placed: PlacedField) -> bool:
        _, end, _ = placed
        line = lines[end]
        return bool(line.strip()) and _continues(lines, placed, self.read_line(line))

    def _joined(self, lines: list[bytes], placed: PlacedField) -> FieldLine:
        """Read a value that was wrapped over several lines, or typed as a nested list."""
        start, end, first = placed
        text = first.text
        for line in lines[start + 1 : end]:
            more, bullets = re.subn(_BULLET, "", line.decode().strip())
            text += (", " if bullets and text else " ") + more
        return _parse_value(first.field, first.key, text.strip())


def add_to_cache(cache: dict[bytes, T], text: bytes, reading: T) -> T:
    """Store what a short text was parsed to, and return it. A full cache is emptied first."""
    if len(cache) > _MAX_CACHED:
        cache.clear()
    if len(text) < 200:
        cache[text] = reading
    return reading


def _continues(lines: list[bytes], placed: PlacedField, item: FieldLine | None) -> bool:
    """Whether the line after a field, which reads as `item`, is more of that field's value."""
    start, end, _ = placed
    first, line = lines[start], lines[end]
    deeper = len(line) - len(line.lstrip()) > len(first) - len(first.lstrip())
    return deeper and (item is None or item.field is None)


def _parse_value(known: Field | None, key: str, text: str) -> FieldLine:
    if known is None:
        return FieldLine(None, key, text, unescape(text))
    try:
        return FieldLine(known, key, text, known.codec.read(text) if text else known.default)
    except ValueError as error:
        return FieldLine(known, key, text, known.default, str(error))
