"""Records in the shapes of the KTV bridge."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from collab.compat import building, recall
from collab.format.events import Expired
from collab.format.history import SYSTEM
from collab.format.kinds import Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.operations.team.memory import text_of
from collab.project import Project
from collab.render.data import record_json
from collab.rules import leases
from collab.rules.group_blocks import group_blocks
from collab.rules.queue import PRIORITY_RANK

_Data = dict[str, Any]

DESCRIPTION_KEY = "project description"
"""The key of the memory that holds a project's description."""


class ProjectSnapshot(NamedTuple):
    """One project at one moment. Its methods convert records to the bridge's shapes."""

    name: str
    ledger: Ledger
    in_workspace: bool
    """Ledgers reuse the same IDs, so in a workspace an ID is prefixed with its project's name."""

    def id(self, id: str | None) -> str | None:
        return id and (f"{self.name}/{id}" if self.in_workspace else id)

    def status(self, task: Record) -> str:
        if task.key in group_blocks(self.ledger).unapproved and not task.finished:
            return "awaiting_approval"
        return "open" if task.is_todo else task.status

    def tasks(self) -> list[Task]:
        return list(indexes.of_class(self.ledger, Task))

    def project(self) -> _Data:
        left = sum(not task.finished for task in self.tasks())
        description = next(map(text_of, recall.keyed_context(self.ledger, DESCRIPTION_KEY)), "")
        return {"id": self.name, "name": self.name, "description": description, "unfinished_tasks": left}

    def task(self, task: Task) -> _Data:
        data = record_json(self.ledger, task)
        progress = next((entry.note for entry in reversed(task.history) if entry.note), None)
        return {
            "id": self.id(task.id),
            "project_id": self.name,
            "parent_id": self.id(task.parent),
            "priority": PRIORITY_RANK[task.priority] + 1,
            "required_capability": task.capability,
            "sensitive_actions": task.needs_approval,
            "status": self.status(task),
            "assigned_to": plain_name(building.worker_on(task)),
            "lease_expires_at": data["lease_until"],
            "attempts": leases.attempts(task),
            "progress": progress,
            "created_by": plain_name(data["created_by"]),
            **{key: data[key] for key in ("title", "description", "created_at", "updated_at")},
            **{key: data[key] for key in ("criteria", "obstacles") if data[key]},
        }

    def approvals(self, task: Task) -> list[_Data]:
        waiting = task.needs_approval if self.status(task) == "awaiting_approval" else ()
        return [
            {"id": task.id, "task_id": self.id(task.id), "action": action, "status": "pending"} for action in waiting
        ]

    def memory(self, version: recall.Version) -> _Data:
        record = version.memory
        return {
            "id": self.id(record.id),
            "project_id": self.name,
            "kind": record.type,
            "key": record.topic,
            "content": version.text,
            "tags": record.tags,
            "version": version.number,
            "is_latest": version.is_latest,
            "agent_id": plain_name(version.by),
            "created_at": version.at,
        }

    def handover(self, left: building.Handover) -> _Data:
        who = {"from_agent": plain_name(left.entry.by if left.entry else None), "to_agent": plain_name(left.to)}
        said = {"summary": left.summary, "next_steps": left.next_steps, "created_at": left.entry and left.entry.at}
        return {"task_id": self.id(left.task), **who, **said}


def plain_name(name: str | None) -> str | None:
    return name and name.removeprefix("@")


def agents(snapshot: ProjectSnapshot, project: Project, who: str | None) -> list[_Data]:
    """Everyone who is listed or has done something; with `who`, only that one."""
    seen, members = project.last_seen(), {each.name: each for each in project.agents()}
    rows = []
    for name in dict.fromkeys([*members, *(name for name in seen if name != SYSTEM)]):
        if who not in (None, name):
            continue
        member = members.get(name)
        holding = member.holding if member else ()
        rows.append(
            {
                "id": plain_name(name),
                "project_id": snapshot.name,
                "capabilities": member.capabilities if member else (),
                "last_seen_at": seen.get(name),
                "active_tasks": [
                    {"id": snapshot.id(one.id), "title": one.title, "status": one.status} for one in holding
                ],
            }
        )
    return rows


class TrailLine(NamedTuple):
    """One line of the audit trail, under the bridge's keys."""

    created_at: datetime
    actor: str | None
    action: str
    project_id: str
    task_id: str | None
    detail: str


def audit_trail(snapshot: ProjectSnapshot, project: Project, who: str | None) -> Iterator[TrailLine]:
    """What happened, and then the calls that were refused."""
    for event in project.log(agent=who):
        action = "lease_expired" if isinstance(event.entry, Expired) else event.action
        detail = f"{event.detail} {event.note}".strip()
        yield TrailLine(event.at, plain_name(event.by), action, snapshot.name, snapshot.id(event.id), detail)
    for refusal in project.refusals(agent=who):
        detail = f"{refusal.verb}: {refusal.message}"
        yield TrailLine(
            refusal.at, plain_name(refusal.by), "refused", snapshot.name, snapshot.id(refusal.id or None), detail
        )
