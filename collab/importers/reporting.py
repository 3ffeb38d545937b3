"""An import's report, as text and as JSON."""

from collections import Counter
from typing import Any

from collab.format.kinds import Task
from collab.importers.importing import ImportReport
from collab.model.phrases import counted, listed
from collab.render.plain import one_line

_MAX_FIXES_SHOWN = 20
_TITLES = {
    "tick": "Tick",
    "yaml": "a task list",
    "backlog": "Backlog.md",
    "taskmaster": "Task Master",
    "beads": "Beads",
    "ai-collab": "AI Collaboration",
    "github": "GitHub issues",
    "checklist": "a checklist",
    "csv": "CSV",
    "collab": "Collab",
}


def report_text(report: ImportReport, dry_run: bool = False) -> str:
    """The fixes and notes come first, and then the counts."""
    lines = [f"Fixed {id}: {what}." for id, what in report.mended[:_MAX_FIXES_SHOWN]]
    if (more := len(report.mended) - _MAX_FIXES_SHOWN) > 0:
        lines.append(f"Fixed {more:,} more; the records' histories and --json have them all.")
    lines += report.notes
    if report.agents:
        lines.append(f"Registered {listed(report.agents)}.")
    verb = "would import" if dry_run else "imported"
    lines.append(
        f"Read {report.read:,} from {report.source} ({_TITLES[report.format]}): "
        f"{verb} {len(report.imported):,}, skipped {len(report.skipped):,}."
    )
    lines += (f"  {verb} {part}" for part in _by_kind(report))
    by_reason: dict[str, list[str]] = {}
    for subject, reason in report.skipped:
        by_reason.setdefault(reason, []).append(subject)
    lines += (f"  skipped {len(subjects):,}, {reason}: {listed(subjects, 5)}" for reason, subjects in by_reason.items())
    if report.commented:
        comments, ids = counted(_comments(report), "new comment"), listed([each.id for each in report.commented], 5)
        lines.append(f"  {'would add' if dry_run else 'added'} {comments} to records that were skipped: {ids}")
    if dry_run:
        lines.append("A dry run: nothing was written.")
    return "\n".join(map(one_line, lines))


def _comments(report: ImportReport) -> int:
    return sum(each.comments for each in report.commented)


def _by_kind(report: ImportReport) -> list[str]:
    statuses = Counter(record.status for record in report.imported if isinstance(record, Task))
    detail = ", ".join(f"{statuses[status]:,} {status}" for status in Task.lifecycle.by_name if statuses[status])
    return [
        counted(number, kind).replace("memorys", "memories") + (f": {detail}" if kind == "task" else "")
        for kind, number in Counter(record.kind for record in report.imported).items()
    ]


def report_json(report: ImportReport, dry_run: bool = False) -> dict[str, Any]:
    return {
        "format": report.format,
        "source": report.source,
        "dry_run": dry_run,
        "read": report.read,
        "imported": len(report.imported),
        "skipped": len(report.skipped),
        "new_comments": _comments(report),
        "commented_records": [each._asdict() for each in report.commented],
        "records": [
            {"id": each.id, "kind": each.kind, "title": each.title, "status": each.status} for each in report.imported
        ],
        "skipped_records": [remark._asdict() for remark in report.skipped],
        "mended": [{"id": id, "what": what} for id, what in report.mended],
        "agents": report.agents,
        "notes": report.notes,
    }
