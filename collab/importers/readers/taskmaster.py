"""Task Master's tasks.json, with or without tags."""

import re
from collections.abc import Iterator
from typing import Any

from collab.importers.fields import fill
from collab.importers.items import Batch, SourceItem
from collab.importers.loose_values import as_records, as_text, as_words, unreadable

_READ_SEPARATELY = frozenset({"id", "subtasks", "dependencies", "details", "testStrategy", "parentTaskId", "parentId"})


def recognises(data: Any) -> bool:
    tasks = [task for tasks in _by_tag(data).values() for task in tasks if isinstance(task, dict)]
    return bool(_by_tag(data)) and (
        "tasks" not in data or any("id" in task and {"testStrategy", "dependencies"} & set(task) for task in tasks)
    )


def _by_tag(data: Any) -> dict[str, list[Any]]:
    if not isinstance(data, dict):
        return {}
    tags = {tag: body.get("tasks") for tag, body in data.items() if isinstance(body, dict)}
    if isinstance(data.get("tasks"), list):
        tags["" if "master" in tags else "master"] = data["tasks"]
    return {tag or "untagged": tasks for tag, tasks in tags.items() if isinstance(tasks, list)}


def read(data: Any, name: str) -> Batch:
    """Every tag numbers its tasks from 1, so each but `master` gets an ID prefix of its own."""
    tags = _by_tag(data)
    if not tags:
        raise unreadable(name, "it has no `tasks` list, at the top or under a tag")
    batch = Batch()
    prefixes: set[str] = set()
    for tag, tasks in tags.items():
        prefix = "" if tag == "master" else _prefix(tag, prefixes)
        for number, task in enumerate(as_records(tasks, f"{name}, tag {tag}"), 1):
            items = _with_subtasks(task, prefix, f"{name}, tag {tag}, task {number}")
            if prefix:
                for item in items:
                    item.tags.append(tag)
            batch.items += items
    return batch


def _prefix(tag: str, taken: set[str]) -> str:
    stem = re.sub(r"[^A-Z0-9]", "", tag.upper())[:12]
    prefix = stem = stem if stem[:1].isalpha() else f"TAG{stem}"
    number = 1
    while prefix in taken:
        number += 1
        prefix = f"{stem}{number}"
    taken.add(prefix)
    return f"{prefix}-"


def _with_subtasks(task: dict[str, Any], prefix: str, where: str) -> list[SourceItem]:
    number = as_text(task.get("id"))
    parent = _item(task, where, prefix + number if number else "")
    parent.depends_on += [prefix + link for link in as_words(task.get("dependencies"))]
    return [parent, *_descendants(task, parent, prefix)]


def _descendants(task: dict[str, Any], parent: SourceItem, prefix: str) -> Iterator[SourceItem]:
    subtasks = as_records(task.get("subtasks"), parent.where)
    numbers = [as_text(subtask.get("id")).rpartition(".")[2] for subtask in subtasks]
    children = [
        _item(subtask, f"{parent.where}.{place}", f"{parent.id}.{own}" if own and parent.id else "")
        for place, (subtask, own) in enumerate(zip(subtasks, numbers, strict=True), 1)
    ]
    siblings = dict(zip(reversed(numbers), reversed(children), strict=True))
    for subtask, child in zip(subtasks, children, strict=True):
        child.parent = parent
        child.priority = child.priority or parent.priority
        for link in as_words(subtask.get("dependencies")):
            # A bare number is a sibling if there is one of that number, and otherwise a task.
            sibling = siblings.get(link.removeprefix(f"{parent.id.removeprefix(prefix)}."))
            child.depends_on.append(sibling if sibling and sibling is not child else prefix + link)
        yield child
        yield from _descendants(subtask, child, prefix)


def _item(data: dict[str, Any], where: str, id: str) -> SourceItem:
    item = SourceItem(where, id=id, description=as_text(data.get("description")))
    item.add_section("Details", data.get("details"))
    item.add_section("Test strategy", data.get("testStrategy"))
    fill(item, (pair for pair in data.items() if pair[0] not in _READ_SEPARATELY and pair[0] != "description"))
    return item
