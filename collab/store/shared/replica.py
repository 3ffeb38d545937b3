"""A clone's side of the shared ledger: the steps between the remote and the live ledger."""

import os
import time
from contextlib import suppress

from collab.git.commits import Commits, Content
from collab.store.files.reading import check_whole
from collab.store.live import LiveLedger
from collab.store.shared.branch import Branch, Pushed, Unreachable
from collab.store.shared.state import Doubt, State

_SLOW_SECONDS = 3
_REST_SECONDS = 60
_RETRY_SECONDS = 0.25


class Replica:
    """One call's work, under the clone's lock. The caller saves `live`, and only then `state`."""

    def __init__(self, state: State, branch: Branch, live: LiveLedger) -> None:
        self.state, self.branch, self.live = state, branch, live

    @property
    def unsent(self) -> bool:
        """Whether the ledger has something that the remote lacks."""
        return not self.state.tip or self.live.content() != self.branch.content(self.state.tip)

    @property
    def resting(self) -> bool:
        return 0 < self.state.rest_until - time.time() <= _REST_SECONDS

    def pull(self, seconds: float) -> None:
        """Hear from the remote, and merge in what is new there. Raises Unreachable."""
        before, began = self.state, time.time()
        try:
            tip = self.branch.fetch(seconds)
        except Unreachable as error:
            rest = _REST_SECONDS if time.time() - began > _SLOW_SECONDS else 0
            self.state = before._replace(failure=error.message, rest_until=time.time() + rest, quiet=False)
            raise
        state = before._replace(tip=tip, heard=began, quiet=tip == before.tip, failure="", rest_until=0)
        if tip and tip != before.tip:
            self._take(tip)
            state = state._replace(run=0)
        if tip and before.doubt and tip != before.tip:
            landed = self.branch.common(before.doubt.commit, tip) == before.doubt.commit
            self.live.news.append(f"The unconfirmed {before.doubt.what} {'did' if landed else 'did not'} go through.")
            state = state._replace(doubt=None)
        self.state = state
        if self.live.state.main_waits and (home := self.live.location.home):
            from collab.store.intake.main_branch import MainBranch

            MainBranch(self.live, Commits(home), may_merge_code=True).take_in()

    def commit(self, content: Content, by: str, subject: str) -> str:
        """A child of the remote's commit."""
        # Without the nonce, two clones that decide the same in the same second make the same commit,
        # and git tells each of them that its push went through.
        message = f"{subject}\n\n[skip ci]\nNonce: {os.urandom(16).hex()}\n"
        return self.branch.commit(content, [self.state.tip] if self.state.tip else [], message, by)

    def push(self, commit: str, what: str, deadline: float) -> Pushed:
        """Offer a child of the tip. If the answer is lost, find it out; "unknown" only when the time is up."""
        parent, began = self.state.tip, time.monotonic()
        first = result = self.branch.push(commit, _patience(deadline))
        while first.outcome == "unknown" and result.outcome != "landed":
            with suppress(Unreachable):
                tip = self.branch.fetch(_patience(deadline))
                if tip and tip != parent:
                    result = Pushed("landed" if self.branch.common(commit, tip) == commit else "rejected")
                    break
                # The server may still be at work on it. Offering the same commit again can do no harm.
                result = self.branch.push(commit, _patience(deadline))
            if result.outcome != "landed":
                if time.monotonic() > deadline:
                    self.state = self.state._replace(doubt=Doubt(commit, what), quiet=False, failure=first.reason)
                    return first
                time.sleep(_RETRY_SECONDS)
        if result.outcome != "landed":
            self.state = self.state._replace(quiet=False)
            return result
        if doubt := self.state.doubt:
            self.live.news.append(f"The unconfirmed {doubt.what} did not go through.")
        state = self.state._replace(tip=commit, heard=time.time(), failure="", doubt=None)
        self.state = state._replace(run=state.run + 1, pace=time.monotonic() - began)
        return result

    def _take(self, tip: str) -> None:
        """What a forced push has dropped from the branch stays in the ledger, and so is sent again."""
        from collab.store.intake.merging import take_from_remote

        earlier, content = self.state.tip, self.branch.content(tip)
        common = self.branch.common(earlier, tip) if earlier else None
        if common != earlier:
            self.live.news.append(f"{self.branch} was rewritten. What it had lost is being sent again.")
        if common != tip:
            check_whole(self.live.parse(content.ledger), str(self.branch))
            take_from_remote(self.live, self.branch.content(common) if common else Content(b""), content)
            self.live.owed = True


def _patience(deadline: float) -> float:
    """For one command: half of the time that is left, so that the rest can go to finding out what it did."""
    return max((deadline - time.monotonic()) / 2, _SLOW_SECONDS)
