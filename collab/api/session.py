"""`Session`, which runs operations against a store on behalf of one caller."""

import copy
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, cast

from collab.api.identity import shell_caller
from collab.api.unread import Reader
from collab.errors import CollabError, Refused, Unavailable
from collab.format.history import Entry
from collab.format.record import Record
from collab.model.draft import Draft
from collab.model.environment import Environment
from collab.model.ledger import Ledger
from collab.model.run_failures import ProgramOutput
from collab.model.writes import UNDO
from collab.operations.upkeep import steps
from collab.rules import leases
from collab.rules.context import Context, Outcome
from collab.rules.leases import is_holder
from collab.rules.roles import Caller, actor_for
from collab.rules.unread import UNREAD
from collab.store.file_store import FileStore
from collab.store.files.reading import require_undamaged
from collab.store.integration_branch import unmerged_work
from collab.store.interface import Store, UndoNotes, WriteCall
from collab.store.local.name_locks import NameLocks, forget_exit
from collab.store.location import Location, locate
from collab.store.notices import location_notices
from collab.store.selection import StoreSelector

if TYPE_CHECKING:
    from collab.store.files.watcher import Watcher

T = TypeVar("T")

_MAX_WRITTEN_KEYS = 10


def _masks_secrets(ctx: Context, verb: str) -> bool:
    """Whether to mask secrets: in what agents write and in imports, but not in an undo, which adds no new text."""
    return verb != UNDO and (verb == "import" or ctx.caller.agent_shell or not ctx.actor.is_person)


def utc_now() -> datetime:
    return datetime.now(UTC)


class _Reply(NamedTuple):
    """A reply that a front end has yet to write: its size limit, and the records that it will show."""

    room: int
    records: list[Record]


class _Decision(NamedTuple):
    """What one run of a write's operation produced."""

    answer: Any
    notices: list[str]
    """What the caller must be told about secrets in its text."""
    held_keys: list[str]
    """The records that the write changed and that the caller holds."""


class Session:
    """A ledger, a caller and a clock. Threads can share one."""

    def __init__(
        self,
        file: str | os.PathLike[str] | None = None,
        agent: str | Caller | None = None,
        *,
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        """Open a ledger, with the same defaults as `Project`."""
        self._stores = StoreSelector(locate(file))
        self.clock = clock
        self._agent = agent
        self._name_locks: NameLocks | None = None
        self._reply: _Reply | None = None
        self._notices: Sequence[str] = ()
        """What the caller must hear about its own writes, with its next news."""
        self._written: Sequence[str] = ()
        """The keys of the first few records that the last write changed. `news` also reports on those."""

    @property
    def store(self) -> Store:
        return self._stores.current()

    @property
    def local_store(self) -> FileStore:
        """This clone's side of the store, which asks no remote."""
        return self._stores.local

    @property
    def location(self) -> Location:
        return self.store.location

    @property
    def path(self) -> Path:
        return self.location.path

    @cached_property
    def caller(self) -> Caller:
        return self._agent if isinstance(self._agent, Caller) else shell_caller(self._agent, self.path.parent)

    def acting_as(self, agent: str | Caller) -> Self:
        """Return this session as another caller. The two share the parsed ledger."""
        other = copy.copy(self)
        other._agent, other._name_locks, other._written = agent, None, ()
        other._notices = ()
        vars(other).pop("caller", None)
        return other

    def with_name_lock(self, name_locks: NameLocks, caller: Caller) -> Self:
        """Lock the caller's name for a server. If another server has it, use the next, such as `@claude-2`."""
        ledger = self.store.last_seen() or self.ledger()
        actor_for(ledger, caller)
        try:
            other = self.acting_as(caller._replace(name=name_locks.take(caller.name, ledger.agents)))
        except OSError:  # Where local state cannot be written, nothing can be claimed either.
            return self.acting_as(caller)
        other._name_locks = name_locks
        return other

    def transact(
        self, operation: Callable[[Context], T], verb: str, id: str = "", undo_notes: UndoNotes | None = None
    ) -> T:
        """Run an operation under the lock, and make its changes durable before returning. All or nothing.

        Every write of a caller passes through here. `verb` and `id` name it in the journal and among the refusals.
        """
        undo_notes = undo_notes or UndoNotes()
        reader = self._reader()

        def decide(draft: Draft, env: Environment) -> _Decision:
            return self._decide(Context(draft, self.caller, self.clock(), env), operation, verb, reader, undo_notes)

        try:
            self._note_caller_is_alive()
            decision = self.store.transact(decide, WriteCall(self.clock(), self.caller.name, verb, undo_notes))
        except CollabError as error:
            self.note_refusal(verb, id, error)
            if reader and error.code == UNREAD:
                reader.save_refusal()
            raise

        # The write is durable, so local state may now record what follows from it.
        if reader:
            reader.save()
        if self._name_locks:
            self._name_locks.note_claims(self.caller.name, decision.held_keys)
        self._notices = list(dict.fromkeys([*self._notices, *decision.notices]))
        return self._with_output(cast(T, decision.answer))

    def _decide(
        self, ctx: Context, operation: Callable[[Context], Any], verb: str, reader: Reader | None, undo_notes: UndoNotes
    ) -> _Decision:
        """Make all of a write's changes on the draft. The store calls this again if the ledger changes meanwhile."""
        from collab.model.secrets import SecretGuard

        draft = ctx.ledger

        # 1. Upkeep, such as ending expired leases. It is not part of the caller's change, so an undo keeps it.
        steps.prepare(ctx, renewing=not self.caller.passive)
        ctx.upkeep_steps = len(draft.steps)

        # 2. The caller's operation, with secrets kept out of its text.
        secrets = SecretGuard(draft, ctx.env.redactions(), masking=_masks_secrets(ctx, verb))
        answer = secrets.run(lambda: operation(ctx))
        undo_notes.upkeep = ctx.upkeep_steps  # Read only now, because bringing back archived records adds to it.

        # 3. Refuse the write if the caller must read something first.
        if reader:
            reader.guard(ctx, self._reply.room if self._reply else None)
        own_steps = draft.steps[ctx.upkeep_steps :]
        self._written = [step.record.key for step in own_steps[:_MAX_WRITTEN_KEYS]]

        # 4. What follows from the change, such as resolving a ticket whose task is done.
        notes = steps.apply_consequences(ctx)
        if notes and isinstance(answer, Outcome):
            answer = answer._replace(notes=(*answer.notes, *notes))

        changed = (step.record for step in draft.steps[ctx.upkeep_steps :])
        return _Decision(answer, secrets.notices(), [record.key for record in changed if is_holder(ctx, record)])

    def query(self, operation: Callable[[Context], T]) -> T:
        """Run an operation on the present version and keep none of its changes: a read, or a dry run.

        It takes no lock, unless a lease of the caller's is due for renewal.
        """
        self._note_caller_is_alive()
        ctx = self._context()
        if not self.caller.passive and leases.due_for_renewal(ctx):
            with suppress(Unavailable):
                self.transact(lambda _: None, "renew")
            ctx = self._context()
        steps.prepare(ctx, renewing=False)
        return self._with_output(operation(ctx))

    def output(self, record: Record | str, entry: Entry | None = None) -> list[ProgramOutput]:
        """The end of what an agent, git, `--prepare` or `--check` printed when this work failed under `collab run`.

        It covers the failures that the work has yet to get past, or with `entry` that one history line.
        It comes from this clone's logs. A question that the run asked has the output of its task.
        """
        from collab.store.local.run_logs import program_output

        ledger = self.ledger() if isinstance(record, str) else self.store.last_seen() or self.ledger()
        return program_output(self.location, ledger, ledger.find(record) if isinstance(record, str) else record, entry)

    def restore(self, *, force: bool = False) -> list[str]:
        """Write the file again if it is gone, or bring it up to date. Returns a line for each thing done.

        With `force` a damaged file is replaced too, and kept as a `.bak` file.
        """
        from collab.store.create_and_restore import restore_file

        if rescued := restore_file(self.location, force=force):
            return [rescued]
        before = self.store.read_file().to_bytes()
        self.update_file()
        updated = [f"Brought {self.path} up to date."] if self.store.read_file().to_bytes() != before else []
        return updated + self.store.take_announcements()

    def update_file(self) -> None:
        """Write the live ledger to the file, unless git is using the file."""
        self.local_store.change(lambda live: None)

    def take_checked_out(self) -> bool:
        """Let the checked-out branch's changes count before they are on main. False if nothing was new.

        Only a person can ask for that. For anybody else it does nothing.
        """
        from collab.store.intake.checked_out_branch import take_checked_out

        is_person = actor_for(self.ledger(), self.caller).is_person and not self.caller.agent_shell
        return is_person and self.local_store.change(take_checked_out)

    def ledger(self) -> Ledger:
        """The live ledger, without asking a remote; or the file, if that is damaged."""
        return self.store.read_local()

    def watch(self) -> "Watcher":
        from collab.store.files.watcher import Watcher

        return Watcher(lambda: self.store.signature())

    def mark_read(self, record: Record, shown: str | None = None) -> None:
        """Note that the caller has seen this version of a record: whole, or as much of it as the text `shown` has.

        `show`, `claim` and `next` do so by themselves. Call it for a record that you got in another way, such as from
        `list`.
        """
        if self._reply is not None and shown is None:
            self._reply.records.append(record)
        elif reader := self._reader():
            reader.read(self.store.last_seen(), record, shown)
            if shown and (ledger := self.store.last_seen()):  # The text may have had news too, such as an answer.
                reader.news(ledger, self.clock(), (), shown, room=0)
            reader.save()

    def replying(self, room: int) -> Self:
        """Return the session for one call of a front end that shortens its replies. See `Project.replying`."""
        other = copy.copy(self)
        other._reply, other._written = _Reply(room, []), ()
        return other

    def news(self, room: int | None = None, *, reply: str = "") -> list[str]:
        """Return what the caller has not yet been told of. See `Project.news`."""
        ledger, reader = self.store.last_seen(), self._reader()
        is_person = bool(ledger and reader and not self.caller.bots_only and actor_for(ledger, self.caller).is_person)
        told, self._notices = [*self._notices, *self.store.take_announcements(for_person=is_person)], ()
        if ledger is None or reader is None:
            return told
        while self._reply and self._reply.records:
            reader.read(ledger, self._reply.records.pop(0), reply)
        left = None if room is None else room - sum(map(len, told))
        return told + reader.news(ledger, self.clock(), self._written, reply, left)

    def note_refusal(self, verb: str, id: str, error: CollabError) -> None:
        """Add a refused call to the local list. Front ends add the calls that never reach an operation."""
        from collab.store.local.refusals import record_refusal

        name = "?"
        with suppress(CollabError):
            name = self.caller.name
        if error.code == UNREAD:  # Its further lines quote the record.
            error = Refused(error.code, error.message.partition("\n")[0])
        record_refusal(self.location, self.clock(), name, verb, id, error)

    def _reader(self) -> Reader | None:
        """The tracker of what the caller has read, or None if no reply reaches the caller."""
        return None if self.caller.passive or self.caller.proxy else Reader(self.location, self.caller.name)

    def _with_output(self, answer: T) -> T:
        """If the answer hands out work, attach the output of that work's last failure."""
        if isinstance(answer, Outcome) and answer.work and answer.record:
            from collab.store.local.run_logs import program_output

            output = program_output(self.location, answer.ledger, answer.record)
            return cast(T, answer._replace(output=output))
        return answer

    def _context(self) -> Context:
        ledger, env = self.store.read()
        require_undamaged(ledger, self.path.name)
        notices = chain(location_notices(self.location, served=self.caller.bots_only), env.notices)
        if actor_for(ledger, self.caller).is_person:
            notices = chain(notices, unmerged_work(self.location))
        return Context(Draft(ledger), self.caller, self.clock(), env._replace(notices=notices))

    def _note_caller_is_alive(self) -> None:
        """Forget that a server of the caller's name exited, since the caller is evidently still at work."""
        if self._name_locks is None and not self.caller.passive:
            forget_exit(self.location, self.caller.name)
