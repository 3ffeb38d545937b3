"""Merging what frames the records: the settings, and the table of agents."""

import re

from collab.format.agents_table import Agent, AgentsTable
from collab.format.history import Entry
from collab.format.record import Block
from collab.format.settings import FrontMatter
from collab.format.values import word
from collab.merge.context import MergeContext
from collab.merge.sequences import changed, merge_cleanly, merge_members, merge_order, numbered
from collab.merge.unmerged_text import entries_to_keep, find_unmerged_text
from collab.text.markdown import table_cells

_SETTING = re.compile(rb"(?m)^(?=[^\s-])")
_TABLE = re.compile(rb"(?m)^[^\n]*\|[^\n]*(?:\n[^\n]*\|[^\n]*)*")
_STRICTNESS = ("optional", "required", "qa")


def merge_settings(base: bytes, ours: bytes, theirs: bytes, context: MergeContext, events: list[Entry]) -> bytes:
    """Setting by setting. A value that loses a clash is added to `events`."""
    sides = [_settings(raw) for raw in (base, ours, theirs)]
    lines = []
    for key in merge_order(*(list(side) for side in sides)):
        old, mine, other = (side.get(key, b"") for side in sides)
        text = changed(old, mine, other) if len({old, mine, other}) < 3 else merge_cleanly(old, mine, other)
        if text is None or _front(text).faults:
            text, lost = (other, mine) if context.winner == "theirs" else (mine, other)
            if not context.winner and _strictness(lost) > _strictness(text):
                text, lost = lost, text
            shown = (each.decode().partition(":")[2].strip() or "none" for each in (text, lost))
            events.append(context.overrule("", f"setting {key[0]}", *shown))
        lines += [text] if text else []
    return _front(b"\n".join(lines)).raw


def _front(text: bytes) -> FrontMatter:
    return FrontMatter(b"---\n%s\n---" % text)


def _strictness(text: bytes) -> int:
    return _STRICTNESS.index(_front(text).settings.review)


def _settings(raw: bytes) -> dict[tuple[str, int], bytes]:
    """Each top-level line with what is indented below it."""
    raw = FrontMatter(raw).restored().raw  # A formatter may have flattened it into a heading.
    texts = [text.removesuffix(b"\n") for text in _SETTING.split(b"\n".join(raw.split(b"\n")[1:-1])) if text.strip()]
    return dict(zip(numbered(word(text.decode().partition(":")[0]) for text in texts), texts, strict=True))


class _Table:
    def __init__(self, raw: bytes) -> None:
        found = _TABLE.search(raw)
        start, end = found.span() if found else (len(raw), len(raw))
        lines = raw[start:end].splitlines()
        self.above, self.header, self.below = raw[:start].rstrip(b"\n"), lines[:2], raw[end:].lstrip(b"\n")
        self.agents = AgentsTable(raw).agents
        self.is_regular = not lines or ("agent" in _columns(lines) and len(lines) > 1 and not lines[1].strip(b"|-: "))
        names = (next(iter(AgentsTable(b"\n".join([*self.header, row])).agents), row.decode()) for row in lines[2:])
        self.rows = dict(zip(numbered(names), lines[2:], strict=True))


def merge_agent_tables(base: bytes, ours: bytes, theirs: bytes, context: MergeContext, events: list[Entry]) -> bytes:
    """Agent by agent. Of two types for one name `bot` wins, as a person can do more."""
    old, mine, other = tables = [_Table(raw) for raw in (base, ours, theirs)]
    if not all(table.is_regular for table in tables):
        return context.prose(base or ours.partition(b"\n")[0], ours, theirs)
    header = changed(old.header, mine.header, other.header)
    keys = merge_members(*(list(table.rows) for table in tables))
    if keys and not header:
        header = mine.header or other.header
    rows = []
    for key in keys:
        versions = [_cells(table, key, header) for table in tables]
        present = [table.rows[key] for table in (mine, other) if key in table.rows and table.header == header]
        one, another = versions[1] or versions[2], versions[2] or versions[1]
        cells = [changed(*each) for each in zip(versions[0] or [b" "] * len(one), one, another, strict=True)]
        cells = cells if cells[-1].strip() else cells[:-1]
        typed = (row for row in present if _split(row) == cells)
        rows.append(next(typed, b"|%s|" % b"|".join(cells)))
    above = context.prose(old.above or mine.above.partition(b"\n")[0], mine.above, other.above)
    texts = above, b"\n".join([*header, *rows]), context.prose(old.below, mine.below, other.below)
    roster = AgentsTable(b"\n\n".join(filter(None, texts)))
    for name in list(roster.agents):
        agents = [table.agents.get(name) for table in tables]
        agent = _agent(agents[0] or Agent(name), agents[1], agents[2], context, events)
        if agent and agent != roster.agents[name]:
            roster = roster.with_agent(agent)
    # Such as a change to an agent that the other side removed, who must not get its rights back by it.
    events += entries_to_keep(find_unmerged_text(base, [Block(ours), Block(theirs)], roster.raw), "", events, context)
    return roster.raw


def _split(row: bytes) -> list[bytes]:
    return [cell.encode() for cell in table_cells(row.decode())]


def _cells(table: _Table, key: tuple[str, int], header: list[bytes]) -> list[bytes]:
    """The row's cells in the columns of `header`, then what stands beyond the last; none if the table lacks the row."""
    if key not in table.rows or not header:
        return []
    columns, typed = _columns(table.header), _split(table.rows[key])
    cells = dict(zip(columns, typed, strict=False))
    return [*(cells.get(column, b" ") for column in _columns(header)), b"|".join(typed[len(columns) :]) or b" "]


def _columns(header: list[bytes]) -> list[str]:
    titles = (word(title.decode()) for title in _split(header[0]))
    return [{"name": "agent", "role": "roles"}.get(title, title) for title in titles]


def _agent(
    base: Agent, ours: Agent | None, theirs: Agent | None, context: MergeContext, events: list[Entry]
) -> Agent | None:
    if ours is None or theirs is None:
        return ours or theirs
    mine, other = (theirs, ours) if context.winner == "theirs" else (ours, theirs)
    kind = changed(base.type, mine.type, other.type)
    if mine.type != other.type and base == Agent(base.name):
        kind = mine.type if context.winner else "bot"
        events.append(context.overrule("", f"type of {base.name}", kind, "human" if kind == "bot" else "bot"))
    return Agent(
        base.name,
        kind,
        tuple(merge_members(base.roles, ours.roles, theirs.roles)),
        tuple(merge_members(base.capabilities, ours.capabilities, theirs.capabilities)),
        changed(base.status, mine.status, other.status),
    )
