"""Detecting that a new task repeats or resembles an existing one."""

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
"""These are ignored when titles are compared: "Add a login page" is the same as "Build a login page"."""


def _heading(task: Task) -> str:
    """Return the folded heading line. It costs half as much as the title, and is enough for a first filter."""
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
    """Normalise a title for comparison: case, spacing and a final full stop do not count."""
    return " ".join(unicodedata.normalize("NFC", title).casefold().split()).rstrip(".")


class DuplicateFinder:
    """Finds existing tasks that resemble new ones. If the `count` of new tasks is large, only equal titles match."""

    def __init__(self, ledger: Ledger, count: int) -> None:
        self._ledger = ledger
        self._ledgers = [each for each in (ledger, ledger.archive()) if each]
        self._by_title: dict[str, list[Task]] | None = None
        self._candidates_by_title: dict[str, list[Task]] = {}
        if count > _SMALL_BATCH:
            self._by_title = {}
            for task in (task for each in self._ledgers for task in each.of_kind(Task)):
                self._by_title.setdefault(plain_title(task.title), []).append(task)

    def titled(self, title: str) -> list[Task]:
        """Return the tasks with this title, the unfinished ones first."""
        wanted = plain_title(title)
        found = self._candidates(title) if self._by_title is None else self._by_title.get(wanted, [])
        return sorted((task for task in found if plain_title(task.title) == wanted), key=lambda task: task.finished)

    def same(self, values: Mapping[str, Any]) -> Task | None:
        """Return a task with this title in the same parent, mission and phase, if there is one."""
        scope = self.scope(values)
        return next((task for task in self.titled(values["title"]) if self.scope(vars(task)) == scope), None)

    def scope(self, values: Mapping[str, Any]) -> tuple[str, ...]:
        """Return the keys of the parent, mission and phase that the values name."""
        return tuple(self._ledger.key(values[name]) if values.get(name) else "" for name in _SCOPE)

    def near(self, title: str) -> Task | None:
        """Return a task whose title has nearly the same words and the same numbers. An open one is preferred."""
        mine = _significant_words(title)
        tasks = self._candidates(title)[:200] if self._by_title is None and mine else []
        alike = [task for task in tasks if not task.is_cancelled and _alike(mine, _significant_words(task.title))]
        return min(alike, key=lambda task: task.finished, default=None)

    def _candidates(self, title: str) -> list[Task]:
        """Return the tasks whose heading has all the title's numbers, and lacks at most one of its words."""
        if title not in self._candidates_by_title:
            words = sorted(_significant_words(title), key=lambda word: (not word.isdigit(), -len(word), word))[:8]
            with_all_words = [each for ledger in self._ledgers for each in _with_either(_headings(ledger), words[:2])]
            missing_one_word: list[tuple[str, str]] = []
            for word in words:
                missing_one_word = [each for each in missing_one_word if word in each[1]]
                if not word.isdigit() and len(words) > 1:
                    missing_one_word += [each for each in with_all_words if word not in each[1]]
                with_all_words = [each for each in with_all_words if word in each[1]]
            found = (self._ledger.find(key) for key, _ in (*with_all_words, *missing_one_word[:200]))
            self._candidates_by_title[title] = [task for task in found if isinstance(task, Task)]
        return self._candidates_by_title[title]


def _with_either(headings: dict[str, str], words: Sequence[str]) -> list[tuple[str, str]]:
    """Return the headings that contain the first word or the second. If the first is a number, it is required.

    This is a quick first filter: a heading that lacks at most one word must have one of any two.
    """
    first = words[0] if words else ""
    if len(words) < 2 or first.isdigit():
        return [(key, text) for key, text in headings.items() if first in text]
    second = words[1]
    return [(key, text) for key, text in headings.items() if first in text or second in text]


def _significant_words(title: str) -> set[str]:
    return set(stems(title[:1000])) - _GENERIC_VERBS


def _alike(mine: set[str], theirs: set[str]) -> bool:
    """Whether one set of words adds only a little to the other, or they differ in the spelling of one word."""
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
    """Raise Refused unless the existing task is open and agrees with everything that `values` state."""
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
