"""The table of record kinds and their fields. Parsing, writing, validation and JSON follow from it.

A field whose type is `id_of` or `ids_of` refers to other records. It is checked when it is set and by `validate`,
renumbered in merges and imports, and unlinked when its target is deleted. The statuses are in `statuses.py`.
"""

from datetime import date

from collab.format import statuses
from collab.format import values as v
from collab.format.fields import field
from collab.format.record import Record, part, status_field
from collab.format.values import Condition, Lease

PRIORITIES = ("urgent", "high", "medium", "low", "lowest")
SEVERITIES = ("critical", "high", "medium", "low")
MEMORY_KINDS = ("note", "fact", "decision", "context", "handover")
SENSITIVE_ACTIONS = (
    "spend_money",
    "publish_or_deploy",
    "send_external_message",
    "delete_important_data",
    "modify_production",
    "merge_protected_branch",
)

_PRIORITY = v.choice(
    *PRIORITIES,
    also={str(number): name for number, name in enumerate(PRIORITIES, 1)}
    | {f"p{number}": name for number, name in enumerate(PRIORITIES)}
    | {"critical": "urgent", "normal": "medium"},
)


class Claimable(Record):
    """A record that represents work, which one agent at a time holds."""

    claimed_by: str | None = field("claimed by", v.NAME, None, "holder")
    lease: Lease | None = field("lease until", v.LEASE, None)
    claimed_in: str | None = field("claimed in", v.TEXT, None)
    """The holder's clone and, after a space, its branch."""


class Task(Claimable):
    kind, section, prefix = "task", "Tasks", "TASK"

    status: str = status_field(statuses.TASK)
    priority: str = field("priority", _PRIORITY, "medium")
    tags: tuple[str, ...] = field("tags", v.TEXTS, (), "tag")
    assigned_to: str | None = field("assigned to", v.NAME, None, "assignee", "assigned")
    depends_on: tuple[str, ...] = field(
        "depends on", v.ids_of("task"), (), "dependson", "depends", "dependencies", "blocked by"
    )
    parent: str | None = field("parent", v.id_of("task"), None)
    mission: str | None = field("mission", v.id_of("mission"), None)
    phase: str | None = field("phase", v.id_of("phase"), None)
    ticket: str | None = field("ticket", v.id_of("ticket"), None)
    when: Condition | None = field("when", v.CONDITION, None)
    work: str = field("work", v.choice("build", "design", "test", "plan"), "build")
    role: str | None = field("role", v.WORD, None)
    capability: str | None = field("capability", v.WORD, None)
    files: tuple[str, ...] = field("files", v.TEXTS, ())
    review: str | None = field("review", v.choice("required", "qa", also={"yes": "required"}), None)
    needs_approval: tuple[str, ...] = field("needs approval", v.listing(v.choice(*SENSITIVE_ACTIONS)), ())
    approved_by: str | None = field("approved by", v.TEXT, None)
    """The person and, in brackets, a digest of what they approved."""
    merge_into: str | None = field("merge into", v.TEXT, None)
    estimated_hours: float | None = field("estimated hours", v.HOURS, None, "estimate", lenient=True)
    actual_hours: float | None = field("actual hours", v.HOURS, None, lenient=True)
    due_date: date | None = field("due", v.DATE, None, lenient=True)
    outcome: str | None = field("outcome", v.OUTCOME, None)
    returns_to: str | None = field("returns to", v.NAME, None)
    """The agent who set the task aside to wait for something, and who gets it back afterwards."""


class Mission(Claimable):
    kind, section, prefix = "mission", "Missions", "MISSION"

    status: str = status_field(statuses.MISSION)
    urgent: bool = field("urgent", v.FLAG, False)
    max_iterations: int = field("iteration limit", v.COUNT, 50)
    constraints: str = part("Constraints")


class Plan(Record):
    kind, section, prefix = "plan", "Plans", "PLAN"

    status: str = status_field(statuses.PLAN)
    source: str | None = field("source", v.TEXT, None)
    phases: tuple[str, ...] = field("phases", v.ids_of("phase"), ())


class Phase(Claimable):
    """A stage of the plan that lists it. It is over when its tasks are. Its status stays `todo` unless it is closed."""

    kind, section, prefix = "phase", "Plans", "PHASE"

    status: str = status_field(statuses.PHASE)


class Ticket(Record):
    """A report, such as a bug. Nobody claims it: tasks are made from it."""

    kind, section = "ticket", "Tickets"
    type = ""

    status: str = status_field(statuses.TICKET)
    priority: str = field("priority", _PRIORITY, "medium")
    tags: tuple[str, ...] = field("tags", v.TEXTS, (), "tag")

    @property
    def critical(self) -> bool:
        return self.priority == "urgent"


class Bug(Ticket):
    prefix, type = "BUG", "bug"

    severity: str = field("severity", v.choice(*SEVERITIES), "medium")
    components: tuple[str, ...] = field("components", v.TEXTS, ())
    steps: str = part("Steps to reproduce", "steps")
    expected: str = part("Expected", "expected behavior", "expected behaviour")
    actual: str = part("Actual", "actual behavior", "actual behaviour")

    @property
    def critical(self) -> bool:
        return self.severity == "critical" or super().critical


class Enhancement(Ticket):
    prefix, type = "ENH", "enhancement"

    effort: str | None = field("effort", v.TEXT, None)
    rationale: str = part("Rationale")
    solution: str = part("Proposed solution", "solution")


class TechDebt(Ticket):
    prefix, type = "DEBT", "tech_debt"

    effort: str | None = field("effort", v.TEXT, None)
    current_state: str = part("Current state")
    desired_state: str = part("Desired state")
    impact: str = part("Impact")
    risks: str = part("Risks")


class ImplementationPlan(Ticket):
    prefix, type = "IMPL", "implementation_plan"

    effort: str | None = field("effort", v.TEXT, None)
    design: str = part("Design", "technical design")
    steps: str = part("Steps", "implementation steps")
    testing: str = part("Testing", "testing strategy")
    rollout: str = part("Rollout")
    risks: str = part("Risks")


class Question(Claimable):
    kind, section, prefix = "question", "Questions", "Q"

    status: str = status_field(statuses.QUESTION)
    about: str | None = field("about", v.id_of("record"), None, "task")
    to: str | None = field("to", v.NAME, None)
    role: str | None = field("role", v.WORD, None)
    blocking: bool = field("blocking", v.FLAG, False)
    answer: str = part("Answer")


class Memory(Record):
    """Something to be remembered. A handover is `current` until somebody has received it."""

    kind, section, prefix = "memory", "Memory", "MEM"

    status: str = status_field(statuses.MEMORY)
    type: str = field("kind", v.choice(*MEMORY_KINDS), "note")
    topic: str | None = field("key", v.TEXT, None)
    tags: tuple[str, ...] = field("tags", v.TEXTS, (), "tag")
    to: str | None = field("to", v.NAME, None)


TICKETS: dict[str, type[Ticket]] = {kind.type: kind for kind in (Bug, Enhancement, TechDebt, ImplementationPlan)}
KINDS: tuple[type[Record], ...] = (Mission, Plan, Phase, Task, *TICKETS.values(), Question, Memory)
BY_PREFIX = {kind.prefix: kind for kind in KINDS}
BY_NAME: dict[str, type[Record]] = {kind.kind: kind for kind in KINDS} | {"ticket": Ticket, "record": Record}
"""The kinds that a reference can name. A `record` is one of any kind."""
BY_SECTION: dict[str, type[Record]] = {
    "missions": Mission,
    "tasks": Task,
    "tickets": Bug,
    "questions": Question,
    "memory": Memory,
}
SECTIONS = ("Agents", "Missions", "Plans", "Tasks", "Tickets", "Questions", "Memory", "History")


def kind_for(prefix: str, section: str) -> type[Record]:
    """Return the kind of a record with this ID prefix in this section, whose name is in lower case."""
    if section == "tasks":
        return Task
    return BY_PREFIX.get(prefix) or BY_SECTION.get(section, Task)
