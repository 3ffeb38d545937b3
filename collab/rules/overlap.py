"""Whether two tasks touch the same files."""

from collections.abc import Sequence

from collab.format.kinds import Task
from collab.model import indexes
from collab.rules.blockers import Purpose, first_blocker
from collab.rules.context import Context
from collab.rules.leases import is_holder
from collab.text.globs import first_overlap


def others_tasks(ctx: Context) -> list[Task]:
    """The tasks with files on which others are working. One that waits must not hold up what it waits for."""
    tasks = (each for each in indexes.held_by(ctx.ledger) if isinstance(each, Task) and each.files)
    others = (task for task in tasks if not task.is_in_review and not is_holder(ctx, task))
    return [task for task in others if not first_blocker(ctx.ledger, task, Purpose.CONTINUE)]


def overlaps(task: Task, others: Sequence[Task]) -> list[tuple[Task, str]]:
    """Each of `others` that shares a file with the task, and one of its paths that does."""
    found = []
    for other in others if task.files else ():
        if other.key != task.key and (shared := first_overlap(other.files, task.files)):
            found.append((other, shared))
    return found
