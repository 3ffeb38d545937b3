"""Missions and plans: one tool, their resources, and the prompts that start an agent in a role."""

from functools import partial
from typing import Any, Literal

from collab.errors import Invalid
from collab.format.kinds import Mission
from collab.importers.requirements.documents import plan_from_document
from collab.operations.plans import phases
from collab.operations.plans.missions import cancel_mission, mission_id, pause_mission, resume_mission
from collab.project import Project
from collab.render.briefing import briefing
from collab.render.outcomes import outcome_text
from collab.render.overview import group_line
from collab.render.plain import first_of, fitting
from collab.render.plans import mission_text, plan_text, planned_text
from collab.rules.context import Context, Outcome
from collab.rules.roles import BUILT_IN_ROLES

from ..paging import page_of_text
from ..toolkit import ROOM, Many, Prompt, Resource, Tool

Action = Literal["start", "create", "show", "advance", "add", "edit", "skip", "pause", "resume", "cancel"]

_ARGUMENTS = {
    "start": "objective criteria constraints max_iterations urgent",
    "create": "file dry_run",
    "show": "id",
    "advance": "id note",
    "add": "id title description criteria before after note",
    "edit": "id title description criteria before after note",
    **dict.fromkeys(("skip", "pause", "resume", "cancel"), "id note"),
}
_IMPLIED = {"objective": "start", "file": "create"}
_STATUSES = {"pause": "paused", "resume": "active", "cancel": "cancelled"}
_MISSION_VERBS = {"pause": pause_mission, "resume": resume_mission, "cancel": cancel_mission}


def plan(
    project: Project,
    action: Action | None = None,
    objective: str | None = None,
    criteria: Many | None = None,
    constraints: Many | None = None,
    max_iterations: int | None = None,
    urgent: bool | None = None,
    file: str | None = None,
    dry_run: bool | None = None,
    id: str | None = None,
    title: str | None = None,
    description: str | None = None,
    before: str | None = None,
    after: str | None = None,
    note: str | None = None,
) -> str:
    """Missions: start from an `objective`. Plans: create or update from a Markdown `file`; advance closes the
    open phase; add, edit and skip are for phases."""
    given = {name: value for name, value in locals().items() if value not in (None, False)}
    del given["project"]
    verb = given.pop("action", None) or next((_IMPLIED[name] for name in _IMPLIED if name in given), "show")
    for name in given.keys() - _ARGUMENTS[verb].split():
        raise Invalid("unknown-argument", f"{verb} takes no {name}", f"it takes {_ARGUMENTS[verb].replace(' ', ', ')}")
    if verb == "create":
        result = plan_from_document(project, file, dry_run=bool(dry_run), confined=True)
        return planned_text(result, ROOM, dry_run=bool(dry_run))
    if verb == "show":
        return _show(project, id)
    if verb == "start":
        return outcome_text(project.start(given.pop("objective", ""), **given), ROOM)
    return outcome_text(project.transact(lambda ctx: _steer(ctx, verb, **given), "plan", id or ""), ROOM)


def _steer(ctx: Context, verb: str, id: str | None = None, **given: Any) -> Outcome:
    if verb == "advance":
        return phases.advance(ctx, id, **given)
    if verb == "add":
        return phases.add_phase(ctx, given.pop("title", ""), plan=id, **given)
    if verb in _STATUSES:
        if id and isinstance(ctx.ledger.get(id), Mission):
            return _MISSION_VERBS[verb](ctx, id, **given)
        return phases.set_plan_status(ctx, id, _STATUSES[verb], **given)
    if not id:
        raise Invalid("no-id", f"{verb} needs the ID of a phase", "`show` lists them")
    return phases.skip_phase(ctx, id, **given) if verb == "skip" else phases.edit_phase(ctx, id, **given)


def _show(project: Project, id: str | None) -> str:
    if not id:
        return f"{_missions(project)}\n{_plans(project)}"
    return _mission(project, id) if isinstance(project.ledger().get(id), Mission) else _plan(project, id)


def _missions(project: Project) -> str:
    ledger, missions = project.list(kind="mission", status="all")
    lines = [group_line(ledger, each, 100) for each in sorted(missions, key=lambda each: each.finished)]
    shown = first_of(lines, len(fitting(lines, ROOM // 3)), "And {} more: `list` with kind=mission.")
    return "\n".join(shown) or "There are no missions."


def _mission(project: Project, id: str) -> str:
    ledger = project.show(mission_id(id)).ledger
    return page_of_text(mission_text(ledger, ledger.find_as(Mission, mission_id(id))))


def _plans(project: Project) -> str:
    views = project.query(phases.show_plans)
    texts = [plan_text(view, ROOM * 3 // 5 // len(views[:4])) for view in views[:4]]
    if len(views) > len(texts):
        texts.append(f"And {len(views) - len(texts):,} more: `list` with kind=plan.")
    return "\n".join(texts) or "There is no plan."


def _plan(project: Project, id: str) -> str:
    return plan_text(project.query(lambda ctx: phases.show_plan(ctx, id)), ROOM)


def _prompt(role: str, project: Project) -> str:
    return project.query(lambda ctx: briefing(ctx, role))


TOOLS = (Tool(plan),)
RESOURCES = (
    Resource("collab://missions", "missions", "The missions, with their progress.", _missions),
    Resource("collab://missions/{id}", "mission", "A mission with its criteria, history and tasks.", _mission),
    Resource("collab://plans", "plans", "The open plans, with their phases.", _plans),
    Resource("collab://plans/{id}", "plan", "A plan with its phases, and the tasks of the open one.", _plan),
)
PROMPTS = tuple(
    Prompt(name, f"Work as the team's {name.replace('_', ' ')}. {role.guidance}", partial(_prompt, name))
    for name, role in BUILT_IN_ROLES.items()
    if name != "owner"
)
