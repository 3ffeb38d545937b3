"""Working together: questions, memory, approvals, and the agents themselves."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from collab.api.methods.base import ProjectBase
from collab.errors import NotFound
from collab.format.kinds import Memory, Question, Task
from collab.operations.team import approvals
from collab.rules.arguments import merge_arguments, without_none
from collab.rules.context import Outcome
from collab.rules.roles import actor_named, check_name

if TYPE_CHECKING:
    from collab.operations.team.agents import Member


class Team(ProjectBase):
    """The team."""

    def ask(
        self, text: str, *, task: str | None = None, to: str | None = None, blocking: bool = False
    ) -> Outcome[Question]:
        """Ask an agent, a role, or whoever answers. A `blocking` question parks the task and frees the asker.

        The task, which is the one that the asker holds unless named, returns to the asker with the answer.
        """
        from collab.operations.team import questions

        return self._write("ask", lambda ctx: questions.ask(ctx, text, task=task, to=to, blocking=blocking))

    def ask_help(
        self,
        text: str,
        *,
        task: str | None = None,
        capability: str | None = None,
        to: str | None = None,
        priority: str | int | None = None,
    ) -> Outcome[Task]:
        """Make a subtask for a capability, an agent or a role. The task waits for it, and then returns to the asker."""
        from collab.operations.team import questions

        return self._write(
            "ask_help",
            lambda ctx: questions.ask_help(ctx, text, task=task, capability=capability, to=to, priority=priority),
        )

    def answer(self, id: str | None, text: str) -> Outcome[Question]:
        """Answer a question; with no `id`, the one that the caller holds.

        The asker hears of it in its next reply, and gets back a task that was parked.
        """
        from collab.operations.team import questions

        return self._write("answer", lambda ctx: questions.answer(ctx, id, text), id=id)

    def broadcast(self, text: str) -> Outcome[None]:
        """Tell everyone something, once each, in their next reply."""
        from collab.operations.team import questions

        return self._write("broadcast", lambda ctx: questions.broadcast(ctx, text))

    def handover(self, summary: str, *, next_steps: str = "", to: str | None = None) -> Outcome[Memory]:
        """Leave a handover that belongs to no task. `next` gives it once: to `to`, else to the next who asks."""
        from collab.operations.team import memory

        return self._write("handover", lambda ctx: memory.handover(ctx, summary, next_steps=next_steps, to=to))

    def remember(
        self, text: str, *, kind: str | None = None, key: str | None = None, tags: Sequence[str] = ()
    ) -> Outcome[Memory]:
        """Keep a note, fact, decision or context. A repeat is stored once; a `key` has one current version.

        The earlier versions of a key stay in its record's history.
        """
        from collab.operations.team import memory

        return self._write("remember", lambda ctx: memory.remember(ctx, text, kind=kind, key=key, tags=tags))

    def approvals(self) -> list[Task]:
        """The tasks that wait for a person's approval."""
        return self._read("approvals", approvals.approvals)

    def approve(self, id: str, *, by: str | None = None, note: str = "", withdraw: bool = False) -> Outcome[Task]:
        """Approve a task with sensitive actions. A later change to what it asks for voids the approval.

        The caller must be a person. `by` names another person who decided, never a bot.
        `withdraw` takes an approval back: the task waits for a new one, and bots that work on it are stopped.
        """
        return self._write(
            "approve", lambda ctx: approvals.approve(ctx, id, by=by, note=note, withdraw=withdraw), id=id
        )

    def reject(self, id: str, *, by: str | None = None, note: str = "") -> Outcome[Task]:
        """Refuse a task's sensitive actions, approved or not. That cancels the task and its subtasks."""
        return self._write("reject", lambda ctx: approvals.reject(ctx, id, by=by, note=note), id=id)

    def register(
        self,
        name: str,
        *,
        type: str | None = None,
        roles: Sequence[str] | None = None,
        capabilities: Sequence[str] | None = None,
        status: str | None = None,
        like_caller: bool = False,
        clear: Sequence[Literal["capabilities"]] = (),
    ) -> Outcome[None]:
        """Add an agent to the list, or change a listed agent's values. A new one is a developer bot by default.

        With `like_caller`, a name that a person registers is a person's by default, unless it is a known client's.
        A bot can register only bots, and cannot change a listed agent's roles or another's row.
        """
        from collab.operations.team import agents

        if "capabilities" in clear:
            given = without_none({"capabilities": capabilities})
            capabilities = merge_arguments({"capabilities": []}, given)["capabilities"]  # Raises if some are given.
        return self._write(
            "register",
            lambda ctx: agents.register(
                ctx, name, type=type, roles=roles, capabilities=capabilities, status=status, like_caller=like_caller
            ),
        )

    def agents(self, *, status: str | None = None, type: str | None = None) -> list[Member]:
        """The listed agents, and unlisted ones while they hold something."""
        from collab.operations.team import agents

        return self._read("agents", lambda ctx: agents.agents(ctx, status=status, type=type))

    def agent(self, name: str) -> Member:
        """Find one listed agent.

        A numbered name such as `@claude-2` gives the agent whose window it is, here `@claude`.
        """
        wanted = actor_named(self.ledger(), check_name(name)).base
        for member in self.agents():
            if member.name == wanted:
                return member
        raise NotFound("not-found", f"{wanted} is not a listed agent", "`register` lists one")

    def last_seen(self) -> dict[str, datetime]:
        """For each name, when it last did something."""
        from collab.operations.team import agents

        return dict(self.session.query(agents.last_seen))

    def teams(self) -> list[str]:
        """The names that `team` takes."""
        from collab.operations.team import agents

        return agents.team_names(self.ledger())

    def team(self, name: str) -> Outcome[None]:
        """Switch to a team of the front matter, or back to `default`.

        Unless it is defined there, `reversed` swaps CTO and developer.
        The project's History keeps the default team while another is in its place.
        """
        from collab.operations.team import agents

        return self._write("team", lambda ctx: agents.team(ctx, name))

    def pause(self, *, note: str = "") -> Outcome[None]:
        """Pause the whole team: no bot starts anything new until a person resumes."""
        from collab.operations.team import agents

        return self._write("pause", lambda ctx: agents.pause(ctx, note=note))

    def resume(self, *, note: str = "") -> Outcome[None]:
        """Let the team go on."""
        from collab.operations.team import agents

        return self._write("resume", lambda ctx: agents.resume(ctx, note=note))

    def briefing(self, role: str) -> str:
        """The text that starts an agent in a role: what the role does, and how the project stands."""
        from collab.render.briefing import briefing

        return self.session.query(lambda ctx: briefing(ctx, role))
