"""The state of each agent in a run: whether it can be started now, is backing off, or is disabled."""

import time
from collections.abc import Collection
from typing import NamedTuple

from collab.clients.output import ClientOutput
from collab.clients.refusals import ProviderRefusal
from collab.project import Project
from collab.rules.context import Outcome
from collab.rules.roles import Caller
from collab.runner import operations
from collab.runner.agent_run import Run
from collab.runner.options import AgentSpec
from collab.store.local.name_locks import NameLocks, server_exit

_WAITS = {"rate limit": (1, 60), "outage": (1, 60), "quota": (20, 240)}
"""The first and the longest wait, in multiples of --backoff: 15 s to 15 min, and for a quota 5 min to an hour."""
_MAX_FAILED_TASKS = 3


class Excuse(NamedTuple):
    """Why a failed run does not count against its task. Both fields are empty if it does count."""

    reason: str = ""
    """This goes into the ledger, so it never quotes a program's output."""
    disables_agent: str = ""
    """Why the agent must not be started again, if so."""


class Worker:
    """One agent of a run.

    With `name_locks` it locks its name as a server does, so a client that connects later gets another name.
    """

    def __init__(self, project: Project, spec: AgentSpec, name_locks: NameLocks | None = None) -> None:
        last_exit = server_exit(project.location, spec.name)
        self.spec = spec
        self.abandoned = set(last_exit.claims if last_exit else ())
        """Claims of this name that nobody works on, such as those of a server that has died."""
        self.project = (
            project.with_session(project.session.with_name_lock(name_locks, Caller(spec.name, proxy=True)))
            if name_locks
            else project.acting_as(Caller(spec.name, passive=True))
        )
        self.name = self.project.caller.name
        self.last_start = 0
        self.retry_at = 0.0
        self.cost: float | None = None
        self.tokens = 0
        self.disabled_reason = ""
        """Why the agent is no longer started. It is empty while the agent is usable."""
        self._refusals = 0
        self._failed_tasks: set[str] = set()
        self._prepare_failures = 0
        """How many times in a row --prepare has failed for this agent."""
        self.has_succeeded = False
        """True once a run has succeeded, which shows that the agent's command works."""

    def offer(self, skip: Collection[str]) -> Outcome | None:
        """Find the agent's next piece of work, without claiming it or renewing any lease."""
        looking = self.project.acting_as(Caller(self.name, passive=True))
        return looking.session.query(lambda ctx: operations.offer(ctx, skip, self.abandoned))

    @property
    def is_backing_off(self) -> bool:
        return time.time() < self.retry_at

    def back_off(self, refusal: ProviderRefusal, backoff: float) -> float:
        """Wait as long as the provider says, or else twice as long as last time. Returns the wait in seconds."""
        if not self.is_backing_off:  # Runs that were under way together meet the same limit.
            self._refusals = min(self._refusals + 1, 20)
        first, longest = _WAITS[refusal.cause]
        seconds = backoff * min(first * 2.0 ** (self._refusals - 1), longest)
        if refusal.seconds is not None:
            # A provider that keeps saying "in a second" must not use up the run's iterations.
            seconds = refusal.seconds if self._refusals <= 2 else max(refusal.seconds, seconds)
        self.retry_at = max(self.retry_at, time.time() + seconds)
        return seconds

    def excuse(self, run: Run) -> Excuse:
        """Decide whether something other than the task made a run fail."""
        if run.stopped:
            return Excuse(run.stopped)
        refusal, last_line = run.refusal, run.output.last_line()
        self._prepare_failures = self._prepare_failures + 1 if run.prepare_failure else 0
        if run.prepare_failure:
            if run.cannot_start or self._prepare_failures >= run.context.options.attempts:
                return Excuse(run.prepare_failure, f"{run.prepare_failure} ({last_line})")
            return Excuse(run.prepare_failure)
        if run.cannot_start and not self.has_succeeded:
            where = "; agents start in a worktree, which has only committed files" if run.context.repository else ""
            return Excuse("its agent could not be started", f"it cannot be started ({last_line}){where}")
        if refusal and refusal.cause == "login":
            return Excuse("its agent is not logged in", f"it cannot log in ({refusal.message})")
        return Excuse(refusal.cause if refusal else "")

    def add_usage(self, output: ClientOutput) -> None:
        self.tokens += output.tokens or 0
        if output.cost is not None:
            self.cost = (self.cost or 0) + output.cost

    def succeeded(self) -> None:
        self._refusals, self.has_succeeded = 0, True

    def failed(self, key: str, how: str) -> None:
        """Count a failure. An agent that fails several tasks and has never succeeded is itself at fault."""
        self._refusals = 0
        if not self.has_succeeded:
            self._failed_tasks.add(key)
            if len(self._failed_tasks) >= _MAX_FAILED_TASKS:
                self.disabled_reason = f"it has failed on {len(self._failed_tasks)} tasks and succeeded on none ({how})"
