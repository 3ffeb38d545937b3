"""History lines: `- TIME @who action detail: note`, with further lines of the note quoted."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple, Self

from collab.format.text import escape, escape_detail, escape_line, quote, unescape, unquote
from collab.format.values import NAME_PATTERN, read_time, write_time

SYSTEM = "@collab"
"""Who signs what nobody did: an expired lease, or the first line of a record typed by hand."""

EVENTS: "dict[str, type[Entry]]" = {}
"""The class for each action. Those of `events`, which every record's module loads, enter themselves."""

BULLET = re.compile(
    rb"^[ \t]{0,4}[-*+][ \t][^\r\n]*(?:(?:\r?\n[ \t]*)+(?<=[ \t])(?![-*+][ \t]+[0-9]{4}-)\S[^\r\n]*|\r?\n>[^\r\n]*)*",
    re.MULTILINE,
)
"""A list item with its indented or quoted further lines."""

_SIGNER = r"@\S++"
_MANY, _SHORT = 100, 512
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
    """One thing that happened. `action` is one word; `detail` is ours, and `note` is the caller's text.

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
        """This event as somebody's line. Without `note`, it keeps the one that it has."""
        return tuple.__new__(type(self), (at, by, self.action, note or self.note, self.detail))

    def with_action_of(self, event: "Entry") -> "Entry":
        """The same line, with the action of another event."""
        return self._replace(action=event.action)

    @property
    def identity(self) -> tuple[datetime, str, str]:
        """What stays the same when the line is reworded."""
        return self.at, self.by, self.action

    @property
    def when_and_what(self) -> tuple[datetime, str]:
        """What stays the same even when the line is given another author."""
        return self.at, self.action

    @property
    def detail_and_note(self) -> tuple[str, str]:
        """The detail and the note."""
        return self.detail, self.note

    @property
    def undated(self) -> tuple[str, ...]:
        """What is the same when two clones each write this line, at times of their own."""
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
    """The entries in a stretch of text. Other lines stay in the file, and `validate` points them out."""
    items = BULLET.findall(data, start, len(data) if end is None else end)
    read = _read_lately if len(items) < _MANY else _read_among_many
    return tuple(filter(None, (read(item) if len(item) < _SHORT else _read(item) for item in items)))


def last_entry_end(data: bytes, start: int, end: int) -> int:
    """Where the last dated item in a stretch of text ends; `start` if there is none."""
    for item in BULLET.finditer(data, start, end):
        if item[0].lstrip(b" \t-*+")[:4].isdigit():
            start = item.end()
    return start


def read_entry(item: bytes) -> Entry | None:
    return _read_lately(item) if len(item) < _SHORT else _read(item)


def _with_plain_signer(line: str) -> str:
    """A formatter puts a backslash into `@_bot`."""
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
    return tuple.__new__(EVENTS.get(action, Entry), (at, by, action, note, detail))  # As `Entry()` does, less a call.


# A merge or a write reads a line several times in a row. A history of thousands is read again after each line that it
# gains; only such ones get the large cache, or every server would fill it.
_read_lately, _read_among_many = lru_cache(maxsize=512)(_read), lru_cache(maxsize=16384)(_read)
