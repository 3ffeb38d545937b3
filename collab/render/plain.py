"""Making users' text harmless to show, and cutting it to size."""

import re
from collections.abc import Iterable, Sequence

_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def safe(text: str) -> str:
    """Spell out control characters, so that the text cannot control a terminal."""
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(_CONTROL, lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, width: int | None = None) -> str:
    if width and len(text) > width:
        text = text[: width - 1] + "…"
    return text if text.isprintable() else safe(text.replace("\n", " ⏎ ").replace("\t", " "))


def indented(text: str, width: int | None = None) -> str:
    """Indent every line after the first, so that a user's note cannot be mistaken for Collab's own output."""
    if width and len(text) > width:
        text = f"{text[:width]}… ({len(text) - width:,} more characters)"
    return safe(text).replace("\n", "\n  ")


def fitting(lines: Iterable[str], room: int | None) -> list[str]:
    """Return the first lines that together fit in `room` characters, or all of them if `room` is None."""
    if room is None:
        return list(lines)
    kept = []
    for line in lines:
        room -= len(line) + 1
        if room < 0:
            break
        kept.append(line)
    return kept


def first_of(lines: Sequence[str], most: int, rest: str) -> list[str]:
    """Return at most `most` lines. If there are more, add `rest`, with their number in place of `{}`."""
    if len(lines) <= most:
        return list(lines)
    return [*lines[:most], rest.format(f"{len(lines) - most:,}")]
