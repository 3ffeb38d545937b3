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
from collab.runner.jobs import Job, JobContext, how_it_failed
from collab.runner.options import AgentSpec
from collab.runner.worktree import Worktree


class Run(Job):
    """One start of an agent, for one piece of work. `record` is that work as it was taken."""

    def __init__(
        self, context: JobContext, record: Record, number: int, spec: AgentSpec, agent: str, work: str
    ) -> None:
        super().__init__(context, record, f"{number:03}-{record.id}-{agent[1:]}", agent)
        self.spec, self.work = spec, work
        self.briefing = ""
        self.refusal: ProviderRefusal | None = None
        self.prepare_failure = ""
        """How --prepare failed, where the task's own changes cannot be the cause."""
        self.stop_at: float | None = None
        """The time at which to end an agent that has reported but is still running."""

    def _work(self) -> None:
        repository, record = self.context.repository, self.record
        begun = repository is not None and repository.has_branch(record.id)
        judging = self.work in ("review", "test")
        if repository and judging and getattr(record, "merge_into", None):
            repository.require_branch(record.id)
        # Work that was done outside a run has no branch, so it is reviewed in the project's folder.
        if repository is None or (judging and not begun):
            self._start_agent(self.briefing, None)
            return
        if worktree := repository.existing(record.id):
            worktree.save("collab", f"{record.id}: changes made between runs")
        worktree = worktree or repository.create(record.id)
        try:
            conflicts = worktree.catch_up() if begun and not judging and not _merge_was_delayed(record) else []
            if self.context.options.prepare:
                worktree.prepare(lambda: self._prepare(worktree))
            changed = worktree.changed() if begun else []
            about_folder = prompts.describe_worktree(
                self.work, worktree.branch, changed, conflicts, self.context.options.check
            )
            if self.work == "build" and not changed and _was_worked_on(record):
                about_folder += f"\n{prompts.BEGIN_AGAIN}"
            if self.prepare_failure and changed:  # Only an agent can fix what the branch has broken.
                about_folder += f"\nThis folder could not be prepared, as {self.prepare_failure}:\n{self.output.tail()}"
                self.prepare_failure = ""
            if self.work == "review":
                worktree.begin_review()
            if not self.prepare_failure:
                self._start_agent(f"{self.briefing}\n\n{about_folder}", worktree)
        finally:
            worktree.save(self.agent[1:], commit_subject(record))
        if not isinstance(record, Task) and repository.remove_worktree(record.id):
            repository.remove_branch(record.id)

    def _prepare(self, worktree: Worktree) -> bool:
        self.prepare_failure = self._step("--prepare", self.context.options.prepare, worktree.folder)
        return not self.prepare_failure

    def _mark_briefing_read(self) -> None:
        """Mark what the prompt shows as read by the agent. If this fails, the agent is only shown it again."""
        with suppress(CollabError):
            project = Project(self.context.ledger, Caller(self.agent))
            project.ledger()  # For the answers that the prompt quotes, which are other records.
            project.mark_read(self.record, self.briefing)

    def _start_agent(self, prompt: str, worktree: Worktree | None) -> None:
        context, spec = self.context, self.spec
        command: str | list[str] = spec.command
        variables = {
            "COLLAB_AGENT": self.agent,
            "COLLAB_TASK": self.record.id,
            "COLLAB_FILE": str(context.ledger),
            "COLLAB_WORK": self.work,
        }
        if spec.client:
            launch = launch_for(
                context, spec, self.work, isolated=worktree is not None, scratch=self.log.with_suffix(".d")
            )
            allowed = context.options.allowed_commands()
            if not launch.sandboxed and headless.ANY_COMMAND not in allowed:
                prompt += f"\n{prompts.permissions(allowed)}"
            command, variables, prompt = launch.words, variables | launch.environment, launch.quote(prompt)
            if worktree and launch.needs_file:
                worktree.lend(launch.needs_file, context.ledger.parent / launch.needs_file)
        stdin = self.log.with_suffix(".prompt")
        stdin.write_text(f"{prompt}\n", encoding="utf-8", errors="replace")
        self._mark_briefing_read()
        self.output.begin(self.agent)
        end = self._execute(command, worktree.folder if worktree else context.ledger.parent, variables, stdin)
        how = how_it_failed(end)
        self.failure = how and f"it {how}"
        exit_code = end if isinstance(end, int) else None
        self.refusal = self.output.refusal(prompt, datetime.now(), known_client=bool(spec.client), exit_code=exit_code)


def _merge_was_delayed(record: Record) -> bool:
    """Whether a comment delayed the record's merge. Its branch then stays as reviewed, unless the author edits it."""
    return bool(held_code(record))


def _was_worked_on(record: Record) -> bool:
    """Whether somebody has worked on the task since it was last merged."""
    last = record.last(Submitted, Released, Expired, Waiting, Merged, Completed)
    return last is not None and not isinstance(last, (Merged, Completed))


def launch_for(context: JobContext, spec: AgentSpec, work: str, *, isolated: bool, scratch: Path) -> headless.Launch:
    """Build a client's command line for this kind of work."""
    assert spec.client
    edits = work == "build" or (work == "test" and isolated)
    request = headless.LaunchOptions(
        context.options.allowed_commands(), context.ledger.parent, scratch, edits, isolated
    )
    launch = headless.launch(spec.client, request)
    return launch._replace(words=[*launch.words, *spec.extra_arguments])
