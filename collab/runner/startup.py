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
from collab.runner.branches import Branches
from collab.runner.crew import Worker
from collab.runner.jobs import Site
from collab.runner.options import AgentSpec, Options, team
from collab.runner.prerequisites import Prerequisites
from collab.runner.run_log import home
from collab.runner.runs import launch_for


def survey(project: Project, options: Options) -> tuple[list[AgentSpec], Branches | None]:
    """Who would be started, and in which repository. Raises if the run could not work. Changes nothing."""
    path = project.path
    members = team(options, project.session.query(lambda ctx: ctx.ledger), path)
    if any(member.client == "gemini" for member in members) and not Connection(clients()["gemini"], path).entry():
        raise Refused("not-connected", "Gemini CLI finds Collab only through its settings", "run `collab setup gemini`")
    repository = Branches.around(path)
    if repository is None and (options.check or options.prepare):
        hint = "run `git init` and commit, or leave those options out"
        raise Refused("no-repository", "--check and --prepare work on worktrees, and this is no git repository", hint)
    return members, repository


class Start(NamedTuple):
    """What an agent would be started for. Without work it has no `record`."""

    agent: str
    command: str
    record: Record | None
    work: str
    branch: str | None


def preview(project: Project, options: Options) -> tuple[list[Start], list[Record]]:
    """What a run would start at once, and what it would merge."""
    project = project.acting_as(operations.SUPERVISOR)
    members, repository = survey(project, options)
    workers = [Worker(project, member) for member in members]
    places = 0 if project.ledger().settings.paused else min(options.parallel or len(workers), options.max_iterations)
    starts: list[Start] = []
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(project.path, repository, options, Path(scratch), Path(scratch))

        def command(member: AgentSpec, work: str) -> str:
            if not member.client:
                return member.command
            launch = launch_for(site, member, work, isolated=repository is not None, scratch=site.logs)
            words = [*(f"{name}={value}" for name, value in launch.environment.items()), *launch.words]
            return shlex.join(words).replace(scratch, "LOGS")

        lacking_code = Prerequisites(repository, home(project.location)).waiting(project.ledger())
        waiting = list(workers)
        while waiting and len(starts) < places:
            worker = waiting.pop(0)
            skip = [*lacking_code, *(each.record.key for each in starts if each.record)]
            if (found := worker.offer(skip)) and found.record:
                branch = repository.branch(found.record.id) if repository else None
                starts.append(Start(worker.name, command(worker.member, found.work), found.record, found.work, branch))
                if options.parallel:
                    waiting.append(worker)
        idle = [worker for worker in workers if all(start.agent != worker.name for start in starts)]
        starts += [Start(worker.name, command(worker.member, "build"), None, "", None) for worker in idle]
    return starts, list(project.session.query(operations.to_merge)) if repository and places else []
