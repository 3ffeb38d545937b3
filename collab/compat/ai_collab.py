"""Records in the shapes of the AI Collaboration MCP Server."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from collab.format.events import Approved, Declined, Submitted, Tested
from collab.format.history import Entry
from collab.format.kinds import TICKETS, Memory, Mission, Phase, Question, Task, Ticket
from collab.format.record import Record
from collab.importers.ticket_fields import ticket_values
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.operations.plans.phases import PlanView
from collab.operations.queries.history import Event
from collab.operations.queries.project_state import project_state
from collab.operations.tasks.tickets import TICKET_TYPE
from collab.operations.team.memory import text_of
from collab.project import Project
from collab.render.records import state_of
from collab.rules.planning import iterations
from collab.rules.progress import progress
from collab.rules.queue import ready_in_order
from collab.rules.roles import known_roles, role

_Data = dict[str, Any]

_STATUSES = {
    "ready": "available",
    "waiting": "blocked",
    "backlog": "pending",
    "claimed": "in_progress",
    "review": "in_review",
    "done": "completed",
}


def status_of(ledger: Ledger, record: Record) -> str:
    state = state_of(ledger, record)
    verdict = record.last(Declined, Submitted) if state in ("ready", "claimed", "in_progress") else None
    return "needs_revision" if isinstance(verdict, Declined) else _STATUSES.get(state, state)


def brief_json(ledger: Ledger, record: Record) -> _Data:
    if not isinstance(record, Task):
        return {"id": record.id, "title": record.title, "status": status_of(ledger, record)}
    head = {
        "taskId": record.id,
        "title": record.title,
        "status": status_of(ledger, record),
        "priority": record.priority,
    }
    return head | {"dependsOn": record.depends_on, "assignedTo": record.holder or record.assigned_to}


def latest_entries(record: Record, *events: type[Entry]) -> list[Entry]:
    return [entry for entry in reversed(record.history) if not events or isinstance(entry, events)]


def question_json(question: Question) -> _Data:
    text = question.description or question.title
    status = "pending" if question.is_open else question.status
    return {"questionId": question.id, "question": text, "status": status, "answer": question.answer or None}


def mission_json(ledger: Ledger, mission: Mission) -> _Data:
    counts = progress(ledger, mission)
    return brief_json(ledger, mission) | {
        "objective": mission.description or mission.title,
        "acceptanceCriteria": [{"criterion": text, "met": done} for text, done in mission.criteria],
        "iterations": iterations(mission),
        "maxIterations": mission.max_iterations,
        "progress": {"completedTasks": counts.finished, "totalTasks": counts.total},
    }


def event_json(entry: Entry | Event) -> _Data:
    return {name: value for name, value in entry._asdict().items() if value}


def review_json(entry: Entry) -> _Data:
    status = "needs_revision" if isinstance(entry, Declined) else "approved"
    return {"status": status, "feedback": entry.note, "by": entry.by, "at": entry.at}


def phase_json(ledger: Ledger, phase: Phase) -> _Data:
    counts = progress(ledger, phase)
    state = state_of(ledger, phase)
    status = {"open": "active", "waiting": "pending", "done": "completed"}.get(state, state)
    return {
        "id": phase.id,
        "name": phase.title,
        "status": status,
        "completedTasks": counts.finished,
        "totalTasks": counts.total,
    }


def submissions(task: Task) -> list[Entry]:
    return latest_entries(task, Submitted)


def submission_json(entry: Entry) -> _Data:
    return {"summary": entry.note, "by": entry.by, "at": entry.at}


def reviews(task: Task) -> list[Entry]:
    return latest_entries(task, Approved, Tested, Declined)


def completed_phases(view: PlanView) -> int:
    return progress(view.ledger, view.plan).finished


def current_tasks(view: PlanView) -> list[Task]:
    return indexes.members(view.ledger, view.current.key) if view.current else []


def state_json(project: Project) -> _Data:
    """Whether the project can move, and why or why not."""
    state, why = project.session.query(project_state)
    return {"state": state, "why": why}


def roles_json(project: Project) -> list[_Data]:
    """Each role, what it does, and who has it."""
    ledger, members = project.ledger(), project.agents()
    return [
        {"name": name, **role(ledger, name)._asdict(), "agents": [each.name for each in members if name in each.roles]}
        for name in sorted(known_roles(ledger))
    ]


def decisions(ledger: Ledger) -> list[str]:
    """The texts of the current decisions, the latest first."""
    return [text_of(each) for each in reversed(indexes.current_memories(ledger, "decision"))]


def component_state(memory: Memory) -> str:
    return text_of(memory)


def queue_head(ledger: Ledger) -> list[str]:
    """The next five tasks, each with its priority."""
    return [f"{task.id} ({task.priority})" for task in islice(ready_in_order(ledger), 5)]


def new_ticket_values(type: str, data: _Data) -> _Data:
    """Rename that server's data for a ticket of this type to Collab's field names."""
    return ticket_values(TICKETS[TICKET_TYPE.accept(type)], data)


def with_status(tickets: Sequence[Ticket], status: str | None) -> list[Ticket]:
    """Filter tickets by status. Here `open` means exactly that status, not every unfinished one."""
    return [each for each in tickets if not status or each.status == Ticket.table.by_name["status"].accept(status)]
