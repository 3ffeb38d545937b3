"""Detecting work that a bot could take, but that no bot has come for. A person must be told, or it waits for ever.

The absent bot does not count as gone, so it still gets the work when it returns or when `collab run` starts it.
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
    """Who has been at work in the last ten minutes, judging by claims and history lines."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._since = ctx, ctx.now - GRACE_PERIOD
        self._since_stamp = write_time(self._since).encode()

    def is_neglected(self, work: Record) -> bool:
        """Whether the work has waited for ten minutes, and no bot that could take it was active in that time."""
        ledger = self._ctx.ledger
        causes = task_and_prerequisites(ledger, work) if isinstance(work, Task) else [work]
        if work.holder or self._any_can(self._holders, work) or any(map(self._has_changed, causes)):
            return False
        return not self._any_can(self._recent_authors, work)

    def is_quiet(self) -> bool:
        """Whether nothing happened in the last ten minutes that could have made any work ready."""
        events = (entry for history in self._ctx.ledger.project_histories[-1:] for entry in history.entries[-1:])
        return not any(map(self._has_changed, self._recently_written)) and all(
            entry.at <= self._since for entry in events
        )

    def _any_can(self, bots: Sequence[Actor], work: Record) -> bool:
        return any(not first_blocker(self._ctx, work, Purpose.QUALIFY, bot) for bot in bots)

    def _has_changed(self, record: Record | None) -> bool:
        """Whether the record changed recently. Comments do not count, or a reminder would delay telling a person."""
        if record is None:
            return False
        return self._was_just_typed(record) or any(
            not isinstance(entry, Commented) for entry in self._recent_entries(record)
        )

    def _was_just_typed(self, record: Record) -> bool:
        """Whether a person typed the record recently. Until a write dates it, it is as old as the last save."""
        saved = self._ctx.ledger.base.records.get(record.key)
        if saved is None:
            return self._ctx.env.age() < GRACE_PERIOD
        first = saved.created if saved.last_stamp > self._since_stamp else None
        return first is not None and first.by == SYSTEM and first.at > self._since

    def _recent_entries(self, record: Record) -> Iterator[Entry]:
        """Yield the recent history lines, except Collab's own, which get a new time on every read until saved."""
        history = record.history if record.last_stamp > self._since_stamp or not record.last_stamp else ()
        return (entry for entry in history if entry.at > self._since and entry.by != SYSTEM)

    @cached_property
    def _recently_written(self) -> list[Record]:
        return skim.with_lines_after(self._ctx.ledger.records.values(), self._since_stamp)

    @cached_property
    def _holders(self) -> list[Actor]:
        # A broken record is never rewritten, so its lease never ends and does not show that the holder is active.
        ledger = self._ctx.ledger
        leased = (each for each in indexes.held_by(ledger) if each.lease and not ledger.is_broken(each))
        return self._bots({each.holder for each in leased if each.holder})

    @cached_property
    def _recent_authors(self) -> list[Actor]:
        # Records that were only created are skipped: the author may be an unlisted person, and there can be thousands.
        worked_on = (record for record in self._recently_written if record.age != record.last_stamp)
        return self._bots({entry.by for record in worked_on for entry in self._recent_entries(record)})

    def _bots(self, names: set[str]) -> list[Actor]:
        return [actor for actor in map(self._ctx.named, names) if not actor.is_person]
