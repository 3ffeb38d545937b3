"""Finishing work, reviewing it, and reopening it."""

from collections.abc import Sequence
from typing import Any, get_args

from collab.errors import Invalid, Refused
from collab.format import statuses
from collab.format.caller_values import accept
from collab.format.events import (
    Approved,
    Claimed,
    Completed,
    Declined,
    MergeCause,
    Merged,
    Renumbered,
    Reopened,
    Skipped,
    Submitted,
    Tested,
)
from collab.format.history import SYSTEM
from collab.format.kinds import Mission, Phase, Plan, Question, Task, Ticket
from collab.format.record import Record
from collab.format.statuses import Category
from collab.model import indexes
from collab.model.action_items import ChangeRequest, request_changes
from collab.model.inheritance import with_descendants
from collab.model.phrases import listed
from collab.operations.upkeep import steps
from collab.rules import leases, reasons, review_stages
from collab.rules.blockers import Purpose, first_blocker, qualified_bots, refuse_unless_forced
from collab.rules.context import Context, Outcome
from collab.rules.criteria import Picks, require_ticked, with_ticks
from collab.rules.endings import condition_is_met, outcome_of
from collab.rules.group_blocks import group_blocks
from collab.rules.leases import is_holder
from collab.rules.phase_order import conditional_on
from collab.rules.planning import planning_need, record_breakdown
from collab.rules.reasons import Blocker
from collab.rules.transitions import move
from collab.rules.waiting import is_ready

REOPENED_AS = (Category.TODO, Category.BACKLOG, Category.IN_PROGRESS)


def done(
    ctx: Context,
    id: str | None = None,
    *,
    note: str = "",
    check: Picks = (),
    files: Sequence[str] = (),
    tests: str = "",
    commit: str = "",
    outcome: str | None = None,
    review: bool = False,
    actual_hours: float | str | None = None,
    force: bool = False,
    takes_next: bool = False,
) -> Outcome:
    """Finish a task: the one that the caller holds, if no `id` is given. A ready task is claimed on the way.

    `note` is the summary, and `check` ticks criteria first. Where review is required, or asked for with
    `review`, the task goes to review instead. A planner closes a mission or a phase the same way.
    `takes_next` says that the same call also takes new work. A retry of the call must not finish that work.
    """
    note = _with_evidence(note, files, tests, commit)
    id = id or ctx.caller.only
    if not id and (again := _repeat_without_id(ctx, note, takes_next)):
        return again
    record = ctx.writable(id) if id else leases.only_held(ctx, "task", _is_finishable)
    _refuse_former_id(ctx, record)
    is_done = record.is_done and isinstance(record, Task | Mission | Plan | Phase)
    if is_done or (record.is_in_review and ctx.repeats(record, Submitted, note=note)):
        return _already_finished(ctx, record, note)
    failed = _has_failed(outcome)
    if isinstance(record, Mission | Phase):
        from collab.operations.plans.missions import close_group

        if failed or review or actual_hours is not None:
            message = f"{record.id} is a {record.kind}, and only a task can fail, be reviewed or have hours"
            raise Invalid("task-only", message, "`add` the tasks that it still needs, or give it up with `plan`")
        return close_group(ctx, record, note, check)
    task = ctx.writable_as(Task, record.key)
    values: dict[str, Any] = {
        "criteria": with_ticks(task, task.criteria, check),
        "outcome": "failed" if failed else None,
    }
    if review:
        values["review"] = task.review or "required"
    if actual_hours is not None:
        values["actual_hours"] = actual_hours
        ctx.replaced.setdefault(task.key, set()).add("actual_hours")
    report = _FinishReport(ctx, task)
    entry = ctx.entry(Completed(failed=failed), note)
    task = move(ctx, task, statuses.DONE, entry, values, force=force)
    if task.is_in_review:
        return ctx.outcome(f"{task.id} is in review.", task, notes=[_next_stage_note(ctx, task)])
    return report.outcome(f"{task.id} is done, and failed." if failed else f"{task.id} is done.")


def _with_evidence(summary: str, files: Sequence[str], tests: str, commit: str) -> str:
    evidence = {"Files": files if isinstance(files, str) else ", ".join(files), "Tests": tests, "Commit": commit}
    lines = [f"- {name}: {text.strip()}" for name, text in evidence.items() if text.strip()]
    return "\n".join([summary.strip(), *lines])


def _has_failed(outcome: str | None) -> bool:
    ended: str | None = accept(Task, {"outcome": outcome})["outcome"]
    if ended == "skipped":
        raise Invalid("bad-value", "work that was done succeeded or failed", "cancel a task that is not needed")
    return ended == "failed"


def _is_finishable(record: Record) -> bool:
    return not record.is_in_review and not isinstance(record, Question)


def _repeat_without_id(ctx: Context, note: str, takes_next: bool) -> Outcome | None:
    """Recognise a retry of a `done` without an ID, and return its outcome. Returns None for a new call.

    The first call may have given the caller other work, which the retry must not finish. The summary tells them apart.
    Two calls without a summary look the same, so the second must name its task.
    """
    held = list(filter(_is_finishable, leases.held(ctx)))
    if held and not (takes_next or all(map(leases.was_handed_back, held))):
        return None
    for record in ctx.just_changed(ctx.ledger.records.values()):
        if record.is_submitted and ctx.repeats(record, Completed, Submitted, note=note):
            how = "with the same summary" if note else "without a summary"
            notes = (f"To finish {listed(held)} {how}, name it.",) if held else ()
            return _already_finished(ctx, record, note)._replace(notes=notes)
    return None


def _refuse_former_id(ctx: Context, record: Record) -> None:
    """Refuse the old ID of a held task that a merge has renumbered. That ID now names a different task."""
    if is_holder(ctx, record):
        return
    for mine in leases.held(ctx):
        if any(isinstance(entry, Renumbered) and entry.was(record.id) for entry in mine.history):
            hint = f"finish {mine.id}; or `claim` {record.id} first, if you mean that one"
            raise Refused("renumbered", f"a merge renumbered your {record.id} to {mine.id}", hint)


def _already_finished(ctx: Context, record: Record, note: str) -> Outcome:
    """Confirm a retry. Refuse anybody else, who must not believe that their own work was recorded."""
    if ctx.repeats(record, Completed, Submitted, note=note) or not note.strip():
        finishers = [
            each.by for each in record.history if isinstance(each, (Submitted, Completed)) and each.by != SYSTEM
        ]
        if finishers[-1:] == [ctx.actor.name]:
            state = "in review" if record.is_in_review else "done"
            return ctx.outcome(f"{record.id} is already {state}.", record)
    raise Blocker(reasons.FINISHED, record.status).refusal(record)


def _next_stage_note(ctx: Context, task: Task) -> str:
    waiting = review_stages.stage(ctx.ledger, task)
    if waiting == "merge":
        return f"It is done once it is merged into {task.merge_into}."
    if bots := qualified_bots(ctx, task):
        return f"It waits for a {waiting} by {listed([bot.name for bot in bots])}."
    why = "It was sent back too often" if review_stages.is_escalated(ctx.ledger, task) else f"No bot can {waiting} it"
    return f"{why}, so it waits in the owner's inbox."


class _FinishReport:
    """Reports what finishing a task has unblocked. Create it before the task ends, and call `outcome` after."""

    def __init__(self, ctx: Context, task: Task) -> None:
        self._ctx, self._task = ctx, task
        self._phases = group_blocks(ctx.ledger).current
        self._step = len(ctx.ledger.steps)

    def outcome(self, summary: str) -> Outcome:
        ctx, ledger = self._ctx, self._ctx.ledger
        steps.apply_consequences(ctx)
        keys = dict.fromkeys(step.record.key for step in ledger.steps[self._step :])
        touched = [ledger.records[key] for key in keys]
        opened = [key for key in group_blocks(ledger).current if key not in self._phases]
        candidates = [task for key in opened for task in indexes.open_members(ledger, key)]
        notes = [f"{ledger.find(key).id} is open now." for key in opened]
        parents: list[Task] = []
        for record in touched:
            if isinstance(record, Task) and record.finished:
                parent = ledger.get(record.parent) if record.parent else None
                candidates += indexes.dependants(ledger, record.key)
                if isinstance(parent, Task):
                    parents.append(parent)
            if record.key != self._task.key and (last := record.history[-1:]):
                notes.append(f"{record.id} was {last[0].action} {last[0].detail}".rstrip() + ".")
        below = with_descendants(ledger, (task.key for task in candidates))
        candidates = [*(ledger.find_as(Task, key) for key in below), *parents]
        freed = {task.key: task for task in candidates if is_ready(ledger, task)}
        return ctx.outcome(summary, ledger.find(self._task.key), notes=notes[:10], freed=tuple(freed.values()))


def review(
    ctx: Context,
    id: str | None = None,
    *,
    approve: bool,
    note: str = "",
    items: Sequence[str] = (),
    force: bool = False,
) -> Outcome:
    """Pass a task in review, or send it back to its author with a note and action `items`.

    When it is sent back, the items become unticked criteria. Without `id`, it is the review that the caller holds.
    """
    task = ctx.writable_as(Task, id or leases.only_held(ctx, "review", lambda each: each.is_in_review).key)
    request = request_changes(task, note, items)
    note = request.note
    verdicts = (Tested, Approved) if approve else (Declined,)
    if ctx.repeats(task, *verdicts, note=note) and (not task.is_in_review or _in_this_round(ctx, task)):
        return ctx.outcome(f"Your verdict on {task.id} is already recorded.", task)
    _check_in_review(task)
    if force:
        ctx.require_person("force a change")
    if forced := refuse_unless_forced(ctx, task, Purpose.REVIEW, force):
        task = ctx.change(task, leases.UNCLAIMED, *forced)
    return _pass_stage(ctx, task, note) if approve else _send_back(ctx, task, request)


def _in_this_round(ctx: Context, task: Task) -> bool:
    """Whether the caller has already given its verdict in this round. After testing, a person may still approve."""
    mine = [type(entry) for entry in review_stages.since_submission(task) if entry.by == ctx.actor.name]
    return Approved in mine or (Tested in mine and first_blocker(ctx, task, Purpose.QUALIFY) is not None)


def report_merge(
    ctx: Context, id: str, *, merged: bool, note: str = "", commit: str = "", cause: MergeCause = "other"
) -> Outcome:
    """Say that a task's branch was merged, which finishes it, or why not, which sends it back.

    `commit` is the hash of the merge. `cause` is `check`, `conflict`, `missing work` or `other`.
    """
    if cause not in get_args(MergeCause):
        raise Invalid("bad-value", f"{cause[:40]!r} is not a cause", f"give one of {', '.join(get_args(MergeCause))}")
    task = ctx.writable_as(Task, id)
    _check_in_review(task)
    if ctx.caller.bots_only or ctx.caller.only:
        raise Blocker(reasons.ONLY_MERGE_LEFT, task.merge_into or "").refusal(task)
    if (waiting := review_stages.stage(ctx.ledger, task)) != "merge":
        raise Refused("in-review", f"{task.id} waits for its {waiting}, not for a merge", "have it reviewed first")
    if merged:
        return _pass_stage(ctx, task, note, commit)
    return _send_back(ctx, task, ChangeRequest(Declined(merge_failure=cause), note, task.criteria))


def _check_in_review(task: Task) -> None:
    if not task.is_in_review:
        raise Blocker(reasons.NOT_IN_REVIEW, task.status).refusal(task)


def _pass_stage(ctx: Context, task: Task, note: str, commit: str = "") -> Outcome:
    if blocker := first_blocker(ctx.ledger, task, Purpose.CONTINUE):
        raise blocker.refusal(task)
    stage = review_stages.stage(ctx.ledger, task) or "review"
    verdict = Merged(commit=commit) if stage == "merge" else review_stages.VERDICTS[stage]()
    if stage == "review":
        _refuse_unmet_criteria(ctx, task)
    report = _FinishReport(ctx, task)
    task = ctx.change(task, leases.UNCLAIMED, ctx.entry(verdict, note))
    if review_stages.stage(ctx.ledger, task):
        return ctx.outcome(f"{ctx.actor.name} {verdict.action} {task.id}.", task, notes=[_next_stage_note(ctx, task)])
    ctx.set_status(task, statuses.DONE, {})
    ended = "done, and failed" if task.outcome == "failed" else "done"
    return report.outcome(f"{ctx.actor.name} {verdict.action} {task.id}; it is {ended}.")


def _refuse_unmet_criteria(ctx: Context, task: Task) -> None:
    """Refuse to approve with criteria unticked, unless the author or reviewer is a person or the work failed."""
    author = review_stages.author(task)
    waived = ctx.actor.is_person or (author and ctx.named(author).is_person) or task.outcome == "failed"
    if not waived:
        require_ticked(task, task.criteria, "tick those that are met with `edit` and `check`, or ask for `changes`")


def _send_back(ctx: Context, task: Task, request: ChangeRequest) -> Outcome:
    if not request.note.strip():
        raise Invalid("no-reason", f"sending {task.id} back needs a note", "say what must change")
    author = review_stages.author(task)
    values = {"returns_to": author, "outcome": None, "criteria": request.criteria}
    task = move(ctx, task, statuses.TODO, ctx.entry(request.declined, request.note), values)
    notes = ["Its next review is a person's."] if review_stages.is_escalated(ctx.ledger, task) else []
    return ctx.outcome(f"{task.id} goes back to {author or 'the queue'}.", task, notes=notes)


def reopen(ctx: Context, id: str, *, note: str = "", status: str = statuses.TODO) -> Outcome:
    """Open a finished task again, from the archive too, as `todo` or `backlog`. Its dependants wait for it again."""
    from collab.rules.archive import unarchive
    from collab.rules.links import reopening_hint

    if not isinstance(record := ctx.ledger.find(id), Task):
        raise Invalid(
            "wrong-kind", f"{record.id} is a {record.kind}, and `reopen` is for tasks", reopening_hint(record)
        )
    restored = unarchive(ctx, id)
    task = ctx.writable_as(Task, id)
    status = accept(Task, {"status": status})["status"]
    if not task.finished:
        if ctx.repeats(task, Reopened, note=note):
            return ctx.outcome(f"{task.id} was already reopened.", task)
        raise Refused("not-finished", f"{task.id} is {task.status}, not finished", "`edit` changes its status")
    to = task.lifecycle.categories[status]
    if to not in REOPENED_AS:
        raise Invalid("bad-value", f"a task cannot be reopened as {status}", "give todo or backlog")
    if condition_is_met(ctx.ledger, task) is False:
        message = f"{task.id} would be skipped at once, as it runs only when {task.when}"
        raise Refused("condition", message, "clear its `when` first, or reopen the task that it tests")
    groups = filter(None, map(ctx.ledger.get, filter(None, (task.mission, task.phase))))
    checked = [group for group in groups if planning_need(ctx.ledger, group) == "check"]
    task = move(ctx, task, statuses.TODO if to is Category.IN_PROGRESS else status, ctx.entry(Reopened(), note))
    if to is Category.IN_PROGRESS:
        task = move(ctx, task, status, ctx.entry(Claimed()), leases.claim_for(ctx, ctx.actor))
    _reopen_skipped(ctx, task)
    _reopen_ticket(ctx, task)
    waiting = indexes.dependants(ctx.ledger, task.key)
    notes = [f"Waiting for it again: {listed(waiting)}."] if waiting else []
    # This counts as an iteration, like adding a task. Otherwise a planner could loop for ever.
    for group in checked:
        notes += record_breakdown(ctx, group, "check", 1)
    if restored:
        notes.append(f"Back from the archive with it: {listed(restored)}.")
    if not task.is_todo:
        return ctx.outcome(f"Reopened {task.id}.", task, notes=notes)
    blocker = first_blocker(ctx.ledger, task, Purpose.START)
    return ctx.outcome(f"Reopened {task.id}; it {blocker.text if blocker else 'is ready'}.", task, notes=notes)


def _reopen_ticket(ctx: Context, task: Task) -> None:
    ticket = ctx.ledger.records.get(ctx.ledger.key(task.ticket)) if task.ticket else None
    if isinstance(ticket, Ticket) and (ticket.is_open or ticket.is_done) and not ctx.ledger.is_broken(ticket):
        ctx.set_status(ticket, statuses.IN_PROGRESS, {}, ctx.entry(Reopened(along_with=task.id), by=SYSTEM))


def _reopen_skipped(ctx: Context, reopened: Task) -> None:
    """Reopen the tasks that were skipped because of this one's outcome, since it may end differently now."""
    tested = [reopened]
    for cause in tested:
        for task in conditional_on(ctx.ledger, cause.key):
            last = task.last(Skipped) if outcome_of(task) == "skipped" else None
            if last and last.by == SYSTEM and not ctx.ledger.is_broken(task):
                entry = ctx.entry(Reopened(along_with=cause.id), by=SYSTEM)
                tested.append(ctx.set_status(task, statuses.TODO, {"outcome": None}, entry))
