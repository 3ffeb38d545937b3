"""One record: its bytes, and the values that they hold."""

import re
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast, overload

from collab.format.body import Criterion, Part, Span, find_parts, read_criteria, read_text
from collab.format.events import Created
from collab.format.fields import Field, FieldLine, FieldTable, PlacedField, add_to_cache
from collab.format.frozen import Frozen
from collab.format.history import BULLET, Entry, read_entries, read_entry
from collab.format.ids import ID_PATTERN, derived_uid, key_of
from collab.format.statuses import HasStatus, Lifecycle
from collab.format.text import unescape
from collab.format.values import Lease, word, write_time

E = TypeVar("E", bound=Entry)

HEADING = rf"(?P<hashes> *###\s+)(?:[*`~\[]*(?P<id>{ID_PATTERN})[*`~\]]*(?P<separator>\s*[·:•—]\s*|\s+[-–|]\s+|\s+|$))?"

CLAIM_FIELDS = ("claimed_by", "lease", "claimed_in")

# The field lines as Collab writes them, up to a line that cannot be a field. The `depends on` line is captured
# separately: it differs from record to record, and would defeat the cache of the other lines.
_USUAL_FIELDS = re.compile(
    rb"(?!### ~~)[^\n]*+\n\r?\n((?:- (?!depends on)[^\n]*+\n)++)"
    rb"(?:- depends on: (%(id)s(?:, %(id)s)*+)\r?\n|)((?:- [^\n]*+\n)*+)"
    rb"\r?\n(?:[A-Za-z][^\n:\xef]{60}|[^\s:\xef][^\n:\xef]*+(?:\n|\Z))"
    % {b"id": rb"[A-Za-z]{1,32}+-[A-Za-z0-9]{1,64}+"}
)
_CREATED_UID = rb"(?i) created[ \t]+\(([a-z2-7]{8})\)"
_USUAL_CREATED = re.compile(rb"\n\*\*History\*\*\s+- [0-9-]{10}T[0-9:]{8}Z @[\w.-]+ created \(([a-z2-7]{8})\)")
_FENCE_OR_COMMENT = re.compile(rb"\n {0,3}(?:```|~~~|<!--)")
_STRAY_STATUS = rb"(?i)\n *(?:[-*+] +)?\W{0,2}status\W{0,2}:"
_FIRST_STAMP = re.compile(rb"\n\*\*History\*\*\s+[-*+] +([0-9-]{10}T[0-9:]{8}Z) @")
_STAMPS = rb"\n(?:[-*+] ([0-9-]{10}T[0-9:]{8}Z) @|[ \t]{0,4}[-*+][ \t]+[0-9]{4}-)"
"""Matches each dated list item. The group is its time, or empty if that is not in Collab's own format."""
_CLOSING_HASHES = r"\s#+\Z"


class Block:
    """A stretch of the file, without the line end and empty lines that follow it. It is never modified."""

    def __init__(self, raw: bytes) -> None:
        self.raw = raw

    @property
    def as_typed(self) -> str:
        """The whole text, with its Markdown."""
        return self.raw.decode()

    @property
    def first_line(self) -> str:
        return self.raw.partition(b"\n")[0].decode().rstrip("\r")

    @property
    def words(self) -> list[bytes]:
        """The text split at blank space, for comparing blocks whatever their spacing."""
        return self.raw.split()

    def has_same_text(self, other: "Block") -> bool:
        return self.raw == other.raw

    def has_same_lines(self, other: "Block") -> bool:
        """Whether the two differ in their line ends at most."""
        return self.raw.replace(b"\r", b"") == other.raw.replace(b"\r", b"")


class Fault(NamedTuple):
    """Something wrong inside a block. `line` counts from 0 at the first line of the block."""

    line: int
    code: str
    message: str
    hint: str


class _TextPart:
    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, record: "Record", owner: type) -> str:
        return read_text(record.raw, record.spans.get(self.name), record.table, record.labels)


def part(label: str, *aliases: str) -> str:
    """Declare a labelled part that holds text, in the body of a record class."""
    return cast(str, Part(label, aliases))


def status_field(lifecycle: Lifecycle) -> str:
    """Declare the status field, in the body of a record class."""
    return cast(str, lifecycle)


_CRITERIA = Part("Acceptance", ("acceptance criteria", "criteria"), "criteria")
_HISTORY = Part("History", (), "history")

_COMMON_ATTRIBUTES: dict[str, Any] = dict.fromkeys(("raw", "id", "key", "category", "finished", "holder"))
"""The attributes that every record has. Python reads them faster if they come in the same order in every object."""


class Record(Frozen, Block, HasStatus):
    """A heading with its fields, description, labelled parts and history.

    The subclasses in `kinds.py` declare the kinds of record. Fields are parsed at once, and the rest on first use.
    """

    kind: ClassVar[str]
    section: ClassVar[str]
    prefix: ClassVar[str]
    table: ClassVar[FieldTable] = FieldTable(())
    parts: ClassVar[dict[str, Part]] = {}
    labels: ClassVar[dict[str, Part]]
    lifecycle: ClassVar[Lifecycle]
    _values_by_field_text: ClassVar[dict[bytes, dict[str, Any] | None]]

    id: str
    key: str
    """The ID in the one spelling under which a ledger finds it."""
    finished: bool
    holder: str | None
    """The agent who holds the record. Unlike `claimed_by`, it is None if the status cannot have a claim."""
    status: str = ""
    claimed_by: str | None = None
    lease: Lease | None = None
    claimed_in: str | None = None
    faults: tuple[Fault, ...] = ()
    """The errors that make the record broken. A broken record is never offered or rewritten."""
    has_fields = False

    def __init_subclass__(cls) -> None:
        fields, parts = dict(cls.table.by_name), dict(cls.parts)
        for name, declared in list(vars(cls).items()):
            if name == "status" and isinstance(declared, Lifecycle):
                cls.lifecycle = declared
                declared = Field(name, declared.codec, declared.initial)
            if isinstance(declared, Field):
                fields[name] = declared._replace(name=name)
                setattr(cls, name, declared.default)
            elif isinstance(declared, Part):
                parts[name] = declared._replace(name=name)
                setattr(cls, name, _TextPart(name))
        # The status comes first and the claim last, whichever class declared them.
        order = sorted(fields.values(), key=lambda each: (each.name != "status", each.name in CLAIM_FIELDS))
        cls.table, cls.parts, cls._values_by_field_text = FieldTable(order), parts, {}
        cls.labels = {
            word(label): each
            for each in (*parts.values(), _CRITERIA, _HISTORY)
            for label in (each.label, *each.aliases)
        }

    def __init__(self, raw: bytes, id: str, key: str = "") -> None:
        """`id` is the ID that the heading starts with; it is empty for a record that has none yet."""
        usual = self._usual_values(raw)
        values = usual or dict(_COMMON_ATTRIBUTES)
        values["raw"], values["id"], values["key"] = raw, id, key or key_of(id)
        object.__setattr__(self, "__dict__", values)
        if not usual:
            self._read_all_fields(values)
            self._check_if_struck_out(values)
            values |= self._status_attributes(values)

    def _usual_values(self, raw: bytes) -> dict[str, Any] | None:
        """Return the attributes of a record that is as Collab writes it, or else None. This is the fast path."""
        if not (found := _USUAL_FIELDS.match(raw)):
            return None
        above, listed, below = found.groups()
        field_text = above + below
        # Most records have exactly the same field lines as many others.
        known = self._values_by_field_text.get(field_text) or add_to_cache(
            self._values_by_field_text, field_text, self._read_field_text(field_text)
        )
        if not known:
            return None
        values = known.copy()
        if listed:
            if "depends_on" in values or "depends_on" not in self.table.by_name:
                return None
            text = listed.decode()
            values["depends_on"] = tuple(dict.fromkeys(text.split(", "))) if "," in text else (text,)
        return values

    def _read_field_text(self, field_text: bytes) -> dict[str, Any] | None:
        stated = self.table.read_simple_lines(field_text)
        return stated and _COMMON_ATTRIBUTES | stated | self._status_attributes(stated) | {"has_fields": True}

    def _status_attributes(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return the attributes that follow from the status."""
        lifecycle = self.lifecycle
        status = values.get("status", lifecycle.initial)
        return {
            "category": lifecycle.categories[status],
            "finished": status in lifecycle.finished and not values.get("faults"),
            "holder": values.get("claimed_by") if status in lifecycle.holdable else None,
        }

    def _check_if_struck_out(self, values: dict[str, Any]) -> None:
        finished = self.lifecycle.finished
        if self.raw.startswith(b"### ~~") and self.status not in finished:
            message = f"it is struck out, but its status is {self.status}"
            values["faults"] = (
                *self.faults,
                Fault(0, "struck-out", message, f"set the status to {' or '.join(finished)}"),
            )

    def _read_all_fields(self, values: dict[str, Any]) -> None:
        stated = []
        bad_or_repeated = []
        for line, _, item in self.table.read(self.raw.split(b"\n")):
            known = item.field
            if known is None:
                continue
            values["has_fields"] = True
            if item.expected or known.name in stated:
                bad_or_repeated.append((line, known, item))
            else:
                values[known.name] = item.value
                stated.append(known.name)
        if bad_or_repeated:
            self._read_bad_or_repeated_fields(values, bad_or_repeated)
        if "status" not in stated and not self.faults:
            self._check_for_stray_status(values)

    def _read_bad_or_repeated_fields(self, values: dict[str, Any], lines: list[tuple[int, Field, FieldLine]]) -> None:
        """Record a fault for each unreadable value. A repeated field extends a list, and otherwise must agree."""
        faults: list[Fault] = []
        further: dict[str, list[Any]] = {}
        for line, known, item in lines:
            if item.expected:
                message, hint = f"{known.key} cannot be {item.text[:60]!r}", f"write {item.expected}"
                if not known.lenient:
                    faults.append(Fault(line, f"bad-{known.name.replace('_', '-')}", message, hint))
            elif known.codec.many:
                further.setdefault(known.name, []).extend(item.value)
            elif getattr(self, known.name) != item.value:
                faults.append(Fault(line, "repeated-field", f"{known.key} has two values", "keep one line"))
        values["faults"] = tuple(faults)
        for name, items in further.items():
            values[name] = tuple(dict.fromkeys([*getattr(self, name), *items]))

    def _check_for_stray_status(self, values: dict[str, Any]) -> None:
        # If the status were overlooked, the record would count as new, and finished work could be handed out.
        if stray := re.search(_STRAY_STATUS, self.raw):
            line = self.raw.count(b"\n", 0, stray.end())
            hint = "put the fields right under the heading, and other text after them"
            fault = Fault(line, "misplaced-field", "there is text between the heading and the status", hint)
            values["faults"] = (*self.faults, fault)
            values["has_fields"] = True

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} {self.status} {self.title!r}>"

    def reread(self, raw: bytes, id: str | None = None) -> Self:
        """Return a record of the same kind, parsed from other bytes."""
        return type(self)(raw, self.id if id is None else id)

    def unparsed(self) -> Self:
        """Return a copy that has parsed only its fields. Whatever it parses later is freed with the copy."""
        return self.reread(self.raw)

    @property
    def heading(self) -> tuple[str, str]:
        """The first line, split where the title begins."""
        line = self.first_line
        found = re.match(HEADING, line)
        if not found:
            return "", line
        cut = found.end() if self.id else found.end("hashes")
        return line[:cut], line[cut:]

    @property
    def title(self) -> str:
        end = self.raw.find(b"\n")
        start, _, typed = self.raw[: end if end > 0 else None].decode().partition(" · ")
        typed = (typed if start == f"### {self.id}" and self.id else self.heading[1]).strip()
        return unescape(re.sub(_CLOSING_HASHES, "", typed).strip() if typed.endswith("#") else typed)

    @property
    def field_lines(self) -> list[PlacedField]:
        return self.table.read(self.raw.split(b"\n"))

    @property
    def fields(self) -> dict[str, str]:
        """The custom fields, which are those that Collab does not know, by their keys as typed."""
        unknown: dict[str, list[str]] = {}
        for _, _, item in self.field_lines:
            if item.field is None:
                unknown.setdefault(item.key, []).append(item.value)
        return {key: ", ".join(texts) for key, texts in unknown.items()}

    @cached_property
    def spans(self) -> dict[str, Span]:
        """The offsets of the description and of each labelled part, in file order."""
        lines = self.raw.split(b"\n")
        found = self.table.read(lines)
        fields_end = found[-1][1] if found else 1
        head = b"\n".join(lines[:fields_end]).removesuffix(b"\r")
        return find_parts(self.raw, len(head), self.labels)

    @property
    def description(self) -> str:
        return read_text(self.raw, self.spans["description"], self.table, self.labels)

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        return tuple(box.criterion for box in read_criteria(self.raw, self.spans.get("criteria")))

    @cached_property
    def history(self) -> tuple[Entry, ...]:
        span = self.spans.get("history")
        return read_entries(self.raw, span.start, span.end) if span else ()

    @cached_property
    def created(self) -> Entry | None:
        """The first line of the history, read without the rest."""
        span = self.spans.get("history")
        first = span and BULLET.search(self.raw, span.start, span.end)
        return read_entry(first[0]) if first else None

    @cached_property
    def age(self) -> bytes:
        """A sort key, oldest first: the time of the first history line as Collab writes it. Undated records sort last.

        It is usually found without parsing the history.
        """
        if found := _FIRST_STAMP.search(self.raw):
            return found[1]
        return write_time(self.history[0].at).encode() if re.search(_STAMPS, self.raw) and self.history else b"~"

    @cached_property
    def last_stamp(self) -> bytes:
        """The time of the latest history line, as text, or empty. It is usually found without parsing the history."""
        label = self.raw.rfind(b"\n**History**")
        stamps: list[bytes] = re.compile(_STAMPS).findall(self.raw, max(label, 0))
        if not stamps or (label >= 0 and b"" not in stamps):
            return max(stamps, default=b"")
        return write_time(updated).encode() if (updated := self.updated) else b""

    @property
    def updated(self) -> datetime | None:
        return max((entry.at for entry in self.history), default=None)

    @property
    def written_uid(self) -> str | None:
        """The uid in the record's `created` line, or None.

        A merge asks this of every record, so a record that is as Collab writes it is not parsed into parts.
        """
        raw = self.raw
        at = raw.find(b" created (")
        usual = _USUAL_CREATED.match(raw, raw.rfind(b"\n**History**", 0, at)) if at > 0 else None
        if usual and not _FENCE_OR_COMMENT.search(raw, 0, at):
            return usual[1].decode()
        return self._find_written_uid()

    def _find_written_uid(self) -> str | None:
        span = self.spans.get("history")
        if span is None:
            return None
        for found in re.compile(_CREATED_UID).finditer(self.raw, span.start, span.end):
            entry = read_entry(self.raw[self.raw.rfind(b"\n", 0, found.start()) + 1 : found.end()])
            if isinstance(entry, Created):
                return found[1].decode().lower()
        return None

    @cached_property
    def uid(self) -> str:
        """The record's identity across clones: from its `created` line, else derived from its text."""
        return self.written_uid or derived_uid(f"{self.key} {self.title}")

    @overload
    def last(self, event: type[E], /) -> E | None: ...
    @overload
    def last(self, *events: type[Entry] | str) -> Entry | None: ...
    def last(self, *events: Any) -> Entry | None:
        """Return the latest history line that is one of these events, each given by its class or by its action."""
        return next(
            (entry for entry in reversed(self.history) if type(entry) in events or entry.action in events), None
        )

    def values(self) -> dict[str, Any]:
        """Return everything but the ID and the history, in the shape that `rewrite` takes."""
        names = ("title", *self.table.by_name, "fields", "description", *self.parts, "criteria")
        return {name: getattr(self, name) for name in names}
