"""The inbox: the work that waits for a person."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice

from collab.format.kinds import Question, Task
from collab.format.record import Record
from collab.format.statuses import Category
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import listed
from collab.model.run_failures import failed_start
from collab.operations.team.approvals import approvals
from collab.rules import leases, review_stages
from collab.rules.blockers import Purpose, first_blocker, qualified_bots
from collab.rules.context import Context
from collab.rules.eligibility import addressee, work_on
from collab.rules.group_blocks import group_blocks
from collab.rules.overlap import others_tasks, overlaps
from collab.rules.planning import to_plan
from collab.rules.queue import is_restricted, restricted_tasks
from collab.rules.roles import is_known
from collab.rules.stalls import Need, deadlock, stuck
from collab.rules.unattended import RecentActivity
from collab.rules.waiting import is_parked, ready

_ANY_DEVELOPER = "@any.developer"
"""A made-up name for a developer bot that has not joined yet."""
_failed_to_start = indexes.Index(Task, lambda _, task: ("",) if failed_start(task) else (), category=Category.TODO)


def _no_bot_can(ctx: Context, record: Record) -> bool:
    return not any(_possible_takers(ctx, record))


def _possible_takers(ctx: Context, record: Record) -> Iterator[str]:
    """Yield the names of the bots that could take the record.

    For a task that includes bots which may yet join: any developer, and the one it is assigned to. For a question only
    known bots count.
    """
    named = addressee(record)
    if isinstance(record, Question):
        names = [named] if named and is_known(ctx.ledger, ctx.named(named).base) else []
    else:
        names = [_ANY_DEVELOPER, named] if named else [_ANY_DEVELOPER]
    expected = [ctx.named(name) for name in names if not ctx.is_gone(name)]
    return (
        bot.name
        for bot in (*ctx.bots, *expected)
        if not bot.is_person and not first_blocker(ctx, record, Purpose.QUALIFY, bot)
    )


def inbox(ctx: Context, *, personal: bool = False) -> list[Need]:
    """Return what waits for a person: approvals, questions, reviews, stuck work, and work that no bot takes.

    With `personal`, what is for another person is left out, and the caller's own work and handovers are added.
    """
    needs = [*needs_no_bot_can_meet(ctx), *neglected_work(ctx, RecentActivity(ctx))]
    if not (pressing_needs(ctx.ledger, needs) or work_under_way(ctx.ledger) or any(work_for_bots(ctx, needs))):
        needs += deadlock(ctx)
    needs += _failed_starts(ctx.ledger, {need.record.key for need in needs})
    if personal:
        needs = [
            *(_as_for_caller(ctx, need) for need in needs if not _is_for_another_person(ctx, need)),
            *_personal_needs(ctx),
        ]
    return [_with_failure(need) for need in needs]


def _failed_starts(ledger: Ledger, listed_already: Collection[str]) -> Iterator[Need]:
    """Yield the work that `collab run` failed to start or merge. Any agent may still take it, but the run cannot."""
    for record in chain(_failed_to_start(ledger), non_building_work(ledger)):
        if record.key not in listed_already and failed_start(record):
            step = "merged" if awaits_merge(ledger, record) else "started"
            yield Need("stuck", record, f"could not be {step} by `collab run`")


def _with_failure(need: Need) -> Need:
    return need._replace(reason=f"failed, and {need.reason}") if review_stages.reports_failure(need.record) else need


def needs_no_bot_can_meet(ctx: Context) -> list[Need]:
    needs = [Need("approval", task, f"needs approval: {', '.join(task.needs_approval)}") for task in approvals(ctx)]
    return [*needs, *_questions(ctx), *_verdicts(ctx), *_other_work(ctx), *stuck(ctx)]


def _questions(ctx: Context) -> Iterator[Need]:
    for question in indexes.open_questions(ctx.ledger):
        if not ctx.ledger.is_broken(question) and _no_bot_can(ctx, question):
            blocked = ctx.ledger.get(question.about) if question.blocking and question.about else None
            reason = f"blocks {blocked.id}" if blocked and not blocked.finished else "needs an answer"
            yield Need("answer", question, f"{reason}, and is for {question.to}" if question.to else reason)


def _verdicts(ctx: Context) -> Iterator[Need]:
    ledger = ctx.ledger
    for task in indexes.tasks_in(ledger, Category.REVIEW):
        stage = review_stages.stage(ledger, task)
        if stage not in ("test", "review"):
            continue
        if first_blocker(ledger, task, Purpose.CONTINUE) or qualified_bots(ctx, task):
            continue
        if review_stages.is_escalated(ledger, task):
            yield Need(stage, task, "was sent back too often")
        else:
            yield Need(stage, task, f"has no bot to {stage} it")


def _other_work(ctx: Context) -> Iterator[Need]:
    ledger = ctx.ledger
    for group in to_plan(ledger):
        if _no_bot_can(ctx, group):
            work = work_on(ctx, group)
            yield Need(work, group, f"has no bot to {work} it")
    for task in restricted_tasks(ledger):
        if task.key in ready(ledger) and _no_bot_can(ctx, task):
            why = first_blocker(ctx, task, Purpose.QUALIFY, ctx.named(_ANY_DEVELOPER))
            yield Need("build", task, why.text if why else "has no bot to do it")


def neglected_work(ctx: Context, activity: RecentActivity) -> Iterator[Need]:
    """Yield the work that no bot has taken in time. Only one ready task is reported for each set of bots."""
    ledger = ctx.ledger
    if ledger.settings.paused:
        return
    for record in chain(non_building_work(ledger), _sample_tasks(ctx)):
        is_free = not awaits_merge(ledger, record) and not first_blocker(ledger, record, Purpose.CONTINUE)
        if is_free and activity.is_neglected(record) and (takers := dict.fromkeys(_possible_takers(ctx, record))):
            absent = tuple(name for name in takers if name != _ANY_DEVELOPER)
            who = listed(absent, 3) or "a developer"
            yield Need(work_on(ctx, record), record, f"waits for {who}, not seen for over ten minutes", absent)


def non_building_work(ledger: Ledger) -> list[Record]:
    """Return the open questions, the tasks in review, and the missions and phases that need a planner."""
    return [*indexes.open_questions(ledger), *indexes.tasks_in(ledger, Category.REVIEW), *to_plan(ledger)]


def _sample_tasks(ctx: Context) -> Iterator[Task]:
    """Yield one ready task for each assignee or set of restrictions, and one unrestricted if any bot is listed."""
    ledger, taken, seen = ctx.ledger, others_tasks(ctx), set()
    unrestricted = (task for task in ready(ledger).values() if not is_restricted(task)) if ctx.bots else ()
    free = (task for task in unrestricted if not overlaps(task, taken))
    for task in chain(restricted_tasks(ledger), islice(free, 1)):
        routing = task.assigned_to or (task.role, task.capability, task.work)
        if routing not in seen and task.key in ready(ledger) and not overlaps(task, taken):
            seen.add(routing)
            yield task


def _is_for_another_person(ctx: Context, need: Need) -> bool:
    """Whether another person holds the record or is named for it. An approval is for any person."""
    named = addressee(need.record) if need.kind in ("answer", "build") else None
    name = need.record.holder or named
    return need.kind != "approval" and name is not None and name != ctx.actor.name and ctx.named(name).is_person


def _as_for_caller(ctx: Context, need: Need) -> Need:
    """Reword a need for a review of the caller's own work, which the caller cannot give."""
    kind, record = need.kind, need.record
    if (
        kind in ("test", "review")
        and isinstance(record, Task)
        and review_stages.is_author(ctx.ledger, record, ctx.actor.name)
    ):
        reason = need.reason if need.absent else f"needs somebody else to {kind} it"
        return Need("stuck", record, f"is your own work, and {reason}", need.absent)
    return need


def _personal_needs(ctx: Context) -> Iterator[Need]:
    """Yield what the caller should see although the team does not wait for it."""
    for record in filter(leases.was_handed_back, leases.held(ctx)):
        yield Need("resume", record, "has come back to you")
    for record in indexes.held_by(ctx.ledger):
        if leases.is_held_by_unknown_name(ctx, record):
            yield Need("stuck", record, f"is claimed without a lease by {record.holder}, who is not listed")
    for task in indexes.tasks_in(ctx.ledger, Category.REVIEW):
        if awaits_merge(ctx.ledger, task) and not failed_start(task):
            yield Need("stuck", task, "waits for `collab run` to merge it")
    for handover in indexes.current_memories(ctx.ledger, "handover"):
        if ctx.actor.answers_to(handover.to):
            yield Need("read", handover, "is a handover for you")


def awaits_merge(ledger: Ledger, record: Record) -> bool:
    return isinstance(record, Task) and record.is_in_review and review_stages.stage(ledger, record) == "merge"


def work_under_way(ledger: Ledger) -> list[Record]:
    return [each for each in indexes.held_by(ledger) if not first_blocker(ledger, each, Purpose.CONTINUE)]


def work_for_bots(ctx: Context, needs: Sequence[Need]) -> Iterator[Record]:
    """Yield the work that only waits for a bot to take it."""
    ledger, others = ctx.ledger, {need.record.key for need in needs}
    free = chain(
        (each for each in non_building_work(ledger) if not first_blocker(ledger, each, Purpose.CONTINUE)),
        ready(ledger).values(),
    )
    return (each for each in free if each.key not in others)


def pressing_needs(ledger: Ledger, needs: Sequence[Need]) -> list[Need]:
    """Return the needs that cannot wait, which leaves out those of parked tasks."""
    return [need for need in needs if not _is_parked(ledger, need)]


def _is_parked(ledger: Ledger, need: Need) -> bool:
    """Whether the need is a parked task's, and so can wait. An approval cannot if an active subtask needs it too."""
    if not is_parked(ledger, need.record):
        return False
    waiting = (ledger.records[key] for key, id in group_blocks(ledger).unapproved.items() if id == need.record.id)
    return all(task.finished or is_parked(ledger, task) for task in waiting)
