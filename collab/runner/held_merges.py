"""A person's comment holds a merge. No rule reads prose, so the task goes back to its author, who can.

That costs no attempt and no round of review. If the author changes no code, the verdicts that the task had still count.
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
from collab.rules.containers import last_task_of
from collab.rules.context import Context
from collab.rules.transitions import move
from collab.store.integration_branch import INTEGRATION
from collab.store.location import Location


def unheard_comments(ctx: Context, task: Task, location: Location) -> list[tuple[Record, Entry]]:
    """People's comments since the task was last handed in: on itself, and on what its merge would end.

    Nobody can hand in work over an unread comment, so the earlier ones have been read and acted on.
    """
    ledger, history = ctx.ledger, task.history
    place = max((place for place, entry in enumerate(history) if _hands_in(ctx, entry)), default=None)
    if place is None:
        return []
    handed_in = history[place]
    found: list[tuple[Record, Entry]] = [(task, entry) for entry in history[place + 1 :]]
    reader = Reader(location, handed_in.by)
    for whole in last_task_of(ledger, task):
        # Times are whole seconds, or typed by hand, so the receipts decide what came first.
        notes = [] if whole.finished else unread.unread_notes(whole, handed_in.by, reader.receipt_of(whole))
        found += [(whole, note.entry) for note in notes if note.entry and note.entry.at >= handed_in.at]
    found = [(record, entry) for record, entry in found if _delays_merge(ctx, entry)]
    return found + [(task, entry) for entry in _new_demands(ctx, task)]


def _new_demands(ctx: Context, task: Task) -> list[Entry]:
    """A person's edits of what the task asks for, since its last verdict. They count as comments."""
    since = takewhile(lambda entry: not isinstance(entry, (Submitted, Tested, Approved)), reversed(task.history))
    demands = {"description"} if all(each.done for each in task.criteria) else {"description", "criteria"}
    return [entry for entry in since if demands & set(unread.edited_labels(entry)) and ctx.named(entry.by).is_person]


def _hands_in(ctx: Context, entry: Entry) -> bool:
    """A submission, or a bot's verdict. A person's verdict does not show that any agent has read a comment."""
    if isinstance(entry, (Tested, Approved)):
        return entry.by != SYSTEM and not ctx.named(entry.by).is_person
    return isinstance(entry, Submitted)


def _delays_merge(ctx: Context, entry: Entry) -> bool:
    return bool(entry.note) and not isinstance(entry, Authorised) and unread.is_persons_comment(ctx.ledger, entry)


def send_back(ctx: Context, task: Task, comments: list[tuple[Record, Entry]], code: str) -> str:
    """Give the task to its author, and return why. `code` identifies what its branch holds."""
    who = listed(list(dict.fromkeys(entry.by for _, entry in comments)))
    where = listed(list(dict.fromkeys(record.id for record, _ in comments)))
    why = f"{who} commented on or edited {where} before the merge."
    note = f"{why} Do what that asks, and `ask` if the work must wait. If nothing must change, call `done` again."
    move(
        ctx, task, statuses.TODO, ctx.entry(Declined(held_code=code), note), {"returns_to": review_stages.author(task)}
    )
    return why


def resubmitted(ctx: Context) -> list[tuple[Task, str]]:
    """The tasks that wait for a verdict which they had before a comment held their merge, each with its code then."""
    found = []
    for task in indexes.tasks_in(ctx.ledger, Category.REVIEW):
        if task.merge_into != INTEGRATION or task.holder or review_stages.reports_failure(task):
            continue
        if (code := held_code(task)) and _verdict_to_keep(ctx, task):
            found.append((task, code))
    return found


def keep_verdicts(ctx: Context, task: Task) -> None:
    """Repeat the verdicts of the round before, for one of `resubmitted` whose code has not changed."""
    if not any(now.key == task.key and now.history == task.history for now, _ in resubmitted(ctx)):
        return
    task = ctx.ledger.find_as(Task, task.key)
    while earlier := _verdict_to_keep(ctx, task):
        task = ctx.change(task, {}, ctx.entry(type(earlier)(is_repeated=True)))


def _verdict_to_keep(ctx: Context, task: Task) -> Tested | Approved | None:
    """The verdict that the task waits for, if it had that in the round which its last send-back ended."""
    waiting = review_stages.stage(ctx.ledger, task)
    if waiting not in ("test", "review") or ctx.ledger.is_broken(task):
        return None
    if review_stages.is_author(ctx.ledger, task, SYSTEM):  # By a line that was typed. Its verdict would then not count.
        return None
    verdict = Tested if waiting == "test" else Approved
    end = max(place for place, entry in enumerate(task.history) if isinstance(entry, Declined))
    for entry in reversed(task.history[:end]):
        if isinstance(entry, Submitted):
            break
        if isinstance(entry, verdict) and not review_stages.is_author(ctx.ledger, task, entry.by):
            return entry
    return None
