"""Making a plan from an outline, and bringing it up to date when the outline has changed."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from collab.errors import Invalid
from collab.format import statuses
from collab.format.caller_values import accept
from collab.format.events import (
    Cancelled,
    Claimed,
    Completed,
    Created,
    Declined,
    Rejected,
    Reopened,
    Replanned,
    Reserved,
    Skipped,
    Ticked,
)
from collab.format.history import Entry
from collab.format.ids import derived_uid
from collab.format.kinds import Phase, Plan, Task
from collab.format.record import Record
from collab.format.rewrite import compose
from collab.format.statuses import NOT_BEGUN
from collab.model import indexes
from collab.model.cycles import cycles
from collab.model.ledger import Ledger
from collab.model.phrases import headline, listed
from collab.operations.plans.dependencies import resolve_dependencies
from collab.operations.plans.matching import Matching, MatchKey, normalised, same_titles
from collab.operations.plans.origins import digest, matches_last_outline, origin_of, present_values
from collab.operations.plans.outline import Outline, OutlineItem, OutlinePhase
from collab.operations.plans.phases import refuse_deadlock
from collab.operations.plans.revising import revised_values
from collab.operations.plans.status_changes import skip_task, was_skipped
from collab.rules.context import MAX_RECORDS_PER_CALL, Context
from collab.rules.group_blocks import awaits_verdict
from collab.rules.leases import UNCLAIMED
from collab.rules.phase_order import all_plans, phase_is_over, phases_of
from collab.rules.planning import planned_entry, update_planning
from collab.rules.transitions import move
from collab.text.requirement_words import phase_label

R = TypeVar("R", bound=Record)

_DROPPED = Skipped(dropped_by_document=True)


class Planned(NamedTuple):
    """The result of making or updating a plan. The lists hold both phases and tasks."""

    ledger: Ledger
    plan: Plan
    is_new: bool
    added: list[Record]
    changed: list[Record]
    finished: list[Record]
    """These were open before, and are now ticked in the document."""
    dropped: list[Record]
    """These are no longer in the document. They are skipped, unless work on them had begun."""
    notes: list[str]


def create_plan(ctx: Context, outline: Outline, *, formerly: str | None = None) -> Planned:
    """Make the plan that the outline describes, or update the one that has its source, all or nothing.

    A plan without a source is found by its title. `formerly` is the source that the plan had before
    its document was moved. Cycles, and tasks that wait for a later phase, are refused.
    """
    size = sum(1 + len(heading.items) for heading in outline.phases)
    if not 0 < size <= MAX_RECORDS_PER_CALL:
        raise Invalid("bad-batch", f"a plan has from 1 to 20,000 phases and tasks, not {size:,}", "split it")
    source = formerly or outline.source
    same_source = (plan for plan in all_plans(ctx.ledger) if not plan.is_cancelled and plan.source == source)
    plan = next((plan for plan in same_source if source or plan.title == outline.title), None)
    if plan is None and (archived := _archived_plan(ctx.ledger.archive(), outline)):
        return Planned(ctx.ledger, archived, False, [], [], [], [], [f"{archived.id} is done, and in the archive."])
    return _Planner(ctx, outline, plan).run()


def _archived_plan(archive: Ledger | None, outline: Outline) -> Plan | None:
    """Return this document's finished plan from the archive, if that has every phase and item of the outline."""
    if archive is None or outline.source is None:
        return None
    ours = [
        each for each in archive.records.values() if (origin := origin_of(each)) and origin.source == outline.source
    ]
    titles = {normalised(each.title) for each in ours}
    plans = [each for each in ours if isinstance(each, Plan) and each.is_done]
    wanted = {normalised(heading.title) for heading in outline.phases}
    wanted |= {normalised(item.title) for heading in outline.phases for item in heading.items}
    return plans[-1] if plans and wanted <= titles else None


class _PhaseItem(NamedTuple):
    """An item of the outline, with the phase that it is in, both in the ledger and in the outline."""

    phase: Record
    heading: OutlinePhase
    item: OutlineItem


class _PhaseMatch(NamedTuple):
    """A phase of the outline, with the ID that it has or will get, and its record if the plan already has one."""

    heading: OutlinePhase
    existing: Phase | None
    id: str
    uid: str


class _Planner:
    """Writes one outline into the ledger, and collects what it added, changed, finished and dropped."""

    def __init__(self, ctx: Context, outline: Outline, plan: Plan | None) -> None:
        self._ctx, self._ledger, self._outline, self._plan = ctx, ctx.ledger, outline, plan
        self._id = plan.id if plan else ctx.new_id(Plan)
        self._source = outline.source or "an outline"
        self._old_phases = list(phases_of(ctx.ledger, plan)) if plan else []
        self._uids = {record.uid for record in self._old_phases}
        self._uses_of_name: Counter[str] = Counter()
        self._added: list[Record] = []
        self._changed: list[Record] = []
        self._finished: list[Record] = []
        self._dropped: list[Record] = []
        self._notes = list(outline.notes)
        self._remarks: dict[str, list[str]] = {}
        """For each remark to the caller, the records that it is about."""

    def run(self) -> Planned:
        ledger = self._ledger
        matches, unmatched_phases = self._match_phases()
        self._put_plan([match.id for match in matches])
        for match in matches:
            self._put_phase(match.heading, match.existing, match.id, match.uid)
        task_keys = self._put_tasks([(ledger.find(match.id), match.heading) for match in matches])
        for phase in unmatched_phases:
            self._drop_phase(phase)
        update_planning(self._ctx)

        plan = ledger.find_as(Plan, self._id)
        self._refuse_cycles(task_keys)
        refuse_deadlock(ledger, plan)
        return Planned(
            ledger,
            plan,
            is_new=self._plan is None,
            added=self._latest_versions(self._added),
            changed=self._latest_versions(self._changed),
            finished=self._latest_versions(self._finished),
            dropped=self._latest_versions(self._dropped),
            notes=self._notes + [f"{remark}: {listed(ids)}." for remark, ids in self._remarks.items()],
        )

    def _match_phases(self) -> tuple[list[_PhaseMatch], list[Phase]]:
        """Return a match for each phase of the outline, and the plan's phases that the outline no longer has."""
        headings = self._outline.phases
        wanted = [MatchKey(heading.title, self._uid(heading.title)) for heading in headings]
        matching = Matching(wanted, self._old_phases, lambda _: ("", ""))
        matching.pair_reworded(lambda phase: bool(origin_of(phase)) and not phase.is_cancelled, known_as=phase_label)
        matches = []
        for place, heading in enumerate(headings):
            existing = matching.found.get(place)
            id = existing.id if existing else self._ctx.new_id(Phase)
            matches.append(_PhaseMatch(heading, existing, id, wanted[place].uid))
        return matches, matching.unmatched

    def _refuse_cycles(self, task_keys: list[str]) -> None:
        """Raise Invalid for a cycle. The message has titles, because the new tasks' IDs will never exist."""
        if cycle := next(cycles(self._ledger, task_keys), None):
            titles = " → ".join(repr(headline(self._ledger.find(id).title, 40)) for id in cycle[:12])
            raise Invalid("cycle", f"these would wait for each other: {titles}", "drop one of the dependencies")

    def _latest_versions(self, records: list[Record]) -> list[Record]:
        return [self._ledger.find(record.key) for record in records]

    def _uid(self, *path: str) -> str:
        """Derive a uid that is the same in every clone, so that two plans made from one document merge into one."""
        name = "\n".join([self._id, self._outline.source or self._outline.title, *map(normalised, path)])
        self._uses_of_name[name] += 1
        return derived_uid(f"{name}\n{self._uses_of_name[name]}")

    def _created_entry(self, uid: str, values: Mapping[str, Any]) -> Entry:
        return self._ctx.entry(Created(uid=uid, source=self._source, digest=digest(values)))

    def _replanned_entry(self, values: Mapping[str, Any]) -> Entry:
        return self._ctx.entry(Replanned(source=self._source, digest=digest(values)))

    def _remark(self, remark: str, id: str) -> None:
        self._remarks.setdefault(remark, []).append(id)

    def _create(self, kind: type[R], id: str, uid: str, values: Mapping[str, Any], done: bool, *log: Entry) -> None:
        while uid in self._uids:
            uid = derived_uid(uid)
        created = self._created_entry(uid, values)
        if done:
            values, log = {**values, "status": statuses.DONE}, (*log, self._ctx.entry(Ticked()))
        self._added.append(self._ledger.put(compose(kind, id, values, [created, *log])))

    def _put_plan(self, ids: list[str]) -> None:
        outline, plan, given = self._outline, self._plan, {"phases": tuple(ids)}
        if plan is None:
            created = self._created_entry(self._uid(), given)
            values = {"title": outline.title, "source": outline.source, **given}
            self._ledger.put(compose(Plan, self._id, values, [created]))
        elif not matches_last_outline(plan, given) or plan.source != outline.source:
            order = self._phase_order(plan, ids)
            self._ctx.change(plan, {"source": outline.source, "phases": order}, self._replanned_entry(given))
            if [id for id in order if id in plan.phases] != list(plan.phases):
                self._notes.append("The phases are in the document's new order.")
            elif [id for id in order if id in ids] != ids:
                self._notes.append("The phases keep the ledger's order, which is not the document's.")

    def _phase_order(self, plan: Plan, ids: list[str]) -> list[str]:
        """Return the phases in the document's order, unless somebody has reordered them in the ledger.

        A new phase goes after the one that it follows in the document.
        """
        order = [phase.id for phase in self._old_phases]
        from_document = tuple(
            phase.id for phase in self._old_phases if origin_of(phase) and not was_skipped(phase, _DROPPED)
        )
        # Nobody has reordered them, so the document's order applies.
        if matches_last_outline(plan, {"phases": from_document}):
            wanted, present = set(ids), set(order)
            kept = (id for id in ids if id in present)
            order = [next(kept) if id in wanted else id for id in order]
        present = set(order)
        for place, id in enumerate(ids):
            if id not in present:
                order.insert(order.index(ids[place - 1]) + 1 if place else 0, id)
        return order

    def _put_phase(self, heading: OutlinePhase, phase: Phase | None, id: str, uid: str) -> None:
        values = accept(
            Phase, {"title": heading.title, "description": heading.description, "criteria": heading.criteria}
        )
        if phase is None:
            log = [planned_entry(self._ctx, len(heading.items))] if heading.items else []
            self._create(Phase, id, uid, values, heading.done and not heading.items, *log)
        elif self._is_writable(phase):
            if was_skipped(phase, _DROPPED):
                phase = self._ctx.set_status(phase, statuses.TODO, {}, self._ctx.entry(Reopened()))
            phase = self._update(phase, values)
            idle = not heading.items and not indexes.open_members.count(self._ledger, phase.key)
            if heading.done and idle and not phase.finished and self._ctx.actor.is_person:
                ticked = self._ctx.entry(Completed(by_document=True))
                self._finished.append(self._ctx.set_status(phase, statuses.DONE, UNCLAIMED, ticked))

    def _is_writable(self, record: Record) -> bool:
        if self._ledger.is_broken(record):
            self._remark("Broken, and so left alone", record.id)
        return record.key in self._ledger.records and not self._ledger.is_broken(record)

    def _update(self, record: R, values: dict[str, Any]) -> R:
        """Update a record from the outline's `values`, keeping any changes that were made in the ledger."""
        present = present_values(record, values)
        new = revised_values(self._ctx, record, values)
        result = present | new
        outline_changed = not matches_last_outline(record, values)
        differs = result != present
        if outline_changed and origin_of(record) and digest(result) != digest(values):
            self._remark("Kept as the ledger has them, plus what the document adds", record.id)
        if outline_changed or differs:
            record = self._ctx.change(record, new, self._replanned_entry(values))
        if differs:
            self._changed.append(record)
        return record

    def _put_tasks(self, headings: Sequence[tuple[Record, OutlinePhase]]) -> list[str]:
        """Add, update, finish and drop tasks to match the outline. Return the keys of the outline's tasks."""
        entries = [_PhaseItem(phase, heading, item) for phase, heading in headings for item in heading.items]
        wanted = [
            MatchKey(item.title, self._uid(heading.title, item.section, item.title), phase.key, item.section)
            for phase, heading, item in entries
        ]
        found, unmatched = self._match_tasks(wanted)
        ids = self._task_ids(entries, wanted, found)
        dependency_places = resolve_dependencies([heading for _, heading in headings], self._notes)
        ticked = []
        for place, (phase, _, item) in enumerate(entries):
            id = ids[place]
            if id is None:
                continue
            dependency_ids = [ids[other] for other in dependency_places[place]]
            values = _task_values(item, phase.id, list(filter(None, dependency_ids)))
            if place not in found:
                self._create(Task, id, wanted[place].uid, values, item.done)
            elif self._is_writable(found[place]):
                task = self._update_task(found[place], values, phase)
                if item.done and not task.finished:
                    ticked.append(task)
        for task in ticked:
            self._finish(task)
        for task in unmatched:
            self._drop_task(task)
        for phase, _ in headings:
            if phase.is_done and indexes.open_members.count(self._ledger, phase.key):
                self._ctx.set_status(phase, statuses.TODO, {}, self._ctx.entry(Reopened(reason="it has new work")))
        return [self._ledger.key(id) for id in ids if id]

    def _update_task(self, task: Task, values: dict[str, Any], phase: Record) -> Task:
        """Update an existing task. One that was dropped comes back, and a finished one only joins the phase."""
        if was_skipped(task, _DROPPED):
            task = move(self._ctx, task, statuses.TODO, self._ctx.entry(Reopened(reason="its document has it")))
            self._added.append(task)
        if not task.finished:
            return self._update(task, values)
        if not task.phase:
            return self._ctx.change(task, {"phase": phase.id}, self._replanned_entry(values))
        return task

    def _task_ids(
        self, entries: Sequence[_PhaseItem], wanted: Sequence[MatchKey], found: Mapping[int, Task]
    ) -> list[str | None]:
        """Return the ID of each item's task, or None for an item that gets no task."""
        was_deleted = self._test_for_deleted()
        ids: list[str | None] = []
        for place, (phase, _, item) in enumerate(entries):
            if place in found:
                ids.append(found[place].id)
            elif phase.is_cancelled or was_deleted(wanted[place]):
                why = "their phase is skipped" if phase.is_cancelled else "they were deleted"
                self._remark(f"Not added, as {why}", repr(headline(item.title, 50)))
                ids.append(None)
            else:
                ids.append(self._ctx.new_id(Task))
        return ids

    def _match_tasks(self, wanted: list[MatchKey]) -> tuple[dict[int, Task], list[Task]]:
        """Return the existing task for each item that has one, by position, and the plan's tasks that match none."""
        ledger, archive, phase_keys = self._ledger, self._ledger.archive(), {phase.key for phase in self._old_phases}
        own: list[Task] = []
        others: list[Task] = []
        for task in ledger.of_kind(Task) + (archive.of_kind(Task) if archive else []):
            if task.phase and ledger.key(task.phase) in phase_keys:
                own.append(task)
            else:
                others.append(task)
        self._uids |= {task.uid for task in own}
        matching = Matching(wanted, own, lambda task: (ledger.key(task.phase or ""), task.fields.get("section", "")))
        matching.pair_reworded(lambda task: bool(origin_of(task)))

        missing = [place for place in range(len(wanted)) if place not in matching.found]
        same = same_titles([wanted[place] for place in missing], list(filter(self._may_adopt, others)))
        for number, task in same.items():
            matching.found[missing[number]] = task
            if not task.phase or self._plan is None:
                self._remark("Already in the ledger, and not added again", task.id)
        return matching.found, matching.unmatched

    def _may_adopt(self, task: Task) -> bool:
        """Whether the plan may reuse a task: one that belongs to nothing, or that an earlier plan of this document
        ended.
        """
        if not task.phase:
            return not (task.mission or task.parent or task.is_cancelled)
        origin = origin_of(task) if _is_settled(task) else None
        return origin is not None and origin.source == self._outline.source

    def _test_for_deleted(self) -> Callable[[MatchKey], bool]:
        """Return a test for items whose task was deleted. It goes by uid, or by title in case the item has moved."""
        since, prefix = self._plan and self._plan.created, f"{self._ledger.settings.prefix}-"
        uids: set[str] = set()
        titles: set[str] = set()
        for key, entry in self._ledger.tombstones.items():
            if since and entry.at >= since.at and key.startswith(prefix) and not entry.undone_verb:
                uids.add(entry.uid)
                titles.add(entry.note)
        return lambda match_key: match_key.uid in uids or match_key.title in titles

    def _finish(self, task: Task) -> None:
        """Finish a task that the document ticks, if the caller is a person and nobody holds it. Bots use `done`."""
        ctx = self._ctx
        if task.last(Reopened, Declined) and not was_skipped(self._ledger.base.find(task.key), _DROPPED):
            self._remark("Ticked in the document, but opened again in the ledger", task.id)
        elif ctx.actor.is_person and not (task.holder or awaits_verdict(self._ledger, task)):
            entry = ctx.entry(Completed(by_document=True))
            self._finished.append(move(ctx, task, statuses.DONE, entry, force=True))
        else:
            self._remark("Ticked in the document, but still to be finished with `done`", task.id)

    def _drop_task(self, task: Task) -> None:
        if origin_of(task) and not task.finished and self._is_writable(task):
            self._dropped.append(task)
            untouched = task.category in NOT_BEGUN and not task.last(Claimed, Reserved)
            if untouched and not awaits_verdict(self._ledger, task) and not task.assigned_to:
                skip_task(self._ctx, task, _DROPPED)

    def _drop_phase(self, phase: Phase) -> None:
        base = self._ledger.base
        was_completed = phase_is_over(base, phase) and any(t.is_done for t in indexes.members(base, phase.key))
        if origin_of(phase) and not phase.finished and not was_completed and self._is_writable(phase):
            if not indexes.open_members.count(self._ledger, phase.key):
                self._ctx.set_status(phase, statuses.SKIPPED, UNCLAIMED, self._ctx.entry(_DROPPED))
            self._dropped.append(phase)


def _is_settled(task: Task) -> bool:
    """Whether the task needs no second try: it succeeded, or it was cancelled for its own sake.

    That excludes a task that was only cancelled along with its plan, or because the document dropped it.
    """
    if not task.is_cancelled:
        return task.is_done and task.outcome != "failed"
    last = task.last(Skipped, Cancelled, Rejected)
    if not isinstance(last, (Skipped, Cancelled)):
        return True
    return not (last.dropped_by_document or last.along_with.startswith(f"{Plan.prefix}-"))


def _task_values(item: OutlineItem, phase: str, depends_on: list[str]) -> dict[str, Any]:
    values = {
        "title": item.title,
        "description": item.description,
        "criteria": tuple(item.criteria),
        "priority": item.priority,
        "phase": phase,
        "fields": {"section": item.section},
    }
    return accept(Task, values) | {"depends_on": tuple(depends_on)}
