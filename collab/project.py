"""The public API: every verb, under the name that it has in the CLI and over MCP."""

import os
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from functools import partial, wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from collab.api.session import Session
from collab.errors import Invalid, NotFound, Problem
from collab.operations.plans import missions
from collab.operations.queries import listing, project_state, status
from collab.operations.tasks import adding, claims, editing, finishing, next_work, tickets
from collab.operations.team import agents, approvals, memory, questions
from collab.rules.context import Context, Outcome
from collab.rules.roles import check_name
from collab.store.local.refusals import Refusal, read_refusals

if TYPE_CHECKING:
    from collab.api.redaction import Redaction
    from collab.importers.importing import ImportReport, Progress
    from collab.importers.sources import Source
    from collab.operations.plans.creating import Planned

P = ParamSpec("P")
T = TypeVar("T")

RECHECK_SECONDS = 1.0
"""A lease can run out without any change to the file, so a waiting agent looks again this often."""

_Problems = Sequence[Problem]
_Refusals = Sequence[Refusal]


def _named(operation: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]) -> tuple[str, str]:
    """The verb and the ID under which a call is recorded."""
    takes_id = operation.__code__.co_varnames[1:2] == ("id",)
    id = str((args[0] if args else kwargs.get("id")) or "") if takes_id else ""
    return operation.__name__.removesuffix("_work").removesuffix("_records"), id


def _writes(operation: Callable[Concatenate[Context, P], T]) -> "Callable[Concatenate[Project, P], T]":
    @wraps(operation)
    def verb(project: "Project", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return project.transact(lambda ctx: operation(ctx, *args, **kwargs), *_named(operation, args, kwargs))

    return verb


def _reads(operation: Callable[Concatenate[Context, P], T]) -> "Callable[Concatenate[Project, P], T]":
    @wraps(operation)
    def verb(project: "Project", /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return project.query(lambda ctx: operation(ctx, *args, **kwargs))
        except (Invalid, NotFound) as error:
            project.note_refusal(*_named(operation, args, kwargs), error)
            raise

    return verb


def _shows(
    verb: "Callable[Concatenate[Project, P], Outcome]", *, always: bool = False
) -> "Callable[Concatenate[Project, P], Outcome]":
    """For a verb whose record counts as read: `always`, or when it is handed out as work, with its brief."""

    @wraps(verb)
    def showing(project: "Project", /, *args: P.args, **kwargs: P.kwargs) -> Outcome:
        outcome = verb(project, *args, **kwargs)
        if outcome.record and (always or outcome.work):
            project.mark_read(outcome.record)
        return outcome

    return showing


class Project(Session):
    """One ledger, as one agent or person.

        project = Project("COLLAB.md", agent="@claude")
        task = project.next().record
        project.done(task.id, note="The tables are in.")

    A verb that returns has made its change durable. One that raises CollabError has changed nothing.
    """

    status = _reads(status.status)
    list = _reads(listing.list_records)
    show = _shows(_reads(listing.show), always=True)
    log = _reads(listing.log)
    peek = _shows(_reads(next_work.peek))
    candidates = _reads(next_work.candidates)
    inbox = _reads(project_state.inbox)
    outlook = _reads(project_state.outlook)

    add = _writes(adding.add)
    edit = _shows(_writes(editing.edit))
    comment = _writes(editing.comment)
    delete = _writes(editing.delete)
    claim = _shows(_writes(claims.claim))
    release = _writes(claims.release)
    renew = _writes(claims.renew)
    done = _writes(finishing.done)
    review = _writes(finishing.review)
    reopen = _writes(finishing.reopen)
    require_merge = _writes(claims.require_merge)
    report_merge = _writes(finishing.report_merge)

    ask = _writes(questions.ask)
    ask_help = _writes(questions.ask_help)
    answer = _writes(questions.answer)
    broadcast = _writes(questions.broadcast)
    handover = _writes(memory.handover)
    remember = _writes(memory.remember)
    ticket = _writes(tickets.ticket)
    promote = _writes(tickets.promote)
    approve = _writes(approvals.approve)
    reject = _writes(approvals.reject)
    approvals = _reads(approvals.approvals)

    start = _writes(missions.start)
    pause_mission = _writes(missions.pause_mission)
    resume_mission = _writes(missions.resume_mission)
    cancel_mission = _writes(missions.cancel_mission)

    register = _writes(agents.register)
    team = _writes(agents.team)
    pause = _writes(agents.pause)
    resume = _writes(agents.resume)
    agents = _reads(agents.agents)

    _next = _shows(_writes(next_work.next_work))
    _glance = _reads(next_work.peek)

    def next(
        self,
        *,
        peek: bool = False,
        wait: float = 0,
        lease: int | None = None,
        reserve: bool = False,
        skip: Collection[str] = (),
    ) -> Outcome:
        """Pick the most useful piece of work and take it, in one step; with `peek`, only say which.

        With `wait`, return as soon as there is work, or after so many seconds. Without work the outcome
        has no record, and its `state` and `summary` say why.
        """
        watcher, deadline = self.watch(), time.monotonic() + wait
        attempt = partial(self._next_now, peek=peek, lease=lease, reserve=reserve, skip=skip, look_first=wait > 0)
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
    ) -> Outcome:
        """Like `next`, for asyncio. It holds no thread while it waits, and the wait can be cancelled."""
        from anyio import to_thread

        watcher, deadline = self.watch(), time.monotonic() + wait
        attempt = partial(self._next_now, peek=peek, lease=lease, reserve=reserve, skip=skip, look_first=wait > 0)
        while not (found := await to_thread.run_sync(attempt)).record and (left := deadline - time.monotonic()) > 0:
            await watcher.wait_async(min(left, RECHECK_SECONDS))
        return found

    def _next_now(
        self, *, peek: bool, lease: int | None, reserve: bool, skip: Collection[str], look_first: bool
    ) -> Outcome:
        """One round of `next`. Those who wait `look_first`, and so take the lock only when there is work."""
        if peek:
            return self.peek(skip=skip)
        if look_first and (found := self._glance(skip=skip)).record is None:
            return found
        return self._next(lease=lease, reserve=reserve, skip=skip)

    def search(self, words: str, *, kind: str | None = None) -> listing.Listing:
        """Records of every kind, archived ones too, the best match first."""
        return self.list(query=words or " ", kind=kind)

    def plan(self, file: str | os.PathLike[str] | None = None, *, dry_run: bool = False) -> "Planned":
        """Make or update the plan of a requirements document: PROJECT_REQUIREMENTS.md, unless `file` names one."""
        from collab.importers.requirements.documents import plan_from_document

        return plan_from_document(self, file, dry_run=dry_run)

    def report(self, *, since: str | datetime = "7d", until: str | datetime | None = None) -> str:
        """What was finished in a period, and where the project stands, as Markdown."""
        from collab.render.report import report, report_markdown

        return report_markdown(self.query(lambda ctx: report(ctx, since=since, until=until)))

    def archive(
        self, *, before: str | datetime | None = None, statuses: Sequence[str] = (), dry_run: bool = False
    ) -> Outcome:
        """Move finished records to the archive: all, or those last changed `before` a date or a span such as 30d."""
        from collab.api.archive import archive

        return archive(self, before=before, statuses=statuses, dry_run=dry_run)

    def redact(self, text: str, *, dry_run: bool = False) -> "Redaction":
        """Take a text out of the ledger, the archive, local state and the logs, for good. Only a person can.

        The result names the commits that still hold it.
        """
        from collab.api.redaction import redact

        return redact(self, text, dry_run=dry_run)

    def import_(
        self, source: "str | os.PathLike[str] | Source", *, dry_run: bool = False, progress: "Progress | None" = None
    ) -> "ImportReport":
        """Add the work that another tool's file or folder holds. All or nothing; a second run adds only what is new."""
        from collab.importers.importing import import_into

        return import_into(self, source, dry_run=dry_run, progress=progress)

    def export(self, format: str = "json") -> str:
        """The whole ledger as JSON, or its tasks as CSV."""
        from collab.importers.exporting import export

        return self.query(lambda ctx: export(ctx, format))

    def validate(self) -> _Problems:
        """Every problem, by line. It never writes, and works on a ledger too damaged for anything else."""
        from collab.operations.checks.validation import problems

        return problems(self.store.look())

    def refusals(
        self,
        *,
        id: str | None = None,
        agent: str | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
    ) -> _Refusals:
        """The calls that were refused in this clone, oldest first."""
        ledger, name = self.ledger(), check_name(agent) if agent else None
        start, end = (listing.read_moment(moment, self.clock()) for moment in (since, until))
        return [
            each
            for each in read_refusals(self.location)
            if name in (None, each.by)
            and (not id or ledger.key(id) == ledger.key(each.id))
            and (start or each.at) <= each.at <= (end or each.at)
        ]
