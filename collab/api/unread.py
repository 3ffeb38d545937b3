"""Tracking what one caller has read during one call, by the rules of `rules/unread.py` and the stored receipts."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from collab.errors import CollabError, Unavailable
from collab.format.record import Record
from collab.model.ledger import Ledger
from collab.operations.team.news import news
from collab.render.plain import indented
from collab.rules import unread
from collab.rules.context import Context
from collab.rules.unread import Receipt, Unread
from collab.store.local.receipts import Receipts
from collab.store.location import Location

_MAX_RECORDS_WITH_RECEIPTS = 200
"""A write to more records, such as an import, leaves no receipts for those that it creates."""
_ROOM_FOR_LABEL = 10
"""The room for what a front end puts before each item of news."""
_SHORTEST_CUT = 120
"""An item is never cut shorter than this. If there is less room, it waits for the next reply."""
_CUT = "… (`show` or `log` has the rest)"


class Reader:
    """What one caller has read. New receipts stay in memory until `save`."""

    def __init__(self, location: Location, name: str) -> None:
        self._name, self._stored = name, Receipts(location, name)
        self._added: dict[str, dict[str, str]] = {}

    def receipt_of(self, record: Record) -> Receipt:
        """What the caller has read of a record, under its uid or its ID. A hand-typed record has no uid at first."""
        receipt: dict[str, str] = {}
        for subject in filter(None, (record.key, record.written_uid)):
            receipt |= self._stored.of(subject) | self._added.get(subject, {})
        return receipt

    def _add(self, record: Record, receipt: Receipt) -> None:
        self._added.setdefault(record.written_uid or record.key, {}).update(receipt)

    def save(self) -> None:
        """Store the new receipts. If this fails, the caller is only told the same news again."""
        with suppress(OSError):
            self._stored.add(self._added)
            self._added.clear()

    def read(self, ledger: Ledger | None, record: Record, reply: str | None = None) -> None:
        """Note that the caller was shown the record: all of it, or as much as `reply` contains."""
        from collab.operations.team import decision_receipts

        shown = None
        if reply is not None:
            from collab.render.unread import lines_in

            shown = partial(lines_in, reply)
        self._add(record, unread.receipt_for_record(record, self._name, self.receipt_of(record), shown))
        self._add(record, decision_receipts.receipt_for_submission(record, self._name))
        if ledger:
            self._add(record, decision_receipts.receipt_for_scope(ledger, record, self.receipt_of(record), shown))

    def guard(self, ctx: Context, room: int | None) -> None:
        """Refuse the operation that has run on `ctx` if the caller must read something first.

        The refusal shows that, in at most `room` characters.
        """
        from collab.operations.team import decision_receipts

        self._added.clear()  # The store may run an operation again.
        for record, receipt in ctx.seen:
            self._add(record, receipt)
        changes = unread.changes_of(ctx)
        found = unread.must_read_first(ctx, changes, self.receipt_of)
        found += decision_receipts.must_read_first(ctx, changes, self.receipt_of)
        if found:
            raise self._refusal(found, room)
        for change in changes:
            if change.after and (len(changes) <= _MAX_RECORDS_WITH_RECEIPTS or change.after.key in ctx.replaced):
                self._add(change.after, unread.receipt_for_write(ctx, change, self.receipt_of(change.after)))
                self._add(change.after, decision_receipts.receipt_for_write(change))
        for record, receipt in decision_receipts.receipts_for_own_scopes(ctx, changes, self.receipt_of):
            self._add(record, receipt)

    def _refusal(self, found: Sequence[Unread], room: int | None) -> CollabError:
        from collab.render.unread import refusal

        error, shown = refusal(found, self.receipt_of, room)
        for (record, passage, _), lines in shown:
            self._add(record, unread.receipt_for_lines(passage, lines, self.receipt_of(record)))
        return error

    def save_refusal(self) -> None:
        """Store what a refusal from `guard` showed. A failure raises, or else the call would be refused for ever."""
        try:
            self._stored.add(self._added)
        except OSError as error:
            message = f"{self._stored.path} cannot be written: {error.strerror}"
            raise Unavailable("cannot-write", message, "make it writable, or delete it") from None

    def news(self, ledger: Ledger, now: datetime, written: Iterable[str], reply: str, room: int | None) -> list[str]:
        """Return the news that fits in `room`, oldest first, leaving out what `reply` already shows. The rest waits.

        A note that is delivered whole gets a read receipt, so it is no longer news. Any other item is remembered by
        its token.
        """
        items = news(ledger, self._name, now, self.receipt_of, written)
        was_told = self._stored.told() if items else frozenset()
        tokens = {token for token in items if token in was_told}
        texts: list[str] = []
        room_left = room
        for token, item in items.items():
            if token in was_told:
                continue
            if item.record and item.note and f"\n{indented(item.text)}\n" in reply:
                is_whole = True
            elif item.also_as and item.also_as in reply:
                is_whole = False  # The reply says the same in other words.
            else:
                text = item.text if room is None else _shortened(item.text, max(room - _ROOM_FOR_LABEL, _SHORTEST_CUT))
                if room_left is not None:
                    room_left -= len(indented(text)) + _ROOM_FOR_LABEL
                    if room_left < 0:
                        continue
                texts.append(text)
                is_whole = text == item.text

            if is_whole and item.record and item.note:
                self._add(item.record, unread.receipt_for_whole(item.note))
            else:
                tokens.add(token)
        self.save()
        if not tokens <= was_told:
            with suppress(OSError):
                self._stored.set_told(tokens)
        return texts


def _shortened(text: str, room: int) -> str:
    """Shorten the text so that it has at most `room` characters once it is indented."""
    if len(indented(text)) <= room:
        return text
    kept = text[: max(0, room - len(_CUT))]
    while kept and len(indented(kept + _CUT)) > room:
        kept = kept[: len(kept) * 3 // 4]
    return kept + _CUT
