"""Letting agents in: their clients on this machine, and tokens for those elsewhere."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from collab.api.methods.base import ProjectBase

if TYPE_CHECKING:
    from collab.api.setup import Setup
    from collab.store.local.tokens import NewToken, Token


class Access(ProjectBase):
    """Clients and tokens."""

    def setup(
        self,
        clients: Sequence[str] | None = None,
        *,
        agent: str | None = None,
        hooks: bool = False,
        remove: bool = False,
        dry_run: bool = False,
    ) -> Setup:
        """Connect agents' clients to this project: those named, else those that are installed.

        The name `git` installs the merge driver. `agent` is the name that a client works under. With `hooks` the
        agent is briefed when it starts, and told to go on if it stops too soon. `remove` undoes the setup.
        """
        from collab.api.setup import set_up

        return set_up(self.session, clients, agent=agent, hooks=hooks, remove=remove, dry_run=dry_run)

    def create_token(self, agent: str, *, read_only: bool = False, days: float | None = None) -> NewToken:
        """A token with which a bot reaches the ledger over HTTP. Only a person can make one.

        Keep the result's `secret`: only its hash is stored. With `days`, the token expires.
        """
        from collab.operations.team.tokens import grant_token
        from collab.store.local import tokens

        grant = self.session.query(lambda ctx: grant_token(ctx, agent, days))
        return tokens.create(self.location, grant.agent, read_only=read_only, created=grant.at, expires=grant.until)

    def tokens(self) -> list[Token]:
        """The tokens that have not been revoked, oldest first."""
        from collab.store.local import tokens

        return tokens.tokens(self.location)

    def verify_token(self, secret: str) -> Token | None:
        """The token with this secret, unless it is unknown, revoked or expired."""
        from collab.store.local import tokens

        return tokens.verify(self.location, secret, self.clock())

    def revoke_token(self, which: str) -> list[Token]:
        """Revoke the token with this ID or secret, or all the tokens of this agent. Returns the revoked tokens."""
        from collab.store.local import tokens

        return tokens.revoke(self.location, which)
