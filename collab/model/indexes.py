"""Look-ups that rules need at every call, kept up to date from version to version."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from operator import attrgetter
from typing import Generic, TypeVar, cast

from collab.format.ids import number_of
from collab.format.kinds import Memory, Mission, Plan, Question, Task, Ticket
from collab.format.record import Record
from collab.format.statuses import Category
from collab.model.ledger import Change, Ledger, View

R = TypeVar("R", bound=Record)

Groups = dict[str, dict[str, None]]
"""The keys of the records under each label. The inner dictionary serves as an ordered set."""


class Index(Generic[R]):
    """The records of one kind, grouped under the labels that the function `labels` returns for each.

    `having` is only for speed: a record in which all those attributes are empty has no label, and is skipped.
    """

    def __init__(
        self,
        kind: type[R],
        labels: Callable[[Ledger, R], Iterable[str]],
        *having: str,
        category: Category | None = None,
    ) -> None:
        self._kind, self._labels, self._having, self._category = kind, labels, having, category
        self.groups: View[Groups] = View(self._build, self._update)

    def __call__(self, ledger: Ledger, label: str = "") -> list[R]:
        records = ledger.records
        return cast("list[R]", [records[key] for key in self.groups(ledger).get(label, ())])

    def count(self, ledger: Ledger, label: str = "") -> int:
        return len(self.groups(ledger).get(label, ()))

    def _build(self, ledger: Ledger) -> Groups:
        groups: Groups = {}
        labels = self._labels
        for record in self._candidates(ledger):
            for label in labels(ledger, record):
                if label in groups:
                    groups[label][record.key] = None
                else:
                    groups[label] = {record.key: None}
        return groups

    def _candidates(self, ledger: Ledger) -> Iterable[R]:
        records = of_class(ledger, self._kind)
        if category := self._category:
            records = [record for record in records if record.category is category]
        if not self._having:
            return records
        found = [some for name in self._having if (some := list(filter(attrgetter(name), records)))]
        if not found:
            return ()
        return found[0] if len(found) == 1 else records  # Joining several lists would lose the file's order.

    def _labels_of(self, ledger: Ledger, record: Record | None) -> set[str]:
        if isinstance(record, self._kind) and self._category in (None, record.category):
            return set(self._labels(ledger, record))
        return set()

    def _update(self, ledger: Ledger, groups: Groups, changes: Sequence[Change]) -> Groups:
        edited: Groups = {}
        for change in changes:
            old, new = self._labels_of(ledger, change.before), self._labels_of(ledger, change.after)
            for label in old ^ new:
                if label not in edited:
                    edited[label] = dict(groups.get(label, ()))
                if label in new:
                    edited[label][change.record.key] = None
                else:
                    edited[label].pop(change.record.key, None)
        if not edited:
            return groups
        groups = groups | edited
        for label in [label for label, keys in edited.items() if not keys]:
            del groups[label]
        return groups


def _classes_of(ledger: Ledger) -> set[type[Record]]:
    return set(map(type, ledger.records.values()))


_classes = View(_classes_of, lambda _, known, changes: known | {type(change.record) for change in changes})


def of_class(ledger: Ledger, kind: type[R]) -> Iterable[R]:
    """Like `Ledger.of_kind`, but without a pass over the records if all or none of them are of that kind."""
    matches = [issubclass(each, kind) for each in _classes(ledger)]
    if all(matches):
        return cast(Iterable[R], ledger.records.values())
    return ledger.of_kind(kind) if any(matches) else ()


def _keys_of(ledger: Ledger, *refs: str | None) -> list[str]:
    return [ledger.key(ref) for ref in refs if ref]


def prerequisites(task: Task) -> tuple[str, ...]:
    """Return the IDs of the tasks that must end first: the dependencies, and the task that the condition tests."""
    return (*task.depends_on, task.when.task) if task.when else task.depends_on


def _label_if_open(_: Ledger, record: Record) -> tuple[str, ...]:
    return () if record.finished else ("",)


BROKEN = "broken"
tasks_in = Index(Task, lambda _, task: (BROKEN if task.faults else task.category,))
"""The tasks by the category of their status. Those that cannot be read are under `BROKEN` instead."""
held_by = Index(Record, lambda _, record: ("", record.holder) if record.holder else (), "holder")
"""The held records by their holder. The empty label has all of them."""
dependants = Index(
    Task, lambda ledger, task: () if task.finished else map(ledger.key, prerequisites(task)), "depends_on", "when"
)
"""The unfinished tasks by the key of each task that they wait for."""
subtasks = Index(Task, lambda ledger, task: _keys_of(ledger, task.parent), "parent")
members = Index(
    Task, lambda ledger, task: _keys_of(ledger, task.mission, task.phase, task.ticket), "mission", "phase", "ticket"
)
"""The tasks by the key of their mission, phase and ticket."""
open_members = Index(
    Task, lambda ledger, task: () if task.finished else _keys_of(ledger, task.mission, task.phase), "mission", "phase"
)
open_questions = Index(Question, lambda ledger, each: () if each.finished else ("", *_keys_of(ledger, each.about)))
"""The unanswered questions by the key of the record that they are about. The empty label has all of them."""
open_missions = Index(Mission, _label_if_open)
open_plans = Index(Plan, _label_if_open)
open_tickets = Index(Ticket, _label_if_open)
current_memories = Index(Memory, lambda _, memory: () if memory.finished else ("", memory.type))


def _find_places(ledger: Ledger) -> dict[str, int]:
    return dict(zip(ledger.records, count()))


def _update_places(ledger: Ledger, places: dict[str, int], changes: Sequence[Change]) -> dict[str, int]:
    """Recompute the places if a record was added, since it need not be the last in the file."""
    return places if all(change.before for change in changes) else _find_places(ledger)


places: View[dict[str, int]] = View(_find_places, _update_places)
"""A number for each key, by which keys sort in file order."""


def highest_by_prefix(keys: Iterable[str], start: Mapping[str, int] | None = None) -> dict[str, int]:
    """Return the highest number that each ID prefix has reached, among `keys` and in `start`."""
    highest = dict(start or {})
    for key in keys:
        prefix, _, rest = key.partition("-")
        number = int(rest) if len(rest) < 10 and rest.isdecimal() else number_of(key)
        if number > highest.get(prefix, 0):
            highest[prefix] = number
    return highest


highest_numbers: View[dict[str, int]] = View(
    lambda ledger: highest_by_prefix(ledger.records),
    lambda _, highest, changes: highest_by_prefix((change.record.key for change in changes), highest),
)
