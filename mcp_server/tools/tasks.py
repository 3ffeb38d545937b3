"""The tools of the task loop."""

from typing import Annotated, Any, Literal

from typing_extensions import TypedDict

from collab import Outcome
from collab.errors import CollabError
from collab.project import Project
from collab.render.outcomes import error_text, outcome_text
from collab.schema import SENSITIVE_ACTIONS

from ..arguments import RecordValues, only_given
from ..toolkit import ROOM, Many, Tool

MAX_WAIT_SECONDS = 50
"""Some clients give up on a call after a minute."""

Picks = Annotated[list[str] | str | None, 'Criteria to tick: numbers, or "all"']


class _Titled(TypedDict):
    title: str


class NewTask(_Titled, total=False):
    description: str | None
    criteria: Many | None
    priority: Annotated[str | None, "urgent, high, medium, low, lowest"]
    depends_on: Annotated[Many | None, "IDs, or titles or refs in this batch"]
    ref: str | None
    id: str | None
    parent: str | None
    tags: Many | None
    assigned_to: str | None
    status: Literal["todo", "backlog"] | None
    mission: str | None
    phase: str | None
    when: Annotated[str | None, "TASK-004 is failed"]
    work: Literal["build", "design", "test", "plan"] | None
    role: str | None
    capability: str | None
    files: Many | None
    review: Literal["required", "qa"] | None
    needs_approval: Annotated[Many | None, ", ".join(SENSITIVE_ACTIONS)]
    estimated_hours: float | None
    due_date: str | None
    fields: dict[str, str] | None


async def next_work(
    project: Project,
    peek: Annotated[bool, "Claim nothing"] = False,
    wait: Annotated[float, "Seconds, up to 50"] = 0,
    lease: int | None = None,
) -> str:
    """Take your most useful work, or go on with what you hold."""
    return outcome_text(await wait_for_work(project, peek, wait, lease), ROOM)


async def wait_for_work(project: Project, peek: bool, wait: float, lease: int | None = None) -> Outcome:
    """`Project.next`, within the time that a client gives a call."""
    return await project.next_async(peek=peek, wait=min(wait, MAX_WAIT_SECONDS), lease=lease)


def add(
    project: Project,
    tasks: list[NewTask],
    mission_criteria: Annotated[Many, "For the mission that you are planning"] = "",
    allow_duplicate: bool = False,
) -> str:
    """Add tasks, all or nothing. A repeat of an open task returns that task."""
    batch: Any = tasks  # The same keys as the library takes, described for models.
    return outcome_text(project.add(batch, mission_criteria=mission_criteria, allow_duplicate=allow_duplicate), ROOM)


def edit(
    project: Project,
    id: str,
    title: str | None = None,
    description: str | None = None,
    status: str | None = None,
    priority: str | None = None,
    tags: Many | None = None,
    assigned_to: str | None = None,
    depends_on: Many | None = None,
    parent: str | None = None,
    check: Picks = None,
    uncheck: Many | None = None,
    add_criteria: Many | None = None,
    set: Annotated[RecordValues | None, "Other fields of `add`, actual_hours, add_tags, remove_depends_on"] = None,
    fields: Annotated[dict[str, str] | None, "Custom fields"] = None,
    clear: Annotated[Many, "Fields to empty"] = "",
    note: str = "",
) -> str:
    """Change only the fields that you name. Lists are replaced."""
    named = only_given(
        title=title,
        description=description,
        status=status,
        priority=priority,
        tags=tags,
        assigned_to=assigned_to,
        depends_on=depends_on,
        parent=parent,
        fields=fields,
    )
    result = project.edit(
        id,
        set,
        note=note,
        check=check or (),
        uncheck=uncheck or (),
        add_criteria=add_criteria or (),
        clear=clear,
        **named,
    )
    return outcome_text(result, ROOM)


def claim(project: Project, id: str, reserve: bool = False, lease: Annotated[int | None, "Seconds"] = None) -> str:
    """Start a ready task. With `reserve`, a second claim starts it."""
    return outcome_text(project.claim(id, reserve=reserve, lease=lease), ROOM)


def release(
    project: Project, id: str | None = None, note: str = "", next_steps: str = "", to: str | None = None
) -> str:
    """Give back work, saying where it stands. Without `id`, leave a handover."""
    if id is None:
        return outcome_text(project.handover(note, next_steps=next_steps, to=to), ROOM)
    return outcome_text(project.release(id, note=note, next_steps=next_steps, to=to), ROOM)


def done(
    project: Project,
    id: str | None = None,
    summary: str = "",
    note: str = "",
    check: Picks = None,
    files: Many = "",
    tests: str = "",
    commit: str = "",
    outcome: Literal["succeeded", "failed"] | None = None,
    review: bool = False,
    next: Annotated[bool, "Also take the next work"] = False,
) -> str:
    """Finish a task, or a mission that you checked."""
    note = "\n".join(text for text in dict.fromkeys((summary, note)) if text)  # Models send either.
    result = project.done(
        id,
        note=note,
        check=check or (),
        files=files,
        tests=tests,
        commit=commit,
        outcome=outcome,
        review=review,
        takes_next=next,
    )
    if not next:
        return outcome_text(result, ROOM)
    finished = outcome_text(result, ROOM // 4)
    try:
        return f"{finished}\n{outcome_text(project.next(), ROOM - len(finished) - 1)}"
    except CollabError as error:  # The task is finished all the same, and the agent must hear that.
        return f"{finished}\n`next` failed: {error_text(error)}"


def comment(project: Project, note: str, id: str | None = None) -> str:
    """Add a note to any record."""
    return outcome_text(project.comment(id, note), ROOM)


TOOLS = (Tool(next_work, name="next"), Tool(add), Tool(edit), Tool(claim), Tool(release), Tool(done), Tool(comment))
