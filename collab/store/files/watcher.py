"""Waiting for the ledger to change."""

import time
from collections.abc import Callable, Hashable

POLL_SECONDS = 0.025


class Watcher:
    """Notices each change to the ledger, from the moment that it is created.

    It polls: a `stat` every 25 ms costs a thousandth of a core, and works the same on every system,
    through renames and on network drives. Make it before reading, so that no change is missed.
    """

    def __init__(self, signature: Callable[[], Hashable]) -> None:
        self._signature = signature
        self._seen = signature()

    def changed(self) -> bool:
        """Whether there has been a change since the last look."""
        seen, self._seen = self._seen, self._signature()
        return seen != self._seen

    def wait(self, seconds: float) -> bool:
        """Block until there is a change (True) or the time is up (False)."""
        deadline = time.monotonic() + seconds
        while not self.changed():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            time.sleep(min(POLL_SECONDS, left))
        return True

    async def wait_async(self, seconds: float) -> bool:
        """Like `wait`, without holding up an event loop or a thread."""
        import asyncio

        deadline = time.monotonic() + seconds
        while not self.changed():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            await asyncio.sleep(min(POLL_SECONDS, left))
        return True
