"""Noticing that a task is being added again."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from collab.errors import Refused
from collab.format.kinds import Task
from collab.format.text import unescape
from collab.model.ledger import Change, Ledger, View
from collab.text.words import fold, stems

_SMALL_BATCH = 20
_SCOPE = ("parent", "mission", "phase")
_GENERIC_VERBS = frozenset(stems("add build create implement make write"))
"""Adding a login page is building one."""


def _heading(task: Task) -> str:
    """Half the cost of the title, and as good for a sieve."""
    return fold(unescape(task.first_line.replace("·", "", 1)))


def _update_headings(_: Ledger, earlier: dict[str, str], changes: Sequence[Change]) -> dict[str, str]:
    headings = earlier.copy()
    for change in changes:
        if isinstance(change.after, Task):
            headings[change.after.key] = _heading(change.after)
        else:
            headings.pop(change.record.key, None)
    return headings


_headings = View(lambda ledger: {task.key: _heading(task) for task in ledger.of_kind(Task)}, _update_headings)


def plain_title(title: str) -> str:
    return " ".join(unicodedata.normalize("NFC", title).casefold().split()).rstrip(".")


class DuplicateFinder:
    """Finds the tasks that resemble those of one call. Near matches are looked for only in a small call."""

    def __init__(self, ledger: Ledger, count: int) -> None:
        self._ledger = ledger
        self._ledgers = [each for each in (ledger, ledger.archive()) if each]
        self._by_title: dict[str, list[Task]] | None = None
        self._close: dict[str, list[Task]] = {}
        if count > _SMALL_BATCH:
            self._by_title = {}
            for task in (task for each in self._ledgers for task in each.of_kind(Task)):
                self._by_title.setdefault(plain_title(task.title), []).append(task)

    def titled(self, title: str) -> list[Task]:
        """The tasks with this title, the unfinished first."""
        wanted = plain_title(title)
        found = self._candidates(title) if self._by_title is None else self._by_title.get(wanted, [])
        return sorted((task for task in found if plain_title(task.title) == wanted), key=lambda task: task.finished)

    def same(self, values: Mapping[str, Any]) -> Task | None:
        """A task with this title in the same parent, mission and phase."""
        scope = self.scope(values)
        return next((task for task in self.titled(values["title"]) if self.scope(vars(task)) == scope), None)

    def scope(self, values: Mapping[str, Any]) -> tuple[str, ...]:
        return tuple(self._ledger.key(values[name]) if values.get(name) else "" for name in _SCOPE)

    def near(self, title: str) -> Task | None:
        """A task, open if there is one, whose title has nearly the same words, and the same numbers."""
        mine = _significant_words(title)
        tasks = self._candidates(title)[:200] if self._by_title is None and mine else []
        alike = [task for task in tasks if not task.is_cancelled and _alike(mine, _significant_words(task.title))]
        return min(alike, key=lambda task: task.finished, default=None)

    def _candidates(self, title: str) -> list[Task]:
        """Tasks whose heading lacks at most one of the words, and none of the numbers."""
        if title not in self._close:
            words = sorted(_significant_words(title), key=lambda word: (not word.isdigit(), -len(word), word))[:8]
            whole = [each for ledger in self._ledgers for each in _with_either(_headings(ledger), words[:2])]
            short_of_one: list[tuple[str, str]] = []
            for word in words:
                short_of_one = [each for each in short_of_one if word in each[1]]
                if not word.isdigit() and len(words) > 1:
                    short_of_one += [each for each in whole if word not in each[1]]
                whole = [each for each in whole if word in each[1]]
            found = (self._ledger.find(key) for key, _ in (*whole, *short_of_one[:200]))
            self._close[title] = [task for task in found if isinstance(task, Task)]
        return self._close[title]


def _with_either(headings: dict[str, str], words: Sequence[str]) -> list[tuple[str, str]]:
    """A first sieve: a heading that lacks at most one word has one of any two, and a number it must have."""
    first = words[0] if words else ""
    if len(words) < 2 or first.isdigit():
        return [(key, text) for key, text in headings.items() if first in text]
    second = words[1]
    return [(key, text) for key, text in headings.items() if first in text or second in text]


def _significant_words(title: str) -> set[str]:
    return set(stems(title[:1000])) - _GENERIC_VERBS


def _alike(mine: set[str], theirs: set[str]) -> bool:
    """One says a little more than the other, or they differ in the spelling of one word."""
    differing = mine ^ theirs
    if not all(word.isalpha() for word in differing):
        return False
    if mine <= theirs or theirs <= mine:
        return len(differing) <= len(mine | theirs) / 3
    if len(differing) != 2 or len({word[0] for word in differing}) != 1:
        return False
    from difflib import SequenceMatcher

    first, second = sorted(differing)
    return SequenceMatcher(None, first, second).ratio() >= 0.8


def require_same_task(ledger: Ledger, existing: Task, values: Mapping[str, Any]) -> None:
    """Raise Refused unless `values` only say again what an open task says already."""
    hint = "change the title, or allow a duplicate"
    if existing.finished:
        raise Refused("duplicate", f"{existing.id} has this title, and is {existing.status}", f"reopen it, {hint}")

    def comparable(name: str, value: Any) -> Any:
        if name == "criteria":
            return [criterion.text for criterion in value]
        if name in Task.table.references and Task.table.by_name[name].codec.many:
            return set(map(ledger.key, value))
        return set(value) if name in ("tags", "files", "needs_approval") else value

    for name, value in values.items():
        unstated = not value or name in ("title", "status", *_SCOPE) or value == getattr(Task, name, None)
        if not unstated and comparable(name, value) != comparable(name, getattr(existing, name)):
            message = f"{existing.id} has this title, but differs in its {name.replace('_', ' ')}"
            raise Refused("duplicate", message, f"edit that task, {hint}")
