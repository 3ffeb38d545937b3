"""Work that cannot move until somebody changes the ledger."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from collab.format.events import Blocked
from collab.format.kinds import Task
from collab.format.record import Record
from collab.format.statuses import BEGUN, Category
from collab.model import indexes
from collab.model.cycles import cycles
from collab.model.ledger import Ledger
from collab.model.phrases import headline
from collab.rules import reasons
from collab.rules.blockers import Purpose, blockers, first_blocker
from collab.rules.context import Context
from collab.rules.dependencies import describe_cycle
from collab.rules.group_blocks import group_blocks
from collab.rules.reasons import Blocker
from collab.rules.waiting import is_parked, parked_parent


class Need(NamedTuple):
    """Something that waits for a person. `kind` is approval, stuck, resume, or a kind of work as in `Outcome.work`."""

    kind: str
    record: Record
    reason: str
    absent: tuple[str, ...] = ()
    """The bots that could also deal with it, but have not been seen."""


def _broken(ledger: Ledger) -> list[Record]:
    """Return the broken records that represent work, and the records whose ID is used twice."""
    phases = map(ledger.find, group_blocks(ledger).current)
    others = (*indexes.open_missions(ledger), *phases, *indexes.open_questions(ledger))
    faulty = [*indexes.tasks_in(ledger, indexes.BROKEN), *(record for record in others if record.faults)]
    return list(dict.fromkeys([*faulty, *map(ledger.find, sorted(ledger.duplicates))]))


def stuck(ctx: Context) -> list[Need]:
    """Return the records that are themselves stuck, as opposed to those that only wait for stuck work."""
    ledger = ctx.ledger
    found = []
    for task in indexes.tasks_in(ledger, Category.BLOCKED):
        entry = task.last(Blocked)
        found.append(Need("stuck", task, f"is blocked: {headline(entry.note)}" if entry else "is blocked"))
    broken = _broken(ledger)
    found += [Need("stuck", record, "is broken; `validate` names the line") for record in broken]
    missing = sorted(indexes.dependants.groups(ledger).keys() - ledger.records.keys())
    causes = [
        *indexes.tasks_in.groups(ledger).get(Category.CANCELLED, ()),
        *(record.key for record in broken),
        *missing,
    ]
    for task in {each.key: each for key in causes for each in indexes.dependants(ledger, key)}.values():
        if blocker := next((each for each in blockers(ledger, task, Purpose.START) if each.reason.is_permanent), None):
            found.append(Need("stuck", task, blocker.text))
    found += _left_by_cancelled_parents(ledger)
    for category in BEGUN:
        unheld = (task for task in indexes.tasks_in(ledger, category) if not task.holder)
        found += [Need("stuck", task, f"is {task.status}, but nobody holds it; claim or release it") for task in unheld]
    paused = (each for each in (*indexes.open_missions(ledger), *indexes.open_plans(ledger)) if each.is_paused)
    return found + [Need("stuck", record, "is paused") for record in paused]


def _left_by_cancelled_parents(ledger: Ledger) -> Iterator[Need]:
    cancelled = (
        indexes.tasks_in.groups(ledger).get(Category.CANCELLED, {}).keys() & indexes.subtasks.groups(ledger).keys()
    )
    for key in sorted(cancelled):
        reason = Blocker(reasons.CANCELLED_PARENT, ledger.records[key].id).text
        yield from (Need("stuck", task, reason) for task in indexes.subtasks(ledger, key) if not task.finished)


def deadlock(ctx: Context) -> list[Need]:
    """Explain why nobody can take the remaining work. This visits every task, so call it only when nothing moves."""
    ledger = ctx.ledger
    categories = (Category.BACKLOG, Category.TODO, *BEGUN, Category.REVIEW)
    tasks = [task for category in categories for task in indexes.tasks_in(ledger, category)]
    waiting = [task for task in tasks if not is_parked(ledger, task)]
    if cycle := next(cycles(ledger, (task.key for task in waiting)), None):
        return [
            Need("stuck", ledger.find(cycle[0]), f"is among tasks that wait for each other: {describe_cycle(cycle)}")
        ]
    for task in waiting:
        from collab.rules.links import waits_for_later_phase

        if other := waits_for_later_phase(ledger, task):
            return [Need("stuck", task, f"waits for {other.id}, which is in a later phase")]
    parked = (task for task in tasks if is_parked(ledger, task) and _is_waited_for(ledger, task))
    needs = [
        Need("stuck", task, f"{_why_parked(ledger, task)}, and other work waits for it") for task in islice(parked, 3)
    ]
    if needs:
        return needs
    found = (
        (task, first_blocker(ledger, task, Purpose.CONTINUE) or first_blocker(ctx, task, Purpose.NEXT))
        for task in waiting[:3]
    )
    return [Need("stuck", task, blocker.text) for task, blocker in found if blocker]


def _is_waited_for(ledger: Ledger, task: Task) -> bool:
    """Whether work that is neither finished nor parked waits for the task."""
    refs = filter(None, (task.parent, task.mission, task.phase))
    containers = filter(None, map(ledger.get, refs))
    waiting = (*containers, *indexes.dependants(ledger, task.key))
    return any(not each.finished and not is_parked(ledger, each) for each in waiting)


def _why_parked(ledger: Ledger, task: Task) -> str:
    return (parked_parent(ledger, task) or Blocker(reasons.IN_BACKLOG)).text
