"""The version of a record that the page shows, so that nobody acts on text that they have not seen."""

import hashlib
from collections.abc import Mapping

from collab.errors import Refused
from collab.format.kinds import Task
from collab.format.record import Record
from collab.model.ledger import Ledger
from collab.model.phrases import listed
from collab.operations import stages
from collab.operations.approvals import approval_scope
from collab.operations.holds import approver

Version = dict[str, str]
"""A digest of each part that a decision rests on, under the name that the page calls it by."""


def version(ledger: Ledger, record: Record) -> Version:
    """Claims, comments and the ticks of work under way are no part of it: they change all the time."""
    parts: dict[str, object] = {"title": record.title, "description": record.description}
    parts |= {part.label.lower(): getattr(record, name) for name, part in record.parts.items()}
    parts["criteria"] = [each.text for each in record.criteria]
    if isinstance(record, Task):
        parts["sensitive actions"] = record.needs_approval
        if record.needs_approval and not approver(ledger, record):
            parts["scope"] = approval_scope(ledger, record)
        if record.status == "blocked":
            parts["reason"] = record.last("blocked")
        if record.status == "review":
            rounds = [entry for entry in record.history if entry.action == "submitted"]
            parts["submission"] = rounds, record.outcome, stages.stage(ledger, record)
            parts["ticks"] = [each.done for each in record.criteria]
    return {name: hashlib.sha256(ascii(value).encode()).hexdigest()[:16] for name, value in parts.items()}


def check_version(ledger: Ledger, record: Record, seen: Mapping[str, str]) -> None:
    """Raise Refused unless the record still reads as the page showed it."""
    if changed := [name for name, digest in version(ledger, record).items() if seen.get(name) != digest]:
        raise Refused("unread", f"the {listed(changed)} of {record.id} changed after you saw it", "read it again")
