"""Undoing a hand edit or a restore.

Only a person may do this. They could type the same change into the file, so the usual limits on edits do not apply.
"""

from collab.errors import Refused
from collab.format.events import Deleted, Undid
from collab.format.history import SYSTEM
from collab.merge import merge
from collab.merge.adjustments import with_ids_of
from collab.model.diff import diff, entries_not_in
from collab.model.draft import Draft
from collab.model.ledger import Ledger
from collab.model.phrases import headline
from collab.model.writes import Write
from collab.operations.team.approvals import require_own_shell
from collab.rules.context import Context, Outcome


def undo_hand_edit(ctx: Context, write: Write, what: str, undid: Undid, *, force: bool) -> Outcome:
    require_own_shell(ctx, f"undo a {write.verb}")
    present = ctx.ledger.commit()
    before, after = (with_ids_of(present, each) for each in write.ledgers())
    if not force:
        _refuse_if_built_on(before, after, present, what)

    # Remove the events that the edit added first, since a tombstone among them would keep its record deleted.
    events = entries_not_in(after.events, before.events)
    base, ledger = Draft(after), Draft(present)
    base.remove_events(events)
    ledger.remove_events(events)
    reverted = merge(base.commit(), ledger.commit(), before, winner="ours", now=ctx.now).ledger
    ctx.ledger.replace_with(reverted)

    records, tombstones = [], []
    for old, new in diff(present, reverted).records:
        if new and not reverted.is_broken(new):
            records.append(ctx.change(new, {}, ctx.entry(Undid(verb=write.verb))))
        elif old and not new and not ctx.ledger.get(old.key):
            tombstone = Deleted(id=old.id, uid=old.uid, undone_verb=write.verb)
            tombstones.append(ctx.entry(tombstone, headline(old.title)))
    if tombstones or events or not records:
        ctx.ledger.log(*tombstones, ctx.entry(undid))
    return ctx.outcome(f"Undid the {what}.", *records)


def _refuse_if_built_on(before: Ledger, after: Ledger, present: Ledger, what: str) -> None:
    touched = {change.record.uid for change in diff(before, after).records}
    for change in diff(after, present).records:
        later_entries = [entry for entry in change.entries if entry.by != SYSTEM and not isinstance(entry, Undid)]
        was_typed = not change.entries and (change.after is None or change.values.keys() - {"lease"})
        if change.record.uid in touched and (later_entries or was_typed):
            cause = (
                f"{later_entries[-1].by} has {later_entries[-1].action}" if later_entries else "somebody has changed"
            )
            hint = "make the change that you want with `collab edit`; or add --force, which keeps what came later"
            raise Refused("built-on", f"the {what} cannot be undone: {cause} {change.record.id} since", hint)
