"""Quick searches of a block's bytes, which avoid parsing the history of most records.

A `may_` function can return True when the real answer is no, but never the reverse. After True, the caller must read
the typed events.
"""

import re
from collections.abc import Iterable, Iterator

from collab.format.event_forms import HistoryEvent
from collab.format.events import Commented, Created, Edited, Forced, Left, Postponed, Released, Shared
from collab.format.history import SYSTEM, read_entry
from collab.format.ids import ID_PATTERN
from collab.format.record import Block, Record

_CLAIM = re.compile(rb"- ([0-9]{4}-\S+) @[^\s:]+ claimed\b")
_ROUTINE = (
    rb"\*\*(?:History|Acceptance)\*\*|- [0-9T:-]+Z @\S+ (?:created \([a-z2-7]{8}\)"
    rb"|expired lease of \S+(?: on branch \S+)?|(?:renumbered|unlinked) from %(id)s(?:, %(id)s)*)"
    % {b"id": ID_PATTERN.encode()}
)
_UID = Created.marker + b" ("
_UID_FROM_COLLAB = SYSTEM.encode() + _UID
_FAILED_START = Left(run="failed start").detail.encode()
_HANDOVERS = Released.marker, Postponed.marker, Commented(is_handover=True).detail.encode()
_REVOKED_CLAIM = f" {Forced.word}: {Forced(holder='@').note}".encode()
"""The whole fixed part of the line, because a longer text is faster to search for."""
_REVOKED_BY_DELETION = Forced(holder="@").note.encode()


def may_have(block: Block, event: type[HistoryEvent]) -> bool:
    """Whether the block may have this event, spelled as Collab writes it."""
    return block.raw.find(event.marker) >= 0  # On bytes, `find` is several times faster than `in`.


def may_have_typed(block: Block, *events: type[HistoryEvent]) -> bool:
    """Whether the block may have one of these events in any letter case, since people type them too."""
    text = block.raw.lower()
    return any(event.word.encode() in text for event in events)


def may_have_failed_start(record: Record) -> bool:
    return record.raw.find(_FAILED_START) >= 0


def may_have_handover(record: Record) -> bool:
    return any(words in record.raw for words in _HANDOVERS)


def may_have_revoked_claim(record: Record) -> bool:
    """Whether the record may have a `forced` line that names a holder."""
    return record.raw.find(_REVOKED_CLAIM) >= 0


def file_may_have(data: bytes, event: type[HistoryEvent]) -> bool:
    return event.marker in data


def says_it_is_shared(data: bytes) -> bool:
    """Whether a file has the `shared` line that Collab signs."""
    return f"Z {SYSTEM}".encode() + Shared.marker in data


def file_may_have_revoked_claim(data: bytes) -> bool:
    return _REVOKED_CLAIM in data


def may_have_deleted_claim(project_history: Block) -> bool:
    """Whether there may be a `forced` line that names the holder of a record which was then deleted."""
    return _REVOKED_BY_DELETION in project_history.raw


def may_have_two_uids(record: Record) -> bool:
    return record.raw.count(_UID) > 1


def may_have_id_from_collab(record: Record) -> bool:
    """Whether the record may have been typed by hand, and got its uid from a later write."""
    return _UID_FROM_COLLAB in record.raw


def may_be_signed_by(record: Record, name: str) -> bool:
    return not name.isascii() or name[1:].encode() in record.raw.lower()


def may_have_answer_field(record: Record) -> bool:
    return b"nswer" in record.raw


def with_lines_after(records: Iterable[Record], stamp: bytes) -> list[Record]:
    """Return the records whose `last_stamp` is later than `stamp`."""
    # Most records end in an old line that Collab wrote. Comparing its bytes avoids finding all their times.
    last_lines = ((each, each.raw.rpartition(b"\n- ")[2]) for each in records)
    return [each for each, line in last_lines if (line > stamp or line[19:21] != b"Z ") and each.last_stamp > stamp]


def last_claim_stamp(task: Record) -> bytes:
    """Return the time of the last `claimed` line as it is written, or empty bytes if there is none."""
    raw = task.raw
    end = raw.rfind(b" claimed")
    while end > 0:
        start = raw.rfind(b"\n", 0, end) + 1
        if found := _CLAIM.match(raw, start):
            if 0 <= raw.rfind(b"\n**History**") < start:
                return found[1]
            # A description can hold such a line too. Or somebody has typed the label in another way.
            history = task.spans.get("history")
            return found[1] if history and history.start <= start < history.end else b""
        end = raw.rfind(b" claimed", 0, start)
    return b""


def is_routine_line(line: bytes) -> bool:
    """Whether this is a label or a history line exactly as Collab writes it, with no text by a person."""
    return re.fullmatch(_ROUTINE, line) is not None


def written_uids(data: bytes) -> Iterator[tuple[int, str]]:
    """Yield the offset and the uid of each `created` line in a file."""
    return ((found.start(), found[1].decode()) for found in re.finditer(rb" created \(([a-z2-7]{8})\)", data))


def noted_hand_edits(data: bytes) -> Iterator[Edited]:
    """Yield the `edited` lines of a file that have the checksums of a hand edit."""
    for found in re.finditer(rb": by hand \([0-9a-f ]+\)", data):
        entry = read_entry(data[data.rfind(b"\n", 0, found.start()) + 1 : found.end()])
        if isinstance(entry, Edited):
            yield entry
