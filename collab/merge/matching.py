"""Matching the blocks of one version of a ledger with those of another."""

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
"""Names a block in every version: its type, such as "record" or "section", then what makes it unique."""

_SINGLETON_NAMES: dict[type[Block], str] = {FrontMatter: "settings", AgentsTable: "agents", ProjectHistory: "history"}


class BlockIndex:
    """The blocks of one version of a ledger, in order, keyed by identities that are the same in other versions."""

    def __init__(self, ledger: Ledger, base: "BlockIndex | None" = None) -> None:
        self.ledger = ledger
        _, blocks, gaps = ledger.document.layout
        names = _made_distinct(_identities(blocks), blocks, base)
        if base:
            names = _matched_to_base(names, blocks, base)
        self.blocks = dict(zip(names, blocks, strict=True))
        self.gaps = dict(zip(names, gaps, strict=True))
        self.successors = dict(zip(names, [*names[1:], None], strict=False))
        self.records = {name: block for name, block in self.blocks.items() if isinstance(block, Record)}

    @cached_property
    def removed(self) -> dict[str, RemovedRecord]:
        """The records that this version has deleted or archived, keyed by uid."""
        return {each.uid: each for each in removed_records(self.ledger)}

    def raw(self, name: Identity) -> bytes:
        """Return the bytes of a block, which are empty if this version lacks it."""
        block = self.blocks.get(name)
        return block.raw if block else b""


def _identities(blocks: list[Block]) -> list[Identity]:
    titles: Counter[str] = Counter()
    names: list[Identity] = []
    for above, block in zip([None, *blocks], blocks, strict=False):
        if isinstance(block, Record) and block.id:
            names.append(("record", block.uid))
        elif isinstance(block, Record):
            # It has no ID yet, so use the uid that the next write will give it. If its heading was typed into
            # the middle of the record above, the uid in its text belongs to that record.
            titles[block.title] += 1
            own = None if isinstance(above, Record) and not above.written_uid else block.written_uid
            names.append(("record", own or derived_uid(f"{block.title} {titles[block.title]}")))
        elif type(block) in _SINGLETON_NAMES:
            names.append((_SINGLETON_NAMES[type(block)],))
        elif section := section_of(block):
            names.append(("section", section))
        else:
            block_type = "checklist task" if isinstance(block, ChecklistTask) else "text"
            names.append((block_type, block.raw.decode().partition("\n")[0]))
    return names


def _made_distinct(names: list[Identity], blocks: list[Block], base: BlockIndex | None) -> list[Identity]:
    """Extend the identities that several blocks share, so that each is unique.

    A record that a person copied has the same uid as the original. The original is the one whose ID is in the base.
    """
    counts = Counter(names)
    if len(counts) == len(names):
        return names
    originals = {(name, record.key) for name, record in base.records.items()} if base else set()
    taken = {name for name, block in zip(names, blocks, strict=True) if (name, _key(block)) in originals}
    seen: Counter[Identity] = Counter()
    distinct = []
    for name, block in zip(names, blocks, strict=True):
        is_copy = (name, _key(block)) not in originals if name in taken else seen[name] > 0
        own = (*name, _key(block)) if is_copy else name
        seen[own] += 1
        distinct.append(own if seen[own] == 1 else (*own, "", str(seen[own])))
    return distinct


def _key(block: Block) -> str:
    return block.key if isinstance(block, Record) else ""


def _matched_to_base(names: list[Identity], blocks: list[Block], base: BlockIndex) -> list[Identity]:
    """Give each block whose heading was edited the identity that it has in the base."""
    taken = set(names)
    missing = {name: block for name, block in base.blocks.items() if name not in taken}
    by_key = {block.key: name for name, block in missing.items() if isinstance(block, Record) and block.id}
    matched: list[Identity] = []
    for name, block in zip(names, blocks, strict=True):
        if missing and name not in base.blocks:
            in_place = base.successors.get(matched[-1]) if matched else next(iter(base.blocks))
            former = by_key.get(_key(block)) or in_place
            if former in missing and _is_same_block(missing[former], block):
                name = former
                del missing[former]
        matched.append(name)
    return matched


def _is_same_block(old: Block, new: Block) -> bool:
    if isinstance(old, Record) and isinstance(new, Record):
        return bool(old.id) and old.key == new.key and is_same_record(old, new)
    # A section that Collab writes to keeps its name, since the other side may add it too.
    return type(old) is type(new) is Prose and b"\n" in old.raw and b"\n" in new.raw
