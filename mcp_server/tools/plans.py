"""Missions and plans: one tool, their resources, and the prompts that start an agent in a role."""

from functools import partial
from typing import Any, Literal

from collab import Mission, Outcome, schema
from collab.errors import Invalid
from collab.project import Project
from collab.render.outcomes import outcome_text
from collab.render.overview import group_line
from collab.render.plain import first_of, fitting
from collab.render.plans import mission_text, plan_text, planned_text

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
_PLAN_VERBS = {"pause": Project.pause_plan, "resume": Project.resume_plan, "cancel": Project.cancel_plan}
_MISSION_VERBS = {"pause": Project.pause_mission, "resume": Project.resume_mission, "cancel": Project.cancel_mission}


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
        result = project.plan(file, dry_run=bool(dry_run), confined=True)
        return planned_text(result, ROOM, dry_run=bool(dry_run))
    if verb == "show":
        return _show(project, id)
    if verb == "start":
        return outcome_text(project.start(given.pop("objective", ""), **given), ROOM)
    return outcome_text(_steer(project, verb, **given), ROOM)


def _steer(project: Project, verb: str, id: str | None = None, **given: Any) -> Outcome:
    if verb == "advance":
        return project.advance_plan(id, **given)
    if verb == "add":
        return project.add_phase(given.pop("title", ""), plan=id, **given)
    if verb in _PLAN_VERBS:
        if id and isinstance(project.ledger().get(id), Mission):
            return _MISSION_VERBS[verb](project, id, **given)
        return _PLAN_VERBS[verb](project, id, **given)
    if not id:
        raise Invalid("no-id", f"{verb} needs the ID of a phase", "`show` lists them")
    return project.skip_phase(id, **given) if verb == "skip" else project.edit_phase(id, **given)


def _show(project: Project, id: str | None) -> str:
    if not id:
        return f"{_missions(project)}\n{_plans(project)}"
    return _mission(project, id) if isinstance(project.ledger().get(id), Mission) else _plan(project, id)


def _missions(project: Project) -> str:
    missions = project.list(kind="mission", status="all")
    lines = [group_line(missions.ledger, each, 100) for each in sorted(missions, key=lambda each: each.finished)]
    shown = first_of(lines, len(fitting(lines, ROOM // 3)), "And {} more: `list` with kind=mission.")
    return "\n".join(shown) or "There are no missions."


def _mission(project: Project, id: str) -> str:
    view = project.show_mission(id)
    return page_of_text(mission_text(view.ledger, view.mission))


def _plans(project: Project) -> str:
    views = project.show_plans()
    texts = [plan_text(view, ROOM * 3 // 5 // len(views[:4])) for view in views[:4]]
    if len(views) > len(texts):
        texts.append(f"And {len(views) - len(texts):,} more: `list` with kind=plan.")
    return "\n".join(texts) or "There is no plan."


def _plan(project: Project, id: str) -> str:
    return plan_text(project.show_plan(id), ROOM)


TOOLS = (Tool(plan),)
RESOURCES = (
    Resource("collab://missions", "missions", "The missions, with their progress.", _missions),
    Resource("collab://missions/{id}", "mission", "A mission with its criteria, history and tasks.", _mission),
    Resource("collab://plans", "plans", "The open plans, with their phases.", _plans),
    Resource("collab://plans/{id}", "plan", "A plan with its phases, and the tasks of the open one.", _plan),
)
PROMPTS = tuple(
    Prompt(name, f"Work as the team's {name.replace('_', ' ')}. {guidance}", partial(Project.briefing, role=name))
    for name, guidance in schema.ROLES
    if name != "owner"
)
