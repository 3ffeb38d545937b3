"""Which items the ledger already has, and which IDs the others get."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import time
from hashlib import blake2b
from itertools import chain, product
from unicodedata import normalize

from collab.format.events import Deleted, Undid
from collab.format.ids import is_id, key_of, number_of, prefix_of, uid_from
from collab.format.kinds import Task
from collab.format.project_history import is_cut_by_hand
from collab.format.record import Record
from collab.importers.exporting import all_records
from collab.importers.items import SourceItem
from collab.importers.provenance import source_of
from collab.importers.sources import Source
from collab.importers.translation import status_of
from collab.model.ledger import Ledger
from collab.rules.context import Context
from collab.rules.duplicates import plain_title

FORMER_ID = "former id"


@dataclass(eq=False, slots=True)
class ImportedItem:
    """An item of the source, with all that this import decides about it. The item itself is not changed."""

    item: SourceItem
    wanted_id: str
    """The source's ID in the ledger's spelling."""
    uid: str = ""
    id: str = ""
    existing: Record | None = None
    """The record that the ledger already has for it."""
    deleted: bool = False
    """Whether an earlier import brought it, and somebody deleted it since."""
    links: dict[str, list[str]] = field(default_factory=dict)
    """For each field that refers to other records, their IDs in the ledger."""
    fixes: list[str] = field(default_factory=list)
    """What had to be changed, in words for the report and the history."""

    @property
    def new(self) -> bool:
        return not (self.existing or self.deleted)


def as_ledger_id(ledger: Ledger, id: str) -> str:
    """A bare number, such as 12 or 12.3, gets the project's prefix. Spreadsheets write 12 as 12.0."""
    id = normalize("NFKC", id).removeprefix("#")
    return key_of(f"{ledger.settings.prefix}-{id.removesuffix('.0')}") if id[:1].isdigit() else id


class EarlierImports:
    """The records that earlier imports brought, under the IDs that they had in their sources."""

    def __init__(self, ledger: Ledger, source: Source) -> None:
        self.records = all_records(ledger)
        self.by_source_id: dict[str, Record] = {}
        self.from_this_source: set[Record] = set()
        for record in self.records:
            name = source_of(record)
            if name is None:
                continue
            key = key_of(as_ledger_id(ledger, record.fields.get(FORMER_ID, record.id)))
            first = self.by_source_id.setdefault(key, record)
            if name == source.name:
                self.from_this_source.add(record)
                if first not in self.from_this_source:  # A record from this source wins over one from another.
                    self.by_source_id[key] = record


def match_items(ctx: Context, source: Source, earlier: EarlierImports) -> dict[SourceItem, ImportedItem]:
    """Match each item with its existing record, if it has one. No record is matched twice."""
    ledger = ctx.ledger
    imported_items = {
        item: ImportedItem(item, as_ledger_id(ledger, item.id), fixes=list(item.fixes)) for item in source.batch.items
    }
    by_uid = {(type(record), record.uid): record for record in earlier.records}
    tombstones = {entry.uid: entry for entry in ledger.tombstones.values() if entry.uid}
    undone = _tombstones_of_undone_imports(ledger, earlier)
    seen: Counter[str] = Counter()  # Tells identical items apart.
    for item, imported in imported_items.items():
        imported.uid = item.uid or _derive_uid(imported, imported_items, seen)
        imported.existing = by_uid.pop((item.kind, imported.uid), None)
        if not imported.existing and (tombstone := tombstones.get(imported.uid)):
            # An import that was undone can be made again, and gets its IDs back.
            imported.deleted = tombstone not in undone
            imported.id = "" if imported.deleted else tombstone.id
    if by_uid and not source.batch.is_ledger:
        unmatched = dict.fromkeys(by_uid.values())
        _match_by_id(ledger, imported_items, unmatched, earlier)
        if not all(item.id for item in imported_items):
            _match_by_title(ledger, imported_items, unmatched, earlier)
    for imported in imported_items.values():
        if imported.existing:
            imported.id = imported.existing.id
    return imported_items


def _tombstones_of_undone_imports(ledger: Ledger, earlier: EarlierImports) -> set[Deleted]:
    """The tombstones of the records that went when their import was undone."""
    tombstones = ledger.tombstones.values()
    found = {entry for entry in tombstones if entry.undone_verb == "import"}
    if all(record.key in ledger.tombstones for record in earlier.from_this_source):
        found.update(filter(is_cut_by_hand, tombstones))  # If a person cut out every record, treat that as an undo.
    # The undo's own line must confirm these.
    if unconfirmed := [entry for entry in tombstones if entry.may_be_of_undone_import]:
        lines = chain(ledger.events, *(record.history for record in earlier.records))
        undos = {(each.at, each.by) for each in lines if isinstance(each, Undid) and each.verb == "import"}
        found.update(entry for entry in unconfirmed if (entry.at, entry.by) in undos)
    return found


def _derive_uid(imported: ImportedItem, imported_items: dict[SourceItem, ImportedItem], seen: Counter[str]) -> str:
    """Derive a uid from the source alone, so that a later import, or one in another clone, gets the same uid."""
    item = imported.item
    parent = imported_items[item.parent].uid if isinstance(item.parent, SourceItem) else item.parent
    place = key_of(item.id) if item.id else f"{parent} {item.fields.get('section', '')}"
    text = "\0".join([item.kind.kind, place, plain_title(item.title or item.description), str(item.created_at)])
    seen[text] += 1
    digest = blake2b(f"{text} {seen[text]}".encode(errors="replace"), digest_size=5).digest()
    return uid_from(int.from_bytes(digest))


def _match_by_title(
    ledger: Ledger,
    imported_items: dict[SourceItem, ImportedItem],
    unmatched: dict[Record, None],
    earlier: EarlierImports,
) -> None:
    """Find items without an ID that have moved within their source, or that are here already.

    A finished record matches only a finished item: an open item with its title may be the same chore again.
    """
    candidates: dict[tuple[object, ...], list[Record]] = {}
    for record in reversed(unmatched):
        if record in earlier.from_this_source or source_of(record) is None:
            parent = ledger.key(record.parent) if isinstance(record, Task) and record.parent else ""
            matches_open_item = record in earlier.from_this_source or not record.finished
            for description, finished in product({"", record.description}, {True, not matches_open_item}):
                key = (type(record), plain_title(record.title), parent, description)
                candidates.setdefault((*key, finished), []).append(record)
    for item, imported in imported_items.items():
        if item.id or not imported.new:
            continue
        parent_record = (
            imported_items[item.parent].existing if isinstance(item.parent, SourceItem) else ledger.get(item.parent)
        )
        if item.parent and not parent_record:
            continue
        key = (item.kind, plain_title(item.title), parent_record.key if parent_record else "", item.description)
        found = candidates.get((*key, status_of(item) in item.kind.lifecycle.finished), [])
        while found and found[-1] not in unmatched:
            found.pop()
        if found:
            imported.existing = found.pop()
            del unmatched[imported.existing]


def _match_by_id(
    ledger: Ledger,
    imported_items: dict[SourceItem, ImportedItem],
    unmatched: dict[Record, None],
    earlier: EarlierImports,
) -> None:
    """Find items that were retitled in their source, or that reached the ledger under their ID in another way."""
    known = [
        each for each in imported_items.values() if each.wanted_id and key_of(each.wanted_id) in earlier.by_source_id
    ]
    # Unrelated lists share IDs, as both count from 1. It is the same list if most IDs have already been matched.
    same_list = 2 * sum(not each.new for each in known) >= len(known)

    def is_same(item: SourceItem, record: Record, was_imported: bool) -> bool:
        at = item.created_at
        same_moment = bool(at and at.time() != time() and record.created and record.created.at == at)
        same_text = record.description == item.description
        if plain_title(record.title) == plain_title(item.title):
            return same_moment or same_text
        return was_imported and (same_moment or (same_list and same_text))

    for item, imported in imported_items.items():
        if not (item.id and imported.new):
            continue
        key = key_of(imported.wanted_id)
        from_earlier_import = earlier.by_source_id.get(key)
        for record in (from_earlier_import, ledger.get(key)):
            if (
                record
                and record in unmatched
                and type(record) is item.kind
                and is_same(item, record, record is from_earlier_import)
            ):
                imported.existing = record
                del unmatched[record]
                break


def assign_ids(ctx: Context, imported_items: dict[SourceItem, ImportedItem], earlier: EarlierImports) -> None:
    """Keep each ID that is free. A subtask such as 12.3 follows its parent to a new number."""
    live = {record.key for record in earlier.records}
    # For each key, why it cannot be used.
    taken = dict.fromkeys([*live, *ctx.ledger.tombstones], "is taken")
    by_wanted_id = {key_of(each.wanted_id): each for each in reversed(imported_items.values())}

    def preferred_id(imported: ImportedItem) -> str:
        stem, dot, suffix = imported.wanted_id.rpartition(".")
        stated = imported.item.parent
        parent = imported_items[stated] if isinstance(stated, SourceItem) else by_wanted_id.get(key_of(stem))
        if dot and parent and parent.id and key_of(parent.wanted_id) == key_of(stem) != key_of(parent.id):
            return f"{parent.id}.{suffix}"
        return imported.wanted_id

    by_depth: dict[int, list[ImportedItem]] = {}
    for imported in imported_items.values():
        if imported.new and (not imported.id or key_of(imported.id) in live):
            imported.id = ""
            by_depth.setdefault(imported.wanted_id.count("."), []).append(imported)
    for _, level in sorted(by_depth.items()):  # Parents first.
        _keep_free_ids(ctx, level, preferred_id, taken)
        _number_the_rest(ctx, level, taken)


def _keep_free_ids(
    ctx: Context, level: list[ImportedItem], preferred_id: Callable[[ImportedItem], str], taken: dict[str, str]
) -> None:
    highest: dict[str, str] = {}
    for imported in level:
        id = preferred_id(imported)
        key = key_of(id)
        prefix = prefix_of(key)
        # A task may have any prefix; the other kinds are known by theirs.
        prefix_fits = imported.item.kind is Task or imported.item.uid or prefix == imported.item.kind.prefix
        if is_id(id) and key not in taken and prefix_fits:
            imported.id = id
            taken[key] = "is used twice"
            highest[prefix] = max(highest.get(prefix, key), key, key=number_of)
    for key in highest.values():
        ctx.unused_id(key)  # So that new numbers start above it.


def _number_the_rest(ctx: Context, level: list[ImportedItem], taken: dict[str, str]) -> None:
    for imported in level:
        if not imported.id:
            imported.id = ctx.new_id(imported.item.kind)
            taken[key_of(imported.id)] = "is taken"
        wanted = imported.wanted_id
        if wanted and imported.id != wanted:
            why = taken.get(key_of(wanted)) if is_id(wanted) else "does not fit the ledger"
            imported.fixes.append(f"was {wanted}, an ID that {why}" if why else f"was {wanted}")
