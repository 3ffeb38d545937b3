"""A record in one line, and in full."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from collab.format import events
from collab.format.history import Entry
from collab.format.kinds import Memory, Mission, Phase, Plan, Question, Task, Ticket
from collab.format.local_time import show_time
from collab.format.record import CLAIM_FIELDS, Record
from collab.format.values import Lease
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import listed
from collab.render.plain import first_of, fitting, indented, one_line
from collab.rules import leases, review_stages
from collab.rules.blockers import Purpose, blockers
from collab.rules.group_blocks import group_blocks
from collab.rules.phase_order import phases_of
from collab.rules.planning import iterations
from collab.rules.waiting import is_ready

if TYPE_CHECKING:
    from collab.operations.queries.history import Event

_ROUTINE = (
    events.Created,
    events.Claimed,
    events.Started,
    events.Reserved,
    events.Reviewing,
    events.Testing,
    events.Answering,
    events.Planning,
    events.Checking,
    events.Returned,
    events.Edited,
    events.Received,
    events.Planned,
)


def state_of(ledger: Ledger, record: Record) -> str:
    """The status as people think of it: a `todo` task is ready or waiting, and a phase may be open."""
    if record.faults or record.key in ledger.duplicates:
        return "broken"
    if isinstance(record, Task):
        if record.is_todo:
            return "ready" if is_ready(ledger, record) else "waiting"
        return record.outcome if record.finished and record.outcome in ("failed", "skipped") else record.status
    if isinstance(record, Phase) and not record.finished:
        from collab.rules.progress import phase_ending

        if ending := phase_ending(ledger, record):
            return ending
        return "open" if record.key in group_blocks(ledger).current else "waiting"
    return record.type if isinstance(record, Memory) and not record.finished else record.status


def line(ledger: Ledger, record: Record, width: int | None = None) -> str:
    """`TASK-002 [in_progress @claude] Create the tables (high, #db)`."""
    state, extras = state_of(ledger, record), []
    if isinstance(record, Task | Ticket) and record.priority != "medium":
        extras.append(record.priority)
    if isinstance(record, Task):
        if review_stages.reports_failure(record):
            extras.append("the work failed")
        if record.assigned_to and not record.holder:
            extras.append(f"for {record.assigned_to}")
        if record.tags:
            extras += [f"#{one_line(tag, width)}" for tag in (record.tags[:5] if width else record.tags)]
    elif isinstance(record, Ticket) and record.critical:
        extras = ["critical"]
    elif isinstance(record, Mission | Phase | Plan):
        from collab.rules.progress import progress

        counts = progress(ledger, record)
        extras += [f"{counts.finished}/{counts.total}", *counts.shortfalls]
    holder = f" {record.holder}" if record.holder else ""
    text = f"{record.id} [{state}{holder}] {one_line(record.title, width)}"
    return f"{text} ({', '.join(extras)})" if extras else text


def entry_line(entry: "Entry | Event", width: int | None = None) -> str:
    about = "" if isinstance(entry, Entry) or not entry.id else f" {entry.id}"
    line = entry if isinstance(entry, Entry) else entry.entry
    detail = f" {one_line(line.detail, width)}" if line.detail and not isinstance(line, events.Created) else ""
    note = f": {indented(entry.note, width)}" if entry.note else ""
    return f"{show_time(entry.at)}{about} {entry.by} {entry.action}{detail}{note}"


def facts(ledger: Ledger, record: Record) -> Iterator[tuple[str, str]]:
    """The record's fields, known and unknown, and what follows from them, as labels and texts."""
    for fault in record.faults:
        yield "broken", f"{fault.message}; {fault.hint}"
    for name, known in record.table.by_name.items():
        value = getattr(record, name)
        if value != known.default and name not in ("status", "phases") and (record.holder or name not in CLAIM_FIELDS):
            text = ", ".join(value) if known.codec.many else value
            if isinstance(value, Lease):
                text = show_time(value.until) + (f" ({value.seconds} s)" if value.seconds else "")
            yield known.key, text if isinstance(text, str) else known.codec.write(value)
    yield from ((item.key, item.text) for _, _, item in record.field_lines if item.expected)
    yield from record.fields.items()
    if isinstance(record, Task):
        yield from _task_facts(ledger, record)
    elif isinstance(record, Mission) and iterations(record):
        yield "iterations", str(iterations(record))
    if tasks := indexes.members(ledger, record.key):
        yield "tasks", listed(tasks, 30)
    if asked := indexes.open_questions(ledger, record.key):
        yield "open questions", listed(asked)


def _task_facts(ledger: Ledger, task: Task) -> Iterator[tuple[str, str]]:
    if not task.finished and (waits := list(islice(blockers(ledger, task, Purpose.START), 8))):
        yield "not ready", "; ".join(blocker.text for blocker in waits)
    if task.is_in_review:
        yield "waits for", review_stages.stage(ledger, task) or "review"
    if waiting := indexes.dependants(ledger, task.key):
        yield "blocks", listed(waiting, 30)
    if subtasks := indexes.subtasks(ledger, task.key):
        yield "subtasks", listed(subtasks, 30)
    if (count := leases.attempts(task)) > 1:
        yield "attempts", str(count)


def texts(record: Record) -> Iterator[tuple[str, str]]:
    """The description, under the empty label, and each labelled part that has text."""
    found = [
        ("", record.description),
        *((part.label, getattr(record, name)) for name, part in record.parts.items()),
    ]
    return ((label, text) for label, text in found if text)


def criteria_lines(record: Record, width: int | None = None) -> list[str]:
    return [
        f"{number}. [{'x' if done else ' '}] {one_line(text, width)}"
        for number, (text, done) in enumerate(record.criteria, 1)
    ]


def detail(ledger: Ledger, record: Record) -> str:
    """Everything about a record."""
    lines = [line(ledger, record), *(f"{label}: {one_line(text)}" for label, text in facts(ledger, record))]
    lines += [f"{label or 'Description'}:\n  {indented(text)}" for label, text in texts(record)]
    if isinstance(record, Plan):
        lines += ["Phases:", *(line(ledger, phase) for phase in phases_of(ledger, record))]
    for label, items in (
        ("Criteria:", criteria_lines(record)),
        ("History:", list(map(entry_line, record.history))),
    ):
        lines += [label, *items] if items else []
    return "\n".join(lines)


def notes_of(record: Record) -> list[Entry]:
    """The history entries that are more than routine, and so worth showing to whoever works on the record."""
    return [entry for entry in record.history if not _is_routine(entry)]


def _is_routine(entry: Entry) -> bool:
    if isinstance(entry, (events.Created, events.Replanned)) and entry.digest:
        return True
    return isinstance(entry, _ROUTINE) and not entry.note


def brief(ledger: Ledger, record: Record, room: int | None = None) -> str:
    """What somebody needs to work on a record, within `room` characters. The latest notes have priority."""

    def share(part: float) -> int | None:
        return None if room is None else int(room * part)

    hidden = ("priority", "tags", "claimed by", "claimed in", "not ready")
    shown = (f"{label}: {one_line(text, share(0.04))}" for label, text in facts(ledger, record) if label not in hidden)
    lines = [line(ledger, record, share(0.04)), *fitting(shown, share(0.12))]
    parts = list(texts(record))
    lines += [f"{label or 'Description'}:\n  {indented(text, share(0.35 / len(parts)))}" for label, text in parts]
    criteria = criteria_lines(record, share(0.05))
    if kept := fitting(criteria, share(0.2)):
        lines += ["Criteria:", *first_of(criteria, len(kept), "({} more: `show`)")]
    notes = notes_of(record)
    left = None if room is None else max(room // 5, room - sum(map(len, lines)) - 100)
    latest = fitting((entry_line(entry, share(0.15)) for entry in reversed(notes)), left)
    if len(latest) < len(notes):
        lines.append(f"Notes (the last {len(latest)} of {len(notes):,}; `show` has all):")
    elif notes:
        lines.append("Notes:")
    lines += reversed(latest)
    if isinstance(record, Question) and record.created:
        lines.insert(1, f"asked by: {record.created.by}")
    return "\n".join(lines)
