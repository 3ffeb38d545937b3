"""A client's settings file, JSON or TOML, edited so that everything else in it stays as it was typed."""

import json
import re
import tomllib
from functools import reduce
from itertools import takewhile
from operator import getitem
from typing import Any, NamedTuple, Protocol

Keys = tuple[str | int, ...]
"""The path to a value: keys of tables, and indexes of lists."""


class SettingsFile(Protocol):
    """A file's text, which the methods change. Constructing one raises ValueError if the text cannot be parsed."""

    text: str

    def value(self) -> dict[str, Any]: ...

    def add(self, keys: Keys, value: Any) -> None:
        """Add the last of `keys` to the table that the others lead to; a number appends to a list."""

    def replace(self, keys: Keys, value: Any) -> None: ...

    def delete(self, keys: Keys) -> None: ...


def lookup(value: Any, keys: Keys) -> Any:
    """What `keys` lead to within `value`, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _parent(value: Any, keys: Keys) -> Any:
    return reduce(getitem, keys[:-1], value)


class TomlSettings:
    def __init__(self, text: str) -> None:
        tomllib.loads(text)  # Raises if it is not valid.
        self.text = text

    def value(self) -> dict[str, Any]:
        return tomllib.loads(self.text)

    def add(self, keys: Keys, value: Any) -> None:
        import tomlkit

        wanted = self.value()
        _parent(wanted, keys)[keys[-1]] = value
        # Among dotted keys a table's header would swallow the lines below it; there the table goes inline.
        for inline in (False, True):
            document, item = tomlkit.parse(self.text), value
            if inline and isinstance(value, dict):
                item = tomlkit.inline_table()
                item.update(value)
            _parent(document, keys)[keys[-1]] = item
            if tomllib.loads(text := document.as_string()) == wanted:
                self.text = text
                return
        raise ValueError(f"{'.'.join(map(str, keys))} cannot be set without changing other settings")

    replace = add

    def delete(self, keys: Keys) -> None:
        import tomlkit

        document = tomlkit.parse(self.text)
        parent = _parent(document, keys)
        # Comments that end a table are about what follows it, so they are kept.
        lines = parent[keys[-1]].as_string().splitlines(keepends=True)
        last_comments = list(takewhile(_is_comment_or_blank, reversed(lines)))
        following = "".join(reversed(last_comments))
        del parent[keys[-1]]
        text = document.as_string()
        if following.strip():
            at = _first_different_line(text, self.text)
            text = text[:at] + following.lstrip("\n") + text[at:]
        if text.endswith("\n\n") and not self.text.endswith("\n\n"):
            text = text.rstrip("\n") + "\n"  # The blank line that set the last table apart.
        self.text = text


def _is_comment_or_blank(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")


def _first_different_line(one: str, other: str) -> int:
    """The offset at which that line starts."""
    pairs = zip(one.splitlines(keepends=True), other.splitlines(keepends=True), strict=False)
    return sum(len(line) for line, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = r"//.*|/\*(?s:.*?)\*/"
_TOKEN = re.compile(rf"{_STRING}|[][{{}}:,]|[^][{{}}:,\s]+")


class _Member(NamedTuple):
    """Where one key and its value, or one item of a list, lie in the text."""

    start: int
    value_start: int
    end: int
    members: "dict[str | int, _Member]"


class JsonSettings:
    """JSON as editors accept it, with comments and trailing commas."""

    def __init__(self, text: str) -> None:
        self._load(text if text.strip() else "{}\n")
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._indent = indented[1] if indented else "  "

    def _load(self, text: str) -> None:
        # Comments become blanks of the same size, so that every position holds for both texts.
        self._uncommented = re.sub(rf"({_STRING})|{_COMMENT}", lambda m: m[1] or re.sub(".", " ", m[0]), text)
        without_trailing_commas = re.sub(rf"({_STRING})|,(?=\s*[]}}])", lambda m: m[1] or " ", self._uncommented)
        self._value = json.loads(without_trailing_commas)
        if not isinstance(self._value, dict):
            raise ValueError("Expecting an object: line 1 column 1")
        self.text = text

    def value(self) -> dict[str, Any]:
        return dict(self._value)

    def add(self, keys: Keys, value: Any) -> None:
        parent = self._find(keys[:-1])
        closing_bracket = parent.end - 1
        last = max(parent.members.values(), key=lambda member: member.end, default=None)
        label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
        has_trailing_comma = last is not None and "," in self._uncommented[last.end : closing_bracket]
        is_on_one_line = "\n" not in self.text[parent.value_start : closing_bracket]
        if last and is_on_one_line:
            self._replace_spans((last.end, last.end, f", {label}{json.dumps(value, ensure_ascii=False)}"))
            return
        outer = self._indent_at(parent.value_start)
        inner = outer + self._indent
        if last and "\n" in self.text[parent.value_start : last.start]:
            inner = self._indent_at(last.start)
        at = len(self.text[:closing_bracket].rstrip())  # After any comment that follows the last member.
        text = f"\n{inner}{label}{self._dump(value, inner)}{',' if has_trailing_comma else ''}"
        if "\n" not in self.text[at:closing_bracket]:
            text += f"\n{outer}"
        comma = [(last.end, last.end, ",")] if last and not has_trailing_comma else []
        self._replace_spans(*comma, (at, at, text))

    def replace(self, keys: Keys, value: Any) -> None:
        member = self._find(keys)
        self._replace_spans((member.value_start, member.end, self._dump(value, self._indent_at(member.start))))

    def delete(self, keys: Keys) -> None:
        parent = self._find(keys[:-1])
        member = parent.members[keys[-1]]
        # The offsets of the punctuation on either side of the member.
        before = len(self._uncommented[: member.start].rstrip()) - 1
        after = len(self._uncommented) - len(self._uncommented[member.end :].lstrip())
        start = len(self.text[: member.start].rstrip())
        follows_comment = self.text[start - 1] != self._uncommented[start - 1]
        rest_of_line = self.text[member.end :].split("\n")[0].strip(" ,")
        if follows_comment and rest_of_line:
            start = member.start  # What follows on this line must not slide into the comment above.
        cuts = [(start, member.end, "")]
        if self._uncommented[after] == ",":
            cuts.append((after, after + 1, ""))
        elif self._uncommented[before] == ",":
            cuts.insert(0, (before, before + 1, ""))
        self._replace_spans(*cuts)
        emptied = self._find(keys[:-1])
        if not self.text[emptied.value_start + 1 : emptied.end - 1].strip():
            self._replace_spans((emptied.value_start + 1, emptied.end - 1, ""))

    def _replace_spans(self, *changes: tuple[int, int, str]) -> None:
        """Each change is a start, an end and the new text. They must be in the order of the file."""
        text = self.text
        for start, end, new in reversed(changes):
            text = text[:start] + new + text[end:]
        self._load(text)

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip())]

    def _dump(self, value: Any, indent: str) -> str:
        return json.dumps(value, indent=self._indent, ensure_ascii=False).replace("\n", "\n" + indent)

    def _find(self, keys: Keys) -> _Member:
        tokens = (token for token in _TOKEN.finditer(self._uncommented) if token[0] not in ",:")

        def read(start: int, first: re.Match[str]) -> _Member:
            members: dict[str | int, _Member] = {}
            token = first
            while first[0] in "{[" and (token := next(tokens))[0] not in "}]":
                if first[0] == "{":
                    members[json.loads(token[0])] = read(token.start(), next(tokens))
                else:
                    members[len(members)] = read(token.start(), token)
            return _Member(start, first.start(), token.end(), members)

        member = read(0, next(tokens))
        for key in keys:
            member = member.members[key]
        return member
