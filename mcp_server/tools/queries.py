"""Tools and resources that only read."""

from typing import Annotated

from collab.project import Project
from collab.render.findings import findings_text
from collab.render.overview import status_text
from collab.render.plain import fitting, one_line
from collab.render.program_output import output_lines
from collab.render.records import detail, entry_line, line

from ..arguments import SearchText
from ..paging import page_of_lines, page_of_text
from ..toolkit import NEWS_ROOM, ROOM, Many, Resource, Tool

_STATUS_ROOM = 3000 - NEWS_ROOM - 150


def status(project: Project) -> str:
    """Who you are, what you hold, and what to do next. Call it first."""
    return status_text(project.status(), _STATUS_ROOM)


def list_records(
    project: Project,
    query: SearchText = None,
    status: Annotated[str | Many | None, "A status, or open, ready, waiting, all"] = None,
    kind: Annotated[str | None, "task, ticket, question, memory, mission, phase"] = None,
    priority: str | None = None,
    tag: SearchText = None,
    assigned_to: str | None = None,
    claimed_by: str | None = None,
    within: Annotated[str | None, "Parent, mission or phase ID"] = None,
    offset: int = 0,
    limit: int = 50,
) -> str:
    """List tasks, or with `query` search every record, best match first."""
    records = project.list(
        query=query,
        status=status,
        kind=kind,
        priority=priority,
        tag=tag,
        assigned_to=assigned_to,
        claimed_by=claimed_by,
        within=within,
    )
    page = page_of_lines(records, lambda record: line(records.ledger, record, 120), offset, limit)
    return "\n".join([page, *(one_line(sentence, 200) for sentence in project.unlisted()[:1])])


def show(project: Project, id: str, offset: int = 0) -> str:
    """One record in full, with its history."""
    found = project.show(id)
    record = found.record
    printed = output_lines(project.output(record), ROOM // 2)
    return page_of_text("\n".join([detail(found.ledger, record), *printed]), offset)


def validate(project: Project) -> str:
    """Check the ledger, and name each problem with its line."""
    return findings_text(project.validate(), project.path.name, ROOM)


def _log(project: Project) -> str:
    latest = fitting((entry_line(event, 300) for event in reversed(project.log(limit=100))), ROOM)
    return "\n".join(reversed(latest)) or "Nothing has happened yet."


TOOLS = (
    Tool(status, read_only=True),
    Tool(list_records, name="list", read_only=True),
    Tool(show, read_only=True),
    Tool(validate, read_only=True),
)
RESOURCES = (
    Resource("collab://status", "status", "How the project stands, and what is next for you.", status),
    Resource("collab://log", "log", "The latest history lines of all records.", _log),
    Resource("collab://record/{id}", "record", "A task or any other record, with its history.", show),
)
