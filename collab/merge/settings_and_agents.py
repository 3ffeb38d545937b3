"""Merging the settings and the table of agents."""

import re

from collab.format.agents_table import Agent, AgentsTable
from collab.format.history import Entry
from collab.format.record import Block
from collab.format.settings import FrontMatter, review_strictness
from collab.format.values import word
from collab.merge.context import MergeContext
from collab.merge.sequences import merge_cleanly, merge_members, merge_order, merge_value, numbered
from collab.merge.unmerged_text import entries_to_keep, find_unmerged_text
from collab.text.markdown import table_cells

_SETTING_START = re.compile(rb"(?m)^(?=[^\s-])")
_TABLE = re.compile(rb"(?m)^[^\n]*\|[^\n]*(?:\n[^\n]*\|[^\n]*)*")


def merge_settings(base: bytes, ours: bytes, theirs: bytes, context: MergeContext, events: list[Entry]) -> bytes:
    """Merge the front matter one setting at a time. A value that loses a clash is preserved in `events`."""
    sides = [_split_settings(raw) for raw in (base, ours, theirs)]
    lines = []
    for key in merge_order(*(list(side) for side in sides)):
        old, mine, other = (side.get(key, b"") for side in sides)
        text = merge_cleanly(old, mine, other)
        if text is None or _as_front_matter(text).faults:
            text, lost = (other, mine) if context.winner == "theirs" else (mine, other)
            if not context.winner and _strictness(lost) > _strictness(text):
                text, lost = lost, text
            shown = (each.decode().partition(":")[2].strip() or "none" for each in (text, lost))
            events.append(context.overrule("", f"setting {key[0]}", *shown))
        if text:
            lines.append(text)
    return _as_front_matter(b"\n".join(lines)).raw


def _as_front_matter(text: bytes) -> FrontMatter:
    return FrontMatter(b"---\n%s\n---" % text)


def _strictness(text: bytes) -> int:
    return review_strictness(_as_front_matter(text).settings.review)


def _split_settings(raw: bytes) -> dict[tuple[str, int], bytes]:
    """Split front matter into its settings, each a top-level line with the lines indented below it."""
    raw = FrontMatter(raw).restored().raw  # A formatter may have flattened it into a heading.
    texts = [
        text.removesuffix(b"\n") for text in _SETTING_START.split(b"\n".join(raw.split(b"\n")[1:-1])) if text.strip()
    ]
    return dict(zip(numbered(word(text.decode().partition(":")[0]) for text in texts), texts, strict=True))


class _Table:
    """The Agents section, split into the text above the table, its header, its rows, and the text below."""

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
    """Merge the table one agent at a time. In a clash of types `bot` wins, since it has fewer rights."""
    old, mine, other = tables = [_Table(raw) for raw in (base, ours, theirs)]
    if not all(table.is_regular for table in tables):
        return context.merge_prose(base or ours.partition(b"\n")[0], ours, theirs)
    header = merge_value(old.header, mine.header, other.header)
    keys = merge_members(*(list(table.rows) for table in tables))
    if keys and not header:
        header = mine.header or other.header
    rows = [_merge_row(key, header, old, mine, other) for key in keys]
    above = context.merge_prose(old.above or mine.above.partition(b"\n")[0], mine.above, other.above)
    texts = above, b"\n".join([*header, *rows]), context.merge_prose(old.below, mine.below, other.below)
    merged = AgentsTable(b"\n\n".join(filter(None, texts)))
    for name in list(merged.agents):
        base_agent, our_agent, their_agent = (table.agents.get(name) for table in tables)
        agent = _merge_agent(base_agent or Agent(name), our_agent, their_agent, context, events)
        if agent and agent != merged.agents[name]:
            merged = merged.with_agent(agent)
    # Keep in History the text that could not be merged, such as a change to an agent that the other side removed. That
    # change must not give the agent its rights back.
    events += entries_to_keep(find_unmerged_text(base, [Block(ours), Block(theirs)], merged.raw), "", events, context)
    return merged.raw


def _merge_row(key: tuple[str, int], header: list[bytes], base: _Table, ours: _Table, theirs: _Table) -> bytes:
    """Merge one row cell by cell. If a side has exactly the merged cells, its row is kept as it was typed."""
    base_cells, our_cells, their_cells = (_cells(table, key, header) for table in (base, ours, theirs))
    our_cells, their_cells = our_cells or their_cells, their_cells or our_cells
    base_cells = base_cells or [b" "] * len(our_cells)
    cells = [merge_value(*each) for each in zip(base_cells, our_cells, their_cells, strict=True)]
    if not cells[-1].strip():
        cells.pop()
    for table in (ours, theirs):
        if key in table.rows and table.header == header and _split_row(table.rows[key]) == cells:
            return table.rows[key]
    return b"|%s|" % b"|".join(cells)


def _split_row(row: bytes) -> list[bytes]:
    return [cell.encode() for cell in table_cells(row.decode())]


def _cells(table: _Table, key: tuple[str, int], header: list[bytes]) -> list[bytes]:
    """Return a row's cells in the column order of `header`, plus one cell with any text after the last column.

    The list is empty if the table lacks the row.
    """
    if key not in table.rows or not header:
        return []
    columns, typed = _columns(table.header), _split_row(table.rows[key])
    cells = dict(zip(columns, typed, strict=False))
    return [*(cells.get(column, b" ") for column in _columns(header)), b"|".join(typed[len(columns) :]) or b" "]


def _columns(header: list[bytes]) -> list[str]:
    titles = (word(title.decode()) for title in _split_row(header[0]))
    return [{"name": "agent", "role": "roles"}.get(title, title) for title in titles]


def _merge_agent(
    base: Agent, ours: Agent | None, theirs: Agent | None, context: MergeContext, events: list[Entry]
) -> Agent | None:
    if ours is None or theirs is None:
        return ours or theirs
    mine, other = (theirs, ours) if context.winner == "theirs" else (ours, theirs)
    kind = merge_value(base.type, mine.type, other.type)
    if mine.type != other.type and base == Agent(base.name):
        kind = mine.type if context.winner else "bot"
        events.append(context.overrule("", f"type of {base.name}", kind, "human" if kind == "bot" else "bot"))
    return Agent(
        base.name,
        kind,
        tuple(merge_members(base.roles, ours.roles, theirs.roles)),
        tuple(merge_members(base.capabilities, ours.capabilities, theirs.capabilities)),
        merge_value(base.status, mine.status, other.status),
    )
