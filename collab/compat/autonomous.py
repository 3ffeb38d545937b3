"""The autonomous mode of the AI Collaboration MCP Server: its default team, plan, directives and loops."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from collab.errors import Invalid, NotFound
from collab.format.kinds import Question, Task
from collab.importers.requirements.documents import DEFAULT_DOCUMENT
from collab.model import indexes
from collab.model.draft import Draft
from collab.model.ledger import Ledger
from collab.model.phrases import required
from collab.operations.plans import phases
from collab.operations.plans.creating import Planned, create_plan
from collab.operations.plans.outline import Outline, standard_phases
from collab.operations.tasks import adding, editing
from collab.operations.team import agents
from collab.project import Project
from collab.rules.context import Context, Outcome
from collab.rules.phase_order import all_plans
from collab.rules.roles import role

USUAL_TEAM = {"cto": "@gemini", "developer": "@claude"}


class Loop:
    """Counts an agent's checks for work up to a limit. It belongs to one connection, and is not in the ledger."""

    def __init__(self, interval: float = 120, limit: int = 500) -> None:
        if interval < 0 or limit < 1:
            message = "a loop needs at least one iteration, and no negative interval"
            raise Invalid("bad-value", message, "leave them out")
        self.interval, self.limit = interval, limit
        self.iteration = 0
        self.stopped = False

    def advance(self) -> bool:
        """Count one check. False if the loop is over."""
        self.stopped = self.stopped or self.iteration >= self.limit
        if not self.stopped:
            self.iteration += 1
        return not self.stopped


def ensure_team(project: Project) -> None:
    """Register each member of the default team, unless its name is listed or another bot has its role."""

    def register(ctx: Context) -> None:
        for wanted, name in _vacancies(ctx.ledger).items():
            agents.register(ctx, name, roles=[wanted])

    if not project.caller.only and _vacancies(project.ledger()):
        project.session.transact(register, "register")


def _vacancies(ledger: Ledger) -> dict[str, str]:
    filled = {each for agent in ledger.agents.values() if agent.type == "bot" for each in agent.roles}
    return {wanted: name for wanted, name in USUAL_TEAM.items() if wanted not in filled and name not in ledger.agents}


def ensure_plan(project: Project, *, again: bool = False) -> Planned | str:
    """Make the plan from the requirements document if the ledger has none; else say why not.

    With `again`, a plan that exists is brought up to date with the document.
    """
    plans = all_plans(project.ledger())
    if plans and not again:
        plan = next((each for each in plans if not each.finished), plans[-1])
        return f"Resuming {plan.id}." if plan.is_open else f"{plan.id} is {plan.status}."
    try:
        return project.plan(confined=True)
    except NotFound:
        return f"There is no {DEFAULT_DOCUMENT} to make a plan from."


def titled_plan(project: Project, title: str, description: str, *, file: str | None, usual_file: bool) -> Planned:
    """Make a plan with this title.

    It comes from `file` if given, else from the default document if `usual_file` is set and that exists. Otherwise it
    gets the standard phases.
    """
    title = required(title, "title")
    if file or (usual_file and (project.path.parent / DEFAULT_DOCUMENT).exists()):
        read = project.plan(file, confined=True)
        if read.is_new:
            project.edit(read.plan.id, title=title, description=description or read.plan.description)
        return read

    def create(ctx: Context) -> Planned:
        made = create_plan(ctx, Outline(title, standard_phases("the description of the plan")))
        editing.edit(ctx, made.plan.key, description=description or title)
        return made

    return project.session.transact(create, "plan")


def add_directives(project: Project, tasks: Sequence[Mapping[str, Any]], *, allow_duplicate: bool = False) -> Outcome:
    """Like `add`, but a task that repeats another is not added even if it brings a new ID.

    `add` always creates a task for a new ID, so a trial without the IDs first finds which tasks are there already.
    """
    return project.session.transact(lambda ctx: _add_directives(ctx, tasks, allow_duplicate), "add")


def _add_directives(ctx: Context, tasks: Sequence[Mapping[str, Any]], allow_duplicate: bool) -> Outcome:
    without_ids = [{**task, "id": None, "ref": task.get("id")} for task in tasks]
    trial = Context(Draft(ctx.ledger.commit()), ctx.caller, ctx.now, ctx.env)
    found = adding.add(trial, without_ids, allow_duplicate=allow_duplicate).records
    batch = [
        without_id if ctx.ledger.get(result.key) else given
        for given, without_id, result in zip(tasks, without_ids, found, strict=True)
    ]
    return adding.add(ctx, batch, allow_duplicate=allow_duplicate)


def work_for(ledger: Ledger, name: str) -> tuple[list[Task], list[Question] | None]:
    """The unfinished tasks that concern a role, and the open questions if it answers any."""
    takes = set(role(ledger, name.strip().lower()).takes)
    judges = bool({"review", "test"} & takes)
    builds = bool({"build", "design"} & takes)
    unfinished = (task for task in indexes.of_class(ledger, Task) if not task.finished)
    tasks = [task for task in unfinished if (judges if task.is_in_review else builds or not judges)]
    return tasks, indexes.open_questions(ledger) if "answer" in takes else None


def drop_dependencies(project: Project, ids: Sequence[str]) -> list[str]:
    """Remove all dependencies of these tasks in one write. Returns their IDs as the ledger spells them."""
    edits = project.session.transact(lambda ctx: [editing.edit(ctx, id, depends_on=()) for id in ids], "edit")
    return [each.records[0].id for each in edits]


class PlanAdjustment(NamedTuple):
    type: str | None
    """`add_phase`, `modify_phase` or `reorder_phases`."""
    phase: str | None
    title: str | None
    description: str | None
    after: str | None
    order: Sequence[str]
    note: str


def update_plan(project: Project, adjustment: PlanAdjustment | None, *, advance: bool) -> list[Outcome]:
    """Adjust the plan, and with `advance` close its open phase, in one write."""

    def update(ctx: Context) -> list[Outcome]:
        done = _adjust(ctx, adjustment) if adjustment else []
        return [*done, phases.advance(ctx)] if advance else done

    return project.session.transact(update, "plan")


def _adjust(ctx: Context, change: PlanAdjustment) -> list[Outcome]:
    title, description, note = change.title, change.description, change.note
    if change.type == "add_phase":
        return [phases.add_phase(ctx, title or "", description=description or "", after=change.after, note=note)]
    if change.type == "modify_phase" and change.phase is not None:
        return [phases.edit_phase(ctx, change.phase, title=title, description=description, note=note)]
    if change.type == "reorder_phases" and len(change.order) > 1:
        return [phases.edit_phase(ctx, id, after=earlier) for earlier, id in pairwise(change.order)]
    raise Invalid("bad-argument", "the adjustment is incomplete", "give `type`, and `phase`, `phaseId` or `order`")


def first_window(project: Project) -> str:
    """The caller's name without its window number: `@claude` for `@claude-2`."""
    return project.session.query(lambda ctx: ctx.actor.base)
