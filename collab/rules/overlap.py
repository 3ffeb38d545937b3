"""Whether two tasks touch the same files."""

from collections.abc import Sequence

from collab.format.kinds import Task
from collab.model import indexes
from collab.rules.blockers import Purpose, first_blocker
from collab.rules.context import Context
from collab.rules.leases import is_holder


def others_tasks(ctx: Context) -> list[Task]:
    """Return the tasks that list files and that others are working on now.

    A held task that waits for something is left out, so that it cannot hold up the task that it waits for.
    """
    tasks = (each for each in indexes.held_by(ctx.ledger) if isinstance(each, Task) and each.files)
    others = (task for task in tasks if not task.is_in_review and not is_holder(ctx, task))
    return [task for task in others if not first_blocker(ctx.ledger, task, Purpose.CONTINUE)]


def overlaps(task: Task, others: Sequence[Task]) -> list[tuple[Task, str]]:
    """Return each of `others` that shares a file with the task, along with one shared path."""
    if not task.files:
        return []
    from collab.text.globs import first_overlap

    found = []
    for other in others:
        if other.key != task.key and (shared := first_overlap(other.files, task.files)):
            found.append((other, shared))
    return found
