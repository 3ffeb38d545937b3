"""What a review asks the author to change. Each action item becomes a criterion of the task.

The `declined` line records which criteria those are: it states their number, and its note ends with a bullet for each.
Any caller can put bullets in a note, but only `review` writes the number.
"""

from collections.abc import Sequence
from typing import NamedTuple

from collab.format.body import Criterion
from collab.format.events import Declined
from collab.format.record import Record
from collab.model.phrases import bullets


class ChangeRequest(NamedTuple):
    """What a review that declines a task writes: an unsigned history line, its note, and the task's new criteria."""

    declined: Declined
    note: str
    criteria: tuple[Criterion, ...]


def action_items(task: Record) -> frozenset[str]:
    """Return the texts of the criteria that reviews have added to the task, in any round."""
    return frozenset(text for entry in task.history if isinstance(entry, Declined) for text in entry.action_items)


def request_changes(task: Record, note: str, items: str | Sequence[str]) -> ChangeRequest:
    """Turn a reviewer's items into unticked criteria. An item that repeats a criterion only unticks it."""
    given = [items] if isinstance(items, str) else items
    texts = list(dict.fromkeys(" ".join(item.split()) for item in given if item.strip()))
    present = {each.text for each in task.criteria}
    original = present - action_items(task)
    repeated = [text for text in texts if text in original]
    added = [text for text in texts if text not in original]
    criteria = [Criterion(text, done and text not in texts) for text, done in task.criteria]
    criteria += [Criterion(text) for text in texts if text not in present]
    return ChangeRequest(
        declined=Declined(item_count=len(added) or None),
        note="\n".join([note.strip(), *bullets(repeated), *bullets(added)]),
        criteria=tuple(criteria),
    )
