"""What the page can do. Each action is one operation of the library, run as whoever started the board."""

import json
from collections.abc import Callable
from contextlib import suppress
from inspect import signature
from typing import Any, get_origin

from collab.board.forms import criteria_from, values_from
from collab.errors import CollabError, Invalid, NotFound, Refused
from collab.format.kinds import Task
from collab.format.statuses import Category
from collab.operations.tasks import adding, editing, finishing, tickets
from collab.operations.team import agents, approvals, questions
from collab.operations.team.decision_receipts import require_version, version_of
from collab.project import Project
from collab.rules import review_stages
from collab.rules.context import Context, Outcome
from collab.rules.unread import UNREAD

Version = dict[str, str]
"""Digests of the parts of a record that the page showed, so that a later change to them is noticed."""


def add(ctx: Context, *, kind: str, values: dict[str, str]) -> Outcome:
    given = values_from(values)
    title = given.pop("title", "")
    return adding.add(ctx, [{"title": title, **given}]) if kind == "task" else tickets.ticket(ctx, kind, title, given)


def edit(ctx: Context, *, id: str, version: Version, values: dict[str, str], criteria: list[Any]) -> Outcome:
    """Edit a record. `version` covers only the changed fields, and `criteria` is ignored unless it is one of them."""
    record = require_version(ctx, id, version)
    rows = criteria_from(record, criteria) if "criteria" in version else {}
    return editing.edit(ctx, id, values_from(values), **rows)


def untie(ctx: Context, *, id: str, dependencies: str) -> Outcome:
    """Remove dependencies from a task."""
    return editing.edit(ctx, id, remove_depends_on=dependencies)


def move(
    ctx: Context, *, id: str, was: str, to: str, version: Version, holder: str = "", note: str = "", force: bool = False
) -> Outcome:
    """Give a record the status `to`, unless it has changed since the page showed it. Leaving review is a verdict."""
    record = ctx.writable(id)
    if record.status != was:
        raise Refused("clash", f"{record.id} has become {record.status} in the meantime", "look at it again")
    if record.holder not in (None, holder):
        raise Refused("clash", f"{record.holder} has taken {record.id} in the meantime", "look at it again")
    require_version(ctx, id, version)
    category = record.lifecycle.categories.get(to)
    if isinstance(record, Task) and record.is_in_review:
        is_verdict = category in (Category.DONE, Category.TODO, Category.IN_PROGRESS)
        is_withdrawn = category is Category.TODO and review_stages.is_author(ctx.ledger, record, ctx.actor.name)
        if is_verdict and not is_withdrawn:
            return finishing.review(ctx, id, approve=category is Category.DONE, note=note, force=force)
    return editing.edit(ctx, id, status=to, note=note, force=force)


def tick(ctx: Context, *, id: str, version: Version, number: int, done: bool) -> Outcome:
    require_version(ctx, id, version)
    return editing.edit(ctx, id, check=[number]) if done else editing.edit(ctx, id, uncheck=[number])


def approve(ctx: Context, *, id: str, version: Version, note: str = "") -> Outcome:
    return approvals.approve(ctx, require_version(ctx, id, version).id, note=note)


def withdraw(ctx: Context, *, id: str, note: str = "") -> Outcome:
    return approvals.approve(ctx, id, note=note, withdraw=True)


def review(ctx: Context, *, id: str, version: Version, passed: bool, note: str = "", force: bool = False) -> Outcome:
    return finishing.review(ctx, require_version(ctx, id, version).id, approve=passed, note=note, force=force)


def reject(ctx: Context, *, id: str, version: Version, note: str = "") -> Outcome:
    return approvals.reject(ctx, require_version(ctx, id, version).id, note=note)


def answer(ctx: Context, *, id: str, version: Version, note: str) -> Outcome:
    return questions.answer(ctx, require_version(ctx, id, version).id, note)


def comment(ctx: Context, *, id: str, note: str) -> Outcome:
    return editing.comment(ctx, id, note)


def promote(ctx: Context, *, id: str, version: Version) -> Outcome:
    return tickets.promote(ctx, require_version(ctx, id, version).id)


def pause(ctx: Context) -> Outcome:
    return agents.pause(ctx)


def resume(ctx: Context) -> Outcome:
    return agents.resume(ctx)


ACTIONS: dict[str, Callable[..., Outcome]] = {
    each.__name__: each
    for each in (
        add,
        edit,
        untie,
        move,
        tick,
        approve,
        withdraw,
        review,
        reject,
        answer,
        comment,
        promote,
        pause,
        resume,
    )
}


def act(project: Project, verb: str, body: bytes) -> dict[str, Any]:
    """Run an action with the arguments in a JSON object. If `force` would lift a refusal, the refusal says so."""
    if verb not in ACTIONS:
        raise NotFound("no-action", f"the board has no action {verb[:40]!r}", f"it has {', '.join(ACTIONS)}")
    action = ACTIONS[verb]
    arguments = _arguments(action, body)
    try:
        return project.session.transact(lambda ctx: _run(ctx, action, arguments), verb, arguments.get("id", ""))
    except Refused as refusal:
        if refusal.code != UNREAD and "force" in signature(action).parameters:
            with suppress(CollabError):
                project.session.query(lambda ctx: action(ctx, **arguments | {"force": True}))
                refusal = _Forceable(refusal.code, refusal.message, refusal.hint)
        raise refusal from None


def _run(ctx: Context, action: Callable[..., Outcome], arguments: dict[str, Any]) -> dict[str, Any]:
    """Run the action. The answer has new digests for what it changed, so that the page stays up to date."""

    def present() -> Version:
        record = ctx.ledger.get(arguments["id"]) if "id" in arguments else None
        return version_of(ctx.ledger, record, ctx.actor.name) if record else {}

    before, outcome, after = present(), action(ctx, **arguments), present()
    return {
        "message": outcome.summary,
        "notes": outcome.notes,
        "id": outcome.record and outcome.record.id,
        "changed": {part: after.get(part) for part in before | after if before.get(part) != after.get(part)},
    }


class _Forceable(Refused):
    def to_json(self) -> dict[str, dict[str, str]]:
        return {"error": super().to_json()["error"] | {"override": "force"}}


def _arguments(action: Callable[..., Outcome], body: bytes) -> dict[str, Any]:
    expected = signature(action)
    try:
        arguments: dict[str, Any] = json.loads(body)
        expected.bind(None, **arguments)
    except (ValueError, TypeError, RecursionError) as error:
        raise Invalid("bad-request", f"the request cannot be read: {error}", "reload the page") from None
    for name, value in arguments.items():
        kind = expected.parameters[name].annotation
        texts = value.values() if isinstance(value, dict) else ()
        if type(value) is not (get_origin(kind) or kind) or not all(isinstance(each, str) for each in texts):
            raise Invalid("bad-request", f"{name} has the wrong type", "reload the page")
    return arguments
