"""What a task refers to, and what refers to it."""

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
    ledger: Ledger, kind: type[Record], values: Mapping[str, Any], unborn: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Typed `values` with each reference spelt as its record's ID. Raises for one that names nothing fit.

    `unborn` has the IDs, by key, of tasks that the same call adds.
    """
    spelling = {}
    values = dict(values)
    for name, target_name in kind.table.references.items():
        if BY_NAME[target_name] in (Mission, Phase) and isinstance(values.get(name), str):
            values[name] = id_of(BY_NAME[target_name], values[name])
    for name, ref, target in links_in(kind, values):
        if unborn and target is Task and (id := unborn.get(ledger.key(ref))):
            spelling[ref] = id
        elif ledger.get(ref) is None:
            message = f"the {_LINK_NAMES.get(name, kind.table.by_name[name].key)} {ledger.key(ref)} does not exist"
            raise Invalid("unknown-reference", message, "add it first, or in the same call")
        else:
            spelling[ref] = ledger.find_as(target, ref).id
    return {**values, **relinked(kind, values, spelling)}


def require_open_containers(ledger: Ledger, values: Mapping[str, Any]) -> None:
    """New work cannot go into something that is over: nobody would ever see it through."""
    for name in ("parent", "mission", "phase"):
        home = ledger.get(values[name]) if values.get(name) else None
        if home and (home.finished or home.is_in_review):
            state = "in review" if home.is_in_review else home.status
            raise Refused("closed", f"the {name} {home.id} is {state}", f"{reopening_hint(home)}, or leave it out")


def reopening_hint(record: Record) -> str:
    """How to go on with a record that is finished."""
    return _REOPENING_HINTS.get(record.kind, "set its status to open, with `edit`").format(record.id)


def stuck_task_notes(ledger: Ledger, cancelled: Sequence[Task]) -> list[str]:
    """Notes on what cancelling these leaves open. A task that only tests their outcome is not stuck."""
    stuck = [ledger.find(key) for key in sorted({key for task in cancelled for key in blocked_by(ledger, task)})]
    below = map(ledger.find, with_descendants(ledger, (task.key for task in cancelled)))
    orphans = [each for each in below if not each.finished]
    notes = [f"Stuck behind it, until you drop the dependency: {listed(stuck)}."] if stuck else []
    return [*notes, f"Stuck with it, until you cancel or move them: {listed(orphans)}."] if orphans else notes


def blocked_by(ledger: Ledger, task: Task) -> set[str]:
    """The keys of the unfinished tasks that depend on this one."""
    waiting = indexes.dependants(ledger, task.key)
    return {each.key for each in waiting if task.key in map(ledger.key, each.depends_on)}


def _phase_order(ledger: Ledger) -> dict[str, tuple[str, int]]:
    plans = indexes.open_plans(ledger)
    return {phase.key: (plan.key, place) for plan in plans for place, phase in enumerate(phases_of(ledger, plan))}


_phase_places = View(_phase_order)


def waits_for_later_phase(ledger: Ledger, task: Task) -> Task | None:
    """A prerequisite that cannot start until this task's own phase is over, which it then never is."""
    places = _phase_places(ledger)
    mine = places.get(ledger.key(task.phase)) if task.phase and not task.finished else None
    for other in map(ledger.get, indexes.prerequisites(task)) if mine else ():
        if mine and isinstance(other, Task) and other.phase and not other.finished:
            plan, place = places.get(ledger.key(other.phase), ("", 0))
            if plan == mine[0] and place > mine[1]:
                return other
    return None


def refuse_later_phase(ledger: Ledger, task: Task) -> None:
    if other := waits_for_later_phase(ledger, task):
        message = f"{task.id} in {task.phase} would wait for {other.id} in the later {other.phase}"
        raise Invalid("cycle", message, "move one of them, or drop the dependency")
