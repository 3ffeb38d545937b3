"""Checking the references between records, and finding the tasks that a reference leaves stuck."""

from collections.abc import Mapping, Sequence
from typing import Any

from collab.errors import Invalid, Refused
from collab.format.kinds import BY_NAME, Mission, Phase, Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.inheritance import with_descendants
from collab.model.ledger import Ledger, View
from collab.model.phrases import listed
from collab.model.references import links_in, relinked
from collab.rules.arguments import id_of
from collab.rules.phase_order import phases_of

_LINK_NAMES = {"depends_on": "dependency", "when": "tested task"}
_REOPENING_HINTS = {
    "task": "reopen it",
    "mission": "start another mission",
    "plan": "add a phase to it, or create another plan",
    "phase": "run `collab plan edit {} --reopen`",
    "memory": "set its status to current, with `edit`",
}


def resolve_links(
    ledger: Ledger, kind: type[Record], values: Mapping[str, Any], new_ids: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Return `values` with each reference written as its record's ID.

    Raises Invalid if a reference names no record, or one of the wrong kind. `new_ids` maps keys to IDs for the tasks
    that the same call adds.
    """
    ids = {}
    values = dict(values)
    for name, target_name in kind.table.references.items():
        if BY_NAME[target_name] in (Mission, Phase) and isinstance(values.get(name), str):
            values[name] = id_of(BY_NAME[target_name], values[name])
    for name, ref, target in links_in(kind, values):
        if new_ids and target is Task and (id := new_ids.get(ledger.key(ref))):
            ids[ref] = id
        elif ledger.get(ref) is None:
            message = f"the {_LINK_NAMES.get(name, kind.table.by_name[name].key)} {ledger.key(ref)} does not exist"
            raise Invalid("unknown-reference", message, "add it first, or in the same call")
        else:
            ids[ref] = ledger.find_as(target, ref).id
    return {**values, **relinked(kind, values, ids)}


def require_open_containers(ledger: Ledger, values: Mapping[str, Any]) -> None:
    """Raise Refused if the parent, mission or phase is finished or in review. New work there would be overlooked."""
    for name in ("parent", "mission", "phase"):
        container = ledger.get(values[name]) if values.get(name) else None
        if container and (container.finished or container.is_in_review):
            state = "in review" if container.is_in_review else container.status
            raise Refused(
                "closed", f"the {name} {container.id} is {state}", f"{reopening_hint(container)}, or leave it out"
            )


def reopening_hint(record: Record) -> str:
    """Return a hint on how to continue with a record that is finished."""
    return _REOPENING_HINTS.get(record.kind, "set its status to open, with `edit`").format(record.id)


def stuck_task_notes(ledger: Ledger, cancelled: Sequence[Task]) -> list[str]:
    """Return notes on the open tasks that are stuck now that these are cancelled.

    A task that only tests their outcome with `when` is not stuck.
    """
    stuck = [ledger.find(key) for key in sorted({key for task in cancelled for key in keys_depending_on(ledger, task)})]
    below = map(ledger.find, with_descendants(ledger, (task.key for task in cancelled)))
    orphans = [each for each in below if not each.finished]
    notes = []
    if stuck:
        notes.append(f"Stuck behind it, until you drop the dependency: {listed(stuck)}.")
    if orphans:
        notes.append(f"Stuck with it, until you cancel or move them: {listed(orphans)}.")
    return notes


def keys_depending_on(ledger: Ledger, task: Task) -> set[str]:
    """Return the keys of the unfinished tasks that depend on this one."""
    waiting = indexes.dependants(ledger, task.key)
    return {each.key for each in waiting if task.key in map(ledger.key, each.depends_on)}


def _phase_order(ledger: Ledger) -> dict[str, tuple[str, int]]:
    plans = indexes.open_plans(ledger)
    return {phase.key: (plan.key, place) for plan in plans for place, phase in enumerate(phases_of(ledger, plan))}


_phase_places = View(_phase_order)
"""For each phase of an open plan, the plan's key and the phase's position in it."""


def waits_for_later_phase(ledger: Ledger, task: Task) -> Task | None:
    """Return a prerequisite in a later phase of the same plan, if there is one. The two would wait for ever."""
    places = _phase_places(ledger)
    own = places.get(ledger.key(task.phase)) if task.phase and not task.finished else None
    if own is None:
        return None
    own_plan, own_position = own
    for other in map(ledger.get, indexes.prerequisites(task)):
        if isinstance(other, Task) and other.phase and not other.finished:
            plan, position = places.get(ledger.key(other.phase), ("", 0))
            if plan == own_plan and position > own_position:
                return other
    return None


def refuse_later_phase(ledger: Ledger, task: Task) -> None:
    if other := waits_for_later_phase(ledger, task):
        message = f"{task.id} in {task.phase} would wait for {other.id} in the later {other.phase}"
        raise Invalid("cycle", message, "move one of them, or drop the dependency")
