"""The agents of one supervisor: who may be started now, who rests, and who is out."""

import time
from collections.abc import Collection

from collab.clients.output import ClientOutput
from collab.clients.refusals import ProviderRefusal
from collab.project import Project
from collab.rules.context import Outcome
from collab.rules.roles import Caller
from collab.runner import operations
from collab.runner.options import AgentSpec
from collab.runner.runs import Run
from collab.store.local.name_locks import NameLocks, server_exit

_WAITS = {"rate limit": (1, 60), "outage": (1, 60), "quota": (20, 240)}
"""The first and the longest, in multiples of --backoff: 15 s to 15 min, and for a quota 5 min to an hour."""
_HOPELESS_TASKS = 3


class Worker:
    """With `seats`, it holds its name as a server does, so a window that opens later is another worker."""

    def __init__(self, project: Project, member: AgentSpec, seats: NameLocks | None = None) -> None:
        left = server_exit(project.location, member.name)
        self.member = member
        self.abandoned = set(left.claims if left else ())
        """Claims of this name that nobody works on, such as those of a server that has died."""
        self.project = (
            project.with_session(project.session.seated(seats, Caller(member.name, proxy=True)))
            if seats
            else project.acting_as(Caller(member.name, passive=True))
        )
        self.name = self.project.caller.name
        self.last_start = 0
        self.rests_until = 0.0
        self.cost: float | None = None
        self.tokens = 0
        self.out = ""
        """Why it is not started any more."""
        self._refusals = 0
        self._failed: set[str] = set()
        self._unready = 0
        """How often in a row --prepare has failed for it."""
        self.proven = False
        """It has succeeded once, so its command works."""

    def offer(self, skip: Collection[str]) -> Outcome | None:
        """Its next piece of work. Looking renews nothing."""
        looking = self.project.acting_as(Caller(self.name, passive=True))
        return looking.session.query(lambda ctx: operations.offer(ctx, skip, self.abandoned))

    @property
    def resting(self) -> bool:
        return time.time() < self.rests_until

    def rest(self, refusal: ProviderRefusal, backoff: float) -> float:
        """Back off for as long as the provider says, else twice as long as the last time. Returns the seconds."""
        if not self.resting:  # Runs that were under way together meet the same limit.
            self._refusals = min(self._refusals + 1, 20)
        first, longest = _WAITS[refusal.cause]
        seconds = backoff * min(first * 2.0 ** (self._refusals - 1), longest)
        if refusal.seconds is not None:
            # A provider that keeps saying "in a second" must not use up the run's iterations.
            seconds = refusal.seconds if self._refusals <= 2 else max(refusal.seconds, seconds)
        self.rests_until = max(self.rests_until, time.time() + seconds)
        return seconds

    def excuse(self, run: Run) -> tuple[str, str]:
        """Why a run that failed is not its task's fault, and why this agent is of no more use. Either may be empty.

        The first goes into the ledger, and so quotes no program.
        """
        refusal, said = run.refusal, run.output.last_line()
        if run.stopped:
            return run.stopped, ""
        self._unready = self._unready + 1 if run.unready else 0
        if run.unready:
            why = f"{run.unready} ({said})"
            return run.unready, why if run.cannot_start or self._unready >= run.site.options.attempts else ""
        if run.cannot_start and not self.proven:
            where = "; agents start in a worktree, which has only committed files" if run.site.repository else ""
            return "its agent could not be started", f"it cannot be started ({said}){where}"
        if refusal and refusal.cause == "login":
            return "its agent is not logged in", f"it cannot log in ({refusal.message})"
        return refusal.cause if refusal else "", ""

    def charge(self, output: ClientOutput) -> None:
        self.tokens += output.tokens or 0
        if output.cost is not None:
            self.cost = (self.cost or 0) + output.cost

    def succeeded(self) -> None:
        self._refusals, self.proven = 0, True

    def failed(self, key: str, how: str) -> None:
        """An agent that has never succeeded, on several tasks, is at fault itself, and would block them all."""
        self._refusals = 0
        if not self.proven:
            self._failed.add(key)
            if len(self._failed) >= _HOPELESS_TASKS:
                self.out = f"it has failed on {len(self._failed)} tasks and succeeded on none ({how})"
