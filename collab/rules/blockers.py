"""Why a task cannot be taken. `next`, `claim`, `status` and the board all ask here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from collab.errors import Refused
from collab.format.history import Entry
from collab.format.kinds import Question, Task
from collab.format.record import Record
from collab.format.values import write_time
from collab.model import indexes
from collab.model.inheritance import Exceptions, Inherited, Opening, all_prerequisites, families, with_descendants
from collab.model.ledger import Change, Ledger, View
from collab.rules.context import GRACE, Context
from collab.rules.group_blocks import Holds, holds
from collab.rules.roles import Actor

_NEXT = "`next` gives you work that is ready"
_FORCE = "`--force` overrides that, on the record"
_WORDING = {
    "broken": ("is broken", "`validate` names the line"),
    "held": ("is held by {}", _NEXT),
    "finished": ("is already {}", "`reopen` it if it needs more work"),
    "backlog": ("is in the backlog", "set its status to todo"),
    "blocked": ("is blocked", "set its status to todo once the cause is gone"),
    "in-review": ("is in review", "a reviewer approves it or sends it back, with `review`"),
    "dependency": ("waits for {}", _NEXT),
    "cancelled-dependency": (
        "is stuck behind {}, which was cancelled",
        "reopen that task, or drop the dependency",
    ),
    "missing-dependency": ("is stuck behind {}, which does not exist", "drop the dependency"),
    "broken-dependency": ("is stuck behind {}, which is broken", "`validate` names the line"),
    "parked-parent": ("is part of {}, which is in the backlog", "set that task's status to todo"),
    "blocked-parent": ("is part of {}, which is blocked", "set that task's status to todo once the cause is gone"),
    "cancelled-parent": ("is part of {}, which was cancelled", "reopen that task, or cancel or move this one"),
    "broken-parent": ("is part of {}, which is broken", "`validate` names the line"),
    "condition": ("runs only when {}", _NEXT),
    "subtask": ("waits for its subtask {}", "finish or cancel its subtasks first"),
    "question": ("waits for the answer to {}", _NEXT),
    "approval": ("waits for a person's approval of {}", "a person runs `collab approve`"),
    "paused": ("belongs to {}, which is paused", "resume that first"),
    "cancelled": ("belongs to {}, which was cancelled", "move the task, or cancel it"),
    "phase": ("belongs to a phase that opens after {}", _NEXT),
    "urgent": ("is held back until the urgent {} is over", _NEXT),
    "team-paused": ("cannot be started while the team is paused", "a person runs `collab resume`"),
    "assigned": ("is assigned to {}", _NEXT),
    "role": ("needs the role {}", _NEXT),
    "capability": ("needs the capability {}", "`register` it if you have it"),
    "work": ("is {} work, which needs another role", _NEXT),
    "own-work": ("is your own work", "another reviewer or a person judges it"),
    "escalated": ("was sent back too often, and waits for a person", _NEXT),
    "merge": ("only waits to be merged into {}", "`collab run` merges it"),
    "addressed": ("is for {}", _NEXT),
    "nothing-to-plan": ("needs no planning now", _NEXT),
    "not-started-for": ("is not {}, for which you were started", "finish that, and stop"),
}
STUCK = ("cancelled-dependency", "missing-dependency", "broken-dependency")
"""Obstacles that no amount of work removes."""
_ONLY_AT_THE_START = ("condition", "paused", "phase", "urgent", "parked-parent")
_PASSED_DOWN_AS = {"backlog": "parked-parent", "blocked": "blocked-parent", "cancelled": "cancelled-parent"}
FOR_HELP = "for help with "
"""Starts the detail of a `waiting` line that names the subtask with which help was asked for."""
_BUILDERS_STAND_IN_FOR = ("plan", "design", "test")


class Obstacle(NamedTuple):
    code: str
    subject: str = ""
    ancestor: str = ""
    """The ID of the task that waits for the subject, if that is not the task itself."""

    @property
    def reason(self) -> str:
        """To follow the task's ID in a sentence."""
        reason = _WORDING[self.code][0].format(self.subject).removesuffix(" of ")
        return f"is part of {self.ancestor}, which {reason}" if self.ancestor else reason

    def refusal(self, record: Record, may_force: bool = False) -> Refused:
        hint = _WORDING[self.code][1]
        if may_force:
            hint = _FORCE if hint == _NEXT else f"{hint}; or {_FORCE}"
        return Refused(self.code, f"{record.id} {self.reason}", hint)

    def forced(self, ctx: Context) -> Entry:
        return ctx.entry("forced", f"although it {self.reason}")


_blockers = View(lambda ledger: (holds(ledger), indexes.subtasks.groups(ledger), indexes.open_questions.groups(ledger)))
_passed_down: View[dict[Inherited, tuple[Obstacle, ...]]] = View(lambda _: {})
"""What each parent passes down, filled in as it is asked for, so that no line of ancestors is followed twice."""


class Waits:
    """What tasks wait for in one version of the ledger, whoever asks."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._holds, self._subtasks, self._questions = _blockers(ledger)

    def before_start(self, task: Task) -> Iterator[Obstacle]:
        """All that the task itself waits for. Then, of what its ancestors wait for, the nearest of each sort."""
        ledger, held, key = self._ledger, self._holds, task.key
        if task.faults or key in ledger.duplicates:
            yield Obstacle("broken")
        if key in held.unapproved:
            yield Obstacle("approval", "" if held.unapproved[key] == task.id else held.unapproved[key])
        if task.depends_on or task.when:
            yield from self._for_prerequisites(task)
        for subtask in self._subtasks.get(key, ()):
            if not ledger.records[subtask].finished:
                yield Obstacle("subtask", ledger.records[subtask].id)
        if task.mission or task.phase or key in self._questions:
            yield from self._for_answers_and_groups(task)
        if task.phase and held.urgent and key not in held.urgently_needed:
            yield Obstacle("urgent", held.urgent)
        if task.parent and (inherited := self.inherited(task)):
            own = {each[:2] for each in (*self._for_prerequisites(task), *self._for_answers_and_groups(task))}
            for obstacle in inherited:
                is_spared = obstacle.code == "urgent" and (task.phase or key in held.urgently_needed)
                if obstacle[:2] not in own and not is_spared:
                    yield obstacle

    def _for_prerequisites(self, task: Task, counts: Callable[[str], bool] = bool) -> Iterator[Obstacle]:
        ledger = self._ledger
        for ref in filter(counts, task.depends_on):
            other = ledger.get(ref)
            if other is None:
                yield Obstacle("missing-dependency", ref)
            elif other.faults or other.key in ledger.duplicates:
                yield Obstacle("broken-dependency", other.id)
            elif not other.finished:
                yield Obstacle("dependency", other.id)
            elif other.status == "cancelled" and outcome_of(other) != "skipped":
                yield Obstacle("cancelled-dependency", other.id)
        if task.when and counts(task.when.task) and not condition_holds(ledger, task):
            yield Obstacle("condition", str(task.when))

    def _for_answers_and_groups(self, task: Task) -> Iterator[Obstacle]:
        ledger = self._ledger
        for asked in self._questions.get(task.key, ()):
            if isinstance(question := ledger.records[asked], Question) and question.blocking:
                yield Obstacle("question", question.id)
        for group in (task.mission, task.phase):
            if group and (closed := self._holds.closed.get(ledger.key(group))):
                yield Obstacle(*closed)

    def inherited(self, task: Task) -> tuple[Obstacle, ...]:
        """Of what the task's ancestors wait for, the nearest of each sort."""
        family, known = families(self._ledger), _passed_down(self._ledger)
        node, line = family.of_task(task.key), []
        while node and node not in known:
            line.append(node)
            node = family.above(node)
        found = known[node] if node else ()
        for node in reversed(line):
            if isinstance(parent := self._ledger.records[node.parent], Task):
                nearest: dict[tuple[str, bool], Obstacle] = {}
                for obstacle in (*self._of_parent(parent, node), *self._unless_helping(parent, found)):
                    nearest.setdefault(self._sort_of(obstacle, parent), obstacle)
                found = tuple(nearest.values())
            known[node] = found
        return self._unless_helping(task, found)

    def _sort_of(self, obstacle: Obstacle, parent: Task) -> tuple[str, bool]:
        """An obstacle from which some subtasks are excused must not hide one from further up."""
        if obstacle.code == "blocked-parent":
            return obstacle.code, obstacle.subject == parent.id
        return obstacle.code, is_only_imported(self._ledger, obstacle)

    def _of_parent(self, parent: Task, node: Inherited) -> Iterator[Obstacle]:
        """What a parent adds to the waiting of its subtasks."""
        ledger, family = self._ledger, families(self._ledger)
        if ledger.is_broken(parent):
            yield Obstacle("broken-parent", parent.id)
        elif code := _PASSED_DOWN_AS.get(parent.status):
            yield Obstacle(code, parent.id)
        if parent.finished:
            return
        found = list(self._for_prerequisites(parent, lambda ref: family.passes(node, ledger.key(ref))))
        in_turn = not parent.phase or family.passes(node, Opening(ledger.key(parent.phase)))
        found += [each for each in self._for_answers_and_groups(parent) if in_turn or each.code != "phase"]
        if parent.phase and self._holds.urgent:
            found.append(Obstacle("urgent", self._holds.urgent))
        yield from (each._replace(ancestor=parent.id) for each in found)

    def _unless_helping(self, task: Task, inherited: tuple[Obstacle, ...]) -> tuple[Obstacle, ...]:
        """Help that was asked for a task after it was blocked is there to end the block."""
        if inherited and inherited[0].code == "blocked-parent" and task.key in _helpers(self._ledger):
            return inherited[1:]
        return inherited

    def is_parked(self, record: Record) -> bool:
        """Whether it is in the backlog, or is yet to be started and part of a task that is."""
        if isinstance(record, Task) and record.parent and record.status == "todo":
            return any(each.code == "parked-parent" for each in self.inherited(record))
        return record.status == "backlog"

    def before_finish(self, task: Task) -> Iterator[Obstacle]:
        """Work that has begun may be finished in spite of a new condition, a pause, a parked parent, or urgent work."""
        return (each for each in self.before_start(task) if each.code not in _ONLY_AT_THE_START)


def _find_helpers(ledger: Ledger) -> set[str]:
    found = set()
    for task in indexes.by_status(ledger, "blocked"):
        since = takewhile(lambda entry: entry.action != "blocked", reversed(task.history))
        asked = (entry.detail for entry in since if entry.action == "waiting" and entry.detail.startswith(FOR_HELP))
        keys = {ledger.key(detail.removeprefix(FOR_HELP)) for detail in asked}
        found |= keys & indexes.subtasks.groups(ledger).get(task.key, {}).keys()
    return found


_helpers = View(_find_helpers)
"""The keys of the subtasks with which help was asked for a blocked task."""


def is_only_imported(ledger: Ledger, obstacle: Obstacle) -> bool:
    """Whether the obstacle is an ancestor in the backlog that nobody has parked."""
    return obstacle.code == "parked-parent" and is_as_imported(ledger.find(obstacle.subject))


def is_as_imported(task: Record) -> bool:
    """In other trackers new tasks start in the backlog, and are claimed from there. Nobody has parked such a one."""
    since = list(dropwhile(lambda entry: entry.action != "imported", task.history))
    return bool(since) and all(entry.action in ("imported", "commented", "edited") for entry in since)


def outcome_of(record: Record) -> str | None:
    """How a task ended: succeeded, failed, skipped or cancelled. None while it has not."""
    if not record.finished:
        return None
    stated = record.outcome if isinstance(record, Task) else None
    if record.status == "cancelled":
        return "skipped" if stated == "skipped" else "cancelled"
    return stated or "succeeded"


def condition_holds(ledger: Ledger, task: Task) -> bool | None:
    """Whether the task's `when` is true; None until the task that it tests has ended."""
    if task.when is None or (other := ledger.get(task.when.task)) is None or not other.finished:
        return None
    matches = outcome_of(other) == task.when.outcome
    return not matches if task.when.negated else matches


def _find_ready(ledger: Ledger) -> dict[str, Task]:
    waits = Waits(ledger).before_start
    return {task.key: task for task in indexes.by_status(ledger, "todo") if next(waits(task), None) is None}


_Ready = tuple[tuple[Holds, Exceptions], dict[str, Task]]
"""The ready tasks, after what concerns so many of them that they are found anew when it changes."""


def _build_ready(ledger: Ledger) -> _Ready:
    return (holds(ledger), families(ledger).exceptions), _find_ready(ledger)


def _update_ready(ledger: Ledger, earlier: _Ready, changes: Sequence[Change]) -> _Ready:
    if earlier[0] != (holds(ledger), families(ledger).exceptions):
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
    found, waits = earlier[1].copy(), Waits(ledger).before_start
    for key in {*with_descendants(ledger, concerned), *parents}:
        task = ledger.records.get(key)
        if isinstance(task, Task) and task.status == "todo" and next(waits(task), None) is None:
            found[key] = task
        else:
            found.pop(key, None)
    return earlier[0], found


_ready: View[_Ready] = View(_build_ready, _update_ready)


def ready(ledger: Ledger) -> dict[str, Task]:
    """The tasks that are `todo` and wait for nothing, by key, in no particular order."""
    return _ready(ledger)[1]


def is_ready(ledger: Ledger, task: Task) -> bool:
    return task.status == "todo" and next(Waits(ledger).before_start(task), None) is None


def awaited(ledger: Ledger, record: Record) -> Obstacle | None:
    """What keeps work of any kind from going on, whoever has it."""
    if isinstance(record, Task):
        return next(Waits(ledger).before_finish(record), None)
    if ledger.is_broken(record):
        return Obstacle("broken")
    blocking = (each for each in indexes.open_questions(ledger, record.key) if each.blocking and each is not record)
    return next((Obstacle("question", question.id) for question in blocking), None)


def is_holder(ctx: Context, record: Record) -> bool:
    """The same name in another clone is another worker, unless it is a person's."""
    if record.holder != ctx.actor.name:
        return False
    clone = (record.claimed_in or "").partition(" ")[0]
    return ctx.actor.is_person or not clone or not ctx.env.clone or clone == ctx.env.clone


def held_by_another(ctx: Context, record: Record) -> Obstacle | None:
    if record.holder is None or is_holder(ctx, record):
        return None
    return Obstacle("held", record.holder + (" in another clone" if record.holder == ctx.actor.name else ""))


def assigned_to_another(ctx: Context, task: Task) -> Obstacle | None:
    """Why the caller may not set an unfinished task aside or delete it. People and planners may."""
    actor = ctx.actor
    if task.finished or actor.is_person or "plan" in actor.takes or is_holder(ctx, task):
        return None
    return (
        Obstacle("assigned", task.assigned_to) if task.assigned_to and not actor.answers_to(task.assigned_to) else None
    )


def override_holder(ctx: Context, record: Record, force: bool) -> list[Entry]:
    """Refuse a record that another holds, unless a person forces it. Returns the history line that says so."""
    other = held_by_another(ctx, record)
    if other is None:
        return []
    if not force:
        raise other.refusal(record, ctx.actor.is_person)
    ctx.require_person("force a change")
    return [other.forced(ctx)]


def takes_work(ctx: Context, actor: Actor, work: str) -> bool:
    """A lone agent must never stall: builders do the planning, design and testing that no other bot takes."""
    stand_in = work in _BUILDERS_STAND_IN_FOR and "build" in actor.takes
    return actor.is_person or work in actor.takes or (stand_in and not ctx.team_takes(work))


def stands_in(ctx: Context, actor: Actor, work: str, concerned: Iterable[Record]) -> bool:
    """A listed specialist that never comes must not stall the team: builders take over what has lain still."""
    if work not in _BUILDERS_STAND_IN_FOR or "build" not in actor.takes:
        return False
    held = (each for bot in ctx.bots if work in bot.takes for each in indexes.held_by(ctx.ledger, bot.name))
    if not all(map(ctx.ledger.is_broken, held)):
        return False
    return max(each.last_stamp for each in concerned) <= write_time(ctx.now - GRACE).encode()


def leading_up_to(ledger: Ledger, task: Task) -> Iterator[Record]:
    """The records whose last change may have made the task ready: itself, and its own and inherited prerequisites.

    It is asked of many tasks, and only tells how long one has waited, so it need not climb the deepest trees.
    """
    yield task
    yield from filter(None, map(ledger.get, all_prerequisites(ledger, task, generations=10)))


def unfit(ctx: Context, actor: Actor, task: Task) -> Obstacle | None:
    """Why the task is not for this actor. An assignment outweighs roles and capabilities."""
    if task.assigned_to:
        return None if actor.answers_to(task.assigned_to) else Obstacle("assigned", task.assigned_to)
    if actor.is_person:
        return None
    if task.capability and task.capability not in actor.capabilities:
        return Obstacle("capability", task.capability)
    if task.role:
        return None if task.role in actor.roles else Obstacle("role", task.role)
    if takes_work(ctx, actor, task.work):
        return None
    return None if stands_in(ctx, actor, task.work, leading_up_to(ctx.ledger, task)) else Obstacle("work", task.work)


def restraints(ctx: Context, record: Record) -> Iterator[Obstacle]:
    """What keeps the caller from starting on any record, whatever its kind."""
    if other := held_by_another(ctx, record):
        yield other
    if ctx.ledger.settings.paused and not ctx.actor.is_person:
        yield Obstacle("team-paused")
    if ctx.caller.only and ctx.ledger.key(ctx.caller.only) != record.key:
        yield Obstacle("not-started-for", ctx.caller.only)


def obstacles(ctx: Context, task: Task) -> Iterator[Obstacle]:
    """Every reason why the caller cannot take the task now, the most telling first."""
    if task.finished:
        yield Obstacle("finished", task.status)
    elif task.status in ("backlog", "blocked", "review"):
        yield Obstacle("in-review" if task.status == "review" else task.status)
    yield from restraints(ctx, task)
    yield from Waits(ctx.ledger).before_start(task)
    if reason := unfit(ctx, ctx.actor, task):
        yield reason
