"""Recognising a file that cannot be parsed at all: too large, empty, or wrongly encoded."""

import re
from codecs import BOM_UTF8, utf_8_decode

from collab.errors import Problem

MAX_LEDGER_BYTES = 64 * 1024 * 1024

_BLANK = re.compile(rb"(?:%s)?\s*+" % BOM_UTF8)
_CHUNK_BYTES = 32 * 1024


def why_unreadable(data: bytes) -> Problem | None:
    """Return the problem that prevents parsing the file at all, or None."""
    if len(data) > MAX_LEDGER_BYTES:
        return Problem(1, "too-large", "the ledger is larger than 64 MB", "move finished work to another file")
    if (offset := _first_undecodable(data)) is not None:
        line = data.count(b"\n", 0, offset) + 1
        return Problem(line, "not-utf8", "the file is not UTF-8", "save it with the encoding UTF-8")
    if _BLANK.fullmatch(data):
        return Problem(1, "empty-file", "the file is empty", "run `collab restore`, or `collab init --force`")
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        return Problem(line, "not-utf8", "the file contains NUL bytes", "save it with the encoding UTF-8")
    if b"\r" in data and (lone := re.search(rb"\r(?!\n)[-#*+]", data)):
        line = data.count(b"\n", 0, lone.start()) + 1
        return Problem(line, "bad-line-ends", "lines end in a lone carriage return", "save it with LF or CRLF")
    if b"\x1b" in data and (coloured := re.search(rb"\n\x1b\[[0-9;]*m##", data)):
        line = data.count(b"\n", 0, coloured.end()) + 1
        return Problem(line, "colour-codes", "a terminal's colour codes hide this heading", "remove them")
    return None


def _first_undecodable(data: bytes) -> int | None:
    """Return the offset of the first byte that is not valid UTF-8, or None.

    This decodes in chunks. With a single emoji, the whole text would take four times the file's size in memory.
    """
    at = 0
    while at < len(data):
        try:
            at += utf_8_decode(data[at : at + _CHUNK_BYTES], "strict", at + _CHUNK_BYTES >= len(data))[1]
        except UnicodeDecodeError as error:
            return at + error.start
    return None
