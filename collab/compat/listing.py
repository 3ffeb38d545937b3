"""Helpers for listing tasks as other systems do."""

from collab.format.kinds import Task
from collab.model.ledger import Ledger
from collab.project import Project
from collab.rules.queue import PRIORITY_RANK


def urgency(task: Task) -> tuple[bool, int]:
    """The order of lists of tasks: by priority, finished ones last."""
    return task.finished, PRIORITY_RANK[task.priority]


def present_ledger(project: Project) -> Ledger:
    """The ledger as it is now, with expired leases already ended."""
    return project.session.query(lambda ctx: ctx.ledger)
