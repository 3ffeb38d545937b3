"""The versions that stand between conflict markers: git's, and those of Jujutsu in each of its styles."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

MARKER = re.compile(rb"(?:<{7,}|>{7,}|\|{7,})(?: .*)?|={7}")
_OPENING = re.compile(rb"(?m)^(<{7,}) .*\n")


class Versions(NamedTuple):
    """What is in conflict. Jujutsu can merge more than two sides."""

    sides: Sequence[bytes]
    bases: Sequence[bytes]
    """One for each side after the first. Empty if the markers do not show them."""


def has_markers(data: bytes) -> bool:
    return any(isinstance(piece, Versions) for piece in _pieces(data))


def side_of(data: bytes, side: Literal["ours", "theirs"]) -> bytes:
    """The file with every conflict decided for its first side, or for its last."""
    return versions_of(data).sides[0 if side == "ours" else -1]


def versions_of(data: bytes) -> Versions:
    """The whole file as each side and each base has it. Without markers, the file is the only side."""
    pieces = list(_pieces(data))
    conflicts = [piece for piece in pieces if isinstance(piece, Versions)]
    count = max((len(each.sides) for each in conflicts), default=1)
    has_bases = all(each.bases for each in conflicts)

    def whole(field: str, place: int) -> bytes:
        # Where a conflict has fewer versions, its last stands for the others.
        texts = (each if isinstance(each, bytes) else getattr(each, field)[: place + 1][-1] for each in pieces)
        return b"".join(texts)

    sides = [whole("sides", place) for place in range(count)]
    return Versions(sides, [whole("bases", place) for place in range(count - 1)] if has_bases else [])


def _pieces(data: bytes) -> Iterator[bytes | Versions]:
    """The conflicts, and the text between them. Markers that do not pair up are text."""
    done = 0
    openings = list(_OPENING.finditer(data))
    for opening, following in zip(openings, [*openings[1:], None], strict=False):
        width = len(opening[1])
        limit = following.start() if following else len(data)
        closing = re.compile(rb"(?m)^>{%d} .*\n?" % width).search(data, opening.end(), limit)
        if closing and (conflict := _conflict(data[opening.end() : closing.start()], width)):
            yield data[done : opening.start()]
            yield conflict
            done = closing.end()
    yield data[done:]


def _conflict(text: bytes, width: int) -> Versions | None:
    """`width` is the length of the markers, which are longer where the file has lines that look like them."""
    lead, *rest = re.split(rb"(?m)^([-+%%])\1{%d}(?: .*|\r)?\n" % (width - 1), text)
    gits = _gits_conflict(text, width)
    if gits or lead:
        return gits
    sides, bases = [], []
    for sign, section in zip(rest[::2], rest[1::2], strict=True):
        if sign == b"+":
            sides.append(section)
        elif sign == b"-":
            bases.append(section)
        else:
            bases.append(_one_end_of_diff(section, b"-"))
            sides.append(_one_end_of_diff(section, b"+"))
    return Versions(sides, bases) if bases and len(sides) == len(bases) + 1 else None


def _gits_conflict(text: bytes, width: int) -> Versions | None:
    halves = re.split(rb"(?m)^={%d}\r?\n" % width, text, maxsplit=1)
    if len(halves) < 2:
        return None
    ours, *base = re.split(rb"(?m)^\|{%d}(?: .*|\r)?\n" % width, halves[0], maxsplit=1)
    return Versions([ours, halves[1]], base)


def _one_end_of_diff(diff: bytes, sign: bytes) -> bytes:
    """A line that begins with backslashes goes on with the diff's label. An editor may trim a blank line's space."""
    other = b"+" if sign == b"-" else b"-"
    lines = (line for line in diff.splitlines(keepends=True) if not line.startswith((other, b"\\" * 7)))
    return b"".join(line[1:] if line.startswith((sign, b" ")) else line for line in lines)
