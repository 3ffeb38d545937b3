"""What the sets share: JSON that stays valid within the reply limit, and hints in a set's own tool names."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from collab import Outcome, Record
from collab.errors import CollabError
from collab.project import Project
from collab.render.data import time_json
from collab.render.outcomes import error_message, next_step, outcome_text
from collab.render.plain import indented
from collab.render.program_output import output_lines

from ..paging import check_page
from ..toolkit import NEWS_ROOM, REPLY_LIMIT, ROOM, with_news

_JSON_ROOM = ROOM - NEWS_ROOM
"""The room for a JSON reply. News gets its room twice, because escaping can double its length."""
_MOST_ROWS = 200
_REST = "`list` shows them."


class Rows:
    """A list whose items are converted by `shape` only if the reply shows them. With `offset`, it is one page.

    If `keyed` is set, `shape` returns pairs and the rows become an object. If `whole` is set, the list is never cut.
    """

    def __init__(
        self,
        items: Sequence[Any],
        shape: Callable[[Any], Any] = lambda item: item,
        *,
        offset: int | None = None,
        limit: int = _MOST_ROWS,
        keyed: bool = False,
        whole: bool = False,
    ) -> None:
        check_page(offset or 0, limit)
        self.total, self.offset, self.keyed, self.whole = len(items), offset, keyed, whole
        self._page = items[offset or 0 :][:limit]
        self._row = cache(lambda index: shape(self._page[index]))

    def first(self, count: int) -> list[Any]:
        return [self._row(index) for index in range(min(count, len(self._page)))]


class Verbatim(NamedTuple):
    """A caller's own JSON value, which is shown whole or not at all."""

    value: Any


class _Json(str):
    """A reply that is one JSON object."""


def as_json(data: Mapping[str, Any], room: int = _JSON_ROOM) -> str:
    """Write as much of the data as fits in `room`.

    A list `tasks` that was cut gets `tasks_total` beside it, and a page gets `next_offset`. A text that was cut says by
    how much.
    """

    def text(scale: int) -> str:
        return json.dumps(_cut(data, scale), ensure_ascii=False, separators=(",", ":"))

    # Doubling first keeps the cost in step with the reply, however much there is to leave out.
    low, high = 0, 8
    while high < 2 * _MOST_ROWS and len(text(high)) <= room:
        low, high = high, 2 * high
    scale = low + bisect_right(range(low + 1, high), room, key=lambda scale: len(text(scale)))
    return _Json(text(scale))


def _cut(value: Any, scale: int) -> Any:
    """Cut each list to `scale` items, and each text to a length that grows with `scale`."""
    if isinstance(value, str):
        width = 120 + 30 * scale
        return value if len(value) <= width + 30 else f"{value[:width]}… ({len(value) - width:,} more characters)"
    if isinstance(value, Verbatim):
        return value.value
    if isinstance(value, datetime):
        return time_json(value)
    if not isinstance(value, Mapping):
        return value
    found = {}
    for key, each in value.items():
        rows = Rows(each) if type(each) in (list, tuple) else each
        if not isinstance(rows, Rows):
            found[key] = _cut(each, scale)
            continue
        shown = rows.first(rows.total if rows.whole else scale)
        found[key] = _cut(dict(shown), scale) if rows.keyed else [_cut(row, scale) for row in shown]
        if len(shown) < rows.total:
            found[f"{key}_total"] = rows.total
        if rows.offset is not None and rows.offset + len(shown) < rows.total:
            found["next_offset"] = rows.offset + len(shown)
    return found


def failure_output(project: Project, record: Record) -> dict[str, Verbatim]:
    """The key `output`, for work that has failed under `collab run`. It is cut here, so that its end stays."""
    lines = output_lines(project.output(record), _JSON_ROOM // 4)
    return {"output": Verbatim("\n".join(lines))} if lines else {}


def add_news(reply: str, news: Sequence[str]) -> str:
    """Add news to a reply. A JSON reply gets it as another key."""
    if not isinstance(reply, _Json):
        return with_news(reply, news)
    return f"{as_json({'news': news}, REPLY_LIMIT - len(reply))[:-1]},{reply[1:]}"


class Dialect:
    """Rewrites the tool names in Collab's hints. `tools` maps each to its name in another tool set."""

    def __init__(self, tools: Mapping[str, str]) -> None:
        self._tools = tools

    def say(self, text: str) -> str:
        """Translate the tool names in one of Collab's own sentences. Never pass it a user's text."""
        return re.sub(r"`(\w+)`", lambda found: f"`{self._tools.get(found[1], found[1])}`", text)

    def error(self, error: CollabError) -> str:
        hint = f"\nHint: {indented(self.say(error.hint), 1000)}" if error.hint else ""
        return f"Error: {error_message(error)} [{error.code}]{hint}"

    def text(self, outcome: Outcome, room: int = ROOM, step: str | None = None) -> str:
        """Word an outcome as Collab's own tools do. `step` replaces their advice on what to do next."""
        ours = next_step(outcome) if outcome.work or outcome.state else ""
        said = outcome._replace(notes=tuple(map(self.say, outcome.notes)))
        text = outcome_text(said, room - 300).removesuffix(ours)
        if not ours and text.endswith(_REST):
            return text.removesuffix(_REST) + self.say(_REST)
        return text + (self.say(ours) if step is None else step)
