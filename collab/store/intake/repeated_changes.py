"""Recognising a change that was merged once, when git brings it again in another commit.

A squash, a rebase or a second merge repeats a change. Merging it again would undo what was written since.
So for each commit that is taken in, the journal keeps the checksums of the passages that it changed.
"""

from collections import defaultdict

from collab.git.commits import Commits
from collab.merge.commits import AlreadyMerged
from collab.merge.passages import passage_checksums
from collab.store.journal.versions import VersionHistory


class CommitRange:
    """The commits after `fork`, up to `commit`. An empty `commit` stands for a merge that is not committed yet."""

    def __init__(self, git: Commits, fork: str, commit: str = "") -> None:
        self._git, self._fork, self.commit = git, fork, commit

    def already_merged(self, versions: VersionHistory, changed: set[int]) -> AlreadyMerged:
        """Which of the passages that this range has `changed` were merged into the ledger before."""
        last_brought_by = {
            passage: version.commit for version in versions.all for passage in version.passages if passage in changed
        }
        by_commit: dict[str, set[int]] = defaultdict(set)
        for passage, commit in last_brought_by.items():
            by_commit[commit].add(passage)

        commits = {commit for commit in by_commit if commit}
        # If a commit before the fork brought a passage that is now new again, somebody has gone back to it on purpose.
        before_fork = self._git.contained_in(self._fork, commits)
        in_range = self._git.contained_in(self.commit, commits - before_fork)
        elsewhere = by_commit.keys() - before_fork - in_range
        surely = {passage for commit in in_range for passage in by_commit[commit]}
        probably = {passage for commit in elsewhere for passage in by_commit[commit]}
        return AlreadyMerged(surely, probably)


def changed_passages(base: bytes, text: bytes) -> set[int]:
    """The checksums of the passages that `text` has and `base` does not."""
    return passage_checksums(text) - passage_checksums(base)
