"""Clearing up what an earlier supervisor left: its processes, its claims, and work that came back to its agents."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from collab.clients import processes
from collab.errors import Unavailable
from collab.format.kinds import Task
from collab.format.record import Record
from collab.model import indexes
from collab.project import Project
from collab.rules.context import Context
from collab.rules.roles import Caller, actor_named
from collab.runner import operations, run_log
from collab.runner.jobs import JobContext, Marker
from collab.runner.workers import Worker
from collab.store.local.name_locks import server_processes
from collab.store.location import Location

_WAIT_SECONDS = 60
"""How long returned work waits for an agent that is backing off, before another agent may take it."""


def markers(location: Location) -> Path:
    return run_log.home(location) / "active"


def recover(project: Project, context: JobContext) -> list[str]:
    """End the processes that a killed supervisor left, and save and release their work. Returns notes for the user."""
    context.markers.mkdir(exist_ok=True)
    found = {}
    for path in sorted(context.markers.glob("*.json")):
        try:
            found[path] = Marker.read(path)
        except ValueError:  # A power failure cut the file short, so its process is gone too.
            path.unlink()
    ended = {path for path, marker in found.items() if marker.process and processes.end_orphan(marker.process)}
    notes = []
    for path, (task, agent, _) in found.items():
        if agent:
            if worktree := context.repository and context.repository.existing(task):
                with suppress(Unavailable):  # The task's next run tries again, and reports it.
                    worktree.save(agent[1:], f"{task}: work of a run that was cut short")
            _postpone(project, agent, task, "its supervisor was killed")
            notes.append(f"An earlier run left {agent} on {task}" + ("; it is ended now." if path in ended else "."))
        path.unlink()
    return notes


def _postpone(project: Project, agent: str, task: str, why: str) -> None:
    acting = project.acting_as(Caller(agent, passive=True))
    acting.session.transact(lambda ctx: operations.postpone(ctx, ctx.ledger.key(task), why), "release", task)


def free_returned(project: Project, workers: Sequence[Worker], busy: Collection[str]) -> None:
    """Release the tasks that came back to an agent which will not be started soon, so that another can."""
    for record in project.session.query(partial(_stranded, workers=workers, busy=busy)):
        ours = any(worker.name == record.holder for worker in workers)
        if record.holder and (ours or record.holder not in server_processes(project.location)):
            _postpone(project, record.holder, record.id, f"{record.holder} is not being started")


def _stranded(ctx: Context, workers: Sequence[Worker], busy: Collection[str]) -> list[Record]:
    """The tasks that were returned to an agent which will not be started soon."""
    able = {
        worker.name
        for worker in workers
        if not worker.disabled_reason and worker.retry_at < time.time() + _WAIT_SECONDS
    }
    names = {name for worker in workers for name in (worker.name, worker.spec.name)}
    found: list[Record] = []
    for task in indexes.held_by(ctx.ledger):
        if isinstance(task, Task) and task.holder and task.holder not in able and task.key not in busy:
            actor = actor_named(ctx.ledger, task.holder)
            began_here = task.merge_into or {actor.name, actor.base} & names
            if began_here and not actor.is_person and task.is_in_progress and operations.is_untouched(task):
                found.append(task)
    return found
