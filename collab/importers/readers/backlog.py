"""A Backlog.md folder: one Markdown file for each task."""

import re
from pathlib import Path

from collab.format.events import Commented
from collab.importers.fields import field_of, fill
from collab.importers.items import Batch, Remark, SourceEvent, SourceItem
from collab.importers.loading import load_yaml, read_text
from collab.importers.loose_values import as_record, as_time, label
from collab.importers.markup import extract_criteria, scan
from collab.text.markdown import split_front_matter

# Live tasks come first, so that they keep an ID which an archived task once had.
_FOLDERS = ("tasks", "completed", "drafts", "archive/tasks", "archive/drafts")
_NOT_TASKS = ("docs", "decisions", "milestones")
_FILE_NAME = re.compile(r"([A-Za-z]+-\d+(?:\.\d+)*)(?: - |-| |$)(.*)")
_MARKER = re.compile(r"^<!-- (?:SECTION:\w+|AC|DOD):(?:BEGIN|END) -->[ \t]*\n?", re.M)
_COMMENTS = re.compile(r"(?:^## Comments\s*)?^<!-- COMMENTS:BEGIN -->\n(.*?)(?:^<!-- COMMENTS:END -->|\Z)", re.M | re.S)
_COMMENT_HEAD = re.compile(r"^(?:author: (.*)\n)?created: (.*)\n\n?---$", re.M)


def recognises(folder: Path) -> bool:
    return any(_FILE_NAME.match(path.stem) for name in _FOLDERS for path in (folder / name).glob("*.md"))


def is_part(folder: Path) -> bool:
    """Whether it is one of the folders inside Backlog.md's own."""
    return folder.name in _FOLDERS and recognises(folder.parent)


def recognises_file(text: str) -> bool:
    front = split_front_matter(text).front_matter
    return all(re.search(f"^{key}:", front or "", re.M) for key in ("id", "title", "status"))


def read(folder: Path) -> Batch:
    batch = Batch()
    for name in _FOLDERS + _NOT_TASKS:
        for path in sorted((folder / name).rglob("*.md"), key=_by_number):
            where = path.relative_to(folder).as_posix()
            if name in _NOT_TASKS or path.name.lower() == "readme.md":
                batch.skipped.append(Remark(where, "a document, not a task"))
                continue
            item = read_task(read_text(path), where)
            if name.startswith("archive") and label(item.status) != "done":
                _override_status(item, "cancelled", "archived")
            elif name == "drafts":
                _override_status(item, "backlog", "draft")
            elif name == "completed":
                item.status_hints.append("done")
            batch.items.append(item)
    return batch


def _by_number(path: Path) -> tuple[list[int], str]:
    found = _FILE_NAME.match(path.stem)
    return [int(number) for number in re.findall(r"\d+", found[1] if found else "")], path.name


def _override_status(item: SourceItem, status: str, tag: str) -> None:
    if label(item.status) not in ("to do", "draft"):
        item.keep("original status", item.status)
    item.status = status
    item.tags.append(tag)


def read_task(text: str, where: str) -> SourceItem:
    item = SourceItem(where)
    front, body, _ = split_front_matter(text)
    if front is None:
        pairs, body = _labelled_fields(body)
    else:
        pairs = list(as_record(load_yaml(front, where, 2) or {}, where).items())
    if comments := _COMMENTS.search(body):
        item.history = _comments(comments[1])
        body = body[: comments.start()] + body[comments.end() :] if item.history else body
    body, criteria = extract_criteria(_MARKER.sub("", body).strip())
    item.criteria = [box._replace(text=re.sub(r"^#\d+ +", "", box.text)) for box in criteria]
    item.description = re.sub(r"\A## Description[ \t]*(\n|\Z)", "", body).strip()
    # A subtask names its parent, and the board's sort key means nothing elsewhere.
    fill(item, (pair for pair in pairs if pair[0] not in ("subtasks", "ordinal")))
    if named := _FILE_NAME.match(Path(where).stem):
        prefix = named[1].split("-")[0]
        item.id = f"{prefix}-{item.id}" if item.id[:1].isdigit() else item.id or named[1]
        item.title = item.title or named[2].replace("-", " ")
    return item


def _labelled_fields(text: str) -> tuple[list[tuple[str, object]], str]:
    """The title and bold labels of a file that was written without front matter."""
    pairs: dict[str, object] = {}
    rest = []
    for line in scan(text):
        heading, labelled = line.heading, line.labelled
        if heading and heading[0] == 1 and "title" not in pairs:
            pairs["title"] = re.sub(r"^task[ \d.-]*:\s*", "", heading[1], flags=re.I)
        elif labelled and labelled[1] and field_of(labelled[0]) not in (None, "description", *pairs):
            pairs[field_of(labelled[0]) or ""] = labelled[1]
        else:
            rest.append(line.text)
    return list(pairs.items()), "\n".join(rest)


def _comments(text: str) -> list[SourceEvent]:
    parts = _COMMENT_HEAD.split(text)
    return [
        SourceEvent.of(Commented, as_time(at), by or "", note.strip().removesuffix("---").strip())
        for by, at, note in zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    ]
