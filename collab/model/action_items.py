"""What a review asks the author to change. Each action item becomes a criterion of the task.

The `declined` line records which criteria those are. Its detail gives their number, as in `with 2 action items`,
and its note ends with so many bullets. A caller writes the note, but only `review` writes the detail.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from collab.format.body import Criterion
from collab.format.history import Entry
from collab.format.record import Record
from collab.model.phrases import bullets

_BULLET = r"^ *[-*+] +"
_DETAIL = r"with ([1-9][0-9]{0,5}) action items?"


class Request(NamedTuple):
    """What a send-back writes: the note and detail of its history line, and the task's criteria."""

    note: str
    detail: str
    criteria: tuple[Criterion, ...]


def action_items(task: Record) -> frozenset[str]:
    """The texts of the criteria that reviews have added to the task, in any round."""
    return frozenset(text for entry in task.history for text in items_of(entry))


def items_of(entry: Entry) -> list[str]:
    """The action items that one history line has added."""
    found = re.fullmatch(_DETAIL, entry.detail) if entry.action == "declined" else None
    if not found:
        return []
    # A formatter may have put in blank lines, and other bullets.
    lines = [line for line in entry.note.split("\n") if line.strip()]
    return [re.sub(_BULLET, "", line, count=1) for line in lines[-int(found[1]) :]]


def request_changes(task: Record, note: str, items: str | Sequence[str]) -> Request:
    """Turn a reviewer's items into unticked criteria. One that repeats a criterion only unticks it."""
    given = [items] if isinstance(items, str) else items
    texts = list(dict.fromkeys(" ".join(item.split()) for item in given if item.strip()))
    present = {each.text for each in task.criteria}
    original = present - action_items(task)
    repeated = [text for text in texts if text in original]
    asked = [text for text in texts if text not in original]
    criteria = [Criterion(text, done and text not in texts) for text, done in task.criteria]
    criteria += [Criterion(text) for text in texts if text not in present]
    return Request(
        note="\n".join([note.strip(), *bullets(repeated), *bullets(asked)]),
        detail=_detail(len(asked)) if asked else "",
        criteria=tuple(criteria),
    )


def _detail(count: int) -> str:
    return "with 1 action item" if count == 1 else f"with {count} action items"
