"""The status as text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple, TypeVar

from collab.format import statuses
from collab.format.events import Waiting
from collab.format.kinds import Memory, Mission, Task
from collab.format.local_time import show_time
from collab.format.record import Record
from collab.model.ledger import Ledger
from collab.model.phrases import counted, listed
from collab.operations.queries.status import Status
from collab.operations.team.agents import Member
from collab.render.outcomes import next_step
from collab.render.plain import fitting, one_line
from collab.render.records import entry_line, line, notes_of
from collab.rules.dependencies import EXACT_UP_TO
from collab.rules.group_blocks import group_blocks
from collab.rules.planning import planning_need
from collab.rules.stalls import Need

T = TypeVar("T")

_MOST_LINES = 30
_TITLE_ROOM = 40
_NEEDS = {"plan": "waits to be broken down", "check": "waits for its criteria to be checked"}


class _Section(NamedTuple):
    """A section of the status. `lines` is lazy, since only a few of them may fit."""

    title: str
    lines: Iterable[str]
    total: int


def status_text(status: Status, room: int | None = None) -> str:
    """Write the status, the most important first. With `room`, each section gets a share and says what it left out."""
    lines = fitting(about_you(status, room and 160), room and room * 3 // 5)
    parts = [part for part in _sections(status, room and 100) if part.total]
    for index, (title, items, total) in enumerate(parts):
        share = None
        if room is not None:
            left = room - sum(len(each) + 1 for each in lines)
            if left <= _TITLE_ROOM:
                break
            share = max(0, left * 2 // (len(parts) - index + 1) - _TITLE_ROOM)
        kept = fitting((f"  {item}" for item in islice(items, room and _MOST_LINES)), share)
        lines += [f"{title}:" if len(kept) == total else f"{title} ({len(kept)} of {total:,}):", *kept]
    return "\n".join(lines)


def about_you(status: Status, width: int | None = None) -> Iterator[str]:
    you, ledger, upcoming = status.you, status.ledger, status.next
    yield f"{one_line(status.project or 'Collab', width)}: {tally(status)}"
    window = f", another window of {you.base}" if you.base != you.name and you.base in ledger.agents else ""
    yield one_line(
        f"You are {you.name} ({', '.join(you.roles)}){window}. {status.guidance}".strip(), width and 3 * width
    )
    yield from (one_line(notice, width and 2 * width) for notice in status.notices)
    if upcoming.record and you.is_person and ledger.settings.paused:
        yield "The team is paused: no bot starts anything until a person runs `collab resume`."
    if upcoming.record:
        step = "`next` shows its details and notes." if upcoming.record.holder else next_step(upcoming)
        what = line(ledger, upcoming.record, width)
        yield f"Next: {what} {step}" if what.endswith((".", "?", "!")) else f"Next: {what}. {step}"
    else:
        yield one_line(upcoming.summary, width and 3 * width)
    for record in status.holding:
        yield f"You hold {line(ledger, record, width)}"
        # A note that the record was waiting is out of date once it is held again.
        notes = (each for each in reversed(notes_of(record)) if each.note and not isinstance(each, Waiting))
        if note := next(notes, None):
            yield f"  last note: {entry_line(note, width)}"


def tally(status: Status) -> str:
    counts = [
        f"{count:,} {name}" + (f" ({status.ready:,} ready)" if name == statuses.TODO else "")
        for name, count in status.counts.items()
    ]
    return ", ".join([counted(sum(status.counts.values()), "task"), *counts])


def sections(status: Status) -> list[tuple[str, Sequence[str]]]:
    """The title and the uncut lines of each section."""
    return [(title, list(lines)) for title, lines, _ in _sections(status, None)]


def _sections(status: Status, width: int | None) -> list[_Section]:
    def section(title: str, items: Sequence[T], word: Callable[[T], str]) -> _Section:
        return _Section(title, map(word, items), len(items))

    ledger, path = status.ledger, status.critical_path
    return [
        section("Waiting for a person", status.needs_person, lambda need: need_line(need, width)),
        section("Critical tickets", status.critical_tickets, lambda ticket: line(ledger, ticket, width)),
        section("Progress", status.progress, lambda each: group_line(ledger, each.record, width)),
        section("Agents", status.agents, member_line),
        section("Critical path", [path] if len(path) > 1 else [], _path_line),
        section("Blocking most", status.bottlenecks, lambda each: _bottleneck_line(*each)),
        section("Decisions and context", status.memories, lambda memory: _memory_line(memory, width and 2 * width)),
    ]


def group_line(ledger: Ledger, group: Record, width: int | None = None) -> str:
    """A mission or phase with its progress, and what holds it up."""
    need, urgent = planning_need(ledger, group), group_blocks(ledger).urgent
    remarks = ["urgent"] if isinstance(group, Mission) and group.urgent and not group.finished else []
    if urgent and group.key in group_blocks(ledger).current:
        remarks.append(f"held back by the urgent {urgent}")
    elif need and not group.holder:
        remarks.append(_NEEDS[need])
    return line(ledger, group, width) + (f": {', '.join(remarks)}" if remarks else "")


def _path_line(path: Sequence[Task]) -> str:
    return f"{counted(len(path), 'task')}: {listed(path, 6).replace(', ', ' → ')}"


def _bottleneck_line(task: Task, count: int) -> str:
    return f"{task.id} holds up {counted(count, 'task')}" + (" or more" if count > EXACT_UP_TO else "")


def _memory_line(memory: Memory, width: int | None) -> str:
    from collab.operations.team.memory import text_of

    return f"{memory.id} {one_line(text_of(memory), width)}"


def need_line(need: Need, width: int | None = None) -> str:
    return f"{need.record.id} {one_line(need.reason, width)} ({one_line(need.record.title, width and width // 2)})"


def member_line(member: Member) -> str:
    skills = f"; {', '.join(member.capabilities)}" if member.capabilities else ""
    work = f" on {listed(member.holding, 4)}" if member.holding else ""
    return f"{member.name} ({member.type}: {', '.join(member.roles)}{skills}) {member.status}{work}"


def holding_text(member: Member) -> str:
    """The first few IDs of what an agent holds."""
    return listed(member.holding)


def seen_line(member: Member, seen: datetime | None) -> str:
    return member_line(member) + (f", last seen {show_time(seen)}" if seen else "")
