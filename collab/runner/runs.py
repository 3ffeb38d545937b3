"""One start of an agent: its worktree, its prompt and its process."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from collab.clients import headless
from collab.clients.refusals import ProviderRefusal
from collab.errors import CollabError
from collab.format.events import Completed, Expired, Merged, Released, Submitted, Waiting
from collab.format.kinds import Task
from collab.format.record import Record
from collab.model.run_failures import held_code
from collab.project import Project
from collab.rules.roles import Caller
from collab.runner import prompts
from collab.runner.branches import commit_subject
from collab.runner.jobs import Job, Site, how_it_failed
from collab.runner.options import AgentSpec
from collab.runner.worktree import Worktree


class Run(Job):
    """One start of an agent, for one piece of work. `record` is that work as it was taken."""

    def __init__(self, site: Site, record: Record, number: int, member: AgentSpec, agent: str, work: str) -> None:
        super().__init__(site, record, f"{number:03}-{record.id}-{agent[1:]}", agent)
        self.member, self.work = member, work
        self.briefing = ""
        self.refusal: ProviderRefusal | None = None
        self.unready = ""
        """How --prepare failed, where the task's own changes cannot be the cause."""
        self.overdue: float | None = None
        """When to end an agent that has reported, but lingers."""

    def _work(self) -> None:
        repository, record = self.site.repository, self.record
        begun = repository is not None and repository.has_branch(record.id)
        judging = self.work in ("review", "test")
        if repository and judging and getattr(record, "merge_into", None):
            repository.require_branch(record.id)
        # Work that was done outside a run is judged where it lies.
        if repository is None or (judging and not begun):
            self._start_agent(self.briefing, None)
            return
        if worktree := repository.existing(record.id):
            worktree.save("collab", f"{record.id}: changes made between runs")
        worktree = worktree or repository.create(record.id)
        try:
            conflicts = worktree.catch_up() if begun and not judging and not _was_held(record) else []
            if self.site.options.prepare:
                worktree.prepare(lambda: self._prepare(worktree))
            changed = worktree.changed() if begun else []
            place = prompts.whereabouts(self.work, worktree.branch, changed, conflicts, self.site.options.check)
            if self.work == "build" and not changed and _was_worked_on(record):
                place += f"\n{prompts.BEGIN_AGAIN}"
            if self.unready and changed:  # Only an agent can mend what the branch has broken.
                place += f"\nThis folder could not be readied, as {self.unready}:\n{self.output.tail()}"
                self.unready = ""
            if self.work == "review":
                worktree.begin_review()
            if not self.unready:
                self._start_agent(f"{self.briefing}\n\n{place}", worktree)
        finally:
            worktree.save(self.agent[1:], commit_subject(record))
        if not isinstance(record, Task) and repository.remove_worktree(record.id):
            repository.remove_branch(record.id)

    def _prepare(self, worktree: Worktree) -> bool:
        self.unready = self._step("--prepare", self.site.options.prepare, worktree.folder)
        return not self.unready

    def _mark_briefing_read(self) -> None:
        """What the prompt shows counts as read by the agent. If this fails, the agent is merely shown it again."""
        with suppress(CollabError):
            project = Project(self.site.ledger, Caller(self.agent))
            project.ledger()  # For the answers that the prompt quotes, which are other records.
            project.mark_read(self.record, self.briefing)

    def _start_agent(self, prompt: str, worktree: Worktree | None) -> None:
        site, member = self.site, self.member
        command: str | list[str] = member.command
        variables = {
            "COLLAB_AGENT": self.agent,
            "COLLAB_TASK": self.record.id,
            "COLLAB_FILE": str(site.ledger),
            "COLLAB_WORK": self.work,
        }
        if member.client:
            launch = launch_for(
                site, member, self.work, isolated=worktree is not None, scratch=self.log.with_suffix(".d")
            )
            allowed = site.options.allowed_commands()
            if not launch.sandboxed and headless.ANY_COMMAND not in allowed:
                prompt += f"\n{prompts.permissions(allowed)}"
            command, variables, prompt = launch.words, variables | launch.environment, launch.quote(prompt)
            if worktree and launch.needs_file:
                worktree.lend(launch.needs_file, site.ledger.parent / launch.needs_file)
        stdin = self.log.with_suffix(".prompt")
        stdin.write_text(f"{prompt}\n", encoding="utf-8", errors="replace")
        self._mark_briefing_read()
        self.output.begin(self.agent)
        end = self._execute(command, worktree.folder if worktree else site.ledger.parent, variables, stdin)
        how = how_it_failed(end)
        self.failure = how and f"it {how}"
        exit_code = end if isinstance(end, int) else None
        self.refusal = self.output.refusal(
            prompt, datetime.now(), known_client=bool(member.client), exit_code=exit_code
        )


def _was_held(record: Record) -> bool:
    """Whether a comment held its merge. Its branch then stays as it was reviewed, unless the author changes it."""
    return bool(held_code(record))


def _was_worked_on(record: Record) -> bool:
    """Whether somebody has worked on the task since it was last merged."""
    last = record.last(Submitted, Released, Expired, Waiting, Merged, Completed)
    return last is not None and not isinstance(last, (Merged, Completed))


def launch_for(site: Site, member: AgentSpec, work: str, *, isolated: bool, scratch: Path) -> headless.Launch:
    """A client's command line for this kind of work."""
    assert member.client
    edits = work == "build" or (work == "test" and isolated)
    request = headless.LaunchOptions(site.options.allowed_commands(), site.ledger.parent, scratch, edits, isolated)
    launch = headless.launch(member.client, request)
    return launch._replace(words=[*launch.words, *member.more])
