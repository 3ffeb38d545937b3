"""Which items the ledger already has, and which IDs the others get."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import time
from hashlib import blake2b
from itertools import chain, product
from unicodedata import normalize

from collab.format.events import Deleted, Undid
from collab.format.ids import is_id, key_of, number_of, prefix_of, uid_from
from collab.format.kinds import Task
from collab.format.record import Record
from collab.importers.exporting import all_records
from collab.importers.items import SourceItem
from collab.importers.provenance import source_of
from collab.importers.sources import Source
from collab.importers.translation import status_of
from collab.model.ledger import Ledger
from collab.model.tombstones import is_cut_by_hand
from collab.rules.context import Context
from collab.rules.duplicates import plain_title

FORMER_ID = "former id"


@dataclass(eq=False, slots=True)
class ImportedItem:
    """What one run of the import makes of an item, which itself stays as it was read."""

    item: SourceItem
    wish: str
    """The source's ID as the ledger would spell it."""
    uid: str = ""
    id: str = ""
    existing: Record | None = None
    deleted: bool = False
    links: dict[str, list[str]] = field(default_factory=dict)
    mended: list[str] = field(default_factory=list)

    @property
    def new(self) -> bool:
        return not (self.existing or self.deleted)


def spell(ledger: Ledger, id: str) -> str:
    """A bare number, such as 12 or 12.3, gets the project's prefix. Spreadsheets write 12 as 12.0."""
    id = normalize("NFKC", id).removeprefix("#")
    return key_of(f"{ledger.settings.prefix}-{id.removesuffix('.0')}") if id[:1].isdigit() else id


class Earlier:
    """The records that earlier imports brought, under the IDs that they had in their sources."""

    def __init__(self, ledger: Ledger, source: Source) -> None:
        self.records = all_records(ledger)
        self.by_source_id: dict[str, Record] = {}
        self.from_this_source: set[Record] = set()
        for record in self.records:
            if (name := source_of(record)) is not None:
                key = key_of(spell(ledger, record.fields.get(FORMER_ID, record.id)))
                if name == source.name:
                    self.from_this_source.add(record)
                    if self.by_source_id.get(key) not in self.from_this_source:
                        self.by_source_id[key] = record
                self.by_source_id.setdefault(key, record)


def recognise(ctx: Context, source: Source, earlier: Earlier) -> dict[SourceItem, ImportedItem]:
    """Match each item with the record that it already is, if any. No record is matched twice."""
    ledger = ctx.ledger
    arrivals = {
        item: ImportedItem(item, spell(ledger, item.id), mended=list(item.mended)) for item in source.batch.items
    }
    by_uid = {(type(record), record.uid): record for record in earlier.records}
    tombstones = {entry.uid: entry for entry in ledger.tombstones.values() if entry.uid}
    undone = _left_by_undone_imports(ledger, earlier)
    seen: Counter[str] = Counter()
    for item, arrival in arrivals.items():
        arrival.uid = item.uid or _uid(arrival, arrivals, seen)
        arrival.existing = by_uid.pop((item.kind, arrival.uid), None)
        if not arrival.existing and (tombstone := tombstones.get(arrival.uid)):
            # An import that was undone can be made again, and gets its IDs back.
            arrival.deleted = tombstone not in undone
            arrival.id = "" if arrival.deleted else tombstone.id
    if by_uid and not source.batch.native:
        free = dict.fromkeys(by_uid.values())
        _match_by_id(ledger, arrivals, free, earlier)
        if not all(item.id for item in arrivals):
            _match_by_title(ledger, arrivals, free, earlier)
    for arrival in arrivals.values():
        arrival.id = arrival.existing.id if arrival.existing else arrival.id
    return arrivals


def _left_by_undone_imports(ledger: Ledger, earlier: Earlier) -> set[Deleted]:
    """The tombstones of the records that went when their import was undone."""
    tombstones = ledger.tombstones.values()
    found = {entry for entry in tombstones if entry.undone_verb == "import"}
    if all(record.key in ledger.tombstones for record in earlier.from_this_source):
        found.update(filter(is_cut_by_hand, tombstones))  # An import of which nothing is left was taken back whole.
    # The undo's own line must confirm these.
    if doubtful := [entry for entry in tombstones if entry.may_be_of_undone_import]:
        lines = chain(ledger.events, *(record.history for record in earlier.records))
        undos = {(each.at, each.by) for each in lines if isinstance(each, Undid) and each.verb == "import"}
        found.update(entry for entry in doubtful if (entry.at, entry.by) in undos)
    return found


def _uid(arrival: ImportedItem, arrivals: dict[SourceItem, ImportedItem], seen: Counter[str]) -> str:
    """It follows from what the source says, so a later run, and a run in another clone, find the same."""
    item = arrival.item
    parent = arrivals[item.parent].uid if isinstance(item.parent, SourceItem) else item.parent
    place = key_of(item.id) if item.id else f"{parent} {item.fields.get('section', '')}"
    text = "\0".join([item.kind.kind, place, plain_title(item.title or item.description), str(item.created_at)])
    seen[text] += 1
    digest = blake2b(f"{text} {seen[text]}".encode(errors="replace"), digest_size=5).digest()
    return uid_from(int.from_bytes(digest))


def _match_by_title(
    ledger: Ledger, arrivals: dict[SourceItem, ImportedItem], free: dict[Record, None], earlier: Earlier
) -> None:
    """Find items without an ID that have moved within their source, or that are here already.

    Finished work stands only for a finished item: an open one of its title may be the same chore again.
    """
    alike: dict[tuple[object, ...], list[Record]] = {}
    for record in reversed(free):
        if record in earlier.from_this_source or source_of(record) is None:
            parent = ledger.key(record.parent) if isinstance(record, Task) and record.parent else ""
            stands_for_open = record in earlier.from_this_source or not record.finished
            for description, finished in product({"", record.description}, {True, not stands_for_open}):
                key = (type(record), plain_title(record.title), parent, description)
                alike.setdefault((*key, finished), []).append(record)
    for item, arrival in arrivals.items():
        if item.id or not arrival.new:
            continue
        above = arrivals[item.parent].existing if isinstance(item.parent, SourceItem) else ledger.get(item.parent)
        if item.parent and not above:
            continue
        key = (item.kind, plain_title(item.title), above.key if above else "", item.description)
        found = alike.get((*key, status_of(item) in item.kind.lifecycle.finished), [])
        while found and found[-1] not in free:
            found.pop()
        if found:
            arrival.existing = found.pop()
            del free[arrival.existing]


def _match_by_id(
    ledger: Ledger, arrivals: dict[SourceItem, ImportedItem], free: dict[Record, None], earlier: Earlier
) -> None:
    """Find items that were retitled in their source, or that reached the ledger under their ID in another way."""
    known = [each for each in arrivals.values() if each.wish and key_of(each.wish) in earlier.by_source_id]
    # Two unrelated lists both count from 1. It is the same list if most of its IDs mean what they did.
    same_list = 2 * sum(not each.new for each in known) >= len(known)

    def is_same(item: SourceItem, record: Record, imported: bool) -> bool:
        at = item.created_at
        same_moment = bool(at and at.time() != time() and record.created and record.created.at == at)
        same_text = record.description == item.description
        if plain_title(record.title) == plain_title(item.title):
            return same_moment or same_text
        return imported and (same_moment or (same_list and same_text))

    for item, arrival in arrivals.items():
        key = key_of(arrival.wish)
        imported = earlier.by_source_id.get(key)
        for record in (imported, ledger.get(key)) if item.id and arrival.new else ():
            if record and record in free and type(record) is item.kind and is_same(item, record, record is imported):
                arrival.existing = record
                del free[record]
                break


def give_ids(ctx: Context, arrivals: dict[SourceItem, ImportedItem], earlier: Earlier) -> None:
    """Keep each ID that is free. A subtask such as 12.3 follows its parent to a new number."""
    live = {record.key for record in earlier.records}
    taken = dict.fromkeys([*live, *ctx.ledger.tombstones], "is taken")
    by_wish = {key_of(each.wish): each for each in reversed(arrivals.values())}
    levels: dict[int, list[ImportedItem]] = {}
    for arrival in arrivals.values():
        if arrival.new and (not arrival.id or key_of(arrival.id) in live):
            arrival.id = ""
            levels.setdefault(arrival.wish.count("."), []).append(arrival)
    for _, level in sorted(levels.items()):
        highest: dict[str, str] = {}
        for arrival in level:
            item, (stem, dot, suffix) = arrival.item, arrival.wish.rpartition(".")
            above = arrivals[item.parent] if isinstance(item.parent, SourceItem) else by_wish.get(key_of(stem))
            moved = dot and above and above.id and key_of(above.wish) == key_of(stem) != key_of(above.id)
            id = f"{above.id}.{suffix}" if above and moved else arrival.wish
            key, prefix = key_of(id), prefix_of(key_of(id))
            # A task may have any prefix; the other kinds are known by theirs.
            if is_id(id) and key not in taken and (item.kind is Task or item.uid or prefix == item.kind.prefix):
                arrival.id, taken[key] = id, "is used twice"
                highest[prefix] = max(highest.get(prefix, key), key, key=number_of)
        for key in highest.values():
            ctx.unused_id(key)
        for arrival in level:
            if not arrival.id:
                arrival.id = ctx.new_id(arrival.item.kind)
                taken[key_of(arrival.id)] = "is taken"
            if arrival.wish and arrival.id != arrival.wish:
                why = taken.get(key_of(arrival.wish)) if is_id(arrival.wish) else "does not fit the ledger"
                arrival.mended.append(f"was {arrival.wish}" + (f", an ID that {why}" if why else ""))
