"""Fixing the problems that have one right answer. Anything ambiguous is left to a person."""

from collections.abc import Iterator
from typing import NamedTuple

from collab.errors import Problem
from collab.format.events import Created, Renumbered, Repaired, Unlinked
from collab.format.formatter_repair import repaired
from collab.format.history import SYSTEM, Entry
from collab.format.record import Record
from collab.format.rewrite import rewrite
from collab.model.draft import Draft
from collab.model.ledger import Ledger
from collab.model.phrases import counted
from collab.model.references import links_of, relinked
from collab.operations.checks.validation import problems
from collab.rules.context import Context
from collab.rules.leases import UNCLAIMED


class Repair(NamedTuple):
    """The ledger before and after a repair, and what was fixed."""

    before: Ledger
    after: Ledger
    fixed: list[str]
    """A sentence for each thing that was fixed."""

    @property
    def errors(self) -> list[Problem]:
        """The errors that are left, about which a person must decide."""
        return [problem for problem in problems(self.after) if problem.severity == "error"]


def repair(ctx: Context) -> Repair:
    """Give IDs to tasks without one, and remove exact copies, leftover claims and links to deleted records.

    If two records have one ID and nothing refers to it, the second gets a new ID. Front matter that a formatter
    has flattened is restored, and a ledger with front matter gets the comments that keep formatters off it.
    """
    ledger = ctx.ledger
    fixed = [*_duplicates(ctx), *_leftover_claims(ctx), *_links_to_deleted(ctx), *_formatting(ctx)]
    after = ledger.commit()
    if adopted := len(ledger.base.unnamed) - len(after.unnamed):
        fixed.append(f"Gave an ID to {counted(adopted, 'record')} typed without one.")
    return Repair(ledger.base, after if fixed else ledger.base, fixed)


def _formatting(ctx: Context) -> Iterator[str]:
    document = ctx.ledger.commit().document
    restored, data = repaired(document)
    if restored != document.data:
        yield "Restored the front matter, which a formatter had turned into a heading."
    if data != restored:
        yield "Added the comments that keep Prettier and markdownlint off the file."
    if data != document.data:
        ctx.ledger.replace_with(Ledger.parse(data))


def _duplicates(ctx: Context) -> Iterator[str]:
    ledger = ctx.ledger
    if not ledger.duplicates:
        return
    records = [block for block in ledger.document.layout.blocks if isinstance(block, Record)]
    referred = {ledger.key(ref) for record in records for _, ref, _ in links_of(record)}
    seen: dict[tuple[str, str], Record] = {}
    for record in (each for each in records if each.key in ledger.duplicates):
        first, twin = ledger.base.records[record.key], seen.setdefault((record.key, record.uid), record)
        if twin is not record and twin.words == record.words:
            _replace_duplicate(ledger, first, record, None)
            yield f"Removed an exact copy of {record.id}."
        elif twin is record and record is not first and record.key not in referred and not record.faults:
            id = ctx.new_id(type(record))
            log: list[Entry] = [] if record.written_uid else [ctx.entry(Created(uid=record.uid), by=SYSTEM)]
            log.append(ctx.entry(Renumbered(former_id=record.id)))
            _replace_duplicate(ledger, first, record, rewrite(record, {}, log, id))
            ledger.log(ctx.entry(Renumbered(former_id=record.id, new_id=id, holder=record.holder or "")))
            yield f"Renumbered the second {record.id} to {id}."
    ledger.replace_with(ledger.commit())  # So that the later steps no longer see these as duplicates.


def _replace_duplicate(ledger: Draft, first: Record, duplicate: Record, new: Record | None) -> None:
    if new:
        ledger.put(new, replacing=duplicate)
    else:
        ledger.remove(duplicate)
    # The draft now believes that the ID is gone, so put back the first record, which still has it.
    ledger.put(first, replacing=first)


def _unbroken_records(ledger: Ledger) -> list[Record]:
    return [record for record in ledger.records.values() if not ledger.is_broken(record)]


def _leftover_claims(ctx: Context) -> Iterator[str]:
    for record in _unbroken_records(ctx.ledger):
        if record.claimed_by and not record.holder:
            ctx.change(record, UNCLAIMED, ctx.entry(Repaired(holder=record.claimed_by)))
            yield f"Removed the claim of {record.claimed_by} from {record.id}, which is {record.status}."


def _links_to_deleted(ctx: Context) -> Iterator[str]:
    """Drop the links to deleted records. A link to an ID that never existed may be a typo, so it stays."""
    ledger, deleted = ctx.ledger, ctx.ledger.tombstones
    if not deleted:
        return
    for record in _unbroken_records(ledger):
        if refs := [ref for _, ref, _ in links_of(record) if ledger.key(ref) in deleted and not ledger.get(ref)]:
            values = relinked(type(record), vars(record), dict.fromkeys(refs, ""))
            ctx.change(record, values, ctx.entry(Unlinked(ids=tuple(refs))))
            yield f"Dropped the link from {record.id} to the deleted {', '.join(refs)}."
