"""The methods that read records and the state of the project."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from collab.api.methods.base import ProjectBase
from collab.format.history import Entry
from collab.format.kinds import Memory, Mission, Phase, Plan, Question, Task, Ticket
from collab.format.record import Record
from collab.rules.context import Outcome

if TYPE_CHECKING:
    from collab.api.following import Follower
    from collab.api.values import ListFilters
    from collab.model.run_failures import ProgramOutput
    from collab.operations.queries.history import Event
    from collab.operations.queries.listing import Listing
    from collab.operations.queries.status import Status
    from collab.render.columns import Board
    from collab.render.graphs import Graph
    from collab.render.report import Report
    from collab.rules.stalls import Need
    from collab.store.files.watcher import Watcher


class Queries(ProjectBase):
    """Looking at the project."""

    def status(self) -> Status:
        """Who the caller is, what it holds and should do next, and how the project stands."""
        from collab.operations.queries import status

        return self._read("status", status.status)

    @overload
    def list(
        self, *, kind: Literal["task"], query: str | None = None, **filters: Unpack[ListFilters]
    ) -> Listing[Task]: ...
    @overload
    def list(
        self, *, kind: Literal["mission"], query: str | None = None, **filters: Unpack[ListFilters]
    ) -> Listing[Mission]: ...
    @overload
    def list(
        self, *, kind: Literal["plan"], query: str | None = None, **filters: Unpack[ListFilters]
    ) -> Listing[Plan]: ...
    @overload
    def list(
        self, *, kind: Literal["phase"], query: str | None = None, **filters: Unpack[ListFilters]
    ) -> Listing[Phase]: ...
    @overload
    def list(
        self, *, kind: Literal["ticket"], query: str | None = None, **filters: Unpack[ListFilters]
    ) -> Listing[Ticket]: ...
    @overload
    def list(
        self, *, kind: Literal["question"], query: str | None = None, **filters: Unpack[ListFilters]
    ) -> Listing[Question]: ...
    @overload
    def list(
        self, *, kind: Literal["memory"], query: str | None = None, **filters: Unpack[ListFilters]
    ) -> Listing[Memory]: ...
    @overload
    def list(self, *, kind: None = None, query: None = None, **filters: Unpack[ListFilters]) -> Listing[Task]: ...
    @overload
    def list(
        self, *, kind: str | None = None, query: str | None = None, **filters: Unpack[ListFilters]
    ) -> Listing[Record]: ...
    def list(
        self,
        *,
        kind: str | None = None,
        status: str | Sequence[str] | None = None,
        priority: str | int | None = None,
        tag: str | None = None,
        assigned_to: str | None = None,
        claimed_by: str | None = None,
        within: str | None = None,
        type: str | None = None,
        query: str | None = None,
    ) -> Listing[Any]:
        """The records that pass every filter: tasks in file order, or with `query` any kind, the best match first.

        `status` also takes `open` (unfinished), `ready`, and `waiting` (blocked, or todo and not ready).
        `within` is a parent, mission, phase or ticket; `type` is a ticket's type or a memory's kind.
        """
        from collab.operations.queries import listing

        return self._read(
            "list",
            lambda ctx: listing.list_records(
                ctx,
                kind=kind,
                status=status,
                priority=priority,
                tag=tag,
                assigned_to=assigned_to,
                claimed_by=claimed_by,
                within=within,
                type=type,
                query=query,
            ),
        )

    def search(
        self, words: str, *, kind: str | None = None, status: str | Sequence[str] | None = None
    ) -> Listing[Record]:
        """Records of every kind, archived ones too, the best match first."""
        return self.list(query=words or " ", kind=kind, status=status)

    def show(self, id: str) -> Outcome[Record]:
        """One record of any kind, from the archive too."""
        from collab.operations.queries import listing

        found: Outcome[Any] = self._read("show", lambda ctx: listing.show(ctx, id), id)
        self.mark_read(found.record)
        return found

    def output(self, record: Record | str, entry: Entry | None = None) -> builtins.list[ProgramOutput]:
        """The end of what an agent, git, `--prepare` or `--check` printed when this work failed under `collab run`.

        It covers the failures that the work has yet to get past, or with `entry` that one history line.
        It comes from this clone's logs. A question that the run asked has the output of its task.
        """
        return self.session.output(record, entry)

    def log(
        self,
        *,
        id: str | None = None,
        agent: str | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        limit: int | None = None,
    ) -> builtins.list[Event]:
        """What happened, oldest first. With `limit`, only that many of the latest events."""
        from collab.operations.queries import history

        return self._read(
            "log", lambda ctx: history.log(ctx, id=id, agent=agent, since=since, until=until, limit=limit)
        )

    def inbox(self, *, personal: bool = False) -> builtins.list[Need]:
        """What waits for a person: approvals, questions, reviews, stuck work, and work that no bot takes.

        With `personal`, what is for another person is left out, and the caller's own work and handovers are added.
        """
        from collab.operations.queries import inbox

        return self._read("inbox", lambda ctx: inbox.inbox(ctx, personal=personal))

    def unlisted(self) -> builtins.list[str]:
        """Warnings about lines that were typed as tasks but are in no list, in the ledger as the last call found it."""
        from collab.operations.checks.unlisted import unlisted

        return [*unlisted(self.session.store.last_seen() or self.ledger())]

    def board(
        self,
        *,
        query: str | None = None,
        tag: str | None = None,
        priority: str | None = None,
        who: str | None = None,
        within: str | None = None,
        limit: int | None = None,
    ) -> Board:
        """The tasks in the columns of a kanban.

        The filters are those of `list`; `who` matches a task's holder, and whom it is assigned to.
        With `limit`, a column has at most that many tasks, and its `total` still counts them all.
        """
        from collab.render.columns import Filters, board

        return self.session.query(lambda ctx: board(ctx, Filters(query, tag, priority, who, within), limit))

    def graph(self, id: str | None = None, *, show_done: bool = False) -> Graph:
        """Which task waits for which, with the critical path. `id` narrows it to a task, mission, plan or phase."""
        from collab.render.graphs import graph_of

        return self.session.query(lambda ctx: graph_of(ctx.ledger, id, show_done=show_done))

    def report(self, *, since: str | datetime = "7d", until: str | datetime | None = None) -> str:
        """What was finished in a period, and where the project stands, as Markdown."""
        from collab.render.report import report_markdown

        return report_markdown(self.report_data(since=since, until=until))

    def report_data(self, *, since: str | datetime = "7d", until: str | datetime | None = None) -> Report:
        """The records and figures from which `report` is written."""
        from collab.render.report import report

        return self.session.query(lambda ctx: report(ctx, since=since, until=until))

    def watch(self) -> Watcher:
        """Return a watcher that waits for the ledger to change. Create it before you read, to miss no change."""
        return self.session.watch()

    def follow(self, *, statuses: Sequence[str] = ()) -> Follower:
        """Return a follower that reports what has happened since it last looked, hand edits included.

        With `statuses`, it reports only the tasks that have one of them, or have just left it.
        """
        from collab.api.following import Follower

        return Follower(self.session, statuses)
