"""The options of one merge, and the report of what it decided."""

from datetime import UTC, datetime
from typing import Literal, NamedTuple

from collab.format.events import Overruled
from collab.format.history import SYSTEM, Entry
from collab.merge.sequences import Overlap, merge_lines, merge_value

Side = Literal["ours", "theirs"]


class Clash(NamedTuple):
    """A value that both sides changed. `id` is empty if it belongs to the settings or the table of agents."""

    id: str
    field: str
    kept: str
    lost: str


class MergeContext:
    """Carries the options through a merge, and collects its clashes and the number of its conflicts."""

    def __init__(self, winner: Side | None, now: datetime | None) -> None:
        self.winner = winner
        self.now = (now or datetime.now(UTC)).replace(microsecond=0)
        self.clashes: list[Clash] = []
        self.conflicts = 0

    def sign(self, event: Entry, note: str = "") -> Entry:
        """Return the event as a history line by Collab, dated at the time of the merge."""
        return event.signed(self.now, SYSTEM, note)

    def overrule(self, id: str, field: str, kept: str, lost: str) -> Entry:
        """Report a clash, and return the history line that preserves the losing value."""
        self.clashes.append(Clash(id, field, kept, lost))
        return self.sign(Overruled(field=field), lost)

    def merge_prose(self, base: bytes, ours: bytes, theirs: bytes) -> bytes:
        """Merge free text line by line.

        Where the changes overlap, both versions stay. They get conflict markers unless the merge has a winner.
        """
        if base in (ours, theirs) or ours == theirs:
            return merge_value(base, ours, theirs)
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
