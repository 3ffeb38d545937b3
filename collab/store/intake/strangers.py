"""Recognising a stranger's change inside a save. A stranger's branch has edits that are neither ours nor on main.

`git apply`, or a squash without the merge driver, mixes a branch's change with what the file had. No commit holds the
result, so it looks as if the person had typed it.
"""

from collab.errors import Damaged
from collab.git.commits import Commits
from collab.merge.gates import lifts_a_gate
from collab.merge.ledgers import merge
from collab.model.diff import diff
from collab.model.ledger import Ledger
from collab.store.intake.main_branch import MainBranch
from collab.store.live import LiveLedger


def with_strangers_change(
    live: LiveLedger, git: Commits, main: MainBranch, base: Ledger, save: Ledger, own_commits: set[str]
) -> Ledger | None:
    """The base with the change of a stranger's branch, if the save has the whole of that change."""
    if not _may_have_strangers_change(base, save):
        return None

    def ledger_in(commit: str) -> Ledger:
        return live.parse(live.redactions.clean(main.content(commit).ledger))

    for tip in filter(main.is_strangers, git.unmerged_tips(main.tips)):
        if git.contained_in(tip, own_commits):
            continue  # It looks like a stranger's branch only until these commits have been taken in.
        fork, theirs = ledger_in(git.fork_point(tip, main.tips)), ledger_in(tip)
        try:
            save_with_theirs = merge(fork, save, theirs, winner="theirs").ledger
            base_with_theirs = merge(fork, base, theirs, winner="theirs").ledger
        except Damaged:
            continue
        if diff(base, base_with_theirs) and not diff(save, save_with_theirs):  # Only the save has their change.
            return base_with_theirs
    return None


def _may_have_strangers_change(base: Ledger, save: Ledger) -> bool:
    """A cheap first test: whether the save adds history lines, which people do not type, or lifts a gate."""
    changes = diff(base, save)
    has_new_history = changes.events or any(len(change.entries) > len(change.dropped) for change in changes.records)
    return bool(has_new_history) or lifts_a_gate(base, save)
