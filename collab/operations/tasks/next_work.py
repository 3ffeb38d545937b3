"""The `next` verb: choosing the most useful work for the caller, or saying why there is none."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from collab.format import skim, statuses
from collab.format.events import Expired, Left, Received, Released
from collab.format.kinds import Memory, Mission, Task
from collab.format.record import Record
from collab.format.statuses import Category
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import listed
from collab.rules import leases
from collab.rules.blockers import Purpose, first_blocker
from collab.rules.context import GRACE_PERIOD, Context, Outcome
from collab.rules.eligibility import addressee, work_on
from collab.rules.leases import is_holder
from collab.rules.overlap import others_tasks, overlaps
from collab.rules.planning import to_plan
from collab.rules.queue import PRIORITY_RANK, ready_in_order, restricted_tasks

if TYPE_CHECKING:
    from collab.operations.queries.listing import Listing


def _expired_holder(_: Ledger, task: Task) -> Sequence[str]:
    expiry = leases.last_expiry(task) if skim.may_have(task, Expired) else None
    return [expiry.holder] if expiry else []


_expired = indexes.Index(Task, _expired_holder, category=Category.TODO)


def next_work(ctx: Context, *, lease: int | None = None, reserve: bool = False, skip: Collection[str] = ()) -> Outcome:
    """Pick the caller's next piece of work and take it, in one step. Work that it holds comes first."""
    record = _pick(ctx, skip)
    if record is None:
        return _nothing(ctx)
    if isinstance(record, Memory):
        record = ctx.set_status(record, statuses.RECEIVED, {}, ctx.entry(Received()))
        return ctx.outcome(f"A handover for {ctx.actor.name}.", record, work="read")
    from collab.operations.tasks.claims import claim

    resumed = record.holder is not None and not record.is_reserved
    taken = claim(ctx, record.key, lease=lease, reserve=reserve)
    if not resumed:
        return taken
    others = [each for each in leases.held(ctx) if each.key != record.key]
    notes = (*taken.notes, f"You also hold {listed(others)}, so name the one that you mean.") if others else taken.notes
    return taken._replace(summary=f"{ctx.actor.name} goes on with {record.id}.", notes=notes)


def peek(ctx: Context, *, skip: Collection[str] = ()) -> Outcome:
    """Return what `next` would give, without taking it."""
    record = _pick(ctx, skip)
    if record is None:
        return _nothing(ctx)
    work = "read" if isinstance(record, Memory) else work_on(ctx, record)
    state = "which you hold" if record.holder else "not claimed"
    return ctx.outcome(f"Next for {ctx.actor.name}: {record.id}, {state}.", record, work=work)


def candidates(ctx: Context) -> "Listing[Task]":
    """Return the first ten tasks that the caller could claim."""
    from collab.operations.queries.listing import Listing

    fitting = (task for task in ready_in_order(ctx.ledger) if not first_blocker(ctx, task, Purpose.NEXT))
    return Listing(ctx.ledger, list(islice(fitting, 10)))


def _pick(ctx: Context, skip: Collection[str]) -> Record | None:
    passed = set(map(ctx.ledger.key, skip))
    return next((record for record in _offers(ctx) if record.key not in passed), None)


def _offers(ctx: Context) -> Iterator[Record]:
    """Yield what the caller could do, the most useful first."""
    if ctx.caller.only:
        yield from _started_for(ctx, ctx.caller.only)
        return
    held = sorted(leases.held(ctx), key=_resuming_order)
    yield from (record for record in held if not first_blocker(ctx.ledger, record, Purpose.CONTINUE))
    if ctx.actor.is_person or not ctx.ledger.settings.paused:
        yield from _with_released_last(ctx, _new_work(ctx))


def _started_for(ctx: Context, id: str) -> list[Record]:
    """Return the record that the caller was started for, as long as the caller has work to do on it."""
    record = ctx.ledger.get(id)
    if record is None:
        return []
    if is_holder(ctx, record):
        has_work = not first_blocker(ctx.ledger, record, Purpose.CONTINUE)
    elif isinstance(record, Memory):
        has_work = record in _handovers(ctx)
    else:
        has_work = not first_blocker(ctx, record, Purpose.NEXT)
    return [record] if has_work else []


def _new_work(ctx: Context) -> Iterator[Record]:
    ledger, actor = ctx.ledger, ctx.actor

    def for_caller(record: Record) -> bool:
        # Check who the task is for first: that rules out most, and is quicker than finding what it waits for.
        if record.holder or (record.is_todo and first_blocker(ctx, record, Purpose.QUALIFY)):
            return False
        return not first_blocker(ctx, record, Purpose.NEXT) and (not actor.is_person or _is_for_person(ctx, record))

    taken = others_tasks(ctx)
    yield from (task for task in filter(for_caller, _expired(ledger, actor.name)) if not overlaps(task, taken))
    questions = sorted(indexes.open_questions(ledger), key=lambda each: (not each.blocking, each.age))
    yield from filter(for_caller, questions)
    unplanned = to_plan(ledger)
    # This comes early, because all other planned work waits until an urgent mission is broken down.
    yield from (each for each in unplanned if isinstance(each, Mission) and each.urgent and for_caller(each))
    if actor.is_person or actor.takes & {"review", "test"}:
        yield from filter(for_caller, sorted(indexes.tasks_in(ledger, Category.REVIEW), key=_review_order))
    yield from _handovers(ctx)
    yield from filter(for_caller, unplanned)
    # An agent that does not build can take only restricted tasks, so look at those before the whole queue.
    if actor.is_person or "build" in actor.takes or any(map(for_caller, restricted_tasks(ledger))):
        yield from (task for task in filter(for_caller, ready_in_order(ledger)) if not overlaps(task, taken))


def _with_released_last(ctx: Context, offers: Iterator[Record]) -> Iterator[Record]:
    """Move the work that the caller has just released to the end, since it wants other work if there is any."""
    released = []
    for record in offers:
        if ctx.repeats(record, Released, Left):
            released.append(record)
        else:
            yield record
    yield from released


def _review_order(task: Task) -> tuple[int, bytes]:
    return PRIORITY_RANK[task.priority], task.last_stamp


def _resuming_order(record: Record) -> tuple[bool, bool, int]:
    rank = PRIORITY_RANK[record.priority] if isinstance(record, Task) else 0
    return not leases.was_handed_back(record), record.is_reserved, rank


def _handovers(ctx: Context) -> Iterator[Memory]:
    """Yield the caller's handovers. One without a recipient goes to any other bot, or later to its own author."""
    for memory in indexes.current_memories(ctx.ledger, "handover"):
        created = memory.created
        if memory.to:
            addressed = ctx.actor.answers_to(memory.to)
        else:
            just_wrote_it = created and created.by == ctx.actor.name and ctx.now - created.at < GRACE_PERIOD
            addressed = not just_wrote_it and not ctx.actor.is_person
        if addressed and not ctx.ledger.is_broken(memory) and not first_blocker(ctx, memory, Purpose.HOLD):
            yield memory


def _is_for_person(ctx: Context, record: Record) -> bool:
    """A person gets what is addressed to them, and what no bot can take."""
    if named := addressee(record):
        return ctx.actor.answers_to(named)
    return "owner" not in ctx.actor.roles or all(first_blocker(ctx, record, Purpose.QUALIFY, bot) for bot in ctx.bots)


def _nothing(ctx: Context) -> Outcome:
    if ctx.caller.only:
        return ctx.outcome(f"Your part in {ctx.caller.only} is over. Stop now.", state="finished")
    from collab.operations.queries.project_state import project_state

    state, why = project_state(ctx)
    notes = []
    if state == "waiting" and (task := next(ready_in_order(ctx.ledger), None)):
        shared = overlaps(task, others_tasks(ctx))
        blocker = first_blocker(ctx, task, Purpose.NEXT)
        if blocker:
            notes.append(f"{task.id} {blocker.text}.")
        elif shared:
            other, _path = shared[0]
            notes.append(f"{task.id} shares files with {other.id}.")
    return ctx.outcome(f"Nothing for {ctx.actor.name} now. {why}", notes=notes, state=state)
