"""Comparing the gates of two versions: a pause, a need for review, and a need for approval."""

from collab.format.kinds import Task
from collab.format.record import Block
from collab.format.rewrite import spliced
from collab.format.settings import review_strictness
from collab.merge.status_and_claim import strictness
from collab.model.draft import Draft
from collab.model.ledger import Ledger, changes_between


def task_is_stricter(task: Block | None, than: Block | None) -> bool:
    """Whether `task` has a gate that the other version of it, `than`, lacks."""
    if not (isinstance(task, Task) and isinstance(than, Task)):
        return False
    needs_more = bool(set(task.needs_approval) - set(than.needs_approval))
    lacks_approval = bool(than.approved_by and not task.approved_by)
    return needs_more or lacks_approval or strictness("review", task.review) > strictness("review", than.review)


def settings_are_stricter(ledger: Ledger, than: Ledger) -> bool:
    """Whether `ledger` is paused while `than` is not, or asks for a higher level of review."""
    one, other = ledger.settings, than.settings
    return (one.paused and not other.paused) or review_strictness(one.review) > review_strictness(other.review)


def lifts_a_gate(base: Ledger, save: Ledger) -> bool:
    """Whether the save removes or relaxes any gate of `base`."""
    return settings_are_stricter(base, save) or any(
        task_is_stricter(old, new) for old, new in changes_between(base, save)
    )


def with_gates_of(base: Ledger, save: Ledger, other: Ledger) -> Ledger:
    """Return the save after putting back each gate that `base` has, and that both the save and `other` lack.

    The save may have been made from `other`, in which case its author never saw those gates and did not lift them.
    """
    draft = Draft(save)
    for old, new in changes_between(base, save):
        in_other = new and other.records.get(new.key)
        if isinstance(old, Task) and isinstance(new, Task) and isinstance(in_other, Task) and not new.faults:
            unseen = [each for each in old.needs_approval if each not in in_other.needs_approval]
            gates: dict[str, object] = {"needs_approval": (*new.needs_approval, *unseen)}
            if strictness("review", old.review) > max(strictness("review", each.review) for each in (new, in_other)):
                gates["review"] = old.review
            draft.put(spliced(new, gates))
    if base.settings.paused and not (save.settings.paused or other.settings.paused):
        draft.set_setting("paused", "yes")
    if review_strictness(base.settings.review) > max(review_strictness(each.settings.review) for each in (save, other)):
        draft.set_setting("review", base.settings.review)
    return draft.commit()
