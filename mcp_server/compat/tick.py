"""The tools of Tick's MCP server."""

from typing import Annotated, Any, Literal

from collab.compat import tick
from collab.project import Project

from ..arguments import only_given
from ..toolkit import Many, Tool, Toolset
from ..tools.queries import show
from ..tools.tasks import Picks
from ..tools.team import review
from .naming import LastNamed
from .replies import Dialect, Rows, add_news, as_json

Priority = Literal["urgent", "high", "medium", "low"]
Status = Literal["backlog", "todo", "in_progress", "review", "done", "blocked", "reopened", "cancelled"]
AgentStatus = Literal["working", "idle", "offline"]
AgentType = Literal["human", "bot"]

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
    tasks, latest = project.list(), project.log(limit=1)
    by_status = [
        {"status": name, "count": len(group), "tasks": Rows(group, tick.task_json, offset=offset if status else None)}
        for name, group in tick.by_status(tasks).items()
        if group and status in (None, name)
    ]
    return as_json(
        {
            "project": tasks.ledger.settings.project,
            "updated": latest[0].at if latest else None,
            "agents": Rows(project.agents(), tick.agent_json),
            "tasks": tick.progress_json(tasks) | {"by_status": Rows(by_status, whole=True)},
        }
    )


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
    added = project.add(
        title,
        priority=priority,
        tags=tags,
        assigned_to=assignedTo,
        description=description,
        depends_on=dependsOn,
        estimated_hours=estimatedHours,
    )
    return _DIALECT.text(added)


def tick_claim(project: Project, taskId: str) -> str:
    """Claim a task for `agent`, and start it."""
    return _DIALECT.text(tick.claim_even_if_parked(project, taskId))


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

    summary = tick.validation_summary(ledger) | {"errors": len(errors), "warnings": len(warnings)}
    found = {"errors": Rows(errors, finding), "warnings": Rows(warnings, finding)}
    return as_json({"valid": not errors, **found, "summary": summary})


def tick_agent_list(
    project: Project, status: AgentStatus | None = None, type: AgentType | None = None, offset: int = 0
) -> str:
    """The agents, as JSON."""
    return as_json({"agents": Rows(project.agents(status=status, type=type), tick.agent_json, offset=offset)})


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
    note = tick.reason_or_none(status, note)
    return _DIALECT.text(project.edit(taskId, only_given(**values), clear=clear, note=note))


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
