"""One version of a ledger, and the values that are derived from it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Generic, NamedTuple, TypeVar

from collab.errors import Damaged, NotFound, Refused
from collab.format.agents_table import Agent, AgentsTable
from collab.format.document import ChecklistTask, Document, parse
from collab.format.events import Deleted
from collab.format.frozen import Frozen, FrozenDict
from collab.format.history import Entry
from collab.format.ids import key_of
from collab.format.project_history import ProjectHistory
from collab.format.record import Record
from collab.format.settings import FrontMatter, Settings

T = TypeVar("T")
R = TypeVar("R", bound=Record)

MAX_PENDING = 500
"""After more changes than this, rebuilding a view is cheaper than updating it."""


class Change(NamedTuple):
    """A record before and after a change. Either is None if the record did not exist then."""

    before: Record | None
    after: Record | None

    @property
    def record(self) -> Record:
        record = self.after or self.before
        assert record
        return record


class View(Generic[T]):
    """A value that is derived from a ledger's records. It is computed on first use, and cached on the ledger.

    With `update`, the next version's value is computed from the previous value and the changes between them, so that
    a server's work for each call depends on the size of the change. `update` must not modify the value that it is
    given.
    """

    def __init__(
        self,
        build: Callable[["Ledger"], T],
        update: Callable[["Ledger", T, Sequence[Change]], T] | None = None,
    ) -> None:
        self.build, self.update = build, update
        self.max_pending = MAX_PENDING if update else 0
        """How many changes a cached value may lag behind and still be of use."""

    def __call__(self, ledger: "Ledger") -> T:
        value: T
        if cached := ledger.views.get(self):
            value, pending = cached
            if not pending:
                return value
        value = self._compute(ledger, cached or ledger.view_to_start_from(self))
        ledger.views[self] = (value, ())
        return value

    def _compute(self, ledger: "Ledger", start: "ViewState | None") -> T:
        if start is None:
            return self.build(ledger)
        value: T
        value, pending = start
        if not pending:
            return value
        return self.update(ledger, value, pending) if self.update else self.build(ledger)


ViewState = tuple[Any, tuple[Change, ...]]
"""A view's cached value, and the changes that have not been applied to it yet."""


class Ledger(Frozen):
    """The records of one version of the file, in file order. It never changes, so threads can share it."""

    document: Document
    front: FrontMatter
    records: Mapping[str, Record]
    duplicates: frozenset[str]
    """The keys that several records have. Such a record is broken."""
    unnamed: tuple[Record | ChecklistTask, ...]
    """The records and checklist tasks that were typed by hand, and have no ID yet."""
    agent_tables: tuple[AgentsTable, ...]
    project_histories: tuple[ProjectHistory, ...]
    archive: "Callable[[], Ledger | None]"
    """Loads the finished records that were moved out of the file."""
    views: dict[View[Any], ViewState]

    def __init__(self, document: Document) -> None:
        records: dict[str, Record] = {}
        duplicates = set()
        others = []
        for block in document.layout.blocks:
            if not (isinstance(block, Record) and block.id):
                others.append(block)
            elif block.key in records:
                duplicates.add(block.key)
            else:
                records[block.key] = block
        self._set(
            document=document,
            front=document.front,
            records=FrozenDict(records),
            duplicates=frozenset(duplicates),
            unnamed=tuple(block for block in others if isinstance(block, Record | ChecklistTask)),
            agent_tables=tuple(block for block in others if isinstance(block, AgentsTable)),
            project_histories=tuple(block for block in others if isinstance(block, ProjectHistory)),
            archive=_no_archive,
            views={},
        )

    def _set(self, **attributes: object) -> None:
        vars(self).update(attributes)

    def attach_archive(self, load: "Callable[[], Ledger | None]") -> None:
        """Set the function that loads the archive. Call this only on a new ledger that no other code has yet."""
        self._set(archive=load)

    @staticmethod
    def parse(data: bytes, earlier: "Ledger | None" = None) -> "Ledger":
        """Parse any bytes. The unchanged records and the views of an `earlier` version are reused."""
        ledger = Ledger(parse(data, earlier.document if earlier else None))
        if earlier:
            ledger.attach_archive(earlier.archive)
            ledger.inherit_views(earlier, list(changes_between(earlier, ledger)))
        return ledger

    def to_bytes(self) -> bytes:
        return self.document.data

    @property
    def settings(self) -> Settings:
        return self.front.settings

    @cached_property
    def agents(self) -> Mapping[str, Agent]:
        return FrozenDict(
            {name: agent for table in reversed(self.agent_tables) for name, agent in table.agents.items()}
        )

    @property
    def events(self) -> tuple[Entry, ...]:
        """The project's own History."""
        return tuple(chain.from_iterable(history.entries for history in self.project_histories))

    @property
    def tombstones(self) -> dict[str, Deleted]:
        return {key: entry for history in self.project_histories for key, entry in history.tombstones.items()}

    def key(self, ref: str) -> str:
        """Return the key for an ID as people type it: `TASK-002`, `task-2` or `2`."""
        if ref in self.records:
            return ref
        ref = ref.strip().removeprefix("#")
        return key_of(f"{self.settings.prefix}-{ref}" if ref[:1].isdigit() else ref)

    def get(self, ref: str) -> Record | None:
        """Return the record with this ID, looking in the archive if it is not in the file."""
        record = self.records.get(ref) or self.records.get(key := self.key(ref))
        if record is None and (archive := self.archive()):
            return archive.records.get(key)
        return record

    def find(self, ref: str) -> Record:
        """Like `get`, but raises NotFound."""
        if record := self.get(ref):
            return record
        if gone := self.tombstones.get(self.key(ref)):
            raise NotFound("not-found", f"{self.key(ref)} was deleted by {gone.by}", "`list` shows what there is")
        raise NotFound("not-found", f"there is no {self.key(ref)[:80] or 'such record'}", "`list` shows what there is")

    def find_as(self, kind: type[R], ref: str) -> R:
        """Like `find`, but also raises Refused if the record is of another kind."""
        record = self.find(ref)
        if not isinstance(record, kind):
            raise Refused("wrong-kind", f"{record.id} is a {record.kind}, not a {kind.kind}", "`show` tells more")
        return record

    def of_kind(self, kind: type[R]) -> list[R]:
        return [record for record in self.records.values() if isinstance(record, kind)]

    def is_broken(self, record: Record) -> bool:
        return bool(record.faults) or record.key in self.duplicates

    def check_not_broken(self, record: Record) -> None:
        """Raise Damaged, naming the line, if the record is broken."""
        if not self.is_broken(record):
            return
        lines = [line for line, block in self.document.numbered() if getattr(block, "key", None) == record.key]
        if record.key in self.duplicates:
            message = f"{record.id} is the ID of {len(lines)} records, on lines {', '.join(map(str, lines[:5]))}"
            raise Damaged("duplicate-id", message, "give each its own ID")
        fault = record.faults[0]
        where = f" on line {lines[0] + fault.line}" if lines else ""
        raise Damaged(fault.code, f"{record.id} is broken{where}: {fault.message}", fault.hint)

    def view_to_start_from(self, view: View[Any]) -> ViewState | None:
        """Return a state from which to compute a view that this ledger has not cached. Only a draft has one."""
        return None

    def has_same_view_inputs(self, other: "Ledger") -> bool:
        """Whether the two ledgers agree in everything that views depend on, apart from the records."""
        return (self.front, self.agent_tables, self.duplicates) == (other.front, other.agent_tables, other.duplicates)

    def inherit_views(self, earlier: "Ledger", changes: Sequence[Change]) -> None:
        """Take over the earlier version's views. Each is updated with the changes when it is next asked for."""
        # Moving a record is not among the `changes`, but some views depend on the order.
        if not earlier.views or not self.has_same_view_inputs(earlier) or not _is_in_same_order(earlier, self):
            return
        for view, (value, pending) in earlier.views.copy().items():
            if len(pending) + len(changes) <= view.max_pending:
                self.views.setdefault(view, (value, (*pending, *changes)))


def _no_archive() -> None:
    return None


def _is_unchanged(before: Record, after: Record) -> bool:
    return before.has_same_text(after) and before.kind == after.kind


def _is_in_same_order(before: Ledger, after: Ledger) -> bool:
    """Whether the records that both versions have are in the same order."""
    old, new = list(before.records), list(after.records)
    if old == new[: len(old)]:
        return True
    old_keys, new_keys = before.records.keys(), after.records.keys()
    return [key for key in old if key in new_keys] == [key for key in new if key in old_keys]


def changes_between(before: Ledger, after: Ledger) -> Iterator[Change]:
    """Yield a change for each record whose bytes differ. Records are matched by ID."""
    old = before.records
    for key, record in after.records.items():
        earlier = old.get(key)
        if earlier is not record and (earlier is None or not _is_unchanged(earlier, record)):
            yield Change(earlier, record)
    yield from (Change(old[key], None) for key in sorted(old.keys() - after.records.keys()))
