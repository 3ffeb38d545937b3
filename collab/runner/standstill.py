"""Why nothing is running, and whether that will change without a person."""

from collections.abc import Mapping, Sequence
from typing import Literal

from collab.format.record import Record
from collab.format.statuses import Category
from collab.model import indexes
from collab.model.phrases import listed
from collab.operations.queries.project_state import project_state
from collab.project import Project
from collab.rules.blockers import qualified_bots
from collab.rules.context import Context
from collab.runner import operations
from collab.runner.crew import Worker

Standstill = tuple[Literal["finished", "needs_person", "limit", "waiting", "paused"], str]


def standstill(
    project: Project,
    workers: Sequence[Worker],
    unmergeable: Mapping[str, str],
    lacking_code: Mapping[str, str],
    spent: bool,
) -> Standstill:
    """`unmergeable` holds what git said of each merge that it refused, and `lacking_code` why work needs another clone.

    `spent` says that no run may start.
    """
    wanted = [worker for worker in workers if worker.offer(lacking_code)]
    offers = [worker.offer(()) for worker in workers] if lacking_code else []
    held_up = [lacking_code.get(offer.record.key) for offer in offers if offer and offer.record]

    def decide(ctx: Context) -> Standstill:
        ledger = ctx.ledger
        if paused := ledger.settings.paused:
            said = project_state(ctx)[1]
            ledger.set_setting("paused", None)  # On a draft, to see whether anything is held up at all.
        state, why = project_state(ctx)
        if state == "finished":
            return "finished", why
        if paused:
            return "paused", said
        merges = operations.to_merge(ctx)
        able = [worker for worker in wanted if not worker.out]
        if able and spent:
            return "limit", "Stopped at the limit of --max-iterations, with work left."
        if able:
            return "waiting", f"Waiting for {listed([worker.name for worker in able])} to be let in again."
        held = [each for each in indexes.held_by(ledger) if operations.can_move(ledger, each)]
        ours = {worker.name for worker in workers}
        if others := [each for each in held if each.lease and each.holder not in ours]:
            return "waiting", f"Waiting for agents outside this run: {_with_holders(others)}."
        reasons = [f"{task.id} cannot be merged: {unmergeable[task.key]}" for task in merges if task.key in unmergeable]
        reasons += [f"{worker.name} is out, as {worker.out}" for worker in wanted]
        reasons += dict.fromkeys(filter(None, held_up))
        if people := [each for each in held if each.holder not in ours]:
            reasons.append(f"held with no lease: {_with_holders(people)}")
        if begun := [each for each in held if each.holder in ours]:
            reasons.append(f"claimed outside this run: {_with_holders(begun)}, which `collab release` frees")
        if not reasons and (asked := operations.own_questions(ledger)):
            reasons = [f"{question.title.partition('. ')[0]}, so answer {question.id}" for question in asked[:3]]
        if reasons:
            return "needs_person", f"A person is needed: {'; '.join(reasons)}."
        if state == "waiting":
            return "needs_person", f"No agent of this run can take what is left. {_reviews(ctx) or why}"
        return "needs_person", why

    return project.session.query(decide)


def _reviews(ctx: Context) -> str:
    """Which review waits for whom, if any waits for a bot."""
    for task in indexes.tasks_in(ctx.ledger, Category.REVIEW):
        if bots := qualified_bots(ctx, task):
            names = listed([bot.name for bot in bots])
            return f"{task.id} needs a review: add {names} with --agent, or give it with `collab review {task.id}`."
    return ""


def _with_holders(records: Sequence[Record]) -> str:
    return listed([f"{record.id} ({record.holder})" for record in records], 4)
