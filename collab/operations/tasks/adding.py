"""Adding tasks, one or a batch, all or nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from collab.errors import Invalid, Refused
from collab.format.caller_values import accept
from collab.format.events import Checking, Edited, Iterated, Planned, Planning
from collab.format.ids import is_id, key_of
from collab.format.kinds import Mission, Phase, Task
from collab.format.record import Record
from collab.format.statuses import NOT_BEGUN
from collab.format.values import Condition
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import counted, listed
from collab.operations.tasks.edit_gates import refuse_managed_fields
from collab.operations.upkeep.voided_approvals import void_changed_approvals
from collab.rules import leases
from collab.rules.arguments import without_none
from collab.rules.blockers import Purpose, first_blocker
from collab.rules.context import MAX_RECORDS_PER_CALL, Context, Outcome
from collab.rules.criteria import with_added_criteria
from collab.rules.dependencies import refuse_cycles
from collab.rules.duplicates import DuplicateFinder, plain_title, require_same_task
from collab.rules.group_blocks import group_blocks
from collab.rules.links import keys_depending_on, refuse_later_phase, require_open_containers, resolve_links
from collab.rules.phase_order import phase_is_over
from collab.rules.planning import planning_need, record_breakdown
from collab.rules.roles import unknown_name_notes

_LINKS = ("id", "ref", "blocks", "depends_on", "when", "parent")


def add(
    ctx: Context,
    tasks: str | Sequence[Mapping[str, Any]],
    *,
    allow_duplicate: bool = False,
    mission_criteria: Sequence[str] = (),
    **shared: Any,
) -> Outcome:
    """Add the task with this title, or a batch of mappings with a `title` each. `shared` applies to all.

    Adding an open task again returns it unchanged.
    The tasks join the mission or phase that the caller is planning. They also join one that the caller planned
    earlier, if they link to its tasks. `mission_criteria` are added to that mission's criteria.
    Unknown dependencies and cycles are refused.
    """
    given = [{"title": tasks}] if isinstance(tasks, str) else tasks
    if not 0 < len(given) <= MAX_RECORDS_PER_CALL:
        raise Invalid("bad-batch", f"a call adds from 1 to 20,000 tasks, not {len(given):,}", "split the batch")
    batch = _Batch(ctx, [_given(shared) | _given(each) for each in given], allow_duplicate)
    groups = Counter(values[name] for values in batch.new.values() for name in ("mission", "phase") if values.get(name))
    needs = {id: planning_need(ctx.ledger, ctx.writable(id)) for id in groups}
    for id in groups:
        if needs[id] and not ctx.actor.is_person and (other := first_blocker(ctx, ctx.writable(id), Purpose.CHANGE)):
            raise other.refusal(ctx.writable(id))

    created = [ctx.create(Task, values, id) for id, values in batch.new.items()]
    for id, blocked in batch.blocks.items():
        from collab.operations.tasks.editing import set_blocked_tasks

        set_blocked_tasks(ctx, ctx.writable_as(Task, id), blocked)
    refuse_cycles(ctx.ledger, [task.key for task in created if _may_close_cycle(ctx.ledger, task)])
    for task in created:
        refuse_later_phase(ctx.ledger, task)
    notes = [*unknown_name_notes(ctx.ledger, *(task.assigned_to for task in created)), *batch.notes]
    if mission_criteria and created:
        _add_mission_criteria(ctx, list(groups), mission_criteria)
    for id, count in groups.items():
        notes += record_breakdown(ctx, ctx.writable(id), needs[id], count)
    notes += void_changed_approvals(ctx)
    if waiting := [task for task in created if task.key in group_blocks(ctx.ledger).unapproved]:
        notes.append(f"{listed(waiting)} cannot start until a person runs `collab approve`.")
    records = [ctx.ledger.find(id) for id in batch.ids]
    if len(records) > 1:
        summary = f"Added {counted(len(created), 'task')}."
    else:
        summary = f"Added {records[0].id}." if created else f"{records[0].id} already exists; nothing was added."
    return ctx.outcome(summary, *records, notes=notes)


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise Invalid("bad-batch", "each task of a batch is an object with a title", 'write {"title": "..."}')
    return {name: _link_text(name, value) if name in _LINKS else value for name, value in without_none(values).items()}


def _link_text(name: str, value: object) -> str | list[str]:
    """Convert a link from JSON to text. It cannot be checked as an ID yet, because it may be a label or a title."""
    if isinstance(value, str | Condition) or type(value) is int:
        return str(value)
    many = name in ("blocks", "depends_on")
    if many and isinstance(value, list | tuple | set) and all(type(each) in (str, int) for each in value):
        return list(map(str, value))
    raise Invalid("bad-value", f"{name} cannot be {str(value)[:80]}", "give text")


def _may_close_cycle(ledger: Ledger, task: Task) -> bool:
    """Only a task that another waits for can close a cycle. Somebody may have typed its ID before it existed."""
    if task.parent:
        return True
    return bool(indexes.prerequisites(task) and indexes.dependants.count(ledger, task.key))


def _add_mission_criteria(ctx: Context, groups: list[str], texts: Sequence[str]) -> None:
    missions = [group for group in map(ctx.writable, groups) if isinstance(group, Mission)]
    if len(missions) != 1:
        raise Invalid("no-mission", "criteria for a mission need tasks of exactly one", "name the mission")
    criteria = with_added_criteria(missions[0].criteria, texts)
    ctx.change(missions[0], {"criteria": criteria}, ctx.entry(Edited(fields=("criteria",))))


def _is_planner_of(ctx: Context, group: Record) -> bool:
    """Whether the group is still open, and the caller is a bot that plans missions or has broken this one down."""
    if group.finished or ctx.ledger.is_broken(group):
        return False
    if isinstance(group, Phase) and phase_is_over(ctx.ledger, group):
        return False
    own = {type(entry) for entry in group.history if entry.by == ctx.actor.name}
    if ctx.actor.is_person:  # A person's `start` writes a `planned` line too, so only a claim counts.
        return bool(own & {Planning, Checking})
    return bool(own & {Planned, Iterated}) or (isinstance(group, Mission) and "plan" in ctx.actor.takes)


def _label_of(text: object) -> str:
    label = plain_title(str(text))
    return key_of(label) if is_id(label) else label


class _Batch:
    """Works out each new task's ID and checked values first, so that nothing is written unless all are valid.

    Tasks of a batch can refer to each other by a label: a title, an `id` or a `ref`. So there are two passes. The
    first gives every task an ID, and the second turns the labels into those IDs.
    """

    def __init__(self, ctx: Context, given: list[dict[str, Any]], allow_duplicate: bool) -> None:
        self._ctx, self._given, self._allow_duplicate = ctx, given, allow_duplicate
        self._duplicates = DuplicateFinder(ctx.ledger, len(given))
        self._labels = self._find_labels()
        self._chosen_labels = {
            _label_of(values[name]) for values in given for name in ("id", "ref") if values.get(name)
        }
        self._default_group = self._group_being_planned() or self._group_being_extended()
        self._checked_values: dict[int, dict[str, Any]] = {}
        self._first_position_by_title: dict[tuple[str, ...], int] = {}
        self.ids = [""] * len(given)
        """The ID for each position in the batch. A repeat has the ID of the task that it repeats."""
        self.new: dict[str, dict[str, Any]] = {}
        """The values of the tasks to create, by ID."""
        self.blocks: dict[str, list[str]] = {}
        """For each new task's ID, the tasks that must be made to depend on it."""
        self.notes: list[str] = []

        for values in given:  # Reserve the IDs that the caller chose, before any others are given out.
            if values.get("id") and not ctx.ledger.get(values["id"]):
                values["id"] = ctx.unused_id(values["id"])

        new_ids: dict[str, str] = {}
        repeats: set[int] = set()
        for position in self._parents_first():
            self._checked_values[position] = self._check_values(position)
            if repeated_id := self._repeated_id(position):
                self.ids[position] = repeated_id
                repeats.add(position)
            else:
                id = self.ids[position] = given[position].get("id") or ctx.new_id(Task)
                new_ids[key_of(id)] = id

        for position, id in enumerate(self.ids):
            values = self._with_links(position, new_ids)
            if position not in repeats:
                self._add_new(position, values)
            elif key_of(id) not in new_ids:  # It repeats a task of the ledger, not one of this batch.
                self._check_repeat(position, values)

    def _find_labels(self) -> dict[str, list[int]]:
        """Map each title, ID and ref in the batch to the positions of its tasks. An ID or ref overrides a title."""
        labels: dict[str, list[int]] = {}
        for position, values in enumerate(self._given):
            labels.setdefault(_label_of(values.get("title", "")), []).append(position)
        for name in ("id", "ref"):
            named: dict[str, list[int]] = {}
            for position, values in enumerate(self._given):
                if values.get(name) and named.setdefault(_label_of(values[name]), [position]) != [position]:
                    message = f"two tasks of the batch have the {name} {values[name][:80]}"
                    raise Invalid("id-taken", message, "give each its own")
            labels |= named
        return labels

    def _position_of(self, ref: str | None) -> int | None:
        """Return the position in the batch of the task that `ref` names, or None if it names none there."""
        if not ref or not (positions := self._labels.get(_label_of(ref))):
            return None
        if _label_of(ref) not in self._chosen_labels:
            self._refuse_title_that_is_an_id(ref)
        if any(self._given[position] != self._given[positions[0]] for position in positions[1:]):
            message = f"{len(positions):,} tasks of the batch are called {str(ref)[:80]!r}"
            raise Invalid("ambiguous-reference", message, "give the one that you mean a `ref`, and name that")
        return positions[0]

    def _refuse_title_that_is_an_id(self, title: str) -> None:
        """Raise Invalid if the title of a task in the batch, such as `1`, is also the ID of another task."""
        ledger = self._ctx.ledger
        existing = ledger.get(title) if is_id(ledger.key(title)) else None
        if not isinstance(existing, Task):
            return
        is_repeat = _label_of(existing.title) == _label_of(title) and not self._allow_duplicate
        if not is_repeat:
            message = f"{title[:80]!r} is both the title of a new task and the ID of {existing.id}"
            hint = "change the title, or give the new task a `ref` and name that"
            raise Invalid("ambiguous-reference", message, hint)

    def _parents_first(self) -> list[int]:
        order: dict[int, None] = {}
        for start in range(len(self._given)):
            ancestors: dict[int, None] = {}
            position: int | None = start
            while position is not None and position not in order:
                if position in ancestors:
                    titles = " → ".join(
                        str(self._given[each].get("title"))[:40] for each in (*list(ancestors)[-10:], position)
                    )
                    raise Invalid("cycle", f"these would be each other's parents: {titles}", "drop one of the links")
                ancestors[position] = None
                position = self._position_of(self._given[position].get("parent"))
            order |= dict.fromkeys(reversed(ancestors))
        return list(order)

    def _group_being_planned(self) -> dict[str, str]:
        """Return the mission or phase that the caller holds, as a field value. A retry gets that of the first call."""
        ctx, ledger = self._ctx, self._ctx.ledger
        if held := [each for each in leases.held(ctx) if isinstance(each, Mission | Phase)]:
            return {held[0].kind: held[0].id} if len(held) == 1 else {}
        titles = {plain_title(str(values.get("title", ""))) for values in self._given}
        groups = ctx.just_changed([*indexes.open_missions(ledger), *map(ledger.find, group_blocks(ledger).current)])
        for group in (each for each in groups if ctx.repeats(each, Planned, Iterated)):
            if titles <= {plain_title(task.title) for task in indexes.members(ledger, group.key)}:
                return {group.kind: group.id}
        return {}

    def _group_being_extended(self) -> dict[str, str]:
        """Return the open mission or phase that the caller planned, if the new tasks link to tasks of just one."""
        ledger = self._ctx.ledger
        refs = [ref for values in self._given for ref in self._references_in(values) if self._position_of(ref) is None]
        linked = (task for task in map(ledger.get, dict.fromkeys(refs)) if isinstance(task, Task))
        groups = {ledger.get(ref) for task in linked for ref in (task.mission, task.phase) if ref}
        planned = [group for group in groups if group and _is_planner_of(self._ctx, group)]
        return {planned[0].kind: planned[0].id} if len(planned) == 1 else {}

    def _references_in(self, values: Mapping[str, Any]) -> list[str]:
        """Return the references, as the caller wrote them, to what a task depends on, blocks or tests."""
        refs = [str(values["when"]).rpartition(" is ")[0]] if values.get("when") else []
        for name in ("depends_on", "blocks"):
            refs += self._split(values.get(name))
        return list(filter(None, refs))

    def _check_values(self, position: int) -> dict[str, Any]:
        """Check and return a task's values, with its parent, mission and phase but no other links."""
        ctx, ledger, given = self._ctx, self._ctx.ledger, self._given[position]
        refuse_managed_fields(given)
        values = accept(Task, {"title": "", **{name: given[name] for name in given if name not in _LINKS}})
        if Task.lifecycle.categories[values.get("status", Task.status)] not in NOT_BEGUN:
            hint = "add it, then claim or finish it"
            raise Refused("bad-status", f"a new task is todo or backlog, not {values['status']}", hint)
        if values.get("merge_into"):
            ctx.require_person("make a task wait for a merge")
        parent_position = self._position_of(given.get("parent"))
        if parent_position is None:
            values |= accept(Task, {"parent": given.get("parent")})
        values = resolve_links(ledger, Task, values)
        inherited: Mapping[str, Any] = self._default_group
        if parent_position is not None:
            values["parent"], inherited = self.ids[parent_position], self._checked_values[parent_position]
        elif values["parent"]:
            inherited = vars(ledger.find(values["parent"]))
        if not (values.get("mission") or values.get("phase")):
            values |= {name: inherited[name] for name in ("mission", "phase") if inherited.get(name)}
        return values

    def _repeated_id(self, position: int) -> str | None:
        """Return the ID of the task that this one repeats, in the ledger or in the batch. None if it is new."""
        given, values = self._given[position], self._checked_values[position]
        title = plain_title(values["title"])
        if given.get("id"):
            taken = self._ctx.ledger.get(given["id"])
            if taken and not (isinstance(taken, Task) and plain_title(taken.title) == title):
                raise Invalid("id-taken", f"the ID {taken.id} has been used", "leave the ID out to get a new one")
            return taken.id if taken else None
        if self._allow_duplicate:
            return None
        first = self._first_position_by_title.setdefault((title, *self._duplicates.scope(values)), position)
        if first != position and given != self._given[first]:
            message = f"two tasks of the batch are called {values['title'][:80]!r}"
            raise Refused("duplicate", message, "change one title, or allow a duplicate")
        if existing := self._duplicates.same(values):
            return existing.id
        return self.ids[first] if first != position else None

    def _with_links(self, position: int, new_ids: Mapping[str, str]) -> dict[str, Any]:
        """Return a task's checked values, plus its `depends_on` and `when` with IDs in place of labels."""
        given = self._given[position]
        links: dict[str, Any] = {"depends_on": self._resolved(given.get("depends_on"))}
        if when := given.get("when"):
            subject, verb, rest = str(when).rpartition(" is ")
            links["when"] = f"{self._resolved([subject])[0]}{verb}{rest}" if subject else when
        return self._checked_values[position] | resolve_links(self._ctx.ledger, Task, accept(Task, links), new_ids)

    def _check_repeat(self, position: int, values: Mapping[str, Any]) -> None:
        """Raise Refused if the task differs from the existing task that it repeats."""
        ledger, id = self._ctx.ledger, self.ids[position]
        existing = ledger.find_as(Task, id)
        require_same_task(ledger, existing, values)
        blocks = set(map(ledger.key, self._resolved(self._given[position].get("blocks"))))
        if blocks and not blocks <= keys_depending_on(ledger, existing):
            message = f"{id} has this title, but differs in what it blocks"
            raise Refused("duplicate", message, "edit that task, change the title, or allow a duplicate")
        if len(self._given) > 1:
            self.notes.append(f"{id} already exists.")

    def _add_new(self, position: int, values: dict[str, Any]) -> None:
        id = self.ids[position]
        require_open_containers(self._ctx.ledger, values)
        self.new[id] = values
        if blocks := self._given[position].get("blocks"):
            self.blocks[id] = self._resolved(blocks)
        if near := self._duplicates.near(values["title"]):
            self.notes.append(f"{id} resembles {near.id}; if they are the same, cancel one.")

    def _resolved(self, refs: str | Sequence[str] | None) -> list[str]:
        """Return the references with the batch's labels and titles replaced by IDs."""
        return [
            ref if (position := self._position_of(ref)) is None else self.ids[position] for ref in self._split(refs)
        ]

    def _split(self, refs: str | Sequence[str] | None) -> list[str]:
        if isinstance(refs, str):
            return [refs] if self._position_of(refs) is not None else refs.replace(",", " ").split()
        return list(map(str, refs or ()))
