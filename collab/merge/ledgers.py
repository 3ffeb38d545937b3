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
from collab.merge.sequences import changed, merge_order
from collab.merge.settings_and_agents import merge_agent_tables, merge_settings
from collab.merge.squashed import EarlierTexts
from collab.merge.unmerged_text import entries_to_keep, find_unmerged_text
from collab.model.diff import entries_not_in
from collab.model.draft import Draft
from collab.model.ledger import Ledger

_TOP_HEADING = re.compile(r" {0,3}##?\s")


class Merged(NamedTuple):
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
    """Both sides' changes since `base`, which is None if they have no common version.

    `winner` wins every clash in place of the usual rules, and then no markers are left. Of two records with one
    ID, that of `keep_ids` keeps it, and the other gets its ID in the `live` ledger or else a new number; in an
    `archive`, a suffix. Lines that the merge writes are dated `now`, by default the time of the last change, so that
    the same merge gives the same bytes anywhere. `earlier` is asked only if a side has removed a record that the
    other has and the base lacks.

    Nothing that a side added is absent from the result. Raises Damaged if a side has damage of unknown extent, or
    if the changes of both together would do such damage.
    """
    for name, side in (("our", ours), ("their", theirs)):
        for problem in side.document.damage:
            message = f"{name} version cannot be merged: on line {problem.line}, {problem.message}"
            raise Damaged(problem.code, message, problem.hint)
    # One side may have given an ID to what the other still has as it was typed.
    base = base and with_ids_of(ours, with_ids_of(theirs, base))
    ours, theirs = with_ids_of(theirs, ours), with_ids_of(ours, theirs)
    documents = [side.document for side in (base or ours, ours, theirs)]
    old = BlockIndex(_with_lf(base or Ledger.parse(b"")))
    mine, other = (BlockIndex(_with_lf(side), old) for side in (ours, theirs))
    context = MergeContext(winner, now or _last_change(old, mine, other))
    work = _Merge(old, mine, other, context, keep_ids, earlier)
    ledger = work.result(live, archive)
    if changed(*(document.newline for document in documents)) == b"\r\n":
        ledger = Ledger.parse(ledger.to_bytes().replace(b"\n", b"\r\n"), ours)
    ledger.attach_archive(ours.archive)
    return Merged(ledger, context.clashes, work.renumbered, context.conflicts)


def _with_lf(ledger: Ledger) -> Ledger:
    data = ledger.to_bytes()
    return Ledger.parse(data.replace(b"\r\n", b"\n"), ledger) if b"\r" in data else ledger


def _last_change(base: BlockIndex, *sides: BlockIndex) -> datetime | None:
    times = [event.at for side in sides for event in side.ledger.events[-1:]]
    for side in sides:
        touched = (record for name, record in side.records.items() if record.raw != base.raw(name))
        if latest := max(touched, key=lambda record: record.last_stamp, default=None):
            times += [entry.at for entry in latest.history]
    return max(times, default=None)


def _divides(name: Identity) -> bool:
    return name[0] in ("section", "history", "agents") or (name[0] == "text" and bool(_TOP_HEADING.match(name[1])))


def _leads(name: Identity) -> bool:
    """Whether the block stands above the first record of its section."""
    return _divides(name) or (name[0] != "record" and not "".join(name[1:]).lstrip().startswith("###"))


class _Merge:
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
        versions = {side: numbering.applied(side) for side in self.sides}
        old, mine, other = (versions[side] for side in self.sides)
        untouched = {name: each for name, each in old.items() if mine.get(name) is each is other.get(name)}
        texts: dict[Identity, bytes] = {}
        for name in self._order():
            if name in surviving and (same := untouched.get(name)):
                texts[name] = same.raw
            elif name in surviving:
                record = self._record(name, numbering, *(versions[side].get(name) for side in self.sides))
                texts[name] = with_unmerged_text(record, self._unmerged_text(name, record.raw, numbering), context).raw
            elif text := (self._left_behind if name[0] == "record" else self._frame_or_prose)(name, numbering):
                texts[name] = text
        ledger = Ledger.parse(self._joined(texts), self.ours.ledger)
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
        self.events += [context.entry(Renumbered(former_id=key, new_id=id)) for key, id in numbering.archived.items()]
        told = (
            {event.undated for event in entries_not_in(ledger.events, self.base.ledger.events)}
            if self.events
            else set()
        )
        if events := [event for event in self.events if event.undated not in told and (event.note or not archive)]:
            draft.log(*events)
        return draft.commit()

    def _order(self) -> list[Identity]:
        names = (list(side.blocks) for side in (self.base, self.id_owner, self.other))
        order = merge_order(*names, divides=_divides)
        sections = accumulate(map(_divides, order))
        # Below a record, text without a heading would be read as a part of it.
        ranks = {name: (section, not _leads(name)) for name, section in zip(order, sections, strict=True)}
        return sorted(order, key=lambda name: (name != ("settings",), ranks[name]))

    def _record(
        self, name: Identity, numbering: Numbering, base: Record | None, ours: Record | None, theirs: Record | None
    ) -> Record:
        context = self.context
        record = combine(base, ours, theirs, context) if ours and theirs else ours or theirs
        assert record
        log: list[Entry] = []
        if name in self.removals.rescued:
            context.clashes.append(Clash(record.id, "deletion", "the record, which was also changed", "its deletion"))
            entry = context.entry(Overruled(field="deletion"), "it was also changed, so it stays")
            fresh = entries_not_in(record.history, base.history if base else ())
            log += [] if any(each.undated == entry.undated for each in fresh) else [entry]
        if former := numbering.former.get(name):
            self.renumbered.append(Renumbering(former, record.id, record.holder))
            self.events.append(
                context.entry(Renumbered(former_id=former, new_id=record.id, holder=record.holder or ""))
            )
            log.append(context.entry(Renumbered(former_id=former)))
            if not record.written_uid:
                return spliced(record, {}, [context.entry(Created(uid=str(name[1]))), *log])
        return spliced_with_uid(record, {}, log) if log else record

    def _left_behind(self, name: Identity, numbering: Numbering) -> bytes:
        """The prose below a removed record, unless the side that removed it has added it too."""
        paragraphs = self.removals.prose.get(name, [])
        # Of a record that both sides got after the base, nothing tells which words are new.
        if name in self.base.blocks:
            self._keep_in_events(name, b"\n".join(paragraphs), numbering)
        remover = self.theirs if name in self.ours.blocks else self.ours
        before, after = (side.ledger.to_bytes() for side in (self.base, remover))
        return b"\n\n".join(each for each in paragraphs if each in before or b"\n\n%s\n" % each not in after)

    def _frame_or_prose(self, name: Identity, numbering: Numbering) -> bytes:
        before = len(self.events)
        text = self._text(name)
        told = (event.to_text().encode() for event in self.events[before:])
        self._keep_in_events(name, b"\n".join([text, *told]), numbering)
        return text

    def _keep_in_events(self, name: Identity, merged: bytes, numbering: Numbering) -> None:
        self.events += entries_to_keep(self._unmerged_text(name, merged, numbering), "", self.events, self.context)

    def _unmerged_text(self, name: Identity, merged: bytes, numbering: Numbering) -> str:
        sides = self.ours.blocks.get(name), self.theirs.blocks.get(name)
        return find_unmerged_text(self.base.raw(name), sides, merged, numbering.replaced_ids.get(name, ()))

    def _check_for_damage(self, merged: Ledger) -> None:
        """Each side may have typed one end of a fence, or of front matter."""
        for problem in merged.document.damage:
            if problem.code == "too-large":
                raise Damaged(problem.code, f"with both versions' changes, {problem.message}", problem.hint)
        hidden = {id for _, id in merged.document.scan.hidden}
        hidden -= {id for side in self.sides for _, id in side.ledger.document.scan.hidden}
        causes = [problem.message for problem in merged.document.damage]
        for cause in causes or [f"a code fence or comment hides {id}" for id in sorted(hidden)]:
            message = f"the two versions cannot be merged, as together they do damage: {cause}"
            raise Damaged("merge-damage", message, "merge them by hand")

    def _text(self, name: Identity) -> bytes:
        context = self.context
        base, ours, theirs = texts = [side.raw(name) for side in self.sides]
        if ours == theirs:
            return ours
        if name[0] == "history" and base not in (ours, theirs):
            return merge_histories(HistoryText(base), HistoryText(ours), HistoryText(theirs), context)
        if name[0] == "agents" and ours and theirs and base not in (ours, theirs):
            return merge_agent_tables(base, ours, theirs, context, self.events)
        if base in (ours, theirs):
            return changed(*texts) or self._needed_heading(name)
        if name[0] == "settings":
            return merge_settings(base, ours, theirs, context, self.events)
        if name[0] in ("jotting", "agents") and not (ours and theirs):
            return ours or theirs
        return context.prose(base or ours.partition(b"\n")[0], ours, theirs)

    def _needed_heading(self, name: Identity) -> bytes:
        """A section that one side removed stays if the other put a new record in it."""
        side = self.ours if name in self.ours.blocks else self.theirs
        member = side.successors[name] if name[0] == "section" else None
        while member in side.records:
            if member not in self.base.blocks or member in self.removals.rescued:
                return side.raw(name).partition(b"\n")[0]
            member = side.successors[member]
        return b""

    def _joined(self, texts: Mapping[Identity, bytes]) -> bytes:
        leads = [side.ledger.document.layout.lead for side in self.sides]
        pieces = [changed(*leads) if self.base.blocks else leads[1]]
        for name, successor in zip(texts, [*list(texts)[1:], None], strict=False):
            gaps = [side.gaps[name] if side.successors.get(name, name) == successor else None for side in self.sides]
            gap = changed(*gaps) if None not in gaps[1:] else gaps[1] if gaps[1] is not None else gaps[2]
            listed = successor and name[0] == successor[0] == "jotting"
            pieces += texts[name], gap if gap is not None else b"\n" if listed or not successor else b"\n\n"
        return b"".join(pieces)
