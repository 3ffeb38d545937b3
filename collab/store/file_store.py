"""The one way to a ledger on this machine.

While the file and git are as the last call left them, a call costs a checksum and a few `stat`s.
Otherwise it takes the lock, and `settling` takes in what has happened.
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
from collab.store.base import Call, Decide, write_facts
from collab.store.environment import Survey
from collab.store.files.lock import locked
from collab.store.files.reading import read_files, signature_of
from collab.store.joining import refuse_claims_if_unjoined
from collab.store.journal.versions import DamagedJournal
from collab.store.live import LiveLedger
from collab.store.loading import Loader
from collab.store.local.clone_state import CloneState, archive_stamp, git_stamp
from collab.store.location import Location
from collab.store.notices import suggest_move
from collab.store.worktrees import set_home

T = TypeVar("T")

_READER_PATIENCE = 2.0
_ATTEMPTS = 5
"""To get a write into a file that an editor keeps saving. After that it waits for the next call."""


class FileStore:
    def __init__(self, location: Location) -> None:
        self._settle_at(location)
        self._news: list[str] = []
        self._told = ""
        self._latest: Ledger | None = None
        self._live: LiveLedger | None = None

    def read(self) -> tuple[Ledger, Environment]:
        with self._reporting("read"):
            try:
                live = self._loader.unchanged()
                if live is None or (live.owed and live.may_write_file()):
                    live = self._settled_for_reading()
            except Damaged:
                if (file := self.look()).document.damage:
                    return file, Environment()
                raise
            return self.ledger_of(live), self.surroundings(live)

    def present(self) -> Ledger:
        return self.read()[0]

    def look(self) -> Ledger:
        with self._reporting("read"):
            self._follow()
            return read_files(self.location)

    def transact(self, decide: Decide[T], call: Call) -> T:
        if self._latest is None and (known := self._loader.unchanged()):
            self.ledger_of(known)  # Most of the parsing is then done outside the lock.
        with self.opened(call.at) as live:
            draft = Draft(self.ledger_of(live))
            answer = decide(draft, self.surroundings(live))
            refuse_claims_if_unjoined(live, draft, call.by)
            if self.write(live, draft, draft.commit(), call):
                live.save()
            else:
                live.save_and_try_file()
            self.ledger_of(live)
            return answer

    def write(self, live: LiveLedger, draft: Draft, ledger: Ledger, call: Call) -> bool:
        """Make what the draft has made the ledger, which lasts once `live` is saved. False if nothing changed."""
        if ledger is draft.base:
            return False
        archive = draft.archive() if draft.archive != draft.base.archive else None
        live.write(ledger, archive, write_facts(draft, call))
        self._loader.keep(live, ledger)
        return True

    def is_on_own_branch(self) -> bool:
        try:
            self.read()
        except NotFound:  # The branch has not been fetched yet.
            return is_declared(self.location.path)
        return bool(self._live and self._live.state.own_branch)

    def is_file_behind(self) -> bool:
        self.read()
        return bool(self._live and self._live.is_behind)

    def change(self, act: Callable[[LiveLedger], T], now: datetime | None = None) -> T:
        """Run `act` on the live ledger, and then bring the file up to date unless it must be left alone."""
        with self.opened(now) as live:
            answer = act(live)
            live.save(show=False)
        with self.opened(now) as live:  # What `act` did may have ended the reason for leaving the file alone.
            live.owed = True
            live.save()
            self.ledger_of(live)
        return answer

    @contextmanager
    def opened(self, now: datetime | None = None, patience: float | None = None) -> Iterator[LiveLedger]:
        """Hold the lock on the live ledger, with all that has happened taken in and saved."""
        now = (now or datetime.now(UTC)).replace(microsecond=0)
        if not self.location.journal.exists() and not self.location.path.exists():
            self._loaded(now, locked=False)  # Where there is no ledger, this raises before any local state is made.
        with self._reporting("write"), locked(self.location.write_lock(), patience):
            live = self._loader.unchanged(locked=True) or self._settled(now)
            try:
                yield live
            finally:
                self._note_news(live)
            with suppress(OSError, CollabError):  # The call has succeeded, and the next one goes on from here.
                for _ in range(_ATTEMPTS):
                    if not live.file.was_outrun:
                        break
                    live = self._settled(now, live.file.displaced)
                    live.save()

    def ledger_of(self, live: LiveLedger) -> Ledger:
        self._live = live
        self._latest = ledger = self._loader.ledger(live)
        return ledger

    def surroundings(self, live: LiveLedger) -> Environment:
        return self._survey.surroundings(live, self._told)

    def latest(self) -> Ledger | None:
        return self._latest

    def signature(self) -> Hashable:
        location = self.location
        git = git_stamp(location, self._live.state) if self._live else ""
        return signature_of(location.path), signature_of(location.journal), git

    def announcements(self, *, for_person: bool = False) -> list[str]:
        told, self._news = self._news, []
        return [*told, *suggest_move(self._live)] if for_person and self._live else told

    def _settled_for_reading(self) -> LiveLedger:
        """A reader does not wait long for the lock, nor fail where it may not write."""
        now = datetime.now(UTC).replace(microsecond=0)
        self._follow()
        if not self.location.journal.exists():
            live, is_provisional = self._loaded(now, locked=False)
            if is_provisional:
                return live
        with suppress(Unavailable, OSError), self.opened(now, _READER_PATIENCE) as live:
            live.save_and_try_file()
            return live
        return self._loaded(now, locked=False)[0]

    def _settled(self, now: datetime, displaced: Sequence[bytes] = ()) -> LiveLedger:
        self._follow()
        live = self._loaded(now, displaced, locked=True)[0]
        if live.file.seal is None and self.location.home:
            set_home(self.location.home, self.location.state)
        live.save(show=False)
        self._note_news(live)
        return live

    def _loaded(self, now: datetime, displaced: Sequence[bytes] = (), *, locked: bool) -> tuple[LiveLedger, bool]:
        """The live ledger with all that has happened, not yet saved; and whether a read must leave it at that."""
        # Without the lock, a journal that a writer has just compacted looks damaged.
        for _ in range(1 if locked else 2):
            with suppress(DamagedJournal):
                return self._taken_in(partial(self._loader.load, locked=locked), now, displaced)
        if locked:
            self._loader.set_journals_aside()
            self._news.append("The journal was damaged, so the file is the ledger, and no earlier write can be undone.")
        return self._taken_in(self._loader.without_journal, now, ())

    def _taken_in(
        self, load: Callable[[], LiveLedger], now: datetime, displaced: Sequence[bytes]
    ) -> tuple[LiveLedger, bool]:
        from collab.store.intake.catching_up import settle, wait_for_git
        from collab.store.intake.first_call import begin

        for attempts_left in reversed(range(_ATTEMPTS)):
            if self.location.home:
                wait_for_git(self.location.home)
            archive_looked_at = archive_stamp(self.location)
            live = load()
            live.archive_stamp = archive_looked_at
            looked_at = live.state
            live.git_stamp = stamp = git_stamp(self.location, looked_at)
            try:
                is_provisional = live.file.seal is None and begin(live)
                settle(live, now, displaced)
            except CollabError:
                if not attempts_left or self._is_as_read(live, looked_at, stamp):
                    raise
            else:
                # What git said must be about the file that was read.
                if not attempts_left or self._is_as_read(live, looked_at, stamp):
                    break
            time.sleep(0.005)
        if (live.state.refs, bool(live.state.left_alone)) != (looked_at.refs, bool(looked_at.left_alone)):
            live.look_again()  # Other files tell of git's next move, so the next call looks once more.
        return live, is_provisional

    def _is_as_read(self, live: LiveLedger, state: CloneState, stamp: str) -> bool:
        if self.location.home is None:
            return True
        return self._loader.file_bytes() == live.file.data and git_stamp(self.location, state) == stamp

    def _note_news(self, live: LiveLedger) -> None:
        if live.news:
            self._news, live.news = list(dict.fromkeys([*self._news, *live.news]))[-20:], []
            self._told = live.state.notice[1]

    def _settle_at(self, location: Location) -> None:
        self.location = location
        self._loader, self._survey = Loader(location), Survey(location)

    def _follow(self) -> None:
        """Another process may have restored the ledger into another worktree."""
        if (location := self.location.refreshed()) != self.location:
            self._settle_at(location)

    @contextmanager
    def _reporting(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"cannot {verb} {self.location.path}: {error.strerror or error}"
            raise Unavailable(f"{verb}-failed", message, "nothing was changed; fix that and try again") from error
