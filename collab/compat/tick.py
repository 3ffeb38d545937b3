"""Tick's rules and shapes: its statuses, its backlog, and blocking without a reason."""

from typing import Any

from collab.format import statuses
from collab.format.events import Blocked
from collab.format.kinds import Task
from collab.format.values import word
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.operations.queries.listing import Listing
from collab.operations.tasks import claims, editing
from collab.operations.team.agents import Member
from collab.project import Project
from collab.render.records import state_of
from collab.rules.context import Context, Outcome
from collab.rules.progress import task_counts

_STATUSES = {"ready": "todo", "waiting": "blocked", "claimed": "in_progress", "failed": "done", "skipped": "cancelled"}
_ORDER = ("in_progress", "review", "todo", "blocked", "backlog", "broken", "done", "cancelled")


def task_json(task: Task) -> dict[str, Any]:
    who = {"assigned_to": task.assigned_to, "claimed_by": task.holder}
    return {"id": task.id, "title": task.title, "priority": task.priority, **who}


def agent_json(agent: Member) -> dict[str, Any]:
    held = agent.holding[0].id if agent.holding else None
    return {"name": agent.name, "type": agent.type, "status": agent.status, "roles": agent.roles, "working_on": held}


def validation_summary(ledger: Ledger) -> dict[str, int]:
    return {"tasks_validated": len(list(indexes.of_class(ledger, Task))), "agents_registered": len(ledger.agents)}


def by_status(tasks: Listing[Task]) -> dict[str, list[Task]]:
    """Group tasks under Tick's statuses, in Tick's order."""
    groups: dict[str, list[Task]] = {name: [] for name in _ORDER}
    for task in tasks:
        state = state_of(tasks.ledger, task)
        groups[_STATUSES.get(state, state)].append(task)
    return groups


def progress_json(tasks: Listing[Task]) -> dict[str, Any]:
    done = task_counts(tasks.ledger).get("done", 0)
    return {"total": len(tasks), "done": done, "percentage": round(100 * done / (len(tasks) or 1))}


def claim_even_if_parked(project: Project, id: str) -> Outcome:
    """Claim a task, first moving it out of the backlog if it is there. Every other rule still applies."""

    def claim(ctx: Context) -> Outcome:
        if ctx.writable(id).is_in_backlog:
            editing.edit(ctx, id, status=statuses.TODO)
        return claims.claim(ctx, id)

    taken = project.session.transact(claim, "claim", id)
    project.mark_read(taken.records[0])
    return taken


def reason_or_none(status: str | None, note: str) -> str:
    """Supply a note when a task is blocked without one, which Tick allows and Collab does not."""
    return Blocked(without_reason=True).note if status and word(status) == "blocked" and not note.strip() else note
