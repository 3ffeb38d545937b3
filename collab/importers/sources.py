"""Recognising the format of a path or a text, and handing it to that format's reader."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, get_args

from collab.errors import CollabError, Invalid
from collab.importers import DateOrder, Format
from collab.importers.items import Batch, check_count
from collab.importers.loading import decode, load_json, load_yaml, read_text
from collab.importers.loose_values import as_list, unreadable
from collab.importers.readers import (
    ai_collab,
    backlog,
    beads,
    checklist,
    github,
    ledger,
    table,
    task_list,
    taskmaster,
    tick,
)
from collab.model.phrases import listed
from collab.store.location import LEDGER_NAME

# Where each tool keeps its data, seen from a project's root or from the tool's own folder.
_PLACES: dict[Format, tuple[str, ...]] = {
    "tick": ("TICK.md",),
    "backlog": (".", "backlog", ".backlog"),
    "beads": (".beads/issues.jsonl", "issues.jsonl"),
    "ai-collab": (".", "data"),
    "taskmaster": (".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json"),
}
_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:\{\s*["}]|"|\]\s*\Z))')
_FENCED = re.compile(r"```\w*\n(.*)\n```\s*", re.S)
_YAML_LIST = re.compile(r"^(?:tasks:|[ \t]*(?:- +)?(?:\{ *)?[\"']?title[\"']?:\s)", re.M | re.I)
_SUFFIXES = (".md", ".csv", ".tsv", ".json", ".jsonl", ".yml", ".yaml")
_MAX_BYTES_TRIED = 8 << 20
_NAME_THE_FORMAT = f"name its format with --from: {', '.join(get_args(Format))}"


class Source(NamedTuple):
    format: Format
    name: str
    batch: Batch
    """What was read from it."""


@contextmanager
def _refusing_deep_nesting() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise unreadable("the source", "its values are nested too deeply") from None


@_refusing_deep_nesting()
def read_path(path: Path, format: Format | None = None, dates: DateOrder | None = None) -> Source:
    """Read a file, a tool's folder, or the root of a project that uses one tool."""
    if path.is_dir():
        format, path = _find_in(path, format)
    if path.is_dir():
        reader = backlog if format == "backlog" else ai_collab
        return Source(format or "backlog", path.resolve().name, reader.read(path))
    return read_string(read_text(path), path.name, format, dates, path.parent)


def read_stream(stream: BinaryIO, name: str, format: Format | None = None, dates: DateOrder | None = None) -> Source:
    return read_string(decode(stream, name), name, format, dates)


def suggestion(folder: Path) -> str:
    """A hint that names what there is to import in a folder."""
    if backlog.is_part(folder.resolve()):
        return f"name Backlog.md's whole folder: {folder.resolve().parent}"
    found = dict.fromkeys([*_tools_in(folder, None).values(), *_lists_in(folder)])
    return f"name what to import: {listed([str(path) for path in found])}" if found else "name the file to import"


def _lists_in(folder: Path) -> Iterator[Path]:
    """The files that can be read as tasks, except the folder's own ledger and its archive."""
    bytes_left = _MAX_BYTES_TRIED
    for path in sorted(folder.glob("*")):
        with suppress(CollabError, OSError):
            is_ledger = path.name.startswith(LEDGER_NAME.removesuffix(".md"))
            if (
                path.suffix.lower() in _SUFFIXES
                and not is_ledger
                and path.is_file()
                and path.stat().st_size <= bytes_left
            ):
                bytes_left -= path.stat().st_size
                if read_path(path).batch.items:
                    yield path


def _tools_in(folder: Path, wanted: Format | None) -> dict[Format, Path]:
    found: dict[Format, Path] = {}
    for format, places in _PLACES.items():
        if wanted not in (None, format):
            continue
        for path in (folder / place for place in places):
            # AI Collaboration has a tasks.json too.
            is_ai_collabs = format == "taskmaster" and found.get("ai-collab") == path.parent
            if _has_data_of(path, format) and not is_ai_collabs:
                found.setdefault(format, path)
    return found


def _find_in(folder: Path, wanted: Format | None) -> tuple[Format, Path]:
    found = _tools_in(folder, wanted)
    if len(found) > 1:
        message = f"{folder} holds the data of several tools: {', '.join(found)}"
        raise Invalid("several-sources", message, "choose one with --from")
    if not found:
        message = f"{folder} holds no data of {wanted or 'a tool that Collab knows'}"
        raise Invalid("unknown-source", message, suggestion(folder))
    return found.popitem()


def _has_data_of(path: Path, format: Format) -> bool:
    if format == "backlog":
        return backlog.recognises(path)
    return ai_collab.recognises(path) if format == "ai-collab" else path.is_file()


@_refusing_deep_nesting()
def read_string(
    text: str,
    name: str,
    format: Format | None = None,
    dates: DateOrder | None = None,
    folder: Path | None = None,
) -> Source:
    """Read one document. `folder` is where it is, if it is a file."""
    if not text.strip():
        raise Invalid("empty-source", f"{name} is empty", "check the path, or the command that wrote it")
    # An agent that is asked for a list hands it over in a code fence. A blank line keeps the line numbers.
    if (fenced := _FENCED.fullmatch(text)) and "\n```" not in fenced[1]:
        text = f"\n{fenced[1]}"
    format = format or _text_format(text, name)
    match format:
        case "tick":
            archive = folder / "ARCHIVE.md" if folder and name.lower() != "archive.md" else None
            return Source(format, name, tick.read(text, name, archive))
        case "beads" if not text.lstrip().startswith("["):
            return Source(format, name, beads.read(text, name))
        case "backlog":
            return Source(format, name, Batch([backlog.read_task(text, name)]))
        case "collab" if not _JSON.match(text):
            return Source(format, name, ledger.read_markdown(text, name))
        case "checklist":
            return Source(format, name, checklist.read(text, name))
        case "csv":
            return Source(format, name, table.read(text, name, dates))
    data = load_yaml(text, name) if format == "yaml" and not _JSON.match(text) else load_json(text, name)
    format = format or _data_format(data)
    return Source(format, name, _read_data(data, name, format))


def _text_format(text: str, name: str) -> Format | None:
    """Recognise a text's format. Returns None for JSON, which must be parsed first."""
    if beads.recognises(text) or name.lower().endswith(".jsonl"):
        return "beads"
    if _JSON.match(text) or name.lower().endswith(".json"):
        return None
    if name.lower().endswith((".csv", ".tsv")):
        return "csv"
    if name.lower().endswith((".yml", ".yaml")):
        return "yaml"
    if ledger.recognises_markdown(text):
        return "collab"
    if backlog.recognises_file(text):
        return "backlog"
    if tick.recognises(text):
        return "tick"
    if _YAML_LIST.match(re.sub(r"\A(?:\s*(?:#.*|---)\n)*\s*", "", text)) and not name.lower().endswith(".md"):
        return "yaml"
    if table.recognises(text, name, surely=True):
        return "csv"
    if checklist.recognises(text):
        return "checklist"
    if _YAML_LIST.search(text):
        return "yaml"
    if table.recognises(text, name, surely=False):
        return "csv"
    raise Invalid("unknown-source", f"{name} is in no format that Collab knows", _NAME_THE_FORMAT)


def _data_format(data: Any) -> Format:
    if ledger.recognises(data):
        return "collab"
    if github.recognises(data):
        return "github"
    if isinstance(data, list) and any(isinstance(entry, dict) and "issue_type" in entry for entry in data):
        return "beads"
    if ai_collab.recognises_tasks(data):
        return "ai-collab"
    return "taskmaster" if taskmaster.recognises(data) else "yaml"


def _read_data(data: Any, name: str, format: Format) -> Batch:
    entries = data.get("tasks") or data.get("records") if isinstance(data, dict) else data
    check_count(name, len(as_list(entries)))
    match format:
        case "collab":
            return ledger.read(data, name)
        case "github":
            return github.read(data, name)
        case "beads":
            return beads.read_records([(f"{name}, issue {n}", issue) for n, issue in enumerate(as_list(data), 1)])
        case "ai-collab":
            return ai_collab.read_tasks(data, name)
        case "taskmaster":
            return taskmaster.read(data, name)
    return task_list.read(data, name)
