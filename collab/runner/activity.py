"""What each agent of a run is doing at this moment, for the live display."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from collab.format.record import Record
from collab.runner.agent_run import Run
from collab.runner.jobs import Job
from collab.runner.merging import Merging
from collab.runner.workers import Worker


class Activity(NamedTuple):
    """What an agent is doing. Its `cost` and `tokens` are those of all its runs so far."""

    agent: str
    doing: str
    record: Record | None = None
    seconds: float | None = None
    cost: float | None = None
    tokens: int | None = None


def activities(workers: Sequence[Worker], jobs: Sequence[Job]) -> list[Activity]:
    """List an activity for each run, each merge, and each agent that has no run."""
    now, found = time.time(), []
    for worker in workers:
        runs = [job for job in jobs if isinstance(job, Run) and job.agent == worker.name]
        costs = [each for each in (worker.cost, *(run.output.cost for run in runs)) if each is not None]
        cost = sum(costs) if costs else None
        tokens = worker.tokens + sum(run.output.tokens or 0 for run in runs)
        found += [Activity(worker.name, run.work, run.record, now - run.began, cost, tokens) for run in runs]
        if not runs:
            seconds_to_wait = worker.retry_at - now if worker.is_backing_off else None
            found.append(Activity(worker.name, _why_not_running(worker), None, seconds_to_wait, cost, tokens))
    return found + [Activity("", "merge", job.record, now - job.began) for job in jobs if isinstance(job, Merging)]


def _why_not_running(worker: Worker) -> str:
    if worker.disabled_reason:
        return "out"
    return "resting" if worker.is_backing_off else "idle"
