"""Asking and answering questions, asking for help, and broadcasting to everyone."""

from typing import Any

from collab.errors import Refused
from collab.format import statuses
from collab.format.events import Answered, Asked, Broadcast, Waiting
from collab.format.kinds import Mission, Question, Task
from collab.format.values import word
from collab.model import indexes
from collab.model.phrases import listed, required, title_and_description
from collab.operations.tasks.adding import add
from collab.operations.upkeep import steps
from collab.operations.upkeep.cancellations import late_question_entry
from collab.rules.arguments import id_of
from collab.rules.blockers import Purpose, first_blocker, qualified_bots
from collab.rules.context import Context, Outcome
from collab.rules.leases import UNCLAIMED, held, is_holder, only_held
from collab.rules.roles import check_name, known_roles, unknown_name_notes
from collab.rules.transitions import move

_ANYONE = ("anyone", "anybody", "everyone", "everybody", "all")

_open_by_title = indexes.Index(Question, lambda _, each: () if each.finished else (each.title,))
_subtasks_by_title = indexes.Index(Task, lambda _, task: (task.title,) if task.parent and not task.finished else ())


def ask(ctx: Context, text: str, *, task: str | None = None, to: str | None = None, blocking: bool = False) -> Outcome:
    """Ask an agent, a role, or whoever answers. A `blocking` question parks the task and frees the asker.

    The task, which is the one that the asker holds unless named, returns to the asker with the answer.
    """
    values: dict[str, Any] = {
        **title_and_description(required(text, "question")),
        "blocking": blocking,
        **_addressee(ctx, to),
    }
    about = ctx.writable(task) if task else None
    for earlier in _open_by_title(ctx.ledger, values["title"]):
        # A retry may name no task, although the first call has already parked the one that the asker held.
        same_task = earlier.about == (about and about.id) or (blocking and not about and not held(ctx))
        same = all(getattr(earlier, name) == value for name, value in values.items())
        if same and same_task and earlier.created and earlier.created.by == ctx.actor.name:
            return ctx.outcome(f"You have already asked that, as {earlier.id}.", earlier)
    if blocking:
        about = about or only_held(ctx, "task")
        if about.finished or not about.lifecycle.holdable:
            why = f"is already {about.status}" if about.finished else f"is a {about.kind}, which cannot wait"
            raise Refused("cannot-wait", f"{about.id} {why}", "ask without blocking")
    question, notes = ctx.create(Question, values | {"about": about and about.id}), []
    if about and blocking:
        notes.append(_set_aside(ctx, about.key, Waiting(question=question.id), question.title))
    elif about:
        ctx.change(about, {}, ctx.entry(Asked(question=question.id), question.title))
        if about.is_cancelled:
            question = ctx.change(question, {}, late_question_entry(ctx, about))
    notes += unknown_name_notes(ctx.ledger, question.to)
    bots = [bot.name for bot in qualified_bots(ctx, question)]
    waits_for = question.to if question.to and not ctx.is_gone(question.to) else listed(bots) or "a person"
    return ctx.outcome(f"Asked {question.id}; it waits for {waits_for}.", question, notes=notes)


def ask_help(
    ctx: Context,
    text: str,
    *,
    task: str | None = None,
    capability: str | None = None,
    to: str | None = None,
    priority: str | int | None = None,
) -> Outcome:
    """Make a subtask for a capability, an agent or a role. The task waits for it, and then returns to the asker."""
    values = title_and_description(required(text, "request"))
    if not task and not held(ctx):
        # This may be a retry, whose first call has already parked the task.
        for earlier in _subtasks_by_title(ctx.ledger, values["title"]):
            if earlier.created and earlier.created.by == ctx.actor.name:
                task = earlier.parent
    parent = ctx.writable_as(Task, task or only_held(ctx, "task").key)
    whom = _addressee(ctx, to)
    routing = {"capability": capability, "assigned_to": whom["to"], "role": whom["role"]}
    subtask = add(ctx, [{**values, **routing, "parent": parent.id, "priority": priority or parent.priority}]).records[0]
    last = parent.last(Waiting)
    if last and last.subtask == subtask.id and not is_holder(ctx, parent):
        return ctx.outcome(f"You have already asked for that, with {subtask.id}.", subtask)
    notes = [_set_aside(ctx, parent.key, Waiting(subtask=subtask.id), subtask.title)]
    if capability and not to and not any(word(capability) in bot.capabilities for bot in ctx.bots):
        notes.append(f"No listed bot has the capability {word(capability)}, so it waits in the owner's inbox.")
    return ctx.outcome(f"Asked for help with {subtask.id}.", subtask, notes=notes)


def _set_aside(ctx: Context, key: str, waiting: Waiting, note: str) -> str:
    """Park a record until an answer or a subtask is ready, ending any claim. Returns what to tell the caller."""
    record, entry = ctx.writable(key), ctx.entry(waiting, note)
    if (other := first_blocker(ctx, record, Purpose.CHANGE)) and not ctx.actor.is_person:
        raise other.refusal(record)
    if isinstance(record, Task) and record.holder and not record.is_in_review:
        move(ctx, record, statuses.TODO, entry, {"returns_to": record.holder}, force=bool(other))
        if other:
            return f"{record.id} is parked until then, and goes back to {record.holder}."
        return f"{record.id} is parked until then, and comes back to you. Take other work with `next`."
    ctx.change(record, UNCLAIMED, entry)
    return f"{record.id} is parked until then."


def answer(ctx: Context, id: str | None, text: str) -> Outcome:
    """Answer a question; with no `id`, the one that the caller holds.

    The asker hears of it in its next reply, and gets back a task that was parked.
    """
    id = id or only_held(ctx, "question", lambda each: isinstance(each, Question)).key
    question, text = ctx.writable_as(Question, id_of(Question, id)), required(text, "answer")
    if question.finished:
        if ctx.repeats(question, Answered) and question.answer == text:
            return ctx.outcome(f"{question.id} is already answered.", question)
        raise Refused("finished", f"{question.id} is already {question.status}", "`comment` adds to it")
    if blocker := first_blocker(ctx, question, Purpose.ANSWER):
        raise blocker.refusal(question)
    question = ctx.set_status(question, statuses.ANSWERED, {"answer": text}, ctx.entry(Answered()))
    steps.apply_consequences(ctx)
    about, notes = ctx.ledger.get(question.about) if question.about else None, []
    if about and about.holder and question.blocking:
        notes.append(f"{about.id} is back with {about.holder}.")
    elif isinstance(about, Mission) and about.is_paused:
        notes.append(f"{about.id} stays paused until `collab mission resume {about.id}`.")
    return ctx.outcome(f"Answered {question.id}.", question, notes=notes)


def broadcast(ctx: Context, text: str) -> Outcome:
    """Send a message that everyone gets once, with their next reply."""
    text = required(text, "message")
    if not ctx.is_retry(ctx.last_word(ctx.ledger.events), Broadcast, note=text):
        ctx.ledger.log(ctx.entry(Broadcast(), text))
    return ctx.outcome("Everyone will be told.")


def _addressee(ctx: Context, to: str | None) -> dict[str, str | None]:
    """Read `to` as an agent's name or a role, and return it as field values. A listed agent wins over a role."""
    name = check_name(to) if to else None
    if name and name not in ctx.ledger.agents:
        given = word(name[1:])
        if given in _ANYONE:
            name = None
        elif given in known_roles(ctx.ledger):
            return {"to": None, "role": given}
    return {"to": name, "role": None}
