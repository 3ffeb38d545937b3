"""Why nothing is running, and whether that can change without a person."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from collab.format.record import Record
from collab.format.statuses import Category
from collab.model import indexes
from collab.model.phrases import listed
from collab.operations.queries.project_state import project_state
from collab.project import Project
from collab.rules.blockers import qualified_bots
from collab.rules.context import Context
from collab.runner import operations
from collab.runner.workers import Worker


class IdleReason(NamedTuple):
    state: Literal["finished", "needs_person", "limit", "waiting", "paused"]
    text: str


def why_idle(
    project: Project,
    workers: Sequence[Worker],
    unmergeable: Mapping[str, str],
    lacking_code: Mapping[str, str],
    at_limit: bool,
) -> IdleReason:
    """Explain why no job is running.

    By record key, `unmergeable` has git's error for each merge that it refused, and `lacking_code` says why work needs
    another clone. `at_limit` is true if --max-iterations allows no more runs.
    """
    with_work = [worker for worker in workers if worker.offer(lacking_code)]
    offers = [worker.offer(()) for worker in workers] if lacking_code else []
    code_reasons = [lacking_code.get(offer.record.key) for offer in offers if offer and offer.record]

    def decide(ctx: Context) -> IdleReason:
        ledger = ctx.ledger
        if paused := ledger.settings.paused:
            why_paused = project_state(ctx)[1]
            ledger.set_setting("paused", None)  # This changes only a draft, to see whether the pause delays any work.
        state, why = project_state(ctx)
        if state == "finished":
            return IdleReason("finished", why)
        if paused:
            return IdleReason("paused", why_paused)
        merges = operations.to_merge(ctx)
        able = [worker for worker in with_work if not worker.disabled_reason]
        if able and at_limit:
            return IdleReason("limit", "Stopped at the limit of --max-iterations, with work left.")
        if able:
            return IdleReason("waiting", f"Waiting for {listed([worker.name for worker in able])} to try again.")
        held = [each for each in indexes.held_by(ledger) if operations.can_move(ledger, each)]
        ours = {worker.name for worker in workers}
        if others := [each for each in held if each.lease and each.holder not in ours]:
            return IdleReason("waiting", f"Waiting for agents outside this run: {_with_holders(others)}.")
        reasons = [f"{task.id} cannot be merged: {unmergeable[task.key]}" for task in merges if task.key in unmergeable]
        reasons += [f"{worker.name} is disabled, as {worker.disabled_reason}" for worker in with_work]
        reasons += dict.fromkeys(filter(None, code_reasons))
        if people := [each for each in held if each.holder not in ours]:
            reasons.append(f"held with no lease: {_with_holders(people)}")
        if begun := [each for each in held if each.holder in ours]:
            reasons.append(f"claimed outside this run: {_with_holders(begun)}, which `collab release` frees")
        if not reasons and (asked := operations.own_questions(ledger)):
            reasons = [f"{question.title.partition('. ')[0]}, so answer {question.id}" for question in asked[:3]]
        if reasons:
            return IdleReason("needs_person", f"A person is needed: {'; '.join(reasons)}.")
        if state == "waiting":
            return IdleReason("needs_person", f"No agent of this run can take what is left. {_reviews(ctx) or why}")
        return IdleReason("needs_person", why)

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
