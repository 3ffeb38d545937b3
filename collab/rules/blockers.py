"""The only place that answers "can this be taken?", for every kind of record and every purpose.

The reasons and their wording are in `reasons.py`. What a record waits for comes from `waiting.py`, and whose
work it is from `eligibility.py`. This module combines the two, and all other code asks here.
"""

from collections.abc import Callable, Iterator
from enum import StrEnum, auto
from typing import Literal, overload

from collab.format.events import Forced
from collab.format.kinds import Mission, Phase, Question, Task
from collab.format.record import Record
from collab.model.ledger import Ledger
from collab.rules import reasons, review_stages
from collab.rules.context import Context
from collab.rules.eligibility import takes_work, why_ineligible
from collab.rules.leases import is_holder
from collab.rules.reasons import Blocker
from collab.rules.roles import Actor
from collab.rules.waiting import Waits, is_parent_parked_by_import, is_untouched_since_import


class Purpose(StrEnum):
    """What somebody wants to do with a record."""

    START = auto()
    """Begin the work, whoever does it. Lists and the board show these blockers."""
    CONTINUE = auto()
    """Go on with work that has begun, whoever does it."""
    QUALIFY = auto()
    """Be the right agent for the work, whether or not it is free now."""
    CHANGE = auto()
    """Change it in a way that affects its holder."""
    HOLD = auto()
    """Hold it, whatever its status and whatever it waits for."""
    NEXT = auto()
    """Be given it by `next`."""
    CLAIM = auto()
    """Claim it by its ID."""
    FINISH = auto()
    """Finish a task, or close a mission or phase."""
    SET_ASIDE = auto()
    """Release, block, park, cancel or delete it."""
    REVIEW = auto()
    """Give a verdict on it."""
    ANSWER = auto()
    PLAN = auto()
    """Pause, resume or cancel it as a planner."""


_ForAnyone = Literal[Purpose.START, Purpose.CONTINUE]
"""The purposes whose blockers do not depend on who asks. They need only a ledger, not a Context."""


@overload
def blockers(scope: Ledger, record: Record, purpose: _ForAnyone) -> Iterator[Blocker]: ...
@overload
def blockers(scope: Context, record: Record, purpose: Purpose, actor: Actor | None = None) -> Iterator[Blocker]: ...
def blockers(
    scope: Context | Ledger, record: Record, purpose: Purpose, actor: Actor | None = None
) -> Iterator[Blocker]:
    """Yield the reasons why `actor` cannot do this with the record now, the most important first.

    `actor` defaults to the caller. The reasons are computed lazily, so read them before changing the ledger.
    """
    return _find(scope, record, purpose, actor)


@overload
def first_blocker(scope: Ledger, record: Record, purpose: _ForAnyone) -> Blocker | None: ...
@overload
def first_blocker(scope: Context, record: Record, purpose: Purpose, actor: Actor | None = None) -> Blocker | None: ...
def first_blocker(
    scope: Context | Ledger, record: Record, purpose: Purpose, actor: Actor | None = None
) -> Blocker | None:
    """Return the first of `blockers`, or None if nothing is in the way."""
    return next(_find(scope, record, purpose, actor), None)


def refuse_unless_forced(ctx: Context, record: Record, purpose: Purpose, force: bool) -> list[Forced]:
    """Raise Refused if there is a blocker, unless a person forces the change.

    Returns the history line that records the forcing, or an empty list if there was nothing to force.
    """
    found = list(blockers(ctx, record, purpose))
    if found and force:
        ctx.require_person("force a change")
    for blocker in found:
        may_force = ctx.actor.is_person and blocker.reason.can_be_forced
        if not (force and may_force):
            raise blocker.refusal(record, may_force)
    return [found[0].forced(ctx)] if found else []


def qualified_bots(ctx: Context, record: Record) -> list[Actor]:
    """Return the listed bots that may do the work on the record. If there are none, it waits for a person."""
    return [bot for bot in ctx.bots if not first_blocker(ctx, record, Purpose.QUALIFY, bot)]


def _find(scope: Context | Ledger, record: Record, purpose: Purpose, actor: Actor | None) -> Iterator[Blocker]:
    if isinstance(scope, Ledger):
        return _FOR_ANYONE[purpose](Waits(scope), record)
    if purpose in _FOR_ANYONE:
        return _FOR_ANYONE[purpose](Waits(scope.ledger), record)
    return _FOR_AN_ACTOR[purpose](scope, actor or scope.actor, record)


def _blockers_to_qualify(ctx: Context, actor: Actor, record: Record) -> Iterator[Blocker]:
    if blocker := why_ineligible(ctx, actor, record):
        yield blocker


def _blockers_to_change(ctx: Context, actor: Actor, record: Record) -> Iterator[Blocker]:
    if record.holder and not is_holder(ctx, record, actor):
        where = " in another clone" if record.holder == actor.name else ""
        yield Blocker(reasons.HELD, record.holder + where)


def _blockers_to_hold(ctx: Context, actor: Actor, record: Record) -> Iterator[Blocker]:
    yield from _blockers_to_change(ctx, actor, record)
    if ctx.ledger.settings.paused and not actor.is_person:
        yield Blocker(reasons.TEAM_PAUSED)
    if ctx.caller.only and actor.name == ctx.actor.name and ctx.ledger.key(ctx.caller.only) != record.key:
        yield Blocker(reasons.STARTED_FOR_ANOTHER, ctx.caller.only)


def _blockers_for_next(ctx: Context, actor: Actor, record: Record) -> Iterator[Blocker]:
    if isinstance(record, Task) and not record.is_in_review:
        yield from _blockers_to_build(ctx, actor, record)
    elif not record.lifecycle.holdable:
        yield Blocker(reasons.WRONG_KIND, record.kind)
    elif record.finished:
        yield Blocker(reasons.FINISHED, record.status)
    else:
        yield from _blockers_to_hold(ctx, actor, record)
        yield from Waits(ctx.ledger).before_going_on(record)
        yield from _blockers_to_qualify(ctx, actor, record)


def _blockers_to_build(ctx: Context, actor: Actor, task: Task) -> Iterator[Blocker]:
    if task.finished:
        yield Blocker(reasons.FINISHED, task.status)
    elif task.is_in_backlog:
        yield Blocker(reasons.IN_BACKLOG)
    elif task.is_blocked:
        yield Blocker(reasons.BLOCKED)
    yield from _blockers_to_hold(ctx, actor, task)
    yield from Waits(ctx.ledger).before_start(task)
    yield from _blockers_to_qualify(ctx, actor, task)


def _blockers_to_claim(ctx: Context, actor: Actor, record: Record) -> Iterator[Blocker]:
    """Like `_blockers_for_next`, except that a claim can also start a reserved task or an imported backlog task."""
    if record.is_begun and is_holder(ctx, record, actor):
        yield from Waits(ctx.ledger).before_going_on(record)
        return
    for blocker in _blockers_for_next(ctx, actor, record):
        in_backlog_by_import = blocker.reason is reasons.IN_BACKLOG and is_untouched_since_import(record)
        if not (in_backlog_by_import or is_parent_parked_by_import(ctx.ledger, blocker)):
            yield blocker


def _blockers_to_finish(ctx: Context, actor: Actor, record: Record) -> Iterator[Blocker]:
    if isinstance(record, Mission | Phase):
        yield from _blockers_to_close(ctx, actor, record)
    elif not isinstance(record, Task):
        yield Blocker(reasons.WRONG_KIND, record.kind)
    elif record.is_in_review:
        yield Blocker(reasons.IN_REVIEW)
    elif record.is_reserved and is_holder(ctx, record, actor):
        yield Blocker(reasons.ONLY_RESERVED)
    else:
        yield from _blockers_to_claim(ctx, actor, record)


def _blockers_to_close(ctx: Context, actor: Actor, group: Mission | Phase) -> Iterator[Blocker]:
    if group.finished:
        yield Blocker(reasons.FINISHED, group.status)
    elif not actor.is_person:
        if not is_holder(ctx, group, actor):
            yield from _blockers_to_hold(ctx, actor, group)
        yield from _blockers_to_qualify(ctx, actor, group)


def _blockers_to_set_aside(ctx: Context, actor: Actor, record: Record) -> Iterator[Blocker]:
    """People and planners may set aside any task that nobody holds. Other bots may set aside only their own."""
    if record.holder:
        yield from _blockers_to_change(ctx, actor, record)
        return
    if not isinstance(record, Task) or record.finished or actor.is_person or "plan" in actor.takes:
        return
    if record.is_in_review and not review_stages.is_author(ctx.ledger, record, actor.name):
        yield Blocker(reasons.IN_REVIEW)
    elif record.assigned_to and not actor.answers_to(record.assigned_to):
        yield Blocker(reasons.ASSIGNED, record.assigned_to)


def _blockers_to_review(ctx: Context, actor: Actor, record: Record) -> Iterator[Blocker]:
    if not record.is_in_review:
        yield Blocker(reasons.NOT_IN_REVIEW, record.status)
        return
    yield from _blockers_to_qualify(ctx, actor, record)
    yield from _blockers_to_change(ctx, actor, record)


def _blockers_to_answer(ctx: Context, actor: Actor, record: Record) -> Iterator[Blocker]:
    if not isinstance(record, Question):
        yield Blocker(reasons.WRONG_KIND, record.kind)
    elif record.finished:
        yield Blocker(reasons.FINISHED, record.status)
    elif not actor.is_person:
        yield from _blockers_to_change(ctx, actor, record)
        # Roles decide who is handed a question. Any other bot that knows the answer may give it.
        yield from (
            each for each in _blockers_to_qualify(ctx, actor, record) if each.reason is not reasons.KIND_OF_WORK
        )


def _blockers_to_plan(ctx: Context, actor: Actor, record: Record) -> Iterator[Blocker]:
    if not takes_work(ctx, actor, "plan"):
        yield Blocker(reasons.KIND_OF_WORK, "plan")


_FOR_ANYONE: dict[Purpose, Callable[[Waits, Record], Iterator[Blocker]]] = {
    Purpose.START: Waits.before_start,
    Purpose.CONTINUE: Waits.before_going_on,
}
_FOR_AN_ACTOR: dict[Purpose, Callable[[Context, Actor, Record], Iterator[Blocker]]] = {
    Purpose.QUALIFY: _blockers_to_qualify,
    Purpose.CHANGE: _blockers_to_change,
    Purpose.HOLD: _blockers_to_hold,
    Purpose.NEXT: _blockers_for_next,
    Purpose.CLAIM: _blockers_to_claim,
    Purpose.FINISH: _blockers_to_finish,
    Purpose.SET_ASIDE: _blockers_to_set_aside,
    Purpose.REVIEW: _blockers_to_review,
    Purpose.ANSWER: _blockers_to_answer,
    Purpose.PLAN: _blockers_to_plan,
}
