"""The draft on which an operation prepares the next version of a ledger."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, cast

from collab.format.agents_table import Agent, AgentsTable
from collab.format.document import ChecklistTask, Prose
from collab.format.frozen import FrozenDict
from collab.format.history import Entry
from collab.format.project_history import ProjectHistory
from collab.format.record import Block, Record
from collab.format.rewrite import history_end
from collab.format.settings import FrontMatter
from collab.model.ledger import MAX_PENDING, Change, Ledger, View, ViewState, changes_between

R = TypeVar("R", bound=Record)
B = TypeVar("B", bound=Block)


class Draft(Ledger):
    """A ledger that an operation changes through its methods. Reads see those changes, and `base` is untouched."""

    base: Ledger
    steps: list[Change]
    """The changes to records so far, in order."""
    _replaced: dict[Block, Block | None]
    _added: dict[Block, Block]
    _origin: dict[Block, Block]
    """For each current block that this draft made, its key in `_replaced` or `_added`."""
    _committed: Ledger | None

    def __init__(self, base: Ledger) -> None:
        vars(self).update(vars(base))
        self._set(base=base, views={}, steps=[], _replaced={}, _added={}, _origin={}, _committed=None)

    @property
    def changed(self) -> bool:
        return bool(self._replaced or self._added) or self.document is not self.base.document

    def added_text(self) -> Iterator[bytes]:
        """Yield the text of each new block, and the new lines of each changed block."""
        yield from (block.raw for block in self._added.values())
        for old, new in self._replaced.items():
            if new:
                earlier = set(old.raw.split(b"\n"))
                yield b"\n".join(line for line in new.raw.split(b"\n") if line not in earlier)

    def view_to_start_from(self, view: View[Any]) -> ViewState | None:
        if self._committed:
            # The write is done. Build the view on the committed version, so that the next call can reuse it.
            return view(self._committed), ()
        if len(self.steps) > view.max_pending or not self.has_same_view_inputs(self.base):
            return None
        # Build it on the base, so that later calls can use it even if this draft is never committed.
        return view(self.base), tuple(self.steps)

    def put(self, record: R, replacing: Block | None = None) -> R:
        """Add a record, or let it replace the record with its ID or the block `replacing`."""
        if self.document.newline == b"\r\n" and b"\r\n" not in record.raw:
            record = record.reread(record.raw.replace(b"\n", b"\r\n"))
        before = self.records.get(record.key)
        if isinstance(replacing, Record) and replacing.id and replacing.key != record.key:
            self._record_change(replacing, None)
        self._replace_block(replacing or before, record)
        self._record_change(before, record)
        return record

    def remove(self, block: Record | ChecklistTask) -> None:
        """Take a record out. Prose that a person typed below its history stays."""
        prose = block.raw[history_end(block) :].lstrip(b"\r\n") if isinstance(block, Record) else b""
        self._replace_block(block, Prose(prose) if prose.strip(b" \t\r\n-") else None)
        if isinstance(block, Record) and block.id:
            self._record_change(block, None)

    def put_agent(self, agent: Agent) -> None:
        candidates = [table for table in self.agent_tables if agent.name in table.agents] or self.agent_tables
        old = candidates[0] if candidates else None
        self._set_agents_table(old, (old or AgentsTable(b"## Agents")).with_agent(agent))

    def remove_agent(self, name: str) -> None:
        for table in [table for table in self.agent_tables if name in table.agents]:
            self._set_agents_table(table, table.without(name))

    def log(self, *entries: Entry) -> None:
        """Add events to the project's History."""
        old = self.project_histories[-1] if self.project_histories else None
        new = self._with_file_line_ends((old or ProjectHistory(b"## History")).with_entries(entries))
        self._replace_block(old, new)
        self._set(project_histories=(*self.project_histories[:-1], new))

    def remove_events(self, entries: Sequence[Entry]) -> None:
        """Remove events from the project's History. If a line occurs several times, the latest goes first."""
        if self.project_histories and entries:
            from collab.format.history_removal import without_entries

            new = ProjectHistory(without_entries(self.project_histories[-1].raw, entries))
            self._replace_block(self.project_histories[-1], new)
            self._set(project_histories=(*self.project_histories[:-1], new))

    def set_setting(self, key: str, value: str | None) -> None:
        new: FrontMatter = self._with_file_line_ends(self.front.with_setting(key, value))
        self._replace_block(self.front if self.front.raw else None, new)
        self._set(front=new, views={})

    def replace_with(self, other: Ledger) -> None:
        """Replace the whole content of the draft with another ledger's."""
        base, archive, steps = self.base, self.archive, [*self.steps, *changes_between(self, other)]
        vars(self).clear()
        Draft.__init__(self, other)
        self._set(records=FrozenDict(other.records), base=base, archive=archive, steps=steps)

    def commit(self) -> Ledger:
        """Return the new version of the ledger, or the base itself if nothing changed. This writes no file."""
        if not self.changed:
            return self.base
        from collab.format.splice import splice

        ledger = Ledger(splice(self.document, self._replaced, list(self._added.values())))
        ledger.attach_archive(self.archive)
        if ledger.records == self.records:
            self._set(_committed=ledger)
            ledger.inherit_views(self, ())
            ledger.inherit_views(self.base, self.steps)
        return ledger

    def _set_agents_table(self, old: AgentsTable | None, new: AgentsTable) -> None:
        new = self._with_file_line_ends(new)
        self._replace_block(old, new)
        agent_tables = tuple(new if table is old else table for table in self.agent_tables)
        self._set(agent_tables=agent_tables or (new,), views={})
        vars(self).pop("agents", None)

    def _with_file_line_ends(self, block: B) -> B:
        if self.document.newline == b"\n" or b"\r\n" in block.raw:
            return block
        return type(block)(block.raw.replace(b"\n", b"\r\n"))

    def _replace_block(self, old: Block | None, new: Block | None) -> None:
        origin = self._origin.pop(old, old) if old else new
        assert origin
        self._set(_committed=None)
        if old and origin not in self._added:
            self._replaced[origin] = new
        elif new:
            self._added[origin] = new
        else:
            del self._added[origin]
        if new:
            self._origin[new] = origin

    def _record_change(self, before: Record | None, after: Record | None) -> None:
        change = Change(before, after)
        if self.records is self.base.records:
            self._set(records=FrozenDict(self.records))
        own = cast("dict[str, Record]", self.records)  # The draft's own copy, which only this method changes.
        if after:
            dict.__setitem__(own, after.key, after)
        else:
            dict.__delitem__(own, change.record.key)
        self.steps.append(change)
        views = {
            view: (value, (*pending, change))
            for view, (value, pending) in self.views.items()
            if len(pending) < MAX_PENDING
        }
        self._set(views=views)
