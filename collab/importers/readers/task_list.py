"""A list of tasks in YAML or JSON, bare or under `tasks:`, as `tick import` takes it."""

from typing import Any

from collab.importers.fields import field_of, fill_with_ledger_fields
from collab.importers.items import Batch, Remark, SourceItem
from collab.importers.loose_values import as_list, as_record, as_text, label, unreadable

_SUBTASKS = ("subtasks", "sub tasks", "children")


def read(data: Any, name: str) -> Batch:
    entries = data.get("tasks") if isinstance(data, dict) else data
    if not isinstance(entries, list):
        raise unreadable(name, "expected a list of tasks, bare or under `tasks:`")
    batch = Batch(derives_blocked=True, links_to_ledger=True)
    _add(batch, entries, f"{name}, task ", "")
    other_keys = [key for key in data if key != "tasks"] if isinstance(data, dict) else []
    for key in other_keys:
        titles = filter(None, map(_title, as_list(data[key])))
        batch.skipped += (Remark(title, f"under `{key}`, not under `tasks`") for title in titles)
    return batch


def _title(entry: object) -> str:
    pairs = entry.items() if isinstance(entry, dict) else ()
    return next((as_text(value) for key, value in pairs if field_of(key) == "title"), "")


def _add(batch: Batch, entries: list[Any], place: str, parent: SourceItem | str) -> None:
    for number, entry in enumerate(entries, 1):
        item = SourceItem(f"{place}{number}", parent=parent)
        data = dict(as_record({"title": entry} if isinstance(entry, str) else entry, item.where))
        subtasks = [each for key in list(data) if label(key) in _SUBTASKS for each in as_list(data.pop(key))]
        fill_with_ledger_fields(item, data.items())
        if not item.title:
            raise unreadable(item.where, "it has no title")
        batch.items.append(item)
        _add(batch, subtasks, f"{item.where}.", item)
