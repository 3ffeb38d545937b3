"""The store for a shared ledger. A write is: fetch, decide, commit, push.

The remote takes a push only if nobody else has pushed since the fetch. Otherwise the write is decided again.
"""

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
from collab.store.file_store import FileStore
from collab.store.interface import Decide, WriteCall
from collab.store.location import Location
from collab.store.shared import push_timing
from collab.store.shared.branch import Branch
from collab.store.shared.replica import Replica
from collab.store.shared.state import SharingState, load, save

T = TypeVar("T")

DEADLINE_SECONDS = 40.0
"""For a write, with all its retries. Some clients give up on a call after a minute."""
FETCH_SECONDS = 15.0
POLL_SECONDS = 3.0
SKEW_SECONDS = 60

_MAX_REJECTIONS = 4
"""After this many rejected pushes while the branch has not moved, the cause is not a race but the remote's rules."""
_POLLS_THAT_MEAN_WAITING = 3
"""If `signature` is asked for this often with no other call in between, somebody is waiting for a change."""


class SharedStore:
    """Implements `Store`, on top of the FileStore that keeps this clone's copy."""

    def __init__(self, files: FileStore) -> None:
        self._files = files
        self._offline_notice: list[str] = []
        self._branch = lru_cache(maxsize=1)(self._open_branch)
        self._signature_polls, self._next_poll = 0, 0.0
        self._polling = threading.Lock()

    @property
    def location(self) -> Location:
        return self._files.location

    def read(self) -> tuple[Ledger, Environment]:
        """Fetch first, unless the caller has been waiting for a change, in which case `signature` has just fetched."""
        is_waiter, self._signature_polls = self._signature_polls >= _POLLS_THAT_MEAN_WAITING, 0
        replica = self._pull_unless_fresh(time.time() - (POLL_SECONDS if is_waiter else 0))
        self._offline_notice = _offline_notice(replica.state)
        env = self._environment(replica)
        notices = chain(self._take_offline_notice(), env.notices)
        return self._files.ledger_of(replica.live), env._replace(notices=notices)

    def read_local(self) -> Ledger:
        return self._files.read_local()

    def read_file(self) -> Ledger:
        return self._files.read_file()

    def transact(self, decide: Decide[T], call: WriteCall) -> T:
        self._signature_polls = 0
        with self.replica() as replica:
            try:
                if replica.is_assumed_offline and call.verb in ("comment", "renew"):
                    raise Unreachable(replica.state.failure)
                return self._write(replica, decide, call)
            except Unreachable as error:
                return self._write_offline(replica, decide, call, error.message)

    def last_seen(self) -> Ledger | None:
        return self._files.last_seen()

    def signature(self) -> Hashable:
        """The signature of this clone's copy. While somebody is waiting, a thread pulls the remote's changes."""
        self._signature_polls += 1
        if (
            self._signature_polls >= _POLLS_THAT_MEAN_WAITING
            and time.monotonic() > self._next_poll
            and self._polling.acquire(blocking=False)
        ):
            threading.Thread(target=self._poll, daemon=True).start()
        return self._files.signature()

    def take_announcements(self, *, for_person: bool = False) -> list[str]:
        return [*self._files.take_announcements(for_person=for_person), *self._take_offline_notice()]

    @contextmanager
    def replica(self, first: SharingState | None = None) -> Iterator[Replica]:
        """Hold the clone's lock and yield its replica. Afterwards, save the ledger and the state of sharing.

        `first` is the state with which to start sharing. It is not saved if the block raises.
        """
        with self._files.opened(lock_timeout=DEADLINE_SECONDS + FETCH_SECONDS) as live:
            saved = load(self.location)
            if (state := saved or first) is None:
                raise Unavailable("not-shared", "sharing has just been stopped", "try again")
            replica = Replica(state, self._branch(state.remote, state.branch), live)
            try:
                yield replica
            except CollabError:
                if saved:
                    self._save(replica, saved)
                raise
            self._save(replica, saved)

    def send(self, replica: Replica, seconds: float, decide: Decide[None] | None = None) -> None:
        """Push the unsent changes, with any that `decide` makes. Call it after a pull. Raises Unavailable."""
        call = WriteCall(datetime.now(UTC), SYSTEM, "sync")
        self._decide_and_push(replica, decide or (lambda draft, env: None), call, time.monotonic() + seconds)

    def _take_offline_notice(self) -> Iterator[str]:
        """Yield the offline notice once for each read, to whichever asks first: `status`, or `take_announcements`."""
        notice, self._offline_notice = self._offline_notice, []
        yield from notice

    def _save(self, replica: Replica, saved: SharingState | None) -> None:
        state = replica.state
        try:
            replica.live.save_even_if_file_fails()
            if state.tip and state.tip != (saved and saved.tip):
                replica.branch.keep(state.tip)
            if state != saved:
                save(self.location, state)
        except (OSError, Unavailable):
            if not saved or replica.has_unsent_changes:
                raise  # Otherwise the remote has everything, and the next call finds it there.
        self._files.ledger_of(replica.live)

    def _pull_unless_fresh(self, since: float) -> Replica:
        """Pull, and push any unsent changes, unless the remote has answered after `since` and nothing can be sent."""
        with self.replica() as replica:
            state = replica.state
            is_fresh = since <= state.answered_at <= time.time()
            if replica.is_assumed_offline or (is_fresh and (state.failure or not replica.has_unsent_changes)):
                return replica
            with suppress(Unreachable):
                replica.pull(FETCH_SECONDS)
            if replica.has_unsent_changes and not replica.state.failure:
                try:
                    self.send(replica, FETCH_SECONDS)
                except Unavailable as error:
                    replica.live.announcements.append(f"Changes wait to be sent: {error.message}.")
            return replica

    def _poll(self) -> None:
        try:
            with suppress(CollabError):  # The waiter's own next call reports it.
                self._pull_unless_fresh(time.time() - POLL_SECONDS)
        finally:
            self._next_poll = time.monotonic() + POLL_SECONDS
            self._polling.release()

    def _write(self, replica: Replica, decide: Decide[T], call: WriteCall) -> T:
        deadline = time.monotonic() + DEADLINE_SECONDS
        left_gap = push_timing.leave_gap_if_due(replica.state)
        if (
            not left_gap
            and push_timing.is_probably_unchanged(replica.state)
            and not replica.live.state.main_awaits_fetch
        ):
            # Try without a fetch. A push that lands proves that we had the latest version. Any other outcome,
            # even a refusal by the rules, may rest on an old version, and is decided again after a pull.
            draft = self._draft(replica)
            try:
                answer = decide(draft, self._environment(replica))
            except CollabError:
                pass
            else:
                if draft.changed and self._push(replica, draft, call, deadline).outcome == "landed":
                    return answer
        replica.pull(FETCH_SECONDS)
        return self._decide_and_push(replica, decide, call, deadline)

    def _decide_and_push(self, replica: Replica, decide: Decide[T], call: WriteCall, deadline: float) -> T:
        """Decide on the version that was just pulled, and push. Repeat whenever another clone's push lands first."""
        races_lost = rejections = 0
        while time.monotonic() < deadline or not races_lost:
            began, tip = time.monotonic(), replica.state.tip
            draft = self._draft(replica)
            answer = decide(draft, self._environment(replica))
            if not draft.changed and not replica.has_unsent_changes:
                return answer
            if (pushed := self._push(replica, draft, call, deadline)).outcome == "landed":
                return answer
            races_lost += 1
            push_timing.back_off(time.monotonic() - began, races_lost)
            replica.pull(FETCH_SECONDS)
            rejections = rejections + 1 if replica.state.tip == tip else 0
            if rejections >= _MAX_REJECTIONS:
                message = f"{replica.branch} does not take our push: {pushed.reason}"
                raise Unavailable("push-refused", message, "you need the right to push to that branch")
        raise Unavailable("busy", f"others kept writing to {replica.branch} first", "nothing was changed; try again")

    def _push(self, replica: Replica, draft: Draft, call: WriteCall, deadline: float) -> Pushed:
        """Commit the draft and push it. If it lands, it becomes the live ledger."""
        ledger, archive = draft.commit(), replica.live.content().archive
        if draft.archive != draft.base.archive and (moved := draft.archive()):
            archive = moved.to_bytes()
        content = Content(*(text.replace(b"\r\n", b"\n") for text in (ledger.to_bytes(), archive)))
        ids = list(dict.fromkeys(step.record.id for step in draft.steps))
        subject = " ".join([call.verb, *ids[:5]])
        if len(ids) > 5:
            subject += " and others"

        description = f"`{call.verb}` by {call.by}"
        pushed = replica.push(replica.commit(content, call.by, subject), description, deadline)
        if pushed.outcome == "unknown":
            message = f"{replica.branch} stopped answering during the push, and may or may not have this {description}"
            raise Unavailable("unconfirmed", message, "do not act on it until `show` confirms it")
        if pushed.outcome == "landed":
            self._files.write(replica.live, draft, ledger, call)
        return pushed

    def _write_offline(self, replica: Replica, decide: Decide[T], call: WriteCall, reason: str) -> T:
        """Keep a comment to be sent later, and refuse any other write.

        Only the caller's own history lines are kept. Whatever else the call concluded, such as that a lease is over,
        rests on an old version and may be wrong.
        """
        hint = "until it answers, only reading and comments work; `collab share --stop` lets this clone go on alone"
        refusal = Unavailable("offline", f"`{call.verb}` needs {replica.branch}, which is out of reach: {reason}", hint)
        if call.verb != "comment":
            raise refusal
        from collab.merge.records import spliced_with_uid
        from collab.model.diff import RecordDiff

        draft, comments_only = self._draft(replica), self._draft(replica)
        answer = decide(draft, self._environment(replica))
        for step in draft.steps:
            if lines := [line for line in RecordDiff(*step).entries if line.by == call.by]:
                if step.record.key not in comments_only.records:
                    raise refusal
                comments_only.put(spliced_with_uid(comments_only.records[step.record.key], {}, lines))
        self._files.write(replica.live, comments_only, comments_only.commit(), call._replace(undo_notes=None))
        replica.live.announcements.append(
            f"{replica.branch} is out of reach, so the comment waits here for the next sync."
        )
        return answer

    def _draft(self, replica: Replica) -> Draft:
        return Draft(self._files.ledger_of(replica.live))

    def _environment(self, replica: Replica) -> Environment:
        return self._files.environment(replica.live)._replace(skew=SKEW_SECONDS)

    def _open_branch(self, remote: str, name: str) -> Branch:
        checkout = self.location.home or self.location.checkout
        assert checkout
        return Branch(checkout, remote, name)


def _offline_notice(state: SharingState) -> list[str]:
    if not state.failure:
        return []
    as_of = write_time(datetime.fromtimestamp(int(state.answered_at), UTC))
    minutes = max(0, int(time.time() - state.answered_at)) // 60
    if minutes >= 120:
        age = f"{minutes // 60} h"
    elif minutes:
        age = f"{minutes} min"
    else:
        age = "under a minute"
    return [f"Offline: this is {state.remote}/{state.branch} as of {as_of}, {age} ago ({state.failure})."]
