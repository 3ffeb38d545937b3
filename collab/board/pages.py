"""What the page shows, as one answer from one version of the ledger. Long lists come a piece at a time."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from heapq import nlargest
from itertools import chain
from typing import Any

from collab.board.forms import blank_forms
from collab.board.needs import need_json
from collab.board.program_output import output_json
from collab.board.progress_chart import finished_work
from collab.board.records import Json, card, in_full, link
from collab.errors import CollabError, Damaged, NotFound
from collab.format.events import detail_without_uids
from collab.format.history import Entry
from collab.format.kinds import PRIORITIES, Mission, Plan, Task, Ticket
from collab.format.values import write_time
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.operations.checks.unlisted import unlisted
from collab.operations.queries import listing
from collab.operations.queries.history import Event, log
from collab.operations.queries.inbox import inbox
from collab.operations.team import agents
from collab.project import Project
from collab.render import graphs
from collab.render.columns import COLUMNS, Filters, columns
from collab.render.events import LiveEvent
from collab.render.plain import one_line, safe
from collab.rules.context import Context
from collab.rules.phase_order import phases_of
from collab.rules.progress import task_counts
from collab.rules.queue import PRIORITY_RANK
from collab.rules.stalls import Need

PAGE = 30
"""How many items a list shows at first. Each `more=NAME` in the address doubles that for one list."""

MOST_NODES = 200
_MOST_DOUBLINGS = 16
_MOST_OPTIONS = 200
_COUNTED_GROUPS = COLUMNS | {name: (name.title(), (name,)) for name in ("done", "failed", "cancelled")}

_tagged = indexes.Index(Task, lambda _, task: task.tags)
_LINES_IN_ACTIVITY = 4

_assigned = indexes.Index(Task, lambda _, task: (task.assigned_to,) if task.assigned_to else ())


class _Page:
    def __init__(
        self, project: Project, ctx: Context, parameters: Mapping[str, str], hand_edits: Sequence[LiveEvent]
    ) -> None:
        self.project = project
        self.ctx = ctx
        self.ledger = ctx.ledger
        self.parameters = parameters
        self.hand_edits = hand_edits

    @cached_property
    def needs(self) -> list[Need]:
        return inbox(self.ctx, personal=self.ctx.actor.is_person)

    def first_view(self) -> str:
        """The view to open with: home if something needs the person or there are no tasks, else the board."""
        return "home" if self.needs or not any(each["total"] for each in self._counts()) else "board"

    def list_length(self, name: str) -> int:
        return PAGE << min(self.parameters.get("more", "").split(",").count(name), _MOST_DOUBLINGS)

    def summary(self) -> Json:
        ctx, settings = self.ctx, self.ledger.settings
        return {
            "project": one_line(settings.project, 80),
            "you": ctx.actor.name,
            "person": ctx.actor.is_person,
            "paused": settings.paused,
            "now": write_time(ctx.now),
            "needs": len(self.needs),
            "notices": [safe(notice) for notice in (*ctx.env.notices, *unlisted(self.ledger))],
            "names": list(dict.fromkeys([*self.ledger.agents, *filter(None, indexes.held_by.groups(self.ledger))])),
        }

    def home(self) -> Json:
        return {
            "needs": self._need_cards(),
            "counts": self._counts(),
            "working": [card(self.ctx, each) for each in indexes.held_by(self.ledger)[:PAGE]],
            "events": self._events(8),
        }

    def board(self) -> Json:
        filters = Filters(*(self.parameters.get(name, "").strip() or None for name in Filters._fields))
        found = columns(self.ctx, filters, {name: self.list_length(name) for name in COLUMNS})
        return {
            "columns": [each._asdict() | {"tasks": [card(self.ctx, task) for task in each.tasks]} for each in found]
        }

    def options(self) -> Json:
        """What the filters offer."""
        ledger, tags = self.ledger, _tagged.groups(self.ledger)
        phases = [phase for plan in indexes.open_plans(ledger) for phase in phases_of(ledger, plan)]
        return {
            "tags": sorted(nlargest(_MOST_OPTIONS, tags, key=lambda tag: len(tags[tag]))),
            "priorities": PRIORITIES,
            "assignees": sorted(_assigned.groups(ledger))[:_MOST_OPTIONS],
            "groups": [link(ledger, each) for each in (*indexes.open_missions(ledger), *phases)[:_MOST_OPTIONS]],
        }

    def tickets(self) -> Json:
        which = "all" if self.parameters.get("all") else "open"
        query = self.parameters.get("query", "").strip()
        found = listing.list_records(self.ctx, kind="ticket", status=which, query=query).records
        tickets = [each for each in found if isinstance(each, Ticket)]
        if not query:
            tickets.sort(key=lambda each: (each.finished, not each.critical, PRIORITY_RANK[each.priority]))
        return {
            "tickets": [card(self.ctx, each) for each in tickets[: self.list_length("tickets")]],
            "total": len(tickets),
        }

    def progress(self) -> Json:
        ctx, ledger = self.ctx, self.ledger
        groups = sorted(
            [*indexes.of_class(ledger, Mission), *indexes.of_class(ledger, Plan)], key=lambda each: each.finished
        )
        return {
            "counts": self._counts(),
            "finished": finished_work(ledger, ctx.now),
            "total": len(groups),
            "groups": [
                card(ctx, each)
                | {"phases": [card(ctx, phase) for phase in phases_of(ledger, each)] if isinstance(each, Plan) else []}
                for each in groups[: self.list_length("groups")]
            ],
        }

    def graph(self) -> Json:
        ledger, focus = self.ledger, self.parameters.get("around") or None
        graph = graphs.graph_of(ledger, focus, show_done=bool(self.parameters.get("all")))
        joined = graphs.linked(graph)
        candidates = [key for key in graph.tasks if focus or key in joined]
        centre = [ledger.key(focus)] if focus and ledger.key(focus) in graph.tasks else graph.critical
        shown = graphs.nearest(graph, chain([centre], ([key] for key in candidates)), MOST_NODES)
        held_up = [key for key in graph.held_up if not focus and key not in joined]
        return {
            "around": focus and link(ledger, ledger.find(focus)),
            "nodes": [
                link(ledger, task) | {"holder": task.holder, "critical": key in graph.critical}
                for key, task in graph.tasks.items()
                if key in shown
            ],
            "edges": [
                (graph.tasks[first].id, graph.tasks[later].id, critical)
                for first, later, critical in graph.edges()
                if first in shown and later in shown
            ],
            "critical": len(graph.critical),
            "left_out": len(candidates) - len(shown),
            "held_up": len(held_up),
            "alone": len(graph.tasks) - len(candidates) - len(held_up),
        }

    def team(self) -> Json:
        seen = agents.last_seen(self.ctx)
        return {
            "members": [
                {name: getattr(member, name) for name in ("name", "type", "roles", "capabilities", "status")}
                | {"holding": [card(self.ctx, each) for each in member.holding[:PAGE]], "holds": len(member.holding)}
                | {"seen": write_time(seen[member.name]) if member.name in seen else None}
                for member in agents.agents(self.ctx)
            ]
        }

    def activity(self) -> Json:
        list_length = 2 * self.list_length("events")
        events = self._events(list_length + 1, self.parameters.get("who") or None)
        return {"events": events[:list_length], "more": len(events) > list_length}

    def record(self, id: str) -> Json:
        record = self.ledger.find(id)
        return in_full(self.ctx, record) | {"output": output_json(self.project.output(record))}

    def _need_cards(self) -> list[Json]:
        """The cards for what needs a person. Output that a task and its question share is shown only once."""
        cards, shown = [], set()
        for need in self.needs[: self.list_length("needs")]:
            printed = [each for each in self.project.output(need.record) if each not in shown]
            shown.update(printed)
            cards.append(need_json(self.ctx, need) | {"output": output_json(printed)})
        return cards

    def _counts(self) -> list[Json]:
        counts = task_counts(self.ledger)
        return [
            {"name": name, "label": label, "total": sum(counts.get(status, 0) for status in statuses)}
            for name, (label, statuses) in _COUNTED_GROUPS.items()
        ]

    def _events(self, count: int, who: str | None = None) -> list[Json]:
        """The latest events, the newest first."""
        logged = log(self.ctx, agent=who, limit=count)
        events: list[Event | LiveEvent] = [*logged, *(() if who else self.hand_edits)]
        return [self._event(each) for each in reversed(sorted(events, key=lambda each: each.at)[-count:])]

    def _event(self, event: Event | LiveEvent) -> Json:
        record = self.ledger.records.get(self.ledger.key(event.id)) if event.id else None
        entry = Entry(event.at, event.by or "", event.action, event.note, event.detail)
        return {
            "at": write_time(event.at),
            "by": event.by,
            "action": event.action,
            "detail": one_line(detail_without_uids(entry), 200),
            "note": one_line(event.note.replace("\n", " "), 280),
            "output": output_json(self.project.output(record, entry), _LINES_IN_ACTIVITY) if record else [],
            "id": event.id,
            "title": record and one_line(record.title, 200),
        }


_VIEWS: dict[str, Callable[[_Page], Json]] = {
    each.__name__: each
    for each in (_Page.home, _Page.board, _Page.tickets, _Page.progress, _Page.graph, _Page.team, _Page.activity)
}


def page(project: Project, parameters: Mapping[str, str], hand_edits: Sequence[LiveEvent]) -> Json:
    """Return the view and the record that the address names or, if the ledger cannot be read, the reason."""

    def look(ctx: Context) -> Json:
        shown, name = _Page(project, ctx, parameters, hand_edits), parameters.get("view", "")
        name = name if name in _VIEWS else shown.first_view()
        return {
            "summary": shown.summary(),
            "view": name,
            "data": _or_error(lambda: _VIEWS[name](shown)),
            "options": shown.options() if name in ("board", "graph") else None,
            "record": _or_error(lambda: shown.record(parameters["open"])) if parameters.get("open") else None,
            "forms": blank_forms() if parameters.get("new") else None,
        }

    try:
        return project.session.query(look)
    except (Damaged, NotFound) as error:
        damage: Json = error.to_json()["error"]
        with suppress(CollabError):
            damage |= _excerpt(project.ledger())
        return {"damage": damage}


def _or_error(work: Callable[[], Json]) -> dict[str, Any]:
    try:
        return work()
    except CollabError as error:
        return error.to_json()


def _excerpt(ledger: Ledger) -> Json:
    """The lines around the first damage."""
    if not ledger.document.damage:
        return {}
    at = ledger.document.damage[0].line
    first = max(1, at - 2)
    lines = ledger.to_bytes().split(b"\n", at + 2)[first - 1 : at + 2]
    texts = [one_line(line[:1000].decode(errors="replace").rstrip("\r"), 160) for line in lines]
    return {"line": at, "lines": list(enumerate(texts, first))}
