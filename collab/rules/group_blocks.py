"""What holds back whole groups of tasks: a missing approval, a mission's pause, a phase's turn."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from collab.format import skim
from collab.format.events import Approved, Cancelled, Completed, Planned, Rejected, Reopened
from collab.format.history import SYSTEM
from collab.format.kinds import Mission, Phase, Plan, Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.approval import approval_digest, approval_fits
from collab.model.inheritance import with_ancestors
from collab.model.ledger import Change, Ledger, View
from collab.rules import reasons
from collab.rules.dependencies import all_before
from collab.rules.reasons import Blocker
from collab.rules.roles import actor_named

sensitive = indexes.Index(
    Task, lambda _, task: ("",) if task.needs_approval and not task.is_done else (), "needs_approval"
)
all_plans = indexes.Index(Plan, lambda _, plan: ("",))
_stopped = indexes.Index(Mission, lambda _, mission: ("",) if _is_stopped(mission) else ())
_unchecked = indexes.Index(Phase, lambda _, phase: () if all(each.done for each in phase.criteria) else (phase.key,))


def seal(person: str, task: Task) -> str:
    """The value of `approved by`."""
    return f"{person} ({approval_digest(task)})"


def approver(ledger: Ledger, task: Task) -> str | None:
    """The listed person whose approval still fits the task."""
    typed = (task.approved_by or "").partition("(")[0].replace("\\_", "_")
    name = "@" + "-".join(typed.strip().removeprefix("@").lower().split())
    agent = ledger.agents.get(name)
    return name if agent and agent.type == "human" and approval_fits(task) else None


def phases_of(ledger: Ledger, plan: Plan) -> Iterator[Phase]:
    return (phase for phase in map(ledger.get, plan.phases) if isinstance(phase, Phase))


def has_tasks(ledger: Ledger, group: Record) -> bool:
    """Whether a mission or phase has been broken down, though its tasks may since have gone to the archive."""
    return group.key in indexes.members.groups(ledger) or (skim.may_have(group, Planned) and bool(group.last(Planned)))


def _fell_short(ledger: Ledger, task: Task) -> bool:
    """It failed with criteria unmet, and no reviewer has seen that; or a bot that does not plan has cancelled it."""
    if task.is_cancelled and task.outcome != "skipped" and (last := task.last(Cancelled, Rejected)):
        actor = actor_named(ledger, last.by)
        return not (actor.is_person or "plan" in actor.takes)
    failed = task.outcome == "failed" and task.is_done
    return failed and not all(each.done for each in task.criteria) and not task.last(Approved)


_failures = indexes.Index(
    Task, lambda ledger, task: (ledger.key(task.phase),) if task.phase and _fell_short(ledger, task) else ()
)
conditional_on = indexes.Index(Task, lambda ledger, task: (ledger.key(task.when.task),) if task.when else (), "when")
"""The tasks, finished or not, whose `when` tests a task."""


def _has_unjudged_failure(ledger: Ledger, phase: Phase) -> bool:
    return any(not conditional_on.count(ledger, key) for key in _failures.groups(ledger).get(phase.key, ()))


def phase_is_over(ledger: Ledger, phase: Phase) -> bool:
    """A phase without tasks is still to be broken down, and one with unticked criteria or a failure, to be checked."""
    return phase.finished or (
        phase.key not in indexes.open_members.groups(ledger)
        and phase.key not in _unchecked.groups(ledger)
        and not _has_unjudged_failure(ledger, phase)
        and has_tasks(ledger, phase)
    )


class Turns(NamedTuple):
    current: dict[str, str]
    """The key of the open phase of each plan that has one, by the plan's key."""
    closed: dict[str, Blocker]
    """For each phase whose tasks may not start, the reason."""


def _ended_by_itself(plan: Plan) -> bool:
    """Such a plan opens again when it gets more work. One that somebody declared done does not."""
    last = plan.last(Completed, Reopened)
    return isinstance(last, Completed) and last.by == SYSTEM


def _is_stopped(group: Mission | Plan) -> bool:
    return group.is_paused or group.is_cancelled


def _stopped_with(group: Mission | Plan) -> Blocker:
    return Blocker(reasons.PAUSED_GROUP if group.is_paused else reasons.CANCELLED_GROUP, group.id)


def _find_turns(ledger: Ledger) -> Turns:
    found = Turns({}, {})
    for plan in all_plans(ledger):
        phases = phases_of(ledger, plan)
        if _is_stopped(plan):
            found.closed.update((phase.key, _stopped_with(plan)) for phase in phases)
        elif plan.is_done and not _ended_by_itself(plan):
            continue
        elif first := next((phase for phase in phases if not phase_is_over(ledger, phase)), None):
            found.current[plan.key] = first.key
            found.closed.update((phase.key, Blocker(reasons.LATER_PHASE, first.id)) for phase in phases)
    return found


def _bears_on_turns(record: Record | None) -> bool:
    return isinstance(record, Plan | Phase) or (
        isinstance(record, Task) and bool(record.when or record.outcome == "failed" or record.is_cancelled)
    )


def _update_turns(ledger: Ledger, earlier: Turns, changes: Sequence[Change]) -> Turns:
    """Most writes leave every phase as it was, and then cost the same however many phases there are."""
    for before, after in changes:
        if any(map(_bears_on_turns, (before, after))):
            return _find_turns(ledger)
        was, now = (
            (each.phase, each.finished) if isinstance(each, Task) and each.phase else None for each in (before, after)
        )
        for key in (ledger.key(each[0]) for each in (was, now) if each and was != now):
            stays_open = key in earlier.current.values() and key in indexes.open_members.groups(ledger)
            if not stays_open:
                return _find_turns(ledger)
    return earlier


turns = View(_find_turns, _update_turns)


class GroupBlocks(NamedTuple):
    unapproved: dict[str, str]
    """For each task that waits for an approval, the ID of the task that needs it: itself or an ancestor."""
    closed: dict[str, Blocker]
    """For each mission and phase whose tasks may not start, the reason."""
    current: tuple[str, ...]
    """The key of the open phase of each active plan."""
    urgent: str | None
    """The urgent mission that holds back the plans' new work."""
    urgently_needed: set[str]


def _find_group_blocks(ledger: Ledger) -> GroupBlocks:
    unapproved: dict[str, str] = {}
    queue = [(task, task.id) for task in sensitive(ledger) if not approver(ledger, task)]
    for task, cause in queue:
        if task.key not in unapproved:
            unapproved[task.key] = cause
            queue += [(subtask, cause) for subtask in indexes.subtasks(ledger, task.key)]

    current, closed = turns(ledger)
    if stopped := _stopped(ledger):
        closed = closed | {mission.key: _stopped_with(mission) for mission in stopped}

    urgent = [mission for mission in indexes.open_missions(ledger) if mission.urgent and mission.is_open]
    needed = all_before(ledger, (task for mission in urgent for task in indexes.open_members(ledger, mission.key)))
    # A mission that needs a task of a later phase would wait for ever for the plan that it holds back.
    phases = (getattr(ledger.records[key], "phase", None) for key in with_ancestors(ledger, needed))
    blockers = (closed.get(ledger.key(phase)) for phase in phases if phase)
    waits_for_plan = any(each and each.reason is reasons.LATER_PHASE for each in blockers)
    first_urgent = urgent[0].id if urgent and not waits_for_plan else None
    return GroupBlocks(unapproved, closed, tuple(current.values()), first_urgent, needed)


group_blocks = View(_find_group_blocks)


def awaits_verdict(ledger: Ledger, record: Record) -> bool:
    """Whether it waits for a review or an approval, so that no bot may free what depends on it."""
    return record.is_in_review or record.key in group_blocks(ledger).unapproved
