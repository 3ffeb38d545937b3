"""Which work a record of any kind stands for, and whose work that is."""

from collab.errors import Refused
from collab.format.kinds import Mission, Phase, Question, Task
from collab.format.record import Record
from collab.rules import review_stages
from collab.rules.blockers import Obstacle, awaited, obstacles, restraints, unfit
from collab.rules.context import Context
from collab.rules.planning import cannot_plan, planning_need
from collab.rules.roles import Actor, actor_named


def work_on(ctx: Context, record: Record) -> str:
    """What taking the record means: build, review, test, answer, plan or check."""
    if isinstance(record, Task):
        return (review_stages.stage(ctx.ledger, record) or "review") if record.status == "review" else "build"
    if isinstance(record, Question):
        return "answer"
    if isinstance(record, Mission | Phase):
        return planning_need(ctx.ledger, record) or "plan"
    raise Refused("wrong-kind", f"{record.id} is a {record.kind}, which is not work", "`next` gives you work")


def addressee(record: Record) -> str | None:
    """Whom the work is for by name. An assignment is for building a task, not for reviewing it."""
    if isinstance(record, Question):
        return record.to
    return record.assigned_to if isinstance(record, Task) and record.status == "todo" else None


def answer_among_fields(question: Question) -> str:
    """People type `- answer: Postgres` like the lines around it."""
    fields = question.fields if b"nswer" in question.raw else {}
    return next((text for key, text in fields.items() if key.lower() == "answer"), "")


def cannot_answer(ctx: Context, actor: Actor, question: Question) -> Obstacle | None:
    """Why the question is not for this actor. A person can answer any."""
    if actor.is_person:
        return None
    if question.to and (not ctx.is_gone(question.to) or ctx.named(question.to).is_person):
        return None if actor.answers_to(question.to) else Obstacle("addressed", question.to)
    if question.created and actor_named(ctx.ledger, question.created.by).base == actor.base:
        return Obstacle("own-work")
    if question.role:
        fits = question.role in actor.roles and question.role != "owner"
        return None if fits else Obstacle("role", question.role)
    return None if "answer" in actor.takes else Obstacle("work", "answer")


def unsuited(ctx: Context, actor: Actor, record: Record) -> Obstacle | None:
    """Why the work that the record stands for is not this actor's, were it free."""
    if isinstance(record, Task):
        return (
            review_stages.cannot_judge(ctx, actor, record) if record.status == "review" else unfit(ctx, actor, record)
        )
    if isinstance(record, Question):
        return cannot_answer(ctx, actor, record)
    return cannot_plan(ctx, actor, record)


def first_obstacle(ctx: Context, record: Record) -> Obstacle | None:
    """Why the caller cannot take a record of any kind."""
    if isinstance(record, Task) and record.status != "review":
        return next(obstacles(ctx, record), None)
    if record.finished:
        return Obstacle("finished", record.status)
    return next(restraints(ctx, record), None) or awaited(ctx.ledger, record) or unsuited(ctx, ctx.actor, record)
