"""The store for a ledger that is not shared. Every read and write of the ledger on this machine goes through it.

While the file and git are as the last call left them, a call costs a checksum and a few `stat`s.
Otherwise it takes the lock, and `intake.catching_up` first takes in what has happened.
"""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

from collab.errors import CollabError, Damaged, NotFound, Unavailable
from collab.git.ignore_lines import is_declared
from collab.model.draft import Draft
from collab.model.environment import Environment
from collab.model.ledger import Ledger
from collab.store.environment import EnvironmentBuilder
from collab.store.files.lock import locked
from collab.store.files.reading import read_files, signature_of
from collab.store.interface import Decide, WriteCall, undo_info_of
from collab.store.journal.versions import DamagedJournal
from collab.store.live import LiveLedger
from collab.store.loading import Loader
from collab.store.local.clone_state import CloneState, archive_stamp, git_stamp
from collab.store.location import Location
from collab.store.notices import suggest_own_branch
from collab.store.unjoined_clone import refuse_claims_if_unjoined
from collab.store.worktrees import set_home

T = TypeVar("T")

_READER_LOCK_TIMEOUT = 2.0
_ATTEMPTS = 5
"""How often to try while an editor or git keeps changing the file. After that, the next call carries on."""
_MAX_ANNOUNCEMENTS = 20


class FileStore:
    """Implements `Store`, whose methods are described there."""

    def __init__(self, location: Location) -> None:
        self._use_location(location)
        self._announcements: list[str] = []
        self._announced_notice = ""
        self._last_seen: Ledger | None = None
        self._live: LiveLedger | None = None

    def read(self) -> tuple[Ledger, Environment]:
        with self._translating_os_errors("read"):
            try:
                live = self._loader.load_if_unchanged()
                if live is None or (live.write_pending and live.may_write_file()):
                    live = self._catch_up_for_reading()
            except Damaged:
                if (file := self.read_file()).document.damage:
                    return file, Environment()
                raise
            return self.ledger_of(live), self.environment(live)

    def read_local(self) -> Ledger:
        return self.read()[0]

    def read_file(self) -> Ledger:
        with self._translating_os_errors("read"):
            self._refresh_location()
            return read_files(self.location)

    def transact(self, decide: Decide[T], call: WriteCall) -> T:
        if self._last_seen is None and (unlocked := self._loader.load_if_unchanged()):
            self.ledger_of(unlocked)  # Most of the parsing is then done outside the lock.
        with self.opened(call.at) as live:
            draft = Draft(self.ledger_of(live))
            answer = decide(draft, self.environment(live))
            refuse_claims_if_unjoined(live, draft, call.by)
            if self.write(live, draft, draft.commit(), call):
                live.save()
            else:
                live.save_even_if_file_fails()
            self.ledger_of(live)
            return answer

    def last_seen(self) -> Ledger | None:
        return self._last_seen

    def signature(self) -> Hashable:
        location = self.location
        git = git_stamp(location, self._live.state) if self._live else ""
        return signature_of(location.path), signature_of(location.journal), git

    def take_announcements(self, *, for_person: bool = False) -> list[str]:
        announcements, self._announcements = self._announcements, []
        if for_person and self._live:
            announcements += suggest_own_branch(self._live)
        return announcements

    def is_on_own_branch(self) -> bool:
        """Whether the ledger is committed on its own branch, and not with the code."""
        try:
            self.read()
        except NotFound:  # The branch has not been fetched yet.
            return is_declared(self.location.path)
        return bool(self._live and self._live.state.own_branch)

    def is_file_behind(self) -> bool:
        self.read()
        return bool(self._live and self._live.is_behind)

    def write(self, live: LiveLedger, draft: Draft, ledger: Ledger, call: WriteCall) -> bool:
        """Put `ledger`, the result of committing `draft`, into `live`, without saving. False if nothing changed."""
        if ledger is draft.base:
            return False
        archive = draft.archive() if draft.archive != draft.base.archive else None
        live.write(ledger, archive, undo_info_of(draft, call))
        self._loader.remember(live, ledger)
        return True

    def change(self, act: Callable[[LiveLedger], T], now: datetime | None = None) -> T:
        """Run `act` on the live ledger, and then bring the file up to date unless it must be left alone."""
        with self.opened(now) as live:
            answer = act(live)
            live.save(update_files=False)
        with self.opened(now) as live:  # What `act` did may have ended the reason for leaving the file alone.
            live.write_pending = True
            live.save()
            self.ledger_of(live)
        return answer

    @contextmanager
    def opened(self, now: datetime | None = None, lock_timeout: float | None = None) -> Iterator[LiveLedger]:
        """Hold the lock and yield the live ledger, with all that has happened taken in and saved."""
        now = (now or datetime.now(UTC)).replace(microsecond=0)
        if not self.location.journal.exists() and not self.location.path.exists():
            self._catch_up(now, locked=False)  # Where there is no ledger, this raises before any local state is made.
        with self._translating_os_errors("write"), locked(self.location.write_lock(), lock_timeout):
            live = self._loader.load_if_unchanged(locked=True) or self._catch_up_and_save(now)
            try:
                yield live
            finally:
                self._collect_announcements(live)
            if live.file.lost_race:
                self._retry_file_update(live, now)

    def ledger_of(self, live: LiveLedger) -> Ledger:
        """Parse the present version of `live`, and remember both as the last seen."""
        self._live = live
        self._last_seen = ledger = self._loader.parse(live)
        return ledger

    def environment(self, live: LiveLedger) -> Environment:
        return self._environment_builder.build(live, self._announced_notice)

    def _retry_file_update(self, live: LiveLedger, now: datetime) -> None:
        """An editor saved the file just before our write reached it. Take in that save, and write the file again."""
        with suppress(OSError, CollabError):  # The write is safe in the journal, and the next call goes on from here.
            for _ in range(_ATTEMPTS):
                live = self._catch_up_and_save(now, live.file.displaced_saves)
                live.save()
                if not live.file.lost_race:
                    return

    def _catch_up_for_reading(self) -> LiveLedger:
        """Catch up and save if possible. A reader waits only briefly for the lock, and needs no write access."""
        now = datetime.now(UTC).replace(microsecond=0)
        self._refresh_location()
        if not self.location.journal.exists():
            live = self._catch_up(now, locked=False)
            if live.is_provisional:
                return live
        with suppress(Unavailable, OSError), self.opened(now, _READER_LOCK_TIMEOUT) as live:
            live.save_even_if_file_fails()
            return live
        return self._catch_up(now, locked=False)

    def _catch_up_and_save(self, now: datetime, displaced_saves: Sequence[bytes] = ()) -> LiveLedger:
        """Catch up, and save the result in the journal only. The caller holds the lock."""
        self._refresh_location()
        live = self._catch_up(now, displaced_saves, locked=True)
        if live.file.checkpoint is None and self.location.home:
            set_home(self.location.home, self.location.state)
        live.save(update_files=False)
        self._collect_announcements(live)
        return live

    def _catch_up(self, now: datetime, displaced_saves: Sequence[bytes] = (), *, locked: bool) -> LiveLedger:
        """Load the ledger and take in all that has happened, without saving. A damaged journal is ignored."""
        # Without the lock, a journal that a writer has just compacted looks damaged, so it is read once more.
        for _ in range(1 if locked else 2):
            with suppress(DamagedJournal):
                return self._load_and_take_in(partial(self._loader.load, locked=locked), now, displaced_saves)
        if locked:
            self._loader.set_damaged_journals_aside()
            self._announcements.append(
                "The journal was damaged, so the file is the ledger, and no earlier write can be undone."
            )
        return self._load_and_take_in(self._loader.load_without_journal, now, ())

    def _load_and_take_in(
        self, load: Callable[[], LiveLedger], now: datetime, displaced_saves: Sequence[bytes]
    ) -> LiveLedger:
        """Load and catch up. This starts again if the file or git changes meanwhile, since the two must match."""
        from collab.store.intake.catching_up import catch_up, wait_for_git
        from collab.store.intake.first_call import start_ledger

        for attempts_left in reversed(range(_ATTEMPTS)):
            if self.location.home:
                wait_for_git(self.location.home)
            archive_stamp_before = archive_stamp(self.location)
            live = load()
            state_before = live.state
            live.archive_stamp = archive_stamp_before
            live.git_stamp = git_stamp_before = git_stamp(self.location, state_before)
            try:
                if live.file.checkpoint is None:
                    start_ledger(live)
                catch_up(live, now, displaced_saves)
            except CollabError:
                if not attempts_left or self._is_still_as_loaded(live, state_before, git_stamp_before):
                    raise
            else:
                if not attempts_left or self._is_still_as_loaded(live, state_before, git_stamp_before):
                    break
            time.sleep(0.005)
        if not live.state.stamps_same_files_as(state_before):
            live.recheck_git_at_next_call()
        return live

    def _is_still_as_loaded(self, live: LiveLedger, state: CloneState, stamp: str) -> bool:
        if self.location.home is None:
            return True
        return self._loader.read_file() == live.file.on_disk and git_stamp(self.location, state) == stamp

    def _collect_announcements(self, live: LiveLedger) -> None:
        if live.announcements:
            distinct = list(dict.fromkeys([*self._announcements, *live.announcements]))
            self._announcements = distinct[-_MAX_ANNOUNCEMENTS:]
            self._announced_notice = live.state.notice
            live.announcements = []

    def _use_location(self, location: Location) -> None:
        self.location = location
        self._loader = Loader(location)
        self._environment_builder = EnvironmentBuilder(location)

    def _refresh_location(self) -> None:
        """Follow the ledger if another process has restored it into another worktree."""
        if (location := self.location.refreshed()) != self.location:
            self._use_location(location)

    @contextmanager
    def _translating_os_errors(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"cannot {verb} {self.location.path}: {error.strerror or error}"
            raise Unavailable(f"{verb}-failed", message, "nothing was changed; fix that and try again") from error
