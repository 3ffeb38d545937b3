"""Telling every open page that the ledger has changed."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator

from collab import LiveEvent
from collab.project import Project

QUIET_SECONDS = 15
"""Pages are woken this often without a change too: leases run out, and "2 min ago" grows old."""

_KEPT_EDITS = 200


class ChangeNotifier:
    """One watcher for all pages. It says only that something changed; each page then asks for what it shows."""

    def __init__(self, project: Project) -> None:
        self._watcher, self._follower = project.watch(), project.follow()
        self._changed = asyncio.Event()
        self._stopped = False
        self.hand_edits: deque[LiveEvent] = deque(maxlen=_KEPT_EDITS)
        """The hand edits seen since the board started. They leave no line in the ledger's history."""

    async def follow(self) -> None:
        while True:
            if await self._watcher.wait_async(QUIET_SECONDS):
                try:
                    events = await asyncio.to_thread(self._follower.look)
                    self.hand_edits.extend(event for event in events if event.by_hand)
                except Exception:
                    # If this loop ended, every page would go on saying "Live" over old data.
                    logging.getLogger(__name__).exception("A change could not be added to the activity feed")
            self._wake()

    def stop(self) -> None:
        self._stopped = True
        self._wake()

    async def stream(self) -> AsyncIterator[str]:
        """Server-sent events. The first comes at once, to make up for whatever a page missed while away."""
        while not self._stopped:
            changed = self._changed
            yield "retry: 1000\ndata: changed\n\n"
            await changed.wait()

    def _wake(self) -> None:
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()
