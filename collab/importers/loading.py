"""Reading a source's file, and the JSON or YAML in it, with errors that name the line."""

import json
import os
import re
from pathlib import Path
from typing import Any, BinaryIO

import yaml

from collab.errors import Invalid, NotFound
from collab.importers.loose_values import unreadable

MAX_SOURCE_BYTES = 512 * 2**20
"""Room for the export of the largest ledger, which is several times its size."""

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_YAML_LINE = re.compile(r"( *(?:- +)?(?:[\w-]+: +)?)(.*)")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            _check_size(os.fstat(file.fileno()).st_size, path.name)
            return decode(file, path.name)
    except FileNotFoundError:
        raise NotFound("no-source", f"{path} does not exist", "check the path") from None
    except OSError as error:
        raise unreadable(str(path), error.strerror or "cannot be read", "check its permissions") from None


def decode(stream: BinaryIO, name: str) -> str:
    """The text, with every line end as a newline."""
    data = stream.read(MAX_SOURCE_BYTES + 1)
    _check_size(len(data), name)
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        hint = "save it as UTF-8 (in a spreadsheet: as CSV UTF-8), then import again"
        raise unreadable(f"{name}:{line}", "not UTF-8 text", hint) from None


def _check_size(size: int, name: str) -> None:
    if size > MAX_SOURCE_BYTES:
        message = f"{name} is larger than {MAX_SOURCE_BYTES >> 20} MB"
        raise Invalid("too-large", message, "split it, and import the parts one by one")


def load_json(text: str, name: str, first_line: int = 1) -> Any:
    """Parse JSON. Decimals stay text, because the subtask 1.10 is not the subtask 1.1."""
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        raise unreadable(f"{name}:{first_line + error.lineno - 1}", f"not valid JSON ({error.msg})") from None
    except ValueError as error:
        raise unreadable(name, str(error)) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if record.setdefault(key, value) != value:
            raise ValueError(f"the key {key!r} appears twice in one object, with different values")
    return record


_JSON = json.JSONDecoder(
    parse_float=lambda text: text.removesuffix(".0"), parse_constant=str, object_pairs_hook=_without_repeats
)


def load_yaml(text: str, name: str, first_line: int = 1) -> Any:
    """Parse YAML. Scalars such as `no` and `1.10` stay text, and missing quotes, as around `@ann`, are forgiven."""
    try:
        return _parse_yaml(text)
    except yaml.YAMLError:
        pass
    try:
        return _parse_yaml(_add_missing_quotes(text))
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        line = first_line + (mark.line if mark else 0)
        raise unreadable(f"{name}:{line}", f"not valid YAML ({problem})") from None


def _parse_yaml(text: str) -> Any:
    """Build the values by hand: PyYAML would drop the first of two equal keys, and expand aliases without limit."""
    budget = 100 * len(text)

    def plain(node: yaml.Node) -> Any:
        nonlocal budget
        budget -= len(node.value) + 20
        if budget < 0:
            raise yaml.MarkedYAMLError(problem="its aliases expand without bound")
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and node.value in _NULLS else node.value
        if isinstance(node, yaml.SequenceNode):
            return [plain(entry) for entry in node.value]
        try:
            record = _without_repeats([(str(plain(key)), plain(value)) for key, value in node.value])
        except ValueError as error:
            raise yaml.MarkedYAMLError(problem=str(error), problem_mark=node.start_mark) from None
        if isinstance(record.get("<<"), dict):  # YAML's merge key.
            return record.pop("<<") | record
        return record

    documents = [value for value in map(plain, yaml.compose_all(text, _LOADER)) if value is not None]
    return documents[0] if len(documents) == 1 else documents or None


def _add_missing_quotes(text: str) -> str:
    lines = text.split("\n")
    block_indent = None  # Inside a block of literal text: the indentation of its key.
    for number, line in enumerate(lines):
        indent = len(line) - len(line.lstrip())
        if block_indent is not None and (indent > block_indent or not line.strip()):
            continue
        block_indent = None
        entry = _YAML_LINE.match(line.rstrip())
        if not entry or not entry[1].strip() or not entry[2]:
            continue
        start, value = entry.groups()
        if re.fullmatch(r"[|>][+\-\d]*", value):
            block_indent = len(start) - len(start.lstrip(" -")) if ":" in start else indent
        elif value[0] == "[" and value[-1] == "]":
            lines[number] = start + re.sub(r"([\[,] *)(@[^,\]\"]*)", r'\1"\2"', value)
        elif _needs_quotes(value, keyed=":" in start):
            lines[number] = start + json.dumps(value, ensure_ascii=False)
    return "\n".join(lines)


def _needs_quotes(value: str, *, keyed: bool) -> bool:
    if value[0] in "\"'{#&*":
        return False
    if value[0] in "@`%":
        return True
    looks_like_key = ": " in value or value[-1] == ":"
    starts_like_list = value[0] == "[" and "]" in value
    return keyed and (looks_like_key or starts_like_list)
