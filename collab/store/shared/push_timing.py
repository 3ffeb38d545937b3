"""When to push, so that every clone gets through even if all of them write without a pause.

The clone that pushed last has nothing to fetch, so it would win every race and never notice the others. Therefore a
clone leaves a gap after several pushes in a row, and the more races a clone has lost, the sooner it tries again.
"""

import random
import time

from collab.store.shared.state import SharingState

_QUIET_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 5.0
_PUSHES_BEFORE_FIRST_GAP = 2
_PUSHES_BETWEEN_GAPS = 8
"""Later gaps are rarer: if nobody used the first one, probably nobody is waiting."""
_GAP_LENGTH, _LONGEST_BACK_OFF = 4, 24
"""In multiples of the time that a push takes."""


def leave_gap_if_due(state: SharingState) -> bool:
    """Before a write, sleep if it is the other clones' turn. Returns whether it was."""
    gap = min(_GAP_LENGTH * state.push_seconds, _LONGEST_PAUSE_SECONDS)
    seconds_left = gap - abs(time.time() - state.answered_at)
    is_due = state.pushes_in_a_row % _PUSHES_BETWEEN_GAPS == _PUSHES_BEFORE_FIRST_GAP and seconds_left > 0
    if is_due:
        time.sleep(seconds_left)
    return is_due


def is_probably_unchanged(state: SharingState) -> bool:
    """Whether the remote's branch is likely to be where this clone last saw it."""
    return state.quiet and time.time() - state.answered_at < _QUIET_SECONDS


def back_off(attempt_seconds: float, races_lost: int) -> None:
    """Sleep for a random time after losing a race."""
    longest = min(attempt_seconds * _LONGEST_BACK_OFF / races_lost, _LONGEST_PAUSE_SECONDS)
    time.sleep(random.uniform(0, longest))
