"""Every status: its name, what it means, and which statuses can follow it.

Rules ask what a status means, as in `task.is_in_review`, and never compare its name. A name is for
writing: `ctx.set_status(task, statuses.DONE, ...)`.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Final, NamedTuple

from collab.format.values import choice

BACKLOG: Final = "backlog"
TODO: Final = "todo"
CLAIMED: Final = "claimed"
IN_PROGRESS: Final = "in_progress"
REVIEW: Final = "review"
BLOCKED: Final = "blocked"
DONE: Final = "done"
CANCELLED: Final = "cancelled"
ACTIVE: Final = "active"
PAUSED: Final = "paused"
SKIPPED: Final = "skipped"
OPEN: Final = "open"
RESOLVED: Final = "resolved"
CLOSED: Final = "closed"
ANSWERED: Final = "answered"
CURRENT: Final = "current"
OUTDATED: Final = "outdated"
RECEIVED: Final = "received"


class Category(StrEnum):
    """What a status means to the rules, whichever kind of record has it. The value is its most typical status."""

    BACKLOG = BACKLOG
    """Put off: nobody is offered it."""
    TODO = TODO
    """Waiting for its turn."""
    RESERVED = CLAIMED
    """Claimed, but not started."""
    IN_PROGRESS = IN_PROGRESS
    REVIEW = REVIEW
    """Submitted, and waiting for a test, a verdict or a merge."""
    BLOCKED = BLOCKED
    """Stopped by somebody, for a reason that the history gives."""
    OPEN = OPEN
    """In force, or not settled yet, as an active mission or an unanswered question is."""
    PAUSED = PAUSED
    DONE = DONE
    """Finished, though not always with success."""
    CANCELLED = CANCELLED
    """Stopped for good before it was finished."""


FINISHED = (Category.DONE, Category.CANCELLED)
BEGUN = (Category.RESERVED, Category.IN_PROGRESS)
NOT_BEGUN = (Category.TODO, Category.BACKLOG)


class Status(NamedTuple):
    name: str
    category: Category
    leads_to: tuple[str, ...] = ()
    """The statuses that Collab may change it to. A person can type any."""
    can_be_held: bool = False
    """Whether a record in this status can have a holder. If not, any leftover claim is ignored."""


class Lifecycle:
    """The statuses of one kind of record. A new record has `initial`, and `also` maps other spellings to names."""

    def __init__(self, *statuses: Status, initial: str, also: Mapping[str, str] | None = None) -> None:
        self.by_name = {status.name: status for status in statuses}
        self.initial = initial
        self.codec = choice(*self.by_name, also=also)
        self.categories = {status.name: status.category for status in statuses}
        self.finished = tuple(status.name for status in statuses if status.category in FINISHED)
        self.holdable = tuple(status.name for status in statuses if status.can_be_held)

    def allows(self, old: str, new: str) -> bool:
        return new == old or new in self.by_name[old].leads_to


_ENDED = {"canceled": CANCELLED, "complete": DONE, "completed": DONE, "finished": DONE}
_SET_ASIDE = (BACKLOG, BLOCKED, CANCELLED)
_SUBMITTED = (REVIEW, DONE)

TASK = Lifecycle(
    Status(BACKLOG, Category.BACKLOG, (TODO, CLAIMED, IN_PROGRESS, *_SUBMITTED, BLOCKED, CANCELLED)),
    Status(TODO, Category.TODO, (CLAIMED, IN_PROGRESS, *_SUBMITTED, *_SET_ASIDE)),
    Status(CLAIMED, Category.RESERVED, (TODO, IN_PROGRESS, *_SUBMITTED, *_SET_ASIDE), can_be_held=True),
    Status(IN_PROGRESS, Category.IN_PROGRESS, (TODO, CLAIMED, *_SUBMITTED, *_SET_ASIDE), can_be_held=True),
    Status(REVIEW, Category.REVIEW, (TODO, DONE, *_SET_ASIDE), can_be_held=True),
    Status(BLOCKED, Category.BLOCKED, (TODO, CLAIMED, IN_PROGRESS, *_SUBMITTED, BACKLOG, CANCELLED)),
    Status(DONE, Category.DONE, (TODO, *_SET_ASIDE)),
    Status(CANCELLED, Category.CANCELLED, (TODO, BACKLOG, BLOCKED)),
    initial=TODO,
    also=_ENDED
    | dict.fromkeys(("to_do", "open", "reopened"), TODO)
    | dict.fromkeys(("inprogress", "doing", "wip"), IN_PROGRESS)
    | {"in_review": REVIEW, "reserved": CLAIMED},
)
MISSION = Lifecycle(
    Status(ACTIVE, Category.OPEN, (PAUSED, DONE, CANCELLED), can_be_held=True),
    Status(PAUSED, Category.PAUSED, (ACTIVE, DONE, CANCELLED)),
    Status(DONE, Category.DONE),
    Status(CANCELLED, Category.CANCELLED),
    initial=ACTIVE,
    also=_ENDED,
)
PLAN = Lifecycle(
    Status(ACTIVE, Category.OPEN, (PAUSED, DONE, CANCELLED)),
    Status(PAUSED, Category.PAUSED, (ACTIVE, DONE, CANCELLED)),
    Status(DONE, Category.DONE, (ACTIVE,)),
    Status(CANCELLED, Category.CANCELLED),
    initial=ACTIVE,
    also=_ENDED,
)
PHASE = Lifecycle(
    Status(TODO, Category.TODO, (DONE, SKIPPED), can_be_held=True),
    Status(DONE, Category.DONE, (TODO,)),
    Status(SKIPPED, Category.CANCELLED, (TODO,)),
    initial=TODO,
    also={"to_do": TODO},
)
TICKET = Lifecycle(
    Status(OPEN, Category.OPEN, (IN_PROGRESS, RESOLVED, CLOSED)),
    Status(IN_PROGRESS, Category.IN_PROGRESS, (OPEN, RESOLVED, CLOSED)),
    Status(RESOLVED, Category.DONE, (OPEN, IN_PROGRESS, CLOSED)),
    Status(CLOSED, Category.CANCELLED, (OPEN, IN_PROGRESS, RESOLVED)),
    initial=OPEN,
    also={"done": RESOLVED},
)
QUESTION = Lifecycle(
    Status(OPEN, Category.OPEN, (ANSWERED, CANCELLED), can_be_held=True),
    Status(ANSWERED, Category.DONE, (OPEN, CANCELLED)),
    Status(CANCELLED, Category.CANCELLED, (OPEN,)),
    initial=OPEN,
    also={"done": ANSWERED},
)
MEMORY = Lifecycle(
    Status(CURRENT, Category.OPEN, (OUTDATED, RECEIVED)),
    Status(OUTDATED, Category.DONE, (CURRENT, RECEIVED)),
    Status(RECEIVED, Category.DONE, (CURRENT, OUTDATED)),
    initial=CURRENT,
)


class HasStatus:
    """The questions that rules ask about a record's status."""

    category: Category

    @property
    def is_in_backlog(self) -> bool:
        return self.category == BACKLOG

    @property
    def is_todo(self) -> bool:
        return self.category == TODO

    @property
    def is_reserved(self) -> bool:
        return self.category == CLAIMED

    @property
    def is_in_progress(self) -> bool:
        return self.category == IN_PROGRESS

    @property
    def is_begun(self) -> bool:
        """Whether it is reserved or in progress."""
        return self.category in BEGUN

    @property
    def is_in_review(self) -> bool:
        return self.category == REVIEW

    @property
    def is_submitted(self) -> bool:
        """Whether its author has finished it: it is in review, or done."""
        return self.category in (REVIEW, DONE)

    @property
    def is_blocked(self) -> bool:
        return self.category == BLOCKED

    @property
    def is_open(self) -> bool:
        """Whether it is an active mission or plan, an open ticket or question, or a current memory."""
        return self.category == OPEN

    @property
    def is_paused(self) -> bool:
        return self.category == PAUSED

    @property
    def is_done(self) -> bool:
        """Whether it was finished and not cancelled. That includes a resolved ticket and an answered question."""
        return self.category == DONE

    @property
    def is_cancelled(self) -> bool:
        """Whether it was called off. That includes a skipped phase and a closed ticket."""
        return self.category == CANCELLED
