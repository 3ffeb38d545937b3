"""Making sure that a verdict or an answer applies to the record as the caller last read it.

This builds on the passages and receipts of `rules/unread.py`. A version is a receipt that the caller keeps itself, as a
web page does.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from collab.errors import Refused
from collab.format.events import Answered, Approved, Authorised, Blocked, Declined, Rejected, Submitted, Tested
from collab.format.kinds import Task
from collab.format.record import Record
from collab.model.ledger import Change, Ledger
from collab.model.phrases import listed
from collab.operations.team.approvals import approval_scope
from collab.rules import review_stages, unread
from collab.rules.containers import with_ancestors
from collab.rules.context import Context
from collab.rules.group_blocks import approver
from collab.rules.unread import UNREAD, Passage, Receipt, ReceiptOf, Unread

_SUBMISSION = "submission"
_SCOPE = "scope"
_VERDICTS = (Authorised, Rejected, Tested, Approved, Declined, Answered)


def _wording(record: Record) -> list[Passage]:
    """Return the passages that say what is asked for. Claims, priorities and ticks change often, and are left out."""
    values = unread.values_of(record)
    names = ("title", "description", *record.parts, "criteria", "needs_approval")
    found = [values[name] for name in names if name in values]
    if isinstance(record, Task) and record.needs_approval:
        found += [each for each in values.values() if each.name == "files" or each.label in record.fields]
    return found


def _submission(record: Record, reader: str) -> list[Passage]:
    """Return a passage for the submission that waits for a verdict, if there is one."""
    if not isinstance(record, Task) or not record.is_in_review:
        return []
    rounds = [entry for entry in record.history if isinstance(entry, Submitted)]
    tests = [
        entry for entry in review_stages.since_submission(record) if isinstance(entry, Tested) and entry.by != reader
    ]
    lines = [f"Round {len(rounds) or 1}{', which failed' if review_stages.reports_failure(record) else ''}"]
    for entry in (*rounds[-1:], *tests):
        lines.append(f"{entry.by} {entry.action}: {entry.note}" if entry.note else f"{entry.by} {entry.action}")
    return [Passage(_SUBMISSION, "submission", "\n".join(lines))]


def _scope(ledger: Ledger, record: Record) -> list[Passage]:
    """If the record waits for an approval, return a passage for what else that would cover, such as subtasks."""
    if not isinstance(record, Task) or not record.needs_approval or approver(ledger, record):
        return []
    return [Passage(_SCOPE, "scope", "\n".join(approval_scope(ledger, record)))]


def _decision_passages(ledger: Ledger, record: Record, reader: str) -> list[Passage]:
    found = [*_wording(record), *_submission(record, reader)]
    if not isinstance(record, Task):
        return found
    if record.is_in_review:
        found.append(Passage("ticks", "ticks", "".join("x" if each.done else "-" for each in record.criteria)))
    if record.is_blocked and (blocked := record.last(Blocked)):
        found.append(Passage("reason", "reason", blocked.note))
    return [*found, *_scope(ledger, record)]


# For a caller that says which version it has read


def version_of(ledger: Ledger, record: Record, reader: str) -> dict[str, str]:
    """Return a receipt for everything that a decision on the record depends on."""
    return {each.name: each.digest for each in _decision_passages(ledger, record, reader)}


def require_version(ctx: Context, id: str, version: Receipt) -> Record:
    """Return the record, or raise Refused if a passage in `version` has changed. It can name any value or note.

    Having read the change elsewhere under the same name, as in another window, does not help.
    """
    record, reader = ctx.writable(id), ctx.actor.name
    present = {each.name: each for each in _decision_passages(ctx.ledger, record, reader)} | dict(
        unread.values_of(record)
    )
    named = [each for each in present.values() if each.name in version]
    if changed := [each.label for each in named if each.digest != version[each.name]]:
        raise Refused(UNREAD, f"the {listed(changed)} of {record.id} changed after you saw it", "read it again")
    named += [note for note in unread.notes_for(record, reader) if note.name in version]
    receipt = {name: digest for each in named for name, digest in unread.receipt_for_whole(each).items()}
    ctx.seen.append((record, receipt | unread.receipt_for_progress(record)))
    return record


# For a caller whose receipts Collab keeps


def receipt_for_submission(record: Record, reader: str) -> dict[str, str]:
    return {each.name: each.digest for each in _submission(record, reader)}


def receipt_for_scope(
    ledger: Ledger, record: Record, receipt: Receipt, shown: Callable[[Passage], Sequence[str]] | None
) -> dict[str, str]:
    """Return the receipt for an approval's scope. The first showing counts, but a changed scope must be shown whole."""
    return {
        scope.name: scope.digest
        for scope in _scope(ledger, record)
        if scope.name not in receipt or (shown and shown(scope) == scope.lines)
    }


def receipts_for_own_scopes(
    ctx: Context, changes: Iterable[Change], receipt_of: ReceiptOf
) -> Iterator[tuple[Record, dict[str, str]]]:
    """Yield receipts for the scopes that a person had read and has now changed themselves."""
    if not ctx.actor.is_person:
        return
    touched = (record for change in changes for record in change if record)
    keys = {task.key for task in with_ancestors(ctx.ledger, *touched) if task.needs_approval}
    for key in keys & ctx.ledger.records.keys() & ctx.ledger.base.records.keys():
        before, after = ctx.ledger.base.records[key], ctx.ledger.records[key]
        if any(scope.digest == receipt_of(before).get(_SCOPE) for scope in _scope(ctx.ledger.base, before)):
            yield after, {scope.name: scope.digest for scope in _scope(ctx.ledger, after)}


def receipt_for_write(change: Change) -> dict[str, str]:
    """Clear the receipt for a submission when the caller ends its review, since the next one will be new."""
    before, after = change
    ended = before and after and before.is_in_review and not after.is_in_review
    return {_SUBMISSION: ""} if ended else {}


def must_read_first(ctx: Context, changes: Iterable[Change], receipt_of: ReceiptOf) -> Iterator[Unread]:
    """Yield the passages that changed between the caller's reading and its verdict or answer."""
    reader = ctx.actor.name
    for before, after in changes:
        if before is None or after is None:
            continue
        mine = unread.own_events(ctx, before, after)
        if mine.isdisjoint(_VERDICTS):
            continue
        receipt = receipt_of(before)
        read = _wording(before) if unread.was_opened(receipt) else []
        if receipt.get(_SUBMISSION):
            read += _submission(before, reader)
        if receipt.get(_SCOPE) and not mine.isdisjoint(unread.DECISIONS):
            read += _scope(ctx.ledger.base, before)  # A rejection has cancelled the subtasks by now.
        for passage in read:
            if unread.has_changed(before, passage, reader, receipt):
                yield Unread(before, passage, "has changed since you read it")
