"""The order of a plan's phases: which are over, which one is open, and which must wait."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from collab.format import skim
from collab.format.events import Approved, Cancelled, Completed, Planned, Rejected, Reopened
from collab.format.history import SYSTEM
from collab.format.kinds import Mission, Phase, Plan, Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.ledger import Change, Ledger, View
from collab.rules import reasons
from collab.rules.reasons import Blocker
from collab.rules.roles import actor_named

all_plans = indexes.Index(Plan, lambda _, plan: ("",))
_with_unmet_criteria = indexes.Index(
    Phase, lambda _, phase: () if all(each.done for each in phase.criteria) else (phase.key,)
)


def phases_of(ledger: Ledger, plan: Plan) -> Iterator[Phase]:
    return (phase for phase in map(ledger.get, plan.phases) if isinstance(phase, Phase))


def has_tasks(ledger: Ledger, group: Record) -> bool:
    """Whether a mission or phase has been broken down into tasks, even if those are archived by now."""
    return group.key in indexes.members.groups(ledger) or (skim.may_have(group, Planned) and bool(group.last(Planned)))


def _needs_a_check(ledger: Ledger, task: Task) -> bool:
    """Whether a planner must look at how the task ended before its phase can be over.

    That is so if a bot that does not plan cancelled it, or if it failed with criteria unmet and was not reviewed.
    """
    if task.is_cancelled and task.outcome != "skipped" and (last := task.last(Cancelled, Rejected)):
        actor = actor_named(ledger, last.by)
        return not (actor.is_person or "plan" in actor.takes)
    failed = task.outcome == "failed" and task.is_done
    return failed and not all(each.done for each in task.criteria) and not task.last(Approved)


_failures = indexes.Index(
    Task, lambda ledger, task: (ledger.key(task.phase),) if task.phase and _needs_a_check(ledger, task) else ()
)
conditional_on = indexes.Index(Task, lambda ledger, task: (ledger.key(task.when.task),) if task.when else (), "when")
"""The tasks, finished or not, whose `when` tests a task."""


def _has_unjudged_failure(ledger: Ledger, phase: Phase) -> bool:
    """Whether a task of the phase needs a planner's check. One that another task tests with `when` does not."""
    return any(not conditional_on.count(ledger, key) for key in _failures.groups(ledger).get(phase.key, ()))


def phase_is_over(ledger: Ledger, phase: Phase) -> bool:
    """Whether the phase is closed, or has tasks that are all finished, with no unticked criterion and no failure."""
    return phase.finished or (
        phase.key not in indexes.open_members.groups(ledger)
        and phase.key not in _with_unmet_criteria.groups(ledger)
        and not _has_unjudged_failure(ledger, phase)
        and has_tasks(ledger, phase)
    )


class PhaseStates(NamedTuple):
    """Which phases of the plans are open, and which must wait."""

    current: dict[str, str]
    """The key of the open phase of each plan that has one, by the plan's key."""
    closed: dict[str, Blocker]
    """For each phase whose tasks may not start, the reason."""


def _was_closed_by_collab(plan: Plan) -> bool:
    """Whether Collab closed the plan. It then reopens when it gets more work, unlike one that somebody closed."""
    last = plan.last(Completed, Reopened)
    return isinstance(last, Completed) and last.by == SYSTEM


def is_stopped(group: Mission | Plan) -> bool:
    return group.is_paused or group.is_cancelled


def blocker_for_stopped(group: Mission | Plan) -> Blocker:
    return Blocker(reasons.PAUSED_GROUP if group.is_paused else reasons.CANCELLED_GROUP, group.id)


def _find_states(ledger: Ledger) -> PhaseStates:
    found = PhaseStates({}, {})
    for plan in all_plans(ledger):
        phases = phases_of(ledger, plan)
        if is_stopped(plan):
            found.closed.update((phase.key, blocker_for_stopped(plan)) for phase in phases)
        elif plan.is_done and not _was_closed_by_collab(plan):
            continue
        elif first := next((phase for phase in phases if not phase_is_over(ledger, phase)), None):
            found.current[plan.key] = first.key
            found.closed.update((phase.key, Blocker(reasons.LATER_PHASE, first.id)) for phase in phases)
    return found


def _affects_phases(record: Record | None) -> bool:
    if isinstance(record, Task):
        return bool(record.when or record.outcome == "failed" or record.is_cancelled)
    return isinstance(record, Plan | Phase)


def _membership(record: Record | None) -> tuple[str, bool] | None:
    """Return a task's phase and whether the task is finished, or None for a record that is in no phase."""
    return (record.phase, record.finished) if isinstance(record, Task) and record.phase else None


def _update_states(ledger: Ledger, earlier: PhaseStates, changes: Sequence[Change]) -> PhaseStates:
    """Keep the states if no phase can have opened or closed, so that most writes need not look at every phase."""
    for before, after in changes:
        if _affects_phases(before) or _affects_phases(after):
            return _find_states(ledger)
        was, now = _membership(before), _membership(after)
        if was == now:
            continue
        for phase, _ in filter(None, (was, now)):
            key = ledger.key(phase)
            stays_open = key in earlier.current.values() and key in indexes.open_members.groups(ledger)
            if not stays_open:
                return _find_states(ledger)
    return earlier


phase_states = View(_find_states, _update_states)
