"""An input just past each limit that the manual states. The tests see them refused, and the soak times that."""

import json
from collections.abc import Callable
from typing import NamedTuple

KB, MB = 2**10, 2**20


class Excess(NamedTuple):
    code: str
    command: str
    call: Callable[[], tuple[str, dict]] | None = None
    """Gives the MCP tool and its arguments, where a tool takes such an input."""
    files: Callable[[], dict[str, str | int]] = dict
    """Gives the text of each file that it needs; or a size, to which the file is filled with zeros."""

    def prepare(self, folder):
        for name, content in self.files().items():
            with (folder / name).open("ab" if isinstance(content, int) else "wb") as file:
                file.truncate(content) if isinstance(content, int) else file.write(content.encode())


def _text():
    return "é" * (128 * KB) + "x"


def _tasks():
    return [{"title": f"Task {number}"} for number in range(20_001)]


def _status():
    return "status", {}


def _plan(text, code="too-large"):
    return Excess(code, "plan create plan.md", lambda: ("plan", {"file": "plan.md"}), lambda: {"plan.md": text()})


def _source(name, content, code="too-large"):
    return Excess(code, f"import {name}", None, lambda: {name: content()})


EXCESSES = {
    "a ledger of 64 MB": Excess("too-large", "status", _status, lambda: {"COLLAB.md": 64 * MB + 1}),
    "a ledger of 2 GB": Excess("too-large", "status", _status, lambda: {"COLLAB.md": 2048 * MB}),
    "a write that takes the ledger past 64 MB": Excess(
        "too-large",
        "add One",
        lambda: ("add", {"tasks": [{"title": "One"}]}),
        lambda: {"COLLAB.md": "# Full\n\n".ljust(64 * MB - 9, "x")},
    ),
    "a description": Excess(
        "too-large",
        "add One --description-file text",
        lambda: ("add", {"tasks": [{"title": "One", "description": _text()}]}),
        lambda: {"text": _text()},
    ),
    "a note": Excess(
        "too-large",
        "comment 1 --note-file text",
        lambda: ("comment", {"id": "1", "note": _text()}),
        lambda: {"text": _text()},
    ),
    "a note of 60 MB": Excess(
        "too-large",
        "comment 1 --note-file text",
        lambda: ("comment", {"id": "1", "note": "x" * 60 * MB}),
        lambda: {"text": "x" * 60 * MB},
    ),
    "a note of 2 GB": Excess("too-large", "comment 1 --note-file text", None, lambda: {"text": 2048 * MB}),
    "tasks in one call": Excess(
        "bad-batch", "add --batch tasks", lambda: ("add", {"tasks": _tasks()}), lambda: {"tasks": json.dumps(_tasks())}
    ),
    "nested front matter": Excess(
        "bad-front-matter", "status", _status, lambda: {"COLLAB.md": "---\nown:\n" + "  - [a]\n" * 8 * KB + "---\n"}
    ),
    "an ID": Excess(
        "bad-id", f"add One --id A-{'1' * 96}", lambda: ("add", {"tasks": [{"title": "One", "id": "A-" + "1" * 96}]})
    ),
    "a lease": Excess("bad-value", "claim 1 --lease 2592001", lambda: ("claim", {"id": "1", "lease": 2_592_001})),
    "a plan's bytes": _plan(lambda: "x" * (2 * MB + 1)),
    "a plan's lines": _plan(lambda: "- x\n" * 50_001),
    "a plan's tasks": _plan(
        lambda: "# Plan\n\n## Phase 1\n\n" + "".join(f"- Task {each}\n" for each in range(20_000)), "bad-batch"
    ),
    "an import's bytes": _source("tasks.json", lambda: 512 * MB + 1),
    "an import's records": _source("tasks.csv", lambda: "title\n" + "".join(f"T{each}\n" for each in range(200_001))),
    "an import's columns": _source(
        "tasks.csv", lambda: "title," + ",".join(f"c{each}" for each in range(2000)) + "\nOne\n", "unreadable-source"
    ),
}
