"""What changed in a ledger, by record: as text, as Markdown, as a commit message and as JSON."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from collab.format import statuses
from collab.format.events import Archived, Created, Edited, Registered, Renumbered
from collab.format.history import Entry
from collab.format.record import Record
from collab.merge import Merged
from collab.model.diff import Diff, RecordDiff
from collab.model.ledger import Ledger
from collab.model.phrases import counted, listed
from collab.model.tombstones import records_removed_by
from collab.render.data import to_json
from collab.render.plain import first_of, fitting, one_line

MARKDOWN_ROOM = 60_000
"""GitHub takes 65,536 characters in a comment."""

_ORDER = ("finished", "added", "changed", "deleted", "removed", "archived")
_LEFT_OUT = ("lease", "claimed_in")
_SHOWN_ELSEWHERE = (Created, Edited, Renumbered)
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$!#]|(?<![^\W_])_|_(?![^\W_])")
# GitHub turns these into mentions and links even where they are escaped, but not in code.
_LINKED = re.compile(r"(@[\w./-]*\w|\b(?:https?://|www\.)[^\s`]+|#[0-9]+)")


class _Change(NamedTuple):
    """One record's change, in words. `what` is one of `_ORDER`."""

    what: str
    change: RecordDiff
    details: list[str]


def _described(changes: Diff) -> list[_Change]:
    """Describe each changed record, the most important first. A mere renewal of a lease is left out."""
    removals = {
        uid: "archived" if isinstance(event, Archived) else "deleted"
        for event in changes.events
        for _, uid in records_removed_by(event)
    }
    found = []
    for change in changes.records:
        before, after = change
        if after is None:
            found.append(_Change(removals.get(change.record.uid, "removed"), change, []))
        elif before is None:
            found.append(_Change("added", change, [*_initial_values(after), *_lines(change.entries)]))
        elif details := _details(change):
            found.append(_Change("finished" if after.finished and not before.finished else "changed", change, details))
    return sorted(found, key=lambda item: _ORDER.index(item.what))


def _initial_values(record: Record) -> Iterator[str]:
    fields = (known for known in record.table.by_name.values() if known.name not in _LEFT_OUT)
    stated = [known for known in fields if getattr(record, known.name) != known.default]
    if stated:
        yield "; ".join(f"{known.key}: {_shown(record, known.name, getattr(record, known.name))}" for known in stated)


def _details(change: RecordDiff) -> list[str]:
    record, values, details = change.record, change.values, []
    for name, (old, new) in values.items():
        known = record.table.by_name.get(name)
        if name == "fields":
            keys = [key for key in old | new if old.get(key) != new.get(key)]
            details += [f"{key}: {old.get(key, 'none')} → {new.get(key, 'none')}" for key in keys]
        elif name == "criteria":
            details.append(f"criteria: {_ticked(old)} → {_ticked(new)} met")
        elif name == "description" or name in record.parts:
            details.append(f"{name.replace('_', ' ')} {_change_word(old, new, 'added', 'rewritten', 'removed')}")
        elif name not in _LEFT_OUT:
            details.append(f"{known.key if known else name}: {_shown(record, name, old)} → {_shown(record, name, new)}")
    details += _lines(change.entries)
    if dropped := change.dropped:
        details.append(f"{counted(len(dropped), 'history line')} removed or rewritten")
    return details or ([] if values else ["edited by hand"])


def _change_word(old: object, new: object, added: str, changed: str, removed: str) -> str:
    """Choose the word for a value that appeared, changed or disappeared."""
    if not new:
        return removed
    return changed if old else added


def _ticked(criteria: Any) -> str:
    return f"{sum(each.done for each in criteria)} of {len(criteria)}"


def _shown(record: Record, name: str, value: Any) -> str:
    known = record.table.by_name.get(name)
    if value in (None, (), ""):
        return "none"
    return ", ".join(value) if known and known.codec.many else str(value)


def _lines(entries: list[Entry]) -> Iterator[str]:
    return (_entry_text(entry) for entry in entries if entry.note or not isinstance(entry, _SHOWN_ELSEWHERE))


def _entry_text(entry: Entry) -> str:
    return f"{entry.by} {entry.action} {entry.detail}".rstrip() + (f": {entry.note}" if entry.note else "")


def _project_lines(changes: Diff) -> list[str]:
    lines = [f"setting {name}: {old} → {new}" for name, (old, new) in _plain_settings(changes).items()]
    for name, (old, new) in changes.agents.items():
        role = f" as {', '.join((new.type, *new.roles))}" if new else ""
        lines.append(f"{name} {_change_word(old, new, 'joined', 'is listed', 'left')}{role}")
    lines += [
        _entry_text(event)
        for event in changes.events
        if not records_removed_by(event) and not isinstance(event, Registered)
    ]
    if changes.dropped_events:
        lines.append(f"{counted(len(changes.dropped_events), 'history line')} removed or rewritten")
    if changes.prose:
        lines.append("text outside the records was edited")
    return lines


def _plain_settings(changes: Diff) -> dict[str, tuple[Any, ...]]:
    return {
        name: tuple(", ".join(value) or "none" if name in ("roles", "teams") else value for value in values)
        for name, values in changes.settings.items()
    }


def _tally(found: list[_Change]) -> str:
    counts = [(sum(item.what == what for item in found), what) for what in _ORDER]
    return ", ".join(f"{count:,} {what}" for count, what in counts if count)


def changes_text(changes: Diff, width: int | None = None) -> str:
    return "\n".join(_text_lines(_described(changes), _project_lines(changes), width)) or "No changes."


def _text_lines(found: list[_Change], project: list[str], width: int | None) -> Iterator[str]:
    for what, change, details in found:
        yield one_line(f"{change.record.id} {what}: {change.record.title}", width)
        yield from (f"  {one_line(detail, width)}" for detail in details)
    if project:
        yield "Project"
        yield from (f"  {one_line(line, width)}" for line in project)


def changes_markdown(changes: Diff) -> str:
    """For a pull request. Users' text stays text: it can link nothing and mention nobody."""
    found, project = _described(changes), _project_lines(changes)
    blocks = []
    for index, (what, change, details) in enumerate(found):
        heading = f"\n**{what.capitalize()}**\n\n" if not index or found[index - 1].what != what else ""
        lines = [
            f"- `{change.record.id}` {_escaped(change.record.title)}",
            *(f"  - {_escaped(each)}" for each in details),
        ]
        blocks.append(heading + "\n".join(first_of(lines, 30, "  - and {} more")))
    if project:
        lines = first_of([f"- {_escaped(line)}" for line in project], 50, "- and {} more")
        blocks.insert(0, "\n**Project**\n\n" + "\n".join(lines))
    shown = fitting(blocks, MARKDOWN_ROOM)
    rest = [f"\n{len(blocks) - len(shown):,} more; `collab diff` shows all."] if len(shown) < len(blocks) else []
    title = f"### Ledger: {_tally(found) or ('the project changed' if project else 'no changes')}"
    return "\n".join([title, *shown, *rest])


def _escaped(text: str) -> str:
    """Escape text for GitHub, so that it makes no markup, link or mention."""
    pieces = _LINKED.split(one_line(text, 300))
    pieces[::2] = [_MARKUP.sub(r"\\\g<0>", piece) for piece in pieces[::2]]
    pieces[1::2] = [f"`{piece}`" for piece in pieces[1::2]]
    # Two spans that touch would read as a longer fence.
    pieces[2:-1:2] = [between or " " for between in pieces[2:-1:2]]
    return "".join(pieces)


def commit_message(changes: Diff) -> str:
    """Write a commit message whose subject names what changed, and whose body has the details."""
    found, project = _described(changes), _project_lines(changes)
    groups: dict[str, list[Record]] = {}
    for item in found:
        groups.setdefault(_verb(item), []).append(item.change.record)
    subject = "; ".join(f"{verb} {listed(records)}" for verb, records in groups.items())
    if len(found) == 1:
        subject += f" ({one_line(found[0].change.record.title, max(12, 60 - len(subject)))})"
    elif len(subject) > 64:
        subject = _tally(found)
    subject = subject or ("update the project" if project else "update the ledger")
    lines = list(_text_lines(found, project, 120))
    body = "\n".join(first_of(lines, 200, "and {} more lines"))
    return _without_host_commands(f"collab: {subject}\n\n{body}".strip())


def _without_host_commands(text: str) -> str:
    """Defuse `Fixes #12` and `[skip ci]` in a commit message, as hosts would obey them even inside a title."""
    text = re.sub(r"(?i)\b((?:close|fix|resolve|implement)\w*:?) +(?=\S*(?:#|GH-|/issues/)[0-9])", r"\1 issue ", text)
    return re.sub(r"(?i)\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]", r"(\1)", text)


def _verb(item: _Change) -> str:
    before, after = item.change
    if item.what == "finished":
        return "cancel" if item.change.record.status == statuses.CANCELLED else "finish"
    if item.what == "changed" and before and after and after.holder != before.holder:
        if after.is_in_review and not before.is_in_review:
            return "submit"
        return "claim" if after.holder else "release"
    return {"added": "add", "changed": "update"}.get(item.what, item.what.removesuffix("d"))


def changes_json(ledger: Ledger, changes: Diff) -> dict[str, Any]:
    def item(each: _Change) -> dict[str, Any]:
        record, values = each.change.record, each.change.values
        return {
            "id": record.id,
            "kind": record.kind,
            "title": record.title,
            "status": record.status,
            "change": each.what,
            "fields": to_json(ledger, {name: {"from": old, "to": new} for name, (old, new) in values.items()}),
            "history": to_json(ledger, each.change.entries),
        }

    return {"records": list(map(item, _described(changes))), "project": _project_lines(changes)}


def merge_lines(merged: Merged) -> list[str]:
    """Describe a merge's renumbered IDs, clashes and conflicts, for whoever ran it."""
    lines = [
        f"{old} is now {new}, as both sides took that ID" + (f"; {holder} holds it" if holder else "")
        for old, new, holder in merged.renumbered
    ]
    lines += [
        f"{id} {field}: kept {one_line(kept, 60)}; the history has {one_line(lost, 60)}".strip()
        for id, field, kept, lost in merged.clashes
    ]
    lines = first_of(lines, 40, "and {} more, which the history lists")
    if merged.conflicts:
        lines.append(f"both sides changed the same prose: fix {counted(merged.conflicts, 'conflict')} by hand")
    return list(map(one_line, lines))
