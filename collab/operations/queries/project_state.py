"""Whether the project is finished, is moving, or needs a person."""

from collections.abc import Sequence
from typing import NamedTuple

from collab.format.statuses import BEGUN, Category
from collab.model import indexes
from collab.model.phrases import counted, listed
from collab.operations.queries.inbox import (
    awaits_merge,
    needs_no_bot_can_meet,
    neglected_work,
    non_building_work,
    pressing_needs,
    work_for_bots,
    work_under_way,
)
from collab.rules.context import Context
from collab.rules.stalls import Need, deadlock
from collab.rules.unattended import RecentActivity
from collab.rules.waiting import is_parked


class ProjectState(NamedTuple):
    state: str
    """One of finished, waiting, needs_person and stuck."""
    explanation: str


def project_state(ctx: Context) -> ProjectState:
    """Return the state of the whole project, with a sentence that explains it.

    `waiting` means that work is under way, or has been ready for some bot for less than ten minutes.
    """
    ledger = ctx.ledger
    if ledger.settings.paused:
        return ProjectState("needs_person", "The team is paused until a person runs `collab resume`.")
    needs = pressing_needs(ledger, needs_no_bot_can_meet(ctx))
    begun = any(indexes.tasks_in.count(ledger, category) for category in BEGUN)
    tasks_left = begun or not all(is_parked(ledger, task) for task in indexes.tasks_in(ledger, Category.TODO))
    groups = filter(None, map(ledger.get, indexes.open_members.groups(ledger)))
    groups_left = any(not group.finished for group in groups)
    if not (tasks_left or needs or groups_left or non_building_work(ledger)):
        parked = indexes.tasks_in.count(ledger, Category.BACKLOG) + indexes.tasks_in.count(ledger, Category.TODO)
        done = "All work is finished" if indexes.tasks_in.groups(ledger) else "There are no tasks yet"
        return ProjectState("finished", f"{done}; {counted(parked, 'task')} in the backlog." if parked else f"{done}.")
    if busy := [f"{each.id} ({each.holder})" for each in work_under_way(ledger)]:
        return ProjectState("waiting", f"Under way: {listed(busy, 4)}.")
    if others := list(work_for_bots(ctx, needs)):
        if all(awaits_merge(ledger, each) for each in others):
            return ProjectState("waiting", f"Waiting for `collab run` to merge {listed(others, 4)}.")
        # Agents stop once a person is needed, so do not report that while a bot may still come for new work.
        activity = RecentActivity(ctx)
        neglected = list(neglected_work(ctx, activity)) if activity.is_quiet() else []
        if not neglected:
            return ProjectState("waiting", f"Waiting for other agents: {listed(others, 4)}.")
        needs += neglected
    if needs:
        state = "stuck" if all(need.kind == "stuck" for need in needs) else "needs_person"
        return ProjectState(state, f"A person is needed: {_in_words(needs)}.")
    why = _in_words(deadlock(ctx)) or "`collab validate` may tell why"
    return ProjectState("stuck", f"Nothing can move: {why}.")


def _in_words(needs: Sequence[Need]) -> str:
    return listed([f"{need.record.id} {need.reason}" for need in needs], 3)
