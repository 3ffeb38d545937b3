"""One watcher for all waiting agents, which lets them read the ledger in turn."""

import math

import anyio

from collab import Watcher

_SECONDS_BETWEEN_TURNS = 0.02


class Changes:
    """Counts the ledger's versions.

    If every waiting agent looked at every version, fifty of them would leave the writers no time. So
    they queue: the first looks at once, and all together look at most fifty times a second.
    """

    def __init__(self, watcher: Watcher) -> None:
        self.version = 0
        self._watcher = watcher
        self._next = anyio.Event()
        self._queue = anyio.Lock()
        self._last_turn = -math.inf

    async def run(self) -> None:
        while await self._watcher.wait_async(math.inf):
            self.version += 1
            self._next.set()
            self._next = anyio.Event()

    async def turn_after(self, seen: int) -> None:
        """Return when there is a later version than `seen`, and it is the caller's turn to look."""
        if self.version == seen:
            await self._next.wait()
        async with self._queue:
            await anyio.sleep_until(self._last_turn + _SECONDS_BETWEEN_TURNS)
            self._last_turn = anyio.current_time()


class QueuedWatcher(Watcher):
    def __init__(self, changes: Changes) -> None:
        super().__init__(lambda: changes.version)
        self._changes, self._version = changes, changes.version

    async def wait_async(self, seconds: float) -> bool:
        with anyio.move_on_after(seconds):
            await self._changes.turn_after(self._version)
        self._version = self._changes.version
        return self.changed()
