"""The three-way merge of whole ledgers."""

import re
from collections.abc import Mapping
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

from collab.errors import Damaged
from collab.format.events import Created, Overruled, Renumbered
from collab.format.history import Entry
from collab.format.record import Record
from collab.format.rewrite import spliced
from collab.merge import references
from collab.merge.adjustments import with_ids_of
from collab.merge.context import Clash, MergeContext, Side
from collab.merge.histories import HistoryText, merge_histories
from collab.merge.matching import BlockIndex, Identity
from collab.merge.numbering import Numbering, Renumbering
from collab.merge.records import combine, spliced_with_uid, with_unmerged_text
from collab.merge.removals import Removals
from collab.merge.sequences import merge_order, merge_value
from collab.merge.settings_and_agents import merge_agent_tables, merge_settings
from collab.merge.squashed import EarlierTexts
from collab.merge.unmerged_text import entries_to_keep, find_unmerged_text
from collab.model.diff import entries_not_in
from collab.model.draft import Draft
from collab.model.ledger import Ledger

_TOP_HEADING = re.compile(r" {0,3}##?\s")


class Merged(NamedTuple):
    """The merged ledger, and the report of what the merge decided."""

    ledger: Ledger
    clashes: list[Clash]
    renumbered: list[Renumbering]
    conflicts: int
    """How many stretches of prose are left between conflict markers."""


def merge(
    base: Ledger | None,
    ours: Ledger,
    theirs: Ledger,
    *,
    winner: Side | None = None,
    keep_ids: Side = "ours",
    live: Ledger | None = None,
    archive: bool = False,
    now: datetime | None = None,
    earlier: EarlierTexts | None = None,
) -> Merged:
    """Merge both sides' changes since `base`, which is None if they have no common version.

    `winner` wins every clash in place of the usual rules, and then no conflict markers are left.

    If two records have one ID, the record of the side `keep_ids` keeps it. The other gets the ID that it has in the
    `live` ledger, or else a new number. In an `archive` it gets a suffix instead.

    History lines that the merge writes are dated `now`. The default is the time of the last change, so that the same
    merge gives the same bytes anywhere.

    `earlier` is called only if a side has removed a record that the other side has and the base lacks.

    Everything that a side added is in the result. Raises Damaged if a side has `Document.damage`, or if the
    changes of both together would cause some.
    """
    for name, side in (("our", ours), ("their", theirs)):
        for problem in side.document.damage:
            message = f"{name} version cannot be merged: on line {problem.line}, {problem.message}"
            raise Damaged(problem.code, message, problem.hint)
    # One side may have given an ID to a hand-typed task that still has none on the other side.
    base = base and with_ids_of(ours, with_ids_of(theirs, base))
    ours, theirs = with_ids_of(theirs, ours), with_ids_of(ours, theirs)
    documents = [side.document for side in (base or ours, ours, theirs)]
    old = BlockIndex(_with_lf(base or Ledger.parse(b"")))
    mine, other = (BlockIndex(_with_lf(side), old) for side in (ours, theirs))
    context = MergeContext(winner, now or _time_of_last_change(old, mine, other))
    merger = _Merge(old, mine, other, context, keep_ids, earlier)
    ledger = merger.result(live, archive)
    if merge_value(*(document.newline for document in documents)) == b"\r\n":
        ledger = Ledger.parse(ledger.to_bytes().replace(b"\n", b"\r\n"), ours)
    ledger.attach_archive(ours.archive)
    return Merged(ledger, context.clashes, merger.renumbered, context.conflicts)


def _with_lf(ledger: Ledger) -> Ledger:
    data = ledger.to_bytes()
    return Ledger.parse(data.replace(b"\r\n", b"\n"), ledger) if b"\r" in data else ledger


def _time_of_last_change(base: BlockIndex, *sides: BlockIndex) -> datetime | None:
    times = [event.at for side in sides for event in side.ledger.events[-1:]]
    for side in sides:
        touched = (record for name, record in side.records.items() if record.raw != base.raw(name))
        if latest := max(touched, key=lambda record: record.last_stamp, default=None):
            times += [entry.at for entry in latest.history]
    return max(times, default=None)


def _starts_section(name: Identity) -> bool:
    return name[0] in ("section", "history", "agents") or (name[0] == "text" and bool(_TOP_HEADING.match(name[1])))


def _precedes_records(name: Identity) -> bool:
    """Whether the block belongs above the first record of its section."""
    return _starts_section(name) or (name[0] != "record" and not "".join(name[1:]).lstrip().startswith("###"))


class _Merge:
    """One merge of three versions that have LF line ends. `events` collects the lines for the project's History."""

    def __init__(
        self,
        base: BlockIndex,
        ours: BlockIndex,
        theirs: BlockIndex,
        context: MergeContext,
        keep_ids: Side,
        earlier: EarlierTexts | None,
    ) -> None:
        self.base, self.ours, self.theirs, self.context = base, ours, theirs, context
        self.sides = base, ours, theirs
        self.id_owner, self.other = (ours, theirs) if keep_ids == "ours" else (theirs, ours)
        self.events: list[Entry] = []
        self.renumbered: list[Renumbering] = []
        self.removals = Removals(base, ours, theirs, earlier)

    def result(self, live: Ledger | None, archive: bool) -> Ledger:
        context, surviving = self.context, self.removals.surviving
        numbering = Numbering(self.base, self.id_owner, self.other, surviving, live=live, archive=archive)
        versions = {side: numbering.renumbered_records(side) for side in self.sides}
        old, mine, other = (versions[side] for side in self.sides)
        untouched = {name: each for name, each in old.items() if mine.get(name) is each is other.get(name)}
        texts: dict[Identity, bytes] = {}
        for name in self._order():
            if name in surviving and (same := untouched.get(name)):
                texts[name] = same.raw
            elif name in surviving:
                record = self._merge_record(name, numbering, *(versions[side].get(name) for side in self.sides))
                texts[name] = with_unmerged_text(record, self._unmerged_text(name, record.raw, numbering), context).raw
            else:
                merge_block = self._prose_below_removed if name[0] == "record" else self._merge_other_block
                if text := merge_block(name, numbering):
                    texts[name] = text
        ledger = Ledger.parse(self._join(texts), self.ours.ledger)
        if not context.conflicts:
            self._check_for_damage(ledger)

        draft = Draft(ledger)
        if not archive:
            references.drop_dangling(draft, self.removals.deleted, [self.ours.ledger, self.theirs.ledger], context)
            kept, others = (
                [record for name, record in versions[side].items() if name not in untouched]
                for side in (self.id_owner, self.other)
            )
            references.break_cycles(draft, kept, others, untouched.values(), context)
        self.events += [context.sign(Renumbered(former_id=key, new_id=id)) for key, id in numbering.archived.items()]
        if events := self._events_to_log(ledger, archive):
            draft.log(*events)
        return draft.commit()

    def _events_to_log(self, merged: Ledger, archive: bool) -> list[Entry]:
        """Return the events that no side has logged already. An archive gets only those with a note."""
        if not self.events:
            return []
        logged = {event.undated for event in entries_not_in(merged.events, self.base.ledger.events)}
        return [event for event in self.events if event.undated not in logged and (event.note or not archive)]

    def _order(self) -> list[Identity]:
        """Return the identities of all blocks in the order in which the merged file has them."""
        names = (list(side.blocks) for side in (self.base, self.id_owner, self.other))
        order = merge_order(*names, starts_section=_starts_section)
        sections = accumulate(map(_starts_section, order))
        # Below a record, text without a heading would be read as a part of it.
        ranks = {name: (section, not _precedes_records(name)) for name, section in zip(order, sections, strict=True)}
        return sorted(order, key=lambda name: (name != ("settings",), ranks[name]))

    def _merge_record(
        self, name: Identity, numbering: Numbering, base: Record | None, ours: Record | None, theirs: Record | None
    ) -> Record:
        context = self.context
        record = combine(base, ours, theirs, context) if ours and theirs else ours or theirs
        assert record
        log: list[Entry] = []
        if name in self.removals.rescued:
            context.clashes.append(Clash(record.id, "deletion", "the record, which was also changed", "its deletion"))
            entry = context.sign(Overruled(field="deletion"), "it was also changed, so it stays")
            new_lines = entries_not_in(record.history, base.history if base else ())
            if not any(each.undated == entry.undated for each in new_lines):
                log.append(entry)
        if former := numbering.former.get(name):
            self.renumbered.append(Renumbering(former, record.id, record.holder))
            self.events.append(context.sign(Renumbered(former_id=former, new_id=record.id, holder=record.holder or "")))
            log.append(context.sign(Renumbered(former_id=former)))
            if not record.written_uid:
                return spliced(record, {}, [context.sign(Created(uid=str(name[1]))), *log])
        return spliced_with_uid(record, {}, log) if log else record

    def _prose_below_removed(self, name: Identity, numbering: Numbering) -> bytes:
        """Return the prose that was added below a removed record, leaving out any that the removing side has too."""
        paragraphs = self.removals.prose.get(name, [])
        # If the base lacks the record, there is no way to tell which of its words are new.
        if name in self.base.blocks:
            self._keep_in_events(name, b"\n".join(paragraphs), numbering)
        remover = self.theirs if name in self.ours.blocks else self.ours
        before, after = (side.ledger.to_bytes() for side in (self.base, remover))
        return b"\n\n".join(each for each in paragraphs if each in before or b"\n\n%s\n" % each not in after)

    def _merge_other_block(self, name: Identity, numbering: Numbering) -> bytes:
        """Merge a block that is not a record: the settings, the table of agents, the project's History, or prose."""
        before = len(self.events)
        text = self._merge_text(name)
        new_events = (event.to_text().encode() for event in self.events[before:])
        self._keep_in_events(name, b"\n".join([text, *new_events]), numbering)
        return text

    def _keep_in_events(self, name: Identity, merged: bytes, numbering: Numbering) -> None:
        """Add an event that preserves any text which a side added to the block and `merged` lacks."""
        self.events += entries_to_keep(self._unmerged_text(name, merged, numbering), "", self.events, self.context)

    def _unmerged_text(self, name: Identity, merged: bytes, numbering: Numbering) -> str:
        sides = self.ours.blocks.get(name), self.theirs.blocks.get(name)
        return find_unmerged_text(self.base.raw(name), sides, merged, numbering.replaced_ids.get(name, ()))

    def _check_for_damage(self, merged: Ledger) -> None:
        """Raise Damaged if the merge caused damage, as when each side typed one end of a code fence."""
        for problem in merged.document.damage:
            if problem.code == "too-large":
                raise Damaged(problem.code, f"with both versions' changes, {problem.message}", problem.hint)
        hidden = {id for _, id in merged.document.scan.hidden}
        hidden -= {id for side in self.sides for _, id in side.ledger.document.scan.hidden}
        causes = [problem.message for problem in merged.document.damage]
        for cause in causes or [f"a code fence or comment hides {id}" for id in sorted(hidden)]:
            message = f"the two versions cannot be merged, because together they would damage the file: {cause}"
            raise Damaged("merge-damage", message, "merge them by hand")

    def _merge_text(self, name: Identity) -> bytes:
        context = self.context
        base, ours, theirs = texts = [side.raw(name) for side in self.sides]
        if ours == theirs:
            return ours
        if name[0] == "history" and base not in (ours, theirs):
            return merge_histories(HistoryText(base), HistoryText(ours), HistoryText(theirs), context)
        if name[0] == "agents" and ours and theirs and base not in (ours, theirs):
            return merge_agent_tables(base, ours, theirs, context, self.events)
        if base in (ours, theirs):
            return merge_value(*texts) or self._needed_heading(name)
        if name[0] == "settings":
            return merge_settings(base, ours, theirs, context, self.events)
        if name[0] in ("checklist task", "agents") and not (ours and theirs):
            return ours or theirs
        return context.merge_prose(base or ours.partition(b"\n")[0], ours, theirs)

    def _needed_heading(self, name: Identity) -> bytes:
        """Return the heading of a section that one side removed, if the other side has a record that needs it."""
        side = self.ours if name in self.ours.blocks else self.theirs
        member = side.successors[name] if name[0] == "section" else None
        while member in side.records:
            if member not in self.base.blocks or member in self.removals.rescued:
                return side.raw(name).partition(b"\n")[0]
            member = side.successors[member]
        return b""

    def _join(self, texts: Mapping[Identity, bytes]) -> bytes:
        """Return the whole file, made of the merged blocks and the blank lines between them."""
        base_lead, our_lead, their_lead = (side.ledger.document.layout.lead for side in self.sides)
        chunks = [merge_value(base_lead, our_lead, their_lead) if self.base.blocks else our_lead]
        for name, successor in zip(texts, [*list(texts)[1:], None], strict=False):
            chunks += texts[name], self._gap_between(name, successor)
        return b"".join(chunks)

    def _gap_between(self, name: Identity, successor: Identity | None) -> bytes:
        """Return the blank lines between two blocks, as typed on a side where they are neighbours too."""
        base, ours, theirs = [
            side.gaps[name] if side.successors.get(name, name) == successor else None for side in self.sides
        ]
        if ours is not None and theirs is not None:
            return theirs if ours == base else ours
        if ours is not None:
            return ours
        if theirs is not None:
            return theirs
        if successor is None or name[0] == successor[0] == "checklist task":
            return b"\n"
        return b"\n\n"
