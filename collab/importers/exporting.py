"""The ledger as JSON, which can be imported again without loss, and its tasks as CSV."""

import csv
import io
import json
import re
from typing import Any

from collab.errors import Invalid
from collab.format.kinds import Task
from collab.format.record import Record
from collab.format.settings import FORMAT_VERSION
from collab.format.values import LEASE, write_time
from collab.model.ledger import Ledger
from collab.render.data import record_json, to_json
from collab.rules.context import Context

FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")
"""A spreadsheet would run such a cell. The export puts an apostrophe first, and the import removes it."""

_ALWAYS_EXPORTED = ("status", "priority", "tags", "assigned_to", "claimed_by", "depends_on", "parent", "due_date")
_NOT_IN_CSV = ("lease", "claimed_in", "returns_to")


def export(ctx: Context, format: str = "json") -> str:
    """The ledger as readers see it now, archive included. A broken record is refused, not guessed at."""
    if format not in ("json", "csv"):
        raise Invalid("bad-format", f"there is no export to {format[:40]!r}", "give json or csv")
    ledger = ctx.ledger.commit()
    return _csv(ledger) if format == "csv" else json.dumps(ledger_json(ledger)) + "\n"


def all_records(ledger: Ledger) -> list[Record]:
    """The records of the file, and then those of the archive."""
    archive = ledger.archive()
    archived = [each for key, each in archive.records.items() if key not in ledger.records] if archive else []
    return [*ledger.records.values(), *archived]


def _checked_records(ledger: Ledger) -> list[Record]:
    records = all_records(ledger)
    for record in records:
        ledger.check_not_broken(record)
    return records


def ledger_json(ledger: Ledger) -> dict[str, Any]:
    """Return the ledger as JSON. The key `markdown` has the whole file, which keeps its prose, order and layout."""
    return {
        "collab": FORMAT_VERSION,
        "settings": to_json(ledger, ledger.settings),
        "agents": to_json(ledger, list(ledger.agents.values())),
        "records": [_record_json(ledger, record) for record in _checked_records(ledger)],
        "history": to_json(ledger, list(ledger.events)),
        "markdown": ledger.to_bytes().decode(),
    }


def _record_json(ledger: Ledger, record: Record) -> dict[str, Any]:
    data = record_json(ledger, record) | {"mark": record.uid}
    if record.lease and record.holder:
        data["lease"] = LEASE.write(record.lease)
    return data


def _csv(ledger: Ledger) -> str:
    rows = [_row(record) for record in _checked_records(ledger) if isinstance(record, Task)]
    used = dict.fromkeys(column for row in rows for column, cell in row.items() if cell)
    known_fields = [
        each.key for name, each in Task.table.by_name.items() if name in _ALWAYS_EXPORTED or each.key in used
    ]
    columns = list(
        dict.fromkeys(["id", "title", *known_fields, "description", "criteria", "created at", "created by", *used])
    )
    # Without the byte order mark, Excel takes UTF-8 for a legacy encoding.
    out = io.StringIO(newline="")
    out.write("\ufeff")
    # Quoted throughout, so that a semicolon or tab in a cell cannot start a formula in a cell of its own.
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(map(_without_formula, columns))
    writer.writerows([_without_formula(row.get(column, "")) for column in columns] for row in rows)
    return out.getvalue()


def _row(task: Task) -> dict[str, str]:
    row = {"id": task.id, "title": task.title, "description": task.description}
    for name, field in Task.table.by_name.items():
        value = task.holder if name == "claimed_by" else getattr(task, name)
        if name not in _NOT_IN_CSV and value is not None and (value != field.default or name in _ALWAYS_EXPORTED):
            row[field.key] = _cell(value) if isinstance(value, str | tuple) else field.codec.write(value)
    row["criteria"] = "\n".join(f"[{'x' if done else ' '}] {' '.join(text.split())}" for text, done in task.criteria)
    if task.created:
        row |= {"created at": write_time(task.created.at), "created by": task.created.by}
    return row | {f"field {key}" if key.lower() in row else key: text for key, text in task.fields.items()}


def _cell(value: str | tuple[Any, ...]) -> str:
    return ", ".join(value) if type(value) is tuple else str(value)


def _without_formula(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) else cell
