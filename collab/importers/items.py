"""What every reader produces, whatever its source: a batch of items."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from collab.errors import Invalid
from collab.format.body import Criterion
from collab.format.event_forms import HistoryEvent, unsigned
from collab.format.events import Commented
from collab.format.history import Entry
from collab.format.kinds import Task
from collab.format.record import Record
from collab.importers.loose_values import as_text, label
from collab.model.ledger import Ledger

# A longer value reads badly on a `- key: value` line.
MAX_FIELD_LENGTH = 200
MAX_RECORDS = 200_000
MAX_AGENTS = 500


def check_count(name: str, records: int, agents: int = 0) -> None:
    """Refuse a source that is too large. Readers call it as soon as they can count."""
    if records > MAX_RECORDS or agents > MAX_AGENTS:
        message = f"{name} has more than {MAX_RECORDS:,} records or {MAX_AGENTS} agents"
        raise Invalid("too-large", message, "import it in parts")


class SourceEvent(NamedTuple):
    """One line of a history. `at` and `by` are empty where the source does not say."""

    at: datetime | None
    by: str
    action: str
    note: str = ""
    detail: str = ""

    @classmethod
    def of(cls, event: type[HistoryEvent], at: datetime | None, by: str, note: str = "") -> SourceEvent:
        """Make a line for one of Collab's own events."""
        return cls(at, by, event.word, note)

    def as_given(self) -> Entry:
        """Return the line as an unsigned Entry. The action becomes one word, and `commented` if it is empty."""
        action = "_".join(re.findall(r"\w+", self.action.lower()))[:40] or Commented.word
        return unsigned(action, self.note, self.detail)


class SourceAgent(NamedTuple):
    name: str
    type: str
    roles: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()


class Remark(NamedTuple):
    """Why a record was skipped, or what was fixed in it."""

    subject: str
    reason: str


@dataclass(eq=False, slots=True)
class SourceItem:
    """A record of the source. Values are as the source spells them; the ledger's codecs read them later.

    A link is the source's word for its target (an ID or a title), or the target itself.
    """

    where: str
    """Its place in the source, for messages."""
    kind: type[Record] = Task
    id: str = ""
    title: str = ""
    description: str = ""
    status: str = ""
    status_hints: list[str] = field(default_factory=list)
    """Other values that suggest a status, such as a board column, the surest first. A known status wins over them."""
    priority: str = ""
    tags: list[str] = field(default_factory=list)
    assignee: str = ""
    holder: str = ""
    depends_on: list[SourceItem | str] = field(default_factory=list)
    blocks: list[SourceItem | str] = field(default_factory=list)
    parent: SourceItem | str = ""
    criteria: list[Criterion] = field(default_factory=list)
    estimated_hours: str = ""
    actual_hours: str = ""
    due: str = ""
    created_at: datetime | None = None
    created_by: str = ""
    history: list[SourceEvent] = field(default_factory=list)
    values: dict[str, object] = field(default_factory=dict)
    """Further fields of the record's kind, under the ledger's names for them."""
    links: dict[str, list[SourceItem | str]] = field(default_factory=dict)
    fields: dict[str, str] = field(default_factory=dict)
    """The values for which the ledger has no field. They become custom fields."""
    fixes: list[str] = field(default_factory=list)
    uid: str = ""
    """Only a record of another ledger has one."""
    typed: Record | None = None
    """For a record of another ledger: the original, whose layout is kept."""

    @property
    def subject(self) -> str:
        """How the report names it."""
        return self.id or self.where

    def keep(self, name: str, value: object) -> None:
        """Keep a value that has no place of its own: as a custom field or, if long, in the description."""
        text, name = as_text(value), label(name)
        if name in self.fields and text:
            text = f"{self.fields.pop(name)}, {text}"
        if "\n" in text or len(text) > MAX_FIELD_LENGTH:
            self.add_section(name.capitalize(), text)
        elif text:
            self.fields[name] = text

    def add_section(self, heading: str, value: object) -> None:
        if text := as_text(value):
            self.description = f"{self.description}\n\n**{heading}**\n\n{text}".lstrip("\n")


@dataclass(slots=True)
class Batch:
    """All that one source holds."""

    items: list[SourceItem] = field(default_factory=list)
    skipped: list[Remark] = field(default_factory=list)
    agents: list[SourceAgent] = field(default_factory=list)
    log: list[SourceEvent] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """For the report: what was left out, apart from records."""
    derives_blocked: bool = False
    """The source says "blocked" of a task that only waits for others. The ledger works that out itself."""
    links_to_ledger: bool = False
    """The source was written for this ledger, so that its links may name the ledger's own tasks."""
    is_ledger: bool = False
    """The source is another ledger, whose records need no translation."""
    ledger: Ledger | None = None
    """That ledger's text, which has its prose and settings."""
