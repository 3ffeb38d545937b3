"""Unread changes: what others did to a record since the caller last saw it, and the writes that must wait for that.

A record is read in passages: each value is one, and each note in its history. The caller's receipt for the record
has a digest of every passage as it was shown. So a hand edit is noticed like any other change.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from collab.format import events
from collab.format.fields import Field, FieldTable
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Memory, Task
from collab.format.record import CLAIM_FIELDS, Record
from collab.format.values import word
from collab.model.ledger import Change, Ledger
from collab.model.run_failures import merge_cause
from collab.rules.containers import last_task_of
from collab.rules.context import Context
from collab.rules.roles import CLIENT_NAMES, actor_named

Receipt = Mapping[str, str]
"""The digest of each passage that was read, under its name; and of single lines of passages that are long."""
ReceiptOf = Callable[[Record], Receipt]

UNREAD = "unread"
"""The code of the refusal."""

_OPENED = "history"
"""In a receipt: how many lines the history had when the record was last shown. Missing if it never was."""
_IN_PART = "~"
"""Before the digest of a value of which only a part was shown."""
_CUSTOM = "field."
_LINE_WIDTH = 300
_LONG = 1000
"""Of a value with more characters, each line gets a receipt, so that the new lines can be shown without the rest."""

_SET_BY_VERBS = ("status", *CLAIM_FIELDS, "returns_to", "approved_by", "outcome", "review", "merge_into", "phases")
"""These change as work goes on, and have gates of their own."""
_BOOKKEEPING = (events.Created, events.Replanned, events.Imported, events.Forced, events.Replaced)
"""Events whose notes are not addressed to anybody."""
_COMMENT_EVENTS = (
    events.Commented,
    events.Edited,
    events.Declined,
    events.Reopened,
    events.Authorised,
    events.Moved,
    events.Released,
    events.Left,
    events.Resumed,
)
"""Events with which a person's note counts as a comment."""
_ENDINGS = (
    *(
        events.Completed,
        events.Submitted,
        events.Tested,
        events.Approved,
        events.Declined,
        events.Answered,
        events.Planned,
        events.Iterated,
    ),
    *(
        events.Released,
        events.Left,
        events.Cancelled,
        events.Skipped,
        events.Authorised,
        events.Rejected,
        events.Advanced,
        events.Promoted,
        events.Merged,
    ),
)
"""Events with which the caller finishes, judges or gives up a record."""
DECISIONS = (events.Authorised, events.Rejected)
"""Events with which a person settles a request for approval."""


def digest(text: str) -> str:
    """It stands for what a person saw when they approve, so nobody must be able to find two texts that share one."""
    import hashlib

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


class Passage(NamedTuple):
    """A value of a record, or a note in its history."""

    name: str
    label: str
    text: str
    """A list has one item on each line."""
    is_unset: bool = False
    is_prose: bool = False
    """Text or a list, of which a replacement can drop a part."""
    entry: Entry | None = None

    @property
    def digest(self) -> str:
        return "" if self.is_unset else digest(self.text)

    @property
    def lines(self) -> list[str]:
        """The smallest stretches that count as read or unread."""
        lines = map(str.strip, self.text.split("\n"))
        return [line[at : at + _LINE_WIDTH] for line in lines for at in range(0, len(line), _LINE_WIDTH)]

    def receipt_name(self, line: str) -> str:
        return digest(f"{self.name} {line}")

    def unread_lines(self, receipt: Receipt) -> list[str]:
        return [line for line in self.lines if self.receipt_name(line) not in receipt]


class Unread(NamedTuple):
    """A passage that stands in the way of a write. `why` completes the sentence `TASK-001 ...`."""

    record: Record
    passage: Passage
    why: str


# What there is to read


@lru_cache(maxsize=32)  # One call asks several times.
def values_of(record: Record) -> Mapping[str, Passage]:
    texts = {name: getattr(record, name) for name in ("description", *record.parts)}
    texts["criteria"] = "\n".join(each.text for each in record.criteria)
    found = [Passage("title", "title", record.title, is_prose=isinstance(record, Memory))]  # That is its first line.
    found += [Passage(name, name, text, is_unset=not text, is_prose=True) for name, text in texts.items()]
    for known, unset in _fields_of(record.table):
        value = getattr(record, known.name)
        found.append(unset if value == known.default else _field(known, value))
    found += [Passage(_CUSTOM + digest(word(key)), key, text, not text) for key, text in record.fields.items()]
    return {each.name: each for each in found}


@cache
def _fields_of(table: FieldTable) -> list[tuple[Field, Passage]]:
    """The fields that can be read, each with its passage for a record that does not set it."""
    fields = (known for known in table.by_name.values() if known.name not in _SET_BY_VERBS)
    return [(known, _field(known, known.default)) for known in fields]


def _field(known: Field, value: Any) -> Passage:
    if known.codec.many:
        return Passage(known.name, known.key, "\n".join(value), is_unset=not value, is_prose=True)
    text = "" if value is None else value if isinstance(value, str) else known.codec.write(value)
    return Passage(known.name, known.key, text, is_unset=value == known.default)


def notes_for(record: Record, reader: str) -> list[Passage]:
    """What others have written in the history, oldest first."""
    return [
        Passage("note." + digest(f"{entry.at.timestamp()} {entry.by} {entry.note}"), "note", entry.note, entry=entry)
        for entry in record.history
        if entry.note and entry.by != reader and not isinstance(entry, _BOOKKEEPING)
    ]


# What is unread


def was_opened(receipt: Receipt) -> bool:
    return _OPENED in receipt


def unread_notes(record: Record, reader: str, receipt: Receipt) -> list[Passage]:
    return [note for note in notes_for(record, reader) if note.name not in receipt]


def is_persons_comment(ledger: Ledger, entry: Entry) -> bool:
    """A person who works from a terminal need not be listed, so the comment of an unknown name counts too."""
    if entry.by == SYSTEM or not isinstance(entry, _COMMENT_EVENTS) or merge_cause(entry):
        return False
    author = actor_named(ledger, entry.by)
    if author.base in ledger.agents:
        return author.is_person
    return isinstance(entry, events.Commented) and author.base[1:] not in CLIENT_NAMES


def unread_comments(ledger: Ledger, record: Record, reader: str, receipt: Receipt) -> list[Passage]:
    """People's, oldest first."""
    notes = unread_notes(record, reader, receipt)
    return [note for note in notes if note.entry and is_persons_comment(ledger, note.entry)]


def _digest_read(value: Passage, receipt: Receipt) -> str | None:
    """None if the caller has never read the value. One that was unset when it read the record has no entry."""
    return receipt.get(value.name, "" if was_opened(receipt) else None)


def editor_of(record: Record, value: Passage, receipt: Receipt) -> str | None:
    """Who last edited the value since the record was shown, if the history says."""
    label = "fields" if value.name.startswith(_CUSTOM) else value.label
    lines_read = int(count) if (count := receipt.get(_OPENED, "")).isdecimal() else 0
    return next((entry.by for entry in reversed(record.history[lines_read:]) if label in edited_labels(entry)), None)


def edited_labels(entry: Entry) -> Sequence[str]:
    """The labels of the values that were changed with this history line."""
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
    """Since the caller read it. If it never has: whether the last edit on record is somebody else's."""
    read = _digest_read(value, receipt)
    if read is None:
        return editor_of(record, value, receipt) not in (None, reader)
    return read.removeprefix(_IN_PART) != value.digest


# Marking as read


def receipt_for_whole(passage: Passage) -> dict[str, str]:
    if passage.entry:
        return {passage.name: ""}
    lines = passage.lines if len(passage.text) > _LONG else ()
    return {passage.name: passage.digest} | dict.fromkeys(map(passage.receipt_name, lines), "")


def receipt_for_lines(passage: Passage, shown: Sequence[str], receipt: Receipt) -> dict[str, str]:
    """What showing some of a passage's lines adds. It is read once its last unread line has been shown."""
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
    """What showing the record adds to the receipt. If it was cut, `shown` gives the lines that were left of each."""
    values = values_of(record)
    added = {_OPENED: str(len(record.history))}
    # An unset value is shown by leaving it out, where the reply has the beginning of the record.
    from_the_top = shown is None or bool(shown(values["title"]))
    if from_the_top:
        added |= {name: "" for name in receipt if name.startswith(_CUSTOM) and name not in values}
    for passage in (*values.values(), *unread_notes(record, reader, receipt)):
        if passage.is_unset:
            added |= {passage.name: ""} if from_the_top and passage.name in receipt else {}
        elif shown is None:
            added |= receipt_for_whole(passage)
        elif passage.entry or receipt.get(passage.name) != passage.digest:
            added |= receipt_for_lines(passage, shown(passage), receipt)
    return {name: value for name, value in added.items() if receipt.get(name) != value}


def receipt_for_write(ctx: Context, change: Change, receipt: Receipt) -> dict[str, str]:
    """The caller knows what it has written itself. Adding to a list tells it nothing of the list's other changes."""
    before, after = change
    if after is None:
        return {}
    if before is None:
        return receipt_for_record(after, ctx.actor.name, receipt)
    added: dict[str, str] = {}
    for old, new in _differences(before, after):
        if _is_replaced(ctx, before, old) or _digest_read(old, receipt) == old.digest:
            added |= receipt_for_whole(new)
    return added


# The guard


def changes_of(ctx: Context) -> list[Change]:
    """Each record that the caller's operation has changed, as it was before and as it is now."""
    changes: dict[str, Change] = {}
    for step in ctx.ledger.steps[ctx.upkeep_steps :]:
        earlier = changes.get(step.record.key, step)
        changes[step.record.key] = Change(earlier.before, step.after)
    return list(changes.values())


def must_read_first(ctx: Context, changes: Iterable[Change], receipt_of: ReceiptOf) -> list[Unread]:
    """What the caller must read before it may make these changes."""
    found: list[Unread] = []
    checked: set[str] = set()
    for before, after in changes:
        if before is None:
            continue
        for record in _records_left(ctx, before, after):
            if record.key not in checked:
                checked.add(record.key)
                comments = unread_comments(ctx.ledger, record, ctx.actor.name, receipt_of(record))
                found += [Unread(record, note, "has a comment that you have not read") for note in comments]
        if after and (before.key in ctx.replaced or _ticks_criteria(before, after)):
            found += _stale_values(ctx, before, after, receipt_of(before))
    return found


def _records_left(ctx: Context, before: Record, after: Record | None) -> list[Record]:
    """The record, if the caller ends its part in it; and with a task's finish, what that was the last task of."""
    if not _ends_part_in(ctx, before, after):
        return []
    if not (isinstance(before, Task) and _finishes(ctx, before, after)):
        return [before]
    # As the call found them, since it may have finished them by now.
    wholes = (ctx.ledger.base.records.get(whole.key) for whole in last_task_of(ctx.ledger, before))
    return [before, *(whole for whole in wholes if whole and not whole.finished)]


def _finishes(ctx: Context, before: Task, after: Record | None) -> bool:
    """Whether the task is gone or finished, or is a step nearer to that by a submission or a verdict."""
    if after is None or after.finished:
        return True
    return not own_events(ctx, before, after).isdisjoint((events.Submitted, events.Tested, events.Approved))


def own_events(ctx: Context, before: Record, after: Record) -> set[type[Entry]]:
    """Those of the caller's new history lines. It can sign a decision on a request with another person's name."""
    new = after.history[len(before.history) :]
    return {type(entry) for entry in new if entry.by == ctx.actor.name or isinstance(entry, DECISIONS)}


def _ends_part_in(ctx: Context, before: Record, after: Record | None) -> bool:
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
            continue  # It was left out of the reply, and has not changed since. There is no rest that could be lost.
        # A caller that never read the value is not working from an old one. It may still drop what another wrote.
        drops_lines = old.is_prose and not set(old.lines).issubset(new.lines)
        if read is not None or (drops_lines and has_changed(before, old, ctx.actor.name, receipt)):
            stale[old.name] = old
    criteria = values_of(before)["criteria"]
    # `all` or a number would tick a criterion that the caller has not seen.
    if (
        _ticks_criteria(before, after)
        and was_opened(receipt)
        and has_changed(before, criteria, ctx.actor.name, receipt)
    ):
        stale[criteria.name] = criteria
    for value in stale.values():
        if not has_changed(before, value, ctx.actor.name, receipt):
            yield Unread(before, value, "has a value of which you were shown only a part")
        elif _digest_read(value, receipt) is None:
            yield Unread(before, value, "has a change that you have not read")
        else:
            yield Unread(before, value, "has changed since you read it")


def _is_single_value(record: Record, value: Passage) -> bool:
    """Whether it is a field such as the priority, which a reply shows whole or not at all."""
    return value.name in record.table.by_name and not value.is_prose


def _ticks_criteria(before: Record, after: Record) -> bool:
    met = {text for text, done in after.criteria if done}
    return bool(met) and any(text in met for text, done in before.criteria if not done)


def _is_replaced(ctx: Context, record: Record, value: Passage) -> bool:
    return ("fields" if value.name.startswith(_CUSTOM) else value.name) in ctx.replaced.get(record.key, ())


def _differences(before: Record, after: Record) -> Iterator[tuple[Passage, Passage]]:
    old, new = values_of(before), values_of(after)
    for name, value in {**old, **new}.items():
        if old.get(name) != new.get(name):
            unset = value._replace(text="", is_unset=True)  # For a custom field that only one of the two has.
            yield old.get(name, unset), new.get(name, unset)
