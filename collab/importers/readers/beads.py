"""Beads' issues.jsonl: one issue a line."""

import json
import re
from typing import Any

from collab.format.events import Commented, Completed
from collab.importers.fields import fill, translate
from collab.importers.items import Batch, Remark, SourceEvent, SourceItem, check_count
from collab.importers.loading import load_json
from collab.importers.loose_values import as_record, as_records, as_text, as_time, unreadable

_STATUSES = {"open": "todo", "closed": "done", "deferred": "backlog", "hooked": "in_progress"}
_PRIORITIES = {"0": "urgent", "1": "high", "2": "medium", "3": "low", "4": "lowest"}
_NOT_WORK = frozenset({"event", "message", "agent", "role", "rig", "slot", "memory"})
_DERIVED = ("_type", "content_hash", "dependency_count", "dependent_count", "comment_count", "dependents")
_SIGNATURE = re.compile(r'\s*\{[^\n]*"(?:issue_type|_type)"\s*:')


def recognises(text: str) -> bool:
    if not _SIGNATURE.match(text):
        return False
    try:
        return bool({"issue_type", "_type"} & json.loads(text.lstrip().partition("\n")[0]).keys())
    except ValueError:
        return False


def read(text: str, name: str) -> Batch:
    records = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
            raise unreadable(f"{name}:{number}", "a merge conflict is unresolved")
        if line.strip():
            records.append((f"{name}:{number}", load_json(line, name, number)))
            check_count(name, len(records))
    return read_records(records)


def read_records(records: list[tuple[str, Any]]) -> Batch:
    batch = Batch()
    newest: dict[tuple[str, str], tuple[str, dict[str, Any]]] = {}
    for where, record in records:
        issue = as_record(record, where)
        id, created = as_text(issue.get("id")), as_text(issue.get("created_at"))
        # A union merge of the file leaves two versions of one issue.
        key = (id, created) if id and created else (where, "")
        if key in newest:
            batch.skipped.append(Remark(id, "an older version of an issue in the same file"))
            if _updated(issue) < _updated(newest[key][1]):
                continue
        newest[key] = where, issue
    for where, issue in newest.values():
        if reason := _reason_to_skip(issue):
            batch.skipped.append(Remark(as_text(issue.get("id")) or where, reason))
        else:
            batch.items.append(_item(dict(issue), where))
    return batch


def _updated(issue: dict[str, Any]) -> float:
    at = as_time(issue.get("updated_at"))
    return at.timestamp() if at else 0


def _reason_to_skip(issue: dict[str, Any]) -> str:
    if issue.get("status") == "tombstone":
        return "deleted in Beads (a tombstone)"
    for type in map(as_text, (issue.get("issue_type"), issue.get("_type"))):
        if type in _NOT_WORK:
            return f"not work (of type {type})"
    return "not work (a template)" if issue.get("is_template") else ""


def _item(issue: dict[str, Any], where: str) -> SourceItem:
    item = SourceItem(where, description=as_text(issue.pop("description", None)))
    for key in _DERIVED:
        issue.pop(key, None)
    item.add_section("Design", issue.pop("design", None))
    item.add_section("Notes", issue.pop("notes", None))
    # Beads leaves out a priority of 0, its highest.
    priority = as_text(issue.pop("priority", 0 if "issue_type" in issue else None))
    item.priority = _PRIORITIES.get(priority.upper().removeprefix("P"), priority)
    if (minutes := as_text(issue.get("estimated_minutes"))).isdecimal():
        item.estimated_hours = f"{float(minutes) / 60:.2f}"
        del issue["estimated_minutes"]
    for link in as_records(issue.pop("dependencies", None), where):
        target, type = as_text(link.get("depends_on_id")), as_text(link.get("type")) or "blocks"
        if type == "blocks":
            item.depends_on.append(target)
        elif type == "parent-child" and not item.parent:
            item.parent = target
        else:
            item.keep(type, target)
    for comment in as_records(issue.pop("comments", None), where):
        at, by = as_time(comment.get("created_at")), as_text(comment.get("author"))
        item.history.append(SourceEvent.of(Commented, at, by, as_text(comment.get("text"))))
    if closed := as_time(issue.get("closed_at")):
        del issue["closed_at"]
        reason = as_text(issue.pop("close_reason", None))
        item.history.append(SourceEvent.of(Completed, closed, "", "" if reason == "Closed" else reason))
        item.status_hints.append("done")
    # An issue's owner is responsible for it, and is usually its author; the assignee does the work.
    item.keep("owner", issue.pop("owner", None))
    if (type := issue.pop("issue_type", None)) != "task":
        item.keep("issue type", type)
    fill(item, issue.items())
    item.status = translate(item.status, _STATUSES)
    return item
