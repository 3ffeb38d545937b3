"""The types of what the library returns. Each is also offered by `collab` itself.

A type is imported at its first use, so that a command loads only what it needs. Type checkers read the imports, and
Python reads `MODULES`; a test keeps the two the same.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collab.api.doctor import Check as Check
    from collab.api.following import Follower as Follower
    from collab.api.methods.plans import MissionView as MissionView
    from collab.api.redaction import Redaction as Redaction
    from collab.api.repository.moving import Moved as Moved
    from collab.api.repository.repository import Commit as Commit
    from collab.api.repository.resolving import Resolution as Resolution
    from collab.api.repository.resolving import Resolved as Resolved
    from collab.api.repository.revisions import Comparison as Comparison
    from collab.api.repository.sharing import Sharing as Sharing
    from collab.api.repository.syncing import Synced as Synced
    from collab.api.repository.validation import Validation as Validation
    from collab.api.setup import Setup as Setup
    from collab.clients.setup import FileChange as FileChange
    from collab.errors import Problem as Problem
    from collab.format.body import Criterion as Criterion
    from collab.format.history import Entry as Entry
    from collab.format.kinds import Bug as Bug
    from collab.format.kinds import Enhancement as Enhancement
    from collab.format.kinds import ImplementationPlan as ImplementationPlan
    from collab.format.kinds import Memory as Memory
    from collab.format.kinds import Mission as Mission
    from collab.format.kinds import Phase as Phase
    from collab.format.kinds import Plan as Plan
    from collab.format.kinds import Question as Question
    from collab.format.kinds import Task as Task
    from collab.format.kinds import TechDebt as TechDebt
    from collab.format.kinds import Ticket as Ticket
    from collab.format.record import Record as Record
    from collab.importers.importing import ImportReport as ImportReport
    from collab.merge import Merged as Merged
    from collab.model.diff import Diff as Diff
    from collab.model.diff import RecordDiff as RecordDiff
    from collab.model.ledger import Ledger as Ledger
    from collab.model.run_failures import ProgramOutput as ProgramOutput
    from collab.operations.checks.repair import Repair as Repair
    from collab.operations.plans.creating import Planned as Planned
    from collab.operations.plans.phases import PlanView as PlanView
    from collab.operations.queries.history import Event as Event
    from collab.operations.queries.listing import Listing as Listing
    from collab.operations.queries.status import Status as Status
    from collab.operations.tasks.undoing import Undoable as Undoable
    from collab.operations.team.agents import Member as Member
    from collab.render.columns import Board as Board
    from collab.render.columns import Column as Column
    from collab.render.events import LiveEvent as LiveEvent
    from collab.render.graphs import Graph as Graph
    from collab.render.report import Report as Report
    from collab.rules.context import Outcome as Outcome
    from collab.rules.progress import Progress as Progress
    from collab.rules.roles import Actor as Actor
    from collab.rules.roles import Caller as Caller
    from collab.rules.stalls import Need as Need
    from collab.runner.activity import Activity as Activity
    from collab.runner.control import RunPreview as RunPreview
    from collab.runner.run_log import RunEvent as RunEvent
    from collab.runner.run_log import RunLog as RunLog
    from collab.store.files.watcher import Watcher as Watcher
    from collab.store.local.refusals import RefusedCall as RefusedCall
    from collab.store.local.tokens import NewToken as NewToken
    from collab.store.local.tokens import Token as Token
    from collab.store.location import Location as Location

MODULES = {
    "Activity": "collab.runner.activity",
    "Actor": "collab.rules.roles",
    "Board": "collab.render.columns",
    "Bug": "collab.format.kinds",
    "Caller": "collab.rules.roles",
    "Check": "collab.api.doctor",
    "Column": "collab.render.columns",
    "Commit": "collab.api.repository.repository",
    "Comparison": "collab.api.repository.revisions",
    "Criterion": "collab.format.body",
    "Diff": "collab.model.diff",
    "Enhancement": "collab.format.kinds",
    "Entry": "collab.format.history",
    "Event": "collab.operations.queries.history",
    "FileChange": "collab.clients.setup",
    "Follower": "collab.api.following",
    "Graph": "collab.render.graphs",
    "ImplementationPlan": "collab.format.kinds",
    "ImportReport": "collab.importers.importing",
    "Ledger": "collab.model.ledger",
    "Listing": "collab.operations.queries.listing",
    "LiveEvent": "collab.render.events",
    "Location": "collab.store.location",
    "Member": "collab.operations.team.agents",
    "Memory": "collab.format.kinds",
    "Merged": "collab.merge",
    "Mission": "collab.format.kinds",
    "MissionView": "collab.api.methods.plans",
    "Moved": "collab.api.repository.moving",
    "Need": "collab.rules.stalls",
    "NewToken": "collab.store.local.tokens",
    "Outcome": "collab.rules.context",
    "Phase": "collab.format.kinds",
    "Plan": "collab.format.kinds",
    "PlanView": "collab.operations.plans.phases",
    "Planned": "collab.operations.plans.creating",
    "Problem": "collab.errors",
    "ProgramOutput": "collab.model.run_failures",
    "Progress": "collab.rules.progress",
    "Question": "collab.format.kinds",
    "Record": "collab.format.record",
    "RecordDiff": "collab.model.diff",
    "Redaction": "collab.api.redaction",
    "RefusedCall": "collab.store.local.refusals",
    "Repair": "collab.operations.checks.repair",
    "Report": "collab.render.report",
    "Resolution": "collab.api.repository.resolving",
    "Resolved": "collab.api.repository.resolving",
    "RunEvent": "collab.runner.run_log",
    "RunLog": "collab.runner.run_log",
    "RunPreview": "collab.runner.control",
    "Setup": "collab.api.setup",
    "Sharing": "collab.api.repository.sharing",
    "Status": "collab.operations.queries.status",
    "Synced": "collab.api.repository.syncing",
    "Task": "collab.format.kinds",
    "TechDebt": "collab.format.kinds",
    "Ticket": "collab.format.kinds",
    "Token": "collab.store.local.tokens",
    "Undoable": "collab.operations.tasks.undoing",
    "Validation": "collab.api.repository.validation",
    "Watcher": "collab.store.files.watcher",
}

if not TYPE_CHECKING:
    __all__ = list(MODULES)

    def __getattr__(name):
        if name not in MODULES:
            raise AttributeError(f"module 'collab.results' has no attribute {name!r}")
        return getattr(import_module(MODULES[name]), name)

    def __dir__():
        return [*globals(), *__all__]
