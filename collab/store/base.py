"""What a place that keeps a ledger must offer."""

from collections.abc import Callable, Hashable
from datetime import datetime
from typing import Any, NamedTuple, Protocol, TypeVar

from collab.format.record import Record
from collab.format.values import write_time
from collab.model.draft import Draft
from collab.model.environment import Environment
from collab.model.ledger import Change, Ledger
from collab.store.location import Location

T = TypeVar("T")

Decide = Callable[[Draft, Environment], T]
"""Changes the draft and returns the caller's answer. It does no I/O, and may be run again."""


class Remarks:
    """What the journal can be told only once the operation has run."""

    upkeep = 0
    """How many of the draft's steps came before the caller's own."""
    undoes = 0
    """The number of the write that it takes back."""


class Call(NamedTuple):
    """Who is writing, for the journal."""

    at: datetime
    by: str
    verb: str
    remarks: Remarks | None = None


def write_facts(draft: Draft, call: Call) -> dict[str, Any] | None:
    """What `undo` must know of a write. None if the caller changed nothing but leases."""
    remarks = call.remarks or Remarks()
    first: dict[str, Record | None] = {}
    for before, after in draft.steps[remarks.upkeep :]:
        if not (before and after and before.history == after.history and before.lease != after.lease):
            first.setdefault(Change(before, after).record.id, before)
    if not first and draft.has_frame_of(draft.base) and draft.project_histories == draft.base.project_histories:
        return None
    facts: dict[str, Any] = {"at": write_time(call.at), "by": call.by, "verb": call.verb, "ids": list(first)}
    kept_up = {step.record.id for step in draft.steps[: remarks.upkeep]}
    if after_upkeep := {id: record.raw.decode() for id, record in first.items() if record and id in kept_up}:
        facts["after_upkeep"] = after_upkeep
    return facts | ({"undoes": remarks.undoes} if remarks.undoes else {})


class Store(Protocol):
    @property
    def location(self) -> Location: ...

    def read(self) -> tuple[Ledger, Environment]:
        """The present version, which may be damaged. Takes no lock, unless another program has changed the file."""

    def present(self) -> Ledger:
        """Like `read`, from what this clone knows: it asks no remote."""

    def look(self) -> Ledger:
        """The file as it is. It never writes anything."""

    def transact(self, decide: Decide[T], call: Call) -> T:
        """Run `decide` on the present version and make its changes durable, all or nothing."""

    def latest(self) -> Ledger | None:
        """The version last read or written, without I/O."""

    def signature(self) -> Hashable:
        """A cheap value that changes whenever the ledger does."""

    def announcements(self, *, for_person: bool = False) -> list[str]:
        """What the store has done of its own accord since it was last asked, such as keeping what a save lacked."""
