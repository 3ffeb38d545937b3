"""The kinds of change that connect a client. Each can be made twice with one effect, and taken back.

An edit is a function of text, with `\\n` line ends; a missing file is the empty text. It raises ValueError
if the text is not what the client could read.
"""

import re
import zlib
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from collab.clients.documents import Document, JsonDocument, Keys, TomlDocument, lookup
from collab.errors import Refused


class Edit(Protocol):
    @property
    def path(self) -> Path: ...

    def apply(self, text: str) -> str: ...

    def revert(self, text: str) -> str: ...


def document(path: Path, text: str) -> Document:
    return TomlDocument(text) if path.suffix == ".toml" else JsonDocument(text)


def _put(settings: Document, keys: Keys, value: Any) -> None:
    """Set a value, with the tables that lead to it."""
    table: Any = settings.value()
    for depth, key in enumerate(keys):
        if not isinstance(table, dict):
            raise ValueError(f"{'.'.join(map(str, keys[:depth]))} should hold named settings")
        if key not in table:
            for inner in reversed(keys[depth + 1 :]):
                value = {inner: value}
            settings.add(keys[: depth + 1], value)
            return
        table = table[key]
    if table != value:
        settings.replace(keys, value)


def _drop(settings: Document, keys: Keys) -> None:
    """Delete a value, and the tables that held nothing else, not even a comment."""
    settings.delete(keys)
    for depth in range(len(keys) - 1, 0, -1):
        if lookup(settings.value(), keys[:depth]) not in ({}, []):
            return
        trial = copy(settings)
        trial.delete(keys[:depth])
        if _comments(trial.text) != _comments(settings.text):
            return
        settings.delete(keys[:depth])


def _comments(text: str) -> int:
    return len(re.findall(r"#|//|/\*", text))


def _remains(settings: Document) -> str:
    return "" if settings.text.strip() in ("", "{}") else settings.text


class Entry(NamedTuple):
    """A table of ours, such as the server's. Keys that the user added to it stay."""

    path: Path
    keys: Keys
    values: dict[str, Any]

    def apply(self, text: str) -> str:
        settings = document(self.path, text)
        if lookup(settings.value(), self.keys) is None:
            _put(settings, self.keys, self.values)
        for key, value in self.values.items():
            _put(settings, (*self.keys, key), value)
        return settings.text

    def revert(self, text: str) -> str:
        settings = document(self.path, text)
        if lookup(settings.value(), self.keys) is None:
            return text
        _drop(settings, self.keys)
        return _remains(settings)


class Rule(NamedTuple):
    """One pattern in a table of permissions, where a bare word may stand for `{"*": word}`."""

    path: Path
    keys: Keys
    value: str | bool

    def apply(self, text: str) -> str:
        settings = document(self.path, text)
        for depth in range(1, len(self.keys)):
            if isinstance(word := lookup(settings.value(), self.keys[:depth]), str):
                settings.replace(self.keys[:depth], {"*": word})
        _put(settings, self.keys, self.value)
        return settings.text

    def revert(self, text: str) -> str:
        return Entry(self.path, self.keys, {}).revert(text)


class Required(NamedTuple):
    """A setting that the client demands of any such file. It goes only when nothing else is left."""

    path: Path
    keys: Keys
    value: Any

    def apply(self, text: str) -> str:
        settings = document(self.path, text)
        if lookup(settings.value(), self.keys) is None:
            _put(settings, self.keys, self.value)
        return settings.text

    def revert(self, text: str) -> str:
        return "" if text == self.apply("") else text


class Item(NamedTuple):
    """One item in a list that the user shares with us. `ours` knows its earlier forms."""

    path: Path
    keys: Keys
    value: Any
    ours: Callable[[Any], bool] = lambda _: False

    def _places(self, settings: Document) -> list[int]:
        items = lookup(settings.value(), self.keys) or []
        if not isinstance(items, list):
            raise ValueError(f"{'.'.join(map(str, self.keys))} should be a list")
        return [index for index, item in enumerate(items) if item == self.value or self.ours(item)]

    def apply(self, text: str) -> str:
        settings = document(self.path, text)
        items = lookup(settings.value(), self.keys)
        places = self._places(settings)
        if items is None:
            _put(settings, self.keys, [self.value])
        elif not places:
            settings.add((*self.keys, len(items)), self.value)
        elif self.value not in items:
            settings.replace((*self.keys, places[0]), self.value)
        return settings.text

    def revert(self, text: str) -> str:
        settings = document(self.path, text)
        places = self._places(settings)
        for index in reversed(places):
            _drop(settings, (*self.keys, index))
        return _remains(settings) if places else text


class Alongside(NamedTuple):
    """An item that must come with ours when we begin a list, because the list replaces a default."""

    path: Path
    keys: Keys
    value: str

    def apply(self, text: str) -> str:
        begun = lookup(document(self.path, text).value(), self.keys)
        return text if begun else Item(*self).apply(text)

    def revert(self, text: str) -> str:
        alone = lookup(document(self.path, text).value(), self.keys) == [self.value]
        return Item(*self).revert(text) if alone else text


class Block(NamedTuple):
    """Lines between two marks, in a file of free text. `mark` makes a comment of the file's kind.

    The first mark has a digest of the lines, which tells an earlier version's block from one that a person has
    written in. That one stays as it is.
    """

    path: Path
    lines: str
    mark: str = "<!-- {} -->"

    def _span(self, text: str) -> tuple[int, int] | None:
        begin, end = (self.mark.format(f"collab:{word}") for word in ("begin", "end"))
        patterns = re.escape(begin).replace("begin", "begin(?: [0-9a-f]{8})?"), re.escape(end)
        begins, ends = (list(re.finditer(rf"^{pattern}[ \t]*$", text, re.M)) for pattern in patterns)
        if not begins and not ends:
            return None
        if len(begins) != 1 or len(ends) != 1 or begins[0].start() > ends[0].start():
            raise ValueError(f"there should be one line {begin} and, after it, one line {end}")
        return begins[0].start(), ends[0].end()

    def _typed_line(self, block: str) -> str | None:
        first, *lines, _ = block.split("\n")
        if _digest("\n".join(lines)) in first:
            return None
        known = [line.split() for line in ["", *self.lines.split("\n")]]
        return next((line for line in lines if line.split() not in known), None)

    def apply(self, text: str) -> str:
        begin = self.mark.format(f"collab:begin {_digest(self.lines)}")
        block = "\n".join([begin, self.lines, self.mark.format("collab:end")])
        if span := self._span(text):
            return text if self._typed_line(text[slice(*span)]) else text[: span[0]] + block + text[span[1] :]
        if not text:
            return f"{block}\n"
        return f"{text}\n{block}\n" if text.endswith("\n") else f"{text}\n\n{block}"

    def revert(self, text: str) -> str:
        if not (span := self._span(text)):
            return text
        if typed := self._typed_line(text[slice(*span)]):
            message = f"Collab's block in {self.path} has a line that it did not write: {typed[:60]!r}"
            raise Refused("edited-block", message, "move your lines out of the block, or delete it by hand")
        before, after = text[: span[0]], text[span[1] :]
        if not after:
            return before.removesuffix("\n").removesuffix("\n")
        return (before[:-1] if before.endswith("\n\n") else before) + after[1:]


def _digest(lines: str) -> str:
    """Of the words, since a formatter may wrap and space them anew."""
    return f"{zlib.crc32(' '.join(lines.split()).encode(errors='replace')):08x}"
