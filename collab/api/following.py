"""Following a ledger as it changes."""

from collab.api.session import Session
from collab.errors import CollabError
from collab.model.ledger import Ledger
from collab.render.events import Event, events_between
from collab.store.files.reading import check_whole


class Follower:
    """Tells what has happened since it was made, or last looked."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._whole: Ledger | None = None
        self.trouble: Event | None = None
        """The `damaged` event, while the ledger is so."""
        self.look()

    def look(self) -> list[Event]:
        """Never raises CollabError. Damage is an event, and what changed meanwhile is told once it is mended."""
        now, trouble = self._session.clock().replace(microsecond=0), self.trouble
        try:
            ledger = self._session.ledger()
            check_whole(ledger, self._session.path.name)
        except CollabError as error:
            self.trouble = Event(now, None, "damaged", error.message)
            return [] if trouble and trouble.note == error.message else [self.trouble]
        earlier, self._whole, self.trouble = self._whole, ledger, None
        mended = [Event(now, None, "mended")] if trouble else []
        return mended + (events_between(earlier, ledger, now) if earlier and earlier is not ledger else [])
