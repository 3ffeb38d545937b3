"""A whole file as a list of blocks, which join to its exact bytes."""

import re
from codecs import BOM_UTF8, utf_8_decode
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from collab.errors import Problem
from collab.format.agents_table import AgentsTable
from collab.format.flattened_front_matter import FLATTENED, FLATTENED_STARTS
from collab.format.formatter_comments import cut_closing
from collab.format.history import last_entry_end
from collab.format.ids import USUAL_ID_PATTERN, prefix_of
from collab.format.kinds import BY_PREFIX, SECTIONS, kind_for
from collab.format.project_history import ProjectHistory
from collab.format.record import HEADING, Block, Record
from collab.format.scanner import Scan, scan
from collab.format.settings import FrontMatter, is_flattened
from collab.format.values import word
from collab.text.markdown import FRONT_MATTER

MAX_LEDGER_BYTES = 64 * 1024 * 1024

_FRONT_MATTER = re.compile(FRONT_MATTER.encode())
_LEAD = re.compile(rb"(?:%s)?(?:[ \t]*\r?\n)*" % BOM_UTF8)
_BLANK = re.compile(rb"(?:%s)?\s*+" % BOM_UTF8)
_GAP = re.compile(rb"[\r\n]*")
_USUAL_HEADING = re.compile(rb"### (%s) \xc2\xb7 " % USUAL_ID_PATTERN.encode())
_CHECKLIST_TASK = (
    rb"(?m)^ ?[-*+][ \t]+\[[ xX]?\][ \t]+\S[^\r\n]*(?:(?:\r?\n)+(?: {2}|\t)[^\r\n]*)*|^ {0,3}(?:```|~~~|<!--)"
)
_PIECE = 32 * 1024
_SPACE, _LINE_FEED, _END_OF_COMMENT = b" \n>"
_OWN_HISTORY = rb"\n\*\*History\*\*\s+[-*+] [^\n]{10,140} created \([a-z2-7]{8}\)"
_OUR_SECTIONS = frozenset(name.lower() for name in SECTIONS)
_MOST_HEADINGS = 100
_NOT_PREFIXES = frozenset({"UTF", "ISO", "RFC", "SHA", "AES", "GPT", "HTTP", "CVE", "PEP", "COVID", "X"})


class Prose(Block):
    """Text that belongs to people."""


class ChecklistTask(Block):
    """A `- [ ] line` at the start or the end of `## Tasks`, with what is indented below it: a task with no ID yet."""


class Layout(NamedTuple):
    """`lead`, then each block followed by its gap, make the file. A gap holds line ends, and perhaps guards."""

    lead: bytes
    blocks: list[Block]
    gaps: list[bytes]

    def to_bytes(self) -> bytes:
        pieces = [self.lead] * (2 * len(self.blocks) + 1)
        pieces[1::2] = [block.raw for block in self.blocks]
        pieces[2::2] = self.gaps
        return b"".join(pieces)


class Document:
    """Parsed bytes. Any bytes parse: what cannot be understood is kept, and named in `damage`."""

    def __init__(self, data: bytes, layout: Layout, front: FrontMatter, found: Scan) -> None:
        self.data = data
        self.layout = layout
        self.front = front
        self.scan = found

    @property
    def damage(self) -> list[Problem]:
        """Problems of unknown extent. While there are any, nothing may be written."""
        return self.scan.damage

    @cached_property
    def newline(self) -> bytes:
        end = self.data.find(b"\n")
        return b"\r\n" if self.data[end - 1 : end] == b"\r" else b"\n"

    def numbered(self) -> Iterator[tuple[int, Block]]:
        """Each block with the number of its first line."""
        line = 1 + self.layout.lead.count(b"\n")
        for block, gap in zip(self.layout.blocks, self.layout.gaps, strict=True):
            yield line, block
            line += block.raw.count(b"\n") + gap.count(b"\n")


def parse(data: bytes, earlier: Document | None = None) -> Document:
    """Read a ledger's bytes, reusing the records of an `earlier` version whose bytes have not changed."""
    if problem := _unreadable(data):
        return Document(data, Layout(data, [], []), FrontMatter(b""), Scan([], [problem], [], None))
    lead = next(_LEAD.finditer(data))[0]
    text = data[len(lead) :]
    flattened = re.match(FLATTENED, text) if text.startswith(FLATTENED_STARTS) else None
    matter = flattened if flattened and is_flattened(flattened[0]) else _FRONT_MATTER.match(text)
    front = FrontMatter(matter[0] if matter else b"")
    if earlier and earlier.front.raw == front.raw:
        front = earlier.front
    found = scan(text, len(front.raw))
    above = lead.count(b"\n")
    damage = [Problem(above + 1 + fault.line, *fault[1:]) for fault in front.faults]
    if not matter and re.match(rb"---\s*\n[\w -]+:", text):
        damage.append(Problem(above + 1, "bad-front-matter", "the front matter is never closed", "end it with ---"))
    damage += [problem._replace(line=above + problem.line) for problem in found.damage]

    reader = _Reader(front, earlier)
    body = next(_GAP.finditer(text, len(front.raw))).end() if matter else 0
    if matter:
        reader.add(front, text[len(front.raw) : body])
    reader.read(text, body, found.starts)
    return Document(data, Layout(lead, reader.blocks, reader.gaps), front, found._replace(starts=[], damage=damage))


def section_of(block: Block) -> str | None:
    """The name, in lower case, of the section that the block begins; empty for a top heading."""
    if isinstance(block, Record) or not (found := re.match(rb" {0,3}(##?)(?=[ \t\xc2])([^\n]*)", block.raw)):
        return None
    return word(re.sub(r"^\W+|(?<=\w)\W++$", "", found[2].decode())) if found[1] == b"##" else ""


def is_empty_section(block: Block) -> bool:
    return block.raw.startswith(b"## ") and b"\n" not in block.raw


def first_box(text: bytes, start: int = 0) -> int | None:
    """Where the first `- [ ] line` from `start` on begins, unless a fence or a comment comes before it."""
    found = re.compile(_CHECKLIST_TASK).search(text, start)
    return found.start() if found and b"]" in found[0] else None


def first_box_below_history(record: Record) -> int | None:
    if b"[" not in record.raw:
        return None
    name, span = next(reversed(record.spans.items()))
    return first_box(record.raw, last_entry_end(record.raw, span.start, span.end)) if name == "history" else None


def _unreadable(data: bytes) -> Problem | None:
    if len(data) > MAX_LEDGER_BYTES:
        return Problem(1, "too-large", "the ledger is larger than 64 MB", "move finished work to another file")
    if (offset := _first_undecodable(data)) is not None:
        line = data.count(b"\n", 0, offset) + 1
        return Problem(line, "not-utf8", "the file is not UTF-8", "save it with the encoding UTF-8")
    if _BLANK.fullmatch(data):
        return Problem(1, "empty-file", "the file is empty", "run `collab restore`, or `collab init --force`")
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        return Problem(line, "not-utf8", "the file holds NUL bytes", "save it with the encoding UTF-8")
    if b"\r" in data and (lone := re.search(rb"\r(?!\n)[-#*+]", data)):
        line = data.count(b"\n", 0, lone.start()) + 1
        return Problem(line, "bad-line-ends", "lines end in a lone carriage return", "save it with LF or CRLF")
    if b"\x1b" in data and (coloured := re.search(rb"\n\x1b\[[0-9;]*m##", data)):
        line = data.count(b"\n", 0, coloured.end()) + 1
        return Problem(line, "colour-codes", "a terminal's colour codes hide this heading", "remove them")
    return None


def _first_undecodable(data: bytes) -> int | None:
    """In pieces: one emoji makes the whole text take four times the file's size, and most of a parse's memory."""
    at = 0
    while at < len(data):
        try:
            at += utf_8_decode(data[at : at + _PIECE], "strict", at + _PIECE >= len(data))[1]
        except UnicodeDecodeError as error:
            return at + error.start
    return None


class _Reader:
    """Sorts the stretches between headings into records, our sections and prose."""

    def __init__(self, front: FrontMatter, earlier: Document | None) -> None:
        self.blocks: list[Block] = []
        self.gaps: list[bytes] = []
        self._known = {block.raw: block for block in earlier.layout.blocks} if earlier else {}
        self._prefixes = {*BY_PREFIX, front.settings.prefix}
        self._unsure: list[tuple[int, str]] = []
        self._sections = [(0, "")]

    def add(self, block: Block, gap: bytes) -> None:
        self.blocks.append(block)
        self.gaps.append(gap)

    def read(self, text: bytes, start: int, headings: list[int]) -> None:
        section, blocks, gaps, known = "", self.blocks, self.gaps, self._known
        edges = headings if headings[:1] == [start] or start == len(text) else [start, *headings]
        kinds: dict[bytes, type[Record]] = {}  # For the known prefixes that were met in this section.
        for begin, end in zip(edges, [*edges[1:], len(text)], strict=False):
            ends_in_text = end - begin > 2 and _SPACE < text[end - 3] != _END_OF_COMMENT
            if ends_in_text and text[end - 2] == text[end - 1] == _LINE_FEED:
                raw, gap = text[begin : end - 2], b"\n\n"
            else:
                above, _, below = cut_closing(text[begin:end])
                raw = text[begin:end].rstrip(b"\r\n") if below else above.rstrip(b"\r\n")
                gap = text[begin + len(raw) : end]
            if usual := _USUAL_HEADING.match(raw):
                kind = kinds.get(usual[2])
                if not kind and (prefix := usual[2].decode()) in self._prefixes:
                    kind = kinds[usual[2]] = kind_for(prefix, section)
                if kind:
                    record = known.get(raw) if known else None
                    if type(record) is not kind:
                        id = usual[1].decode()
                        record = kind(raw, id, id)
                    blocks.append(record)
                    gaps.append(gap)
                    continue
            if raw.lstrip(b" ").startswith(b"###"):
                self._add_heading(raw, gap, section)
                if type(blocks[-1]) is Prose and (home := self._rejoin()) is not None:
                    section, kinds = home, {}
                continue
            named = section_of(Prose(raw))
            section, kinds = section if named is None else named, {}
            self._sections.append((len(blocks), section))
            if named == "tasks":
                self._add_checklist_tasks(raw, gap)
            else:
                shape = AgentsTable if named == "agents" else ProjectHistory if named == "history" else Prose
                block = known.get(raw)
                self.add(block if type(block) is shape else shape(raw), gap)
                if shape is Prose and (home := self._rejoin()) is not None:
                    section = home
        # Whether a prefix is known depends on the whole file.
        for place, section in self._unsure:
            blocks[place] = self._record(blocks[place].raw, section) or blocks[place]
        ends = [*(place for place, _ in self._sections[1:]), len(blocks)]
        for (_, section), end in reversed(list(zip(self._sections, ends, strict=True))):
            if section == "tasks":
                self._cut_boxes_off(end - 1)

    def _cut_boxes_off(self, place: int) -> None:
        """Boxes that are typed at the end of Tasks follow the last task's history, but are tasks of their own."""
        record = self.blocks[place]
        if not isinstance(record, Record) or (at := first_box_below_history(record)) is None:
            return
        gap, later = self.gaps[place], (self.blocks[place + 1 :], self.gaps[place + 1 :])
        del self.blocks[place:], self.gaps[place:]
        raw = record.raw[:at].rstrip(b"\r\n")
        known = self._known.get(raw)
        self.add(known if type(known) is type(record) else record.reread(raw), record.raw[len(raw) : at])
        self._add_checklist_tasks(record.raw[at:], gap)
        self.blocks += later[0]
        self.gaps += later[1]

    def _add_heading(self, raw: bytes, gap: bytes, section: str) -> None:
        record = self._record(raw, section)
        if record and record.id:
            self._prefixes.add(prefix_of(record.key))
        else:
            self._unsure.append((len(self.blocks), section))
        self.add(record if record and record.id else Prose(raw), gap)

    def _rejoin(self) -> str | None:
        """If the last block has the history of the record above, a person typed headings into its description.

        They are then part of that record again, and the section that it stands in is returned.
        """
        blocks = self.blocks
        raw = blocks[-1].raw
        has_history = b"**History**" in raw and re.search(_OWN_HISTORY, raw)
        if not has_history or kind_for("", "")(raw, "").has_fields:
            return None
        start = len(blocks) - 1
        while start > 0 and type(blocks[start]) is Prose and len(blocks) - start <= _MOST_HEADINGS:
            if section_of(blocks[start]) in _OUR_SECTIONS:
                return None
            start -= 1
        record = blocks[start]
        if not isinstance(record, Record) or "history" in record.spans:
            return None
        whole = Layout(b"", blocks[start:], [*self.gaps[start:-1], b""]).to_bytes()
        blocks[start:], self.gaps[start:] = [record.reread(whole)], self.gaps[-1:]
        while self._unsure and self._unsure[-1][0] > start:
            self._unsure.pop()
        while self._sections[-1][0] > start:
            self._sections.pop()
        return self._sections[-1][1]

    def _record(self, raw: bytes, section: str) -> Record | None:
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
            plausible = separator or (prefix.isupper() and prefix not in _NOT_PREFIXES) or record.written_uid
            if record.has_fields and plausible:
                return record
        unnamed = kind_for("", section)(raw, "")
        return unnamed if unnamed.has_fields and unnamed.title else None

    def _add_checklist_tasks(self, raw: bytes, gap: bytes) -> None:
        above, closing, below = cut_closing(raw)
        if above and below:  # Typed at the very end of the file.
            self._add_boxes(above, closing)
        self._add_boxes(below if above and below else raw, gap)

    def _add_boxes(self, raw: bytes, gap: bytes) -> None:
        pieces: list[tuple[type[Block], int]] = [(Prose, 0)]
        candidates = re.finditer(_CHECKLIST_TASK, raw) if b"]" in raw else ()
        for found in candidates:
            if b"]" not in found[0]:
                break  # From a fence or a comment on, boxes may be examples.
            pieces.append((ChecklistTask, found.start()))
            if rest := re.compile(rb"\n(?=[^\r\n])").search(raw, found.end()):
                pieces.append((Prose, rest.end()))
        for (shape, begin), (_, end) in zip(pieces, [*pieces[1:], (Prose, len(raw))], strict=True):
            if piece := raw[begin:end].rstrip(b"\r\n"):
                self.add(shape(piece), raw[begin + len(piece) : end])
        self.gaps[-1] += gap
