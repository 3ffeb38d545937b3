"""The kinds of change that connect a client. Applying one again changes nothing, and each can be reverted.

An edit is a function of text, with `\\n` line ends; a missing file is the empty text. It raises ValueError
if the text is not what the client could read.
"""

import re
import zlib
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from collab.clients.settings_files import JsonSettings, Keys, SettingsFile, TomlSettings, lookup
from collab.errors import Refused


class Edit(Protocol):
    @property
    def path(self) -> Path: ...

    def apply(self, text: str) -> str: ...

    def revert(self, text: str) -> str: ...


def parse_settings(path: Path, text: str) -> SettingsFile:
    return TomlSettings(text) if path.suffix == ".toml" else JsonSettings(text)


def _set(settings: SettingsFile, keys: Keys, value: Any) -> None:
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


def _delete(settings: SettingsFile, keys: Keys) -> None:
    """Delete a value, and the tables that held nothing else, not even a comment."""
    settings.delete(keys)
    for depth in range(len(keys) - 1, 0, -1):
        if lookup(settings.value(), keys[:depth]) not in ({}, []):
            return
        trial = copy(settings)
        trial.delete(keys[:depth])
        if _count_comments(trial.text) != _count_comments(settings.text):
            return
        settings.delete(keys[:depth])


def _count_comments(text: str) -> int:
    return len(re.findall(r"#|//|/\*", text))


def _text_unless_empty(settings: SettingsFile) -> str:
    return "" if settings.text.strip() in ("", "{}") else settings.text


class TableEdit(NamedTuple):
    """A table of ours, such as the server's. Keys that the user added to it stay."""

    path: Path
    keys: Keys
    values: dict[str, Any]

    def apply(self, text: str) -> str:
        settings = parse_settings(self.path, text)
        if lookup(settings.value(), self.keys) is None:
            _set(settings, self.keys, self.values)
        for key, value in self.values.items():
            _set(settings, (*self.keys, key), value)
        return settings.text

    def revert(self, text: str) -> str:
        settings = parse_settings(self.path, text)
        if lookup(settings.value(), self.keys) is None:
            return text
        _delete(settings, self.keys)
        return _text_unless_empty(settings)


class PermissionEdit(NamedTuple):
    """One pattern in a table of permissions, where a bare word may stand for `{"*": word}`."""

    path: Path
    keys: Keys
    value: str | bool

    def apply(self, text: str) -> str:
        settings = parse_settings(self.path, text)
        for depth in range(1, len(self.keys)):
            if isinstance(word := lookup(settings.value(), self.keys[:depth]), str):
                settings.replace(self.keys[:depth], {"*": word})
        _set(settings, self.keys, self.value)
        return settings.text

    def revert(self, text: str) -> str:
        return TableEdit(self.path, self.keys, {}).revert(text)


class RequiredSettingEdit(NamedTuple):
    """A setting that the client demands of any such file. It is removed only when nothing else is left."""

    path: Path
    keys: Keys
    value: Any

    def apply(self, text: str) -> str:
        settings = parse_settings(self.path, text)
        if lookup(settings.value(), self.keys) is None:
            _set(settings, self.keys, self.value)
        return settings.text

    def revert(self, text: str) -> str:
        return "" if text == self.apply("") else text


class ListItemEdit(NamedTuple):
    """One item in a list that the user shares with us. `is_ours` recognises other versions of the item."""

    path: Path
    keys: Keys
    value: Any
    is_ours: Callable[[Any], bool] = lambda _: False

    def _our_indexes(self, settings: SettingsFile) -> list[int]:
        items = lookup(settings.value(), self.keys) or []
        if not isinstance(items, list):
            raise ValueError(f"{'.'.join(map(str, self.keys))} should be a list")
        return [index for index, item in enumerate(items) if item == self.value or self.is_ours(item)]

    def apply(self, text: str) -> str:
        settings = parse_settings(self.path, text)
        items = lookup(settings.value(), self.keys)
        indexes = self._our_indexes(settings)
        if items is None:
            _set(settings, self.keys, [self.value])
        elif not indexes:
            settings.add((*self.keys, len(items)), self.value)
        elif self.value not in items:
            settings.replace((*self.keys, indexes[0]), self.value)
        return settings.text

    def revert(self, text: str) -> str:
        settings = parse_settings(self.path, text)
        indexes = self._our_indexes(settings)
        for index in reversed(indexes):
            _delete(settings, (*self.keys, index))
        return _text_unless_empty(settings) if indexes else text


class DefaultItemEdit(NamedTuple):
    """The item that a client assumes when a list is missing. If we create the list, we must include that item."""

    path: Path
    keys: Keys
    value: str

    def apply(self, text: str) -> str:
        has_items = lookup(parse_settings(self.path, text).value(), self.keys)
        return text if has_items else ListItemEdit(*self).apply(text)

    def revert(self, text: str) -> str:
        is_alone = lookup(parse_settings(self.path, text).value(), self.keys) == [self.value]
        return ListItemEdit(*self).revert(text) if is_alone else text


class TextBlockEdit(NamedTuple):
    """Lines between two marks, in a file of free text. `mark` is the template of a comment in that file.

    The first mark holds a digest of the lines. So a block from an earlier version of Collab can be replaced, while
    one that a person has edited stays as it is.
    """

    path: Path
    lines: str
    mark: str = "<!-- {} -->"

    def _span(self, text: str) -> tuple[int, int] | None:
        """The start and end of the block, with its marks. None if the text has none."""
        begin = self.mark.format("collab:begin")
        end = self.mark.format("collab:end")
        begin_with_digest = re.escape(begin).replace("begin", "begin(?: [0-9a-f]{8})?")
        begins = list(re.finditer(rf"^{begin_with_digest}[ \t]*$", text, re.M))
        ends = list(re.finditer(rf"^{re.escape(end)}[ \t]*$", text, re.M))
        if not begins and not ends:
            return None
        if len(begins) != 1 or len(ends) != 1 or begins[0].start() > ends[0].start():
            raise ValueError(f"there should be one line {begin} and, after it, one line {end}")
        return begins[0].start(), ends[0].end()

    def _foreign_line(self, block: str) -> str | None:
        """The first line of the block that Collab did not write, if any."""
        first, *lines, _ = block.split("\n")
        if _digest("\n".join(lines)) in first:
            return None
        known = [line.split() for line in ["", *self.lines.split("\n")]]
        return next((line for line in lines if line.split() not in known), None)

    def apply(self, text: str) -> str:
        begin = self.mark.format(f"collab:begin {_digest(self.lines)}")
        block = "\n".join([begin, self.lines, self.mark.format("collab:end")])
        if span := self._span(text):
            start, end = span
            return text if self._foreign_line(text[start:end]) else text[:start] + block + text[end:]
        if not text:
            return f"{block}\n"
        return f"{text}\n{block}\n" if text.endswith("\n") else f"{text}\n\n{block}"

    def revert(self, text: str) -> str:
        if not (span := self._span(text)):
            return text
        start, end = span
        if foreign := self._foreign_line(text[start:end]):
            message = f"Collab's block in {self.path} has a line that it did not write: {foreign[:60]!r}"
            raise Refused("edited-block", message, "move your lines out of the block, or delete it by hand")
        before, after = text[:start], text[end:]
        if not after:
            return before.removesuffix("\n").removesuffix("\n")
        return (before[:-1] if before.endswith("\n\n") else before) + after[1:]


def _digest(lines: str) -> str:
    """Only the words count, since a formatter may change the spaces and line breaks."""
    return f"{zlib.crc32(' '.join(lines.split()).encode(errors='replace')):08x}"
