"""The public names, which `import collab` offers."""

from collab.api.init import init
from collab.errors import CollabError, Damaged, Invalid, NotFound, Problem, Refused, Unavailable
from collab.format.body import Criterion
from collab.format.history import Entry
from collab.format.kinds import Memory, Mission, Phase, Plan, Question, Task, Ticket
from collab.format.record import Record
from collab.model.ledger import Ledger
from collab.model.run_failures import ProgramOutput
from collab.operations.queries.listing import Event, Listing
from collab.operations.queries.status import Status
from collab.project import Project
from collab.rules.context import Outcome

__all__ = [
    "CollabError",
    "Criterion",
    "Damaged",
    "Entry",
    "Event",
    "Invalid",
    "Ledger",
    "Listing",
    "Memory",
    "Mission",
    "NotFound",
    "Outcome",
    "Phase",
    "Plan",
    "Problem",
    "ProgramOutput",
    "Project",
    "Question",
    "Record",
    "Refused",
    "Status",
    "Task",
    "Ticket",
    "Unavailable",
    "init",
]
