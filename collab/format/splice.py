"""Making a new document from an old one and a few changed blocks."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from collab.errors import Damaged, Invalid
from collab.format.agents_table import AgentsTable
from collab.format.document import Document, Layout, Prose, parse, section_of
from collab.format.formatter_comments import split_at_closing_comments
from collab.format.kinds import SECTIONS
from collab.format.project_history import ProjectHistory
from collab.format.record import Block, Record
from collab.format.settings import FrontMatter
from collab.format.unreadable import MAX_LEDGER_BYTES

_ORDER = [name.lower() for name in SECTIONS]


def splice(document: Document, replaced: Mapping[Block, Block | None], added: Sequence[Block]) -> Document:
    """Replace or remove blocks, and add others at the end of their sections, which appear when needed.

    Every other byte stays. Raises Damaged if the change would land inside an open fence, and Invalid
    if the file would outgrow the limit or be damaged, or a record would be read differently in its new place.
    """
    lead, blocks, gaps = document.layout
    if document.scan.unclosed and blocks[-1] in replaced:
        raise _open_fence(document)
    edit = _Edit(document, [replaced.get(block) or block for block in blocks], list(gaps))
    closing = edit.take_closing_comments()
    by_section: dict[str, list[Block]] = {}
    for block in added:
        by_section.setdefault(_section_for(block), []).append(block)
    for section, new in by_section.items():
        edit.append(section, new)
    if removed := {block for block, successor in replaced.items() if successor is None}:
        edit.remove(removed)
    if closing and edit.gaps:
        edit.gaps[-1] = closing

    layout = Layout(lead, edit.blocks, edit.gaps)
    data = layout.to_bytes()
    if len(data) > MAX_LEDGER_BYTES:
        raise Invalid("too-large", "the ledger would be larger than 64 MB", "run `collab archive` first")
    result = Document(data, layout, document.front, document.scan)
    # Replacing or appending records does not change the file's structure, so it need not be parsed again.
    keeps_structure = all(isinstance(block, Record | ProjectHistory) for block in (*replaced.values(), *added))
    if keeps_structure and not document.scan.hidden and (not closing or closing == gaps[-1]):
        return result
    parsed = parse(data, result)
    if parsed.damage and not document.damage:
        message = f"the file is typed in such a way that after this change {parsed.damage[0].message}"
        raise Invalid("would-garble", message, "make the change in the file")
    if parsed.front is document.front:  # A new ID prefix may rightly change which headings are records.
        _check_records_read_the_same(layout.blocks, parsed.layout.blocks)
    return parsed


def _check_records_read_the_same(intended: list[Block], read: list[Block]) -> None:
    """Raise Invalid unless each record is read back as intended.

    Only a description may differ, since prose that a removal leaves below a record can become part of it.
    """

    def reading(record: Record | None) -> object:
        return record and (record.id, record.values() | {"description": ""}, record.history)

    records = ([block for block in blocks if isinstance(block, Record) and block.id] for blocks in (intended, read))
    for one, other in zip_longest(*records):
        if one is not other and reading(one) != reading(other):
            message = f"the text around {(one or other).id} is typed in such a way that this change would garble it"
            raise Invalid("would-garble", message, "move that text in the file, or make the change there")


def _section_for(block: Block) -> str:
    if isinstance(block, Record):
        return block.section
    if isinstance(block, AgentsTable):
        return "Agents"
    return "History" if isinstance(block, ProjectHistory) else ""


def _open_fence(document: Document) -> Damaged:
    problem = document.scan.unclosed
    assert problem
    return Damaged(problem.code, f"line {problem.line}: {problem.message}, and would hide this change", problem.hint)


class _Edit:
    """The blocks and gaps of a document while they are being changed."""

    def __init__(self, document: Document, blocks: list[Block], gaps: list[bytes]) -> None:
        self.document, self.blocks, self.gaps = document, blocks, gaps

    def take_closing_comments(self) -> bytes:
        """Remove the closing comments for formatters, and return a final gap with them. It is empty without them."""
        gaps, newline = self.gaps, self.document.newline
        if gaps and gaps[-1].strip():
            closing, gaps[-1] = gaps[-1], newline
            return closing
        gap = max(dict.fromkeys(gaps), key=len, default=b"")  # Nearly all gaps are the same.
        if self.document.scan.unclosed or not split_at_closing_comments(gap)[1]:
            return b""
        gaps[gaps.index(gap)] = newline * 2  # A person has typed below them.
        return newline * 2 + gap.strip() + newline

    def append(self, section: str, new: list[Block]) -> None:
        if isinstance(new[0], FrontMatter):
            self._insert(0, new)
            return
        others = [place for place, block in enumerate(self.blocks) if not isinstance(block, Record)]
        sections = [(place, name) for place in others if (name := section_of(self.blocks[place])) is not None]
        names = [name for _, name in sections]
        starts = [*(place for place, _ in sections), len(self.blocks)]
        wanted = section.lower()
        if wanted == "history" and self.blocks[-1:] and self.blocks[-1].raw == b"## History":
            self.blocks[-1] = new[0]  # It replaces the empty section that `_insert` added after the last record.
            return
        if wanted in names and isinstance(new[0], Record):
            last = len(names) - 1 - names[::-1].index(wanted)
            self._insert(starts[last + 1], new)
            return
        if isinstance(new[0], Record):
            new = [Prose(f"## {section}".encode()), *new]
        later = _ORDER[_ORDER.index(wanted) + 1 :]
        self._insert(next((place for place, name in sections if name in later), len(self.blocks)), new)

    def _insert(self, at: int, new: list[Block]) -> None:
        newline = self.document.newline
        last = at == len(self.blocks) and isinstance(new[-1], Record)
        if last and not any(isinstance(block, ProjectHistory) for block in self.blocks):
            # If a record ended the file, git would see a conflict between a write to it and a new record.
            new = [*new, ProjectHistory(b"## History")]
        gaps = [newline * 2] * len(new)
        if at == len(self.blocks):
            if self.document.scan.unclosed:
                raise _open_fence(self.document)
            gaps[-1] = newline
        if at:
            before = self.gaps[at - 1].rstrip(b"\r")
            self.gaps[at - 1] = before + newline * max(0, 2 - before.count(b"\n"))
        self.blocks[at:at], self.gaps[at:at] = new, gaps

    def remove(self, removed: set[Block]) -> None:
        blocks: list[Block] = []
        gaps: list[bytes] = []
        for place, (block, gap) in enumerate(zip(self.blocks, self.gaps, strict=True), 1):
            if block not in removed:
                blocks.append(block)
                gaps.append(gap)
            elif gaps and (place == len(self.blocks) or len(gap) > len(gaps[-1])):
                gaps[-1] = gap
        self.blocks, self.gaps = blocks, gaps
