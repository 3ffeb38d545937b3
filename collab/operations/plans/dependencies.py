"""Working out which items of an outline each item's `depends on` text refers to."""

import re
from collections.abc import Sequence

from collab.errors import Invalid
from collab.model.phrases import headline, listed
from collab.operations.plans.matching import normalised
from collab.operations.plans.outline import OutlinePhase
from collab.text.requirement_words import label_key, phase_label

_SEPARATOR = re.compile(r"\s*(?:[,;&+、，]|\b(?:and|und|et)\b|(?<= )[ye](?= ))\s*")
_RANGE = re.compile(r"(.+?)\s*(?:–|\.\.|\bto\b|\bthrough\b|(?<=\d)-)\s*(.+)")
_PARENTHESES = re.compile(r"\s*\([^()]*\)")


def resolve_dependencies(headings: Sequence[OutlinePhase], notes: list[str]) -> list[list[int]]:
    """Return, for each item, the positions of the items that it depends on. Positions run through all phases.

    A name that fits no item, or several, is reported in `notes`. Raises Invalid if an open item depends on an open item
    of a later phase.
    """
    items = [item for heading in headings for item in heading.items]
    phase_of = [number for number, heading in enumerate(headings) for _ in heading.items]
    names: dict[str, list[int]] = {}
    numbers: dict[tuple[int, str], list[int]] = {}
    for position, item in enumerate(items):
        title = normalised(item.title)
        bare = title.removeprefix(normalised(item.label)).lstrip(" :.)–—-")
        for name in {title, bare, label_key(item.label)} - {""}:
            names.setdefault(name, []).append(position)
        if item.number is not None:
            numbers.setdefault((phase_of[position], str(item.number)), []).append(position)
    phase_names = {
        name for heading in headings for name in (normalised(heading.title), phase_label(heading.title)) if name
    }
    unknown: list[str] = []

    def find_one(text: str, position: int) -> list[int]:
        label = label_key(text)
        found = names.get(label) or names.get(normalised(text)) or numbers.get((phase_of[position], label), [])
        if len(found) > 1:
            found = [each for each in found if phase_of[each] == phase_of[position] and each != position]
        return found if len(found) == 1 else []

    def find_all(text: str, position: int) -> list[int]:
        if found := find_one(text, position):
            return found
        pieces = [piece for piece in _SEPARATOR.split(_PARENTHESES.sub("", text)) if piece]
        if pieces != [text]:
            return [each for piece in pieces for each in find_all(piece, position)]
        ends = _RANGE.fullmatch(text)
        if ends and (first := find_one(ends[1], position)) and (last := find_one(ends[2], position)):
            return list(range(first[0], last[0] + 1))
        # A dependency on a whole phase needs no link, because phases run in order.
        if normalised(text) not in phase_names and phase_label(text) not in phase_names:
            unknown.append(repr(headline(text, 40)))
        return []

    before = [
        list(dict.fromkeys(each for text in item.after for each in find_all(text, position)))
        for position, item in enumerate(items)
    ]
    for position, others in enumerate(before):
        for other in others:
            if phase_of[other] > phase_of[position] and not (items[position].done or items[other].done):
                first, second = (repr(headline(items[each].title, 60)) for each in (position, other))
                message = f"{first} would wait for {second}, which is in a later phase"
                raise Invalid("cycle", message, "move one of them, or drop the dependency")
    if unknown:
        notes.append(f"These dependencies name no single item, and stay text: {listed(list(dict.fromkeys(unknown)))}.")
    return before
