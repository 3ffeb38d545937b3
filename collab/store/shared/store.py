"""The write path when the ledger is shared: fetch, decide, commit, push. The push is the compare-and-swap."""

import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain
from typing import TypeVar

from collab.errors import CollabError, Unavailable
from collab.format.history import SYSTEM
from collab.format.values import write_time
from collab.git.commits import Content
from collab.git.remote_branch import Pushed, Unreachable
from collab.model.draft import Draft
from collab.model.environment import Environment
from collab.model.ledger import Ledger
from collab.store.base import Call, Decide
from collab.store.file_store import FileStore
from collab.store.location import Location
from collab.store.shared import turns
from collab.store.shared.branch import Branch
from collab.store.shared.replica import Replica
from collab.store.shared.state import State, load, save

T = TypeVar("T")

DEADLINE_SECONDS = 40.0
"""For a write, with all its retries. Some clients give up on a call after a minute."""
FETCH_SECONDS = 15.0
POLL_SECONDS = 3.0
SKEW_SECONDS = 60

_REFUSALS = 4
"""Rejections without anybody else's write between, after which the remote is taken to mean it."""
_WATCHING = 3
"""Looks at the signature without a call between, which show that somebody is waiting."""


class SharedStore:
    def __init__(self, files: FileStore) -> None:
        self._files = files
        self._age: list[str] = []
        self._branch = lru_cache(maxsize=1)(self._open_branch)
        self._looks, self._next_poll = 0, 0.0
        self._polling = threading.Lock()

    @property
    def location(self) -> Location:
        return self._files.location

    def read(self) -> tuple[Ledger, Environment]:
        """Asks the remote first, except for one who waits: the watcher has done so."""
        watched, self._looks = self._looks >= _WATCHING, 0
        replica = self._refreshed(time.time() - (POLL_SECONDS if watched else 0))
        self._age = _age(replica.state)
        around = self._surroundings(replica)
        return self._files.ledger_of(replica.live), around._replace(notices=chain(self._tell_age(), around.notices))

    def present(self) -> Ledger:
        return self._files.present()

    def look(self) -> Ledger:
        return self._files.look()

    def transact(self, decide: Decide[T], call: Call) -> T:
        self._looks = 0
        with self.replica() as replica:
            try:
                if replica.resting and call.verb in ("comment", "renew"):
                    raise Unreachable(replica.state.failure)
                return self._write(replica, decide, call)
            except Unreachable as error:
                return self._write_offline(replica, decide, call, error.message)

    def latest(self) -> Ledger | None:
        return self._files.latest()

    def signature(self) -> Hashable:
        """The clone's own. While somebody watches, a thread brings in the remote's changes."""
        self._looks += 1
        if self._looks >= _WATCHING and time.monotonic() > self._next_poll and self._polling.acquire(blocking=False):
            threading.Thread(target=self._poll, daemon=True).start()
        return self._files.signature()

    def announcements(self, *, for_person: bool = False) -> list[str]:
        return [*self._files.announcements(for_person=for_person), *self._tell_age()]

    @contextmanager
    def replica(self, first: State | None = None) -> Iterator[Replica]:
        """Hold the clone's lock; afterwards bring the file and the state up to date.

        With `first`, begin sharing, unless the block raises.
        """
        with self._files.opened(patience=DEADLINE_SECONDS + FETCH_SECONDS) as live:
            saved = load(self.location)
            if (state := saved or first) is None:
                raise Unavailable("not-shared", "sharing has just been stopped", "try again")
            replica = Replica(state, self._branch(state.remote, state.branch), live)
            try:
                yield replica
            except CollabError:
                if saved:
                    self._finish(replica, saved)
                raise
            self._finish(replica, saved)

    def send(self, replica: Replica, seconds: float, decide: Decide[None] | None = None) -> None:
        """After a pull, push what waits to be sent, and any further change; or raise Unavailable."""
        call = Call(datetime.now(UTC), SYSTEM, "sync")
        self._contend(replica, decide or (lambda draft, around: None), call, time.monotonic() + seconds)

    def _tell_age(self) -> Iterator[str]:
        """Once for each read: in the status if that is asked for, else as news."""
        age, self._age = self._age, []
        yield from age

    def _finish(self, replica: Replica, saved: State | None) -> None:
        state = replica.state
        try:
            replica.live.save_and_try_file()
            if state.tip and state.tip != (saved and saved.tip):
                replica.branch.keep(state.tip)
            if state != saved:
                save(self.location, state)
        except (OSError, Unavailable):
            if not saved or replica.unsent:
                raise  # Otherwise the remote has everything, and the next call finds it there.
        self._files.ledger_of(replica.live)

    def _refreshed(self, since: float) -> Replica:
        """The present version, after hearing from the remote unless that has happened `since`."""
        with self.replica() as replica:
            state = replica.state
            is_fresh = since <= state.heard <= time.time()
            if replica.resting or (is_fresh and (state.failure or not replica.unsent)):
                return replica
            with suppress(Unreachable):
                replica.pull(FETCH_SECONDS)
            if replica.unsent and not replica.state.failure:
                try:
                    self.send(replica, FETCH_SECONDS)
                except Unavailable as error:
                    replica.live.news.append(f"Changes wait to be sent: {error.message}.")
            return replica

    def _poll(self) -> None:
        try:
            with suppress(CollabError):  # The waiter's own next call reports it.
                self._refreshed(time.time() - POLL_SECONDS)
        finally:
            self._next_poll = time.monotonic() + POLL_SECONDS
            self._polling.release()

    def _write(self, replica: Replica, decide: Decide[T], call: Call) -> T:
        deadline = time.monotonic() + DEADLINE_SECONDS
        gave_way = turns.give_way(replica.state)
        if not gave_way and turns.is_quiet(replica.state) and not replica.live.state.main_waits:
            # The fetch is spared, since a push that lands proves that we knew the latest. Nothing else does.
            draft = self._draft(replica)
            try:
                answer = decide(draft, self._surroundings(replica))
            except CollabError:
                pass
            else:
                if draft.changed and self._push(replica, draft, call, deadline).outcome == "landed":
                    return answer
        replica.pull(FETCH_SECONDS)
        return self._contend(replica, decide, call, deadline)

    def _contend(self, replica: Replica, decide: Decide[T], call: Call, deadline: float) -> T:
        """Decide on the version that was just pulled, and again on each that gets in before ours."""
        losses = refusals = 0
        while time.monotonic() < deadline or not losses:
            began, tip, draft = time.monotonic(), replica.state.tip, self._draft(replica)
            answer = decide(draft, self._surroundings(replica))
            if not draft.changed and not replica.unsent:
                return answer
            if (pushed := self._push(replica, draft, call, deadline)).outcome == "landed":
                return answer
            losses += 1
            turns.back_off(time.monotonic() - began, losses)
            replica.pull(FETCH_SECONDS)
            refusals = refusals + 1 if replica.state.tip == tip else 0
            if refusals >= _REFUSALS:
                message = f"{replica.branch} does not take our push: {pushed.reason}"
                raise Unavailable("push-refused", message, "you need the right to push to that branch")
        raise Unavailable("busy", f"others kept writing to {replica.branch} first", "nothing was changed; try again")

    def _push(self, replica: Replica, draft: Draft, call: Call, deadline: float) -> Pushed:
        """A write that lands becomes the live ledger."""
        ledger, archive = draft.commit(), replica.live.content().archive
        if draft.archive != draft.base.archive and (moved := draft.archive()):
            archive = moved.to_bytes()
        content = Content(*(text.replace(b"\r\n", b"\n") for text in (ledger.to_bytes(), archive)))
        ids = list(dict.fromkeys(step.record.id for step in draft.steps))
        subject = " ".join([call.verb, *ids[:5], *(["and others"] if ids[5:] else [])])

        what = f"`{call.verb}` by {call.by}"
        pushed = replica.push(replica.commit(content, call.by, subject), what, deadline)
        if pushed.outcome == "unknown":
            message = f"{replica.branch} stopped answering during the push, and may or may not have this {what}"
            raise Unavailable("unconfirmed", message, "do not act on it until `show` confirms it")
        if pushed.outcome == "landed":
            self._files.write(replica.live, draft, ledger, call)
        return pushed

    def _write_offline(self, replica: Replica, decide: Decide[T], call: Call, reason: str) -> T:
        """Keep a comment for later. Whatever else the call concluded, such as that a lease is over, may be wrong."""
        hint = "until it answers, only reading and comments work; `collab share --stop` lets this clone go on alone"
        refusal = Unavailable("offline", f"`{call.verb}` needs {replica.branch}, which is out of reach: {reason}", hint)
        if call.verb != "comment":
            raise refusal
        from collab.merge.records import annotated
        from collab.model.diff import RecordDiff

        draft, kept = self._draft(replica), self._draft(replica)
        answer = decide(draft, self._surroundings(replica))
        for step in draft.steps:
            if lines := [line for line in RecordDiff(*step).entries if line.by == call.by]:
                if step.record.key not in kept.records:
                    raise refusal
                kept.put(annotated(kept.records[step.record.key], {}, lines))
        self._files.write(replica.live, kept, kept.commit(), call._replace(remarks=None))
        replica.live.news.append(f"{replica.branch} is out of reach, so the comment waits here for the next sync.")
        return answer

    def _draft(self, replica: Replica) -> Draft:
        return Draft(self._files.ledger_of(replica.live))

    def _surroundings(self, replica: Replica) -> Environment:
        return self._files.surroundings(replica.live)._replace(skew=SKEW_SECONDS)

    def _open_branch(self, remote: str, name: str) -> Branch:
        checkout = self.location.home or self.location.checkout
        assert checkout
        return Branch(checkout, remote, name)


def _age(state: State) -> list[str]:
    if not state.failure:
        return []
    heard, minutes = datetime.fromtimestamp(int(state.heard), UTC), max(0, int(time.time() - state.heard)) // 60
    age = f"{minutes // 60} h" if minutes >= 120 else f"{minutes} min" if minutes else "under a minute"
    return [f"Offline: this is {state.remote}/{state.branch} as of {write_time(heard)}, {age} ago ({state.failure})."]
