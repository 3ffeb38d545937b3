"""Tasks in the columns of a kanban, for the terminal and the web alike."""

from collections.abc import Collection, Iterable, Mapping
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple, cast

from collab.format import statuses
from collab.format.kinds import Task
from collab.format.statuses import Category
from collab.model import indexes
from collab.model.ledger import Ledger
from collab.model.phrases import listed
from collab.operations.queries.listing import list_records
from collab.rules.context import Context
from collab.rules.progress import shortfalls_among
from collab.rules.queue import PRIORITY_RANK, ready_in_order
from collab.rules.roles import check_name
from collab.rules.stalls import Need
from collab.rules.waiting import ready

COLUMNS: dict[str, tuple[str, tuple[str, ...]]] = {
    statuses.BACKLOG: ("Backlog", (Category.BACKLOG,)),
    statuses.TODO: ("To do", (Category.TODO,)),
    statuses.IN_PROGRESS: ("In progress", (Category.IN_PROGRESS, Category.RESERVED)),
    statuses.REVIEW: ("Review", (Category.REVIEW,)),
    statuses.BLOCKED: ("Blocked", (indexes.BROKEN, Category.BLOCKED)),
    statuses.DONE: ("Done", (Category.DONE, Category.CANCELLED)),
}
"""Each column's label and categories, under the status that a task gets when it is moved there."""


class Filters(NamedTuple):
    """The filters of `list`, and `who`, which matches a task's holder or assignee."""

    query: str | None = None
    tag: str | None = None
    priority: str | None = None
    who: str | None = None
    within: str | None = None


class Column(NamedTuple):
    name: str
    label: str
    total: int
    tasks: list[Task]
    shortfalls: list[str]
    """How many of the total did not succeed, such as `["1 failed"]`."""


class Board(NamedTuple):
    ledger: Ledger
    columns: list[Column]


def board(ctx: Context, filters: Filters, limit: int | None = None) -> Board:
    """Build the board. With `limit`, each column has at most that many tasks."""
    most = None if limit is None else dict.fromkeys(COLUMNS, limit)
    return Board(ctx.ledger, columns(ctx, filters, most))


def waiting_line(needs: Iterable[Need]) -> str:
    """The line above a board that says how many records wait for a person, and names the first few."""
    ids = list(dict.fromkeys(need.record.id for need in needs))
    return f"{len(ids):,} waiting for a person: {listed(ids, 3)}"


def columns(ctx: Context, filters: Filters, most: Mapping[str, int] | None = None) -> list[Column]:
    """Every column, with its first tasks if `most` has a number for it.

    To do is in the order in which `next` hands tasks out, Done has the latest change first, and the
    others go by priority.
    """
    ledger, wanted = ctx.ledger, _keys_passing(ctx, filters)
    groups = indexes.tasks_in.groups(ledger)
    found = []
    for name, (label, categories) in COLUMNS.items():
        keys = [key for category in categories for key in groups.get(category, ()) if wanted is None or key in wanted]
        tasks = islice(_ordered(ledger, name, keys), (most or {}).get(name))
        shortfalls = shortfalls_among(ledger, keys) if name == statuses.DONE else []
        found.append(Column(name, label, len(keys), list(tasks), shortfalls))
    return found


def _keys_passing(ctx: Context, filters: Filters) -> Collection[str] | None:
    """The keys of the tasks that pass the filters, or None if no filter is set."""
    if not any(filters):
        return None
    query, tag, priority, who, within = filters
    tasks = list_records(ctx, kind="task", query=query, tag=tag, priority=priority, within=within).records
    name = check_name(who) if who else None
    return {task.key for task in cast(list[Task], tasks) if not name or name in (task.holder, task.assigned_to)}


def _ordered(ledger: Ledger, column: str, keys: list[str]) -> Iterable[Task]:
    # An index keeps keys in the order of their arrival, which differs from process to process.
    keys.sort(key=indexes.places(ledger).__getitem__)
    tasks = cast(list[Task], [ledger.records[key] for key in keys])
    if column == statuses.DONE:
        return sorted(tasks, key=attrgetter("last_stamp"))[::-1]
    tasks.sort(key=lambda task: PRIORITY_RANK[task.priority])
    if column != statuses.TODO:
        return tasks
    shown, startable = set(keys), ready(ledger)
    return chain(
        (task for task in ready_in_order(ledger) if task.key in shown),
        (task for task in tasks if task.key not in startable),
    )
