"""Tick's TICK.md, with structured or freeform tasks, and its ARCHIVE.md."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from collab.format.body import Criterion
from collab.format.events import Commented
from collab.importers.fields import field_of, fill
from collab.importers.items import Batch, SourceAgent, SourceEvent, SourceItem
from collab.importers.loading import load_yaml, read_text
from collab.importers.loose_values import as_list, as_record, as_records, as_text, as_time, as_words, label, unreadable
from collab.importers.markup import Line, extract_criteria, scan
from collab.model.phrases import headline, listed
from collab.text.markdown import split_front_matter, table_cells

_TASK = re.compile(r"[*\[]*([A-Z][A-Z0-9]*-\d+(?:\.\d+)*[a-z]?)[*\]]*(?:\s*[·:–—]\s*|\s+-\s+|\s+|$)(.*)", re.I)
_STATUS_EMOJI = {
    "✅": "done",
    "🔲": "todo",
    "🔄": "in_progress",
    "⏸": "blocked",
    "🔍": "review",
    "📋": "backlog",
    "🔁": "todo",
}
_EMOJI_AT_END = re.compile(f"([{''.join(_STATUS_EMOJI)}])\ufe0f? *[A-Z ]*$")
_BARE_FIELD = re.compile(r"([a-z_]+):(?: |$)")
_LOG_ENTRY = re.compile(r"[-*] +\*\*\[(.*?)\]\*\* +(\S+?): (.*)")
_ARCHIVE = re.compile(r"^## Archived \d{4}-", re.M)
_SIGNATURE = re.compile(
    r"^(?:schema_version|default_workflow|next_id):"
    r"|^#{2,3} [A-Z][A-Z0-9]*-\d+\b.*\n\s*(?:```ya?ml|status:|(?:- )?\*\*(?:Status|Priority|Owner)\b)"
    f"|^## [A-Z][A-Z0-9]*-\\d+\\b.*[{''.join(_STATUS_EMOJI)}]",
    re.M,
)


class _Section(NamedTuple):
    heading: Line
    title: str
    task: re.Match[str] | None
    lines: list[Line]


def recognises(text: str) -> bool:
    return bool(_SIGNATURE.search(text))


def read(text: str, name: str, archive: Path | None = None) -> Batch:
    """Read one file and, if it is Tick's, the archive beside it, into which live tasks may point."""
    batch = Batch(derives_blocked=True)
    _read_into(batch, text, name)
    if archive and archive.is_file() and _ARCHIVE.search(old := read_text(archive)):
        _read_into(batch, old, archive.name)
    return batch


def _read_into(batch: Batch, text: str, name: str) -> None:
    _, body, first_line = split_front_matter(text)
    prose = []
    for section in _sections(body, first_line, name):
        _check_for_lost_task(section, name)
        if section.task:
            batch.items.append(_task(section, section.task, name))
        elif section.title.lower() == "agents":
            batch.agents += _agents(section.lines)
        elif section.title.lower() == "squad log":
            batch.log += _log(section.lines)
        elif section.title and _description(section.lines):
            prose.append(repr(headline(section.title, 40)))
    if prose:
        batch.notes.append(f"Left out, as text that belongs to no task, in {name}: {listed(prose)}.")


def _log(lines: list[Line]) -> list[SourceEvent]:
    """Read the squad log, oldest first. A message may have several lines, and ends where the next begins."""
    entries: list[tuple[re.Match[str], list[Line]]] = []
    for line in lines:
        if found := _LOG_ENTRY.match(line.text):
            entries.append((found, []))
        elif entries:
            entries[-1][1].append(line)
    return [
        SourceEvent.of(Commented, as_time(found[1]), found[2], f"{found[3]}\n{_description(more)}".strip())
        for found, more in reversed(entries)
    ]


def _sections(body: str, first_line: int, name: str) -> Iterator[_Section]:
    section, in_archive = _Section(Line(first_line, "", False), "", None, []), False
    for line in scan(body, first_line):
        if line.text.startswith(("<<<<<<< ", ">>>>>>> ")):
            raise unreadable(f"{name}:{line.number}", "a merge conflict is unresolved")
        if line.code and line.text.startswith("### ") and " · " in line.text and _TASK.match(line.text[4:]):
            raise unreadable(f"{name}:{line.number}", "this task is inside a code fence that was left open")
        level, title = line.heading or (0, "")
        task = _TASK.match(title) if level in (2, 3, 4) else None
        # `### UTF-8 handling` in a description looks like a task, but has no separator after the ID.
        if task and task[2] and title[task.end(1) : task.start(2)].isspace() and section.task:
            same_prefix = task[1].split("-")[0].upper() == section.task[1].split("-")[0].upper()
            task = task if same_prefix else None
        # The archive holds descriptions unquoted, with their own headings.
        if task or (level == 2 and (not in_archive or _ARCHIVE.match(line.text))):
            in_archive = in_archive or bool(_ARCHIVE.match(line.text))
            yield section
            section = _Section(line, title, task, [])
        else:
            section.lines.append(line)
    yield section


def _check_for_lost_task(section: _Section, name: str) -> None:
    """A task whose heading was mistyped must not be taken for part of the description above it."""
    expected = section.task is not None
    for line, second, third in zip(section.lines, section.lines[1:], section.lines[2:], strict=False):
        if line.text == "```yaml" and second.text.startswith("id:") and third.text.startswith("status:"):
            if not expected:
                cause = "these fields of a task have no heading such as `### TASK-001 · Title`"
                raise unreadable(f"{name}:{line.number}", cause)
            expected = False
        elif expected and line.heading:
            expected = False


def _agents(lines: list[Line]) -> Iterator[SourceAgent]:
    rows = [[cell.strip() for cell in table_cells(line.text)] for line in lines if "|" in line.text]
    for cells in rows[2:]:
        row = dict(zip(map(label, rows[0]), cells, strict=False))
        roles = tuple(role for role in as_words(row.get("role") or row.get("roles")) if role != "-")
        yield SourceAgent(cells[0], "human" if row.get("type", "").lower() == "human" else "bot", roles)


def _task(section: _Section, heading: re.Match[str], name: str) -> SourceItem:
    item = SourceItem(f"{name}:{section.heading.number}", title=heading[2])
    data, rest = _yaml_fields(section.lines, name)
    pairs: list[tuple[str, object]] = []
    if not data:
        pairs, rest = _labelled_fields(rest)
        if emoji := _EMOJI_AT_END.search(item.title):
            item.title = item.title[: emoji.start()].rstrip(" -–—·|")
            pairs = [pair for pair in pairs if label(pair[0]) != "status"] + [("status", _STATUS_EMOJI[emoji[1]])]
    item.description, item.criteria = extract_criteria(_description(rest))
    item.history = [_source_event(entry) for entry in as_records(data.pop("history", None), item.where)]
    item.criteria += map(_deliverable, as_list(data.pop("deliverables", None)))
    fill(item, [*data.items(), *pairs])
    item.id = item.id or heading[1]
    item.status = item.status or "backlog"
    return item


def _yaml_fields(lines: list[Line], name: str) -> tuple[dict[str, Any], list[Line]]:
    """The task's YAML, fenced or typed bare under the heading, and the other lines."""
    start = next((n for n, line in enumerate(lines) if line.text.strip()), None)
    if start is None:
        return {}, []
    bare = _BARE_FIELD.match(lines[start].text)
    if bare and field_of(bare[1]):
        end = start
        while end < len(lines) and (_BARE_FIELD.match(lines[end].text) or lines[end].text[:2] in ("  ", "- ")):
            end += 1
        block, rest = lines[start:end], lines[end:]
    else:
        start = next((n for n, line in enumerate(lines) if line.text.rstrip() in ("```yaml", "```yml")), -1)
        if start < 0 or any(line.labelled for line in lines[:start]):
            return {}, lines
        end = next((n for n in range(start + 1, len(lines)) if lines[n].text.rstrip() == "```"), len(lines))
        block, rest = lines[start + 1 : end], lines[:start] + lines[end + 1 :]
    data = load_yaml("\n".join(line.text for line in block), name, block[0].number) if block else None
    return as_record(data or {}, f"{name}:{lines[start].number}"), rest


def _labelled_fields(lines: list[Line]) -> tuple[list[tuple[str, object]], list[Line]]:
    """Split off the fields. Any bold label at the top of a task is one. Further down, only a well-known label is."""
    pairs: list[tuple[str, object]] = []
    rest: list[Line] = []
    for line in lines:
        found = line.labelled
        if found and found[1] and (not rest or field_of(found[0]) not in (None, "description", "title")):
            parts = (line._replace(text=part).labelled for part in re.split(r" [|·] (?=\*\*[^*]+:)", line.text))
            pairs += filter(None, parts)
        elif rest or line.text.strip():
            rest.append(line)
    return pairs, rest


def _description(lines: list[Line]) -> str:
    text = "\n".join(line.text for line in lines).strip().removesuffix("---").strip()
    return re.sub(r"^> ?", "", text, flags=re.M) if text.startswith(">") else text


def _source_event(entry: dict[str, Any]) -> SourceEvent:
    before, after = as_text(entry.get("from")), as_text(entry.get("to"))
    note = as_text(entry.get("note")) or (f"{before} → {after}".strip() if after else "")
    return SourceEvent(as_time(entry.get("ts")), as_text(entry.get("who")), as_text(entry.get("action")), note)


def _deliverable(entry: object) -> Criterion:
    if not isinstance(entry, dict):
        return Criterion(as_text(entry))
    details = ", ".join(filter(None, (as_text(entry.get(key)) for key in ("path", "notes"))))
    text = as_text(entry.get("name")) + (f" ({details})" if details else "")
    return Criterion(text, as_text(entry.get("completed")).lower() == "true")
