"""A record as the page shows it: as a card, and in full."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from collab.board.forms import editable
from collab.board.markup import markdown, verbatim
from collab.errors import Damaged
from collab.format import statuses
from collab.format.events import Blocked, detail_without_uids
from collab.format.history import Entry
from collab.format.kinds import Mission, Phase, Plan, Question, Task, Ticket
from collab.format.record import Record
from collab.format.values import write_time
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.operations.team.approvals import approval_scope
from collab.operations.team.decision_receipts import version_of
from collab.render.columns import COLUMNS
from collab.render.plain import one_line, safe
from collab.render.records import facts, state_of, texts
from collab.rules import leases, review_stages
from collab.rules.blockers import Purpose, first_blocker
from collab.rules.context import Context
from collab.rules.group_blocks import approver, group_blocks
from collab.rules.phase_order import phases_of
from collab.rules.progress import progress
from collab.rules.unread import notes_for

Json = dict[str, Any]

_MOST_LINKS = 50
_MOST_HISTORY = 200
_MOVES = {
    "task": (*COLUMNS, statuses.CANCELLED),
    "ticket": (statuses.OPEN, statuses.RESOLVED, statuses.CLOSED),
    "mission": (statuses.ACTIVE, statuses.PAUSED, statuses.DONE, statuses.CANCELLED),
    "plan": (statuses.ACTIVE, statuses.PAUSED, statuses.CANCELLED),
    "question": (statuses.CANCELLED,),
    "memory": (statuses.CURRENT, statuses.OUTDATED),
}
"""The statuses that the page offers. The rules still decide whether the change is allowed."""
_SHOWN_ELSEWHERE = (
    *("depends on", "parent", "mission", "phase", "ticket", "about"),
    *("tasks", "open questions", "blocks", "subtasks", "broken", "lease until"),
)


def link(ledger: Ledger, record: Record) -> Json:
    """The few values that the page needs to name a record and link to it."""
    title, state = one_line(record.title, 200), state_of(ledger, record)
    return {"id": record.id, "kind": record.kind, "title": title, "status": record.status, "state": state}


def card(ctx: Context, record: Record) -> Json:
    ledger = ctx.ledger
    data = link(ledger, record) | {"holder": record.holder, "finished": record.finished}
    data["moves"] = [status for status in _MOVES.get(record.kind, ()) if status != record.status]
    data["version"] = version_of(ledger, record, ctx.actor.name)
    if end := leases.lease_end(ctx, record):
        length = (record.lease and record.lease.seconds) or ledger.settings.lease
        data["lease"] = {"until": write_time(end), "seconds": length}
    if isinstance(record, Task | Ticket):
        data |= {"priority": record.priority, "tags": [one_line(tag, 40) for tag in record.tags[:4]]}
    if isinstance(record, Task):
        criteria = record.criteria
        data |= {
            "failed": review_stages.reports_failure(record),
            "assignee": record.assigned_to,
            "due": record.due_date and str(record.due_date),
            "ticked": [sum(each.done for each in criteria), len(criteria)],
            "why": one_line(_why_waiting(ledger, record), 140),
        }
    elif isinstance(record, Mission | Phase | Plan):
        counts = progress(ledger, record)
        data |= {"progress": (counts.finished, counts.total), "shortfalls": counts.shortfalls}
    elif isinstance(record, Ticket):
        data |= {"type": record.type, "critical": record.critical}
    return data


def _why_waiting(ledger: Ledger, task: Task) -> str:
    if task.is_blocked and (blocked := task.last(Blocked)):
        return blocked.note
    blocker = None if task.finished else first_blocker(ledger, task, Purpose.START)
    return blocker.text if blocker else ""


def entry(item: Entry) -> Json:
    return {
        "at": write_time(item.at),
        "by": item.by,
        "action": item.action,
        "detail": safe(detail_without_uids(item)),
        "note": markdown(item.note),
    }


def approval(ledger: Ledger, task: Task) -> Json:
    """Everything that an approval covers, with nothing hidden or reordered."""
    return {
        "title": safe(task.title),
        "text": verbatim(safe(task.description)),
        "actions": task.needs_approval,
        "criteria": [safe(each.text) for each in task.criteria],
        "scope": verbatim(safe("\n".join(approval_scope(ledger, task)))),
        "by": approver(ledger, task),
    }


def in_full(ctx: Context, record: Record) -> Json:
    ledger = ctx.ledger
    writable = record.key in ledger.records and not ledger.is_broken(record)
    history = record.history[-_MOST_HISTORY:]
    shown = set(history)
    return card(ctx, record) | {
        "title": safe(record.title),
        "archived": record.key not in ledger.records,
        "fault": fault_of(ledger, record),
        "facts": [(label, safe(text)) for label, text in facts(ledger, record) if label not in _SHOWN_ELSEWHERE],
        "texts": [(label, markdown(text)) for label, text in texts(record)],
        "criteria": [{"text": safe(text), "done": done} for text, done in record.criteria],
        "links": [group for label, found in _related(ledger, record) if (group := _group(ledger, label, found))],
        "history": [entry(each) for each in history],
        "notes": {note.name: "" for note in notes_for(record, ctx.actor.name) if note.entry in shown},
        "earlier": max(0, len(record.history) - _MOST_HISTORY),
        "fields": editable(record) if writable else None,
        "settle": _awaited_decision(ledger, record) if writable else None,
        "approval": approval(ledger, record) if isinstance(record, Task) and record.needs_approval else None,
    }


def fault_of(ledger: Ledger, record: Record) -> Json | None:
    try:
        ledger.check_not_broken(record)
    except Damaged as error:
        return error.to_json()["error"]
    return None


def _awaited_decision(ledger: Ledger, record: Record) -> str | None:
    """The decision that the record waits for, if any: an answer, an approval, a test or a review."""
    if isinstance(record, Question):
        return None if record.finished else "answer"
    if not isinstance(record, Task) or record.finished:
        return None
    if group_blocks(ledger).unapproved.get(record.key) == record.id:
        return "approval"
    waiting = review_stages.stage(ledger, record) if record.is_in_review else None
    return waiting if waiting in ("test", "review") else None


def _related(ledger: Ledger, record: Record) -> Iterable[tuple[str, Sequence[Record | str]]]:
    def named(*refs: str | None) -> list[Record | str]:
        return [ledger.get(ref) or ref for ref in refs if ref]

    if isinstance(record, Task):
        yield "Depends on", named(*record.depends_on)
        yield "Blocks", indexes.dependants(ledger, record.key)
        yield "Subtasks", indexes.subtasks(ledger, record.key)
        yield "Part of", named(record.parent, record.mission, record.phase, record.ticket)
    elif isinstance(record, Plan):
        yield "Phases", list(phases_of(ledger, record))
    elif isinstance(record, Question):
        yield "About", named(record.about)
    yield "Tasks", sorted(indexes.members(ledger, record.key), key=lambda task: task.finished)
    yield "Open questions", indexes.open_questions(ledger, record.key)


def _group(ledger: Ledger, label: str, found: Sequence[Record | str]) -> Json | None:
    records = [
        {"id": each, "title": "does not exist", "state": "broken"} if isinstance(each, str) else link(ledger, each)
        for each in islice(found, _MOST_LINKS)
    ]
    return {"label": label, "records": records, "total": len(found)} if found else None
