"""Taking work, and giving it back."""

from collab.errors import Refused
from collab.format import statuses
from collab.format.events import Claimed, Commented, Edited, Left, Postponed, Released, Reserved, Started
from collab.format.history import Entry
from collab.format.kinds import Question, Task
from collab.format.record import Record
from collab.model.phrases import counted
from collab.rules import leases
from collab.rules.blockers import Purpose, first_blocker, refuse_unless_forced
from collab.rules.context import Context, Outcome
from collab.rules.eligibility import work_on
from collab.rules.leases import is_holder
from collab.rules.overlap import others_tasks, overlaps
from collab.rules.roles import check_name, unknown_name_notes
from collab.rules.transitions import move


def claim(
    ctx: Context,
    id: str,
    *,
    reserve: bool = False,
    lease: int | None = None,
    force: bool = False,
    note: str = "",
) -> Outcome:
    """Take a ready task and start it, or with `reserve` only hold it until a second claim starts it.

    A review, a question, or a mission or phase that needs planning is taken the same way.
    `lease` is in seconds. If the caller already holds the record, its lease is renewed.
    """
    record = ctx.writable(id)
    work, mine = work_on(ctx, record), is_holder(ctx, record)
    if mine and lease is None and record.lease:
        lease = record.lease.seconds
    claim_values = leases.claim_for(ctx, ctx.actor, lease)
    if mine and (not record.is_reserved or reserve):
        has_new_note = note.strip() and not ctx.has_just_said(record, note)
        record = ctx.change(record, claim_values, *([ctx.entry(Commented(), note)] if has_new_note else []))
        return ctx.outcome(f"{ctx.actor.name} already holds {record.id}.", record, work=work)
    if not isinstance(record, Task) or record.is_in_review:
        if forced := refuse_unless_forced(ctx, record, Purpose.CHANGE, force):
            record = ctx.change(record, leases.UNCLAIMED, *forced)
        if blocker := first_blocker(ctx, record, Purpose.CLAIM):
            raise blocker.refusal(record)
        record = ctx.change(record, claim_values, ctx.entry(leases.TAKING_EVENTS[work](), note))
        return ctx.outcome(f"{ctx.actor.name} is {leases.TAKING_EVENTS[work].word} {record.id}.", record, work=work)

    notes = [*_takeover_notes(ctx, record), *_overlap_notes(ctx, record)]
    entry: Entry
    if reserve:
        status, entry = statuses.CLAIMED, ctx.entry(Reserved(), note)
        notes.append("Claim it again to start it.")
    else:
        status, entry = statuses.IN_PROGRESS, ctx.entry(Started() if mine else Claimed(), note)
    task = move(ctx, record, status, entry, claim_values, force=force)
    return ctx.outcome(f"{ctx.actor.name} {entry.action} {task.id}.", task, notes=notes, work=work)


def _takeover_notes(ctx: Context, task: Task) -> list[str]:
    if task.holder or (expiry := leases.last_expiry(task)) is None:
        return []
    name, branch = expiry.holder, expiry.branch
    worktree = ctx.env.worktree_of(branch) if branch else None
    where = (f" on branch {branch}" if branch else "") + (f", in {worktree}" if worktree else "")
    return [f"The lease of {name} ran out. Look at its notes and its unfinished work{where}."]


def _overlap_notes(ctx: Context, task: Task) -> list[str]:
    found = overlaps(task, others_tasks(ctx))[:5]
    return [f"{other.holder} is working on {path[:120]} too, for {other.id}." for other, path in found]


def release(
    ctx: Context,
    id: str,
    *,
    note: str = "",
    next_steps: str = "",
    to: str | None = None,
    force: bool = False,
    tried: bool = True,
) -> Outcome:
    """Give back a record that the caller holds. The note and the next steps reach the next holder, who is `to` if
    given.

    A question is then addressed to `to`. With `tried` false, as after a rate limit, no attempt is counted.
    """
    record = ctx.writable(id)
    note = handover_text(note, next_steps)
    recipient = check_name(to) if to else None
    is_building = isinstance(record, Task) and not record.is_in_review
    event: type[Released | Postponed | Left] = Left
    if is_building:
        event = Released if tried else Postponed
    entry = ctx.entry(event(to=recipient or ""), note)
    if not is_holder(ctx, record) and ctx.repeats(record, event, note=note):
        return ctx.outcome(f"{record.id} was already released.", record)
    if not _is_taken(ctx, record):
        raise Refused("not-held", f"nobody holds {record.id}", "`comment` leaves a note on it")
    if recipient:
        ctx.replaced.setdefault(record.key, set()).update(("assigned_to", "to", "role"))
    if isinstance(record, Task) and is_building:
        record = move(ctx, record, statuses.TODO, entry, _passed_to(ctx, record, recipient), force=force)
    else:
        forced = refuse_unless_forced(ctx, record, Purpose.CHANGE, force)
        record = ctx.change(record, leases.UNCLAIMED | _readdressed(record, recipient), *forced, entry)
    if recipient is None:
        notes = ["It may come back to you, unless `to` names another."] if isinstance(record, Question) else []
        return ctx.outcome(f"{ctx.actor.name} released {record.id}.", record, notes=notes)
    notes = unknown_name_notes(ctx.ledger, recipient)
    return ctx.outcome(f"{ctx.actor.name} released {record.id} to {recipient}.", record, notes=notes)


def _is_taken(ctx: Context, record: Record) -> bool:
    """Whether there is a claim to release. An expired one counts for its holder, until another takes the task."""
    if record.holder or record.is_begun:
        return True
    expiry = leases.last_expiry(record) if record.is_todo else None
    return expiry is not None and expiry.holder == ctx.actor.name


def _passed_to(ctx: Context, task: Task, recipient: str | None) -> dict[str, str]:
    """Return the values that pass the task to `recipient`, who must qualify unless the caller is its assignee."""
    if recipient is None:
        return {}
    blocker = first_blocker(ctx, task, Purpose.QUALIFY, ctx.named(recipient))
    if blocker and not ctx.actor.answers_to(task.assigned_to):
        raise Refused(blocker.reason.code, f"{task.id} {blocker.text}, so not for {recipient}", "name someone else")
    return {"returns_to": recipient} | ({"assigned_to": recipient} if task.assigned_to else {})


def _readdressed(record: Record, recipient: str | None) -> dict[str, str | None]:
    if recipient is None:
        return {}
    if not isinstance(record, Question):
        message = f"the work on {record.id} goes by role, and cannot be passed to {recipient}"
        raise Refused("no-recipient", message, "release it without a recipient")
    return {"to": recipient, "role": None}


def handover_text(summary: str, next_steps: str) -> str:
    return f"{summary.strip()}\nNext steps: {next_steps.strip()}".strip() if next_steps.strip() else summary


def renew(ctx: Context) -> Outcome:
    """Renew the caller's leases now."""
    leases.renew(ctx, elapsed=0)
    held = leases.held(ctx)
    return ctx.outcome(f"Renewed {counted(len(held), 'lease')}.", *held)


def require_merge(ctx: Context, id: str, *, into: str, branch: str = "") -> Outcome:
    """Make a held task wait, once finished and approved, until its `branch` is merged `into` another."""
    task = ctx.writable_as(Task, id)
    if not is_holder(ctx, task):
        raise Refused("not-held", f"{ctx.actor.name} does not hold {task.id}", "claim it first")
    values = {"merge_into": into} | ({"claimed_in": f"{ctx.env.clone} {branch}"} if branch else {})
    # The change needs a history line, or a stale copy would look like an edit. A claim in the same write will do.
    saved = ctx.ledger.base.records.get(task.key)
    gained = task.history[len(saved.history) :] if saved else task.history
    is_logged = task.merge_into == into or any(isinstance(entry, (Claimed, Started)) for entry in gained)
    log = [] if is_logged else [ctx.entry(Edited(fields=("merge into",)))]
    return ctx.outcome(f"{task.id} will be merged into {into}.", ctx.change(task, values, *log))
