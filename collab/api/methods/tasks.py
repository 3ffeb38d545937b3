"""Adding, taking, changing and finishing tasks, and reporting tickets."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from collab.api.methods.base import ProjectBase
from collab.format.kinds import Task, Ticket
from collab.format.record import Record
from collab.rules.context import Outcome

if TYPE_CHECKING:
    from collab.api.values import NewTask, PromotedValues, RecordChanges, TaskValues, TicketValues
    from collab.operations.queries.listing import Listing
    from collab.rules.criteria import Picks

RECHECK_SECONDS = 1.0
"""A lease can run out without any change to the file, so a waiting agent looks again this often."""


class Tasks(ProjectBase):
    """Tasks and tickets."""

    def add(
        self,
        tasks: str | Sequence[NewTask],
        *,
        allow_duplicate: bool = False,
        mission_criteria: Sequence[str] = (),
        **shared: Unpack[TaskValues],
    ) -> Outcome[Task]:
        """Add the task with this title, or a batch of mappings with a `title` each. `shared` applies to all.

        Adding an open task again returns it unchanged.
        The tasks join the mission or phase that the caller is planning. They also join one that the caller planned
        earlier, if they link to its tasks. `mission_criteria` are added to that mission's criteria.
        Unknown dependencies and cycles are refused.
        """
        from collab.operations.tasks.adding import add

        return self._write(
            "add",
            lambda ctx: add(ctx, tasks, allow_duplicate=allow_duplicate, mission_criteria=mission_criteria, **shared),
        )

    def edit(
        self,
        id: str,
        changes: Mapping[str, Any] | None = None,
        *,
        note: str = "",
        check: Picks = (),
        uncheck: Picks = (),
        add_criteria: Sequence[str] = (),
        blocks: Sequence[str] | None = None,
        clear: Sequence[str] = (),
        force: bool = False,
        **values: Unpack[RecordChanges],
    ) -> Outcome[Record]:
        """Change the named values of any record, and nothing else. A list is replaced.

        Values come as keywords, or in `changes` where their names are known only at run time.
        `clear` names values to empty, custom fields too. An empty value does the same.
        `check` and `uncheck` tick criteria: by number, by text, or `"all"`.
        `add_tags`, `remove_tags` and the like change a list, and leave the rest of it as it is.
        A `status` goes through the same gates as the verb that gives it.
        """
        from collab.operations.tasks import editing

        edited = self._write(
            "edit",
            lambda ctx: editing.edit(
                ctx,
                id,
                changes,
                note=note,
                check=check,
                uncheck=uncheck,
                add_criteria=add_criteria,
                blocks=blocks,
                clear=clear,
                force=force,
                **values,
            ),
            id,
        )
        return self._handed_out(edited)

    def comment(self, id: str | None, note: str) -> Outcome[Record]:
        """Add a note to the history of any record; with no `id`, of the one that the caller holds. Anyone can."""
        from collab.operations.tasks import editing

        return self._write("comment", lambda ctx: editing.comment(ctx, id, note), id=id)

    def delete(self, id: str, *, force: bool = False) -> Outcome[Record | None]:
        """Remove a record, leaving a tombstone so that its ID is never used again.

        `force` is needed if other records refer to it or somebody else holds it. The references are then dropped.
        """
        from collab.operations.tasks import editing

        return self._write("delete", lambda ctx: editing.delete(ctx, id, force=force), id=id)

    def next(
        self,
        *,
        peek: bool = False,
        wait: float = 0,
        lease: int | None = None,
        reserve: bool = False,
        skip: Collection[str] = (),
    ) -> Outcome[Record | None]:
        """Pick the most useful piece of work and take it, in one step; with `peek`, only say which.

        With `wait`, return as soon as there is work, or after that many seconds. Without work the outcome
        has no record, and its `state` and `summary` say why.
        """
        attempt = partial(self._next_now, peek=peek, lease=lease, reserve=reserve, skip=skip, look_first=wait > 0)
        if wait <= 0:
            return attempt()
        watcher, deadline = self.session.watch(), time.monotonic() + wait
        while not (found := attempt()).record and (left := deadline - time.monotonic()) > 0:
            watcher.wait(min(left, RECHECK_SECONDS))
        return found

    async def next_async(
        self,
        *,
        peek: bool = False,
        wait: float = 0,
        lease: int | None = None,
        reserve: bool = False,
        skip: Collection[str] = (),
    ) -> Outcome[Record | None]:
        """Like `next`, for asyncio. It blocks no thread while it waits, and the wait can be cancelled."""
        from anyio import to_thread

        watcher, deadline = self.session.watch(), time.monotonic() + wait
        attempt = partial(self._next_now, peek=peek, lease=lease, reserve=reserve, skip=skip, look_first=wait > 0)
        while not (found := await to_thread.run_sync(attempt)).record and (left := deadline - time.monotonic()) > 0:
            await watcher.wait_async(min(left, RECHECK_SECONDS))
        return found

    def _next_now(
        self, *, peek: bool, lease: int | None, reserve: bool, skip: Collection[str], look_first: bool
    ) -> Outcome:
        """Try `next` once. With `look_first`, take the lock only if a read has found work."""
        if peek:
            return self.peek(skip=skip)
        from collab.operations.tasks import next_work

        if look_first:
            found = self._read("peek", lambda ctx: next_work.peek(ctx, skip=skip))
            if found.record is None:
                return found
        taken = self._write("next", lambda ctx: next_work.next_work(ctx, lease=lease, reserve=reserve, skip=skip))
        return self._handed_out(taken)

    def peek(self, *, skip: Collection[str] = ()) -> Outcome[Record | None]:
        """What `next` would give, without taking it."""
        from collab.operations.tasks import next_work

        return self._handed_out(self._read("peek", lambda ctx: next_work.peek(ctx, skip=skip)))

    def candidates(self) -> Listing[Task]:
        """The first ten tasks that the caller could claim."""
        from collab.operations.tasks import next_work

        return self._read("candidates", next_work.candidates)

    def claim(
        self, id: str, *, reserve: bool = False, lease: int | None = None, force: bool = False, note: str = ""
    ) -> Outcome[Record]:
        """Take a ready task and start it, or with `reserve` only hold it until a second claim starts it.

        A review, a question, or a mission or phase that needs planning is taken the same way.
        `lease` is in seconds. If the caller already holds the record, its lease is renewed.
        """
        from collab.operations.tasks import claims

        return self._handed_out(
            self._write(
                "claim", lambda ctx: claims.claim(ctx, id, reserve=reserve, lease=lease, force=force, note=note), id=id
            )
        )

    def release(
        self,
        id: str,
        *,
        note: str = "",
        next_steps: str = "",
        to: str | None = None,
        force: bool = False,
        tried: bool = True,
    ) -> Outcome[Record]:
        """Give back a record that the caller holds. The note and the next steps reach the next holder, who is `to` if
        given.

        A question is then addressed to `to`. With `tried` false, as after a rate limit, no attempt is counted.
        """
        from collab.operations.tasks import claims

        return self._write(
            "release",
            lambda ctx: claims.release(ctx, id, note=note, next_steps=next_steps, to=to, force=force, tried=tried),
            id=id,
        )

    def renew(self) -> Outcome[Record | None]:
        """Renew the caller's leases now."""
        from collab.operations.tasks import claims

        return self._write("renew", claims.renew)

    def done(
        self,
        id: str | None = None,
        *,
        note: str = "",
        check: Picks = (),
        files: Sequence[str] = (),
        tests: str = "",
        commit: str = "",
        outcome: str | None = None,
        review: bool = False,
        actual_hours: float | str | None = None,
        force: bool = False,
        takes_next: bool = False,
    ) -> Outcome[Record]:
        """Finish a task: the one that the caller holds, if no `id` is given. A ready task is claimed on the way.

        `note` is the summary, and `check` ticks criteria first. Where review is required, or asked for with
        `review`, the task goes to review instead. A planner closes a mission or a phase the same way.
        `takes_next` says that the caller takes more work in the same call, so a retry must not finish that work.
        """
        from collab.operations.tasks import finishing

        return self._write(
            "done",
            lambda ctx: finishing.done(
                ctx,
                id,
                note=note,
                check=check,
                files=files,
                tests=tests,
                commit=commit,
                outcome=outcome,
                review=review,
                actual_hours=actual_hours,
                force=force,
                takes_next=takes_next,
            ),
            id=id,
        )

    def review(
        self, id: str | None = None, *, approve: bool, note: str = "", items: Sequence[str] = (), force: bool = False
    ) -> Outcome[Task]:
        """Pass a task in review, or send it back to its author with a note and action `items`.

        When it is sent back, the items become unticked criteria. Without `id`, it is the review that the caller holds.
        """
        from collab.operations.tasks import finishing

        return self._write(
            "review", lambda ctx: finishing.review(ctx, id, approve=approve, note=note, items=items, force=force), id=id
        )

    def reopen(self, id: str, *, note: str = "", status: str = "todo") -> Outcome[Task]:
        """Open a finished task again, from the archive too, as `todo` or `backlog`. Its dependants wait again."""
        from collab.operations.tasks import finishing

        return self._write("reopen", lambda ctx: finishing.reopen(ctx, id, note=note, status=status), id=id)

    def ticket(
        self, type: str, title: str, details: Mapping[str, Any] | None = None, **values: Unpack[TicketValues]
    ) -> Outcome[Ticket]:
        """Report a bug, an enhancement, tech_debt or an implementation_plan, with the fields of its type.

        Values come as keywords, or in `details` where their names are known only at run time.
        """
        from collab.operations.tasks.tickets import ticket

        return self._write("ticket", lambda ctx: ticket(ctx, type, title, details, **values))

    def tickets(
        self,
        *,
        type: str | None = None,
        status: str | Sequence[str] | None = None,
        priority: str | int | None = None,
        tag: str | None = None,
    ) -> Listing[Ticket]:
        """The tickets that pass every filter. `type` takes the same words as in `ticket`, and no others."""
        from collab.operations.queries import listing
        from collab.operations.tasks.tickets import TICKET_TYPE

        wanted = TICKET_TYPE.accept(type)
        found: Listing[Any] = self._read(
            "list",
            lambda ctx: listing.list_records(
                ctx, kind="ticket", type=wanted, status=status, priority=priority, tag=tag
            ),
        )
        return found

    def promote(
        self, id: str, details: Mapping[str, Any] | None = None, **values: Unpack[PromotedValues]
    ) -> Outcome[Task]:
        """Make a task from a ticket. `values` are those of `add`, and override what the ticket gives."""
        from collab.operations.tasks.tickets import promote

        return self._write("promote", lambda ctx: promote(ctx, id, details, **values), id)
