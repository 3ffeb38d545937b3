"""The sentences with which `status` tells the user about the state of the file, git and the worktrees."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from collab.store import worktrees
from collab.store.live import LiveLedger
from collab.store.local.clone_state import ABSENT, CONFLICTED, REMOVED_BY_GIT, STILL_TRACKED, STRANGER
from collab.store.location import Location
from collab.store.unjoined_clone import HOW_TO_JOIN, unjoined_branch

_REPEAT_SECONDS = 900
"""For how long `status` repeats a posted notice."""
_MOST_EDITED_COPIES = 3
_MOVE_SUGGESTED = "in-the-way"
"""A file in local state. It exists once `collab move` has been suggested to a person."""


class Notices:
    """The notices for `status`. They are worked out only when they are iterated over, since some need git."""

    def __init__(self, live: LiveLedger, announced_notice: str) -> None:
        self._live, self._announced_notice = live, announced_notice

    def __iter__(self) -> Iterator[str]:
        live, location, state = self._live, self._live.location, self._live.state
        if branch := unjoined_branch(live):
            yield f"The live ledger is {branch}, and this file may be behind it: {HOW_TO_JOIN}."
        if location.home:
            for copy in islice(worktrees.edited_copies(location.home, location.relative), _MOST_EDITED_COPIES):
                yield f"{copy} has edits that nobody sees: it is not the live ledger. Make them in {location.path}."
        if state.notice != self._announced_notice and time.time() - state.notice_at < _REPEAT_SECONDS:
            yield state.notice
        if about_file := file_notice(live):
            yield about_file
        if state.own_branch and not location.sharing.exists():
            from collab.store.sync_reminders import sync_reminders

            yield from sync_reminders(live)


def file_notice(live: LiveLedger) -> str:
    """Why the file differs from the ledger, and what to do about it. Empty if there is nothing to say."""
    name, state, main = live.file.path.name, live.state, live.state.main_branch
    if state.left_alone == STRANGER:
        fix = "Switch to another branch to leave them out, or run `collab resolve` to take them in now"
        return f"This branch has edits to {name} that are not live until they are on {main}. {fix}."
    if state.left_alone == STILL_TRACKED:
        fix = f"Merge a {main} that has the move into this branch, or run `collab move --to branch` and commit"
        cause = f"The ledger has moved to {live.location.branch}, but this branch still tracks {name}"
        return f"{cause}, so the file is not updated. {fix}."
    if state.left_alone == ABSENT:
        return f"This branch has no {name}. The ledger is still live; `collab restore` writes the file here."
    if state.left_alone == CONFLICTED:
        return f"Git has left {name} in conflict. The ledger is still live; `collab resolve` merges the file."
    if state.left_alone == REMOVED_BY_GIT:
        return f"Git has removed {name} in the middle of its work. The ledger is still live."
    if not live.is_behind:
        return ""
    if live.write_pending:
        return f"{name} lacks the latest writes, which wait while {live.why_git_is_busy() or 'it cannot be written'}."
    notice = f"{name} is behind the ledger. The next write or `collab sync` brings it up to date."
    if state.restore_number:
        notice += f" To take the file as it is, a person runs `collab undo {state.restore_number}`."
    return notice


def location_notices(location: Location, *, served: bool) -> Iterator[str]:
    """Say where the live ledger is, if the caller may mistake another file for it. `served` means over MCP."""
    if location.sharing.exists():
        from collab.store.shared.state import load

        if state := load(location):
            yield f"The ledger is shared through {state.remote}/{state.branch}."
    if location.copy:
        yield f"The live ledger is {location.path}, not the copy in this worktree."
    elif served and location.home and len(list(islice(location.home.worktrees(), 2))) > 1:
        # A server that was started here may be working for an agent in another worktree.
        yield f"All worktrees work on {location.path}."


def suggest_own_branch(live: LiveLedger) -> Iterator[str]:
    """Suggest `collab move`, once in a clone, when git has put an older version in the file or a write has to wait."""
    if live.location.home is None or live.state.own_branch:
        return
    marker = live.location.state / _MOVE_SUGGESTED
    is_in_gits_way = live.is_behind and (live.write_pending or live.state.restore_number)
    if is_in_gits_way and not marker.exists():
        with suppress(OSError):
            marker.touch()
            name = live.file.path.name
            yield f"A tracked {name} can get in git's way. `collab move --to branch` keeps it off your code branches."
