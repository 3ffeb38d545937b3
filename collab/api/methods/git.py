"""The ledger in git: committing, comparing, merging and sharing it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from collab.api.methods.base import ProjectBase

if TYPE_CHECKING:
    from collab.api.repository.moving import Moved
    from collab.api.repository.repository import Commit
    from collab.api.repository.resolving import Resolved
    from collab.api.repository.revisions import Comparison
    from collab.api.repository.sharing import Sharing
    from collab.api.repository.syncing import Synced


class InGit(ProjectBase):
    """The ledger in git."""

    def commit(self, message: str | None = None) -> Commit | None:
        """Commit the ledger alone, whatever else is staged, as `--commit` does. None if nothing has changed."""
        from collab.api.repository.syncing import commit_ledger

        return commit_ledger(self.session, message)

    def sync(
        self,
        *,
        pull: bool = False,
        push: bool = False,
        message: str | None = None,
        remote: str | None = None,
        branch: str | None = None,
        init: bool = False,
    ) -> Synced:
        """Commit the ledger alone. Then `pull` merges the remote's branch, and `push` pushes the current one.

        `message` defaults to what has changed, `remote` to the branch's or else origin, and `branch` to the
        current one's name. `init` creates a git repository if there is none.
        """
        from collab.api.repository.syncing import sync

        return sync(self.session, pull=pull, push=push, message=message, remote=remote, branch=branch, init=init)

    def diff(self, revision: str = "HEAD") -> Comparison:
        """What has changed since a commit or a branch, or between `A..B`, record by record."""
        from collab.api.repository.revisions import changes_since

        return changes_since(self.session, revision)

    def resolve(self, *, force: bool = False, dry_run: bool = False) -> Resolved:
        """Merge the ledger record by record, where git has merged it without the driver.

        `force` also drops what was typed into the merge. From a person, it also lets the checked-out branch's
        edits count before they are on the main branch.
        """
        from collab.api.repository.resolving import Resolved, resolve
        from collab.api.repository.validation import own_copy

        checked_out = own_copy(self.location.copy or self.path).path
        resolved = Resolved(resolve(checked_out, force=force, dry_run=dry_run))
        if dry_run or resolved.has_conflicts or self.location.copy:
            return resolved
        return resolved._replace(took_branch=self.session.take_checked_out())

    def move(self, to: Literal["branch", "code"]) -> Moved:
        """From now on, commit the ledger on a branch of its own, or with the code. The file stays where it is.

        The change to `.gitignore` is staged for you to commit.
        """
        from collab.api.repository.moving import move

        return move(self.session, to)

    def share(self, remote: str | None = None) -> Sharing:
        """Keep the live ledger on a branch of a git remote, so that clones on any machine work as one team.

        `remote` defaults to origin, or the only one. If this clone already shares, it syncs.
        In a clone that has no ledger yet, call `collab.share`.
        """
        from collab.api.repository.sharing import share

        return share(self.location.copy or self.path, remote)

    def stop_sharing(self) -> Sharing:
        """Stop sharing the ledger in this clone. The branch stays for the other clones."""
        from collab.api.repository.sharing import stop

        return stop(self.location.copy or self.path)
