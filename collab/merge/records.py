"""The three-way merge of one record."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, TypeVar, cast

from collab.format import events, statuses
from collab.format.body import Criterion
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
from collab.merge.sequences import changed, merge_cleanly, merge_members, numbered
from collab.merge.unmerged_text import entries_to_keep, find_unmerged_text
from collab.model.diff import entries_not_in

R = TypeVar("R", bound=Record)

_SET_BY: dict[str, tuple[type[Entry], ...]] = {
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
    """Both sides' changes to one record, under our ID and with our line ends, and the clashes among them.

    `base` is None if the sides have no common version. The options are those of `merge`.
    """
    context = MergeContext(winner, now or max(filter(None, (ours.updated, theirs.updated)), default=None))

    def plain(record: R) -> R:
        record = ours.reread(record.raw.replace(b"\r\n", b"\n"), record.id)
        return spliced(record, {}, id=ours.id) if ours.id and record.id != ours.id else record

    old, sides = base and plain(base), (plain(ours), plain(theirs))
    merged = combine(old, *sides, context)
    merged = with_unmerged_text(merged, find_unmerged_text(old.raw if old else b"", sides, merged.raw), context)
    return (merged.reread(merged.raw.replace(b"\n", b"\r\n")) if b"\r\n" in ours.raw else merged), context.clashes


def combine(base: R | None, ours: R, theirs: R, context: MergeContext) -> R:
    """Like `merge_record`, for versions that have one ID and LF line ends. `with_unmerged_text` must follow."""
    if ours.raw == theirs.raw:
        return ours
    if base and base.raw in (ours.raw, theirs.raw):
        return theirs if ours.raw == base.raw else ours
    return cast(R, _Merge(base, ours, theirs, context).result())


def spliced_with_uid(record: R, values: dict[str, Any], log: Sequence[Entry]) -> R:
    """Like `spliced`. A record that was typed by hand gets its uid first, so that it keeps its identity."""
    if log and not record.written_uid:
        log = [events.Created(uid=record.uid).signed(log[0].at, SYSTEM), *log]
    return spliced(record, values, log)


def with_unmerged_text(record: R, text: str, context: MergeContext) -> R:
    return spliced_with_uid(record, {}, entries_to_keep(text, record.id, record.history, context)) if text else record


class _Merge:
    def __init__(self, base: Record | None, ours: Record, theirs: Record, context: MergeContext) -> None:
        self.context = context
        self.copied = base is None and ours.created == theirs.created
        """Whether one side got the record from the other, at a moment that only the histories tell."""
        # All are read as our kind, which depends on the section that a record stands in.
        self.base, self.ours, self.theirs = (
            RecordParts(each if type(each) is type(ours) else ours.reread(each.raw, each.id))
            for each in (base or ours.reread(b"###"), ours, theirs)
        )
        self.sides = self.base, self.ours, self.theirs
        self.own = {
            self.ours: entries_not_in(ours.history, theirs.history),
            self.theirs: entries_not_in(theirs.history, ours.history),
        }
        """The history lines that only one side has."""
        self.fresh = {side: entries_not_in(lines, self.base.record.history) for side, lines in self.own.items()}
        """The same, less those that the other side has removed."""
        self.texts: dict[str, bytes] = {}
        self.values: dict[str, Any] = {}
        """What neither side has, and so must be written anew."""
        self.notes: list[Entry] = []

    def result(self) -> Record:
        ours, theirs = self.ours, self.theirs
        mover, last = self._mover()
        for name in {**ours.texts, **theirs.texts}:
            if name != "history" and ours.text(name) == theirs.text(name):
                self.texts[name] = ours.text(name)
            elif name in status_and_claim.STATUS_AND_CLAIM_FIELDS:
                self.texts[name] = self._standing_text(name, mover)
            elif name != "history":
                self.texts[name] = self._piece(name)
        if "history" in ours.texts or "history" in theirs.texts:
            self.texts["history"] = merge_histories(self.base.log, ours.log, theirs.log, self.context, last)
        raw = assemble(self.sides, self.texts, changed(*(side.rest for side in self.sides)))
        record = spliced(ours.record.reread(raw), self.values)
        gates = self._gates(record, mover.record) if isinstance(record, Task) else {}
        return spliced_with_uid(record, gates, self.notes)

    def _other(self, side: RecordParts) -> RecordParts:
        return self.theirs if side is self.ours else self.ours

    def _lines(self, side: RecordParts, concerns: Callable[[Entry], bool]) -> list[Entry]:
        """The side's own lines about something."""
        return list(filter(concerns, self.fresh[side]))

    def _successor(self, concerns: Callable[[Entry], bool]) -> RecordParts | None:
        """The side whose history shows that it has seen all that the other did to something, and has gone on."""
        for side in (self.ours, self.theirs):
            other = self._other(side)
            if self._lines(side, concerns) and not self._lines(other, concerns):
                before, after = (list(filter(concerns, each.record.history)) for each in (self.base, other))
                if self.copied or entries_not_in(after, before):
                    return side
        return None

    def _settle(
        self, label: str, show: Callable[[RecordParts], str], rank: Callable[[RecordParts], tuple[Any, ...]]
    ) -> RecordParts:
        """Pick the winner of a clash, and keep the loser's value in the history."""
        for side in (self.ours, self.theirs):
            lost, lines = show(self._other(side)), entries_not_in(self.own[side], self.base.record.history)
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

    def _mover(self) -> tuple[RecordParts, Side | None]:
        """The side whose status and claim stand; and its name, if the other has moves of its own."""

        def is_move(entry: Entry) -> bool:
            return isinstance(entry, status_and_claim.STATUS_EVENTS)

        def state(side: RecordParts) -> tuple[Any, ...]:
            return *status_and_claim.standing(side.record), side.text("status") if side.record.faults else None

        def has_moved(side: RecordParts) -> bool:
            renewed = side.record.lease != self.base.record.lease
            outlived = renewed and status_and_claim.outlived(side.record, moves[self._other(side)])
            yields = moves[self._other(side)] and status_and_claim.has_only_changed_place(self.base.record, side.record)
            return bool(moves[side]) or (state(side) != state(self.base) and not yields) or outlived

        def rank(side: RecordParts) -> tuple[Any, ...]:
            by_hand = not moves[side] and state(side) != state(self.base)
            return *status_and_claim.precedence(side.record, moves[side], by_hand), side.record.claimed_in or ""

        moves = {side: self._lines(side, is_move) for side in (self.ours, self.theirs)}
        if successor := self._successor(is_move):
            return successor, None
        if not (has_moved(self.ours) and has_moved(self.theirs)):
            return (self.theirs if has_moved(self.theirs) else self.ours), None
        winner = self._settle("status", lambda side: status_and_claim.describe(side.record), rank)
        return winner, ("ours" if winner is self.ours else "theirs") if all(moves.values()) else None

    def _standing_text(self, name: str, mover: RecordParts) -> bytes:
        ours, theirs = self.ours, self.theirs
        if ours.record.faults or theirs.record.faults:
            return changed(*(side.text(name) for side in (self.base, mover, self._other(mover))))
        if name == "lease" and status_and_claim.has_only_changed_place(ours.record, theirs.record):
            leases = [side.record.lease for side in self.sides]
            if None not in leases[1:] and len(set(leases)) == 3:
                return max(ours, theirs, key=lambda side: side.value(name).until).text(name)
        elif ours.value(name) != theirs.value(name):
            return mover.text(name)
        return changed(*(side.text(name) for side in self.sides))

    def _claims_with_merge(self) -> set[Entry]:
        """`collab run` sets `merge into` with a claim, so where the field is set, a claim is a line about it."""
        histories = (side.record.history for side in self.sides if side.value("merge_into"))
        return {
            entry for history in histories for entry in history if isinstance(entry, (events.Claimed, events.Started))
        }

    def _piece(self, name: str) -> bytes:
        ours, theirs = self.ours, self.theirs
        texts, values = [side.text(name) for side in self.sides], [side.value(name) for side in self.sides]
        label = ours.label(name)
        claims = self._claims_with_merge() if name == "merge_into" else ()

        def concerns(entry: Entry) -> bool:
            if isinstance(entry, events.Unlinked):
                return name in ours.record.table.references
            if isinstance(entry, events.Edited):
                return ("fields" if name.startswith("+") else label) in entry.fields
            return isinstance(entry, _SET_BY.get(name, ())) or entry in claims

        def rank(side: RecordParts) -> tuple[Any, ...]:
            lines = self._lines(side, concerns)
            return status_and_claim.strictness(name, side.value(name)), not lines, [entry.at for entry in lines[-1:]]

        # A history line does not say which of the unknown fields it is about.
        successor = self._successor(concerns)
        if successor and (successor.text(name) or texts[0] or not name.startswith("+")):
            return successor.text(name)
        if texts[0] in texts[1:]:
            return changed(*texts)
        known = ours.record.table.by_name.get(name)
        readable = not any(item.expected for side in (ours, theirs) for item in side.items.get(name, ()))
        if name not in ours.fields + theirs.fields and name != "title" and (text := self._text(name, texts)):
            return text
        if name == "criteria":
            self.values[name] = _criteria(*values)
            return texts[2] if values[2] == self.values[name] != values[1] else texts[1] or texts[2]
        if readable and values[1] == values[2]:
            return texts[1]
        if readable and values[0] in values[1:]:
            return texts[2] if values[1] == values[0] else texts[1]
        if not (readable and known and known.codec.many):
            return self._settle(label, lambda side: side.shown(name), rank).text(name)
        self.values[name] = _members(*values, same=key_of if known.codec.refers_to else str)
        return texts[2] if values[2] == self.values[name] else texts[1] or texts[2]

    def _text(self, name: str, texts: list[bytes]) -> bytes | None:
        """A part merged line by line, unless that would change what its lines mean."""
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
        if name == "criteria" and alone.criteria != _criteria(*(side.value(name) for side in self.sides)):
            return None
        return text

    def _gates(self, task: Task, mover: Record) -> dict[str, Any]:
        """What must change so that no side's gate is passed by what the other side did without it."""
        values: dict[str, Any] = {}
        sides = [side.record for side in (self.ours, self.theirs) if isinstance(side.record, Task)]
        if status_and_claim.approves_other_text(task, sides):
            values["approved_by"] = None
            self.notes.append(self.context.entry(events.Voided(), task.approved_by or ""))
        passing = task.is_done or (task.is_in_review and task.last(events.Tested, events.Approved) is not None)
        moved = not self.base.record.is_done or mover.last(events.Completed) != self.base.record.last(events.Completed)
        if passing and moved and isinstance(mover, Task) and (gates := status_and_claim.unmet_gates(task, mover)):
            values["status"] = statuses.REVIEW
            self.notes.append(self.context.entry(events.Reopened(needs=" and ".join(gates))))
        return values


def _members(*sides: Sequence[str], same: Callable[[str], str]) -> tuple[str, ...]:
    base, ours, theirs = ({same(item): item for item in side} for side in sides)
    return tuple((theirs | ours)[key] for key in merge_members(list(base), list(ours), list(theirs)))


def _criteria(*sides: Sequence[Criterion]) -> tuple[Criterion, ...]:
    base, ours, theirs = (dict(zip(numbered(each.text for each in side), side, strict=True)) for side in sides)

    def merged(key: tuple[str, int]) -> Criterion:
        mine = ours.get(key) or theirs[key]
        return changed(base.get(key, Criterion(key[0])), mine, theirs.get(key, mine))

    return tuple(map(merged, merge_members(list(base), list(ours), list(theirs))))
