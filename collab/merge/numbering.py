"""Giving each record of a merge one ID of its own, and keeping references true to it."""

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
    old: str
    new: str
    holder: str | None = None


class Numbering:
    """The ID of every record that survives. Where two took the same, that of the `keeper` stays."""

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
        self._versions, self._live = (base, id_owner, other), live
        self._highest: dict[str, int] = {}
        self.ids: dict[Identity, str] = {}
        self.former: dict[Identity, str] = {}
        """The ID that each renumbered record had to give up."""
        self.replaced_ids: dict[Identity, list[str]] = {}
        """The IDs that `applied` has replaced in each record."""
        self.archived = self._archived_twice()
        """The new IDs of the other side's archived records, by key; the merge of the archives gives the same."""

        taken: dict[str, Identity] = {}
        wishes = [(name, *self._wish(name)) for name in {**id_owner.records, **other.records} if name in surviving]
        removed = {
            each.key: (side, each)
            for side in (other, id_owner)
            for each in side.removed.values()
            if ("record", each.uid) not in surviving
        }
        for name, record, side in sorted(wishes, key=lambda wish: wish[2] is not id_owner):
            rival = taken.setdefault(record.key, name)
            # Two that shared an ID before the merge are left for `repair`.
            clashes = rival != name and not (rival in side.records and side.records[rival].key == record.key)
            owner, gone = removed.get(record.key, (side, None))
            if gone and owner is not side and gone.uid not in side.removed:
                clashes |= side is not id_owner or gone.archived
            self.ids[name] = record.id
            if record.id and clashes:
                self.former[name] = record.id
                self.ids[name] = suffixed(record.id, record.uid) if archive else self._new_id(record)

    def _wish(self, name: Identity) -> tuple[Record, BlockIndex]:
        """The version of a record whose ID it should keep: the keeper's, unless only the other side changed it."""
        _, id_owner, other = self._versions
        old, kept, new = (side.records.get(name) for side in self._versions)
        if kept and (new is None or new.id == kept.id or not new.id):
            return kept, id_owner
        assert new
        if kept and kept.id and not self._follows(old, kept, new):
            return kept, id_owner
        return new, other

    @staticmethod
    def _follows(old: Record | None, kept: Record, new: Record) -> bool:
        """Whether `new` has a later ID of the record than `kept`."""
        if old:
            return old.id == kept.id
        return any(isinstance(entry, Renumbered) and entry.was(kept.id) for entry in new.history)

    def _new_id(self, record: Record) -> str:
        """The live ledger may have met the same clash earlier, and people know the ID that it gave."""
        known = self._live_by_uid.get(record.uid)
        if known and not any(known.key in side.ledger.records for side in self._versions[1:]):
            return known.id
        return self._next(prefix_of(record.key))

    @cached_property
    def _live_by_uid(self) -> dict[str, Record]:
        return {record.uid: record for record in self._live.records.values()} if self._live else {}

    def _next(self, prefix: str) -> str:
        if not self._highest:
            keys = [*self._live.records, *(each.key for each in removed_records(self._live))] if self._live else []
            keys += [key for side in self._versions for key in side.ledger.records]
            keys += [each.key for side in self._versions for each in side.removed.values()]
            keys += [key_of(id) for side in self._versions for _, id in side.ledger.document.scan.hidden]
            keys += [key for side in self._versions if (archive := side.ledger.archive()) for key in archive.records]
            self._highest = indexes.highest_by_prefix(keys)
        self._highest[prefix] = self._highest.get(prefix, 0) + 1
        return f"{prefix}-{self._highest[prefix]:03}"

    def _archived_twice(self) -> dict[str, str]:
        _, id_owner, other = self._versions
        kept = {each.key for each in id_owner.removed.values() if each.archived and each.uid not in other.removed}
        return {
            each.key: suffixed(each.id, each.uid)
            for each in other.removed.values()
            if each.archived and each.key in kept and each.uid not in id_owner.removed
        }

    def applied(self, side: BlockIndex) -> dict[Identity, Record]:
        """A version's records under their final IDs, and referring to others by theirs."""
        moved = {
            record.key: self.ids[name]
            for name, record in side.records.items()
            if record.id and self.ids.get(name, record.id) != record.id
        }
        if side is self._versions[2]:
            moved = self.archived | moved
        records = dict(side.records)
        is_renamed = any(not record.id and self.ids.get(name) for name, record in side.records.items())
        for name, record in side.records.items() if moved or is_renamed else ():
            id = self.ids.get(name, record.id)
            keys = {ref: side.ledger.key(ref) for _, ref, _ in links_of(record)} if moved else {}
            spelling = {ref: moved[key] for ref, key in keys.items() if key in moved}
            if spelling or id != record.id:
                records[name] = spliced(record, relinked(type(record), vars(record), spelling), id=id or None)
                self.replaced_ids.setdefault(name, []).extend([record.id, *spelling])
        return records


def suffixed(id: str, uid: str) -> str:
    """An ID that is free without a look at any ledger."""
    return f"{id[:50]}.{uid}"
