"""Giving each record of a merge an ID of its own, and updating the references to it."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from collab.format.events import Renumbered
from collab.format.ids import key_of, prefix_of
from collab.format.record import Record
from collab.format.rewrite import spliced
from collab.merge.matching import BlockIndex, Identity
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.references import links_of, relinked
from collab.model.tombstones import removed_records


class Renumbering(NamedTuple):
    """A record that got a new ID, and the agent who holds it."""

    old: str
    new: str
    holder: str | None = None


class Numbering:
    """Decides the ID of every surviving record. If two took the same ID, the record of `id_owner` keeps it."""

    def __init__(
        self,
        base: BlockIndex,
        id_owner: BlockIndex,
        other: BlockIndex,
        surviving: Collection[Identity],
        *,
        live: Ledger | None,
        archive: bool,
    ) -> None:
        self._sides, self._live = (base, id_owner, other), live
        self._highest: dict[str, int] = {}
        self.ids: dict[Identity, str] = {}
        self.former: dict[Identity, str] = {}
        """The ID that each renumbered record had to give up."""
        self.replaced_ids: dict[Identity, list[str]] = {}
        """The IDs that `renumbered_records` has replaced in each record."""
        self.archived = self._renumber_archived()
        """The new IDs of the other side's archived records, by key. Merging the archives gives the same IDs."""

        taken: dict[str, Identity] = {}
        names = (name for name in {**id_owner.records, **other.records} if name in surviving)
        preferred = {name: self._preferred_version(name) for name in names}
        removed = {
            each.key: (side, each)
            for side in (other, id_owner)
            for each in side.removed.values()
            if ("record", each.uid) not in surviving
        }
        owners_first = sorted(preferred, key=lambda name: preferred[name][1] is not id_owner)
        for name in owners_first:
            record, side = preferred[name]
            rival = taken.setdefault(record.key, name)
            # Two records that shared an ID before the merge are left for `repair`.
            clashes = rival != name and not (rival in side.records and side.records[rival].key == record.key)
            remover, removal = removed.get(record.key, (side, None))
            # The ID may also have belonged to a different record, which only the opposite side has removed.
            if removal and remover is not side and removal.uid not in side.removed:
                clashes |= side is not id_owner or removal.archived
            self.ids[name] = record.id
            if record.id and clashes:
                self.former[name] = record.id
                self.ids[name] = _with_uid_suffix(record.id, record.uid) if archive else self._new_id(record)

    def _preferred_version(self, name: Identity) -> tuple[Record, BlockIndex]:
        """Return the version of a record whose ID it should keep, and the side that has it.

        That is the version of `id_owner`, unless only the other side changed the ID.
        """
        _, id_owner, other = self._sides
        old, kept, new = (side.records.get(name) for side in self._sides)
        if kept and (new is None or new.id == kept.id or not new.id):
            return kept, id_owner
        assert new
        if kept and kept.id and not self._has_newer_id(old, kept, new):
            return kept, id_owner
        return new, other

    @staticmethod
    def _has_newer_id(old: Record | None, kept: Record, new: Record) -> bool:
        """Whether `new` was renumbered from the ID that `kept` has."""
        if old:
            return old.id == kept.id
        return any(isinstance(entry, Renumbered) and entry.was(kept.id) for entry in new.history)

    def _new_id(self, record: Record) -> str:
        """Return a free ID. If the live ledger has already renumbered the record, use that ID, which people know."""
        known = self._live_by_uid.get(record.uid)
        if known and not any(known.key in side.ledger.records for side in self._sides[1:]):
            return known.id
        return self._next_id(prefix_of(record.key))

    @cached_property
    def _live_by_uid(self) -> dict[str, Record]:
        return {record.uid: record for record in self._live.records.values()} if self._live else {}

    def _next_id(self, prefix: str) -> str:
        if not self._highest:
            keys = [*self._live.records, *(each.key for each in removed_records(self._live))] if self._live else []
            keys += [key for side in self._sides for key in side.ledger.records]
            keys += [each.key for side in self._sides for each in side.removed.values()]
            keys += [key_of(id) for side in self._sides for _, id in side.ledger.document.scan.hidden]
            keys += [key for side in self._sides if (archive := side.ledger.archive()) for key in archive.records]
            self._highest = indexes.highest_by_prefix(keys)
        self._highest[prefix] = self._highest.get(prefix, 0) + 1
        return f"{prefix}-{self._highest[prefix]:03}"

    def _renumber_archived(self) -> dict[str, str]:
        """Return new IDs for the other side's archived records whose IDs `id_owner` has also archived."""
        _, id_owner, other = self._sides
        kept = {each.key for each in id_owner.removed.values() if each.archived and each.uid not in other.removed}
        return {
            each.key: _with_uid_suffix(each.id, each.uid)
            for each in other.removed.values()
            if each.archived and each.key in kept and each.uid not in id_owner.removed
        }

    def renumbered_records(self, side: BlockIndex) -> dict[Identity, Record]:
        """Return a side's records with their final IDs, and with their references updated to match."""
        new_ids = {
            record.key: self.ids[name]
            for name, record in side.records.items()
            if record.id and self.ids.get(name, record.id) != record.id
        }
        if side is self._sides[2]:
            new_ids = self.archived | new_ids
        records = dict(side.records)
        gets_first_id = any(not record.id and self.ids.get(name) for name, record in side.records.items())
        if not (new_ids or gets_first_id):
            return records
        for name, record in side.records.items():
            id = self.ids.get(name, record.id)
            keys = {ref: side.ledger.key(ref) for _, ref, _ in links_of(record)} if new_ids else {}
            replacements = {ref: new_ids[key] for ref, key in keys.items() if key in new_ids}
            if replacements or id != record.id:
                records[name] = spliced(record, relinked(type(record), vars(record), replacements), id=id or None)
                self.replaced_ids.setdefault(name, []).extend([record.id, *replacements])
        return records


def _with_uid_suffix(id: str, uid: str) -> str:
    """Return an ID that is certain to be free, without consulting any ledger."""
    return f"{id[:50]}.{uid}"
