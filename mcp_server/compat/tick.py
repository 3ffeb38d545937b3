"""The tools of Tick's MCP server."""

from typing import Annotated, Any, Literal

from collab.compat.backlog import claim_even_if_parked
from collab.format.kinds import Task
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.operations.tasks import editing
from collab.operations.team.agents import Member
from collab.project import Project
from collab.render.records import state_of
from collab.rules.arguments import stated
from collab.rules.progress import task_counts

from ..toolkit import Many, Tool, Toolset
from ..tools.looking import show
from ..tools.tasks import Picks
from ..tools.team import review
from .naming import LastNamed
from .replies import Dialect, Rows, add_news, as_json

Priority = Literal["urgent", "high", "medium", "low"]
Status = Literal["backlog", "todo", "in_progress", "review", "done", "blocked", "reopened", "cancelled"]
AgentStatus = Literal["working", "idle", "offline"]
AgentType = Literal["human", "bot"]

_STATUSES = {"ready": "todo", "waiting": "blocked", "claimed": "in_progress", "failed": "done", "skipped": "cancelled"}
_ORDER = ("in_progress", "review", "todo", "blocked", "backlog", "broken", "done", "cancelled")
_DIALECT = Dialect(
    {verb: f"tick_{verb}" for verb in ("add", "claim", "release", "done", "comment", "edit", "reopen", "validate")}
    | {"next": "tick_status", "list": "tick_status", "ask": "tick_comment", "register": "tick_agent_register"}
)


def tick_status(
    project: Project,
    status: Annotated[Status | None, "List only these tasks"] = None,
    offset: Annotated[int, "With status: where to go on"] = 0,
) -> str:
    """The project, its agents, and its tasks by status, as JSON."""
    ledger, tasks = project.list()
    groups: dict[str, list[Any]] = {name: [] for name in _ORDER}
    for task in tasks:
        state = state_of(ledger, task)
        groups[_STATUSES.get(state, state)].append(task)
    done, latest = task_counts(ledger).get("done", 0), project.log(limit=1)
    by_status = [
        {"status": name, "count": len(group), "tasks": Rows(group, _task, offset=offset if status else None)}
        for name, group in groups.items()
        if group and status in (None, name)
    ]
    counts = {"total": len(tasks), "done": done, "percentage": round(100 * done / (len(tasks) or 1))}
    return as_json(
        {
            "project": ledger.settings.project,
            "updated": latest[0].at if latest else None,
            "agents": Rows(project.agents(), _agent),
            "tasks": counts | {"by_status": Rows(by_status, whole=True)},
        }
    )


def _task(task: Task) -> dict[str, Any]:
    who = {"assigned_to": task.assigned_to, "claimed_by": task.holder}
    return {"id": task.id, "title": task.title, "priority": task.priority, **who}


def _agent(agent: Member) -> dict[str, Any]:
    held = agent.holding[0].id if agent.holding else None
    return {"name": agent.name, "type": agent.type, "status": agent.status, "roles": agent.roles, "working_on": held}


def tick_add(
    project: Project,
    title: str,
    priority: Priority | None = None,
    tags: Many | None = None,
    assignedTo: str | None = None,
    description: str | None = None,
    dependsOn: Many | None = None,
    estimatedHours: float | None = None,
) -> str:
    """Create a task. The reply has its ID."""
    task = {"title": title, "priority": priority, "tags": tags, "assigned_to": assignedTo, "description": description}
    return _DIALECT.text(project.add([task | {"depends_on": dependsOn, "estimated_hours": estimatedHours}]))


def tick_claim(project: Project, taskId: str) -> str:
    """Claim a task for `agent`, and start it."""
    taken = project.transact(lambda ctx: claim_even_if_parked(ctx, taskId), "claim", taskId)
    project.mark_read(taken.records[0])
    return _DIALECT.text(taken)


def tick_release(project: Project, taskId: str) -> str:
    """Release a claimed task back to todo."""
    return _DIALECT.text(project.release(taskId))


def tick_done(project: Project, taskId: str, check: Picks = None) -> str:
    """Complete a task. The reply names the tasks that this unblocks."""
    return _DIALECT.text(project.done(taskId, check=check or ()))


def tick_comment(project: Project, taskId: str, note: str) -> str:
    """Add a comment to a task's history."""
    return _DIALECT.text(project.comment(taskId, note))


def tick_validate(project: Project) -> str:
    """Check the ledger. The reply is JSON, with errors, warnings and a summary."""
    problems, ledger = project.validate(), project.ledger()
    errors = [each for each in problems if each.severity == "error"]
    warnings = [each for each in problems if each.severity != "error"]

    def finding(problem: Any) -> dict[str, Any]:
        return {"message": problem.message, "location": problem.id, "line": problem.line, "fix": problem.hint}

    summary = _summary(ledger) | {"errors": len(errors), "warnings": len(warnings)}
    found = {"errors": Rows(errors, finding), "warnings": Rows(warnings, finding)}
    return as_json({"valid": not errors, **found, "summary": summary})


def _summary(ledger: Ledger) -> dict[str, int]:
    return {"tasks_validated": len(list(indexes.of_class(ledger, Task))), "agents_registered": len(ledger.agents)}


def tick_agent_list(
    project: Project, status: AgentStatus | None = None, type: AgentType | None = None, offset: int = 0
) -> str:
    """The agents, as JSON."""
    return as_json({"agents": Rows(project.agents(status=status, type=type), _agent, offset=offset)})


def tick_agent_register(
    project: Project,
    name: str,
    type: Annotated[AgentType | None, "Only a person can register a human"] = None,
    roles: Many | None = None,
    status: AgentStatus | None = None,
) -> str:
    """Register an agent."""
    return _DIALECT.text(project.register(name, type=type, roles=roles, status=status))


def tick_reopen(
    project: Project,
    taskId: str,
    note: str = "",
    status: Literal["backlog", "todo", "in_progress", "reopened"] = "todo",
) -> str:
    """Reopen a completed task."""
    return _DIALECT.text(project.reopen(taskId, note=note, status=status))


def tick_delete(project: Project, taskId: str, force: Annotated[bool, "Also if others depend on it"] = False) -> str:
    """Delete a task."""
    return _DIALECT.text(project.delete(taskId, force=force))


def tick_edit(
    project: Project,
    taskId: str,
    status: Status | None = None,
    priority: Priority | None = None,
    title: str | None = None,
    description: str | None = None,
    assignedTo: str | None = None,
    tags: Many | None = None,
    dependsOn: Many | None = None,
    clear: Annotated[Many, "Fields to empty"] = "",
    note: str = "",
) -> str:
    """Change the fields that you name. Lists are replaced."""
    values = {"status": status, "priority": priority, "title": title, "description": description, "tags": tags}
    values |= {"assigned_to": assignedTo, "depends_on": dependsOn}
    note = editing.reason_or_none(status, note)
    return _DIALECT.text(project.edit(taskId, stated(values), clear=clear, note=note))


def tick_undo(project: Project, force: bool = False) -> str:
    """Revert your own last write."""
    return _DIALECT.text(project.undo(force=force))


def toolset() -> Toolset:
    return Toolset(
        name="tick",
        instructions=(
            "Your team's tasks. Call `tick_status` first. Then `tick_claim` a task, do the work, `tick_comment` on "
            "progress, and `tick_done`. Pass your name as `agent`. Never edit COLLAB.md yourself."
        ),
        tools=(
            *(Tool(each, read_only=True) for each in (tick_status, tick_validate, tick_agent_list, show)),
            *(Tool(each) for each in (tick_add, tick_claim, tick_release, tick_done, tick_comment)),
            *(Tool(each) for each in (tick_agent_register, tick_reopen, tick_edit, review)),
            *(Tool(each, destructive=True) for each in (tick_delete, tick_undo)),
        ),
        add_news=add_news,
        word_error=_DIALECT.error,
        enter=LastNamed(("tick_claim", "tick_release", "tick_done", "tick_comment", "tick_reopen", "tick_edit")).enter,
    )
