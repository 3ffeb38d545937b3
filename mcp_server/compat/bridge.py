"""The tools of the KTV bridge. Every reply is JSON. Each of its projects is a ledger, so a tool may reach several."""

import json
from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import Annotated, Any, Literal

from collab import Ledger, Outcome, schema
from collab.compat import bridge, building, recall
from collab.compat.bridge import ProjectSnapshot
from collab.compat.listing import present_ledger, urgency
from collab.project import Project
from collab.schema import SENSITIVE_ACTIONS

from ..host import Host, IncomingCall
from ..projects import ReachableProjects
from ..toolkit import Many, Tool, Toolset
from ..tools import queries
from ..tools.tasks import Picks
from .replies import Dialect, Rows, add_news, as_json, failure_output

Kind = Literal["note", "fact", "decision", "context"]
Status = Literal["awaiting_approval", "open", "claimed", "in_progress", "blocked", "done", "cancelled", "review"]
Priority = Annotated[int | None, "1 (most urgent) to 5"]
_Data = dict[str, Any]

_DIALECT = Dialect(
    dict.fromkeys(("claim", "done", "comment", "edit"), "update_task")
    | {"next": "claim_next_task", "list": "list_tasks", "ask": "request_agent_help", "validate": "collab validate"}
)


def _snapshot(projects: ReachableProjects, name: str, ledger: Ledger) -> ProjectSnapshot:
    return ProjectSnapshot(name, ledger, in_workspace=projects.workspace is not None)


def _current_snapshot(projects: ReachableProjects, name: str, project: Project) -> ProjectSnapshot:
    return _snapshot(projects, name, present_ledger(project))


def _reply(projects: ReachableProjects, data: _Data, outcome: Outcome | None = None) -> str:
    said = {"message": _DIALECT.say(" ".join([outcome.summary, *outcome.notes]))} if outcome else {}
    return as_json(said | data | ({"unreadable_projects": projects.failures} if projects.failures else {}))


def bridge_health(projects: ReachableProjects) -> str:
    """Where the data is, the length of a lease, and record counts."""
    found = list(projects.each(None, lambda _, project: (project, present_ledger(project))))
    kinds = Counter(record.kind for _, ledger in found for record in ledger.records.values())
    agents = {name for _, ledger in found for name in ledger.agents}
    health = {
        "status": "degraded" if projects.failures else "ok",
        "db_path": str(projects.workspace.folder if projects.workspace else found[0][0].path),
        "lease_seconds": min((ledger.settings.lease for _, ledger in found), default=None),
        "counts": {"projects": len(found), "agents": len(agents), "tasks": kinds["task"], "memories": kinds["memory"]},
    }
    return _reply(projects, health)


def list_projects(projects: ReachableProjects, offset: int = 0) -> str:
    """The projects."""
    snapshots = list(projects.each(None, partial(_current_snapshot, projects)))
    return _reply(projects, {"projects": Rows(snapshots, ProjectSnapshot.project, offset=offset)})


def create_project(projects: ReachableProjects, name: str, description: str = "") -> str:
    """Create a project. An existing name returns the existing project."""
    name, created = projects.create(name)
    _, project = projects.open(name)
    if created and description.strip():
        project.remember(description, kind="context", key=bridge.DESCRIPTION_KEY)
    return _reply(projects, {"project": _current_snapshot(projects, name, project).project(), "created": created})


def save_memory(
    projects: ReachableProjects,
    project: str,
    content: str,
    kind: Kind | None = None,
    key: str | None = None,
    tags: Many = "",
) -> str:
    """Keep something for the team. A duplicate is stored once; a key keeps one current version, and history."""
    name, opened = projects.open(project)
    saved, duplicate = recall.save(opened, content, kind=kind, key=key, tags=tags)
    return _reply(
        projects, {"memory": _snapshot(projects, name, opened.ledger()).memory(saved), "duplicate": duplicate}
    )


def search_memory(
    projects: ReachableProjects,
    query: str,
    project: str | None = None,
    kind: Kind | None = None,
    limit: int = 20,
    include_history: bool = False,
    offset: int = 0,
) -> str:
    """The memories with all the words in their content, key or tags, newest first."""
    found = [
        (snapshot, version)
        for snapshot in projects.each(project, partial(_current_snapshot, projects))
        for version in recall.recall(snapshot.ledger, query, history=include_history)
        if kind in (None, version.memory.type)
    ]
    found.sort(key=lambda each: each[1].age, reverse=True)
    reply = _reply(
        projects, {"results": Rows(found, lambda each: ProjectSnapshot.memory(*each), offset=offset, limit=limit)}
    )
    _mark_memories_read(projects, found, json.loads(reply)["results"])
    return reply


def _mark_memories_read(
    projects: ReachableProjects, found: Iterable[tuple[ProjectSnapshot, recall.Version]], rows: Iterable[_Data]
) -> None:
    """Mark the keyed memories whose whole current text is in the reply as read, so they can be replaced."""
    shown = {row["id"]: row["content"] for row in rows if row["key"] and row["is_latest"]}
    for snapshot, version in found:
        if shown.get(snapshot.id(version.memory.id)) == version.text:
            recall.mark_version_read(projects.open(snapshot.name)[1], version.memory)


def get_project_context(projects: ReachableProjects, project: str) -> str:
    """Context, decisions, recent memories, unfinished tasks, handovers and pending approvals."""
    snapshot = _current_snapshot(projects, *projects.open(project))
    known, tasks = recall.recall(snapshot.ledger), snapshot.tasks()
    unfinished = sorted((task for task in tasks if not task.finished), key=urgency)

    def memories(*kinds: str) -> Rows:
        return Rows([each for each in known if each.memory.type in kinds], snapshot.memory, limit=10)

    context = {
        "project": snapshot.project(),
        "context": memories("context"),
        "decisions": memories("decision"),
        "recent_memories": memories("note", "fact"),
        "task_counts": Counter(map(snapshot.status, tasks)),
        "unfinished_tasks": Rows(unfinished, snapshot.task),
        "recent_handovers": Rows(building.recent_handovers(snapshot.ledger), snapshot.handover, limit=10),
        "pending_approvals": [*chain.from_iterable(map(snapshot.approvals, unfinished))],
    }
    reply = _reply(projects, context)
    shown = json.loads(reply)
    rows = [*shown["context"], *shown["decisions"], *shown["recent_memories"]]
    _mark_memories_read(projects, ((snapshot, version) for version in known), rows)
    return reply


def create_task(
    projects: ReachableProjects,
    project: str,
    title: str,
    description: str | None = None,
    priority: Priority = None,
    required_capability: str | None = None,
    parent_task_id: str | None = None,
    sensitive_actions: Annotated[Many | None, f"A person must approve these: {', '.join(SENSITIVE_ACTIONS)}"] = None,
) -> str:
    """Create a task, or with `parent_task_id` a subtask."""
    name, opened, parent = projects.locate(parent_task_id or "", project)
    added = opened.add(
        title,
        description=description,
        priority=priority,
        parent=parent or None,
        capability=required_capability,
        needs_approval=sensitive_actions,
    )
    snapshot = _snapshot(projects, name, added.ledger)
    return _reply(projects, {"task": snapshot.task(added.record), "approvals": snapshot.approvals(added.record)}, added)


def list_tasks(
    projects: ReachableProjects,
    project: str | None = None,
    status: Status | None = None,
    agent_id: Annotated[str | None, "Only this assignee's"] = None,
    limit: int = 50,
    offset: int = 0,
) -> str:
    """Tasks, the most urgent first."""
    who = schema.agent_name(agent_id) if agent_id else None
    found = [
        (snapshot, task)
        for snapshot in projects.each(project, partial(_current_snapshot, projects))
        for task in snapshot.tasks()
        if status in (None, snapshot.status(task)) and (not who or who == building.worker_on(task))
    ]
    found.sort(key=lambda each: urgency(each[1]))
    return _reply(
        projects, {"tasks": Rows(found, lambda each: ProjectSnapshot.task(*each), offset=offset, limit=limit)}
    )


def claim_next_task(
    projects: ReachableProjects,
    capabilities: Many | None = None,
    project: str | None = None,
    lease_seconds: int | None = None,
) -> str:
    """Reserve the most urgent task that you can do, or resume the one that you hold. Then set it `in_progress`."""
    wanted = building.Wanted(capabilities, lease_seconds)
    offers = dict(projects.each(project, lambda name, opened: (name, (opened, building.preview_offer(opened, wanted)))))
    if best := building.reserve_best(offers, wanted):
        name, (outcome, task, resumed) = best
        assert task
        snapshot = _snapshot(projects, name, outcome.ledger)
        offers[name][0].mark_read(outcome.records[0])
        left = Rows(building.handovers(outcome.records[0]), snapshot.handover, limit=5)
        step = "You hold it already." if resumed else "Set it in_progress with `update_task` when you start."
        data = {"task": snapshot.task(task), "resumed": resumed, "handovers": left, "message": step}
        return _reply(projects, data | failure_output(offers[name][0], outcome.records[0]))
    empty: _Data = {"task": None, "resumed": False, "handovers": []}
    first = next((offer for _, offer in offers.values()), None)
    if len(offers) == 1 and first and not first.task:
        return _reply(projects, empty, first.outcome)
    return _reply(projects, empty | {"message": "No project has a task for you now."})


def update_task(
    projects: ReachableProjects,
    task_id: str,
    status: Literal["open", "claimed", "in_progress", "blocked", "done", "cancelled"] | None = None,
    progress_note: Annotated[str, "Needed for blocked"] = "",
    lease_seconds: int | None = None,
    check: Picks = None,
) -> str:
    """Status and progress of the task that you hold. Every call renews the lease; `open` releases the task."""
    name, project, id = projects.locate(task_id)
    ours = "todo" if status == "open" else status
    updated = building.update_own_task(
        project, id, status=ours, note=progress_note, lease=lease_seconds, check=check or ()
    )
    return _reply(projects, {"task": _snapshot(projects, name, updated.ledger).task(updated.record)})


def request_agent_help(
    projects: ReachableProjects, task_id: str, request: str, capability: str | None = None, priority: Priority = None
) -> str:
    """Create a subtask that others can claim. The task waits for it, and then comes back to you."""
    name, project, id = projects.locate(task_id)
    asked = project.ask_help(request, task=id, capability=capability, priority=priority)
    return _reply(projects, {"help_task": _snapshot(projects, name, asked.ledger).task(asked.record)}, asked)


def submit_handover(
    projects: ReachableProjects,
    project: str,
    summary: str,
    next_steps: str = "",
    task_id: str | None = None,
    to_agent: str | None = None,
) -> str:
    """Leave a note for whoever goes on. It releases the task if you hold it."""
    name, opened, id = projects.locate(task_id or "", project)
    if id:
        left, released = building.hand_over_task(opened, id, summary, next_steps=next_steps, to=to_agent)
    else:
        left, released = opened.handover(summary, next_steps=next_steps, to=to_agent), False
    shown = _snapshot(projects, name, left.ledger).handover(building.handovers(left.records[0])[0])
    return _reply(projects, {"handover": shown, "task_released": released})


def get_agent_activity(
    projects: ReachableProjects,
    agent_id: Annotated[str | None, "Only this agent's"] = None,
    project: str | None = None,
    limit: int = 50,
    offset: int = 0,
) -> str:
    """The agents, the tasks that they hold, and the audit trail with refused calls, newest first."""
    who = schema.agent_name(agent_id) if agent_id else None
    agents: list[_Data] = []
    trail: list[bridge.TrailLine] = []

    def gather(name: str, opened: Project) -> None:
        snapshot = _current_snapshot(projects, name, opened)
        agents.extend(bridge.agents(snapshot, opened, who))
        trail.extend(bridge.audit_trail(snapshot, opened, who))

    list(projects.each(project, gather))
    trail.sort(key=lambda line: line.created_at)
    activity = Rows(trail[::-1], bridge.TrailLine._asdict, offset=offset, limit=limit)
    return _reply(projects, {"agents": agents, "activity": activity})


def show(projects: ReachableProjects, id: str, offset: int = 0) -> str:
    """One task or memory in full, as text: for what a reply has cut short."""
    _, project, id = projects.locate(id)
    return queries.show(project, id, offset)


_READING = (bridge_health, list_projects, search_memory, get_project_context, list_tasks, get_agent_activity, show)
_WRITING = (create_project, save_memory, create_task, claim_next_task, update_task, request_agent_help, submit_handover)


def _enter(host: Host, request: IncomingCall) -> tuple[ReachableProjects, list[str]]:
    if request.tool and "agent_id" in request.tool.parameters:  # There it is a filter, not the caller.
        request = request._replace(agent=None)
    return ReachableProjects(host, request), []


def toolset() -> Toolset:
    return Toolset(
        name="bridge",
        instructions=(
            "Your team's memory and task board. Call `get_project_context` first. Then `claim_next_task`, and "
            "`update_task` to in_progress and to done. Pass your name as `agent_id`. Never edit COLLAB.md yourself."
        ),
        tools=(*(Tool(each, read_only=True) for each in _READING), *(Tool(each) for each in _WRITING)),
        agent_argument="agent_id",
        add_news=add_news,
        word_error=_DIALECT.error,
        enter=_enter,
    )
