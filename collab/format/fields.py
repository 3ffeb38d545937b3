"""The `- key: value` lines under a record's heading."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar, cast

from collab.errors import Invalid
from collab.format.text import unescape
from collab.format.values import Codec, word

T = TypeVar("T")

KEY_PATTERN = r"[^\W_](?:[\w .-]{0,46}\w)?"
FIELD_LINE = re.compile(rf"(\s*+([-*+]\s++)?(\*\*|__|`|)({KEY_PATTERN}) ?(?:\3 ?[:：]|[:：]\3)(\s*+))(.*)")

_BULLET = r"^[-*+]\s+"
_COLON, _SPACE = b": "
_REMEMBERED = 20_000


class Field(NamedTuple):
    """A row in the table of a record kind. `name` is the attribute, and `key` what the file says."""

    key: str
    codec: Codec
    default: Any = None
    aliases: tuple[str, ...] = ()
    lenient: bool = False
    """No rule depends on it, so a value that cannot be read does not break the record."""
    name: str = ""

    def accept(self, value: Any) -> Any:
        """A caller's value, typed. None and the empty string stand for the default."""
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
    """A line as read. `field` is None for an unknown key; `expected` says what a bad value should be."""

    field: Field | None
    key: str
    text: str
    value: Any
    expected: str = ""


Stated = dict[str, Any]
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
        self._as_we_write = {f"- {each.key}": each for each in self.by_name.values()}
        # Most lines recur from record to record, which makes reading a large ledger several times faster.
        self._seen: dict[bytes, FieldLine] = {}
        self._nearest: dict[str, str | None] = {}

    def read(self, lines: list[bytes]) -> list[tuple[int, int, FieldLine]]:
        """The fields that follow the heading, `lines[0]`, each with its range of lines."""
        found: list[tuple[int, int, FieldLine]] = []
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
            if line[0] <= _SPACE and found and found[-1][1] == number and _continues(lines, found[-1], item):
                found[-1] = (found[-1][0], number + 1, found[-1][2])
                if number + 1 == len(lines) or not self._goes_on(lines, found[-1]):
                    found[-1] = (found[-1][0], number + 1, self._joined(lines, found[-1]))
            elif item is None:
                break
            else:
                found.append((number, number + 1, item))
        return found

    def read_run(self, run: bytes) -> Stated | None:
        """The values in whole lines that need no second look: each is a sound field, none repeats, one is the status.

        None for any others, which are for `read`.
        """
        items = [self._seen.get(line) or self.read_line(line) for line in run.split(b"\n")[:-1]]
        sound = [item for item in items if item and not item.expected]
        pairs = [(item.field.name, item.value) for item in sound if item.field]
        values = dict(pairs)
        usual = len(sound) == len(items) and len(values) == len(pairs) and "status" in values
        return values if usual else None

    def read_line(self, line: bytes) -> FieldLine | None:
        """Read one line. An unknown key needs a bullet and a space after its colon to count as a field."""
        lead, colon, text = line.decode().partition(": ")
        if colon and (known := self._as_we_write.get(lead)):
            item = _typed(known, known.key, text.strip())
        elif found := FIELD_LINE.match(line.decode()):
            known, text = self.by_key.get(word(found[4])), found[6].strip()
            if not known and not (found[2] and (found[5] or not text)):
                return None
            item = _typed(known, found[4], text)
        else:
            return None
        return remember(self._seen, line, item)

    def nearest(self, key: str) -> str | None:
        """The known key of which an unknown one looks like a misspelling."""
        if key not in self._nearest:
            from difflib import get_close_matches

            close = get_close_matches(word(key), self.by_key, 1, 0.82)
            self._nearest[key] = self.by_key[close[0]].key if close else None
        return self._nearest[key]

    def _goes_on(self, lines: list[bytes], span: tuple[int, int, FieldLine]) -> bool:
        line = lines[span[1]]
        return bool(line.strip()) and _continues(lines, span, self.read_line(line))

    def _joined(self, lines: list[bytes], span: tuple[int, int, FieldLine]) -> FieldLine:
        """A value that was wrapped, or typed as a nested list."""
        start, end, first = span
        text = first.text
        for line in lines[start + 1 : end]:
            piece, bullets = re.subn(_BULLET, "", line.decode().strip())
            text += (", " if bullets and text else " ") + piece
        return _typed(first.field, first.key, text.strip())


def remember(memory: dict[bytes, T], text: bytes, reading: T) -> T:
    if len(memory) > _REMEMBERED:
        memory.clear()
    if len(text) < 200:
        memory[text] = reading
    return reading


def _continues(lines: list[bytes], span: tuple[int, int, FieldLine], item: FieldLine | None) -> bool:
    first, line = lines[span[0]], lines[span[1]]
    deeper = len(line) - len(line.lstrip()) > len(first) - len(first.lstrip())
    return deeper and (item is None or item.field is None)


def _typed(known: Field | None, key: str, text: str) -> FieldLine:
    if known is None:
        return FieldLine(None, key, text, unescape(text))
    try:
        return FieldLine(known, key, text, known.codec.read(text) if text else known.default)
    except ValueError as error:
        return FieldLine(known, key, text, known.default, str(error))
