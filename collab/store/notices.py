"""What `status` must say about the file and git."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from collab.store import worktrees
from collab.store.joining import JOIN, unjoined
from collab.store.live import LiveLedger
from collab.store.local.clone_state import ABSENT, CONFLICTED, REMOVED_BY_GIT, STILL_TRACKED, STRANGER
from collab.store.location import Location

_REPEAT_SECONDS = 900
_IN_THE_WAY = "in-the-way"
"""In local state: a person has heard of the move."""


class Notices:
    """Worked out only if `status` asks."""

    def __init__(self, live: LiveLedger, told: str) -> None:
        self._live, self._told = live, told

    def __iter__(self) -> Iterator[str]:
        live, location = self._live, self._live.location
        if branch := unjoined(live):
            yield f"The live ledger is {branch}, and this file may be behind it: {JOIN}."
        for copy in islice(worktrees.edited_copies(location.home, location.relative), 3) if location.home else ():
            yield f"{copy} has edits that nobody sees, as it is not live. Make them in {location.path}."
        at, notice = live.state.notice
        if notice != self._told and time.time() - at < _REPEAT_SECONDS:
            yield notice
        if about_file := about_the_file(live):
            yield about_file
        if live.state.own_branch and not location.sharing.exists():
            from collab.store.overdue import overdue_sync

            yield from overdue_sync(live)


def about_the_file(live: LiveLedger) -> str:
    name, state = live.file.path.name, live.state
    if state.left_alone == STRANGER:
        way = "Switch to another branch to leave them out, or run `collab resolve` to take them in now"
        return f"This branch has edits to {name} that are not live until they are on {state.main}. {way}."
    if state.left_alone == STILL_TRACKED:
        fix = f"Merge a {state.main} that has the move into this branch, or run `collab move --to branch` and commit"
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
    if live.owed:
        return f"{name} lacks the latest writes, which wait while {live.why_not_written() or 'it cannot be written'}."
    take = f" To take the file as it is, a person runs `collab undo {state.restore}`." if state.restore else ""
    return f"{name} is behind the ledger. The next write or `collab sync` brings it up to date.{take}"


def whereabouts(location: Location, *, served: bool) -> Iterator[str]:
    """Names the live ledger to a caller who may take another file for it."""
    if location.sharing.exists():
        from collab.store.shared.state import load

        if state := load(location):
            yield f"The ledger is shared through {state.remote}/{state.branch}."
    if location.copy:
        yield f"The live ledger is {location.path}, not the copy in this worktree."
    elif served and location.home and len(list(islice(location.home.worktrees(), 2))) > 1:
        # A server that was started here may be working for an agent in another worktree.
        yield f"All worktrees work on {location.path}."


def suggest_move(live: LiveLedger) -> Iterator[str]:
    """For a person, once: when git has put an older version in a tracked file, or a write has had to wait."""
    told = live.location.state / _IN_THE_WAY
    is_in_the_way = live.is_behind and (live.owed or live.state.restore) and not live.state.own_branch
    if live.location.home and is_in_the_way and not told.exists():
        with suppress(OSError):
            told.touch()
            name = live.file.path.name
            yield f"A tracked {name} can get in git's way. `collab move --to branch` keeps it off your code branches."
