"""History lines: `- TIME @who action detail: note`, with further lines of the note quoted."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple, Self

from collab.format.text import escape, escape_detail, escape_line, quote, unescape, unquote
from collab.format.values import NAME_PATTERN, read_time, write_time

SYSTEM = "@collab"
"""The author of the lines that Collab writes by itself, as for an expired lease or a hand-typed record's creation."""

EVENTS: "dict[str, type[Entry]]" = {}
"""The class for each action. The classes in `events` register themselves here when that module is imported."""

BULLET = re.compile(
    rb"^[ \t]{0,4}[-*+][ \t][^\r\n]*(?:(?:\r?\n[ \t]*)+(?<=[ \t])(?![-*+][ \t]+[0-9]{4}-)\S[^\r\n]*|\r?\n>[^\r\n]*)*",
    re.MULTILINE,
)
"""A list item with its indented or quoted further lines."""

_SIGNER = r"@\S++"
_LONG_HISTORY = 100
_MAX_CACHED_BYTES = 512
_ENTRY = re.compile(
    r"\s*[-*+]\s+([0-9]{4}-[0-9]{2}-[0-9]{2}(?:[Tt ][0-9]{2}:[0-9:.]+(?:[Zz]| UTC|[+-][0-9:]+)?)?)"
    rf"\s+@?({NAME_PATTERN})(?:(?:\s++(\w++)(.*?))?(?::(?:\s|$)(.*))?|\s++)"
)


class _Line(NamedTuple):
    at: datetime
    by: str
    action: str
    note: str = ""
    detail: str = ""


class Entry(_Line):
    """One thing that happened. `action` is one word; `detail` is Collab's wording, and `note` is the caller's text.

    A line whose action Collab knows is an instance of that event's class in `events`, which has its typed values.
    Any other line is a plain `Entry`.
    """

    __slots__ = ()

    def __new__(cls, at: datetime, by: str, action: str, note: str = "", detail: str = "") -> "Entry":
        return tuple.__new__(EVENTS.get(action, Entry), (at, by, action, note, detail))

    @classmethod
    def _make(cls, values: Iterable[Any]) -> "Entry":  # type: ignore[override]
        """`_replace` calls this, so a line with another action gets that action's class."""
        return Entry(*values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Entry, tuple(self)

    def signed(self, at: datetime, by: str, note: str = "") -> Self:
        """Return this event with a time and an author. Without `note`, it keeps the note that it has."""
        return tuple.__new__(type(self), (at, by, self.action, note or self.note, self.detail))

    def with_action_of(self, event: "Entry") -> "Entry":
        """Return the same line with the action of another event."""
        return self._replace(action=event.action)

    @property
    def identity(self) -> tuple[datetime, str, str]:
        """The values that stay the same when the line is reworded."""
        return self.at, self.by, self.action

    @property
    def when_and_what(self) -> tuple[datetime, str]:
        """The values that stay the same even when the line is given another author."""
        return self.at, self.action

    @property
    def detail_and_note(self) -> tuple[str, str]:
        """The detail and the note."""
        return self.detail, self.note

    @property
    def undated(self) -> tuple[str, ...]:
        """Everything but the time, which differs when two clones each write the same line."""
        return self[1:]

    def to_text(self) -> str:
        line = f"- {write_time(self.at)} {self.by} {self.action}"
        if self.detail:
            line += " " + escape_detail(self.detail)
        if not self.note:
            return line
        if self.note.startswith(("```", "~~~")):  # A fence opens only at the start of a line.
            return f"{line}:\n{quote(escape(self.note), '  ')}"
        first, _, rest = self.note.partition("\n")
        line += f": {escape_line(first)}"
        return f"{line}\n{quote(escape(rest), '  ')}" if rest else line


def read_entries(data: bytes, start: int = 0, end: int | None = None) -> tuple[Entry, ...]:
    """Read the entries in a stretch of text. Other lines stay in the file, and `validate` reports them."""
    items = BULLET.findall(data, start, len(data) if end is None else end)
    read = _read_with_small_cache if len(items) < _LONG_HISTORY else _read_with_large_cache
    return tuple(filter(None, (read(item) if len(item) < _MAX_CACHED_BYTES else _read(item) for item in items)))


def last_entry_end(data: bytes, start: int, end: int) -> int:
    """Return the end of the last dated item in a stretch of text, or `start` if there is none."""
    for item in BULLET.finditer(data, start, end):
        if item[0].lstrip(b" \t-*+")[:4].isdigit():
            start = item.end()
    return start


def read_entry(item: bytes) -> Entry | None:
    return _read_with_small_cache(item) if len(item) < _MAX_CACHED_BYTES else _read(item)


def _with_plain_signer(line: str) -> str:
    """Remove the backslash that a formatter puts into an author's name such as `@_bot`."""
    return re.sub(_SIGNER, lambda name: name[0].replace("\\_", "_"), line, count=1)


def _read(item: bytes) -> Entry | None:
    first, *rest = item.decode().replace("\r\n", "\n").split("\n")
    found = _ENTRY.fullmatch(first) or _ENTRY.fullmatch(_with_plain_signer(first))
    if not found:
        return None
    try:
        at = read_time(found[1])
    except ValueError:
        return None
    further = [unquote(line) if line.lstrip(" \t").startswith(">") else line.strip() for line in rest]
    note = unescape("\n".join([found[5] or "", *further]).strip())
    detail = unescape((found[4] or "").strip())
    by, action = f"@{found[2].lower()}", (found[3] or "commented").lower()
    return tuple.__new__(EVENTS.get(action, Entry), (at, by, action, note, detail))  # `Entry()`, inlined for speed.


# A merge or a write reads a line several times in a row, for which a small cache is enough. A history of thousands of
# lines is reread whenever it gains one. Only long histories use the large cache, or else every server would fill it.
_read_with_small_cache, _read_with_large_cache = lru_cache(maxsize=512)(_read), lru_cache(maxsize=16384)(_read)
