"""What one merge is told, and what it has to tell."""

from datetime import UTC, datetime
from typing import Literal, NamedTuple

from collab.format.events import Overruled
from collab.format.history import SYSTEM, Entry
from collab.merge.sequences import Overlap, changed, merge_lines

Side = Literal["ours", "theirs"]

"""The history action that keeps a value which lost a clash."""


class Clash(NamedTuple):
    """Both sides changed one thing. `id` is empty for the project's own settings and agents."""

    id: str
    field: str
    kept: str
    lost: str


class MergeContext:
    """The choices that `merge` documents, and the findings so far."""

    def __init__(self, winner: Side | None, now: datetime | None) -> None:
        self.winner = winner
        self.now = (now or datetime.now(UTC)).replace(microsecond=0)
        self.clashes: list[Clash] = []
        self.conflicts = 0

    def entry(self, event: Entry, note: str = "") -> Entry:
        return event.signed(self.now, SYSTEM, note)

    def overrule(self, id: str, field: str, kept: str, lost: str) -> Entry:
        self.clashes.append(Clash(id, field, kept, lost))
        return self.entry(Overruled(field=field), lost)

    def prose(self, base: bytes, ours: bytes, theirs: bytes) -> bytes:
        """Where changes overlap both versions stay: between markers, unless the merge has a winner."""
        if base in (ours, theirs) or ours == theirs:
            return changed(base, ours, theirs)
        lines: list[bytes] = []
        for line in merge_lines(base, ours, theirs):
            if not isinstance(line, Overlap):
                lines.append(line)
            elif self.winner:
                lines += line.ours + line.theirs if self.winner == "ours" else line.theirs + line.ours
            else:
                self.conflicts += 1
                lines += [b"<<<<<<< ours", *line.ours, b"=======", *line.theirs, b">>>>>>> theirs"]
        return b"\n".join(lines)
