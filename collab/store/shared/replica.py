"""Pulling the shared branch into the live ledger, and pushing a commit to it."""

import os
import time
from contextlib import suppress

from collab.git.commits import Commits, Content
from collab.git.remote_branch import Pushed, Unreachable
from collab.store.files.reading import require_undamaged
from collab.store.live import LiveLedger
from collab.store.shared.branch import Branch
from collab.store.shared.state import SharingState, UnconfirmedPush

_SLOW_SECONDS = 3
_OFFLINE_SECONDS = 60
"""After a fetch that took long and then failed, reads do not try again for this long."""
_RETRY_SECONDS = 0.25


class Replica:
    """This clone's copy of the shared ledger during one call, which holds the clone's lock.

    The caller must save `live` before `state`, so that the state never names a commit that the ledger lacks.
    """

    def __init__(self, state: SharingState, branch: Branch, live: LiveLedger) -> None:
        self.state, self.branch, self.live = state, branch, live

    @property
    def has_unsent_changes(self) -> bool:
        """Whether the ledger has something that the remote lacks."""
        return not self.state.tip or self.live.content() != self.branch.content(self.state.tip)

    @property
    def is_assumed_offline(self) -> bool:
        """Whether a recent fetch took long and then failed, so that trying again now is not worth the wait."""
        return 0 < self.state.retry_at - time.time() <= _OFFLINE_SECONDS

    def pull(self, seconds: float) -> None:
        """Fetch the branch, and merge what is new there into the ledger. Raises Unreachable."""
        before, began = self.state, time.time()
        try:
            tip = self.branch.fetch(seconds)
        except Unreachable as error:
            pause = _OFFLINE_SECONDS if time.time() - began > _SLOW_SECONDS else 0
            self.state = before._replace(failure=error.message, retry_at=time.time() + pause, quiet=False)
            raise
        state = before._replace(tip=tip, answered_at=began, quiet=tip == before.tip, failure="", retry_at=0)
        if tip and tip != before.tip:
            self._merge(tip)
            state = state._replace(pushes_in_a_row=0, unconfirmed=None)
            if push := before.unconfirmed:
                self._announce_outcome(push, landed=self._contains(tip, push.commit))
        self.state = state
        if self.live.state.main_awaits_fetch and (home := self.live.location.home):
            from collab.store.intake.main_branch import MainBranch

            MainBranch(self.live, Commits(home), may_merge_code=True).take_new_commits()

    def commit(self, content: Content, by: str, subject: str) -> str:
        """Make a commit with this content, as a child of the remote's commit."""
        # Without the nonce, two clones that decide the same in the same second make the same commit,
        # and git tells each of them that its push went through.
        message = f"{subject}\n\n[skip ci]\nNonce: {os.urandom(16).hex()}\n"
        return self.branch.commit(content, [self.state.tip] if self.state.tip else [], message, by)

    def push(self, commit: str, description: str, deadline: float) -> Pushed:
        """Push a child of the remote's commit. The outcome is "unknown" only if it stays so until the deadline."""
        began = time.monotonic()
        result = self.branch.push(commit, _timeout_for_one_command(deadline))
        if result.outcome == "unknown":
            result = self._find_out_outcome(commit, deadline) or result
        if result.outcome == "unknown":
            unconfirmed = UnconfirmedPush(commit, description)
            self.state = self.state._replace(unconfirmed=unconfirmed, quiet=False, failure=result.reason)
        elif result.outcome != "landed":
            self.state = self.state._replace(quiet=False)
        else:
            if self.state.unconfirmed:  # It had the same parent as this commit, so it cannot have landed.
                self._announce_outcome(self.state.unconfirmed, landed=False)
            self.state = self.state._replace(
                tip=commit,
                answered_at=time.time(),
                failure="",
                unconfirmed=None,
                pushes_in_a_row=self.state.pushes_in_a_row + 1,
                push_seconds=time.monotonic() - began,
            )
        return result

    def _find_out_outcome(self, commit: str, deadline: float) -> Pushed | None:
        """After a push whose answer was lost, find out whether it landed. None if the deadline passes first."""
        while True:
            with suppress(Unreachable):
                tip = self.branch.fetch(_timeout_for_one_command(deadline))
                if tip and tip != self.state.tip:
                    return Pushed("landed" if self._contains(tip, commit) else "rejected")
                # The server may still be at work on it. Pushing the same commit again can do no harm.
                result = self.branch.push(commit, _timeout_for_one_command(deadline))
                if result.outcome == "landed":
                    return result
            if time.monotonic() > deadline:
                return None
            time.sleep(_RETRY_SECONDS)

    def _contains(self, tip: str, commit: str) -> bool:
        return self.branch.common_ancestor(commit, tip) == commit

    def _announce_outcome(self, push: UnconfirmedPush, *, landed: bool) -> None:
        did = "did" if landed else "did not"
        self.live.announcements.append(f"The unconfirmed {push.description} {did} go through.")

    def _merge(self, tip: str) -> None:
        """Merge the remote's commit. What a forced push has dropped stays in the ledger, and so is sent again."""
        from collab.store.intake.commit_merging import take_from_remote

        earlier, content = self.state.tip, self.branch.content(tip)
        common = self.branch.common_ancestor(earlier, tip) if earlier else None
        if common != earlier:
            self.live.announcements.append(f"{self.branch} was rewritten. What it had lost is being sent again.")
        if common != tip:
            require_undamaged(self.live.parse(content.ledger), str(self.branch))
            take_from_remote(self.live, self.branch.content(common) if common else Content(b""), content)
            self.live.write_pending = True


def _timeout_for_one_command(deadline: float) -> float:
    """Half of the time that is left, so that the other half remains for finding out what the command did."""
    return max((deadline - time.monotonic()) / 2, _SLOW_SECONDS)
