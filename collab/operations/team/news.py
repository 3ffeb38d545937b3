"""The news that an agent gets once, with its next reply: changes to its work, mentions, answers and broadcasts."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from collab.format import skim
from collab.format.events import (
    Answered,
    Broadcast,
    Cancelled,
    Claimed,
    Commented,
    Declined,
    Moved,
    Renumbered,
    Reserved,
)
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Question, Task
from collab.format.record import Record
from collab.format.statuses import Category
from collab.format.values import write_time
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import headline
from collab.rules import review_stages, unread
from collab.rules.containers import part_of, with_ancestors
from collab.rules.leases import TAKING_EVENTS
from collab.rules.mentions import is_mentioned, may_mention
from collab.rules.revoked_claims import overwritten_claims, revoked_claims
from collab.rules.unread import Passage, Receipt, ReceiptOf, digest

# What was delivered is local state, so without these limits a fresh clone would get all the news there ever was.
_MAX_ANSWER_AGE = timedelta(days=30)
_MAX_EVENT_AGE = timedelta(days=7)
_MAX_NOTES = 10
"""Only this many of the latest unread notes by bots on one record are news."""

# An answer that was typed by hand counts at once, before any write has set the status.
_answered = indexes.Index(
    Question, lambda _, each: (each.created.by,) if not each.is_cancelled and each.answer and each.created else ()
)
_asked = indexes.Index(Question, lambda _, each: (each.created.by,) if each.created else ())
_answered_about = indexes.Index(
    Question,
    lambda ledger, each: (ledger.key(each.about),) if each.about and not each.is_cancelled and each.answer else (),
    "about",
)


def _author_to_tell(_: Ledger, task: Task) -> tuple[str, ...]:
    """Return the author of a task in review if it has had a note since its submission."""
    has_news = any(entry.note for entry in review_stages.since_submission(task))
    return (review_stages.author(task) or "",) if has_news else ()


_noted_in_review = indexes.Index(Task, _author_to_tell, category=Category.REVIEW)


class News(NamedTuple):
    at: datetime
    token: str
    """Identifies the item across calls, so that it is delivered only once."""
    text: str
    record: Record | None = None
    note: Passage | None = None
    """The note of `record` that the text quotes."""
    also_as: str = ""
    """If the reply already contains this text, the item is left out."""


def news(
    ledger: Ledger, name: str, now: datetime, receipt_of: ReceiptOf, written: Iterable[str] = ()
) -> dict[str, News]:
    """Return the news for `name` by token, oldest first. `written` has the keys of the records it just changed."""
    held = indexes.held_by(ledger, name)
    changed = [ledger.records[key] for key in written if key in ledger.records]
    # The call that ends a claim is the last chance to tell the holder what is new around that work.
    work = [*held, *(each for each in changed if any(_is_taking(entry, name) for entry in each.history))]
    found = [*_answers_about_work(ledger, name, now, work), *_answers(ledger, name, now)]
    lost = list(_lost_claims(ledger, name, now))
    found += [*_events(ledger, name, now), *lost, *_mentions(ledger, name, now, receipt_of)]
    answered = (each for record in work for group in answered_questions(ledger, record) for each in group)
    found += _comments_on_questions(ledger, [*_asked(ledger, name), *answered], name, now, receipt_of)
    for task in _noted_in_review(ledger, name):
        found += _notes(ledger, task, name, receipt_of(task))
    for container in dict.fromkeys(container for record in work for container in part_of(ledger, record)):
        comments = unread.unread_comments(ledger, container, name, receipt_of(container))
        found += [_quoting(container, note) for note in comments[-_MAX_NOTES:]]
    for record in dict.fromkeys([*held, *changed]):
        receipt = receipt_of(record)
        if record.holder != name and (not unread.was_opened(receipt) or any(item.record is record for item in lost)):
            continue
        found += _notes(ledger, record, name, receipt)
        if record.holder == name or any(_is_taking(entry, name) for entry in record.history):
            found += _changes(record, name, now, receipt)
    return {item.token: item for item in sorted(found, key=lambda item: item.at)}


def is_fresh_answer(question: Question, now: datetime) -> bool:
    """Whether the answer is recent enough that the asker may not have been told yet."""
    if not question.created or not question.answer or question.is_cancelled:
        return False
    return _answer_for(question.created.by, question, now) is not None


def answered_questions(ledger: Ledger, record: Record) -> Iterator[list[Question]]:
    """Yield the answered questions about a record, then about its mission, phase, ticket and ancestors."""
    keys = {record.key: None}
    for task in with_ancestors(ledger, record):
        keys |= {ledger.key(ref): None for ref in (task.mission, task.phase, task.ticket, task.parent) if ref}
    return (_answered_about(ledger, key) for key in keys)


def comments_on_containers(ledger: Ledger, record: Record) -> Iterator[list[str]]:
    """Yield people's comments on each record that a task is part of, oldest first and worded as news."""
    for container in part_of(ledger, record):
        yield [
            _quoting(container, note).text for note in unread.unread_comments(ledger, container, reader="", receipt={})
        ]


def _answers(ledger: Ledger, name: str, now: datetime) -> Iterator[News]:
    return filter(None, (_answer_for(name, question, now) for question in _answered(ledger, name)))


def _answers_about_work(ledger: Ledger, name: str, now: datetime, held: Iterable[Record]) -> Iterator[News]:
    """Yield the answers to anybody's questions about the held work."""
    for record in held:
        for question in (each for group in answered_questions(ledger, record) for each in group):
            if item := _answer_for(name, question, now):
                yield item._replace(text=f"About {question.about}: {item.text}", also_as=f"Answer: {question.answer}\n")


def _answer_for(name: str, question: Question, now: datetime) -> News | None:
    answer = _answer(question)
    at = answer.at or now
    if answer.by == name or now - at >= _MAX_ANSWER_AGE:
        return None
    return News(at, answer.token, answer.text)


class _Answer(NamedTuple):
    """When and by whom a question was answered, as far as the record says, and the news of that."""

    at: datetime | None
    by: str
    token: str
    text: str


@lru_cache(maxsize=4096)  # A server asks with every reply.
def _answer(question: Question) -> _Answer:
    at = question.updated if question.finished else None
    by = SYSTEM
    if entry := question.last(Answered):
        at, by = entry.at, entry.by
    signed = f" by {by}" if by != SYSTEM else ""
    text = f'{question.id} ("{headline(question.title, 60)}") was answered{signed}: {question.answer}'
    return _Answer(at, by, f"{question.key}-{question.uid}-{digest(question.answer)}", text)


def _events(ledger: Ledger, name: str, now: datetime) -> Iterator[News]:
    if not any(skim.may_have_typed(each, Broadcast, Renumbered) for each in ledger.project_histories):
        return
    for entry in ledger.events:
        match entry:
            case Broadcast() if entry.by != name:
                text = f"{entry.by} to everyone: {entry.note}"
            case Renumbered() if entry.holder == name:
                text = f"A merge renumbered {entry.former_id} to {entry.new_id}."
            case _:
                continue
        if now - entry.at < _MAX_EVENT_AGE:
            yield News(entry.at, digest(entry.to_text()), text)


def _lost_claims(ledger: Ledger, name: str, now: datetime) -> Iterator[News]:
    for task in overwritten_claims(ledger, name):
        if task.lease and task.lease.until > now and not task.faults:
            text = f"{task.id} was set to {task.status} by hand, so you no longer hold it. Stop working on it."
            yield News(now, f"{task.key}-{digest(f'{task.status} {task.lease.until}')}", text, task)
    for each in revoked_claims(ledger, name):
        if each.is_recent(now):
            said = f' ("{headline(each.note, 200)}")' if each.note else ""
            token = f"{each.id}-{digest(each.forced.to_text())}"
            yield News(each.forced.at, token, f"{each.text}{said}. Stop working on it.", each.record)


def _notes(ledger: Ledger, record: Record, name: str, receipt: Receipt) -> Iterator[News]:
    """Yield the unread notes that others wrote since `name` took the record. It was shown the earlier ones then."""
    notes = unread.unread_notes(record, name, receipt)
    if not notes:
        return
    history = record.history
    taken = max((place for place, entry in enumerate(history) if _is_taking(entry, name)), default=None)
    since = set(history[taken or 0 :])
    notes = [note for note in notes if note.entry in since]
    latest = notes[-_MAX_NOTES:] if taken is not None or record.holder == name else []
    for note in notes:
        if note in latest or (note.entry and unread.is_persons_comment(ledger, note.entry)):
            yield _quoting(record, note)


def _comments_on_questions(
    ledger: Ledger, questions: Iterable[Question], name: str, now: datetime, receipt_of: ReceiptOf
) -> Iterator[News]:
    """Yield the comments on these questions: "which do you mean?", a correction of the answer, or why there is none."""
    earliest = write_time(now - _MAX_EVENT_AGE).encode()
    for question in questions:
        if question.finished and question.last_stamp < earliest:
            continue
        comments = [note for note in _notes_on(question, name) if _is_for_asker(ledger, note.entry)]
        receipt = receipt_of(question) if comments else {}
        yield from (_quoting(question, note) for note in comments[-_MAX_NOTES:] if note.name not in receipt)


@lru_cache(maxsize=4096)  # A server asks with every reply.
def _notes_on(question: Question, reader: str) -> tuple[Passage, ...]:
    return tuple(unread.notes_for(question, reader))


def _is_for_asker(ledger: Ledger, entry: Entry | None) -> bool:
    if entry is None or entry.by == SYSTEM:
        return False
    return isinstance(entry, (Commented, Cancelled, Moved)) or unread.is_persons_comment(ledger, entry)


def _is_taking(entry: Entry, name: str) -> bool:
    return entry.by == name and isinstance(entry, (Claimed, Reserved, *TAKING_EVENTS.values()))


def _mentions(ledger: Ledger, name: str, now: datetime, receipt_of: ReceiptOf) -> Iterator[News]:
    earliest = write_time(now - _MAX_EVENT_AGE).encode()
    for record in may_mention(ledger, name):
        if record.last_stamp < earliest:
            continue
        notes = [note for note in _mentioning(record, name) if note.entry and now - note.entry.at < _MAX_EVENT_AGE]
        receipt = receipt_of(record) if notes else {}
        yield from (_quoting(record, note) for note in notes if note.name not in receipt)


@lru_cache(maxsize=1024)
def _mentioning(record: Record, name: str) -> tuple[Passage, ...]:
    """Return the notes that mention `name`. Collab's own notes are left out, since they ask nothing of anybody."""
    notes = (note for note in unread.notes_for(record, name) if note.entry and note.entry.by != SYSTEM)
    return tuple(note for note in notes if is_mentioned(name, note.text))


def _quoting(record: Record, note: Passage) -> News:
    entry = note.entry
    assert entry
    verbs: dict[type[Entry], str] = {Commented: "commented on", Declined: "sent back"}
    did = verbs.get(type(entry), "left a note on")
    text = f"{entry.by} {did} {record.id}: {entry.note}"
    return News(entry.at, f"{record.uid}-{note.name}", text, record, note)


def _changes(record: Record, name: str, now: datetime, receipt: Receipt) -> Iterator[News]:
    """Yield news of the values that others changed. It names the values without quoting them, so they stay unread."""
    by_editor: dict[str | None, list[Passage]] = {}
    for value in (*unread.values_of(record).values(), *unread.removed_ticks(record, receipt)):
        if unread.has_changed(record, value, name, receipt):
            by_editor.setdefault(unread.editor_of(record, value, receipt), []).append(value)
    held = ", which you hold" if record.holder == name else ""
    for editor, values in by_editor.items():
        if editor:
            what = f"{editor} edited {record.id}{held}"
        elif held:
            what = f"{record.id}{held}, has changed"
        else:
            what = f"{record.id} has changed"
        labels = dict.fromkeys(value.label for value in values)
        text = f"{what}: {', '.join(labels)}. `show` has it as it is now."
        versions = " ".join(f"{value.name} {value.digest}" for value in values)
        yield News(now, f"{record.uid}-{digest(versions)}", text)
