"""Voiding an approval when any operation changes the work that it covers."""

from collab.format.events import Voided
from collab.format.kinds import Task
from collab.format.record import Record
from collab.model.inheritance import task_tree
from collab.model.ledger import Ledger
from collab.rules.context import Context
from collab.rules.group_blocks import approver


def void_changed_approvals(ctx: Context) -> list[str]:
    """Void the approvals that the caller's changes so far have outdated. Returns what to tell the caller.

    Any change to the approved text voids it. A bot also voids it by dropping a prerequisite, or by adding or changing
    a subtask, since subtasks are done under the same approval.
    """
    ledger = ctx.ledger
    earlier: dict[str, Record | None] = {}
    for step in ledger.steps[ctx.upkeep_steps :]:
        earlier.setdefault(step.record.key, step.before)
    notes = []
    nearest: dict[str, str] = {}
    for key, before in earlier.items():
        task = ledger.records.get(key)
        if not isinstance(task, Task) or not (approved := _approved_with(ledger, task, nearest)):
            continue
        was_approved = earlier.get(approved.key, approved)
        if not isinstance(was_approved, Task) or was_approved.approved_by != approved.approved_by:
            continue  # This call gave the approval, as an import or an undo can.
        if _outdates(ctx, before if isinstance(before, Task) else None, task, approved):
            notes += _void(ctx, approved, task, was_valid=bool(approver(ledger, was_approved)))
    return notes


def _approved_with(ledger: Ledger, task: Task, nearest: dict[str, str]) -> Task | None:
    """Return the task whose approval covers this one: itself, or the nearest ancestor that needs an approval."""
    if task.approved_by:
        return None if task.is_done else task
    found = ledger.records.get(_nearest_needing_approval(ledger, task.key, nearest)) if task.parent else None
    return found if isinstance(found, Task) and found.approved_by and not found.finished else None


def _nearest_needing_approval(ledger: Ledger, key: str, known: dict[str, str]) -> str:
    """Return the key of the task or its nearest ancestor that needs an approval, or an empty string.

    The answer for each task on the way is added to `known`, so that no ancestor is visited twice.
    """
    parents = task_tree(ledger).parents
    passed = []
    while key and key not in known:
        task = ledger.records[key]
        if isinstance(task, Task) and task.needs_approval:
            break
        passed.append(key)
        key = parents.get(key, "")
    found = known.get(key, key)
    known.update(dict.fromkeys(passed, found))
    return found


def _outdates(ctx: Context, before: Task | None, task: Task, approved: Task) -> bool:
    from collab.model.approval import covered

    if ctx.actor.is_person:
        return task is approved and before is not None and covered(before) != covered(task)
    if before is None or covered(before) != covered(task):
        return True
    key = ctx.ledger.key
    moved = key(before.parent or "") != key(task.parent or "")
    dropped = set(map(key, before.depends_on)) - set(map(key, task.depends_on))
    revived = before.is_cancelled and before.outcome != "skipped" and not task.finished
    return bool(dropped or (before.when and before.when != task.when) or (task is not approved and (moved or revived)))


def _void(ctx: Context, approved: Task, cause: Task, was_valid: bool) -> list[str]:
    """Remove the approval. One that was not valid is removed silently, so that no later change can make it valid."""
    if ctx.ledger.is_broken(approved):
        return []
    if not (was_valid and approved.needs_approval):
        ctx.change(approved, {"approved_by": None})
        return []
    note = "" if cause is approved else f"Its subtask {cause.id} is new or has changed."
    ctx.change(approved, {"approved_by": None}, ctx.entry(Voided(), note))
    return [f"That voids the approval of {approved.id}: a person must approve it again."]
