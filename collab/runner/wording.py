"""What `collab run` says, as text and as JSON."""

import time
from datetime import UTC, datetime
from typing import Any

from collab.format.values import write_time
from collab.model.phrases import counted, listed
from collab.render.plain import one_line
from collab.runner.activity import Activity
from collab.runner.control import RunPreview
from collab.runner.jobs import duration
from collab.runner.run_log import RunEvent, RunLog
from collab.store.integration_branch import INTEGRATION


def _spent(cost: float | None, tokens: int | None) -> str:
    if cost is not None:
        return f"${cost:.2f}"
    return f"{tokens:,} tokens" if tokens else ""


def event_line(event: RunEvent) -> str:
    figures = [duration(event.seconds) if event.seconds is not None else "", _spent(event.cost, event.tokens)]
    suffix = f" [{', '.join(filter(None, figures))}]" if any(figures) else ""
    return f"{time.strftime('%H:%M:%S', time.localtime(event.at))} {event.text}{suffix}"


def activity_row(activity: Activity) -> list[str]:
    record = activity.record
    return [
        activity.agent,
        activity.doing,
        record.id if record else "",
        one_line(record.title, 80) if record else "",
        duration(int(activity.seconds)) if activity.seconds is not None else "",
        _spent(activity.cost, activity.tokens),
    ]


def run_log_json(log: RunLog) -> dict[str, Any]:
    def event_json(event: RunEvent) -> dict[str, Any]:
        return event._asdict() | {"at": write_time(datetime.fromtimestamp(event.at, UTC))}

    return {
        "state": log.state,
        "message": log.events[-1].text if log.events else "",
        "runs": log.runs,
        "cost": log.cost,
        "logs": str(log.folder),
        "events": [event_json(event) for event in log.events],
    }


def total_lines(log: RunLog) -> list[str]:
    merged = sum(event.kind == "merged" for event in log.events)
    figures = [counted(log.runs, "run"), duration(log.events[-1].at - log.events[0].at)]
    figures += [f"${log.cost:.2f} as far as clients report it"] if log.cost is not None else []
    lines = [f"{', '.join(figures)}. Logs: {log.folder}"]
    if merged:
        lines.append(f"{counted(merged, 'task')} merged. To take the work: git merge {INTEGRATION}")
    return lines


def run_log_text(log: RunLog | None) -> str:
    if not log or not log.events:
        return "Nothing has been run here yet."
    lines = [f"Run of {time.strftime('%Y-%m-%d', time.localtime(log.events[0].at))}:"]
    for event in log.events:
        lines.append(event_line(event))
        if event.kind in ("failed", "returned"):
            lines.append(f"         {event.log}")
    at_work = listed([f"{each.agent} on {each.task}" for each in log.under_way])
    if log.state == "running":
        lines.append(f"It is running{f': {at_work}' if at_work else ''}.")
    elif log.state == "killed":
        lines.append(f"It was killed{f', with {at_work}' if at_work else ''}. `collab run` carries on.")
    return "\n".join([*lines, *total_lines(log)])


def preview_json(preview: RunPreview) -> dict[str, Any]:
    starts, merges, options = preview
    rows = [
        {"agent": each.agent, "task": each.record and each.record.id, "work": each.work or None}
        | {"branch": each.branch, "command": each.command}
        for each in starts
    ]
    return {"agents": rows, "merges": [task.id for task in merges], "check": options.check}


def preview_text(preview: RunPreview) -> str:
    starts, merges, options = preview
    lines = []
    for agent, command, record, work, branch in starts:
        what = f"would {work} {record.id} ({one_line(record.title, 80)})" if record else "would wait"
        lines += [f"{agent} {what}{f' on {branch}' if branch else ''}", f"  {one_line(command)}"]
    lines += [f"{task.id} would be merged into {INTEGRATION}" for task in merges]
    steps = {"prepare": options.prepare, "check": options.check}
    return "\n".join(lines + [f"{name}: {one_line(step)}" for name, step in steps.items() if step])
