"""Approving and rejecting tasks with sensitive actions, which only a person may do."""

from collab.errors import Refused
from collab.format import statuses
from collab.format.agents_table import Agent
from collab.format.events import Authorised, Cancelled, Postponed, Rejected, Sealed, Voided
from collab.format.history import SYSTEM
from collab.format.kinds import Task
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import listed
from collab.rules import reasons
from collab.rules.context import Context, Outcome
from collab.rules.group_blocks import approver, group_blocks, needing_approval, sealed_approval
from collab.rules.leases import holder_of
from collab.rules.reasons import Blocker
from collab.rules.roles import actor_named, check_name, is_known


def approvals(ctx: Context) -> list[Task]:
    """Return the tasks that wait for a person's approval."""
    return [task for task in needing_approval(ctx.ledger) if not task.finished and not approver(ctx.ledger, task)]


def approval_text(ledger: Ledger, task: Task) -> list[str]:
    """Return the lines that a person must see before approving, besides the title and the actions."""
    return [*_described(task), *approval_scope(ledger, task)]


def approval_scope(ledger: Ledger, task: Task) -> list[str]:
    """Return the lines for what an approval covers beyond the description: files, custom fields and open subtasks."""
    lines, family, seen = _files_and_fields(task), [task], {task.key}
    for parent in family:
        for subtask in indexes.subtasks(ledger, parent.key):
            if not (subtask.finished or subtask.needs_approval or subtask.key in seen):
                seen.add(subtask.key)
                family.append(subtask)
                lines.append(f"Subtask {subtask.id}: {_flat(subtask.title)}")
                lines += [f"  {line}" for line in (*_described(subtask), *_files_and_fields(subtask))]
    return lines


def _described(task: Task) -> list[str]:
    from collab.model.approval import covered

    return [*task.description.splitlines(), *(f"Criterion: {_flat(text)}" for text in covered(task).criteria)]


def _files_and_fields(task: Task) -> list[str]:
    stated = [("Files", ", ".join(task.files)), *task.fields.items()]
    return [f"{name}: {_flat(text)}" for name, text in stated if text]


def _flat(text: str) -> str:
    return text.replace("\n", " ")


def approve(ctx: Context, id: str, *, by: str | None = None, note: str = "", withdraw: bool = False) -> Outcome:
    """Approve a task with sensitive actions. A later change to what it asks for voids the approval.

    The caller must be a person. `by` names another person who decided, never a bot.
    `withdraw` takes an approval back: the task waits for a new one, and bots that work on it are stopped.
    """
    person, behalf = _signer(ctx, by)
    task = _task_to_decide(ctx, id)
    if withdraw:
        return _withdraw(ctx, task, person, behalf, note)
    if name := approver(ctx.ledger, task):
        return ctx.outcome(f"{name} has already approved {task.id}.", task)
    if person not in ctx.ledger.agents:  # An approval counts only from a listed person.
        ctx.ledger.put_agent(Agent(person, "human", ("owner",)))
    actions = ", ".join(task.needs_approval)
    sealed = {"approved_by": sealed_approval(person, task)}
    task = ctx.change(
        task, sealed, ctx.entry(Authorised(actions=task.needs_approval, on_behalf_of=behalf), note, by=person)
    )
    # Show the whole text, because an agent may have changed it since the person last looked.
    text = [f"  {line}" for line in approval_text(ctx.ledger, task)]
    return ctx.outcome(
        f"{person} approved {task.id}{_on_behalf(behalf)}, for {actions}: {task.title}", task, notes=text
    )


def _withdraw(ctx: Context, task: Task, person: str, behalf: str, note: str) -> Outcome:
    if not approver(ctx.ledger, task):
        return ctx.outcome(f"{task.id} is not approved; it already waits for approval.", task)
    ctx.change(task, {"approved_by": None}, ctx.entry(Voided(on_behalf_of=behalf), note, by=person))
    stopped = stop_unapproved_work(ctx, by=person, note=note)
    notes = [f"{each.returns_to} is told to stop working on {each.id}." for each in stopped]
    summary = f"{person} withdrew the approval of {task.id}{_on_behalf(behalf)}; it waits for approval again."
    return ctx.outcome(summary, ctx.ledger.find(task.key), notes=notes)


def stop_unapproved_work(ctx: Context, *, by: str = SYSTEM, note: str = "") -> list[Task]:
    """End the claims that bots took under an approval which no longer holds, and return those tasks.

    Each goes back to its bot once it is approved again. Work that is already in review stays there.
    """
    ledger, stopped = ctx.ledger, []
    if not any(task.last(Authorised, Sealed) for task in approvals(ctx)):
        return []
    for key, cause in group_blocks(ledger).unapproved.items():
        task = ledger.find_as(Task, key)
        if not task.holder or task.is_in_review or ledger.is_broken(task):
            continue
        if holder_of(ctx, task).is_person or not ledger.find(cause).last(Authorised, Sealed):
            continue
        reason = f"The approval of {cause} no longer holds. {note}".strip()
        forced = Blocker(reasons.HELD, task.holder).forced(ctx)._replace(by=by)
        values = {"returns_to": task.holder}
        stopped.append(ctx.set_status(task, statuses.TODO, values, forced, ctx.entry(Postponed(), reason, by=by)))
    return stopped


def reject(ctx: Context, id: str, *, by: str | None = None, note: str = "") -> Outcome:
    """Refuse a task's sensitive actions, approved or not. That cancels the task and its subtasks."""
    person, behalf = _signer(ctx, by)
    task = ctx.writable_as(Task, id)
    if task.is_cancelled and (last := task.last(Rejected, Cancelled)) and isinstance(last, Rejected):
        return ctx.outcome(f"{last.by} has already rejected {task.id}.", task)
    from collab.rules.links import stuck_task_notes
    from collab.rules.transitions import move

    entry = ctx.entry(Rejected(on_behalf_of=behalf), note, by=person)
    task = move(ctx, _task_to_decide(ctx, id), statuses.CANCELLED, entry, {"approved_by": None}, force=True)
    family = [task]
    for each in family:
        for subtask in indexes.subtasks(ctx.ledger, each.key):
            if not subtask.finished and not ctx.ledger.is_broken(subtask):
                cancelled = ctx.entry(Cancelled(along_with=task.id), by=person)
                family.append(move(ctx, subtask, statuses.CANCELLED, cancelled, force=True))
    notes = [f"Cancelled with it: {listed(family[1:])}."] if family[1:] else []
    notes += stuck_task_notes(ctx.ledger, family)
    return ctx.outcome(f"{person} rejected {task.id}; it is cancelled.", task, notes=notes)


def require_own_shell(ctx: Context, what: str) -> None:
    """Raise Refused if the call comes from an agent's shell, whichever name it gives."""
    shell = ctx.caller.shell_of
    if ctx.caller.agent_shell or (shell and not actor_named(ctx.ledger, shell).is_person):
        message = f"nobody can {what} from an agent's shell"
        raise Refused("agent-shell", message, "a person runs this in a terminal of their own")


def _signer(ctx: Context, by: str | None) -> tuple[str, str]:
    """Return who signs the decision, and on whose behalf. That is empty if the signer made the decision.

    The caller signs for somebody who is not listed, because listing a name would give it a person's powers.
    """
    require_own_shell(ctx, "approve or reject")
    name = check_name(by) if by else ctx.actor.name
    named = ctx.named(name)
    if not ctx.actor.is_person or (not named.is_person and is_known(ctx.ledger, named.base)):
        bot = named if ctx.actor.is_person else ctx.actor
        hint = "a person runs this; `collab agent register @NAME --type human` lists one"
        raise Refused("person-only", f"only a person can approve or reject, and {bot.name} is a bot", hint)
    return (name, "") if named.is_person else (ctx.actor.name, name[1:])


def _on_behalf(name: str) -> str:
    return f" on behalf of {name}" if name else ""


def _task_to_decide(ctx: Context, id: str) -> Task:
    task = ctx.writable_as(Task, id)
    if not task.needs_approval:
        above = group_blocks(ctx.ledger).unapproved.get(task.key)
        hint = f"it waits with {above}; decide on that" if above else "`collab approvals` shows those that do"
        raise Refused("no-approval-needed", f"{task.id} lists no sensitive action", hint)
    if task.finished:
        raise Refused("finished", f"{task.id} is already {task.status}", "`reopen` it first")
    return task
