"""What is checked before anything starts, and the dry run."""

import shlex
import tempfile
from pathlib import Path
from typing import NamedTuple

from collab.clients.connection import Connection
from collab.clients.presets import clients
from collab.errors import Refused
from collab.format.record import Record
from collab.project import Project
from collab.runner import operations
from collab.runner.agent_run import launch_for
from collab.runner.branches import Branches
from collab.runner.jobs import JobContext
from collab.runner.options import AgentSpec, RunSettings, team
from collab.runner.prerequisites import Prerequisites
from collab.runner.run_log import home
from collab.runner.workers import Worker


def check_run(project: Project, options: RunSettings) -> tuple[list[AgentSpec], Branches | None]:
    """Return the agents to start and the repository, or raise if the run could not work. It changes nothing."""
    path = project.path
    specs = team(options, project.session.query(lambda ctx: ctx.ledger), path)
    if any(spec.client == "gemini" for spec in specs) and not Connection(clients()["gemini"], path).entry():
        raise Refused("not-connected", "Gemini CLI finds Collab only through its settings", "run `collab setup gemini`")
    repository = Branches.for_ledger(path)
    if repository is None and (options.check or options.prepare):
        hint = "run `git init` and commit, or leave those options out"
        raise Refused(
            "no-repository", "--check and --prepare work on worktrees, and this is not a git repository", hint
        )
    return specs, repository


class Start(NamedTuple):
    """What an agent would be started for. Without work it has no `record`."""

    agent: str
    command: str
    record: Record | None
    work: str
    branch: str | None


def preview(project: Project, options: RunSettings) -> tuple[list[Start], list[Record]]:
    """What a run would start at once, and what it would merge."""
    project = project.acting_as(operations.SUPERVISOR)
    specs, repository = check_run(project, options)
    workers = [Worker(project, spec) for spec in specs]
    max_starts = (
        0 if project.ledger().settings.paused else min(options.parallel or len(workers), options.max_iterations)
    )
    starts: list[Start] = []
    with tempfile.TemporaryDirectory() as scratch:
        context = JobContext(project.path, repository, options, Path(scratch), Path(scratch))

        def command(spec: AgentSpec, work: str) -> str:
            if not spec.client:
                return spec.command
            launch = launch_for(context, spec, work, isolated=repository is not None, scratch=context.logs)
            words = [*(f"{name}={value}" for name, value in launch.environment.items()), *launch.words]
            return shlex.join(words).replace(scratch, "LOGS")

        lacking_code = Prerequisites(repository, home(project.location)).waiting(project.ledger())
        waiting = list(workers)
        while waiting and len(starts) < max_starts:
            worker = waiting.pop(0)
            skip = [*lacking_code, *(each.record.key for each in starts if each.record)]
            if (found := worker.offer(skip)) and found.record:
                branch = repository.branch(found.record.id) if repository else None
                starts.append(Start(worker.name, command(worker.spec, found.work), found.record, found.work, branch))
                if options.parallel:
                    waiting.append(worker)
        idle = [worker for worker in workers if all(start.agent != worker.name for start in starts)]
        starts += [Start(worker.name, command(worker.spec, "build"), None, "", None) for worker in idle]
    return starts, list(project.session.query(operations.to_merge)) if repository and max_starts else []
