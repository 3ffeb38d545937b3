"""The AI Collaboration MCP Server's data folder: tasks, questions, missions, plans, tickets and decisions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from collab.format.events import Answered, Approved, Commented, Declined, Edited, Started, Submitted
from collab.format.kinds import BY_PREFIX, Bug, Memory, Mission, Phase, Plan, Question, Task, Ticket
from collab.format.values import word
from collab.importers.fields import fill, translate
from collab.importers.items import Batch, SourceEvent, SourceItem
from collab.importers.loading import load_json, read_text
from collab.importers.loose_values import as_list, as_record, as_records, as_text, as_time, as_words, label
from collab.importers.ticket_fields import PRIORITIES, TICKET_KEYS
from collab.model.phrases import title_and_description

_Data = dict[str, Any]

_STATUSES = {"available": "todo", "needs revision": "todo"}
_OWN_FILES = ("missions.json", "project-plans.json", "tickets/tickets.json")
# Counters and prompts of the server's own loop.
_BOOKKEEPING = frozenset(
    {
        "iterations",
        "autoDecompose",
        "decompositionPending",
        "decompositionPrompt",
        "totalTasks",
        "completedTasks",
    }
)


def recognises(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _OWN_FILES)


def recognises_tasks(data: Any) -> bool:
    return isinstance(data, dict) and any(isinstance(task, dict) and "taskId" in task for task in data.values())


def read(folder: Path) -> Batch:
    batch = read_tasks(_load(folder, "tasks.json"), "tasks.json")
    tasks = {item.id: item for item in batch.items if item.kind is Task}
    for where, mission in _entries(_load(folder, "missions.json"), "missions.json"):
        batch.items.append(_mission(mission, where, tasks))
    by_title = {item.title.casefold(): item for item in reversed(tasks.values())}
    for where, plan in _entries(_load(folder, "project-plans.json"), "project-plans.json"):
        batch.items += _plan(plan, where, by_title)
    for category, tickets in _load(folder, "tickets/tickets.json").items():
        if category != "metadata":
            batch.items += (_ticket(ticket, where) for where, ticket in _entries(tickets, "tickets.json"))
    batch.items += _memories(_load(folder, "project-state.json"))
    return batch


def read_tasks(data: Any, name: str) -> Batch:
    batch = Batch()
    for where, record in _entries(data, name):
        questions = as_records(record.pop("questions", None), where)
        task = _task(record, where)
        batch.items += [task, *(_question(question, task) for question in questions)]
    return batch


def _load(folder: Path, name: str) -> _Data:
    path = folder / name
    return as_record(load_json(read_text(path).strip() or "{}", name), name) if path.is_file() else {}


def _entries(data: Any, name: str) -> Iterator[tuple[str, _Data]]:
    for key, record in as_record(data, name).items():
        where = f"{name}, {key}"
        yield where, {"id": key, **as_record(record, where)}


def _pop_time(record: _Data, key: str) -> Any:
    return as_time(record.pop(key, None) or record.pop("timestamp", None))


def _note(lead: object, record: _Data, *left_out: str) -> str:
    """A note's text, followed by whatever else its record holds."""
    rest = ((label(key), as_text(value)) for key, value in record.items() if key not in ("taskId", *left_out))
    lines = [f"{key}:\n{text}" if "\n" in text else f"{key}: {text}" for key, text in rest if text]
    return "\n".join([as_text(lead), *lines]).strip()


def _task(record: _Data, where: str) -> SourceItem:
    item = SourceItem(
        where, description=as_text(record.pop("specification", None)), created_at=_pop_time(record, "createdAt")
    )
    item.add_section("Requirements", record.pop("requirements", None))
    if started := as_time(record.pop("startedAt", None)):
        item.history.append(SourceEvent.of(Started, started, ""))
    for entry in map(dict, as_records(record.pop("submissions", None), where)):
        at, summary, files = _pop_time(entry, "submittedAt"), entry.pop("summary", None), entry.pop("files", None)
        # Submissions hold each file's whole text, which the repository has.
        entry["files"] = list(files) if isinstance(files, dict) else files
        item.history.append(SourceEvent.of(Submitted, at, "", _note(summary, entry, "status")))
    for entry in map(dict, as_records(record.pop("reviews", None), where)):
        at, feedback = _pop_time(entry, "reviewedAt"), entry.pop("feedback", None)
        verdict = Approved if entry.pop("status", None) == "approved" else Declined
        item.history.append(SourceEvent.of(verdict, at, "", _note(feedback, entry)))
    # `blockedBy` takes any text, and blocks a task until someone clears it.
    blockers = as_list(record.pop("blockedBy", None))
    fill(item, (pair for pair in record.items() if pair[0] not in ("type", "taskId")))
    item.depends_on += map(as_text, blockers)
    item.status = translate(item.status, _STATUSES)
    if item.status == "blocked" and not blockers:
        item.status = "todo"
    return item


def _question(record: _Data, task: SourceItem) -> SourceItem:
    record = dict(record)
    item = SourceItem(
        f"{task.where}, question", Question, as_text(record.pop("questionId", None)), links={"about": [task]}
    )
    item.title, item.description = title_and_description(as_text(record.pop("question", None))).values()
    item.created_at = _pop_time(record, "askedAt")
    item.add_section("Context", record.pop("context", None))
    answered_at, answer = as_time(record.pop("answeredAt", None)), as_text(record.pop("answer", None))
    if answer:
        item.status, item.values["answer"] = "answered", answer
        item.history.append(SourceEvent.of(Answered, answered_at, ""))
    return fill(item, (pair for pair in record.items() if pair[0] not in ("status", "taskId")))


def _mission(record: _Data, where: str, tasks: dict[str, SourceItem]) -> SourceItem:
    item = SourceItem(where, Mission, description=as_text(record.pop("objective", None)))
    item.created_by = as_text(record.pop("initiator", None))
    item.values["constraints"] = as_text(record.pop("constraints", None))
    item.values["max_iterations"] = as_text(record.pop("maxIterations", None))
    for id in map(as_text, as_list(record.pop("tasks", None))):
        if id in tasks:
            tasks[id].links["mission"] = [item]
        else:
            item.fixes.append(f"dropped its task {id}, which is not in the source")
    for entry in map(dict, as_records(record.pop("decisions", None), where)):
        at = _pop_time(entry, "madeAt")
        item.history.append(SourceEvent.of(Commented, at, "", _note("Decided.", entry, "id")))
    if (audience := record.pop("assignedTo", "all")) != "all":
        item.keep("for role", audience)
    return fill(item, (pair for pair in record.items() if pair[0] not in _BOOKKEEPING and pair[1] is not False))


def _plan(record: _Data, where: str, tasks_by_title: dict[str, SourceItem]) -> list[SourceItem]:
    plan = SourceItem(where, Plan)
    phases = as_records(record.pop("phases", None), where)
    current = as_text(record.pop("currentPhase", 0))
    finished = int(current) if current.isdecimal() else 0
    if record.get("status") == "completed":
        finished = len(phases)
    for entry in map(dict, as_records(record.pop("adjustments", None), where)):
        at, by = _pop_time(entry, "madeAt"), as_text(entry.pop("madeBy", None))
        plan.history.append(SourceEvent.of(Edited, at, by, _note(entry.pop("description", None), entry)))
    fill(plan, (pair for pair in record.items() if pair[0] not in _BOOKKEEPING | {"completedPhases"}))
    items = [plan]
    for number, data in enumerate(map(dict, phases), 1):
        phase = SourceItem(f"{where}, phase {number}", Phase)
        plan.links.setdefault("phases", []).append(phase)
        phase.status, phase.created_at = "done" if number <= finished else "", plan.created_at
        planned = as_list(data.pop("tasks", None))
        items.append(fill(phase, data.items()))
        for place, entry in enumerate(planned, 1):
            task = SourceItem(f"{phase.where}, task {place}")
            fill(task, entry.items() if isinstance(entry, dict) else [("title", entry)])
            # A phase only lists its tasks. Those that were given to an agent are in tasks.json, under the same title.
            if existing := tasks_by_title.pop(task.title.casefold(), None):
                task = existing
            else:
                task.status = "done" if number <= finished else "todo"
                items.append(task)
            task.links["phase"] = [phase]
    return items


def _ticket(record: _Data, where: str) -> SourceItem:
    kind = BY_PREFIX.get(as_text(record["id"]).split("-")[0], Bug)
    item = SourceItem(where, kind if issubclass(kind, Ticket) else Bug)
    data = as_record(record.pop("data", {}), where)
    record.pop("type", None)
    for entry in map(dict, as_records(record.pop("history", None), where)):
        at, by, action = _pop_time(entry, "at"), as_text(entry.get("by")), as_text(entry.get("action"))
        item.history.append(SourceEvent(at, by, action, "" if action == "created" else as_text(entry.get("changes"))))
    links = as_record(record.pop("linkedItems", {}), where)
    linked = [link.get("id") if isinstance(link, dict) else link for kind in links.values() for link in as_list(kind)]
    fields = {**data, **record, "linked to": linked}
    fields["watchers"] = [name for name in as_list(fields.get("watchers")) if name != fields.get("createdBy")]
    for key, value in fields.items():
        key = TICKET_KEYS.get(key, key)
        if part := item.kind.labels.get(word(label(key))):
            key = part.name
        if key in item.kind.parts or key in item.kind.table.by_name.keys() - Ticket.table.by_name.keys():
            item.values[key] = as_words(value) if key == "components" else as_text(value)
        else:
            fill(item, [(key, value)])
    item.priority = translate(item.priority, PRIORITIES)
    return item


def _memories(state: _Data) -> Iterator[SourceItem]:
    """What the project knows: its components, architecture and standards."""
    architecture = as_record(state.get("architecture") or {}, "project-state.json")
    for decision in as_list(architecture.pop("decisions", None)):
        yield _memory(as_text(decision), "decision")
    facts = as_record(state.get("components") or {}, "project-state.json")
    for key, value in {**facts, **architecture, "code standards": state.get("codeStandards")}.items():
        if text := as_text(value):
            yield _memory(f"{key}:\n{text}" if "\n" in text else f"{key}: {text}", "context")


def _memory(text: str, type: str) -> SourceItem:
    item = SourceItem("project-state.json", Memory, values={"type": type})
    item.title, item.description = title_and_description(text).values()
    return item
