"""Results as JSON values. A record's keys follow from the table of its kind."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any

from collab.format.history import Entry
from collab.format.kinds import Mission, Phase, Plan, Task, Ticket
from collab.format.record import Record
from collab.format.values import Condition, write_time
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.run_failures import ProgramOutput
from collab.rules import leases
from collab.rules.blockers import Purpose, blockers
from collab.rules.context import Outcome
from collab.rules.planning import iterations
from collab.rules.progress import progress


def record_json(ledger: Ledger, record: Record) -> dict[str, Any]:
    record = record.unparsed()  # So that a long list does not keep every history in memory.
    data: dict[str, Any] = {"id": record.id, "kind": record.kind, "title": record.title}
    for name, known in record.table.by_name.items():
        value = getattr(record, name)
        if value is None or type(value) is str:
            data[name] = value
        else:
            data[name] = list(value) if known.codec.many else to_json(ledger, value)
    if "lease" in data:
        del data["lease"]
        data["claimed_by"] = record.holder
        data["lease_until"] = write_time(record.lease.until) if record.lease and record.holder else None
    if isinstance(record, Task):
        data |= _task_json(ledger, record)
    elif isinstance(record, Ticket):
        data["type"] = record.type
    elif isinstance(record, Mission | Phase | Plan):
        data["progress"] = {
            name: count for name, count in progress(ledger, record)._asdict().items() if name != "record"
        }
        if isinstance(record, Mission):
            data["iterations"] = iterations(record)
    problems = [fault.message for fault in record.faults]
    if record.key in ledger.duplicates:
        problems.append("the ID is used twice")
    history = list(map(_entry_json, record.history))
    return data | {
        "description": record.description,
        **{name: getattr(record, name) for name in record.parts},
        "criteria": [{"text": text, "done": done} for text, done in record.criteria],
        "fields": record.fields,
        "problems": problems,
        "created_at": history[0]["at"] if history else None,
        "created_by": history[0]["by"] if history else None,
        "updated_at": history[-1]["at"] if history else None,
        "history": history,
    }


def _task_json(ledger: Ledger, task: Task) -> dict[str, Any]:
    def spelt(ref: str) -> str:
        other = ledger.records.get(ledger.key(ref))
        return other.id if other else ref

    waits = [] if task.finished else list(blockers(ledger, task, Purpose.START))
    return {
        "depends_on": list(map(spelt, task.depends_on)),
        "parent": task.parent and spelt(task.parent),
        "blocks": [each.id for each in indexes.dependants(ledger, task.key)],
        "ready": task.is_todo and not waits,
        "obstacles": [{"code": each.reason.code, "reason": each.text} for each in waits],
        "attempts": leases.attempts(task),
    }


def _entry_json(entry: Entry) -> dict[str, str]:
    return {
        "at": write_time(entry.at),
        "by": entry.by,
        "action": entry.action,
        "note": entry.note,
        "detail": entry.detail,
    }


def time_json(moment: datetime) -> str:
    """A time as every JSON answer has it: in UTC, to the second."""
    return write_time(moment)


def output_json(outputs: Sequence[ProgramOutput]) -> dict[str, Any]:
    """The key `output`, for a record that has any. `text` is null where the log is not in this clone."""
    rows = [
        {"entry": _entry_json(each.entry), "source": each.source or None, "text": each.text, "log": each.log or None}
        for each in outputs
    ]
    return {"output": rows} if rows else {}


def outcome_json(outcome: Outcome) -> dict[str, Any]:
    """The record that the call was about, if any, with what the call has to say."""
    data = record_json(outcome.ledger, outcome.record) if outcome.record else {}
    data |= {"message": outcome.summary, "notes": list(outcome.notes), "freed": [task.id for task in outcome.freed]}
    if outcome.work:
        data["todo"] = outcome.work
    if outcome.state:
        data["state"] = outcome.state
    return data | output_json(outcome.output)


def to_json(ledger: Ledger, value: object, whole: bool = True) -> Any:
    """Convert any result to JSON values. Unless `whole` is set, a record gives only its ID, title and status."""
    if isinstance(value, Record):
        return record_json(ledger, value) if whole else {"id": value.id, "title": value.title, "status": value.status}
    if isinstance(value, Outcome):
        return outcome_json(value)
    if isinstance(value, datetime):
        return write_time(value)
    if isinstance(value, date | Condition):
        return str(value)
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: to_json(ledger, each, whole) for key, each in value.items() if not isinstance(each, Ledger)}
    if isinstance(value, list | tuple | frozenset):
        return [to_json(ledger, each, whole) for each in (sorted(value) if isinstance(value, frozenset) else value)]
    return value
