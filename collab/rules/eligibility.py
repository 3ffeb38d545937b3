"""What kind of work a record needs, and who is eligible to do it."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from collab.errors import Refused
from collab.format import skim
from collab.format.kinds import Mission, Phase, Question, Task
from collab.format.record import Record
from collab.format.values import write_time
from collab.model import indexes
from collab.model.inheritance import all_prerequisites
from collab.model.ledger import Ledger
from collab.rules import reasons, review_stages
from collab.rules.context import GRACE_PERIOD, Context
from collab.rules.phase_order import all_plans, phase_states, phases_of
from collab.rules.planning import planning_need
from collab.rules.reasons import Blocker
from collab.rules.roles import Actor, actor_named

_BUILDERS_STAND_IN_FOR = ("plan", "design", "test")


def work_on(ctx: Context, record: Record) -> str:
    """Return the kind of work that the record needs: build, review, test, answer, plan or check."""
    if isinstance(record, Task):
        if not record.is_in_review:
            return "build"
        return review_stages.stage(ctx.ledger, record) or "review"
    if isinstance(record, Question):
        return "answer"
    if isinstance(record, Mission | Phase):
        return planning_need(ctx.ledger, record) or "plan"
    raise Refused("wrong-kind", f"{record.id} is a {record.kind}, which is not work", "`next` gives you work")


def addressee(record: Record) -> str | None:
    """Return the name that the work is addressed to. A task's assignment covers building it, not reviewing it."""
    if isinstance(record, Question):
        return record.to
    return record.assigned_to if isinstance(record, Task) and record.is_todo else None


def answer_among_fields(question: Question) -> str:
    """Return an answer that a person typed as a field, as in `- answer: Postgres`, or an empty string."""
    fields = question.fields if skim.may_have_answer_field(question) else {}
    return next((text for key, text in fields.items() if key.lower() == "answer"), "")


def takes_work(ctx: Context, actor: Actor, work: str) -> bool:
    """Whether the actor does this kind of work.

    Builders also do the planning, design and testing that no other bot takes, so that a lone agent never stalls.
    """
    stand_in = work in _BUILDERS_STAND_IN_FOR and "build" in actor.takes
    return actor.is_person or work in actor.takes or (stand_in and not ctx.team_takes(work))


def why_ineligible(ctx: Context, actor: Actor, record: Record) -> Blocker | None:
    """Return why the actor may not do the work on the record, even if it is free. Call it through `blockers`."""
    if isinstance(record, Task):
        return _cannot_review(ctx, actor, record) if record.is_in_review else _cannot_build(ctx, actor, record)
    if isinstance(record, Question):
        return _cannot_answer(ctx, actor, record)
    if isinstance(record, Mission | Phase):
        return _cannot_plan(ctx, actor, record)
    return Blocker(reasons.WRONG_KIND, record.kind)


def _cannot_build(ctx: Context, actor: Actor, task: Task) -> Blocker | None:
    """An assignment overrides roles and capabilities."""
    if task.assigned_to:
        return None if actor.answers_to(task.assigned_to) else Blocker(reasons.ASSIGNED, task.assigned_to)
    if actor.is_person:
        return None
    if task.capability and task.capability not in actor.capabilities:
        return Blocker(reasons.CAPABILITY, task.capability)
    if task.role:
        return None if task.role in actor.roles else Blocker(reasons.ROLE, task.role)
    if takes_work(ctx, actor, task.work) or _stands_in(ctx, actor, task.work, task_and_prerequisites(ctx.ledger, task)):
        return None
    return Blocker(reasons.KIND_OF_WORK, task.work)


def _cannot_review(ctx: Context, actor: Actor, task: Task) -> Blocker | None:
    """This covers both stages that need a verdict: test and review."""
    stage = review_stages.stage(ctx.ledger, task)
    if stage not in ("test", "review"):
        return Blocker(reasons.ONLY_MERGE_LEFT, task.merge_into or "")
    if review_stages.is_author(ctx.ledger, task, actor.name):
        return Blocker(reasons.OWN_WORK)
    if actor.is_person:
        return None
    if review_stages.is_escalated(ctx.ledger, task):
        return Blocker(reasons.ESCALATED)
    return None if stage in actor.takes else Blocker(reasons.KIND_OF_WORK, stage)


def _cannot_answer(ctx: Context, actor: Actor, question: Question) -> Blocker | None:
    if actor.is_person:
        return None
    if question.to and (not ctx.is_gone(question.to) or ctx.named(question.to).is_person):
        return None if actor.answers_to(question.to) else Blocker(reasons.ADDRESSED, question.to)
    if question.created and actor_named(ctx.ledger, question.created.by).base == actor.base:
        return Blocker(reasons.OWN_WORK)
    if question.role:
        fits = question.role in actor.roles and question.role != "owner"
        return None if fits else Blocker(reasons.ROLE, question.role)
    return None if "answer" in actor.takes else Blocker(reasons.KIND_OF_WORK, "answer")


def _cannot_plan(ctx: Context, actor: Actor, group: Record) -> Blocker | None:
    if not planning_need(ctx.ledger, group):
        return Blocker(reasons.NOTHING_TO_PLAN)
    if takes_work(ctx, actor, "plan") or group.holder == actor.name:
        return None
    if _stands_in(ctx, actor, "plan", _group_and_previous_phase(ctx.ledger, group)):
        return None
    return Blocker(reasons.KIND_OF_WORK, "plan")


def _stands_in(ctx: Context, actor: Actor, work: str, concerned: Iterable[Record]) -> bool:
    """Whether a builder may take over a specialist's work, so that an absent specialist cannot stall the team.

    That is allowed if no such specialist holds any work, and no `concerned` record changed in the grace period.
    """
    if work not in _BUILDERS_STAND_IN_FOR or "build" not in actor.takes:
        return False
    held = (each for bot in ctx.bots if work in bot.takes for each in indexes.held_by(ctx.ledger, bot.name))
    if not all(map(ctx.ledger.is_broken, held)):
        return False
    return max(each.last_stamp for each in concerned) <= write_time(ctx.now - GRACE_PERIOD).encode()


def task_and_prerequisites(ledger: Ledger, task: Task) -> Iterator[Record]:
    """Yield the records whose last change may have made the task ready: itself, and its prerequisites.

    Inherited prerequisites count for ten generations only. This runs for many tasks, and only serves to estimate how
    long one has waited.
    """
    yield task
    yield from filter(None, map(ledger.get, all_prerequisites(ledger, task, generations=10)))


def _group_and_previous_phase(ledger: Ledger, group: Record) -> Iterator[Record]:
    """Yield the records whose last change made the group need a planner: itself, the phase before, and their tasks."""
    groups = [group]
    for plan in all_plans(ledger):
        if phase_states(ledger).current.get(plan.key) == group.key:
            earlier = list(takewhile(lambda phase: phase.key != group.key, phases_of(ledger, plan)))
            groups += [plan, *earlier[-1:]]
    for each in groups:
        yield each
        yield from indexes.members(ledger, each.key)
