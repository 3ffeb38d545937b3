"""Opening a project, and what the methods of every topic share."""

import copy
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from collab.api.session import Session, utc_now
from collab.errors import CollabError, Invalid, NotFound
from collab.format.record import Record
from collab.model.ledger import Ledger
from collab.rules.context import Context, Outcome
from collab.rules.roles import Caller
from collab.store.location import LEDGER_NAME, Location, nearest

T = TypeVar("T")


class ProjectBase:
    """The ledger and the caller."""

    def __init__(
        self,
        file: str | os.PathLike[str] | None = None,
        agent: str | Caller | None = None,
        *,
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        """Open a ledger.

        `file` defaults to COLLAB_FILE, or else the nearest COLLAB.md upward. `agent` defaults to whoever runs this
        shell.
        """
        self.session = Session(file, agent, clock=clock)
        """Runs the operations. It is for the library's own modules, and not part of the public API."""

    def with_session(self, session: Session) -> Self:
        """A copy that runs its operations in another session. Like `session`, it is not part of the public API."""
        other = copy.copy(self)
        other.session = session
        return other

    @property
    def path(self) -> Path:
        """The file of the live ledger."""
        return self.session.path

    @property
    def location(self) -> Location:
        """Where the ledger, its archive and its local state are."""
        return self.session.location

    @property
    def caller(self) -> Caller:
        """Who is acting."""
        return self.session.caller

    def shadowed_ledger(self) -> Path | None:
        """The ledger in a parent folder that commands here would use if this one did not exist."""
        path = self.location.copy or self.path
        with suppress(CollabError):
            if path.name == LEDGER_NAME and (above := nearest(path.parent.parent)) and above.path != self.path:
                return above.path
        return None

    def clock(self) -> datetime:
        """The present time, by the clock that the project was opened with."""
        return self.session.clock()

    def acting_as(self, agent: str | Caller) -> Self:
        """Return this project as another caller. The two share the parsed ledger."""
        return self.with_session(self.session.acting_as(agent))

    def ledger(self) -> Ledger:
        """The live ledger, without asking a remote; or the file, if that is damaged."""
        return self.session.ledger()

    def mark_read(self, record: Record, shown: str | None = None) -> None:
        """Note that the caller has seen this version of a record: whole, or as much of it as the text `shown` has.

        `show`, `claim` and `next` do so by themselves. Call it for a record that you got in another way, such as from
        `list`.
        """
        self.session.mark_read(record, shown)

    def news(self, room: int | None = None, *, reply: str = "") -> list[str]:
        """Return the comments, mentions, answers, edits and broadcasts that the caller has not yet been told of.

        Each is returned once. They come from the ledger as the last call found it. With `room`, only those that fit in
        that many characters are returned, and the rest wait for the next call. `reply` is the text that the news is
        sent with, and whatever it already shows is left out.
        """
        return self.session.news(room, reply=reply)

    def replying(self, room: int) -> Self:
        """Return the project for one call of a front end that shortens its replies.

        Only the text that the front end then passes to `news` counts as read. A refusal for unread changes has at most
        `room` characters.
        """
        return self.with_session(self.session.replying(room))

    def note_refusal(self, verb: str, id: str, error: CollabError) -> None:
        """Record a call that a front end refused by itself, such as one with a malformed argument, in `refusals`."""
        self.session.note_refusal(verb, id, error)

    def _write(self, verb: str, operation: Callable[[Context], Outcome], id: str | None = None) -> Outcome[Any]:
        """Run a write. `verb` and `id` name the call in the journal and in the list of refusals."""
        return self.session.transact(operation, verb, str(id or ""))

    def _read(self, verb: str, operation: Callable[[Context], T], id: str | None = None) -> T:
        try:
            return self.session.query(operation)
        except (Invalid, NotFound) as error:
            self.note_refusal(verb, str(id or ""), error)
            raise

    def _handed_out(self, outcome: Outcome) -> Outcome[Any]:
        """Mark the record as read if the outcome hands out work, because the caller then sees all of it."""
        if outcome.record and outcome.work:
            self.mark_read(outcome.record)
        return outcome
