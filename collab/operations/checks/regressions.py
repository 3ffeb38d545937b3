"""Comparing two versions of a ledger for a reviewer: what was lost, and which safeguards were lifted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from collab.errors import Problem
from collab.format.events import Authorised, Created, Redacted, Renumbered, Undid
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Task
from collab.format.record import Record
from collab.format.wording import note_wording, wording
from collab.model.approval import approval_fits
from collab.model.diff import RecordDiff, diff
from collab.model.ledger import Ledger
from collab.model.phrases import counted, headline
from collab.model.tombstones import removed_records
from collab.rules.group_blocks import sealed_approval
from collab.rules.review_stages import is_lower

_RESTORE_HINT = "put it back from git"
_CONFIRM_HINT = "check that a person decided this"


def problems_since(base: Ledger, ledger: Ledger) -> list[Problem]:
    """Return errors for records and history lines that vanished since `base`, and notices of new approvals."""
    if ledger.document.damage:
        return []  # Damage hides records, and those must not be reported as vanished.
    found = _Comparison(base, ledger)
    return [*found.records(), *found.project()]


class _Comparison:
    def __init__(self, base: Ledger, ledger: Ledger) -> None:
        self.base, self.ledger, self.changes = base, ledger, diff(base, ledger)

    @cached_property
    def _lines(self) -> dict[int, int]:
        return {id(block): line for line, block in self.ledger.document.numbered()}

    def _line(self, block: object) -> int:
        return self._lines.get(id(block), 1)

    def records(self) -> Iterator[Problem]:
        empty = Ledger.parse(b"")
        archive = self.ledger.archive() or empty
        archived = diff(self.base.archive() or empty, archive).records
        deleted = {each.uid for each in removed_records(self.ledger) if not each.archived}
        changes = [*self.changes.records, *(each for each in archived if each.before)]
        present: dict[str, Record] = {}
        if any(change.after is None for change in changes):
            blocks = (*archive.records.values(), *self.ledger.document.layout.blocks)
            present = {block.uid: block for block in blocks if isinstance(block, Record)}
        for before, after in changes:
            after = after or (before and present.get(before.uid))
            if after:
                yield from self._changed(RecordDiff(before, after))
            elif before and before.uid not in deleted:
                message = f"{before.id} ({headline(before.title, 60)}) has vanished"
                hint = f"{_RESTORE_HINT}; if it is meant to go, then run `collab delete {before.id}`"
                yield Problem(1, "vanished", message, hint, "error", before.id)

    def _changed(self, change: RecordDiff) -> Iterator[Problem]:
        before, record = change.before, change.record
        line = self._line(record)
        if before and (lost := _lost(change.dropped, change.entries)):
            yield Problem(line, "history-rewritten", f"{record.id} {lost}", _RESTORE_HINT, "error", record.id)
        if not isinstance(record, Task):
            return
        was = before if isinstance(before, Task) else Task
        given = any(isinstance(entry, Authorised) for entry in change.entries)
        if record.approved_by and (given or not (isinstance(before, Task) and _is_same_approval(before, record))):
            actions = ", ".join(record.needs_approval) or "nothing"
            message = f"{record.id} is newly approved by {record.approved_by.partition(' (')[0]} for {actions}"
            yield Problem(line, "new-approval", message, "check that they gave it", "notice", record.id)
        if lifted := [action for action in was.needs_approval if action not in record.needs_approval]:
            message = f"{record.id} no longer needs approval for {', '.join(lifted)}"
            yield Problem(line, "approval-lifted", message, _CONFIRM_HINT, "notice", record.id)
        if is_lower(record.review, was.review):
            message = f"the review of {record.id} is now {record.review or 'optional'}, and was {was.review}"
            yield Problem(line, "review-lifted", message, _CONFIRM_HINT, "notice", record.id)

    def project(self) -> Iterator[Problem]:
        changes, ledger = self.changes, self.ledger
        if lost := _lost(changes.dropped_events, changes.events):
            line = self._line(ledger.project_histories[0]) if ledger.project_histories else 1
            yield Problem(line, "history-rewritten", f"the project {lost}", _RESTORE_HINT)
        for event in changes.events:
            if isinstance(event, Redacted):
                message = f"{event.by} has redacted a text"
                yield Problem(self._line(ledger.project_histories[0]), "redaction", message, _CONFIRM_HINT, "notice")
        for name, (old, new) in changes.agents.items() if self.base.to_bytes() else ():
            if new and new.type == "human" and not (old and old.type == "human"):
                message = f"{name} is newly listed as a person, and so can approve"
                yield Problem(
                    self._line(ledger.agent_tables[0]), "new-person", message, "check that they are one", "notice"
                )
        if is_lower(ledger.settings.review, self.base.settings.review):
            message = f"the project's review is now {ledger.settings.review}, and was {self.base.settings.review}"
            yield Problem(1, "review-lifted", message, _CONFIRM_HINT, "notice")


def _is_same_approval(before: Task, after: Task) -> bool:
    """Whether both versions have the same approval for the same text.

    An approval typed by hand has no digest yet, so the texts must be compared. Adding the digest is no change.
    """
    if before.approved_by is None or after.approved_by is None:
        return False
    if "(" in after.approved_by and after.approved_by == before.approved_by:
        return True
    signer, next_signer = (text.partition("(")[0].strip() for text in (before.approved_by, after.approved_by))
    return approval_fits(before) and sealed_approval(signer, before) == sealed_approval(next_signer, after)


def _not_respelled(dropped: Sequence[Entry], gained: Sequence[Entry]) -> list[Entry]:
    """Return the dropped lines, except those that came back in another spelling, as after a formatter."""

    def meaning(entry: Entry) -> tuple[object, ...]:
        return *entry.identity, f"{wording(entry.detail)}: {note_wording(entry.note)}".rstrip(": ")

    spare = Counter(map(meaning, gained if dropped else ()))
    lost = []
    for entry in dropped:
        key = meaning(entry)
        spare[key] -= 1
        if spare[key] < 0:
            lost.append(entry)
    return lost


def _lost(dropped: Sequence[Entry], gained: Sequence[Entry]) -> str:
    """Describe the history lines that were lost, or return an empty string if none was.

    A line is not lost if an undo removed it, or if Collab wrote it in two clones and a merge kept the other copy.
    """
    dropped = _not_respelled(dropped, gained)
    undone = max((entry.at for entry in gained if isinstance(entry, Undid)), default=None)
    repeated = [entry.undated for entry in gained if isinstance(entry, (Created, Renumbered)) and entry.by == SYSTEM]
    lost = [entry for entry in dropped if not (undone and entry.at <= undone) and entry.undated not in repeated]
    if not lost:
        return ""
    return f"has lost or changed {counted(len(lost), 'history line')}: {headline(lost[0].to_text()[2:], 100)}"
