"""Unread changes: what others did to a record since the caller last saw it, and which writes that stops.

A record is divided into passages: one for each value, and one for each note in its history. For each record the caller
has a receipt, which holds a digest of every passage as it was shown. Comparing digests detects a hand edit like any
other change.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from collab.format import events
from collab.format.fields import Field, FieldTable
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Memory, Task, Ticket
from collab.format.record import CLAIM_FIELDS, Record
from collab.format.values import word
from collab.model import indexes
from collab.model.ledger import Change, Ledger
from collab.model.run_failures import merge_cause
from collab.rules.containers import containers_ending_with
from collab.rules.context import Context
from collab.rules.roles import may_be_person

Receipt = Mapping[str, str]
"""Maps the name of each passage that was read to its digest. A long passage also has an entry for each of its lines."""
ReceiptOf = Callable[[Record], Receipt]

UNREAD = "unread"
"""The error code of a write that is refused because of unread changes."""

_HISTORY_LENGTH = "history"
"""The receipt's key for the length of the history when the record was last shown. It is absent until then."""
_IN_PART = "~"
"""The prefix of a digest in a receipt if only part of the value was shown."""
_CUSTOM = "field."
_TICK = "tick."
_LINE_WIDTH = 300
_LONG_VALUE_LENGTH = 1000
"""A longer value gets a receipt entry for each line, so that new lines can be shown without the rest."""

_SET_BY_VERBS = ("status", *CLAIM_FIELDS, "returns_to", "approved_by", "outcome", "phases")
"""These fields are not passages. `edit` cannot set them, except for the status, which has a check of its own."""
_BOOKKEEPING = (events.Created, events.Replanned, events.Imported, events.Forced, events.Replaced)
"""Events whose notes are not addressed to anybody."""
_NOT_COMMENTS = (
    *_BOOKKEEPING,
    # The note reports finished work, and asks for nothing.
    events.Submitted,
    events.Completed,
    events.Merged,
    # The note repeats a question, which is for whoever must answer it.
    events.Asked,
    # Collab writes the note, even when a person's name is on the line.
    events.Postponed,
    events.Overruled,
)
"""A person's note counts as a comment with any event but these."""
_BY_WORKERS = (events.Claimed, events.Reserved, events.Started, events.Waiting, events.Released, events.Left)
"""Events of whoever does the work. An unlisted name on one of these is taken for a bot's."""
_ENDINGS = (
    events.Completed,
    events.Submitted,
    events.Tested,
    events.Approved,
    events.Declined,
    events.Answered,
    events.Planned,
    events.Iterated,
    events.Released,
    events.Left,
    events.Cancelled,
    events.Skipped,
    events.Authorised,
    events.Rejected,
    events.Advanced,
    events.Promoted,
    events.Merged,
)
"""Events with which the caller finishes, reviews or gives up a record."""
DECISIONS = (events.Authorised, events.Rejected)
"""Events with which a person settles a request for approval."""


def digest(text: str) -> str:
    """Hash the text. Approvals rely on the hash to prove what a person saw, so it must resist collisions."""
    import hashlib

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


class Passage(NamedTuple):
    """A value of a record, or a note in its history."""

    name: str
    label: str
    text: str
    """The value as text. A list has one item on each line."""
    is_unset: bool = False
    is_prose: bool = False
    """Whether it is free text or a list, so that overwriting it can drop a part."""
    entry: Entry | None = None

    @property
    def digest(self) -> str:
        return "" if self.is_unset else digest(self.text)

    @property
    def lines(self) -> list[str]:
        """The text in the smallest pieces that count as read or unread. Long lines are cut into several."""
        lines = map(str.strip, self.text.split("\n"))
        return [line[at : at + _LINE_WIDTH] for line in lines for at in range(0, len(line), _LINE_WIDTH)]

    def receipt_name(self, line: str) -> str:
        return digest(f"{self.name} {line}")

    def unread_lines(self, receipt: Receipt) -> list[str]:
        return [line for line in self.lines if self.receipt_name(line) not in receipt]


class Unread(NamedTuple):
    """A passage that the caller must read before a write. `why` completes the sentence `TASK-001 ...`."""

    record: Record
    passage: Passage
    why: str


# What there is to read


@lru_cache(maxsize=32)  # One call asks several times.
def values_of(record: Record) -> Mapping[str, Passage]:
    """Return a passage for each of the record's values, by name."""
    texts = {name: getattr(record, name) for name in ("description", *record.parts)}
    texts["criteria"] = "\n".join(each.text for each in record.criteria)
    # A memory's title is the first line of its text.
    found = [Passage("title", "title", record.title, is_prose=isinstance(record, Memory))]
    found += [Passage(name, name, text, is_unset=not text, is_prose=True) for name, text in texts.items()]
    for known, unset in _fields_of(record.table):
        value = getattr(record, known.name)
        found.append(unset if value == known.default else _field(known, value))
    found += [Passage(_CUSTOM + digest(word(key)), key, text, not text) for key, text in record.fields.items()]
    return {each.name: each for each in found}


@cache
def _fields_of(table: FieldTable) -> list[tuple[Field, Passage]]:
    """Return the fields that are passages, each with the passage of a record that does not set it."""
    fields = (known for known in table.by_name.values() if known.name not in _SET_BY_VERBS)
    return [(known, _field(known, known.default)) for known in fields]


def _field(known: Field, value: Any) -> Passage:
    if known.codec.many:
        return Passage(known.name, known.key, "\n".join(value), is_unset=not value, is_prose=True)
    if value is None:
        text = ""
    elif isinstance(value, str):
        text = value
    else:
        text = known.codec.write(value)
    return Passage(known.name, known.key, text, is_unset=value == known.default)


def _status_of(record: Record) -> Passage:
    return Passage("status", "status", record.status)


def _ticks_of(record: Record) -> list[Passage]:
    """Return a passage for each criterion's tick. It is unset if the criterion is not ticked."""
    return [
        Passage(_TICK + digest(text), "criteria", f"[{'x' if done else ' '}] {text}", is_unset=not done)
        for text, done in record.criteria
    ]


def notes_for(record: Record, reader: str) -> list[Passage]:
    """Return the notes that anybody but `reader` has written in the history, oldest first."""
    return [
        Passage("note." + digest(f"{entry.at.timestamp()} {entry.by} {entry.note}"), "note", entry.note, entry=entry)
        for entry in record.history
        if entry.note and entry.by != reader and not isinstance(entry, _BOOKKEEPING)
    ]


# What is unread


def was_opened(receipt: Receipt) -> bool:
    return _HISTORY_LENGTH in receipt


def unread_notes(record: Record, reader: str, receipt: Receipt) -> list[Passage]:
    return [note for note in notes_for(record, reader) if note.name not in receipt]


def is_persons_comment(ledger: Ledger, entry: Entry) -> bool:
    """Whether a person wrote the entry as a comment. An unknown name counts, as people need not be listed."""
    if entry.by == SYSTEM or isinstance(entry, _NOT_COMMENTS) or merge_cause(entry):
        return False
    if isinstance(entry, events.Blocked) and entry.without_reason:
        return False
    if isinstance(entry, _BY_WORKERS) and entry.by not in ledger.agents:
        return False
    return may_be_person(ledger, entry.by)


def is_by_person(ledger: Ledger, record: Record, entry: Entry) -> bool:
    """Whether a person wrote this line of the record. Its latest worker is taken for a bot if it is unlisted."""
    if not may_be_person(ledger, entry.by):
        return False
    work = record.last(events.Claimed, events.Reserved, events.Started, events.Submitted)
    return entry.by in ledger.agents or work is None or work.by != entry.by


def unread_comments(ledger: Ledger, record: Record, reader: str, receipt: Receipt) -> list[Passage]:
    """Return the comments by people that the reader has not read, oldest first."""
    notes = unread_notes(record, reader, receipt)
    return [note for note in notes if note.entry and is_persons_comment(ledger, note.entry)]


def _digest_read(value: Passage, receipt: Receipt) -> str | None:
    """Return the value's digest as the caller last read it: None if it never did, empty if it was unset then."""
    return receipt.get(value.name, "" if was_opened(receipt) else None)


def editor_of(record: Record, value: Passage, receipt: Receipt) -> str | None:
    """Return who last edited the value since the record was shown, if the history says."""
    label = "fields" if value.name.startswith(_CUSTOM) else value.label
    lines_read = int(count) if (count := receipt.get(_HISTORY_LENGTH, "")).isdecimal() else 0
    return next((entry.by for entry in reversed(record.history[lines_read:]) if label in edited_labels(entry)), None)


def edited_labels(entry: Entry) -> Sequence[str]:
    """Return the labels of the values that this history line changed."""
    match entry:
        case events.Edited():
            return entry.fields
        case events.Replaced():
            return ("title", "description")
        case events.Released() if entry.to:
            return ("assigned to",)
        case events.Declined() if entry.action_items:
            return ("criteria",)
    return ()


def has_changed(record: Record, value: Passage, reader: str, receipt: Receipt) -> bool:
    """Whether the value has changed since the reader saw it.

    A value that the reader never saw counts as changed if somebody else made the last edit to it.
    """
    read = _digest_read(value, receipt)
    if read is None:
        return editor_of(record, value, receipt) not in (None, reader)
    return read.removeprefix(_IN_PART) != value.digest


def removed_ticks(record: Record, receipt: Receipt) -> list[Passage]:
    """Return the ticks that were there when the caller read the record, and that somebody has removed since."""
    return [tick for tick in _ticks_of(record) if tick.is_unset and receipt.get(tick.name)]


# Marking as read


def receipt_for_progress(record: Record) -> dict[str, str]:
    """Return the receipt entries for the record's status and its ticks."""
    return {each.name: each.digest for each in (_status_of(record), *_ticks_of(record))}


def receipt_for_whole(passage: Passage) -> dict[str, str]:
    if passage.entry:
        return {passage.name: ""}
    lines = passage.lines if len(passage.text) > _LONG_VALUE_LENGTH else ()
    return {passage.name: passage.digest} | dict.fromkeys(map(passage.receipt_name, lines), "")


def receipt_for_lines(passage: Passage, shown: Sequence[str], receipt: Receipt) -> dict[str, str]:
    """Return the receipt entries for showing some lines of a passage. If none stay unread, all of it is read."""
    wanted = passage.unread_lines(receipt) or passage.lines
    if set(wanted).issubset(shown):
        return receipt_for_whole(passage)
    added = dict.fromkeys(map(passage.receipt_name, shown), "")
    if not passage.entry and _digest_read(passage, receipt) is None:
        added[passage.name] = _IN_PART + passage.digest
    return added


def receipt_for_record(
    record: Record, reader: str, receipt: Receipt, shown: Callable[[Passage], Sequence[str]] | None = None
) -> dict[str, str]:
    """Return the receipt entries for showing the record. If the reply was cut, `shown` gives the lines it kept."""
    values = values_of(record)
    added = {_HISTORY_LENGTH: str(len(record.history))}
    # A reply shows that a value is unset by omitting it. That counts only if the reply has the start of the record.
    from_the_top = shown is None or bool(shown(values["title"]))
    if from_the_top:
        added |= {name: "" for name in receipt if name.startswith(_CUSTOM) and name not in values}
        added["status"] = _status_of(record).digest
    if shown is None or shown(values["criteria"]) == values["criteria"].lines:
        added |= {tick.name: tick.digest for tick in _ticks_of(record) if not tick.is_unset or tick.name in receipt}
    for passage in (*values.values(), *unread_notes(record, reader, receipt)):
        if passage.is_unset:
            added |= {passage.name: ""} if from_the_top and passage.name in receipt else {}
        elif shown is None:
            added |= receipt_for_whole(passage)
        elif passage.entry or receipt.get(passage.name) != passage.digest:
            added |= receipt_for_lines(passage, shown(passage), receipt)
    return {name: value for name, value in added.items() if receipt.get(name) != value}


def receipt_for_write(ctx: Context, change: Change, receipt: Receipt) -> dict[str, str]:
    """Return the receipt entries for the values that the caller wrote itself.

    Adding to a list does not count as reading the list, because others may have changed it too.
    """
    before, after = change
    if after is None:
        return {}
    if before is None:
        return receipt_for_record(after, ctx.actor.name, receipt)
    added: dict[str, str] = {}
    if (before.status, before.criteria) != (after.status, after.criteria):
        added = dict(receipt_for_progress(after).items() - receipt_for_progress(before).items())
    for old, new in _differences(before, after):
        if _is_replaced(ctx, before, old) or _digest_read(old, receipt) == old.digest:
            added |= receipt_for_whole(new)
    return added


# Which writes must wait


def changes_of(ctx: Context) -> list[Change]:
    """Return each record that the caller's operation has changed, as it was before and as it is now."""
    changes: dict[str, Change] = {}
    for step in ctx.ledger.steps[ctx.upkeep_steps :]:
        earlier = changes.get(step.record.key, step)
        changes[step.record.key] = Change(earlier.before, step.after)
    return list(changes.values())


def must_read_first(ctx: Context, changes: Iterable[Change], receipt_of: ReceiptOf) -> list[Unread]:
    """Return the passages that the caller must read before it may make these changes."""
    found: list[Unread] = []
    checked: set[str] = set()
    for before, after in changes:
        if before is None:
            continue
        overrules = after is not None and _overrules_status(ctx, before, after, receipt_of)
        if overrules:
            found.append(Unread(before, _status_of(before), "has changed since you read it"))
        for record in _records_given_up(ctx, before, after) or ([before] if overrules else []):
            if record.key not in checked:
                checked.add(record.key)
                comments = unread_comments(ctx.ledger, record, ctx.actor.name, receipt_of(record))
                found += [Unread(record, note, "has a comment that you have not read") for note in comments]
        if after and (before.key in ctx.replaced or _changes_ticks(before, after)):
            found += _stale_values(ctx, before, after, receipt_of(before))
        if after is None and before.key in ctx.deleted:
            found += _texts_deleted_unread(ctx, before, receipt_of(before))
    return found


def _texts_deleted_unread(ctx: Context, record: Record, receipt: Receipt) -> Iterator[Unread]:
    """Yield the texts and lists of a deleted record that somebody has changed since the caller read it."""
    if not was_opened(receipt):
        return
    for value in values_of(record).values():
        if value.is_prose and not value.is_unset and has_changed(record, value, ctx.actor.name, receipt):
            yield Unread(record, value, "has changed since you read it")


def _overrules_status(ctx: Context, before: Record, after: Record, receipt_of: ReceiptOf) -> bool:
    """Whether an edit replaces the status of a record that was finished, blocked or parked since the caller read it."""
    status = _status_of(before)
    if after.status == before.status or not _is_replaced(ctx, before, status):
        return False
    if not (before.finished or before.is_blocked or before.is_in_backlog):
        return False
    if ctx.actor.is_person:  # People unblock and reopen bots' work from lists, which do not count as reading.
        stop = before.last(events.Completed, events.Cancelled, events.Skipped, events.Blocked, events.Moved)
        if stop is None or stop.by == ctx.actor.name or not is_by_person(ctx.ledger, before, stop):
            return False
    return receipt_of(before).get(status.name) not in (None, status.digest)


def _records_given_up(ctx: Context, before: Record, after: Record | None) -> list[Record]:
    """Return the records on which the caller stops working with this change.

    That can be the record itself, the tasks that end with a ticket, and the containers of which a task is the last.
    """
    if not _stops_working_on(ctx, before, after):
        return []
    if isinstance(before, Ticket) and (after is None or after.finished):
        tasks = indexes.members(ctx.ledger.base, before.key)
        return [before, *(task for task in tasks if not task.finished and not task.holder)]
    if not (isinstance(before, Task) and _finishes(ctx, before, after)):
        return [before]
    # Take the containers as they were before the call, which may have finished them.
    ending = containers_ending_with(ctx.ledger, before, to_hand_in=True)
    containers = (ctx.ledger.base.records.get(container.key) for container in ending)
    return [before, *(container for container in containers if container and not container.finished)]


def _finishes(ctx: Context, before: Task, after: Record | None) -> bool:
    """Whether the change deletes or finishes the task, submits it, or passes one of its review stages."""
    if after is None or after.finished:
        return True
    return not own_events(ctx, before, after).isdisjoint((events.Submitted, events.Tested, events.Approved))


def own_events(ctx: Context, before: Record, after: Record) -> set[type[Entry]]:
    """Return the types of the history lines that the caller added.

    An approval or rejection always counts, because the caller can sign it with another person's name.
    """
    new = after.history[len(before.history) :]
    return {type(entry) for entry in new if entry.by == ctx.actor.name or isinstance(entry, DECISIONS)}


def _stops_working_on(ctx: Context, before: Record, after: Record | None) -> bool:
    if after is None:
        return before.key in ctx.deleted and not before.finished
    mine = own_events(ctx, before, after)
    return not mine.isdisjoint(_ENDINGS) or (events.Moved in mine and after.finished)


def _stale_values(ctx: Context, before: Record, after: Record, receipt: Receipt) -> Iterator[Unread]:
    stale: dict[str, Passage] = {}
    for old, new in _differences(before, after):
        read = _digest_read(old, receipt)
        if not _is_replaced(ctx, before, old) or read == old.digest:
            continue
        if read == _IN_PART + old.digest and _is_single_value(before, old):
            continue  # The reply omitted it, and it has not changed since, so overwriting it loses nothing.
        # A caller that never read the value is stopped only if it would drop lines that somebody else wrote.
        drops_lines = old.is_prose and not set(old.lines).issubset(new.lines)
        if read is not None or (drops_lines and has_changed(before, old, ctx.actor.name, receipt)):
            stale[old.name] = old
    criteria = values_of(before)["criteria"]
    # `all` or a number would tick or untick a criterion that the caller has not seen.
    if _changes_ticks(before, after) and was_opened(receipt) and has_changed(before, criteria, ctx.actor.name, receipt):
        stale[criteria.name] = criteria
    ticked = {tick.name for tick in _ticks_of(after) if not tick.is_unset}
    stale |= {tick.name: tick for tick in removed_ticks(before, receipt) if tick.name in ticked}
    for value in stale.values():
        if not has_changed(before, value, ctx.actor.name, receipt):
            yield Unread(before, value, "has a value of which you were shown only a part")
        elif _digest_read(value, receipt) is None:
            yield Unread(before, value, "has a change that you have not read")
        else:
            yield Unread(before, value, "has changed since you read it")


def _is_single_value(record: Record, value: Passage) -> bool:
    """Whether the value is a field such as the priority, which a reply shows whole or not at all."""
    return value.name in record.table.by_name and not value.is_prose


def _changes_ticks(before: Record, after: Record) -> bool:
    is_met = dict(after.criteria)
    return any(is_met.get(text, done) != done for text, done in before.criteria)


def _is_replaced(ctx: Context, record: Record, value: Passage) -> bool:
    return ("fields" if value.name.startswith(_CUSTOM) else value.name) in ctx.replaced.get(record.key, ())


def _differences(before: Record, after: Record) -> Iterator[tuple[Passage, Passage]]:
    old, new = values_of(before), values_of(after)
    for name, value in {**old, **new}.items():
        if old.get(name) != new.get(name):
            unset = value._replace(text="", is_unset=True)  # For a custom field that only one of the two has.
            yield old.get(name, unset), new.get(name, unset)
