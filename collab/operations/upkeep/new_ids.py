"""Giving IDs to what people typed without one."""

from collections import Counter

from collab.errors import Invalid
from collab.format.checklist_tasks import checklist_values
from collab.format.document import ChecklistTask
from collab.format.events import Created
from collab.format.history import SYSTEM
from collab.format.ids import derived_uid
from collab.format.kinds import Task
from collab.format.record import Record
from collab.format.rewrite import compose, rewrite
from collab.rules.context import Context


def assign_missing_ids(ctx: Context) -> None:
    """Give an ID to each record and checklist task that has none.

    Reads do this too, so they show the IDs that the next write will give. The uid is derived from the title, so that
    all clones agree on it.
    """
    seen: Counter[str] = Counter()
    for block in ctx.ledger.unnamed:
        if isinstance(block, Record) and block.faults:
            continue
        try:
            if isinstance(block, ChecklistTask):
                values = checklist_values(block)
            else:
                values = {"title": block.title, "status": block.status}
            title = str(values["title"])
            seen[title] += 1
            uid = derived_uid(f"{title} {seen[title]}")
            created = [ctx.entry(Created(uid=uid), by=SYSTEM)]
            if isinstance(block, ChecklistTask):
                task = compose(Task, ctx.new_id(Task), values, created)
                ctx.ledger.remove(block)
                ctx.ledger.put(task)
            else:
                log = [] if block.written_uid else created
                ctx.ledger.put(rewrite(block, values, log, ctx.new_id(type(block))), replacing=block)
        except Invalid:
            continue  # It exceeds a limit. It stays as it was typed, and `validate` points it out.
