"""Undoing one's own write. An undo is itself a write, and faces the same checks as any other."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from collab.errors import NotFound, Refused
from collab.format.events import (
    Authorised,
    Claimed,
    Created,
    Deleted,
    Forced,
    Paused,
    Rejected,
    Reserved,
    Resumed,
    Started,
    Undid,
    Voided,
)
from collab.format.history import Entry
from collab.format.history_removal import with_history_of
from collab.format.ids import key_of
from collab.format.kinds import Task
from collab.format.record import Record
from collab.format.relocating import with_line_ends_of
from collab.format.settings import FrontMatter
from collab.merge import merge_record
from collab.model import indexes
from collab.model.diff import RecordDiff, differences, entries_not_in
from collab.model.ledger import Change, Ledger
from collab.model.phrases import headline, listed
from collab.model.references import links_of
from collab.model.writes import ARCHIVE, HAND_EDIT, REDACT, RESTORE, UNDO, Write
from collab.operations.tasks.edit_gates import check_bot_deletion, check_edit
from collab.operations.tasks.record_position import put_back
from collab.operations.tasks.undoing_hand_edits import undo_hand_edit
from collab.operations.team.approvals import require_own_shell
from collab.rules import leases
from collab.rules.blockers import Purpose, blockers, first_blocker
from collab.rules.context import Context, Outcome
from collab.rules.dependencies import refuse_cycles

_KEPT = (Created, Claimed, Reserved, Started, Forced, Undid)
"""These lines stay, so that an undo neither hides who worked on a task nor resets its count of attempts."""
_VERDICTS = (Authorised, Rejected, Paused, Resumed)
_EDIT_HINT = "make the change that you want with `collab edit`"


class Undoable(NamedTuple):
    """A write of the caller's that the journal still has."""

    number: int
    at: datetime
    verb: str
    ids: tuple[str, ...]
    """The records that it changed."""

    @property
    def what(self) -> str:
        return f"{self.verb} of {listed(self.ids, 5)}" if self.ids else self.verb

    @property
    def undid(self) -> Undid:
        """The event that records the undo in the project's History."""
        return Undid(verb=self.verb, ids=listed(self.ids, 5))


def undoable(ctx: Context) -> list[Undoable]:
    """Return the caller's writes, the latest first. Hand edits and the latest restore count as any person's."""
    return list(map(_summary, _callers_writes(ctx, ctx.env.writes())))


def undo(ctx: Context, number: int | None = None, *, force: bool = False) -> tuple[Outcome, int]:
    """Revert the caller's last write, or the one with this number; returns that number too.

    It is refused if anybody has since changed the same records. With `force` a person reverts it
    anyway, and the later changes stay.
    """
    if force:
        ctx.require_person("force an undo")
    writes = ctx.env.writes()
    # A restore is undone only by its number: a plain `undo` after a stash must not discard what the stash took.
    wanted = (
        each
        for each in _callers_writes(ctx, writes)
        if each.number == number or (number is None and each.verb != RESTORE)
    )
    write = next(wanted, None)
    if write is None:
        which = f"no write {number}" if number is not None else "no write"
        hint = "`collab undo --list` shows what can be undone in this clone"
        raise NotFound("nothing-to-undo", f"{ctx.actor.name} has {which} to undo", hint)
    summary = _summary(write)
    if write.verb in (HAND_EDIT, RESTORE):
        return undo_hand_edit(ctx, write, summary.what, summary.undid, force=force), write.number
    later = {key_of(id) for each in writes if each.number > write.number for id in each.ids}
    return _Undo(ctx, write, force).run(later), write.number


def _callers_writes(ctx: Context, writes: Sequence[Write]) -> Iterator[Write]:
    undone = {write.undoes for write in writes}
    for write in reversed(writes):
        mine = ctx.actor.is_person if write.verb in (HAND_EDIT, RESTORE) else write.by == ctx.actor.name
        if mine and write.verb != UNDO and write.number not in undone:
            yield write


def _summary(write: Write) -> Undoable:
    return Undoable(write.number, write.at, write.verb, tuple(write.ids))


class _Undo:
    """Reverts one write, record by record, and refuses if later work depends on it."""

    def __init__(self, ctx: Context, write: Write, force: bool) -> None:
        self._ctx, self._write, self._force = ctx, write, force
        self.what = _summary(write).what
        self._tombstones = ctx.ledger.tombstones

    def run(self, later: set[str]) -> Outcome:
        """Revert the write. `later` has the keys of the records that have been written since."""
        ctx, ledger = self._ctx, self._ctx.ledger
        if self._write.verb == ARCHIVE:
            raise Refused("not-undoable", "archiving cannot be undone", "`reopen` brings a task back")
        if self._write.verb == REDACT:
            raise Refused("not-undoable", "a redaction cannot be undone", "`collab undo --list` shows earlier writes")
        before, after = self._write.ledgers()
        begun = self._possibly_dependent(later)
        blockers_before = {key: set(blockers(ledger, task, Purpose.START)) for key, task in begun.items()}
        planned = [self._plan(id, before, after) for id in self._write.ids]
        self._revert_events(before, after)
        if not before.front.has_same_text(after.front):
            self._revert_settings(before.front, after.front)
        self._revert_agents(before, after)
        records = self._apply([change for change in planned if any(change)])
        if not any(change.after for change in planned):
            ledger.log(ctx.entry(_summary(self._write).undid))
        self._check_result(planned)
        if not self._force:
            for key in begun:
                task = ledger.records.get(key)
                if isinstance(task, Task) and set(blockers(ledger, task, Purpose.CONTINUE)) - blockers_before[key]:
                    raise self._refusal(f"{task.id} is {task.status} because of it")
        return ctx.outcome(f"Undid the {self.what}.", *records)

    def _possibly_dependent(self, later: set[str]) -> dict[str, Task]:
        """Return the other tasks that are held or submitted, and may have been started because of the write."""
        ledger = self._ctx.ledger
        own = set(map(key_of, self._write.ids))
        keys = later | {each.key for each in indexes.held_by(ledger)}
        keys |= {task.key for key in own for task in indexes.dependants(ledger, key)}
        tasks = (ledger.records.get(key) for key in sorted(keys - own))
        return {task.key: task for task in tasks if isinstance(task, Task) and (task.holder or task.is_submitted)}

    def _plan(self, id: str, old: Ledger, new: Ledger) -> Change:
        """Return the record as it is and as it will be after the undo. The checks on this record alone happen here."""
        ctx, key = self._ctx, key_of(id)
        present, before, after = (ledger.records.get(key) for ledger in (ctx.ledger, old, new))
        if id in self._write.after_upkeep:
            before = (before or after or Task(b"###", id)).reread(self._write.after_upkeep[id].encode())
        model = present or ctx.ledger.document
        before, after = (each and with_line_ends_of(each, model) for each in (before, after))
        if after is None or present is None:
            if present or (after and not self._force):
                raise self._refusal(f"{id} is {'in use again' if present else 'no longer in the file'}")
            return Change(None, None if after else before)
        ctx.ledger.check_not_broken(present)
        if present.uid != after.uid and after.written_uid:
            raise self._refusal(f"{present.id} is another record now, as after a merge that renumbered", _EDIT_HINT)
        since = RecordDiff(after, present)
        others = [entry for entry in since.entries if not isinstance(entry, _KEPT) or entry.by != ctx.actor.name]
        others = [entry for entry in others if not isinstance(entry, Undid)]
        if (others or since.values.keys() - {"lease"} or since.dropped) and not self._force:
            cause = f"{others[-1].by} has {others[-1].action}" if others else "somebody has changed"
            raise self._refusal(f"{cause} {present.id} since")
        if before is None:
            check_bot_deletion(ctx, present)
            return Change(present, None)

        lines = RecordDiff(before, after).entries
        events = {type(entry) for entry in lines}
        if events.intersection(_VERDICTS) or events == {Voided}:
            require_own_shell(ctx, "undo an approval or a rejection")
        dropped = [entry for entry in lines if not isinstance(entry, _KEPT)]
        if since.values.keys() <= {"lease"}:
            target = with_history_of(before, present, dropped)
        else:
            reverted = with_history_of(before, after, dropped)
            target = merge_record(after, present, reverted, winner="ours", now=ctx.now)[0]
        check_edit(ctx, present, target, list(RecordDiff(present, target).values))
        return Change(present, target)

    def _apply(self, planned: Sequence[Change]) -> list[Record]:
        ctx, ledger = self._ctx, self._ctx.ledger
        records = []
        tombstones: list[Entry] = []
        for present, target in planned:
            forced = self._revoked_claim(present, target)
            if target:
                regained_lease = target.holder == ctx.actor.name and target.lease
                values = (
                    {"lease": leases.claim_for(ctx, ctx.actor, regained_lease.seconds)["lease"]}
                    if regained_lease
                    else {}
                )
                undid = ctx.entry(Undid(verb=self._write.verb))
                target = ledger.put(target) if present else put_back(ledger, target, self._tombstones.get(target.key))
                records.append(ctx.change(target, values, *forced, undid))
            elif present:
                ledger.remove(present)
                tombstones += [entry.about(present.id) for entry in forced]
                tombstone = Deleted(id=present.id, uid=present.uid, undone_verb=self._write.verb)
                tombstones.append(ctx.entry(tombstone, headline(present.title)))
        if tombstones:
            ledger.log(*tombstones)
        return records

    def _revoked_claim(self, present: Record | None, target: Record | None) -> list[Forced]:
        """Return the `forced` line to write if a forced undo takes the record from another holder."""
        new_holder = target.holder if target else None
        if not self._force or present is None or present.holder == new_holder:
            return []
        blocker = first_blocker(self._ctx, present, Purpose.CHANGE)
        return [blocker.forced(self._ctx)] if blocker else []

    def _check_result(self, planned: Sequence[Change]) -> None:
        """Refuse an undo that leaves a dangling link or a cycle, or gives a task a state it could not enter now."""
        ledger = self._ctx.ledger
        removed = {change.record.key for change in planned if change.before and not change.after}
        for record in ledger.records.values() if removed else ():
            if ref := next((ref for _, ref, _ in links_of(record) if ledger.key(ref) in removed), None):
                raise self._refusal(f"{record.id} refers to {ref}", _EDIT_HINT)
        for present, target in planned:
            old = {ref for _, ref, _ in links_of(present)} if present else set()
            for _, ref, _ in links_of(target) if target else ():
                if ref not in old and not ledger.get(ref):
                    raise self._refusal(f"{ref} has been deleted since", _EDIT_HINT)
        refuse_cycles(ledger, [target.key for _, target in planned if isinstance(target, Task)])
        for present, target in planned:
            if present and target and (blocker := self._refusal_for_state(ledger, present, target)):
                raise blocker

    def _refusal_for_state(self, ledger: Ledger, present: Record, target: Record) -> Refused | None:
        retaken = target.holder == self._ctx.actor.name and target.holder != present.holder
        found = list(blockers(self._ctx, target, Purpose.HOLD)) if retaken else []
        if isinstance(target, Task) and target.status != present.status:
            if retaken and present.is_todo:
                found += blockers(ledger, target, Purpose.START)
            elif target.is_submitted and not present.finished:
                found += blockers(ledger, target, Purpose.CONTINUE)
        return found[0].refusal(target) if found else None

    def _revert_events(self, before: Ledger, after: Ledger) -> None:
        added = entries_not_in(after.events, before.events)
        if any(isinstance(entry, _VERDICTS) for entry in added):
            require_own_shell(self._ctx, "undo a pause or its end")
        self._ctx.ledger.remove_events([entry for entry in added if not isinstance(entry, _KEPT)])

    def _revert_settings(self, before: FrontMatter, after: FrontMatter) -> None:
        self._ctx.require_person("undo a change of the settings")
        ledger = self._ctx.ledger
        for name, (old, new) in differences(before.settings._asdict(), after.settings._asdict()).items():
            if not isinstance(old, str | int):
                raise Refused("not-undoable", f"the setting {name} cannot be put back", "edit the front matter")
            if getattr(ledger.settings, name) == new:
                text = ("yes" if old else "no") if isinstance(old, bool) else str(old)
                ledger.set_setting(name, text if before.states(name) else None)
            elif not self._force:
                raise self._refusal(f"the setting {name} has changed since")

    def _revert_agents(self, before: Ledger, after: Ledger) -> None:
        ledger = self._ctx.ledger
        for name, (old, new) in differences(before.agents, after.agents).items():
            if ledger.agents.get(name) != new:
                if self._force:
                    continue
                raise self._refusal(f"the row of {name} has changed since")
            if not (old and new and (old.type, old.roles) == (new.type, new.roles)):
                self._ctx.require_person(f"undo the registration of {name}, since roles are a person's to change")
            if old:
                ledger.put_agent(old)
            else:
                ledger.remove_agent(name)

    def _refusal(self, cause: str, hint: str = "") -> Refused:
        hint = hint or f"{_EDIT_HINT}; or a person adds --force, which keeps what came later"
        return Refused("built-on", f"the {self.what} cannot be undone: {cause}", hint)
