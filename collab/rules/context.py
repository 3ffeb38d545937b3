"""`Context`, which every operation receives, and `Outcome`, which most of them return."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, cast

from collab.errors import Invalid, Refused
from collab.format.event_forms import StatusEvent
from collab.format.events import Created
from collab.format.history import SYSTEM, Entry
from collab.format.ids import check_id, key_of, uid_from
from collab.format.kinds import Task
from collab.format.record import CLAIM_FIELDS, Record
from collab.format.rewrite import compose, rewrite
from collab.format.text import clean
from collab.format.values import write_time
from collab.model import indexes
from collab.model.draft import Draft
from collab.model.environment import Environment
from collab.model.ledger import Ledger
from collab.model.run_failures import ProgramOutput
from collab.rules.roles import Actor, Caller, actor_for, actor_named

E = TypeVar("E", bound=Entry)
R = TypeVar("R", bound=Record)
if TYPE_CHECKING:
    import typing_extensions

    # Before Python 3.13, a TypeVar can have a default only for type checkers.
    About = typing_extensions.TypeVar("About", bound=Record | None, default=Record | None, covariant=True)

    class _HasRecord(typing_extensions.Protocol[About]):
        """The part of an Outcome from which mypy infers the type of `records`."""

        @property
        def record(self) -> About: ...
        @property
        def concerned(self) -> tuple[Record, ...]: ...

else:
    About = TypeVar("About", covariant=True)

MAX_RECORDS_PER_CALL = 20_000
RETRY_WINDOW = timedelta(seconds=60)
GRACE_PERIOD = timedelta(seconds=600)
"""How long an agent may be absent, as after its server has died, before others stop waiting for it."""


class Outcome(NamedTuple, Generic[About]):
    """What a call did, in words that every front end shows.

    The parameter is the type of `record`: `Outcome[Task]` always has a task, and `Outcome[Task | None]` may have none.
    """

    ledger: Ledger
    summary: str
    concerned: tuple[Record, ...] = ()
    """The records that the call was about. Use `record` or `records`, which have a more exact type."""
    notes: tuple[str, ...] = ()
    freed: tuple[Task, ...] = ()
    """The tasks that became ready."""
    work: str = ""
    """What the caller should now do with the record: build, review, test, answer, plan, check or read."""
    state: str = ""
    """Why `next` has nothing: finished, waiting, needs_person or stuck."""
    output: Sequence[ProgramOutput] = ()
    """The end of the program output from the last time that this work failed under `collab run`."""

    @property
    def record(self) -> About:
        return cast(About, self.concerned[0] if self.concerned else None)

    @property
    def records(self: "_HasRecord[R | None]") -> tuple[R, ...]:
        return cast("tuple[R, ...]", self.concerned)


class Context:
    """A draft of the ledger, who is acting, and the time."""

    def __init__(self, ledger: Draft, caller: Caller, now: datetime, env: Environment) -> None:
        self.ledger, self.caller = ledger, caller
        self.env = env._replace(server_exit=cache(env.server_exit))
        self.now = now.replace(microsecond=0)
        self.actor = actor_for(ledger, caller)
        self.upkeep_steps = 0
        """How many of the draft's steps came before the caller's own operation. An undo keeps those."""
        self.replaced: dict[str, set[str]] = {}
        """For each record's key, the names of the values that the caller overwrites rather than adds to."""
        self.deleted: set[str] = set()
        """The keys of the records that the caller deletes, as opposed to archives or renumbers."""
        self.seen: list[tuple[Record, Mapping[str, str]]] = []
        """The records that the caller says it has read, each with a receipt for the parts that it read."""
        self._numbers: dict[str, int] = {}

    def outcome(self, summary: str, *records: Record, notes: Sequence[str] = (), **more: Any) -> Outcome:
        return Outcome(self.ledger, summary, records, tuple(notes), **more)

    def entry(self, event: E, note: str = "", *, by: str = "") -> E:
        """Return the event as a history line, dated now and signed by `by` or else by the caller."""
        return event.signed(self.now, by or self.actor.name, clean(note or event.note, "the note"))

    def writable(self, id: str) -> Record:
        """Find a record in order to change it. Raises if it is missing, archived or broken."""
        record = self.ledger.find(id)
        if record.key not in self.ledger.records:
            raise Refused("archived", f"{record.id} is in the archive", "`reopen` brings a task back")
        self.ledger.check_not_broken(record)
        return record

    def writable_as(self, kind: type[R], id: str) -> R:
        return self.ledger.find_as(kind, self.writable(id).key)

    def change(self, record: R, values: Mapping[str, Any], *log: Entry) -> R:
        """Change a record's values and add `log` to its history. Use `set_status` to change its status."""
        if "status" in values:
            raise ValueError("only `set_status` changes a status")
        return self._rewrite(record, values, *log)

    def _rewrite(self, record: R, values: Mapping[str, Any], *log: Entry) -> R:
        """Write the values and history lines. A record that was typed by hand also gets its status and uid."""
        self.ledger.check_not_broken(record)
        if log and not record.written_uid:
            log = (self.entry(Created(uid=record.uid), by=SYSTEM), *log)
        return self.ledger.put(rewrite(record, {"status": record.status, **values}, log))

    def set_status(self, record: R, to: str, values: Mapping[str, Any], *log: Entry) -> R:
        """Give a record of any kind the status `to`, and other `values`. Every change of status comes here.

        Raises Refused unless the record's lifecycle allows the change. The claim on the record ends, unless `values`
        has a new one. This does not check the caller's permission: for a task, `transitions.move` does.
        """
        self.ledger.check_not_broken(record)
        lifecycle, to = record.lifecycle, record.table.by_name["status"].accept(to)
        if not lifecycle.allows(record.status, to):
            others = ", ".join(lifecycle.by_name[record.status].leads_to)
            hint = f"it can become {others}" if others else "its status is final"
            raise Refused("bad-transition", f"{record.id} is {record.status}, and cannot become {to}", hint)
        if log and not any(isinstance(entry, StatusEvent) for entry in log):
            raise TypeError(f"{type(log[-1]).__name__} goes with a change of status, so it must be a StatusEvent")
        unclaimed = dict.fromkeys(CLAIM_FIELDS) if record.status in lifecycle.holdable else {}
        return self._rewrite(record, {**unclaimed, **values, "status": to}, *log)

    def create(self, kind: type[R], values: Mapping[str, Any], id: str | None = None, note: str = "") -> R:
        """Add a record. `id` must come from `new_id` or `unused_id`."""
        created = self.entry(Created(uid=uid_from(int.from_bytes(os.urandom(5)))), note)
        return self.ledger.put(compose(kind, id or self.new_id(kind), values, [created]))

    def new_id(self, kind: type[Record]) -> str:
        """Return the next free ID for this kind of record. An ID that was ever used is never given out again."""
        prefix = self.ledger.settings.prefix if kind is Task else kind.prefix
        in_file = indexes.highest_numbers(self.ledger).get(prefix, 0)
        elsewhere = self._highest_elsewhere.get(prefix, 0)
        number = max(in_file, elsewhere, self._numbers.get(prefix, 0)) + 1
        self._numbers[prefix] = number
        return f"{prefix}-{number:03}"

    def unused_id(self, id: str) -> str:
        """Check that an ID which the caller chose was never used, and stop `new_id` from giving it out."""
        key = key_of(id := check_id(id))
        if self.ledger.get(key) or key in self.ledger.tombstones:
            raise Invalid("id-taken", f"the ID {id} has been used", "leave the ID out to get a new one")
        self._numbers = indexes.highest_by_prefix([key], self._numbers)
        return id

    @cached_property
    def _highest_elsewhere(self) -> dict[str, int]:
        """The highest number for each prefix among deleted, hidden, incoming and archived records."""
        archive = self.ledger.archive()
        hidden = (key_of(id) for _, id in self.ledger.document.scan.hidden)
        keys = (*self.ledger.tombstones, *hidden, *self.env.incoming_keys(), *(archive.records if archive else ()))
        return indexes.highest_by_prefix(keys)

    def repeats(self, record: Record, *events: type[Entry], note: str | None = None) -> bool:
        """Whether this call is a retry: the caller's last line in the record is recent, and one of these events."""
        return self.is_retry(self._callers_last_entry(record), *events, note=note)

    def is_retry(self, earlier: Entry | None, *events: type[Entry], note: str | None = None) -> bool:
        """Whether the caller wrote `earlier` within the retry window, as one of these events and with this note."""
        return bool(
            isinstance(earlier, events)
            and earlier.by == self.actor.name
            and abs(self.now - earlier.at) <= RETRY_WINDOW
            and (note is None or earlier.note == clean(note, "the note"))
        )

    def has_just_said(self, record: Record, note: str, *events: type[Entry]) -> bool:
        """Whether the caller's last line in the record is recent and has this note, with one of `events` if given.

        Once somebody else has written a note, the same words may be a reply to that, such as a second "yes".
        """
        return self.is_retry(self.last_word(record.history), *(events or (Entry,)), note=note)

    def last_word(self, history: Sequence[Entry]) -> Entry | None:
        """Return the caller's last line, or a later note by anybody else but Collab."""
        lines = (entry for entry in reversed(history) if entry.by != SYSTEM or entry.by == self.actor.name)
        return next((entry for entry in lines if entry.by == self.actor.name or entry.note), None)

    def _callers_last_entry(self, record: Record) -> Entry | None:
        return next((entry for entry in reversed(record.history) if entry.by == self.actor.name), None)

    def just_changed(self, records: Iterable[R]) -> list[R]:
        """Return the records that changed within the retry window, the latest first. No history is parsed."""
        earliest = write_time(self.now - RETRY_WINDOW).encode()
        return sorted((each for each in records if each.last_stamp >= earliest), key=lambda each: each.last_stamp)[::-1]

    def named(self, name: str) -> Actor:
        """Return the actor with this name. An unlisted name counts as a person only in that person's own call."""
        return self.actor if name == self.actor.name else actor_named(self.ledger, name)

    def require_person(self, what: str) -> None:
        if not self.actor.is_person:
            raise Refused(
                "person-only", f"only a person can {what}, and {self.actor.name} is a bot", "ask one, with `ask`"
            )

    def is_gone(self, name: str) -> bool:
        """Whether an agent is marked offline, or its server died and it has not come back in time."""
        if name == self.actor.name:
            return False
        agent, server_exit = self.ledger.agents.get(name), self.env.server_exit(name)
        return bool(
            (agent and agent.status == "offline") or (server_exit and server_exit.at + GRACE_PERIOD <= self.now)
        )

    @cached_property
    def bots(self) -> list[Actor]:
        """The listed bots that are not gone."""
        listed = (agent.name for agent in self.ledger.agents.values() if agent.type == "bot")
        return [actor_named(self.ledger, name) for name in listed if not self.is_gone(name)]

    def team_takes(self, work: str) -> bool:
        """Whether any listed bot that is not gone takes this kind of work."""
        return any(work in bot.takes for bot in self.bots)
