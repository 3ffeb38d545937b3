"""The limits on edits and deletions, which keep them from bypassing an approval, a review or an assignment."""

from collections.abc import Mapping, Sequence
from typing import Any

from collab.errors import Refused
from collab.format.kinds import Memory, Mission, Question, Task, Ticket
from collab.format.record import CLAIM_FIELDS, Record
from collab.model.indexes import open_questions, prerequisites
from collab.model.inheritance import with_ancestors
from collab.model.ledger import Ledger
from collab.operations.team.approvals import require_own_shell
from collab.rules.blockers import Purpose, first_blocker
from collab.rules.context import Context
from collab.rules.eligibility import answer_among_fields
from collab.rules.group_blocks import awaits_verdict, group_blocks
from collab.rules.leases import is_holder
from collab.rules.review_stages import is_lower

_MANAGED = {
    **dict.fromkeys((*CLAIM_FIELDS, "returns_to"), "`claim` and `release` set it"),
    "approved_by": "a person runs `collab approve`",
    "outcome": "`done` sets it",
    "answer": "`answer` sets it",
    "phases": "`collab plan edit` changes them",
}
_ROUTING = ("assigned_to", "role", "capability", "work", "mission", "phase", "when")


def refuse_managed_fields(values: Mapping[str, Any]) -> None:
    for name in _MANAGED.keys() & values.keys():
        raise Refused("managed-field", f"{name.replace('_', ' ')} cannot be set directly", _MANAGED[name])


def check_edit(ctx: Context, before: Record, after: Record, changed: Sequence[str]) -> None:
    """Raise Refused unless the caller may make this change. `changed` names the values that differ."""
    if isinstance(after, Question) and "fields" in changed and answer_among_fields(after):
        refuse_managed_fields({"answer": None})
    if not ctx.actor.is_person:
        _check_bot_edit(ctx, before, after, changed)
    if isinstance(before, Task) and isinstance(after, Task):
        leaves_parent = "parent" in changed and before.parent and before.key in group_blocks(ctx.ledger).unapproved
        if leaves_parent or set(before.needs_approval) - set(after.needs_approval):
            require_own_shell(ctx, "lift the need for an approval")


def _check_bot_edit(ctx: Context, before: Record, after: Record, changed: Sequence[str]) -> None:
    """A bot may add a requirement but not remove one. A planner may also rework tasks that it does not hold."""
    planner = "plan" in ctx.actor.takes and isinstance(before, Task) and not is_holder(ctx, before)
    kept = {each.text for each in after.criteria}
    if not planner and any(not each.done and each.text not in kept for each in before.criteria):
        ctx.require_person(f"drop or reword criteria of {before.id} that are not met")
    if isinstance(before, Mission) and "max_iterations" in changed:
        ctx.require_person("change an iteration limit")
    if isinstance(before, Question) and {"blocking", "to", "role", "about"}.intersection(changed):
        ctx.require_person("change whom a question is for, or what waits for it")
    if isinstance(before, Question) and {"title", "description"}.intersection(changed) and not _is_creator(ctx, before):
        ctx.require_person("reword another's question")
    if isinstance(before, Task) and isinstance(after, Task):
        _check_gates(ctx, before, after, changed)
        if not planner and not _is_creator(ctx, before):
            _check_routing(ctx, before, changed)


def _check_gates(ctx: Context, before: Task, after: Task, changed: Sequence[str]) -> None:
    ledger = ctx.ledger
    if set(before.needs_approval) - set(after.needs_approval):
        ctx.require_person("remove the need for an approval")
    if is_lower(after.review, before.review):
        ctx.require_person("lower the need for a review")
    if "merge_into" in changed:
        ctx.require_person(f"say where {before.id} is merged")
    if "parent" in changed and before.parent and awaits_verdict(ledger, before):
        ctx.require_person(f"move {before.id} away from a parent that waits with it")
    if "parent" in changed and (cause := _wait_escaped_by_move(ledger, before, after)):
        ctx.require_person(f"move {before.id} away from a parent that waits for {cause.id}")
    if "when" in changed and before.key in group_blocks(ledger).unapproved:
        ctx.require_person(f"make {before.id}, which waits for an approval, conditional")
    for key in set(map(ledger.key, prerequisites(before))) - set(map(ledger.key, prerequisites(after))):
        if (other := ledger.get(key)) and awaits_verdict(ledger, other):
            ctx.require_person(f"drop the dependency on {other.id}, which waits for a verdict")


def _wait_escaped_by_move(ledger: Ledger, before: Task, after: Task) -> Record | None:
    """Return a verdict or an answer that the task waits for through its old parent, but not through its new one."""
    kept = set(with_ancestors(ledger, [ledger.key(after.parent)] if after.parent else []))
    for ancestor in map(ledger.find, with_ancestors(ledger, [before.key])[1:]):
        if isinstance(ancestor, Task) and not ancestor.finished and ancestor.key not in kept:
            questions = [each for each in open_questions(ledger, ancestor.key) if each.blocking]
            others = filter(None, map(ledger.get, prerequisites(ancestor)))
            for cause in (*questions, *(each for each in others if awaits_verdict(ledger, each))):
                return cause
    return None


def _check_routing(ctx: Context, task: Task, changed: Sequence[str]) -> None:
    """A bot may say who a task is for if nobody has yet, and may pass on its own assignment."""
    for_specialist = task.role or task.capability or task.work != "build"
    for name in (name for name in _ROUTING if name in changed):
        was_set = getattr(task, name) != getattr(Task, name)
        overrides_specialist = for_specialist and name in ("assigned_to", "role")
        own = name == "assigned_to" and ctx.actor.answers_to(task.assigned_to)
        if (was_set or overrides_specialist) and not own:
            ctx.require_person(f"change the {task.table.by_name[name].key} of {task.id}, unless a planner does")


def check_bot_deletion(ctx: Context, record: Record) -> None:
    """A bot cannot delete what waits for somebody's verdict or answer, nor a mission, plan or phase."""
    awaited = isinstance(record, Question) and not record.finished and (record.blocking or not _is_creator(ctx, record))
    if awaited or awaits_verdict(ctx.ledger, record) or not isinstance(record, Task | Ticket | Memory | Question):
        ctx.require_person(f"delete {record.id}")
    if not ctx.actor.is_person and (blocker := first_blocker(ctx, record, Purpose.SET_ASIDE)):
        raise blocker.refusal(record)


def _is_creator(ctx: Context, record: Record) -> bool:
    return record.created is not None and record.created.by == ctx.actor.name
