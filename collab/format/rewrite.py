"""Changing a record by splicing its bytes, so that whatever is not named stays as it was typed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

from collab.errors import Invalid
from collab.format.body import Criterion, read_criteria, write_text
from collab.format.caller_values import accept
from collab.format.document import parse
from collab.format.fields import FIELD_LINE, PlacedField
from collab.format.history import Entry, last_entry_end
from collab.format.record import Record
from collab.format.text import escape_line, escape_title
from collab.format.values import word

R = TypeVar("R", bound=Record)

_INDENTED = rb"(?:(?:[ \t]*+\r?\n)++(?:[ \t]|>)[^\r\n]*+)*+"
"""Matches lines that would be read as a continuation of a list item above them."""


class _Splice(NamedTuple):
    """An edit that replaces the record's bytes from `start` up to `end` with `text`."""

    start: int
    end: int
    text: str


class _FieldUpdate(NamedTuple):
    name: str
    """The attribute's name, or `+key` for a custom field."""
    key: str
    text: str | None
    """The new value as it is written. It is None if the line stays, and empty if the line is removed."""


def compose(kind: type[R], id: str, values: Mapping[str, Any], log: Sequence[Entry] = ()) -> R:
    """Return a new record. `values` must include a title."""
    return spliced(kind(f"### {id}".encode(), id), {"title": "", "status": kind.status, **values}, log)


def rewrite(record: R, values: Mapping[str, Any], log: Sequence[Entry] = (), id: str | None = None) -> R:
    """Return `record` with other values, further history lines and perhaps another ID.

    `values` is keyed like `Record.values()`, and takes what `accept` does. Of `fields`, only the keys
    given change. Raises Invalid for a name that the kind does not have, a value that does not fit, or a
    record that is typed in such a way that the result would not read as intended.
    """
    values = accept(type(record), values)
    result = _spliced(record, values, log, id)
    if name := next(_misread(record, result, values, log), None):
        if (alone := parse(record.raw)).scan.unclosed or alone.damage:
            return result  # `splice` refuses an unclosed fence, and can give its line number.
        message = f"{record.id or record.title} is typed in such a way that this change would garble its {name}"
        raise Invalid("would-garble", message, "tidy the record in the file, or make the change there")
    return result


def spliced(record: R, values: Mapping[str, Any], log: Sequence[Entry] = (), id: str | None = None) -> R:
    """Like `rewrite`, but without checking the result. Merges and restores use it, as they must not stop halfway."""
    return _spliced(record, accept(type(record), values), log, id) if values or log or id else record


def _spliced(record: R, values: Mapping[str, Any], log: Sequence[Entry], id: str | None) -> R:
    splices = [*_heading_splices(record, values.get("title"), id), *(_field_splices(record, values) if values else ())]
    after = record.spans["description"].start
    for name in ("description", *record.parts, "criteria"):
        if name in values and values[name] != getattr(record, name):
            edit = _criteria_splices if name == "criteria" else _text_splices
            splices += edit(record, name, values[name], after)
        if name in record.spans:
            after = max(after, record.spans[name].end)
    if log:
        splices.append(_history_splice(record, log, after))
    newline = "\r\n" if b"\r\n" in record.raw else "\n"
    chunks: list[bytes] = []
    at = 0
    for start, end, text in sorted(splices, key=lambda splice: splice.start):
        chunks += record.raw[at:start], text.replace("\n", newline).encode()
        at = max(at, end)
    return record.reread(b"".join([*chunks, record.raw[at:]]), id)


def _misread(old: Record, new: Record, values: Mapping[str, Any], log: Sequence[Entry]) -> Iterator[str]:
    """Yield the name of each value that does not read back from the new record as intended."""
    intended, read = old.values() | dict(values), new.values()
    intended["fields"] = _by_word(old.fields, values.get("fields", {}))
    read["fields"] = _by_word(new.fields)
    for name, value in intended.items():
        known = old.table.by_name.get(name)
        if value == read[name]:
            continue
        # A time is written to the second, and hours to a few digits.
        is_only_rounded = known and value and known.codec.read(known.codec.write(value)) == read[name]
        if not is_only_rounded:
            yield known.key if known else name
    if len(new.faults) > len(old.faults):
        yield "fields"
    kept, added = new.history[: len(old.history)], new.history[len(old.history) :]
    if kept != old.history or [each.note.split() for each in added] != [each.note.split() for each in log]:
        yield "history"
    if parse(new.raw).damage:
        yield "lines"


def _by_word(*fields: Mapping[str, str]) -> dict[str, str]:
    texts = {word(key): text for each in fields for key, text in each.items()}
    return {name: text for name, text in texts.items() if text}


def _heading_splices(record: Record, title: str | None, id: str | None) -> Iterator[_Splice]:
    if (title is None or title == record.title) and id in (None, record.id):
        return
    lead, typed = record.heading
    end = len((lead + typed).encode())
    if not record.id or not typed:
        lead = f"### {id or record.id} · "
    elif id:
        lead = lead.replace(record.id, id, 1)
    if title is not None and title != record.title:
        typed = escape_title(title)
        if not lead.rstrip().endswith(("·", ":")) and not typed[0].isalnum():
            lead = f"### {id or record.id} · "
    yield _Splice(0, end, lead + typed)


def _field_splices(record: Record, values: Mapping[str, Any]) -> Iterator[_Splice]:
    """Change each value in its line, or add a line at the field's place in the declared order."""
    lines = record.raw.split(b"\n")
    present = record.table.read(lines)
    head = lines[: present[-1][1] if present else 1]
    starts = [0, *accumulate(len(line) + 1 for line in head)]
    ends = [start + len(line.removesuffix(b"\r")) for start, line in zip(starts, head, strict=False)]
    by_name: dict[str, list[PlacedField]] = {}
    broken = {fault.line for fault in record.faults}  # Only a person can tell what such a line means, so it stays.
    for start, end, item in present:
        if start not in broken:
            name = item.field.name if item.field else f"+{word(item.key)}"
            by_name.setdefault(name, []).append((start, end, item))

    # A new line is inserted at `after`. The first field of a record needs a blank line above it.
    if present:
        first_line, _, _ = present[0]
        bullet, after, gap = _bullet_like(lines[first_line]), ends[first_line - 1], ""
    else:
        bullet, after, gap = "- ", ends[0], "\n"
    for name, key, text in _field_updates(record, values):
        spans = by_name.get(name, [])
        if name.startswith("+") and not spans and present:
            after = ends[-1]
        if text is not None and spans:
            for number, (start, end, _) in enumerate(spans):
                typed = FIELD_LINE.match(lines[start].decode().rstrip("\r"))
                if text and typed and not number:
                    space = "" if typed["space"] else " "
                    yield _Splice(starts[start], ends[end - 1], typed["before_value"] + space + text)
                else:  # The field is removed, or this line repeats it.
                    yield _Splice(ends[start - 1], ends[end - 1], "")
        elif text:
            yield _Splice(after, after, f"{gap}\n{bullet}{key}: {text}")
            gap = ""
        if spans:
            _, end, _ = spans[-1]
            after = ends[end - 1]
    added_first_field = not present and not gap
    if added_first_field and len(lines) > 1 and lines[1].strip():
        yield _Splice(after, after, "\n")  # Separate the fields from text that was right below the heading.


def _bullet_like(field_line: bytes) -> str:
    """Return the indentation and bullet for a new field, copied from an existing one.

    If the existing lines were indented more deeply, they would be read as a continuation of the new one.
    """
    found = FIELD_LINE.match(field_line.decode())
    if not found:
        return "- "
    start = found["before_value"]
    indent = start[: len(start) - len(start.lstrip(" \t"))]
    return indent + (found["bullet"] or "- ")


def _field_updates(record: Record, values: Mapping[str, Any]) -> Iterator[_FieldUpdate]:
    """Yield an update for every declared field, in order, and then for each custom field that changes."""
    for name, known in record.table.by_name.items():
        value = values.get(name)
        lacks_status_line = name == "status" and name not in vars(record)
        if name not in values or (value == getattr(record, name) and not lacks_status_line):
            yield _FieldUpdate(name, known.key, None)
        else:
            dropped = value is None or (value == known.default and name != "status")
            yield _FieldUpdate(name, known.key, "" if dropped else known.codec.write(value))
    if values.get("fields"):
        current = {word(key): text for key, text in record.fields.items()}
        given = {word(key): (key, text) for key, text in values["fields"].items()}
        for name, (key, text) in given.items():
            if text != current.get(name):
                yield _FieldUpdate(f"+{name}", key, escape_line(text))


def _text_splices(record: Record, name: str, text: str, after: int) -> Iterator[_Splice]:
    stored = f"\n\n{write_text(text, record.table, record.labels)}" if text else ""
    span = record.spans.get(name)
    if span is None:
        yield _Splice(after, after, f"\n\n**{record.parts[name].label}**{stored}")
    elif text or name == "description":
        yield _Splice(span.start, span.end, stored)
    else:
        yield _Splice(len(record.raw[: span.label].rstrip(b"\r\n")), span.end, "")


def _criteria_splices(record: Record, name: str, wanted: Sequence[Criterion], after: int) -> Iterator[_Splice]:
    span = record.spans.get(name)
    items = read_criteria(record.raw, span)
    kept = 0
    for item, criterion in zip(items, wanted, strict=False):
        if item.criterion.text != criterion.text:
            break
        kept += 1
        if item.criterion.done != criterion.done:
            yield _Splice(*item.checkbox, "[x] " if criterion.done else "[ ] ")
    added = "".join(f"\n- [{'x' if done else ' '}] {escape_line(text)}" for text, done in wanted[kept:])
    if span is None:
        yield _Splice(after, after, f"\n\n**Acceptance**\n{added}")
        return
    if kept:
        at = items[kept - 1].span[1]
    elif items:
        at = span.start
    else:
        at = span.end
    if not wanted and not record.raw[span.start : items[0].span[0]].strip() and items[-1].span[1] == span.end:
        yield _Splice(len(record.raw[: span.label].rstrip(b"\r\n")), span.end, "")
        return
    if added:
        # An indented remark right below would be read as more of the last criterion.
        remark = not kept and re.match(rb"\r?\n[ \t]+(?![-*+][ \t]|[0-9]{1,3}[.)][ \t])\S", record.raw[at:])
        yield _Splice(at, at, added if kept else f"\n{added}" + "\n" * bool(remark))
    for item in items[kept:]:
        yield _Splice(max(at, len(record.raw[: item.span[0]].rstrip(b"\r\n"))), item.span[1], "")


def _history_splice(record: Record, log: Sequence[Entry], after: int) -> _Splice:
    lines = "".join(f"\n{entry.to_text()}" for entry in log)
    span = record.spans.get("history")
    if span is None:
        return _Splice(after, after, f"\n\n**History**\n{lines}")
    if (at := last_entry_end(record.raw, span.start, span.end)) > span.start:
        return _Splice(at, at, lines)
    at = next(re.compile(_INDENTED).finditer(record.raw, at, span.end)).end()
    return _Splice(at, at, f"\n{lines}")


def history_end(record: Record) -> int:
    """Return where the history ends if it is the last part, or else the record's end. What follows is prose."""
    name, span = next(reversed(record.spans.items()))
    return last_entry_end(record.raw, span.start, span.end) if name == "history" else len(record.raw)
