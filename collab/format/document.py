"""Parsing a whole file into a list of blocks, from which its exact bytes can be rebuilt."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from collab.errors import Problem
from collab.format.agents_table import AgentsTable
from collab.format.flattened_front_matter import FLATTENED, FLATTENED_STARTS
from collab.format.formatter_comments import split_at_closing_comments
from collab.format.history import last_entry_end
from collab.format.ids import USUAL_ID_PATTERN, prefix_of
from collab.format.kinds import BY_PREFIX, SECTIONS, kind_for
from collab.format.project_history import ProjectHistory
from collab.format.record import HEADING, Block, Record
from collab.format.scanner import Scan, scan
from collab.format.settings import FrontMatter, is_flattened
from collab.format.unreadable import why_unreadable
from collab.format.values import word
from collab.text.markdown import FRONT_MATTER

_FRONT_MATTER = re.compile(FRONT_MATTER.encode())
_LEAD = re.compile(rb"(?:%s)?(?:[ \t]*\r?\n)*" % BOM_UTF8)
_GAP = re.compile(rb"[\r\n]*")
_USUAL_HEADING = re.compile(rb"### (%s) \xc2\xb7 " % USUAL_ID_PATTERN.encode())
_CHECKLIST_TASK = (
    rb"(?m)^ ?[-*+][ \t]+\[[ xX]?\][ \t]+\S[^\r\n]*(?:(?:\r?\n)+(?: {2}|\t)[^\r\n]*)*|^ {0,3}(?:```|~~~|<!--)"
)
_SPACE, _LINE_FEED, _END_OF_COMMENT = b" \n>"
_OWN_HISTORY = rb"\n\*\*History\*\*\s+[-*+] [^\n]{10,140} created \([a-z2-7]{8}\)"
_COLLAB_SECTIONS = frozenset(name.lower() for name in SECTIONS)
_MAX_HEADINGS_IN_DESCRIPTION = 100
_NOT_PREFIXES = frozenset({"UTF", "ISO", "RFC", "SHA", "AES", "GPT", "HTTP", "CVE", "PEP", "COVID", "X"})


class Prose(Block):
    """Free text, which Collab keeps as people typed it."""


class ChecklistTask(Block):
    """A `- [ ] line` at the start or the end of `## Tasks`, with what is indented below it: a task with no ID yet."""


_SECTION_BLOCKS: dict[str | None, type[Block]] = {"agents": AgentsTable, "history": ProjectHistory}


class Layout(NamedTuple):
    """The file as `lead` and then each block followed by its gap.

    `lead` is any byte order mark and blank lines at the start. A gap is line ends, and perhaps the closing comments
    for formatters.
    """

    lead: bytes
    blocks: list[Block]
    gaps: list[bytes]

    def to_bytes(self) -> bytes:
        chunks = [self.lead] * (2 * len(self.blocks) + 1)  # Filling a list by slices is faster than appending.
        chunks[1::2] = [block.raw for block in self.blocks]
        chunks[2::2] = self.gaps
        return b"".join(chunks)


class Document:
    """A parsed file. Parsing never fails: what cannot be understood is kept, and reported in `damage`."""

    def __init__(self, data: bytes, layout: Layout, front: FrontMatter, found: Scan) -> None:
        self.data = data
        self.layout = layout
        self.front = front
        self.scan = found

    @property
    def damage(self) -> list[Problem]:
        """The problems that may affect any part of the file. While there are any, nothing may be written."""
        return self.scan.damage

    @cached_property
    def newline(self) -> bytes:
        end = self.data.find(b"\n")
        return b"\r\n" if self.data[end - 1 : end] == b"\r" else b"\n"

    def numbered(self) -> Iterator[tuple[int, Block]]:
        """Yield each block with the number of its first line."""
        line = 1 + self.layout.lead.count(b"\n")
        for block, gap in zip(self.layout.blocks, self.layout.gaps, strict=True):
            yield line, block
            line += block.raw.count(b"\n") + gap.count(b"\n")


def parse(data: bytes, earlier: Document | None = None) -> Document:
    """Read a ledger's bytes, reusing the records of an `earlier` version whose bytes have not changed."""
    if problem := why_unreadable(data):
        return Document(data, Layout(data, [], []), FrontMatter(b""), Scan([], [problem], [], None))
    lead = next(_LEAD.finditer(data))[0]
    text = data[len(lead) :]
    flattened = re.match(FLATTENED, text) if text.startswith(FLATTENED_STARTS) else None
    front_match = flattened if flattened and is_flattened(flattened[0]) else _FRONT_MATTER.match(text)
    front = FrontMatter(front_match[0] if front_match else b"")
    if earlier and earlier.front.raw == front.raw:
        front = earlier.front
    found = scan(text, len(front.raw))
    above = lead.count(b"\n")
    damage = [Problem(above + 1 + fault.line, fault.code, fault.message, fault.hint) for fault in front.faults]
    if not front_match and re.match(rb"---\s*\n[\w -]+:", text):
        damage.append(Problem(above + 1, "bad-front-matter", "the front matter is never closed", "end it with ---"))
    damage += [problem._replace(line=above + problem.line) for problem in found.damage]

    reader = _Reader(front, earlier)
    body = next(_GAP.finditer(text, len(front.raw))).end() if front_match else 0
    if front_match:
        reader.add(front, text[len(front.raw) : body])
    reader.read(text, body, found.starts)
    return Document(data, Layout(lead, reader.blocks, reader.gaps), front, found._replace(starts=[], damage=damage))


def section_of(block: Block) -> str | None:
    """Return the lower-case name of the section that the block begins, or None. A level 1 heading gives ""."""
    if isinstance(block, Record) or not (found := re.match(rb" {0,3}(##?)(?=[ \t\xc2])([^\n]*)", block.raw)):
        return None
    if found[1] == b"#":
        return ""
    return word(re.sub(r"^\W+|(?<=\w)\W++$", "", found[2].decode()))


def is_empty_section(block: Block) -> bool:
    return block.raw.startswith(b"## ") and b"\n" not in block.raw


def first_checkbox(text: bytes, start: int = 0) -> int | None:
    """Return the offset of the first `- [ ] line` from `start` on, unless a fence or a comment comes before it."""
    found = re.compile(_CHECKLIST_TASK).search(text, start)
    return found.start() if found and b"]" in found[0] else None


def first_checkbox_below_history(record: Record) -> int | None:
    if b"[" not in record.raw:
        return None
    name, span = next(reversed(record.spans.items()))
    return first_checkbox(record.raw, last_entry_end(record.raw, span.start, span.end)) if name == "history" else None


def _split_off_gap(text: bytes) -> tuple[bytes, bytes]:
    """Split the text between two headings into a block and its gap, which includes any closing comments at its end."""
    above, _, below = split_at_closing_comments(text)
    raw = (text if below else above).rstrip(b"\r\n")
    return raw, text[len(raw) :]


class _Reader:
    """Sorts the stretches between headings into records, the sections that Collab reads, and prose."""

    def __init__(self, front: FrontMatter, earlier: Document | None) -> None:
        self.blocks: list[Block] = []
        self.gaps: list[bytes] = []
        self._known = {block.raw: block for block in earlier.layout.blocks} if earlier else {}
        self._prefixes = {*BY_PREFIX, front.settings.prefix}
        self._undecided_headings: list[tuple[int, str]] = []
        self._sections = [(0, "")]

    def add(self, block: Block, gap: bytes) -> None:
        self.blocks.append(block)
        self.gaps.append(gap)

    def read(self, text: bytes, start: int, headings: list[int]) -> None:
        """Read the blocks of `text` from `start` on, given the offsets of its headings.

        This loop runs once for each record of every parse, so it handles the usual record inline.
        """
        blocks, gaps, known = self.blocks, self.gaps, self._known
        starts = headings
        if start < len(text) and headings[:1] != [start]:  # There is text above the first heading.
            starts = [start, *headings]
        section = ""
        kind_by_prefix: dict[bytes, type[Record]] = {}  # A cache that is valid within one section.
        for begin, end in zip(starts, [*starts[1:], len(text)], strict=False):
            # Usually a block ends in visible text that is not a comment, followed by exactly one blank line.
            last_byte = text[end - 3] if end - begin > 2 else _SPACE
            if last_byte > _SPACE and last_byte != _END_OF_COMMENT and text[end - 2] == text[end - 1] == _LINE_FEED:
                raw, gap = text[begin : end - 2], b"\n\n"
            else:
                raw, gap = _split_off_gap(text[begin:end])
            if heading := _USUAL_HEADING.match(raw):  # Group 1 is the ID, and group 2 its prefix.
                kind = kind_by_prefix.get(heading[2])
                if not kind and (prefix := heading[2].decode()) in self._prefixes:
                    kind = kind_by_prefix[heading[2]] = kind_for(prefix, section)
                if kind:
                    record = known.get(raw) if known else None
                    if type(record) is not kind:
                        id = heading[1].decode()
                        record = kind(raw, id, id)
                    blocks.append(record)
                    gaps.append(gap)
                    continue
            next_section = self._add_other_block(raw, gap, section)
            if next_section != section:
                section, kind_by_prefix = next_section, {}
        self._finish()

    def _add_other_block(self, raw: bytes, gap: bytes, section: str) -> str:
        """Add any block but a record with a usual heading. Return the section that the next block is in."""
        if raw.lstrip(b" ").startswith(b"###"):
            self._add_heading(raw, gap, section)
        else:
            new_section = section_of(Prose(raw))
            if new_section is not None:
                section = new_section
            self._sections.append((len(self.blocks), section))
            if new_section == "tasks":
                self._add_checklist_tasks(raw, gap)
                return section
            block_type = _SECTION_BLOCKS.get(new_section, Prose)
            block = self._known.get(raw)
            self.add(block if type(block) is block_type else block_type(raw), gap)
        record_section = self._rejoin_split_record() if type(self.blocks[-1]) is Prose else None
        return section if record_section is None else record_section

    def _finish(self) -> None:
        """Make the decisions that depend on the whole file: which prefixes are known, and where sections end."""
        blocks = self.blocks
        for place, section in self._undecided_headings:
            blocks[place] = self._read_record(blocks[place].raw, section) or blocks[place]
        ends = [*(place for place, _ in self._sections[1:]), len(blocks)]
        for (_, section), end in reversed(list(zip(self._sections, ends, strict=True))):
            if section == "tasks":
                self._split_off_checklist_tasks(end - 1)

    def _split_off_checklist_tasks(self, place: int) -> None:
        """Split checkboxes at the end of Tasks from the last task's history, since they are tasks of their own."""
        record = self.blocks[place]
        if not isinstance(record, Record) or (at := first_checkbox_below_history(record)) is None:
            return
        gap = self.gaps[place]
        later_blocks, later_gaps = self.blocks[place + 1 :], self.gaps[place + 1 :]
        del self.blocks[place:], self.gaps[place:]
        raw = record.raw[:at].rstrip(b"\r\n")
        known = self._known.get(raw)
        self.add(known if type(known) is type(record) else record.reread(raw), record.raw[len(raw) : at])
        self._add_checklist_tasks(record.raw[at:], gap)
        self.blocks += later_blocks
        self.gaps += later_gaps

    def _add_heading(self, raw: bytes, gap: bytes, section: str) -> None:
        record = self._read_record(raw, section)
        if record and record.id:
            self._prefixes.add(prefix_of(record.key))
        else:
            self._undecided_headings.append((len(self.blocks), section))
        self.add(record if record and record.id else Prose(raw), gap)

    def _rejoin_split_record(self) -> str | None:
        """Rejoin a record that was split because a person typed headings into its description.

        That has happened if the block just read has a history, and the record above it has none. Returns the name of
        the record's section, or None if nothing was rejoined.
        """
        blocks = self.blocks
        raw = blocks[-1].raw
        has_history = b"**History**" in raw and re.search(_OWN_HISTORY, raw)
        if not has_history or kind_for("", "")(raw, "").has_fields:
            return None
        start = len(blocks) - 1
        while start > 0 and type(blocks[start]) is Prose and len(blocks) - start <= _MAX_HEADINGS_IN_DESCRIPTION:
            if section_of(blocks[start]) in _COLLAB_SECTIONS:
                return None
            start -= 1
        record = blocks[start]
        if not isinstance(record, Record) or "history" in record.spans:
            return None
        whole = Layout(b"", blocks[start:], [*self.gaps[start:-1], b""]).to_bytes()
        blocks[start:], self.gaps[start:] = [record.reread(whole)], self.gaps[-1:]
        while self._undecided_headings and self._undecided_headings[-1][0] > start:
            self._undecided_headings.pop()
        while self._sections[-1][0] > start:
            self._sections.pop()
        return self._sections[-1][1]

    def _read_record(self, raw: bytes, section: str) -> Record | None:
        """Read a block with a level 3 heading as a record, or return None if it is prose."""
        heading = re.match(HEADING, raw.partition(b"\n")[0].decode().rstrip())
        if not heading:
            return None
        id, separator = heading["id"] or "", (heading["separator"] or "").strip()
        prefix, _, rest = id.partition("-")
        numbered = any(map(str.isdigit, rest))
        if id and (numbered or separator == "·"):
            kind, known = kind_for(prefix.upper(), section), self._known.get(raw)
            record = known if type(known) is kind and known.id == id else kind(raw, id)
            if prefix.upper() in self._prefixes:
                return record
            # With only a space after it, `UTF-8` or `Top-10` is the start of a title.
            looks_like_id = separator or (prefix.isupper() and prefix not in _NOT_PREFIXES) or record.written_uid
            if record.has_fields and looks_like_id:
                return record
        unnamed = kind_for("", section)(raw, "")
        return unnamed if unnamed.has_fields and unnamed.title else None

    def _add_checklist_tasks(self, raw: bytes, gap: bytes) -> None:
        above, closing, below = split_at_closing_comments(raw)
        if above and below:  # Typed at the very end of the file.
            self._add_prose_and_checklist_tasks(above, closing)
        self._add_prose_and_checklist_tasks(below if above and below else raw, gap)

    def _add_prose_and_checklist_tasks(self, raw: bytes, gap: bytes) -> None:
        starts: list[tuple[type[Block], int]] = [(Prose, 0)]
        candidates = re.finditer(_CHECKLIST_TASK, raw) if b"]" in raw else ()
        for found in candidates:
            if b"]" not in found[0]:
                break  # Checkboxes after a fence or a comment may be examples.
            starts.append((ChecklistTask, found.start()))
            if rest := re.compile(rb"\n(?=[^\r\n])").search(raw, found.end()):
                starts.append((Prose, rest.end()))
        for (block_type, begin), (_, end) in zip(starts, [*starts[1:], (Prose, len(raw))], strict=True):
            if text := raw[begin:end].rstrip(b"\r\n"):
                self.add(block_type(text), raw[begin + len(text) : end])
        self.gaps[-1] += gap
