"""The `status` query: the state of the project, and everything that a restarted agent needs to continue."""

from heapq import nlargest
from typing import NamedTuple

from collab.format.kinds import Memory, Mission, Phase, Plan, Task, Ticket
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Ledger, View
from collab.operations.checks.unlisted import unlisted
from collab.operations.queries.inbox import inbox
from collab.operations.tasks.next_work import peek
from collab.operations.team.agents import Member, agents
from collab.rules import leases
from collab.rules.context import Context, Outcome
from collab.rules.critical_path import longest_path
from collab.rules.dependencies import dependant_counts
from collab.rules.phase_order import phase_states
from collab.rules.progress import Progress, progress, task_counts
from collab.rules.roles import Actor, role
from collab.rules.stalls import Need
from collab.rules.waiting import ready


class Status(NamedTuple):
    ledger: Ledger
    project: str
    you: Actor
    guidance: str
    holding: list[Record]
    next: Outcome
    counts: dict[str, int]
    """The number of tasks with each status. Failed tasks count as `failed`, not as `done`."""
    ready: int
    agents: list[Member]
    needs_person: list[Need]
    progress: list[Progress]
    critical_path: list[Task]
    bottlenecks: list[tuple[Task, int]]
    """The tasks that most others wait for, each with the number that wait."""
    critical_tickets: list[Ticket]
    memories: list[Memory]
    """Decisions and context, the newest first."""
    notices: list[str]


def open_groups(ledger: Ledger) -> list[Mission | Phase | Plan]:
    """Return the unfinished missions, urgent ones first, and each unfinished plan with its open phase."""
    groups: list[Mission | Phase | Plan] = [*sorted(indexes.open_missions(ledger), key=lambda each: not each.urgent)]
    for plan in indexes.open_plans(ledger):
        phase = phase_states(ledger).current.get(plan.key)
        groups += [plan, ledger.find_as(Phase, phase)] if phase else [plan]
    return groups


def _find_path_and_bottlenecks(ledger: Ledger) -> tuple[list[Task], list[tuple[Task, int]]]:
    unblocks = dependant_counts(ledger)
    top = [(ledger.records[key], unblocks[key]) for key in nlargest(3, unblocks, key=unblocks.__getitem__)]
    return longest_path(ledger), [(task, count) for task, count in top if isinstance(task, Task)]


_path_and_bottlenecks = View(_find_path_and_bottlenecks)


def status(ctx: Context) -> Status:
    """Report who the caller is, what it holds and should do next, and how far the project is."""
    ledger, places = ctx.ledger, indexes.places(ctx.ledger)
    memories = indexes.current_memories(ledger, "decision") + indexes.current_memories(ledger, "context")
    path, bottlenecks = _path_and_bottlenecks(ledger)
    return Status(
        ledger=ledger,
        project=ledger.settings.project,
        you=ctx.actor,
        guidance=" ".join(filter(None, (role(ledger, name).guidance for name in ctx.actor.roles))),
        holding=leases.held(ctx),
        next=peek(ctx),
        counts=task_counts(ledger),
        ready=len(ready(ledger)),
        agents=agents(ctx),
        needs_person=inbox(ctx),
        progress=[progress(ledger, group) for group in open_groups(ledger)],
        critical_path=list(path),
        bottlenecks=list(bottlenecks),
        critical_tickets=[ticket for ticket in indexes.open_tickets(ledger) if ticket.critical],
        memories=nlargest(20, memories, key=lambda memory: (memory.last_stamp or b"~", places[memory.key])),
        notices=[*ctx.env.notices, *unlisted(ledger)],
    )
