"""For a team that starts itself: its usual members, its plan, its directives and its loops."""

from collections.abc import Mapping, Sequence
from typing import Any

from collab.errors import Invalid, NotFound
from collab.format.kinds import Question, Task
from collab.importers.requirements.documents import DEFAULT_DOCUMENT, plan_from_document
from collab.model import indexes
from collab.model.draft import Draft
from collab.model.ledger import Ledger
from collab.model.phrases import required
from collab.operations.plans.creating import Planned, create_plan
from collab.operations.plans.outline import Outline, standard_stages
from collab.operations.tasks import adding, editing
from collab.operations.team import agents
from collab.project import Project
from collab.rules.context import Context, Outcome
from collab.rules.group_blocks import all_plans
from collab.rules.roles import role

USUAL_TEAM = {"cto": "@gemini", "developer": "@claude"}


class Loop:
    """An agent's run of checks for work, which ends at a limit. It belongs to one connection, not to the ledger."""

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
    """List each of the usual team, unless the ledger has that name already, or another bot in that role."""

    def register(ctx: Context) -> None:
        for wanted, name in _vacancies(ctx.ledger).items():
            agents.register(ctx, name, roles=[wanted])

    if not project.caller.only and _vacancies(project.ledger()):
        project.transact(register, "register")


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
        return f"Resuming {plan.id}." if plan.status == "active" else f"{plan.id} is {plan.status}."
    try:
        return plan_from_document(project, confined=True)
    except NotFound:
        return f"There is no {DEFAULT_DOCUMENT} to make a plan from."


def titled_plan(project: Project, title: str, description: str, *, file: str | None, usual_file: bool) -> Planned:
    """Make a plan with this title from `file`, else from the `usual_file` if that exists, else of standard phases."""
    title = required(title, "title")
    if file or (usual_file and (project.path.parent / DEFAULT_DOCUMENT).exists()):
        read = plan_from_document(project, file, confined=True)
        if read.is_new:
            project.edit(read.plan.id, title=title, description=description or read.plan.description)
        return read

    def create(ctx: Context) -> Planned:
        made = create_plan(ctx, Outline(title, standard_stages("the description of the plan")))
        editing.edit(ctx, made.plan.key, description=description or title)
        return made

    return project.transact(create, "plan")


def add_directives(ctx: Context, tasks: Sequence[Mapping[str, Any]], *, allow_duplicate: bool = False) -> Outcome:
    """Like `add`, but a task that repeats another is not added even if it brings a new ID.

    `add` takes a new ID as a wish for a new task. A trial without the IDs tells which tasks are there already.
    """
    nameless = [{**task, "id": None, "ref": task.get("id")} for task in tasks]
    trial = Context(Draft(ctx.ledger.commit()), ctx.caller, ctx.now, ctx.env)
    found = adding.add(trial, nameless, allow_duplicate=allow_duplicate).records
    batch = [bare if ctx.ledger.get(it.key) else own for own, bare, it in zip(tasks, nameless, found, strict=True)]
    return adding.add(ctx, batch, allow_duplicate=allow_duplicate)


def work_for(ledger: Ledger, name: str) -> tuple[list[Task], list[Question] | None]:
    """The unfinished tasks that concern a role, and the open questions if it answers any."""
    takes = set(role(ledger, name.strip().lower()).takes)
    judges, builds = bool({"review", "test"} & takes), bool({"build", "design"} & takes)
    unfinished = (task for task in indexes.of_class(ledger, Task) if not task.finished)
    tasks = [task for task in unfinished if (judges if task.status == "review" else builds or not judges)]
    return tasks, indexes.open_questions(ledger) if "answer" in takes else None
