"""Plans and missions as text."""

from collections.abc import Iterator, Sequence
from typing import Any

from collab.format.kinds import Mission, Phase, Task
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import counted, listed
from collab.operations.plans.creating import Planned
from collab.operations.plans.phases import PlanView
from collab.render.data import record_json
from collab.render.overview import group_line
from collab.render.plain import first_of, fitting, one_line
from collab.render.records import detail, line, state_of
from collab.rules.phase_order import phases_of


def mission_text(ledger: Ledger, mission: Mission) -> str:
    tasks = [f"  {line(ledger, task)}" for task in indexes.members(ledger, mission.key)]
    lines = [group_line(ledger, mission), *detail(ledger, mission).split("\n")[1:]]
    return "\n".join([*lines, "Tasks:", *tasks] if tasks else lines)


def plan_text(view: PlanView, room: int | None = None, *, all_tasks: bool = False) -> str:
    """List the phases in order, with the open one's tasks. With `room`, a long plan starts at the open phase."""
    ledger, plan, phases, current = view
    width = room and 100
    head = [line(ledger, plan, width) + (f", from {one_line(plan.source, width)}" if plan.source else "")]
    start = phases.index(current) if room and current and len(phases) > 30 else 0
    if start:
        head.append(f"({counted(start, 'earlier phase')})")

    def lines() -> Iterator[str]:
        for phase in phases[start:]:
            yield group_line(ledger, phase, width)
            tasks = indexes.members(ledger, phase.key) if all_tasks or phase is current else []
            shown = sorted(tasks, key=lambda task: task.finished)[:20] if room else tasks
            yield from (f"  {line(ledger, task, width)}" for task in shown)
            if len(shown) < len(tasks):
                yield f"  And {len(tasks) - len(shown):,} more: `list` with within={phase.id}."

    kept = fitting(lines(), room and room - 400)
    if left := len(phases) - start - sum(not each.startswith(" ") for each in kept):
        kept.append(f"And {counted(left, 'more phase')}: `show` {plan.id} has all.")
    return "\n".join([*head, *kept])


def planned_text(result: Planned, room: int | None = None, *, dry_run: bool = False) -> str:
    """What making a plan did. A preview of a new plan lists every task; an update lists what differs."""
    ledger, width = result.ledger, room and 100
    tasks = [each for each in result.added if isinstance(each, Task)]
    if result.is_new:
        ticked = sum(task.finished for task in tasks)
        size = f"{counted(len(result.plan.phases), 'phase')} and {counted(len(tasks), 'task')}"
        summary = f"{'Would create' if dry_run else 'Created'} {result.plan.id} with {size}"
        summary += f", {ticked:,} of them done." if ticked else "."
        body = _new_plan(result, width, dry_run and not room)
    else:
        parts = {
            "added": result.added,
            "changed": result.changed,
            "finished": result.finished,
            "dropped": result.dropped,
        }
        counts = ", ".join(f"{len(records):,} {name}" for name, records in parts.items() if records)
        summary = f"{'Would update' if dry_run else 'Updated'} {result.plan.id}: {counts}."
        summary = summary if counts else f"{result.plan.id} already matches its document."
        body = (f"{name}: {line(ledger, each, width)}" for name, records in reversed(parts.items()) for each in records)
    notes = [one_line(note, room and 500) for note in result.notes]
    if begun := [each for each in result.dropped if not each.finished]:
        notes.append(f"Dropped from the document, but left open, as they are in use: {listed(begun)}.")
    lines = list(body)
    kept = fitting(lines, room and room - sum(map(len, notes)) - 300)
    if dry_run:
        notes.append("Nothing was written.")
    return "\n".join([summary, *first_of(lines, len(kept), "And {} more."), *notes])


def _new_plan(result: Planned, width: int | None, with_tasks: bool) -> Iterator[str]:
    ledger = result.ledger
    phases: Sequence[Phase] = list(phases_of(ledger, result.plan))
    for phase in phases:
        yield group_line(ledger, phase, width)
        if with_tasks:
            yield from _boxes(phase, "  ")
            for task in indexes.members(ledger, phase.key):
                section = f", under {one_line(task.fields['section'])}" if "section" in task.fields else ""
                after = f", after {listed(task.depends_on)}" if task.depends_on else ""
                yield f"  {line(ledger, task)}{section}{after}"
                yield from _boxes(task, "    ")


def _boxes(record: Phase | Task, indent: str) -> Iterator[str]:
    return (f"{indent}[{'x' if done else ' '}] {one_line(text)}" for text, done in record.criteria)


def plan_json(view: PlanView) -> dict[str, Any]:
    """The plan, and each phase with its state and the IDs of its tasks."""
    ledger = view.ledger
    phases = [
        record_json(ledger, phase)
        | {"state": state_of(ledger, phase), "tasks": [task.id for task in indexes.members(ledger, phase.key)]}
        for phase in view.phases
    ]
    return record_json(ledger, view.plan) | {"phases": phases, "current": view.current and view.current.id}
