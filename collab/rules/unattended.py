"""Work that some bot could take, but none comes for. A person must hear of it, or it lies for ever.

The bot does not count as gone, so it still gets the work when it comes, or when `collab run` starts it.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from collab.format import skim
from collab.format.events import Commented
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Task
from collab.format.record import Record
from collab.format.values import write_time
from collab.model import indexes
from collab.rules.blockers import Purpose, first_blocker
from collab.rules.context import GRACE_PERIOD, Context
from collab.rules.eligibility import task_and_prerequisites
from collab.rules.roles import Actor


class RecentActivity:
    """Who has been at work in the last ten minutes, going by claims and history lines."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._since = ctx, ctx.now - GRACE_PERIOD
        self._floor = write_time(self._since).encode()

    def is_neglected(self, work: Record) -> bool:
        """Whether the work has lain for that long, and no bot that could take it has done anything else."""
        ledger = self._ctx.ledger
        causes = task_and_prerequisites(ledger, work) if isinstance(work, Task) else [work]
        if work.holder or self._any_can(self._holders, work) or any(map(self._has_moved, causes)):
            return False
        return not self._any_can(self._signers, work)

    def is_quiet(self) -> bool:
        """Whether nothing has happened in that time which could have freed any work."""
        events = (entry for chronicle in self._ctx.ledger.project_histories[-1:] for entry in chronicle.entries[-1:])
        return not any(map(self._has_moved, self._touched)) and all(entry.at <= self._since for entry in events)

    def _any_can(self, bots: Sequence[Actor], work: Record) -> bool:
        return any(not first_blocker(self._ctx, work, Purpose.QUALIFY, bot) for bot in bots)

    def _has_moved(self, record: Record | None) -> bool:
        """A reminder in a comment must not put off the person's being told."""
        if record is None:
            return False
        return self._was_just_typed(record) or any(not isinstance(entry, Commented) for entry in self._lines(record))

    def _was_just_typed(self, record: Record) -> bool:
        """Until a write gives it an ID and a date, a record that a person typed is as old as the file's last save."""
        saved = self._ctx.ledger.base.records.get(record.key)
        if saved is None:
            return self._ctx.env.age() < GRACE_PERIOD
        first = saved.created if saved.last_stamp > self._floor else None
        return first is not None and first.by == SYSTEM and first.at > self._since

    def _lines(self, record: Record) -> Iterator[Entry]:
        """The recent ones. What Collab signs is left out, since a read dates that anew each time."""
        history = record.history if record.last_stamp > self._floor or not record.last_stamp else ()
        return (entry for entry in history if entry.at > self._since and entry.by != SYSTEM)

    @cached_property
    def _touched(self) -> list[Record]:
        return skim.with_lines_after(self._ctx.ledger.records.values(), self._floor)

    @cached_property
    def _holders(self) -> list[Actor]:
        # A broken record is never rewritten, so its lease does not end, and is no sign of life.
        ledger = self._ctx.ledger
        leased = (each for each in indexes.held_by(ledger) if each.lease and not ledger.is_broken(each))
        return self._bots({each.holder for each in leased if each.holder})

    @cached_property
    def _signers(self) -> list[Actor]:
        # A line that only creates a record may be an unlisted person's, and thousands are written at once.
        worked_on = (record for record in self._touched if record.age != record.last_stamp)
        return self._bots({entry.by for record in worked_on for entry in self._lines(record)})

    def _bots(self, names: set[str]) -> list[Actor]:
        return [actor for actor in map(self._ctx.named, names) if not actor.is_person]
