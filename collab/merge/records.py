"""The three-way merge of one record."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, TypeVar, cast

from collab.format import events, statuses
from collab.format.body import Criterion
from collab.format.event_forms import StatusEvent
from collab.format.history import SYSTEM, Entry
from collab.format.ids import key_of
from collab.format.kinds import Task
from collab.format.record import Record
from collab.format.rewrite import spliced
from collab.format.scanner import scan
from collab.merge import status_and_claim
from collab.merge.context import Clash, MergeContext, Side
from collab.merge.histories import merge_histories
from collab.merge.record_parts import RecordParts, assemble
from collab.merge.sequences import merge_cleanly, merge_members, merge_value, numbered
from collab.merge.unmerged_text import entries_to_keep, find_unmerged_text
from collab.model.diff import entries_not_in

R = TypeVar("R", bound=Record)

_EVENTS_THAT_SET: dict[str, tuple[type[Entry], ...]] = {
    "criteria": (events.Completed, events.Submitted, events.Ticked),
    "actual_hours": (events.Completed, events.Submitted),
    "review": (events.Submitted,),
    "approved_by": (events.Authorised, events.Sealed, events.Voided, events.Rejected, events.Reopened),
    "answer": (events.Answered,),
    "depends_on": (events.Waiting,),
}
"""The events, besides `edited`, that can change a field. Also, `unlinked` can change any reference."""


def merge_record(
    base: R | None,
    ours: R,
    theirs: R,
    *,
    winner: Side | None = None,
    now: datetime | None = None,
) -> tuple[R, list[Clash]]:
    """Merge both sides' changes to one record, and return the result with the clashes.

    The result has our ID and our line ends. `base` is None if the sides have no common version. The options are
    those of `merge`.
    """
    context = MergeContext(winner, now or max(filter(None, (ours.updated, theirs.updated)), default=None))

    def normalised(record: R) -> R:
        record = ours.reread(record.raw.replace(b"\r\n", b"\n"), record.id)
        return spliced(record, {}, id=ours.id) if ours.id and record.id != ours.id else record

    old, sides = base and normalised(base), (normalised(ours), normalised(theirs))
    merged = combine(old, *sides, context)
    merged = with_unmerged_text(merged, find_unmerged_text(old.raw if old else b"", sides, merged.raw), context)
    if b"\r\n" in ours.raw:
        merged = merged.reread(merged.raw.replace(b"\n", b"\r\n"))
    return merged, context.clashes


def combine(base: R | None, ours: R, theirs: R, context: MergeContext) -> R:
    """Merge versions of a record that have one ID and LF line ends. The caller must then call `with_unmerged_text`."""
    if ours.raw == theirs.raw:
        return ours
    if base and base.raw in (ours.raw, theirs.raw):
        return theirs if ours.raw == base.raw else ours
    return cast(R, _Merge(base, ours, theirs, context).result())


def spliced_with_uid(record: R, values: dict[str, Any], log: Sequence[Entry]) -> R:
    """Like `spliced`, but a hand-typed record first gets its `created` line, so that it keeps its identity."""
    if log and not record.written_uid:
        log = [events.Created(uid=record.uid).signed(log[0].at, SYSTEM), *log]
    return spliced(record, values, log)


def with_unmerged_text(record: R, text: str, context: MergeContext) -> R:
    """Return the record with a history line that preserves `text`, if there is any."""
    return spliced_with_uid(record, {}, entries_to_keep(text, record.id, record.history, context)) if text else record


class _Merge:
    """One merge of a record that both sides have changed."""

    def __init__(self, base: Record | None, ours: Record, theirs: Record, context: MergeContext) -> None:
        self.context = context
        self.is_copy = base is None and ours.created == theirs.created
        """Whether the base lacks the record because one side copied it from the other later."""
        # All are read as our kind, which depends on the section that a record is in.
        self.base, self.ours, self.theirs = (
            RecordParts(each if type(each) is type(ours) else ours.reread(each.raw, each.id))
            for each in (base or ours.reread(b"###"), ours, theirs)
        )
        self.sides = self.base, self.ours, self.theirs
        self.own_lines = {
            self.ours: entries_not_in(ours.history, theirs.history),
            self.theirs: entries_not_in(theirs.history, ours.history),
        }
        """The history lines that only one side has."""
        self.new_lines = {
            side: entries_not_in(lines, self.base.record.history) for side, lines in self.own_lines.items()
        }
        """The history lines that only one side has, and that the base lacks too."""
        self.texts: dict[str, bytes] = {}
        self.values: dict[str, Any] = {}
        """Merged values, such as lists, that may differ from both sides. They are written into the result last."""
        self.notes: list[Entry] = []

    def result(self) -> Record:
        ours, theirs = self.ours, self.theirs
        status_winner, last = self._status_winner()
        for name in {**ours.texts, **theirs.texts}:
            if name != "history" and ours.text(name) == theirs.text(name):
                self.texts[name] = ours.text(name)
            elif name in status_and_claim.STATUS_AND_CLAIM_FIELDS:
                self.texts[name] = self._merge_status_field(name, status_winner)
            elif name != "history":
                self.texts[name] = self._merge_part(name)
        if "history" in ours.texts or "history" in theirs.texts:
            self.texts["history"] = merge_histories(self.base.history, ours.history, theirs.history, self.context, last)
        raw = assemble(self.sides, self.texts, merge_value(*(side.rest for side in self.sides)))
        record = spliced(ours.record.reread(raw), self.values)
        gates = self._enforce_gates(record, status_winner.record) if isinstance(record, Task) else {}
        return spliced_with_uid(record, gates, self.notes)

    def _other(self, side: RecordParts) -> RecordParts:
        return self.theirs if side is self.ours else self.ours

    def _new_lines_about(self, side: RecordParts, is_relevant: Callable[[Entry], bool]) -> list[Entry]:
        """Return the side's new history lines for which `is_relevant` is true."""
        return list(filter(is_relevant, self.new_lines[side]))

    def _side_ahead(self, is_relevant: Callable[[Entry], bool]) -> RecordParts | None:
        """Return the side that already has the other's changes on this subject and has made later ones, or None."""
        for side in (self.ours, self.theirs):
            other = self._other(side)
            if self._new_lines_about(side, is_relevant) and not self._new_lines_about(other, is_relevant):
                before, after = (list(filter(is_relevant, each.record.history)) for each in (self.base, other))
                if self.is_copy or entries_not_in(after, before):
                    return side
        return None

    def _settle_clash(
        self, label: str, show: Callable[[RecordParts], str], rank: Callable[[RecordParts], tuple[Any, ...]]
    ) -> RecordParts:
        """Pick the winner of a clash, and keep the loser's value in the history."""
        for side in (self.ours, self.theirs):
            lost, lines = show(self._other(side)), entries_not_in(self.own_lines[side], self.base.record.history)
            if any(isinstance(each, events.Overruled) and (each.field, each.note) == (label, lost) for each in lines):
                return side
        if self.context.winner:
            winner = self.ours if self.context.winner == "ours" else self.theirs
        else:
            winner = max(self.ours, self.theirs, key=lambda side: (*rank(side), show(side)))
        kept, lost = show(winner), show(self._other(winner))
        if kept != lost:
            self.notes.append(self.context.overrule(winner.record.id, label, kept, lost))
        return winner

    def _status_winner(self) -> tuple[RecordParts, Side | None]:
        """Return the side whose status and claim are kept, and the `last` argument for `merge_histories`.

        That argument is the winner's name if both sides have new status events, and otherwise None.
        """

        def is_status_event(entry: Entry) -> bool:
            return isinstance(entry, StatusEvent)

        def state(side: RecordParts) -> tuple[Any, ...]:
            return *status_and_claim.status_values(side.record), side.text("status") if side.record.faults else None

        def changed_status(side: RecordParts) -> bool:
            old, record, other_events = self.base.record, side.record, status_events[self._other(side)]
            still_holds = record.lease != old.lease and status_and_claim.was_renewed_before_expiry(record, other_events)
            only_claimed_again = other_events and status_and_claim.differs_only_in_lease_or_branch(old, record)
            return (
                bool(status_events[side]) or (state(side) != state(self.base) and not only_claimed_again) or still_holds
            )

        def rank(side: RecordParts) -> tuple[Any, ...]:
            by_hand = not status_events[side] and state(side) != state(self.base)
            return *status_and_claim.precedence(side.record, status_events[side], by_hand), side.record.claimed_in or ""

        def counted_events(side: RecordParts) -> list[Entry]:
            lines = self.new_lines[side]
            is_unchanged = state(side) == state(self.base) and side.record.lease == self.base.record.lease
            if is_unchanged and status_and_claim.were_overruled(lines):
                return []
            return list(filter(is_status_event, lines))

        status_events = {side: counted_events(side) for side in (self.ours, self.theirs)}
        if ahead := self._side_ahead(is_status_event):
            return ahead, None
        if not (changed_status(self.ours) and changed_status(self.theirs)):
            return (self.theirs if changed_status(self.theirs) else self.ours), None
        winner = self._settle_clash("status", lambda side: status_and_claim.describe(side.record), rank)
        if not all(status_events.values()):
            return winner, None
        return winner, "ours" if winner is self.ours else "theirs"

    def _merge_status_field(self, name: str, status_winner: RecordParts) -> bytes:
        ours, theirs = self.ours, self.theirs
        if ours.record.faults or theirs.record.faults:
            return merge_value(*(side.text(name) for side in (self.base, status_winner, self._other(status_winner))))
        if name == "lease" and status_and_claim.differs_only_in_lease_or_branch(ours.record, theirs.record):
            base_lease, our_lease, their_lease = (side.record.lease for side in self.sides)
            both_renewed = our_lease and their_lease and len({base_lease, our_lease, their_lease}) == 3
            if both_renewed:
                return max(ours, theirs, key=lambda side: side.value(name).until).text(name)
        elif ours.value(name) != theirs.value(name):
            return status_winner.text(name)
        return merge_value(*(side.text(name) for side in self.sides))

    def _claims_that_set_merge_into(self) -> set[Entry]:
        """Return the claims that may have set `merge into`, which `collab run` does without a line of its own."""
        histories = (side.record.history for side in self.sides if side.value("merge_into"))
        return {
            entry for history in histories for entry in history if isinstance(entry, (events.Claimed, events.Started))
        }

    def _merge_part(self, name: str) -> bytes:
        """Return the merged text of the title, a field or a part, by the first of the rules below that applies.

        For a list, the merged items go into `self.values`, and the text is that of the side to write them into.
        """
        ours, theirs = self.ours, self.theirs
        base_text, our_text, their_text = texts = [side.text(name) for side in self.sides]
        base_value, our_value, their_value = values = [side.value(name) for side in self.sides]
        label = ours.label(name)
        claims = self._claims_that_set_merge_into() if name == "merge_into" else ()

        def is_relevant(entry: Entry) -> bool:
            if isinstance(entry, events.Unlinked):
                return name in ours.record.table.references
            if isinstance(entry, events.Edited):
                return ("fields" if name.startswith("+") else label) in entry.fields
            return isinstance(entry, _EVENTS_THAT_SET.get(name, ())) or entry in claims

        def rank(side: RecordParts) -> tuple[Any, ...]:
            """The stricter gate wins, then a hand edit (which has no history line), then the later change."""
            lines = self._new_lines_about(side, is_relevant)
            return status_and_claim.strictness(name, side.value(name)), not lines, [entry.at for entry in lines[-1:]]

        # 1. A side wins if its history shows that it had the other's change, and then made another. That cannot
        # drop a new custom field, because an `edited` line does not say which custom field it is about.
        ahead = self._side_ahead(is_relevant)
        if ahead and (ahead.text(name) or base_text or not name.startswith("+")):
            return ahead.text(name)
        # 2. Only one side changed the text.
        if base_text in (our_text, their_text):
            return merge_value(*texts)
        declared_field = ours.record.table.by_name.get(name)
        both_are_readable = not any(item.expected for side in (ours, theirs) for item in side.items.get(name, ()))
        # 3. The sides changed different lines of a part, which is anything but the title and the fields.
        if name not in ours.fields + theirs.fields and name != "title" and (text := self._merge_by_lines(name, texts)):
            return text
        # 4. Criteria are merged one by one.
        if name == "criteria":
            self.values[name] = _merge_criteria(*values)
            return their_text if their_value == self.values[name] != our_value else our_text or their_text
        # 5. The sides differ only in how they spell the value, or one of them has only respelled it.
        if both_are_readable and our_value == their_value:
            return our_text
        if both_are_readable and base_value in (our_value, their_value):
            return their_text if our_value == base_value else our_text
        # 6. Two different values are a clash, unless they are lists, which are merged item by item.
        if not (both_are_readable and declared_field and declared_field.codec.many):
            return self._settle_clash(label, lambda side: side.value_as_text(name), rank).text(name)
        self.values[name] = _merge_list(*values, same=key_of if declared_field.codec.refers_to else str)
        return their_text if their_value == self.values[name] else our_text or their_text

    def _merge_by_lines(self, name: str, texts: list[bytes]) -> bytes | None:
        """Merge a part line by line. Return None if the changes overlap, or if the result would be read differently."""
        text = merge_cleanly(*texts)
        if text is None:
            return None
        found = scan(b"\n" + text, 0)
        alone = self.ours.record.reread(b"###\n\n" + text)
        if (
            found.starts
            or found.damage
            or found.unclosed
            or alone.field_lines
            or {*alone.spans} - {name, "description"}
        ):
            return None
        if name == "criteria" and alone.criteria != _merge_criteria(*(side.value(name) for side in self.sides)):
            return None
        return text

    def _enforce_gates(self, task: Task, status_winner: Record) -> dict[str, Any]:
        """Return the values to change so that a gate which one side set is not bypassed by the other side's work."""
        values: dict[str, Any] = {}
        sides = [side.record for side in (self.ours, self.theirs) if isinstance(side.record, Task)]
        if status_and_claim.approves_other_text(task, sides):
            values["approved_by"] = None
            self.notes.append(self.context.sign(events.Voided(), task.approved_by or ""))
        has_passed = task.is_done or (task.is_in_review and task.last(events.Tested, events.Approved) is not None)
        is_newly_finished = not self.base.record.is_done or status_winner.last(
            events.Completed
        ) != self.base.record.last(events.Completed)
        if (
            has_passed
            and is_newly_finished
            and isinstance(status_winner, Task)
            and (gates := status_and_claim.unmet_gates(task, status_winner))
        ):
            values["status"] = statuses.REVIEW
            self.notes.append(self.context.sign(events.Reopened(needs=" and ".join(gates))))
        return values


def _merge_list(*sides: Sequence[str], same: Callable[[str], str]) -> tuple[str, ...]:
    base, ours, theirs = ({same(item): item for item in side} for side in sides)
    return tuple((theirs | ours)[key] for key in merge_members(list(base), list(ours), list(theirs)))


def _merge_criteria(*sides: Sequence[Criterion]) -> tuple[Criterion, ...]:
    base, ours, theirs = (dict(zip(numbered(each.text for each in side), side, strict=True)) for side in sides)

    def merged(key: tuple[str, int]) -> Criterion:
        mine = ours.get(key) or theirs[key]
        return merge_value(base.get(key, Criterion(key[0])), mine, theirs.get(key, mine))

    return tuple(map(merged, merge_members(list(base), list(ours), list(theirs))))
