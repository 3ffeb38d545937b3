"""A summary of a period, for people."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from collab.errors import Invalid
from collab.format import statuses
from collab.format.events import (
    Advanced,
    Approved,
    Cancelled,
    Completed,
    Created,
    Declined,
    Merged,
    Replaced,
    Skipped,
    Submitted,
)
from collab.format.history import SYSTEM, Entry
from collab.format.kinds import Memory, Mission, Phase, Plan, Task
from collab.format.local_time import to_local
from collab.format.record import Record
from collab.format.values import write_time
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import counted, headline
from collab.operations.queries.history import read_moment
from collab.operations.queries.inbox import inbox
from collab.operations.queries.project_state import project_state
from collab.operations.queries.status import open_groups
from collab.operations.team.memory import text_of
from collab.render.plain import one_line
from collab.rules.context import Context
from collab.rules.phase_order import has_tasks
from collab.rules.progress import Progress, phase_ending, progress
from collab.rules.review_stages import author
from collab.rules.stalls import Need

_ENDINGS = (Completed, Approved, Merged, Advanced, Skipped, Cancelled)
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~]")


class Ended(NamedTuple):
    record: Record
    at: datetime
    by: str
    note: str


class Report(NamedTuple):
    """The data of a report. The fields up to `decisions` cover the period, and the rest describe the present."""

    ledger: Ledger
    project: str
    since: datetime
    until: datetime
    milestones: list[Ended]
    """The missions, phases and plans that were completed."""
    done: list[Ended]
    failed: list[Ended]
    dropped: list[Ended]
    """The tasks that were skipped or cancelled."""
    added: int
    sent_back: int
    """How many times a reviewer sent work back."""
    failed_checks: int
    conflicts: int
    other_failed_merges: int
    decisions: list[Memory]
    state: str
    why: str
    progress: list[Progress]
    under_way: list[Record]
    needs_person: list[Need]


def report(ctx: Context, *, since: str | datetime = "7d", until: str | datetime | None = None) -> Report:
    """What was finished in a period, and where the project stands. The archive counts too."""
    ledger, end = ctx.ledger, read_moment(until, ctx.now) or ctx.now
    start = read_moment(since, ctx.now) or end
    if start > end:
        raise Invalid("bad-value", "the period ends before it starts", "give a later end, or an earlier start")
    archive, start_stamp = ledger.archive(), write_time(start).encode()
    everything = {**(archive.records if archive else {}), **ledger.records}.values()
    recent = [record for record in everything if not record.last_stamp or record.last_stamp >= start_stamp]

    def within(entry: Entry | Ended | None) -> bool:
        return entry is not None and start <= entry.at <= end

    endings = sorted(filter(None, map(_ended, recent)), key=lambda each: each.at)
    ended = list(filter(within, endings))
    tasks = [(each, each.record) for each in ended if isinstance(each.record, Task)]
    groups = [each for each in ended if isinstance(each.record, Mission | Phase | Plan) and each.record.is_done]
    decisions = (each for each in recent if isinstance(each, Memory) and each.type == "decision")
    send_backs = (entry for record in recent for entry in record.history if isinstance(entry, Declined))
    causes = Counter(entry.merge_failure for entry in send_backs if within(entry) and not entry.held_code)
    state, why = project_state(ctx)
    return Report(
        ledger=ledger,
        project=ledger.settings.project,
        since=start,
        until=end,
        milestones=sorted(
            [*filter(within, _phases_ended_by_tasks(ledger, endings)), *groups], key=lambda each: each.at
        ),
        done=[each for each, task in tasks if task.is_done and task.outcome != "failed"],
        failed=[each for each, task in tasks if task.is_done and task.outcome == "failed"],
        dropped=[each for each, task in tasks if task.is_cancelled],
        added=sum(isinstance(record, Task) and within(record.created) for record in recent),
        sent_back=causes[None],
        failed_checks=causes["check"],
        conflicts=causes["conflict"],
        other_failed_merges=causes["missing work"] + causes["other"],
        decisions=[each for each in decisions if within(each.last(Created, Replaced))],
        state=state,
        why=why,
        progress=[progress(ledger, group) for group in open_groups(ledger)],
        under_way=indexes.held_by(ledger),
        needs_person=inbox(ctx),
    )


def _ended(record: Record) -> Ended | None:
    """When and how a finished record ended. The work is credited to its author, not to its reviewer."""
    last = record.last(*_ENDINGS) if record.finished else None
    if last is None:
        return None
    has_own_note = isinstance(last, Completed) and last.by != SYSTEM
    summary_entry = last if has_own_note else record.last(Submitted, Cancelled, Skipped, Advanced)
    by = (author(record) if isinstance(record, Task) and record.is_done else None) or last.by
    return Ended(record, last.at, by, summary_entry.note if summary_entry else "")


def _phases_ended_by_tasks(ledger: Ledger, endings: Sequence[Ended]) -> Iterator[Ended]:
    """Yield the phases that ended with their last task, without being closed. `endings` must be in order of time."""
    last = {ledger.key(task.phase): at for task, at, _, _ in endings if isinstance(task, Task) and task.phase}
    for key, at in last.items():
        phase = ledger.get(key)
        if isinstance(phase, Phase) and not phase.finished and phase_ending(ledger, phase) == statuses.DONE:
            yield Ended(phase, at, "", "")


def report_markdown(report: Report) -> str:
    """Write the report as Markdown. Users' text is escaped, so that it cannot add links, images or headings."""
    lines = [
        f"# {_escaped(report.project or 'Project')}: report",
        "",
        f"From {to_local(report.since):%Y-%m-%d %H:%M} to {to_local(report.until):%Y-%m-%d %H:%M %Z}: "
        f"{counted(len(report.done), 'task')} done, {len(report.failed):,} failed, "
        f"{len(report.dropped):,} skipped or cancelled, {report.added:,} added, "
        f"{_send_backs(report)}.",
        "",
        f"Now: {_escaped(report.why)}",
    ]
    credits = Counter(each.by for each in report.done).most_common()
    sections: dict[str, Sequence[str]] = {
        "Waiting for a person": [f"{_named(need.record)}: {_escaped(need.reason)}" for need in report.needs_person],
        "Progress": [_progress_line(report.ledger, each) for each in report.progress],
        "Missions and phases completed": [_named(each.record) for each in report.milestones],
        "Failed": list(map(_ended_line, report.failed)),
        "Done": list(map(_ended_line, report.done)),
        "Skipped or cancelled": list(map(_ended_line, report.dropped)),
        "Under way": [f"{_named(each)} ({_escaped(each.holder or '')})" for each in report.under_way],
        "Decisions": [f"{each.id} {_escaped(headline(text_of(each), 300))}" for each in report.decisions],
        "Done by": [f"{_escaped(name)}: {counted(count, 'task')}" for name, count in credits],
    }
    for title, items in sections.items():
        lines += ["", f"## {title}", "", *(f"- {item}" for item in items)] if items else []
    return "\n".join(lines)


def _send_backs(report: Report) -> str:
    by_the_merge = {
        "a failed check": report.failed_checks,
        "a merge conflict": report.conflicts,
        "a merge that failed otherwise": report.other_failed_merges,
    }
    more = [f"{count:,} by {cause}" for cause, count in by_the_merge.items() if count]
    return ", ".join([f"{report.sent_back:,} sent back by a reviewer", *more])


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _named(record: Record) -> str:
    return f"{_escaped(record.id)} {_escaped(record.title)}"


def _progress_line(ledger: Ledger, each: Progress) -> str:
    if not (each.total or each.shortfalls) and not has_tasks(ledger, each.record):
        return f"{_named(each.record)}: not broken down yet"
    unit = "phase" if isinstance(each.record, Plan) else "task"
    parts = [f"{each.finished:,} of {counted(each.total, unit)}", *each.shortfalls]
    if each.record.is_paused:
        parts.append("paused")
    return f"{_named(each.record)}: {', '.join(parts)}"


def _ended_line(each: Ended) -> str:
    return f"{_named(each.record)} ({_escaped(each.by)})" + (
        f": {_escaped(headline(each.note, 200))}" if each.note else ""
    )
