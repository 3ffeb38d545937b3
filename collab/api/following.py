"""Following a ledger as it changes."""

from collections.abc import Sequence

from collab.api.session import Session
from collab.errors import CollabError
from collab.format.kinds import Task
from collab.model.ledger import Ledger
from collab.render.events import LiveEvent, events_between
from collab.store.files.reading import require_undamaged


class Follower:
    """Reports what has happened in the ledger since the last call of `look`, or since it was created."""

    def __init__(self, session: Session, statuses: Sequence[str] = ()) -> None:
        names = statuses.split(",") if isinstance(statuses, str) else statuses
        self._statuses = {Task.table.by_name["status"].accept(name) for name in names if name}
        self._session = session
        self._last_undamaged: Ledger | None = None
        self.trouble: LiveEvent | None = None
        """The `damaged` event, for as long as the ledger is damaged."""
        self.look()

    def look(self) -> list[LiveEvent]:
        """Return the new events. It never raises CollabError.

        Damage is reported as an event. Changes made while the ledger was damaged are reported once it is fixed.
        """
        now, trouble = self._session.clock().replace(microsecond=0), self.trouble
        try:
            ledger = self._session.ledger()
            require_undamaged(ledger, self._session.path.name)
        except CollabError as error:
            self.trouble = LiveEvent(now, None, "damaged", error.message)
            return [] if trouble and trouble.note == error.message else [self.trouble]
        earlier, self._last_undamaged, self.trouble = self._last_undamaged, ledger, None
        fixed = [LiveEvent(now, None, "mended")] if trouble else []
        events = events_between(earlier, ledger, now) if earlier and earlier is not ledger else []
        return fixed + [event for event in events if self._is_wanted(event)]

    def _is_wanted(self, event: LiveEvent) -> bool:
        if not self._statuses:
            return True
        if not isinstance(event.record, Task):
            return False
        return bool(self._statuses & {event.record.status, *event.changes.get("status", ())})
