"""Which work a record of any kind stands for, and whose work that is."""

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
    """What taking the record means: build, review, test, answer, plan or check."""
    if isinstance(record, Task):
        return (review_stages.stage(ctx.ledger, record) or "review") if record.is_in_review else "build"
    if isinstance(record, Question):
        return "answer"
    if isinstance(record, Mission | Phase):
        return planning_need(ctx.ledger, record) or "plan"
    raise Refused("wrong-kind", f"{record.id} is a {record.kind}, which is not work", "`next` gives you work")


def addressee(record: Record) -> str | None:
    """Whom the work is for by name. An assignment is for building a task, not for reviewing it."""
    if isinstance(record, Question):
        return record.to
    return record.assigned_to if isinstance(record, Task) and record.is_todo else None


def answer_among_fields(question: Question) -> str:
    """People type `- answer: Postgres` like the lines around it."""
    fields = question.fields if skim.may_have_answer_field(question) else {}
    return next((text for key, text in fields.items() if key.lower() == "answer"), "")


def takes_work(ctx: Context, actor: Actor, work: str) -> bool:
    """A lone agent must never stall: builders do the planning, design and testing that no other bot takes."""
    stand_in = work in _BUILDERS_STAND_IN_FOR and "build" in actor.takes
    return actor.is_person or work in actor.takes or (stand_in and not ctx.team_takes(work))


def why_ineligible(ctx: Context, actor: Actor, record: Record) -> Blocker | None:
    """Why the work that the record stands for is not this actor's, were it free. Ask through `blockers`."""
    if isinstance(record, Task):
        return _cannot_review(ctx, actor, record) if record.is_in_review else _cannot_build(ctx, actor, record)
    if isinstance(record, Question):
        return _cannot_answer(ctx, actor, record)
    if isinstance(record, Mission | Phase):
        return _cannot_plan(ctx, actor, record)
    return Blocker(reasons.WRONG_KIND, record.kind)


def _cannot_build(ctx: Context, actor: Actor, task: Task) -> Blocker | None:
    """Why the task is not for this actor. An assignment outweighs roles and capabilities."""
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
    """Why this actor may not give the verdict that the task waits for."""
    waiting = review_stages.stage(ctx.ledger, task)
    if waiting not in ("test", "review"):
        return Blocker(reasons.ONLY_MERGE_LEFT, task.merge_into or "")
    if review_stages.is_author(ctx.ledger, task, actor.name):
        return Blocker(reasons.OWN_WORK)
    if actor.is_person:
        return None
    if review_stages.is_escalated(ctx.ledger, task):
        return Blocker(reasons.ESCALATED)
    return None if waiting in actor.takes else Blocker(reasons.KIND_OF_WORK, waiting)


def _cannot_answer(ctx: Context, actor: Actor, question: Question) -> Blocker | None:
    """Why the question is not for this actor. A person can answer any."""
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
    """Why planning this mission or phase is not the actor's work."""
    if not planning_need(ctx.ledger, group):
        return Blocker(reasons.NOTHING_TO_PLAN)
    if takes_work(ctx, actor, "plan") or group.holder == actor.name:
        return None
    if _stands_in(ctx, actor, "plan", _group_and_previous_phase(ctx.ledger, group)):
        return None
    return Blocker(reasons.KIND_OF_WORK, "plan")


def _stands_in(ctx: Context, actor: Actor, work: str, concerned: Iterable[Record]) -> bool:
    """A listed specialist that never comes must not stall the team: builders take over what has lain still."""
    if work not in _BUILDERS_STAND_IN_FOR or "build" not in actor.takes:
        return False
    held = (each for bot in ctx.bots if work in bot.takes for each in indexes.held_by(ctx.ledger, bot.name))
    if not all(map(ctx.ledger.is_broken, held)):
        return False
    return max(each.last_stamp for each in concerned) <= write_time(ctx.now - GRACE_PERIOD).encode()


def task_and_prerequisites(ledger: Ledger, task: Task) -> Iterator[Record]:
    """The records whose last change may have made the task ready: itself, and its own and inherited prerequisites.

    It is asked of many tasks, and only tells how long one has waited, so it need not climb the deepest trees.
    """
    yield task
    yield from filter(None, map(ledger.get, all_prerequisites(ledger, task, generations=10)))


def _group_and_previous_phase(ledger: Ledger, group: Record) -> Iterator[Record]:
    """The records whose last change made the group need a planner: itself, the phase before, and their tasks."""
    groups = [group]
    for plan in all_plans(ledger):
        if phase_states(ledger).current.get(plan.key) == group.key:
            groups += [plan, *list(takewhile(lambda phase: phase.key != group.key, phases_of(ledger, plan)))[-1:]]
    for each in groups:
        yield each
        yield from indexes.members(ledger, each.key)
