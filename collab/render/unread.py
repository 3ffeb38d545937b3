"""Showing what a caller has not read, and telling which of it a reply has shown."""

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
    """The lines of a passage that a refusal has."""

    unread: Unread
    lines: Sequence[str]


def lines_in(reply: str, passage: Passage) -> list[str]:
    """The lines of the passage that a reply has, as text or as JSON."""

    def has(line: str) -> bool:
        return any(form in reply for form in (line, safe(line), one_line(line), dumps(line, ensure_ascii=False)[1:-1]))

    lines = passage.lines
    found = [line for line in lines if has(line)]
    # A short note such as "no" can be in a reply by chance, so it counts only with its time and author.
    if passage.entry and lines and f"{_heading(passage)} {safe(lines[0])}" not in reply:
        return [line for line in found if line != lines[0]]
    return found


def refusal(found: Sequence[Unread], receipt_of: ReceiptOf, room: int | None) -> tuple[Refused, list[Shown]]:
    """The refusal that shows what is unread, in so many characters; and what it has room for."""
    first = found[0]
    text = f"{first.record.id} {first.why}"
    shown: list[Shown] = []
    for unread in found:
        left = None if room is None else room - len(indented(text))
        part, lines, is_whole = _worded(unread, receipt_of, unread.record is not first.record, left)
        if part:
            text += f"\n{part}"
            shown.append(Shown(unread, lines))
        if not is_whole:
            return Refused(UNREAD, text, _HINT_FOR_MORE), shown
    return Refused(UNREAD, text, _HINT), shown


def _worded(unread: Unread, receipt_of: ReceiptOf, named: bool, room: int | None) -> tuple[str, Sequence[str], bool]:
    """The text, the lines that it has, and whether no unread ones are left. Too long a passage gives only those."""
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
        return whole, passage.lines, True

    new = passage.unread_lines(receipt)
    if not new:
        text = f"{lead} is too long to repeat. It has no new lines: some were removed or moved"
        return (text, passage.lines, True) if fits(text) else ("", (), False)
    text = lead if passage.entry else f"{lead} is too long to repeat. You have not read these lines:"
    count = 0
    while count < len(new) and fits(longer := f"{text}\n  {safe(new[count])}"):
        text, count = longer, count + 1
    return text if count else "", new[:count], count == len(new)


def _heading(note: Passage) -> str:
    assert note.entry
    return entry_line(note.entry._replace(note="")) + ":"
