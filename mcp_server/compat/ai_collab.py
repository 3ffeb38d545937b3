"""The tools and resources of the AI Collaboration MCP Server."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from anyio import to_thread
from typing_extensions import TypedDict

from collab import Caller, Ledger, Member, Memory, Outcome, Question, Task, Ticket
from collab.compat import ai_collab as shapes
from collab.compat import autonomous as workflow
from collab.compat.autonomous import Loop
from collab.compat.listing import present_ledger, urgency
from collab.compat.recall import keyed_context, mark_version_read
from collab.errors import Invalid
from collab.importers.loose_values import as_text
from collab.importers.ticket_fields import ticket_values
from collab.project import Project
from collab.render.data import record_json
from collab.render.overview import status_text
from collab.render.plain import one_line
from collab.render.plans import planned_text

from ..arguments import RecordValues, read_arguments
from ..host import Host, IncomingCall
from ..paging import page_of_text
from ..toolkit import ROOM, Many, Resource, Tool, Toolset
from ..tools.queries import show
from ..tools.tasks import Picks, wait_for_work
from .naming import LastNamed
from .replies import Dialect, Rows, Verbatim, add_news, as_json, failure_output

_Data = dict[str, Any]
Verdict = Literal["approved", "needs_revision"]

_LINE = re.compile(r".{1,200}")
_DIALECT = Dialect(
    dict.fromkeys(("next", "claim"), "get_loop_status")
    | {"done": "submit_work", "review": "review_work", "ask": "ask_question", "answer": "answer_question"}
    | {"add": "send_batch_directives", "list": "get_all_tasks", "validate": "diagnose_tasks"}
)
_STEPS = {
    "build": "Do the work, call `submit_work`, and then `get_loop_status`.",
    "review": "Check the work against its criteria, and call `review_work`.",
    "test": "Test the work against its criteria, and call `review_work`.",
    "answer": "Call `answer_question`.",
    "plan": "Break it into tasks with `send_batch_directives`. If it needs none, close it with `submit_work`.",
    "check": "If the criteria are met, call `submit_work` on it with `check`. If not, `send_directive` the rest.",
}


# Arguments


class _Titled(TypedDict):
    title: str


class Directive(_Titled, total=False):
    taskId: str | None
    specification: str | None
    requirements: list[str] | None
    acceptanceCriteria: list[str] | None
    priority: Annotated[str | None, "high, medium or low"]
    dependsOn: Many | None
    blockedBy: Many | None


class NewMission(TypedDict, total=False):
    title: str
    objective: str
    description: str
    acceptanceCriteria: list[str]
    constraints: list[str]
    maxIterations: int
    autoDecompose: Annotated[bool, "false leaves the breakdown to the CTO"]


class NewPhase(TypedDict, total=False):
    name: str
    description: str


class Adjustment(TypedDict, total=False):
    type: Literal["add_phase", "modify_phase", "reorder_phases"]
    phase: Annotated[NewPhase, "The new phase, or its new values"]
    phaseId: Annotated[str, "The phase to modify"]
    after: Annotated[str, "The phase that a new one follows"]
    order: Annotated[Many, "Phase IDs, in their new order"]
    description: Annotated[str, "Why"]


def _inner_object(outer: _Data, key: str, annotation: Any) -> _Data:
    """Remove and return the object in which this server's callers may wrap their values."""
    inner = read_arguments({key: outer.get(key)}, {key: annotation}, required=[key]).get(key)
    if not isinstance(inner, dict):
        return {}
    del outer[key]
    return inner


def _ids(given: Many | None) -> list[str]:
    """One string may name several, separated by commas."""
    ids = given.split(",") if isinstance(given, str) else given or []
    return [id.strip() for id in ids if id.strip()]


# Records in this system's shapes


def _ticket(ledger: Ledger, ticket: Ticket) -> _Data:
    data = record_json(ledger, ticket)
    names = ("title", "description", *ticket.table.by_name, *ticket.parts, "criteria")
    stated = {name: data[name] for name in names if data[name] and name != "status"}
    stated["fields"] = Rows(list(ticket.fields.items()), keyed=True)
    made = {"createdBy": data["created_by"], "createdAt": data["created_at"]}
    return {"id": ticket.id, "type": ticket.type, "status": ticket.status, **made, "data": stated}


def _directive(task: Directive) -> _Data:
    wanted = "\n".join(f"- {each}" for each in task.get("requirements") or ())
    return {
        "id": task.get("taskId"),
        "title": task["title"],
        "description": f"{task.get('specification') or ''}\n\n{wanted and 'Requirements:'}\n{wanted}",
        "criteria": task.get("acceptanceCriteria"),
        "priority": task.get("priority"),
        "depends_on": [*_ids(task.get("dependsOn")), *_ids(task.get("blockedBy"))],
    }


# Tasks, reviews and questions


def send_directive(
    project: Project,
    taskId: str,
    title: str,
    specification: str,
    requirements: list[str] | None = None,
    acceptanceCriteria: list[str] | None = None,
    priority: Annotated[str | None, "high, medium or low"] = None,
    dependsOn: Many | None = None,
    blockedBy: Many | None = None,
    allowDuplicate: bool = False,
) -> str:
    """Create a development task."""
    task: Directive = {"taskId": taskId, "title": title, "specification": specification, "priority": priority}
    task |= {"requirements": requirements, "acceptanceCriteria": acceptanceCriteria}
    return send_batch_directives(project, [task | {"dependsOn": dependsOn, "blockedBy": blockedBy}], allowDuplicate)


def send_batch_directives(project: Project, tasks: list[Directive], allowDuplicate: bool = False) -> str:
    """Create several tasks, all or nothing. A repeat of a task is not added, whatever its ID."""
    added = workflow.add_directives(project, list(map(_directive, tasks)), allow_duplicate=allowDuplicate)
    return _DIALECT.text(added)


def get_all_tasks(
    project: Project,
    role: Annotated[str | None, "developer: what is to be built; cto: what waits for a review or an answer"] = None,
    offset: int = 0,
) -> str:
    """The tasks as JSON, by priority, finished ones last."""
    everything = project.list()
    ledger = everything.ledger
    tasks, questions = workflow.work_for(ledger, role) if role else (everything, None)
    asked = {} if questions is None else {"questions": Rows(questions, shapes.question_json)}
    return as_json(
        {"tasks": Rows(sorted(tasks, key=urgency), partial(shapes.brief_json, ledger), offset=offset), **asked}
    )


def get_task_status(project: Project, taskId: str) -> str:
    """One task as JSON, with its submissions, reviews and questions, the latest first."""
    ledger = project.show(taskId).ledger
    task = ledger.find_as(Task, taskId)
    data = record_json(ledger, task)
    asked = [each for each in reversed(ledger.of_kind(Question)) if ledger.key(each.about or "") == task.key]

    details = {
        "specification": task.description,
        "acceptanceCriteria": [each.text for each in task.criteria],
        "blockedBy": [each["reason"] for each in data["obstacles"]],
        "createdAt": data["created_at"],
        "submissions": Rows(shapes.submissions(task), shapes.submission_json),
        "reviews": Rows(shapes.reviews(task), shapes.review_json),
        "questions": Rows(asked, shapes.question_json),
    }
    return as_json(shapes.brief_json(ledger, task) | details | failure_output(project, task))


def submit_work(
    project: Project,
    taskId: str,
    summary: str,
    files: Annotated[dict[str, Any] | list[str] | None, "By path, a line on what changed; not the contents"] = None,
    testResults: dict[str, Any] | str | None = None,
    check: Picks = None,
) -> str:
    """Submit a task for review, as meeting its criteria. Or close a mission or phase, with `check`."""
    # A task's criteria are ticked, as a reviewer checks them next. Nobody reviews a mission, so it needs `check`.
    is_task = isinstance(project.ledger().get(taskId), Task)
    met = check or ("all" if is_task else ())
    about = {path: as_text(value) for path, value in files.items()} if isinstance(files, dict) else {}
    paths = [f"{path} ({text})" if _LINE.fullmatch(text := about.get(path, "")) else path for path in files or ()]
    tests = as_text(testResults)
    return _DIALECT.text(project.done(taskId, note=summary, files=paths, tests=tests, check=met, review=is_task))


def review_work(
    project: Project, taskId: str, status: Verdict, feedback: str, actionItems: list[str] | None = None
) -> str:
    """Approve submitted work, or send it back."""
    return _DIALECT.text(project.review(taskId, approve=status == "approved", note=feedback, items=actionItems or ()))


def ask_question(project: Project, taskId: str, question: str, context: dict[str, Any] | str | None = None) -> str:
    """Ask for clarification. The answer comes in a later reply."""
    return _DIALECT.text(project.ask(f"{question}\n\n{as_text(context)}", task=taskId))


def answer_question(project: Project, questionId: str, answer: str) -> str:
    """Answer a question."""
    return _DIALECT.text(project.answer(questionId, answer))


_ACTIONS = {
    "complete_task": ("submission", Tool(submit_work)),
    "review_submission": ("review", Tool(review_work)),
    "ask_question": ("question", Tool(ask_question)),
    "answer_question": ("answer", Tool(answer_question)),
    "create_task": ("task", Tool(send_directive)),
}


def process_autonomous_action(
    project: Project,
    action: Annotated[
        dict[str, Any], "; ".join(f"type {name}: {key}, as for {tool.name}" for name, (key, tool) in _ACTIONS.items())
    ],
) -> str:
    """Do one step of the workflow."""
    if str(action.get("type")) not in _ACTIONS:
        raise Invalid("bad-argument", "the action has no known type", f"give one of {', '.join(_ACTIONS)}")
    key, tool = _ACTIONS[action.pop("type")]
    arguments = _inner_object(action, key, dict[str, Any])
    for other, _ in _ACTIONS.values():  # Some models fill in the objects for the other types of action with blanks.
        if isinstance(action.get(other), dict) and not any(action[other].values()):
            del action[other]
    beside = read_arguments(action, {}, required=tool.parameters)
    reply: str = tool.function(project, **tool.checked(beside | arguments))
    return reply


def diagnose_tasks(project: Project) -> str:
    """What is wrong in the ledger, and what only a person can settle, as JSON."""
    problems = project.validate()
    needs = [] if any(each.severity == "error" and not each.id for each in problems) else project.inbox()
    stuck = Rows(needs, lambda need: {"id": need.record.id, "kind": need.kind, "reason": need.reason})
    return as_json({"problems": Rows(problems, lambda each: each._asdict()), "needsPerson": stuck})


def reset_task_dependencies(project: Project, taskIds: Many) -> str:
    """Drop all dependencies of these tasks."""
    return as_json({"reset": workflow.drop_dependencies(project, _ids(taskIds))})


# Missions and plans


def _start_mission(project: Project, mission: NewMission, urgent: bool = False) -> Outcome:
    texts = (mission.get("title"), mission.get("objective"), mission.get("description"))
    return project.start(
        "\n\n".join(dict.fromkeys(filter(None, texts))),
        criteria=mission.get("acceptanceCriteria", ()),
        constraints=mission.get("constraints", ()),
        max_iterations=mission.get("maxIterations"),
        standard=mission.get("autoDecompose", True),
        urgent=urgent,
    )


def create_mission(project: Project, mission: NewMission) -> str:
    """Create a mission, broken down into analysis, design, implementation and testing."""
    return _DIALECT.text(_start_mission(project, mission))


def check_mission_progress(project: Project, missionId: str, offset: int = 0) -> str:
    """A mission as JSON: progress, acceptance criteria, tasks and history."""
    ledger, mission, members = project.show_mission(missionId)
    tasks = Rows(members, partial(shapes.brief_json, ledger), offset=offset)
    return as_json(
        shapes.mission_json(ledger, mission)
        | {"tasks": tasks, "history": Rows(shapes.latest_entries(mission), shapes.event_json)}
    )


def get_autonomous_status(project: Project) -> str:
    """The active missions, the agents, and whether the project can move, as JSON."""
    active = project.list(kind="mission", status="open")
    ledger, state = active.ledger, shapes.state_json(project)

    def agent(it: Member) -> _Data:
        return {"name": it.name, "roles": it.roles, "status": it.status, "workingOn": [each.id for each in it.holding]}

    working = {
        "activeMissions": Rows(active, partial(shapes.mission_json, ledger)),
        "agents": Rows(project.agents(), agent),
    }
    return as_json(state | working)


def create_project_plan(
    project: Project,
    title: str,
    description: str = "",
    requirementsPath: str | None = None,
    autoGenerate: Annotated[bool, "Read PROJECT_REQUIREMENTS.md, if there is one"] = True,
) -> str:
    """Create a plan from a requirements document; without one, the six standard phases for `description`."""
    made = workflow.titled_plan(project, title, description, file=requirementsPath, usual_file=autoGenerate)
    return planned_text(made, ROOM)


def get_project_plan(project: Project, offset: int = 0) -> str:
    """The plan as JSON: its phases, and the tasks of the current one."""
    view = project.show_plan()
    ledger, plan, stages, current = view

    details = {
        "currentPhase": stages.index(current) if current else None,
        "completedPhases": shapes.completed_phases(view),
        "phases": Rows(stages, partial(shapes.phase_json, ledger), offset=offset),
        "currentTasks": Rows(shapes.current_tasks(view), partial(shapes.brief_json, ledger)),
    }
    return as_json(shapes.brief_json(ledger, plan) | details)


def update_plan_progress(project: Project, phaseComplete: bool = False, adjustments: Adjustment | None = None) -> str:
    """Adjust the plan, or close the current phase early. A phase whose tasks are finished closes by itself."""

    done = workflow.update_plan(project, _adjustment(adjustments) if adjustments else None, advance=phaseComplete)
    return _DIALECT.text(done[-1]) if done else get_project_plan(project)


def _adjustment(change: Adjustment) -> workflow.PlanAdjustment:
    phase = change.get("phase", {})
    return workflow.PlanAdjustment(
        type=change.get("type"),
        phase=change.get("phaseId"),
        title=phase.get("name"),
        description=phase.get("description"),
        after=change.get("after"),
        order=_ids(change.get("order")),
        note=change.get("description", ""),
    )


# Tickets, state and reports


def create_ticket(
    project: Project,
    type: Literal["bug", "enhancement", "tech_debt", "implementation_plan"],
    data: Annotated[RecordValues, "title, description, priority, and such as severity or stepsToReproduce"],
) -> str:
    """Report something. A ticket is not a task."""
    values = shapes.new_ticket_values(type, data)
    return _DIALECT.text(project.ticket(type, values.pop("title", ""), values))


def update_ticket(
    project: Project, ticketId: str, updates: RecordValues, clear: Annotated[list[str] | None, "Values to empty"] = None
) -> str:
    """Change a ticket's status or values."""
    ticket = present_ledger(project).find_as(Ticket, ticketId)
    nested = _inner_object(updates, "data", RecordValues)
    emptied = ticket_values(type(ticket), dict.fromkeys(clear or (), ""))
    names = [*emptied.pop("fields", ()), *emptied]
    return _DIALECT.text(project.edit(ticket.id, ticket_values(type(ticket), updates | nested), clear=names))


def link_ticket_to_mission(project: Project, ticketId: str, missionId: str) -> str:
    """Make a task of a ticket, in a mission."""
    return _DIALECT.text(project.promote(ticketId, mission=missionId))


def list_tickets(
    project: Project, status: str | None = None, type: str | None = None, priority: str | None = None, offset: int = 0
) -> str:
    """The tickets as JSON."""
    ours = priority and ticket_values(Ticket, {"priority": priority})["priority"]
    tickets = project.list(kind="ticket", type=type, priority=ours)
    ledger, found = tickets.ledger, shapes.with_status(tickets, status)
    return as_json({"tickets": Rows(found, partial(_ticket, ledger), offset=offset)})


def update_project_state(project: Project, component: str, state: dict[str, Any]) -> str:
    """Replace the state of a component."""
    return _DIALECT.text(project.remember(json.dumps(state, ensure_ascii=False), kind="context", key=component))


def get_project_state(project: Project, component: str | None = None, offset: int = 0) -> str:
    """The state of one component or of all, and the decisions, as JSON."""
    ledger = project.list(kind="memory").ledger
    named = keyed_context(ledger, component)
    decisions = {} if component else {"decisions": Rows(shapes.decisions(ledger))}
    reply = as_json({"components": Rows(named, _component, offset=offset, keyed=True), **decisions})
    shown = json.loads(reply)["components"]
    for memory in named[offset:][: len(shown)]:
        name, state = _component(memory)
        if isinstance(state, Verbatim) or shown[name] == state:
            mark_version_read(project, memory)
    return reply


def _project_state(project: Project) -> str:
    """Clients fetch a resource without showing it to the model, so nothing in it counts as read."""
    return get_project_state(project.acting_as(project.caller._replace(passive=True)))


def _component(memory: Memory) -> tuple[str, Any]:
    """A state that is too long to stay whole comes as text, with the ID under which `show` has all of it."""
    name, text = one_line(memory.topic or "", 200), shapes.component_state(memory)
    with suppress(ValueError, RecursionError):
        state = json.loads(text)
        if len(json.dumps(state, ensure_ascii=False, allow_nan=False).encode()) <= ROOM // 2:
            return name, Verbatim(state)
    return name, {"id": memory.id, "text": text}


def status(project: Project) -> str:
    """Who you are, what you hold, critical tickets, blockers, and how the project stands."""
    return _overview(project, ROOM // 2)


def _overview(project: Project, room: int) -> str:
    """The status, with its next step in this tool set's own names."""
    lines = status_text(project.status(), room).split("\n")
    return "\n".join(_DIALECT.say(line) if line.startswith("Next: ") else line for line in lines)


def generate_report(
    project: Project, type: Literal["summary", "detailed", "tickets"] = "summary", offset: int = 0
) -> str:
    """A summary, the last seven days in detail, or the tickets."""
    if type == "detailed":
        return page_of_text(project.report(), offset).replace("call `show` with", "pass")
    return list_tickets(project, offset=offset) if type == "tickets" else status(project)


def ping(project: Project) -> str:
    """Check the connection, and that the ledger can be read."""
    return f"pong from {one_line(present_ledger(project).settings.project, 200) or 'Collab'}"


# Starting, and loops


class _Connection:
    """What this system's server keeps between calls: who has started here, and their loops."""

    def __init__(self) -> None:
        self._names = LastNamed(("init", "start", "start_autonomous_loop", "get_loop_status"))
        self._loops: dict[tuple[Path, str], Loop] = {}

    def enter(self, host: Host, request: IncomingCall) -> tuple[Project, list[str]]:
        tool, (project, told) = request.tool, self._names.enter(host, request)
        if tool and not tool.read_only:
            workflow.ensure_team(project)
        return project, told

    def _begin(self, project: Project, loop: Loop) -> Loop:
        self._loops[project.path, project.caller.name] = loop
        return loop

    def _running(self, project: Project) -> Loop | None:
        return self._loops.get((project.path, project.caller.name))

    def init(
        self,
        project: Project,
        autonomous: Annotated[bool, "Create or resume the plan, and take work"] = False,
        checkInterval: float = 120,
        maxIterations: int = 500,
        mission: Annotated[NewMission | None, "Urgent work, for which the plan waits"] = None,
        createProjectPlan: bool = False,
    ) -> str:
        """Start a session: who you are, how the project stands, and with `autonomous` your first piece of work."""
        loop, lines = Loop(checkInterval, maxIterations), []
        if autonomous or createProjectPlan:
            plan = workflow.ensure_plan(project, again=createProjectPlan)
            lines.append(plan if isinstance(plan, str) else planned_text(plan, ROOM // 7))
        if mission:
            lines.append(_DIALECT.text(_start_mission(project, mission, urgent=True), ROOM // 7))
        work = project.next() if autonomous else None
        lines.append(_overview(project, ROOM // 4))
        return _with_work(lines, self._begin(project, loop), work)

    def start(self, project: Project, message: Annotated[str, "An objective, for a new mission"] = "") -> str:
        """Start working in your role."""
        lines = [_DIALECT.text(_start_mission(project, {"objective": message}), ROOM // 4)] if message.strip() else []
        return _with_work(lines, self._begin(project, Loop()), project.next())

    def start_autonomous_loop(
        self,
        project: Project,
        mode: Annotated[Literal["continuous", "developer", "cto"] | None, "Your roles decide what you get"] = None,
        checkInterval: float = 120,
        maxIterations: int = 500,
    ) -> str:
        """Start a loop, and take your first piece of work."""
        return _with_work([], self._begin(project, Loop(checkInterval, maxIterations)), project.next())

    async def get_loop_status(
        self, project: Project, wait: Annotated[float, "Seconds to wait for work, up to 50"] = 0
    ) -> str:
        """Take your next piece of work, or go on with what you hold."""
        loop = self._running(project)
        if loop is None and (seen := await to_thread.run_sync(_status_of_first_session, project)):
            return seen
        loop = loop or self._begin(project, Loop())
        if not loop.advance():
            return f"The loop has stopped, after {loop.iteration} iterations. `start_autonomous_loop` starts another."
        return _with_work([], loop, await wait_for_work(project, False, wait))

    def stop_autonomous_loop(self, project: Project) -> str:
        """Take no more work. You keep what you hold until its lease ends."""
        (self._running(project) or self._begin(project, Loop())).stopped = True
        return f"The loop of {project.caller.name} has stopped."


def _status_of_first_session(project: Project) -> str | None:
    """Show a second session that has started no loop the first session's work. Returns None for the first."""
    name = workflow.first_window(project)
    if name == project.caller.name:
        return None
    seen = status(project.acting_as(Caller(name, bots_only=True, passive=True)))
    return f"This is what {name} sees. To work in this window too, call `init`.\n{seen}"


def _with_work(lines: Sequence[str], loop: Loop, work: Outcome | None) -> str:
    if work is None:
        return "\n".join([*lines, "Call `get_loop_status` to take work."])
    queue = shapes.queue_head(work.ledger)
    head = [*lines, f"Iteration {loop.iteration} of {loop.limit}; check again within {loop.interval:g} seconds."]
    if queue:
        head.append(f"Also available: {', '.join(queue)}.")
    said = "\n".join(head)
    return f"{said}\n{_DIALECT.text(work, ROOM - len(said), _STEPS.get(work.work))}"


# Resources, and the set


def _missions(project: Project) -> str:
    found = project.list(kind="mission")
    ledger = found.ledger
    return as_json(
        {"missions": Rows(sorted(found, key=lambda each: each.finished), partial(shapes.mission_json, ledger))}
    )


def _roles(project: Project) -> str:
    return as_json({"roles": Rows(shapes.roles_json(project))})


def _logs(project: Project) -> str:
    return as_json({"logs": Rows(project.log()[::-1], shapes.event_json)})


def _resource(name: str, description: str, read: Callable[..., str]) -> Resource:
    kind = "text/plain" if read is status else "application/json"
    return Resource(f"ai-collab://{name}", name.replace("s/{id}", ""), description, read, kind)


def toolset() -> Toolset:
    session = _Connection()
    reading = (
        *(get_all_tasks, get_task_status, diagnose_tasks, status, ping, generate_report, get_project_state),
        *(get_project_plan, list_tickets, check_mission_progress, get_autonomous_status, show),
    )
    writing = (
        *(session.init, session.start, session.start_autonomous_loop, session.get_loop_status),
        *(session.stop_autonomous_loop, send_directive, send_batch_directives, submit_work, review_work, ask_question),
        *(answer_question, process_autonomous_action, reset_task_dependencies, update_project_state, create_mission),
        *(create_project_plan, update_plan_progress, create_ticket, update_ticket, link_ticket_to_mission),
    )
    return Toolset(
        name="ai-collab",
        instructions=(
            "Your team's tasks. Call `init` with your `agentName` and `autonomous`. Do the work that it gives you, "
            "then call `get_loop_status` for more, until it says to stop. Never edit COLLAB.md yourself."
        ),
        tools=(
            *(Tool(each) for each in writing),
            *(Tool(each, read_only=True) for each in reading),
            Tool(session.stop_autonomous_loop, name="stop_autonomous_work"),
            Tool(status, name="generate_context_summary", read_only=True),
        ),
        resources=(
            _resource("tasks", "The tasks, by priority.", get_all_tasks),
            _resource("project-state", "The state of each component.", _project_state),
            _resource("logs", "What has happened, the latest first.", _logs),
            _resource("missions", "The missions, with their progress.", _missions),
            _resource("missions/{id}", "A mission with its tasks and history.", check_mission_progress),
            _resource("roles", "The roles, and who has them.", _roles),
            _resource("tickets", "The tickets.", list_tickets),
            _resource("context", "How the project stands.", status),
            _resource("handoff", "All that a restarted agent needs.", status),
        ),
        agent_argument="agentName",
        add_news=add_news,
        word_error=_DIALECT.error,
        enter=session.enter,
    )
