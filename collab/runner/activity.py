"""Who is doing what at this moment."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from collab.format.record import Record
from collab.runner.crew import Worker
from collab.runner.jobs import Job
from collab.runner.merging import Merging
from collab.runner.runs import Run


class Activity(NamedTuple):
    """What an agent is doing. Its `cost` and `tokens` are those of all its runs so far."""

    agent: str
    doing: str
    record: Record | None = None
    seconds: float | None = None
    cost: float | None = None
    tokens: int | None = None


def activities(workers: Sequence[Worker], jobs: Sequence[Job]) -> list[Activity]:
    """One for each run and merge, and one for each agent that has no run."""
    now, found = time.time(), []
    for worker in workers:
        runs = [job for job in jobs if isinstance(job, Run) and job.agent == worker.name]
        costs = [each for each in (worker.cost, *(run.output.cost for run in runs)) if each is not None]
        spent = sum(costs) if costs else None, worker.tokens + sum(run.output.tokens or 0 for run in runs)
        found += [Activity(worker.name, run.work, run.record, now - run.began, *spent) for run in runs]
        if not runs:
            doing = "out" if worker.out else "resting" if worker.resting else "idle"
            found.append(
                Activity(worker.name, doing, None, worker.rests_until - now if worker.resting else None, *spent)
            )
    return found + [Activity("", "merge", job.record, now - job.began) for job in jobs if isinstance(job, Merging)]
