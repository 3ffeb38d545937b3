"""Collab's own formats: the JSON of `collab export` or `collab list --json`, or another COLLAB.md."""

import re
from typing import Any

from collab.format.body import Criterion
from collab.format.events import Created
from collab.format.ids import key_of
from collab.format.kinds import KINDS, TICKETS
from collab.format.record import Record
from collab.format.settings import FORMAT_VERSION
from collab.format.text import unescape
from collab.importers.exporting import ledger_json
from collab.importers.items import Batch, SourceAgent, SourceEvent, SourceItem
from collab.importers.loose_values import as_list, as_record, as_records, as_text, as_time, as_words, unreadable
from collab.model.ledger import Ledger
from collab.store.files.reading import require_undamaged
from collab.text.markdown import split_front_matter
from collab.text.secret_shapes import find_secrets

_KINDS: dict[str, type[Record]] = {kind.kind: kind for kind in KINDS}


def recognises(data: Any) -> bool:
    if isinstance(data, list):
        return bool(data) and isinstance(data[0], dict) and {"kind", "history", "criteria"} <= data[0].keys()
    return isinstance(data, dict) and "collab" in data and "records" in data


def recognises_markdown(text: str) -> bool:
    return bool(re.search(r"^collab:", split_front_matter(text).front_matter or "", re.M))


def read_markdown(text: str, name: str) -> Batch:
    ledger = _parse(text, name)
    if ledger.unnamed:
        raise unreadable(name, "some of its tasks have no ID yet", "import what `collab export` gives for it")
    return read(ledger_json(ledger), name)


def read(data: Any, name: str) -> Batch:
    """The records are taken from `records`, so edits there count. Their layout comes from `markdown`."""
    export = {"records": data} if isinstance(data, list) else as_record(data, name)
    if (version := as_text(export.get("collab", FORMAT_VERSION))) != str(FORMAT_VERSION):
        raise unreadable(name, f"it has format {version[:20]}, not {FORMAT_VERSION}", "upgrade Collab")
    batch = Batch(is_ledger=True)
    if isinstance(markdown := export.get("markdown"), str):
        batch.ledger = _parse(markdown, f"{name}, markdown")
    for number, record in enumerate(as_records(export.get("records"), name), 1):
        item = _item(record, f"{name}, record {number}")
        typed = batch.ledger and batch.ledger.records.get(key_of(item.id))
        if typed and type(typed) is item.kind and not typed.faults and not _contains_secret(typed):
            item.typed = typed
        if any(find_secrets(item.title)):  # Noting a fix also stores the uid, which may depend on the title.
            item.fixes.append("masked a secret in its title")
        batch.items.append(item)
    for agent in as_records(export.get("agents"), name):
        roles, capabilities = (tuple(as_words(agent.get(key))) for key in ("roles", "capabilities"))
        batch.agents.append(SourceAgent(as_text(agent.get("name")), as_text(agent.get("type")), roles, capabilities))
    batch.log = _history(export, name)
    return batch


def _parse(text: str, name: str) -> Ledger:
    ledger = Ledger.parse(text.encode(errors="surrogatepass"))
    require_undamaged(ledger, name)
    return ledger


def _item(data: dict[str, Any], where: str) -> SourceItem:
    named = as_text(data.get("kind")) or "task"
    kind = TICKETS.get(as_text(data.get("type"))) if named == "ticket" else _KINDS.get(named)
    if kind is None:
        raise unreadable(where, f"it is of no known kind ({named[:40]})")
    item = SourceItem(
        where, kind, as_text(data.get("id")), as_text(data.get("title")), as_text(data.get("description"))
    )
    for name in (kind.table.by_name.keys() | kind.parts.keys()) & data.keys():
        value = data[name]
        if name in kind.table.references and name != "when":  # A condition is more than an ID.
            item.links[name] = list(map(as_text, as_list(value)))
        else:
            item.values[name] = list(map(as_text, value)) if isinstance(value, list) else as_text(value)
    if "lease" in kind.table.by_name:
        item.values["lease"] = as_text(data.get("lease") or data.get("lease_until"))
    boxes = as_records(data.get("criteria"), where)
    item.criteria = [Criterion(as_text(box.get("text")), box.get("done") is True) for box in boxes]
    item.fields = {key: as_text(value) for key, value in as_record(data.get("fields") or {}, where).items()}
    item.history = _history(data, where)
    created = (entry for entry in (each.as_given() for each in item.history) if isinstance(entry, Created))
    item.uid = next((entry.uid for entry in created if entry.uid), as_text(data.get("mark")))
    return item


def _history(data: dict[str, Any], where: str) -> list[SourceEvent]:
    return [
        SourceEvent(as_time(entry.get("at")), *(as_text(entry.get(key)) for key in ("by", "action", "note", "detail")))
        for entry in as_records(data.get("history"), where)
    ]


def _contains_secret(record: Record) -> bool:
    """Whether the record has a secret. It then loses its layout, because only rewriting masks the secret."""
    return any(find_secrets(unescape(record.as_typed)))
