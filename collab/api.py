"""The public names, which `import collab` offers."""

from collab.errors import CollabError, Damaged, Invalid, NotFound, Problem, Refused, Unavailable
from collab.format.body import Criterion
from collab.format.history import Entry
from collab.format.kinds import Memory, Mission, Phase, Plan, Question, Task, Ticket
from collab.format.record import Record
from collab.founding import init
from collab.model.ledger import Ledger
from collab.model.setbacks import ProgramOutput
from collab.operations.context import Outcome
from collab.operations.listing import Event, Listing
from collab.operations.status import Status
from collab.project import Project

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
