"""The records that a task is part of: its parents, and their tickets, missions, phases and plans."""

from collab.format.kinds import Mission, Phase, Plan, Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.rules.phase_order import all_plans, phase_is_over, phases_of


def with_ancestors(ledger: Ledger, *records: Record) -> list[Task]:
    """Each of these records that is a task, followed by its parent and so on upward. None comes twice."""
    found: dict[Task, None] = {}
    for record in records:
        task: Record | None = record
        while isinstance(task, Task) and task not in found:  # Parents that were typed by hand can form a circle.
            found[task] = None
            task = ledger.get(task.parent) if task.parent else None
    return list(found)


def part_of(ledger: Ledger, record: Record) -> list[Record]:
    """The unfinished records that a task is part of, at any depth, the nearest first."""
    found = [whole for task in with_ancestors(ledger, record) for whole in _directly_part_of(ledger, task)]
    found += [plan for phase in found if isinstance(phase, Phase) for plan in _plans_with(ledger, phase)]
    return [whole for whole in dict.fromkeys(found) if not whole.finished and whole.key != record.key]


def last_task_of(ledger: Ledger, task: Task) -> list[Record]:
    """The records that have no other unfinished task, so that the end of this one ends the work on them.

    They may be finished already, as a ticket is within the write that finishes its task.
    """
    found = [whole for whole in _directly_part_of(ledger, task) if not _has_other_work(ledger, whole, task)]
    for phase in [whole for whole in found if isinstance(whole, Phase)]:
        for plan in _plans_with(ledger, phase):
            if all(each.key == phase.key or phase_is_over(ledger, each) for each in phases_of(ledger, plan)):
                found.append(plan)
    return found


def _directly_part_of(ledger: Ledger, task: Task) -> list[Record]:
    refs = filter(None, (task.ticket, task.parent, task.phase, task.mission))
    return [whole for ref in refs if (whole := ledger.records.get(ledger.key(ref)))]


def _plans_with(ledger: Ledger, phase: Phase) -> list[Plan]:
    return [plan for plan in all_plans(ledger) if phase.key in map(ledger.key, plan.phases)]


def _has_other_work(ledger: Ledger, whole: Record, task: Task) -> bool:
    if isinstance(whole, Mission | Phase):
        index = indexes.open_members
    else:
        index = indexes.subtasks if isinstance(whole, Task) else indexes.members
    keys = index.groups(ledger).get(whole.key, ())
    return any(key != task.key and not ledger.records[key].finished for key in keys)
