"""The tools with which agents work together."""

from typing import Annotated, Literal

from collab import schema
from collab.errors import Invalid
from collab.project import Project
from collab.render.outcomes import outcome_text

from ..arguments import RecordValues
from ..toolkit import ROOM, Many, Tool


def review(
    project: Project, verdict: Literal["approve", "changes"], id: str | None = None, note: str = "", items: Many = ""
) -> str:
    """Approve work in review, or send it back with a note and action items."""
    return outcome_text(project.review(id, approve=verdict == "approve", note=note, items=items), ROOM)


def ask(
    project: Project,
    text: str,
    task: str | None = None,
    to: Annotated[str | None, "An agent, a role, or everyone"] = None,
    blocking: Annotated[bool, "Park the task until the answer"] = False,
    capability: Annotated[str | None, "Ask for help: makes a subtask for it"] = None,
) -> str:
    """Ask a question. The answer comes in a later reply."""
    if capability:
        return outcome_text(project.ask_help(text, task=task, capability=capability, to=to), ROOM)
    if to and schema.agent_name(to) == "@everyone" and not blocking and not task:
        return outcome_text(project.broadcast(text), ROOM)
    return outcome_text(project.ask(text, task=task, to=to, blocking=blocking), ROOM)


def answer(project: Project, text: str, id: str | None = None) -> str:
    """Answer a question."""
    return outcome_text(project.answer(id, text), ROOM)


def ticket(
    project: Project,
    type: Literal["bug", "enhancement", "tech_debt", "implementation_plan"] | None = None,
    title: str = "",
    description: str | None = None,
    priority: str | None = None,
    details: Annotated[RecordValues | None, "For a bug: severity, steps, expected, actual"] = None,
    promote: Annotated[str | None, "A ticket to make a task of"] = None,
) -> str:
    """Report something that is not work yet."""
    if promote:
        result = project.promote(promote, details, title=title or None, description=description, priority=priority)
        return outcome_text(result, ROOM)
    if type is None:
        raise Invalid(
            "bad-argument", "a ticket needs a type", "give bug, enhancement, tech_debt or implementation_plan"
        )
    return outcome_text(project.ticket(type, title, details, description=description, priority=priority), ROOM)


def remember(
    project: Project,
    text: str,
    kind: Literal["note", "fact", "decision", "context"] | None = None,
    key: Annotated[str | None, "Replaces the key's earlier version"] = None,
    tags: Many = "",
) -> str:
    """Keep something for the whole team."""
    return outcome_text(project.remember(text, kind=kind, key=key, tags=tags), ROOM)


def register(
    project: Project,
    name: str | None = None,
    roles: Many | None = None,
    capabilities: Many | None = None,
    status: Literal["working", "idle", "offline"] | None = None,
    clear: list[Literal["capabilities"]] | None = None,
) -> str:
    """List yourself or a new bot, or update your capabilities."""
    name = name or project.caller.name
    return outcome_text(
        project.register(name, roles=roles, capabilities=capabilities, status=status, clear=clear or ()), ROOM
    )


TOOLS = (Tool(review), Tool(ask), Tool(answer), Tool(ticket), Tool(remember), Tool(register))
