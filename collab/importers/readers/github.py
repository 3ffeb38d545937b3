"""The output of `gh issue list --json`, or the issues of GitHub's REST API."""

from typing import Any

from collab.format.events import Cancelled, Commented, Completed
from collab.importers.fields import fill
from collab.importers.items import Batch, Remark, SourceEvent, SourceItem
from collab.importers.loose_values import as_list, as_record, as_records, as_text, as_time, label, unreadable
from collab.importers.markup import extract_criteria

_PREFIX = "GH-"
_KEYS_WITH_NAMES = ("milestone", "issue type", "type", "project items")
_CLOSED_BY_KEYS = ("closed by pull requests references", "closed by")
_READ_SEPARATELY = frozenset(
    {"number", "body", "state", "state reason", "closed", "closed at", "comments", *_KEYS_WITH_NAMES}
)
_INTERNAL = frozenset({"id", "node id", "author association"})


def recognises(data: Any) -> bool:
    if not isinstance(data, list) or not data or not isinstance(data[0], dict):
        return False
    numbered = {"number", "title"} <= data[0].keys() and "status" not in data[0]
    return numbered or data[0].get("state") in ("OPEN", "CLOSED")


def read(data: Any, name: str) -> Batch:
    batch = Batch()
    for number, entry in enumerate(as_list(data), 1):
        where = f"{name}, issue {number}"
        issue = {label(key): value for key, value in as_record(entry, where).items()}
        if "title" not in issue:
            raise unreadable(where, "it has no title", "add `title` to the fields after `--json`")
        if issue.get("pull request"):
            batch.skipped.append(Remark(_id(issue) or where, "a pull request"))
        else:
            batch.items.append(_item(issue, where))
    return batch


def _item(issue: dict[str, Any], where: str) -> SourceItem:
    item = SourceItem(where, id=_id(issue), created_by=_name(issue.get("author") or issue.get("user")))
    item.description, item.criteria = extract_criteria(as_text(issue.get("body")))
    item.tags = _names(issue.get("labels"))
    item.depends_on += _links(item, issue, "blocked by")
    item.blocks += _links(item, issue, "blocking")
    item.parent = next(iter(_links(item, issue, "parent")), "")
    item.status = "todo"
    if isinstance(comments := issue.get("comments"), list):
        for comment in as_records(comments, where):
            at, by = as_time(comment.get("createdAt")), _name(comment.get("author"))
            item.history.append(SourceEvent.of(Commented, at, by, as_text(comment.get("body"))))
    closed = as_time(issue.get("closed at"))
    state = label(as_text(issue.get("state")))
    if state in ("closed", "merged") or issue.get("closed") or (closed and "state" not in issue):
        dropped = label(as_text(issue.get("state reason"))) in ("not planned", "duplicate")
        item.status = "cancelled" if dropped else "done"
        if closed:
            item.history.append(SourceEvent.of(Cancelled if dropped else Completed, closed, ""))
    item.keep("url", _url(issue))
    item.keep("closed by", [_name(each) or _url(each) for key in _CLOSED_BY_KEYS for each in _nodes(issue.get(key))])
    for key in _KEYS_WITH_NAMES:
        item.keep(key, _names(issue.get(key)))
    others = (key for key in issue if key not in _READ_SEPARATELY and key not in _INTERNAL and not key.endswith("url"))
    kept = [(key, issue[key]) for key in others if issue[key] and not isinstance(issue[key], list | dict)]
    return fill(item, [*kept, ("assignees", _names(issue.get("assignees")))])


def _links(item: SourceItem, issue: dict[str, Any], name: str) -> list[str]:
    """The linked issues of the same repository. An issue of another repository is kept as a URL."""
    ids = []
    own_repository = _url(issue).rpartition("/")[0]
    for other in _nodes(issue.get(name)):
        if own_repository and (url := _url(other)) and url.rpartition("/")[0] != own_repository:
            item.keep(f"{name} elsewhere", url)
        elif id := _id(other):
            ids.append(id)
    return ids


def _url(issue: object) -> str:
    if not isinstance(issue, dict):
        return ""
    return as_text(issue.get("html url") or issue.get("html_url") or issue.get("url"))


def _id(issue: object) -> str:
    number = as_text(issue.get("number")) if isinstance(issue, dict) else ""
    return number and _PREFIX + number


def _nodes(value: object) -> list[Any]:
    return as_list(value.get("nodes", value) if isinstance(value, dict) else value)


def _name(value: object) -> str:
    if isinstance(value, dict):
        value = value.get("login") or value.get("name") or value.get("title")
    return as_text(value)


def _names(value: object) -> list[str]:
    return list(filter(None, map(_name, _nodes(value))))
