"""The lines in `.gitignore` which tell every clone that a ledger is committed on a branch of its own."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

BRANCH = "collab-ledger"
IGNORE_FILE = ".gitignore"
"""The ignore file that Collab edits. It is in the ledger's folder."""


def declaration(name: str) -> bytes:
    """The start of the comment that stands above the ledger's pattern. `name` is the ledger's file name."""
    return os.fsencode(f"# Collab keeps {name} on the branch ")


def is_declared(ledger: Path) -> bool:
    """Whether the ignore file beside the ledger says that it is committed on its own branch."""
    with suppress(OSError):
        return declaration(ledger.name) in ledger.with_name(IGNORE_FILE).read_bytes()
    return False


def exact_pattern(path: str) -> bytes:
    """The pattern, for an ignore or attributes file, that matches only this path."""
    return b"/" + re.sub(rb"[*?\[\\]", rb"\\\g<0>", os.fsencode(path))


def with_ignored(text: bytes, names: Sequence[str], branch: str, *, ignored: bool) -> bytes:
    """An ignore file with or without the lines for a ledger and its archive, whose paths are `names`."""
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    comment = declaration(names[0]) + f"{branch}.".encode()
    ours = [comment, *map(exact_pattern, names)]
    lines = text.splitlines(keepends=True)
    if not ignored:
        return b"".join(line for line in lines if line.rstrip() not in ours)
    if comment in text:
        return text
    if text and not text.endswith(b"\n"):
        text += newline
    return text + b"".join(line + newline for line in ours)
