"""Telling which block of one version of a ledger is which block of another."""

from collections import Counter
from functools import cached_property

from collab.format.agents_table import AgentsTable
from collab.format.document import ChecklistTask, Prose, section_of
from collab.format.ids import derived_uid
from collab.format.project_history import ProjectHistory
from collab.format.record import Block, Record
from collab.format.settings import FrontMatter
from collab.model.diff import is_same_record
from collab.model.ledger import Ledger
from collab.model.tombstones import RemovedRecord, removed_records

Identity = tuple[str, ...]

_FRAMES: dict[type[Block], str] = {FrontMatter: "settings", AgentsTable: "agents", ProjectHistory: "history"}


class BlockIndex:
    """A ledger's blocks, in order, under names that the same blocks have in other versions too."""

    def __init__(self, ledger: Ledger, base: "BlockIndex | None" = None) -> None:
        self.ledger = ledger
        _, blocks, gaps = ledger.document.layout
        names = _distinct(_names(blocks), blocks, base)
        if base:
            names = _traced(names, blocks, base)
        self.blocks = dict(zip(names, blocks, strict=True))
        self.gaps = dict(zip(names, gaps, strict=True))
        self.successors = dict(zip(names, [*names[1:], None], strict=False))
        self.records = {name: block for name, block in self.blocks.items() if isinstance(block, Record)}

    @cached_property
    def removed(self) -> dict[str, RemovedRecord]:
        """By uid."""
        return {each.uid: each for each in removed_records(self.ledger)}

    def raw(self, name: Identity) -> bytes:
        block = self.blocks.get(name)
        return block.raw if block else b""


def _names(blocks: list[Block]) -> list[Identity]:
    titles: Counter[str] = Counter()
    names: list[Identity] = []
    for above, block in zip([None, *blocks], blocks, strict=False):
        if isinstance(block, Record) and block.id:
            names.append(("record", block.uid))
        elif isinstance(block, Record):
            # The uid that the next write will give it; not that of a record which its heading has cut in two.
            titles[block.title] += 1
            own = None if isinstance(above, Record) and not above.written_uid else block.written_uid
            names.append(("record", own or derived_uid(f"{block.title} {titles[block.title]}")))
        elif type(block) in _FRAMES:
            names.append((_FRAMES[type(block)],))
        elif section := section_of(block):
            names.append(("section", section))
        else:
            names.append(
                ("jotting" if isinstance(block, ChecklistTask) else "text", block.raw.decode().partition("\n")[0])
            )
    return names


def _distinct(names: list[Identity], blocks: list[Block], base: BlockIndex | None) -> list[Identity]:
    """A record that a person copied shares its uid. The original is the one with the ID that it had."""
    counts = Counter(names)
    if len(counts) == len(names):
        return names
    originals = {(name, record.key) for name, record in base.records.items()} if base else set()
    present = {name for name, block in zip(names, blocks, strict=True) if (name, _key(block)) in originals}
    seen: Counter[Identity] = Counter()
    distinct = []
    for name, block in zip(names, blocks, strict=True):
        is_copy = (name, _key(block)) not in originals if name in present else seen[name] > 0
        own = (*name, _key(block)) if is_copy else name
        seen[own] += 1
        distinct.append(own if seen[own] == 1 else (*own, "", str(seen[own])))
    return distinct


def _key(block: Block) -> str:
    return block.key if isinstance(block, Record) else ""


def _traced(names: list[Identity], blocks: list[Block], base: BlockIndex) -> list[Identity]:
    """Give a block whose heading was edited the name that it has in the base."""
    present = set(names)
    missing = {name: block for name, block in base.blocks.items() if name not in present}
    by_key = {block.key: name for name, block in missing.items() if isinstance(block, Record) and block.id}
    traced: list[Identity] = []
    for name, block in zip(names, blocks, strict=True):
        if missing and name not in base.blocks:
            in_place = base.successors.get(traced[-1]) if traced else next(iter(base.blocks))
            former = by_key.get(_key(block)) or in_place
            if former in missing and _is_successor(missing[former], block):
                name = former
                del missing[former]
        traced.append(name)
    return traced


def _is_successor(old: Block, new: Block) -> bool:
    if isinstance(old, Record) and isinstance(new, Record):
        return bool(old.id) and old.key == new.key and is_same_record(old, new)
    # A section that Collab writes to keeps its name, since the other side may add it too.
    return type(old) is type(new) is Prose and b"\n" in old.raw and b"\n" in new.raw
