"""Delaying a merge when a person has commented on the task.

No rule can interpret a comment, so the task goes back to its author. That uses up no attempt and no round of review. If
the author changes no code, the task keeps the verdicts that it had.
"""

from itertools import takewhile

from collab.api.unread import Reader
from collab.format import statuses
from collab.format.events import Approved, Authorised, Declined, Submitted, Tested
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Task
from collab.format.record import Record
from collab.format.statuses import Category
from collab.model import indexes
from collab.model.phrases import listed
from collab.model.run_failures import held_code
from collab.rules import review_stages, unread
from collab.rules.containers import containers_ending_with
from collab.rules.context import Context
from collab.rules.roles import may_be_person
from collab.rules.transitions import move
from collab.store.integration_branch import INTEGRATION
from collab.store.location import Location


def unread_comments(ctx: Context, task: Task, location: Location) -> list[tuple[Record, Entry]]:
    """People's comments since the task was last handed in, on the task or on a group that its merge would finish.

    Nobody can hand in work while a comment is unread, so earlier comments have been acted on.
    """
    task = ctx.ledger.find_as(Task, task.key)
    ledger, history = ctx.ledger, task.history
    index = max((index for index, entry in enumerate(history) if _hands_in(ctx, entry)), default=None)
    if index is None:
        return []
    handed_in = history[index]
    later = (entry for entry in history[index + 1 :] if unread.is_by_person(ledger, task, entry))
    found: list[tuple[Record, Entry]] = [(task, entry) for entry in later]
    reader = Reader(location, handed_in.by)
    for group in containers_ending_with(ledger, task):
        # Times are whole seconds, or typed by hand, so the read receipts decide what came first.
        notes = [] if group.finished else unread.unread_notes(group, handed_in.by, reader.receipt_of(group))
        found += [(group, note.entry) for note in notes if note.entry]
    found = [(record, entry) for record, entry in found if _delays_merge(ctx, entry)]
    return found + [(task, entry) for entry in _requirement_edits(ctx, task)]


def _requirement_edits(ctx: Context, task: Task) -> list[Entry]:
    """People's edits to the description or criteria since the task's last verdict. They count as comments."""
    since = takewhile(lambda entry: not isinstance(entry, (Submitted, Tested, Approved)), reversed(task.history))
    fields = {"description"} if all(each.done for each in task.criteria) else {"description", "criteria"}
    edits = (entry for entry in since if fields & set(unread.edited_labels(entry)))
    return [entry for entry in edits if unread.is_by_person(ctx.ledger, task, entry)]


def _hands_in(ctx: Context, entry: Entry) -> bool:
    """Whether the entry is a submission or a bot's verdict, which shows that an agent has read the comments."""
    if isinstance(entry, (Tested, Approved)):
        return entry.by != SYSTEM and not may_be_person(ctx.ledger, entry.by)
    return isinstance(entry, Submitted)


def _delays_merge(ctx: Context, entry: Entry) -> bool:
    is_go_ahead = isinstance(entry, (Authorised, Tested, Approved))
    return bool(entry.note) and not is_go_ahead and unread.is_persons_comment(ctx.ledger, entry)


def send_back(ctx: Context, task: Task, comments: list[tuple[Record, Entry]], code: str) -> str:
    """Return the task to its author, and return the reason. `code` is the hash of the files on its branch."""
    who = listed(list(dict.fromkeys(entry.by for _, entry in comments)))
    where = listed(list(dict.fromkeys(record.id for record, _ in comments)))
    why = f"{who} commented on or edited {where} before the merge."
    note = f"{why} Do what that asks, and `ask` if the work must wait. If nothing must change, call `done` again."
    move(
        ctx, task, statuses.TODO, ctx.entry(Declined(held_code=code), note), {"returns_to": review_stages.author(task)}
    )
    return why


def resubmitted(ctx: Context) -> list[tuple[Task, str]]:
    """The tasks that await a verdict which they had before their merge was delayed, each with its code hash then."""
    found = []
    for task in indexes.tasks_in(ctx.ledger, Category.REVIEW):
        if task.merge_into != INTEGRATION or task.holder or review_stages.reports_failure(task):
            continue
        if (code := held_code(task)) and _verdict_to_keep(ctx, task):
            found.append((task, code))
    return found


def keep_verdicts(ctx: Context, task: Task) -> None:
    """Repeat the previous round's verdicts on a resubmitted task whose code has not changed."""
    if not any(now.key == task.key and now.history == task.history for now, _ in resubmitted(ctx)):
        return
    task = ctx.ledger.find_as(Task, task.key)
    while earlier := _verdict_to_keep(ctx, task):
        task = ctx.change(task, {}, ctx.entry(type(earlier)(is_repeated=True)))


def _verdict_to_keep(ctx: Context, task: Task) -> Tested | Approved | None:
    """The previous round's verdict of the kind that the task now waits for, if there was one."""
    waiting = review_stages.stage(ctx.ledger, task)
    if waiting not in ("test", "review") or ctx.ledger.is_broken(task):
        return None
    # A hand-typed line can make Collab an author, and an author's verdict does not count.
    if review_stages.is_author(ctx.ledger, task, SYSTEM):
        return None
    verdict = Tested if waiting == "test" else Approved
    end = max(index for index, entry in enumerate(task.history) if isinstance(entry, Declined))
    for entry in reversed(task.history[:end]):
        if isinstance(entry, Submitted):
            break
        if isinstance(entry, verdict) and not review_stages.is_author(ctx.ledger, task, entry.by):
            return entry
    return None
