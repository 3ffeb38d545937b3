"""The interface that both stores offer: `FileStore` for a local ledger, and `SharedStore` for a shared one."""

from collections.abc import Callable, Hashable
from datetime import datetime
from typing import NamedTuple, Protocol, TypeVar

from collab.format.record import Record
from collab.format.values import write_time
from collab.model.draft import Draft
from collab.model.environment import Environment
from collab.model.ledger import Change, Ledger
from collab.store.journal.undo_info import UndoInfo
from collab.store.location import Location

T = TypeVar("T")

Decide = Callable[[Draft, Environment], T]
"""An operation: it changes the draft and returns the caller's answer. It does no I/O, and may be run more than once."""


class UndoNotes:
    """What `undo` must know about a write, but is known only once the operation has run. The operation fills it in."""

    upkeep = 0
    """How many of the draft's steps were upkeep, such as ending leases, and came before the caller's own."""
    undoes = 0
    """For an undo, the number of the write that it takes back."""


class WriteCall(NamedTuple):
    """Who makes a write, when, and with which verb."""

    at: datetime
    by: str
    verb: str
    undo_notes: UndoNotes | None = None


def undo_info_of(draft: Draft, call: WriteCall) -> UndoInfo | None:
    """What the journal records about this write. None if the caller changed nothing but leases."""
    undo_notes = call.undo_notes or UndoNotes()
    originals: dict[str, Record | None] = {}  # By ID, each record as it was before the caller first changed it.
    for before, after in draft.steps[undo_notes.upkeep :]:
        only_renews_lease = before and after and before.history == after.history and before.lease != after.lease
        if not only_renews_lease:
            originals.setdefault(Change(before, after).record.id, before)
    if (
        not originals
        and draft.has_same_view_inputs(draft.base)
        and draft.project_histories == draft.base.project_histories
    ):
        return None

    info = UndoInfo(at=write_time(call.at), by=call.by, verb=call.verb, ids=list(originals))
    upkeep_ids = {step.record.id for step in draft.steps[: undo_notes.upkeep]}
    if after_upkeep := {id: record.raw.decode() for id, record in originals.items() if record and id in upkeep_ids}:
        info["after_upkeep"] = after_upkeep
    if undo_notes.undoes:
        info["undoes"] = undo_notes.undoes
    return info


class Store(Protocol):
    @property
    def location(self) -> Location: ...

    def read(self) -> tuple[Ledger, Environment]:
        """The ledger, or the file if that is damaged. Takes no lock, unless another program has changed the file."""

    def read_local(self) -> Ledger:
        """The ledger as this clone knows it. Unlike `read`, this never asks a remote."""

    def read_file(self) -> Ledger:
        """The file as it is, which may differ from the ledger. This never writes anything."""

    def transact(self, decide: Decide[T], call: WriteCall) -> T:
        """Run `decide` on the present version and make its changes durable, all or nothing."""

    def last_seen(self) -> Ledger | None:
        """The version last read or written, without I/O."""

    def signature(self) -> Hashable:
        """A cheap value that changes whenever the ledger does."""

    def take_announcements(self, *, for_person: bool = False) -> list[str]:
        """Sentences about what the store has done unasked, such as merging an old save. Each is returned once."""
