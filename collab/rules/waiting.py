"""What records wait for, whoever asks, and which tasks are ready. Both are cached for each version of the ledger."""

from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from collab.format.events import Blocked, Commented, Edited, Imported, Waiting
from collab.format.kinds import Question, Task
from collab.format.record import Record
from collab.format.statuses import Category
from collab.model import indexes
from collab.model.inheritance import Inherited, NotInherited, PhaseStart, task_tree, with_descendants
from collab.model.ledger import Change, Ledger, View
from collab.rules import reasons
from collab.rules.endings import condition_is_met, outcome_of
from collab.rules.group_blocks import GroupBlocks, group_blocks
from collab.rules.reasons import Blocker, Reason

_PASSED_DOWN_AS = {
    Category.BACKLOG: reasons.PARKED_PARENT,
    Category.BLOCKED: reasons.BLOCKED_PARENT,
    Category.CANCELLED: reasons.CANCELLED_PARENT,
}


_lookups = View(
    lambda ledger: (group_blocks(ledger), indexes.subtasks.groups(ledger), indexes.open_questions.groups(ledger))
)
_passed_down: View[dict[Inherited, tuple[Blocker, ...]]] = View(lambda _: {})
"""The blockers that each parent passes to its subtasks. It is filled on demand, so no ancestor is visited twice."""


class Waits:
    """What records wait for in one version of the ledger. Other modules ask through `blockers`."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._groups, self._subtasks, self._questions = _lookups(ledger)

    def before_start(self, record: Record) -> Iterator[Blocker]:
        return self.of_task(record) if isinstance(record, Task) else self._of_other(record)

    def _of_other(self, record: Record) -> Iterator[Blocker]:
        if self._ledger.is_broken(record):
            yield Blocker(reasons.BROKEN)
        for question in indexes.open_questions(self._ledger, record.key):
            if question.blocking and question is not record:
                yield Blocker(reasons.QUESTION, question.id)

    def of_task(self, task: Task) -> Iterator[Blocker]:
        """Yield all of the task's own blockers, then the nearest inherited blocker of each sort."""
        ledger, groups, key = self._ledger, self._groups, task.key
        if task.faults or key in ledger.duplicates:
            yield Blocker(reasons.BROKEN)
        if cause := groups.unapproved.get(key):
            yield Blocker(reasons.APPROVAL, "" if cause == task.id else cause)
        if task.depends_on or task.when:
            yield from self._from_prerequisites(task)
        for subtask in self._subtasks.get(key, ()):
            if not ledger.records[subtask].finished:
                yield Blocker(reasons.SUBTASK, ledger.records[subtask].id)
        if task.mission or task.phase or key in self._questions:
            yield from self._from_questions_and_groups(task)
        if task.phase and groups.urgent and key not in groups.urgently_needed:
            yield Blocker(reasons.URGENT_MISSION, groups.urgent)
        if task.parent and (inherited := self.inherited(task)):
            own = {*self._from_prerequisites(task), *self._from_questions_and_groups(task)}
            for blocker in inherited:
                is_exempt = blocker.reason is reasons.URGENT_MISSION and (task.phase or key in groups.urgently_needed)
                if Blocker(blocker.reason, blocker.subject) not in own and not is_exempt:
                    yield blocker

    def _from_prerequisites(self, task: Task, include: Callable[[str], bool] = bool) -> Iterator[Blocker]:
        ledger = self._ledger
        for ref in filter(include, task.depends_on):
            other = ledger.records.get(ref) or ledger.get(ref)  # The first is quicker, and nearly always finds it.
            if other is None:
                yield Blocker(reasons.MISSING_DEPENDENCY, ref)
            elif other.faults or other.key in ledger.duplicates:
                yield Blocker(reasons.BROKEN_DEPENDENCY, other.id)
            elif not other.finished:
                yield Blocker(reasons.DEPENDENCY, other.id)
            elif other.is_cancelled and outcome_of(other) != "skipped":
                yield Blocker(reasons.CANCELLED_DEPENDENCY, other.id)
        if task.when and include(task.when.task) and not condition_is_met(ledger, task):
            yield Blocker(reasons.CONDITION, str(task.when))

    def _from_questions_and_groups(self, task: Task) -> Iterator[Blocker]:
        ledger = self._ledger
        for asked in self._questions.get(task.key, ()):
            if isinstance(question := ledger.records[asked], Question) and question.blocking:
                yield Blocker(reasons.QUESTION, question.id)
        for group in (task.mission, task.phase):
            if group and (closed := self._groups.closed.get(ledger.key(group))):
                yield closed

    def inherited(self, task: Task) -> tuple[Blocker, ...]:
        """Return what the task's ancestors wait for. Of each sort of blocker, only the nearest is kept."""
        tree, known = task_tree(self._ledger), _passed_down(self._ledger)
        node, unknown = tree.of_task(task.key), []
        while node and node not in known:
            unknown.append(node)
            node = tree.above(node)
        found = known[node] if node else ()
        for node in reversed(unknown):
            if isinstance(parent := self._ledger.records[node.parent], Task):
                nearest: dict[tuple[Reason, bool], Blocker] = {}
                for blocker in (*self._of_parent(parent, node), *self._without_block_on_helper(parent, found)):
                    nearest.setdefault(self._sort_of(blocker, parent), blocker)
                found = tuple(nearest.values())
            known[node] = found
        return self._without_block_on_helper(task, found)

    def _sort_of(self, blocker: Blocker, parent: Task) -> tuple[Reason, bool]:
        """Return the key by which blockers are grouped, so that only the nearest of each group is kept.

        A blocker that some subtasks are exempt from gets its own group, so that it hides no blocker further up.
        """
        if blocker.reason is reasons.BLOCKED_PARENT:
            return blocker.reason, blocker.subject == parent.id
        return blocker.reason, is_parent_parked_by_import(self._ledger, blocker)

    def _of_parent(self, parent: Task, node: Inherited) -> Iterator[Blocker]:
        """Yield the blockers that this parent adds for its subtasks."""
        ledger, tree = self._ledger, task_tree(self._ledger)
        if ledger.is_broken(parent):
            yield Blocker(reasons.BROKEN_PARENT, parent.id)
        elif reason := _PASSED_DOWN_AS.get(parent.category):
            yield Blocker(reason, parent.id)
        if parent.finished:
            return
        found = list(self._from_prerequisites(parent, lambda ref: tree.passes(node, ledger.key(ref))))
        inherits_phase_order = not parent.phase or tree.passes(node, PhaseStart(ledger.key(parent.phase)))
        found += [
            each
            for each in self._from_questions_and_groups(parent)
            if inherits_phase_order or each.reason is not reasons.LATER_PHASE
        ]
        if parent.phase and self._groups.urgent:
            found.append(Blocker(reasons.URGENT_MISSION, self._groups.urgent))
        yield from (each._replace(ancestor=parent.id) for each in found)

    def _without_block_on_helper(self, task: Task, inherited: tuple[Blocker, ...]) -> tuple[Blocker, ...]:
        """A subtask that was added as help for a blocked parent is not held back by that block."""
        if inherited and inherited[0].reason is reasons.BLOCKED_PARENT and task.key in _help_requests(self._ledger):
            return inherited[1:]
        return inherited

    def before_going_on(self, record: Record) -> Iterator[Blocker]:
        """Yield the blockers that stop begun work. A new condition, a pause, a parked parent or urgent work do not."""
        return (each for each in self.before_start(record) if each.reason.stops_begun_work)


def parked_parent(ledger: Ledger, record: Record) -> Blocker | None:
    """If the task is yet to be started and has an ancestor in the backlog, return the blocker for the nearest."""
    if not (isinstance(record, Task) and record.parent and record.is_todo):
        return None
    return next((each for each in Waits(ledger).inherited(record) if each.reason is reasons.PARKED_PARENT), None)


def is_parked(ledger: Ledger, record: Record) -> bool:
    """Whether the record is in the backlog, or is an unstarted part of a task that is."""
    return record.is_in_backlog or parked_parent(ledger, record) is not None


def _find_help_requests(ledger: Ledger) -> set[str]:
    found = set()
    for task in indexes.tasks_in(ledger, Category.BLOCKED):
        since = takewhile(lambda entry: not isinstance(entry, Blocked), reversed(task.history))
        keys = {ledger.key(entry.subtask) for entry in since if isinstance(entry, Waiting) and entry.subtask}
        found |= keys & indexes.subtasks.groups(ledger).get(task.key, {}).keys()
    return found


_help_requests = View(_find_help_requests)
"""The keys of the subtasks that were added as help for a blocked task."""


def is_parent_parked_by_import(ledger: Ledger, blocker: Blocker) -> bool:
    """Whether the blocker is an ancestor that is in the backlog only because an import put it there."""
    return blocker.reason is reasons.PARKED_PARENT and is_untouched_since_import(ledger.find(blocker.subject))


def is_untouched_since_import(task: Record) -> bool:
    """Whether the task was imported, and has only been edited or commented on since.

    In other trackers new tasks start in the backlog and are claimed from there, so nobody meant to park it.
    """
    since = list(dropwhile(lambda entry: not isinstance(entry, Imported), task.history))
    return bool(since) and all(isinstance(entry, (Imported, Commented, Edited)) for entry in since)


def _find_ready(ledger: Ledger) -> dict[str, Task]:
    waits = Waits(ledger).of_task
    return {task.key: task for task in indexes.tasks_in(ledger, Category.TODO) if next(waits(task), None) is None}


class _Ready(NamedTuple):
    shared_blockers: tuple[GroupBlocks, NotInherited]
    """The state that affects many tasks at once. When it changes, all the ready tasks are found again."""
    tasks: dict[str, Task]


def _build_ready(ledger: Ledger) -> _Ready:
    return _Ready((group_blocks(ledger), task_tree(ledger).not_inherited), _find_ready(ledger))


def _update_ready(ledger: Ledger, earlier: _Ready, changes: Sequence[Change]) -> _Ready:
    if earlier.shared_blockers != (group_blocks(ledger), task_tree(ledger).not_inherited):
        return _build_ready(ledger)
    concerned: list[str] = []
    parents: list[str] = []
    for change in changes:
        concerned += [change.record.key, *indexes.dependants.groups(ledger).get(change.record.key, ())]
        for record in change:
            if isinstance(record, Task) and record.parent:
                parents.append(ledger.key(record.parent))
            elif isinstance(record, Question) and record.about:
                concerned.append(ledger.key(record.about))
    found, waits = earlier.tasks.copy(), Waits(ledger).of_task
    for key in {*with_descendants(ledger, concerned), *parents}:
        task = ledger.records.get(key)
        if isinstance(task, Task) and task.is_todo and next(waits(task), None) is None:
            found[key] = task
        else:
            found.pop(key, None)
    return _Ready(earlier.shared_blockers, found)


_ready: View[_Ready] = View(_build_ready, _update_ready)


def ready(ledger: Ledger) -> dict[str, Task]:
    """Return the tasks that are `todo` and wait for nothing, by key, in no particular order."""
    return _ready(ledger).tasks


def is_ready(ledger: Ledger, task: Task) -> bool:
    return task.is_todo and next(Waits(ledger).of_task(task), None) is None
