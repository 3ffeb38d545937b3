"""Finding the items that an item's `depends on` names."""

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


def resolve_dependencies(stages: Sequence[OutlinePhase], notes: list[str]) -> list[list[int]]:
    """For each item, counted through all stages, the places of those that it depends on.

    A name that fits no item, or several, goes into `notes`. Raises Invalid for an open item of a later phase.
    """
    items = [item for stage in stages for item in stage.items]
    homes = [number for number, stage in enumerate(stages) for _ in stage.items]
    names: dict[str, list[int]] = {}
    numbers: dict[tuple[int, str], list[int]] = {}
    for place, item in enumerate(items):
        title = normalised(item.title)
        bare = title.removeprefix(normalised(item.label)).lstrip(" :.)–—-")
        for name in {title, bare, label_key(item.label)} - {""}:
            names.setdefault(name, []).append(place)
        if item.number is not None:
            numbers.setdefault((homes[place], str(item.number)), []).append(place)
    phases = {name for stage in stages for name in (normalised(stage.title), phase_label(stage.title)) if name}
    unknown: list[str] = []

    def one(text: str, place: int) -> list[int]:
        label = label_key(text)
        found = names.get(label) or names.get(normalised(text)) or numbers.get((homes[place], label), [])
        if len(found) > 1:
            found = [each for each in found if homes[each] == homes[place] and each != place]
        return found if len(found) == 1 else []

    def find(text: str, place: int) -> list[int]:
        if found := one(text, place):
            return found
        pieces = [piece for piece in _SEPARATOR.split(_PARENTHESES.sub("", text)) if piece]
        if pieces != [text]:
            return [each for piece in pieces for each in find(piece, place)]
        ends = _RANGE.fullmatch(text)
        if ends and (first := one(ends[1], place)) and (last := one(ends[2], place)):
            return list(range(first[0], last[0] + 1))
        # The order of the phases sees to a dependency on a whole phase.
        if normalised(text) not in phases and phase_label(text) not in phases:
            unknown.append(repr(headline(text, 40)))
        return []

    before = [
        list(dict.fromkeys(each for text in item.after for each in find(text, place)))
        for place, item in enumerate(items)
    ]
    for place, others in enumerate(before):
        for other in others:
            if homes[other] > homes[place] and not (items[place].done or items[other].done):
                first, second = (repr(headline(items[each].title, 60)) for each in (place, other))
                message = f"{first} would wait for {second}, which is in a later phase"
                raise Invalid("cycle", message, "move one of them, or drop the dependency")
    if unknown:
        notes.append(f"These dependencies name no single item, and stay text: {listed(list(dict.fromkeys(unknown)))}.")
    return before
