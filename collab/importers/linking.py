"""Turning a source's links into IDs of the ledger, less those that lead nowhere or in a circle."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from collab.format.ids import is_id, key_of
from collab.format.kinds import BY_NAME, Task
from collab.format.record import Record
from collab.importers.identity import Earlier, ImportedItem, spell
from collab.importers.items import Batch, SourceItem
from collab.importers.translation import status_of
from collab.model import indexes
from collab.model.graphs import edges_to_cut
from collab.model.ledger import Ledger
from collab.model.phrases import headline
from collab.rules.duplicates import plain_title

_Target = ImportedItem | Record

_NOUNS = {"depends_on": "the dependency on", "blocks": "its hold on", "when": "the condition on"}
_NUMBERS = re.compile(r"(?:[#\d.\s]|and|&)+")


class Linker:
    """Fills in each new arrival's `links`. `gained` has the dependencies that the ledger's own tasks get."""

    def __init__(
        self, ledger: Ledger, batch: Batch, arrivals: dict[SourceItem, ImportedItem], earlier: Earlier
    ) -> None:
        self._ledger, self._batch, self._arrivals, self._earlier = ledger, batch, arrivals, earlier
        self._new = {key_of(each.id): each for each in arrivals.values() if each.new}
        self._by_wish = {key_of(each.wish): each for each in reversed(arrivals.values()) if each.wish}
        self.gained: dict[str, list[str]] = {}

    def link(self) -> None:
        for arrival in self._new.values():
            for name, refs in _links_of(arrival.item, self._batch):
                arrival.links[name] = list(dict.fromkeys(self._resolve_all(arrival, name, refs)))
            self._leave_closed_homes(arrival)
        for arrival in self._arrivals.values():
            for id in self._resolve_all(arrival, "blocks", arrival.item.blocks) if arrival.id else ():
                if waiting := self._new.get(key_of(id)):
                    waiting.links["depends_on"].append(arrival.id)
                elif arrival.new and not self._finished(id):
                    self.gained.setdefault(key_of(id), []).append(arrival.id)
        self._break_cycles()

    def waits(self, arrival: ImportedItem) -> bool:
        return not all(map(self._finished, arrival.links.get("depends_on", ())))

    def _finished(self, id: str) -> bool:
        if arrival := self._new.get(key_of(id)):
            return status_of(arrival.item) in arrival.item.kind.lifecycle.finished
        return self._ledger.find(id).finished

    def _resolve_all(self, arrival: ImportedItem, name: str, refs: list[SourceItem | str]) -> Iterator[str]:
        wanted = BY_NAME[arrival.item.kind.table.references.get(name, Task.kind)]
        for ref in refs:
            for text, target in self._targets(ref):
                kind = target.item.kind if isinstance(target, ImportedItem) else type(target)
                if target and target.id and issubclass(kind, wanted):
                    yield target.id
                else:
                    why = "does not exist" if not target else "is of another kind" if target.id else "was deleted"
                    arrival.mended.append(f"dropped {_noun(name)} {headline(text)}, which {why}")

    def _targets(self, ref: SourceItem | str) -> Iterator[tuple[str, _Target | None]]:
        """One text may name several: `TASK-1, TASK-2`, `1 2`, or `TASK-1 (the schema) and TASK-2`."""
        if isinstance(ref, SourceItem):
            yield ref.subject, self._arrivals[ref]
        elif found := self._find(ref):
            yield ref, found
        else:
            for part in filter(None, map(str.strip, re.split(r"[,;\n]", ref))):
                if found := self._find(part):
                    yield part, found
                    continue
                words = [word.strip(".") for word in re.findall(r"[\w.-]+", part) if re.search(r"\d", word)]
                ids = words if _NUMBERS.fullmatch(part) else list(filter(is_id, words))
                yield from ((id, self._find(id)) for id in ids or [part])

    def _find(self, ref: str) -> _Target | None:
        key, title = key_of(spell(self._ledger, ref)), plain_title(ref)
        if found := self._by_wish.get(key) or self._titles.get(title):
            return found
        # In a source that numbers its own tasks, a bare number is not one of the ledger's.
        own_number = bool(self._by_wish) and ref.lstrip("#")[:1].isdigit()
        imported = self._earlier.by_source_id.get(key)
        if imported and (imported in self._earlier.from_this_source or not own_number):
            return imported if not self._batch.links_to_ledger or self._by_wish else self._ledger.get(key) or imported
        if not self._batch.links_to_ledger or own_number:
            return None
        return self._ledger.get(key) or self._new.get(key) or self._ledger_titles.get(title)

    @cached_property
    def _titles(self) -> dict[str, ImportedItem]:
        return {plain_title(item.title): each for item, each in reversed(self._arrivals.items())}

    @cached_property
    def _ledger_titles(self) -> dict[str, Record]:
        return {plain_title(task.title): task for task in self._ledger.of_kind(Task)}

    def _leave_closed_homes(self, arrival: ImportedItem) -> None:
        """Nobody would see through open work that was put under something that the ledger has finished."""
        for name in ("parent", "mission", "phase"):
            ids = arrival.links.get(name, [])
            del ids[1:]
            home = self._ledger.get(ids[0]) if ids else None
            if home and (home.finished or home.is_in_review) and not self._finished(arrival.id):
                arrival.mended.append(f"dropped the {name} {ids.pop()}, which is {home.status} in the ledger")

    def _break_cycles(self) -> None:
        """Give up a parent only where tasks are each other's parents, and otherwise a dependency."""

        def parent(key: str) -> list[str]:
            record = self._ledger.records.get(key)
            if isinstance(record, Task):
                return [self._ledger.key(record.parent)] if record.parent else []
            return self._keys(key, "parent")

        for key, above in edges_to_cut(self._new, parent, lambda key, _: key in self._new):
            self._drop(key, "parent", above)
        waits_for = self._order()

        def may_cut(key: str, other: str) -> bool:
            if self._keys(other, "parent") == [key]:
                return key not in self._new
            return key in self._new or other in map(key_of, self.gained.get(key, ()))

        for key, other in edges_to_cut(self._new, waits_for, may_cut):
            if self._keys(other, "parent") == [key]:
                self._drop(other, "parent", key)
            if key in self._new:
                self._drop(key, "depends_on", other)
                self._drop(key, "when", other)
            elif (blocker := self._new[other]).id in self.gained.get(key, ()):
                self.gained[key].remove(blocker.id)
                blocker.mended.append(f"dropped its hold on {key}, which closed a cycle")

    def _keys(self, key: str, name: str) -> list[str]:
        return list(map(key_of, self._new[key].links.get(name, ()))) if key in self._new else []

    def _order(self) -> Callable[[str], list[str]]:
        """What each task would wait for, over the new tasks and the ledger's together."""
        subtasks: dict[str, list[str]] = {}
        for key in self._new:
            for above in self._keys(key, "parent"):
                subtasks.setdefault(above, []).append(key)
        old_subtasks = indexes.subtasks.groups(self._ledger)

        def waits_for(key: str) -> list[str]:
            task = self._ledger.records.get(key)
            refs = (*indexes.prerequisites(task), *self.gained.get(key, ())) if isinstance(task, Task) else ()
            before = [*self._keys(key, "depends_on"), *self._keys(key, "when"), *map(self._ledger.key, refs)]
            return [*subtasks.get(key, ()), *old_subtasks.get(key, ()), *before]

        return waits_for

    def _drop(self, key: str, name: str, other: str) -> None:
        arrival = self._new[key]
        for id in [id for id in arrival.links.get(name, ()) if key_of(id) == other]:
            arrival.links[name].remove(id)
            arrival.mended.append(f"dropped {_noun(name)} {id}, which closed a cycle")


def _links_of(item: SourceItem, batch: Batch) -> Iterator[tuple[str, list[SourceItem | str]]]:
    if item.kind is Task and not batch.native:
        yield "depends_on", item.depends_on
        yield "parent", [item.parent] if item.parent else []
    yield from item.links.items()
    if condition := str(item.values.get("when") or "").split():
        yield "when", [condition[0]]


def _noun(name: str) -> str:
    return _NOUNS.get(name, f"the {name}" if name in ("parent", "mission", "phase", "ticket") else "the link to")
