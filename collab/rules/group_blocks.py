"""What holds back whole groups of tasks: a missing approval, a paused or urgent mission, or the order of phases."""

from typing import NamedTuple

from collab.format.kinds import Mission, Task
from collab.format.record import Record
from collab.model import indexes
from collab.model.inheritance import with_ancestors
from collab.model.ledger import Ledger, View
from collab.rules import reasons
from collab.rules.dependencies import with_prerequisites
from collab.rules.phase_order import blocker_for_stopped, is_stopped, phase_states
from collab.rules.reasons import Blocker

needing_approval = indexes.Index(
    Task, lambda _, task: ("",) if task.needs_approval and not task.is_done else (), "needs_approval"
)
"""The tasks that list a sensitive action and are not done, whether or not they have been approved."""
_stopped_missions = indexes.Index(Mission, lambda _, mission: ("",) if is_stopped(mission) else ())


def sealed_approval(person: str, task: Task) -> str:
    """Return the value for `approved by`: the person's name, and a digest of what they approved."""
    from collab.model.approval import approval_digest

    return f"{person} ({approval_digest(task)})"


def approver(ledger: Ledger, task: Task) -> str | None:
    """Return the listed person who approved the task, or None if there is no approval or the task has changed since."""
    from collab.model.approval import approval_fits

    typed = (task.approved_by or "").partition("(")[0].replace("\\_", "_")
    name = "@" + "-".join(typed.strip().removeprefix("@").lower().split())
    agent = ledger.agents.get(name)
    return name if agent and agent.type == "human" and approval_fits(task) else None


class GroupBlocks(NamedTuple):
    unapproved: dict[str, str]
    """For each task that waits for an approval, the ID of the task that needs it: itself or an ancestor."""
    closed: dict[str, Blocker]
    """For each mission and phase whose tasks may not start, the reason."""
    current: tuple[str, ...]
    """The key of the open phase of each active plan."""
    urgent: str | None
    """The ID of the urgent mission that holds back the plans' new work, if there is one."""
    urgently_needed: set[str]
    """The keys of the urgent missions' open tasks, and of the tasks that those wait for."""


def _find_group_blocks(ledger: Ledger) -> GroupBlocks:
    unapproved: dict[str, str] = {}
    queue = [(task, task.id) for task in needing_approval(ledger) if not approver(ledger, task)]
    for task, cause in queue:
        if task.key not in unapproved:
            unapproved[task.key] = cause
            queue += [(subtask, cause) for subtask in indexes.subtasks(ledger, task.key)]

    current, closed = phase_states(ledger)
    if stopped := _stopped_missions(ledger):
        closed = closed | {mission.key: blocker_for_stopped(mission) for mission in stopped}

    urgent = [mission for mission in indexes.open_missions(ledger) if mission.urgent and mission.is_open]
    urgently_awaited = with_prerequisites(
        ledger, (task for mission in urgent for task in indexes.open_members(ledger, mission.key))
    )
    # An urgent mission that needs a task of a later phase must not hold back the plan, or both would wait for ever.
    phases = (getattr(ledger.records[key], "phase", None) for key in with_ancestors(ledger, urgently_awaited))
    blockers = (closed.get(ledger.key(phase)) for phase in phases if phase)
    waits_for_plan = any(each and each.reason is reasons.LATER_PHASE for each in blockers)
    first_urgent = urgent[0].id if urgent and not waits_for_plan else None
    return GroupBlocks(unapproved, closed, tuple(current.values()), first_urgent, urgently_awaited)


group_blocks = View(_find_group_blocks)


def awaits_verdict(ledger: Ledger, record: Record) -> bool:
    """Whether the record waits for a review or an approval. No bot may then unblock what depends on it."""
    return record.is_in_review or record.key in group_blocks(ledger).unapproved
