"""Reading the versions between conflict markers, in git's style and in each of Jujutsu's."""

import re
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

MARKER = re.compile(rb"(?:<{7,}|>{7,}|\|{7,})(?: .*)?|={7}")
_OPENING = re.compile(rb"(?m)^(<{7,}) .*\n")


class Conflict(NamedTuple):
    """The texts that are in conflict. Jujutsu can merge more than two sides."""

    sides: Sequence[bytes]
    bases: Sequence[bytes]
    """One for each side after the first. Empty if the markers do not show them."""


def has_markers(data: bytes) -> bool:
    return any(isinstance(piece, Conflict) for piece in _pieces(data))


def side_of(data: bytes, side: Literal["ours", "theirs"]) -> bytes:
    """The file with every conflict decided for its first side, or for its last."""
    return versions_of(data).sides[0 if side == "ours" else -1]


def versions_of(data: bytes) -> Conflict:
    """The whole file as each side and each base has it. Without markers, the file is the only side."""
    pieces = list(_pieces(data))
    conflicts = [piece for piece in pieces if isinstance(piece, Conflict)]
    count = max((len(each.sides) for each in conflicts), default=1)
    has_bases = all(each.bases for each in conflicts)

    def whole_file(texts_of: Callable[[Conflict], Sequence[bytes]], index: int) -> bytes:
        # Where a conflict has fewer texts than the others, its last one is used again.
        chosen = (piece if isinstance(piece, bytes) else texts_of(piece)[: index + 1][-1] for piece in pieces)
        return b"".join(chosen)

    sides = [whole_file(attrgetter("sides"), index) for index in range(count)]
    if not has_bases:
        return Conflict(sides, [])
    return Conflict(sides, [whole_file(attrgetter("bases"), index) for index in range(count - 1)])


def _pieces(data: bytes) -> Iterator[bytes | Conflict]:
    """The conflicts, and the text between them. Markers that do not pair up are text."""
    position = 0
    openings = list(_OPENING.finditer(data))
    for opening, following in zip(openings, [*openings[1:], None], strict=False):
        width = len(opening[1])
        limit = following.start() if following else len(data)
        closing = re.compile(rb"(?m)^>{%d} .*\n?" % width).search(data, opening.end(), limit)
        if closing and (conflict := _conflict(data[opening.end() : closing.start()], width)):
            yield data[position : opening.start()]
            yield conflict
            position = closing.end()
    yield data[position:]


def _conflict(text: bytes, width: int) -> Conflict | None:
    """`width` is the length of the markers, which are longer where the file has lines that look like them."""
    return _git_style_conflict(text, width) or _jujutsu_style_conflict(text, width)


def _jujutsu_style_conflict(text: bytes, width: int) -> Conflict | None:
    """Its sections start with a line of `+` for a side, `-` for a base, or `%` for a diff from a base to a side."""
    lead, *rest = re.split(rb"(?m)^([-+%%])\1{%d}(?: .*|\r)?\n" % (width - 1), text)
    if lead:
        return None
    sides, bases = [], []
    for sign, section in zip(rest[::2], rest[1::2], strict=True):
        if sign == b"+":
            sides.append(section)
        elif sign == b"-":
            bases.append(section)
        else:
            bases.append(_side_of_diff(section, b"-"))
            sides.append(_side_of_diff(section, b"+"))
    return Conflict(sides, bases) if bases and len(sides) == len(bases) + 1 else None


def _git_style_conflict(text: bytes, width: int) -> Conflict | None:
    halves = re.split(rb"(?m)^={%d}\r?\n" % width, text, maxsplit=1)
    if len(halves) < 2:
        return None
    ours, *base = re.split(rb"(?m)^\|{%d}(?: .*|\r)?\n" % width, halves[0], maxsplit=1)
    return Conflict([ours, halves[1]], base)


def _side_of_diff(diff: bytes, sign: bytes) -> bytes:
    """The text before (`-`) or after (`+`) a diff of Jujutsu's.

    A line that begins with backslashes continues the diff's label. An editor may have trimmed a blank line's space.
    """
    other = b"+" if sign == b"-" else b"-"
    lines = (line for line in diff.splitlines(keepends=True) if not line.startswith((other, b"\\" * 7)))
    return b"".join(line[1:] if line.startswith((sign, b" ")) else line for line in lines)
