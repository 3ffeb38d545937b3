"""Showing what a caller has not read, and working out how much of it a reply has shown."""

from collections.abc import Sequence
from json import dumps
from typing import NamedTuple

from collab.errors import Refused
from collab.render.plain import indented, one_line, safe
from collab.render.records import entry_line
from collab.rules.unread import UNREAD, Passage, ReceiptOf, Unread, editor_of

_HINT = "nothing was written; take this into account, and call again"
_HINT_FOR_MORE = "nothing was written, and there is more: `show` has it, or call again for the next part"


class Shown(NamedTuple):
    """The lines of an unread passage that a refusal shows."""

    unread: Unread
    lines: Sequence[str]


def lines_in(reply: str, passage: Passage) -> list[str]:
    """The lines of the passage that appear in a reply, as text or as JSON."""

    def has(line: str) -> bool:
        return any(form in reply for form in (line, safe(line), one_line(line), dumps(line, ensure_ascii=False)[1:-1]))

    lines = passage.lines
    found = [line for line in lines if has(line)]
    # A short note such as "no" can be in a reply by chance, so it counts only with its time and author.
    if passage.entry and lines and f"{_heading(passage)} {safe(lines[0])}" not in reply:
        return [line for line in found if line != lines[0]]
    return found


def refusal(found: Sequence[Unread], receipt_of: ReceiptOf, room: int | None) -> tuple[Refused, list[Shown]]:
    """Build the refusal that shows unread changes in `room` characters. Also returns the parts that fitted."""
    first = found[0]
    text = f"{first.record.id} {first.why}"
    shown: list[Shown] = []
    for unread in found:
        left = None if room is None else room - len(indented(text))
        part, lines, is_whole = _excerpt(unread, receipt_of, unread.record is not first.record, left)
        if part:
            text += f"\n{part}"
            shown.append(Shown(unread, lines))
        if not is_whole:
            return Refused(UNREAD, text, _HINT_FOR_MORE), shown
    return Refused(UNREAD, text, _HINT), shown


class _Excerpt(NamedTuple):
    text: str
    lines: Sequence[str]
    """The passage's lines that `text` shows."""
    is_complete: bool
    """Whether no unread lines are left."""


def _excerpt(unread: Unread, receipt_of: ReceiptOf, named: bool, room: int | None) -> _Excerpt:
    """Show an unread passage: whole if it fits in `room`, or else as many of its unread lines as fit."""
    record, passage, _ = unread
    receipt = receipt_of(record)

    def fits(text: str) -> bool:
        return room is None or len(indented(f"\n{text}")) <= room

    lead = f"{record.id}: " if named else ""
    if passage.entry:
        lead += _heading(passage)
        whole = f"{lead} {indented(passage.text)}"
    else:
        editor = editor_of(record, passage, receipt)
        lead += one_line(passage.label) + (f", edited by {editor}," if editor else "")
        whole = f"{lead} is now:\n  {indented(passage.text)}" if passage.text else f"{lead} is now empty"
    if fits(whole):
        return _Excerpt(whole, passage.lines, is_complete=True)

    new = passage.unread_lines(receipt)
    if not new:
        text = f"{lead} is too long to repeat. It has no new lines: some were removed or moved"
        return _Excerpt(text, passage.lines, is_complete=True) if fits(text) else _Excerpt("", (), is_complete=False)
    text = lead if passage.entry else f"{lead} is too long to repeat. You have not read these lines:"
    count = 0
    while count < len(new) and fits(longer := f"{text}\n  {safe(new[count])}"):
        text, count = longer, count + 1
    return _Excerpt(text if count else "", new[:count], is_complete=count == len(new))


def _heading(note: Passage) -> str:
    assert note.entry
    return entry_line(note.entry._replace(note="")) + ":"
