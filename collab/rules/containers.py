"""The records that a task is part of: its parents, and their tickets, missions, phases and plans."""

from collab.format.kinds import Mission, Phase, Plan, Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.rules.phase_order import all_plans, phase_is_over, phases_of


def with_ancestors(ledger: Ledger, *records: Record) -> list[Task]:
    """Return each of these records that is a task, followed by its parent and so on upward, without repeats."""
    found: dict[Task, None] = {}
    for record in records:
        task: Record | None = record
        while isinstance(task, Task) and task not in found:  # Parents that were typed by hand can form a cycle.
            found[task] = None
            task = ledger.get(task.parent) if task.parent else None
    return list(found)


def part_of(ledger: Ledger, record: Record) -> list[Record]:
    """Return the unfinished records that a task is part of, at any depth, the nearest first."""
    found = [container for task in with_ancestors(ledger, record) for container in _directly_part_of(ledger, task)]
    found += [plan for phase in found if isinstance(phase, Phase) for plan in _plans_with(ledger, phase)]
    return [container for container in dict.fromkeys(found) if not container.finished and container.key != record.key]


def containers_ending_with(ledger: Ledger, task: Task, *, to_hand_in: bool = False) -> list[Record]:
    """Return the task's containers that have no other unfinished task.

    With `to_hand_in`, tasks in review do not count, because they may be finished without any more work on them.
    A container may be finished already: a ticket is resolved within the write that finishes its task.
    """
    found = [each for each in _directly_part_of(ledger, task) if not _has_other_work(ledger, each, task, to_hand_in)]
    for phase in [container for container in found if isinstance(container, Phase)]:
        for plan in _plans_with(ledger, phase):
            if all(each.key == phase.key or phase_is_over(ledger, each) for each in phases_of(ledger, plan)):
                found.append(plan)
    return found


def _directly_part_of(ledger: Ledger, task: Task) -> list[Record]:
    refs = filter(None, (task.ticket, task.parent, task.phase, task.mission))
    return [container for ref in refs if (container := ledger.records.get(ledger.key(ref)))]


def _plans_with(ledger: Ledger, phase: Phase) -> list[Plan]:
    return [plan for plan in all_plans(ledger) if phase.key in map(ledger.key, plan.phases)]


def _has_other_work(ledger: Ledger, container: Record, task: Task, to_hand_in: bool) -> bool:
    if isinstance(container, Mission | Phase):
        index = indexes.open_members
    elif isinstance(container, Task):
        index = indexes.subtasks
    else:
        index = indexes.members
    keys = index.groups(ledger).get(container.key, ())
    others = (ledger.records[key] for key in keys if key != task.key)
    return any(not other.finished and not (to_hand_in and other.is_in_review) for other in others)
