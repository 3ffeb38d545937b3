"""Turning a source's links into IDs of the ledger, without those that lead nowhere or close a cycle."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from collab.format.ids import is_id, key_of
from collab.format.kinds import BY_NAME, Task
from collab.format.record import Record
from collab.importers.items import Batch, SourceItem
from collab.importers.matching import EarlierImports, ImportedItem, as_ledger_id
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
    """Fills in the `links` of each new item."""

    def __init__(
        self, ledger: Ledger, batch: Batch, imported_items: dict[SourceItem, ImportedItem], earlier: EarlierImports
    ) -> None:
        self._ledger, self._batch, self._imported_items, self._earlier = ledger, batch, imported_items, earlier
        self._new = {key_of(each.id): each for each in imported_items.values() if each.new}
        self._by_wanted_id = {
            key_of(each.wanted_id): each for each in reversed(imported_items.values()) if each.wanted_id
        }
        self.added_dependencies: dict[str, list[str]] = {}
        """For each of the ledger's own tasks, the new ones that block it."""

    def link(self) -> None:
        for imported in self._new.values():
            for name, refs in _links_of(imported.item, self._batch):
                imported.links[name] = list(dict.fromkeys(self._resolve_all(imported, name, refs)))
            self._drop_closed_groups(imported)
        for imported in self._imported_items.values():
            if not imported.id:
                continue
            for id in self._resolve_all(imported, "blocks", imported.item.blocks):
                if waiting := self._new.get(key_of(id)):
                    waiting.links["depends_on"].append(imported.id)
                elif imported.new and not self._finished(id):
                    self.added_dependencies.setdefault(key_of(id), []).append(imported.id)
        self._break_cycles()

    def waits(self, imported: ImportedItem) -> bool:
        """Whether it depends on an unfinished task."""
        return not all(map(self._finished, imported.links.get("depends_on", ())))

    def _finished(self, id: str) -> bool:
        if imported := self._new.get(key_of(id)):
            return status_of(imported.item) in imported.item.kind.lifecycle.finished
        return self._ledger.find(id).finished

    def _resolve_all(self, imported: ImportedItem, name: str, refs: list[SourceItem | str]) -> Iterator[str]:
        wanted = BY_NAME[imported.item.kind.table.references.get(name, Task.kind)]
        for ref in refs:
            for text, target in self._targets(ref):
                kind = target.item.kind if isinstance(target, ImportedItem) else type(target)
                if target and target.id and issubclass(kind, wanted):
                    yield target.id
                else:
                    imported.fixes.append(f"dropped {_noun(name)} {headline(text)}, which {_why_unusable(target)}")

    def _targets(self, ref: SourceItem | str) -> Iterator[tuple[str, _Target | None]]:
        """Yield each record that a link names, with the text that names it.

        One text may name several: `TASK-1, TASK-2`, `1 2`, or `TASK-1 (the schema) and TASK-2`.
        """
        if isinstance(ref, SourceItem):
            yield ref.subject, self._imported_items[ref]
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
        key, title = key_of(as_ledger_id(self._ledger, ref)), plain_title(ref)
        if found := self._by_wanted_id.get(key) or self._titles.get(title):
            return found
        # In a source that numbers its own tasks, a bare number is not one of the ledger's.
        is_source_number = bool(self._by_wanted_id) and ref.lstrip("#")[:1].isdigit()
        earlier = self._earlier.by_source_id.get(key)
        if earlier and (earlier in self._earlier.from_this_source or not is_source_number):
            prefers_ledger = self._batch.links_to_ledger and not self._by_wanted_id
            return (self._ledger.get(key) or earlier) if prefers_ledger else earlier
        if not self._batch.links_to_ledger or is_source_number:
            return None
        return self._ledger.get(key) or self._new.get(key) or self._ledger_titles.get(title)

    @cached_property
    def _titles(self) -> dict[str, ImportedItem]:
        return {plain_title(item.title): each for item, each in reversed(self._imported_items.items())}

    @cached_property
    def _ledger_titles(self) -> dict[str, Record]:
        return {plain_title(task.title): task for task in self._ledger.of_kind(Task)}

    def _drop_closed_groups(self, imported: ImportedItem) -> None:
        """Drop a link to a finished parent, mission or phase, since open work in one would never be done."""
        for name in ("parent", "mission", "phase"):
            ids = imported.links.get(name, [])
            del ids[1:]  # Each of these fields takes one ID.
            group = self._ledger.get(ids[0]) if ids else None
            if group and (group.finished or group.is_in_review) and not self._finished(imported.id):
                imported.fixes.append(f"dropped the {name} {ids.pop()}, which is {group.status} in the ledger")

    def _break_cycles(self) -> None:
        """Drop a parent only where tasks are each other's parents, and otherwise a dependency."""

        def parent(key: str) -> list[str]:
            record = self._ledger.records.get(key)
            if isinstance(record, Task):
                return [self._ledger.key(record.parent)] if record.parent else []
            return self._linked_keys(key, "parent")

        for key, parent_key in edges_to_cut(self._new, parent, lambda key, _: key in self._new):
            self._drop(key, "parent", parent_key)
        waits_for = self._dependency_graph()

        def may_cut(key: str, other: str) -> bool:
            if self._linked_keys(other, "parent") == [key]:
                return key not in self._new
            return key in self._new or other in map(key_of, self.added_dependencies.get(key, ()))

        for key, other in edges_to_cut(self._new, waits_for, may_cut):
            if self._linked_keys(other, "parent") == [key]:
                self._drop(other, "parent", key)
            if key in self._new:
                self._drop(key, "depends_on", other)
                self._drop(key, "when", other)
            elif (blocker := self._new[other]).id in self.added_dependencies.get(key, ()):
                self.added_dependencies[key].remove(blocker.id)
                blocker.fixes.append(f"dropped its hold on {key}, which closed a cycle")

    def _linked_keys(self, key: str, name: str) -> list[str]:
        return list(map(key_of, self._new[key].links.get(name, ()))) if key in self._new else []

    def _dependency_graph(self) -> Callable[[str], list[str]]:
        """What each task would wait for, over the new tasks and the ledger's together."""
        subtasks: dict[str, list[str]] = {}
        for key in self._new:
            for parent_key in self._linked_keys(key, "parent"):
                subtasks.setdefault(parent_key, []).append(key)
        old_subtasks = indexes.subtasks.groups(self._ledger)

        def waits_for(key: str) -> list[str]:
            task = self._ledger.records.get(key)
            refs = (
                (*indexes.prerequisites(task), *self.added_dependencies.get(key, ())) if isinstance(task, Task) else ()
            )
            before = [
                *self._linked_keys(key, "depends_on"),
                *self._linked_keys(key, "when"),
                *map(self._ledger.key, refs),
            ]
            return [*subtasks.get(key, ()), *old_subtasks.get(key, ()), *before]

        return waits_for

    def _drop(self, key: str, name: str, other: str) -> None:
        imported = self._new[key]
        for id in [id for id in imported.links.get(name, ()) if key_of(id) == other]:
            imported.links[name].remove(id)
            imported.fixes.append(f"dropped {_noun(name)} {id}, which closed a cycle")


def _why_unusable(target: _Target | None) -> str:
    if not target:
        return "does not exist"
    return "is of another kind" if target.id else "was deleted"


def _links_of(item: SourceItem, batch: Batch) -> Iterator[tuple[str, list[SourceItem | str]]]:
    if item.kind is Task and not batch.is_ledger:
        yield "depends_on", item.depends_on
        yield "parent", [item.parent] if item.parent else []
    yield from item.links.items()
    if condition := str(item.values.get("when") or "").split():
        yield "when", [condition[0]]


def _noun(name: str) -> str:
    return _NOUNS.get(name, f"the {name}" if name in ("parent", "mission", "phase", "ticket") else "the link to")
