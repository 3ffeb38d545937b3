"""Comparing the gates of two versions: a pause, a need for review, and a need for approval."""

from collab.format.kinds import Task
from collab.format.record import Block
from collab.format.rewrite import spliced
from collab.merge.status_and_claim import strictness
from collab.model.draft import Draft
from collab.model.ledger import Ledger, changes_between

_REVIEWS = ("optional", "required", "qa")


def task_is_stricter(task: Block | None, than: Block | None) -> bool:
    """Whether one version of a task has a gate that the other lacks."""
    if not (isinstance(task, Task) and isinstance(than, Task)):
        return False
    needs_more = bool(set(task.needs_approval) - set(than.needs_approval))
    lacks_approval = bool(than.approved_by and not task.approved_by)
    return needs_more or lacks_approval or strictness("review", task.review) > strictness("review", than.review)


def settings_are_stricter(ledger: Ledger, than: Ledger) -> bool:
    one, other = ledger.settings, than.settings
    return (one.paused and not other.paused) or _REVIEWS.index(one.review) > _REVIEWS.index(other.review)


def lifts_a_gate(base: Ledger, save: Ledger) -> bool:
    return settings_are_stricter(base, save) or any(
        task_is_stricter(old, new) for old, new in changes_between(base, save)
    )


def with_gates_of(base: Ledger, save: Ledger, other: Ledger) -> Ledger:
    """The save, with each gate of `base` that it may never have had, as it may have been made from `other`."""
    draft = Draft(save)
    for old, new in changes_between(base, save):
        alike = new and other.records.get(new.key)
        if isinstance(old, Task) and isinstance(new, Task) and isinstance(alike, Task) and not new.faults:
            unseen = [each for each in old.needs_approval if each not in alike.needs_approval]
            gates: dict[str, object] = {"needs_approval": (*new.needs_approval, *unseen)}
            if strictness("review", old.review) > max(strictness("review", each.review) for each in (new, alike)):
                gates["review"] = old.review
            draft.put(spliced(new, gates))
    if base.settings.paused and not (save.settings.paused or other.settings.paused):
        draft.set_setting("paused", "yes")
    if _REVIEWS.index(base.settings.review) > max(_REVIEWS.index(each.settings.review) for each in (save, other)):
        draft.set_setting("review", base.settings.review)
    return draft.commit()
