"""Recognising a change that has counted once, when git brings it again in another commit.

A squash, a rebase or a second merge repeats a change. Merging it again would undo what was written since.
So each commit that is taken in leaves the checksums of the passages that it changed.
"""

from collections import defaultdict

from collab.git.commits import Commits
from collab.merge.commits import Counted
from collab.merge.passages import passages
from collab.store.journal.versions import Versions


class Change:
    """What `commit` has changed since its ancestor `fork`. No commit stands for a merge that is not finished."""

    def __init__(self, git: Commits, fork: str, commit: str = "") -> None:
        self._git, self._fork, self.commit = git, fork, commit

    def counted(self, versions: Versions, changed: set[int]) -> Counted:
        """Which of the changed passages have counted already."""
        latest = {passage: each.commit for each in versions.all for passage in each.passages if passage in changed}
        by_commit: dict[str, set[int]] = defaultdict(set)
        for passage, commit in latest.items():
            by_commit[commit].add(passage)

        commits = {commit for commit in by_commit if commit}
        # A commit that the fork contains is in the base. If its passage is new again, somebody has gone back to it.
        in_base = self._git.contained_in(self._fork, commits)
        included = self._git.contained_in(self.commit, commits - in_base)
        surely = {passage for commit in included for passage in by_commit[commit]}
        probably = {passage for commit in by_commit.keys() - in_base - included for passage in by_commit[commit]}
        return Counted(surely, probably)


def changed_passages(base: bytes, text: bytes) -> set[int]:
    return passages(text) - passages(base)
