"""Recognising a stranger's change inside a save.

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
    live: LiveLedger, git: Commits, main: MainBranch, base: Ledger, save: Ledger
) -> Ledger | None:
    """The base with the change of a stranger's branch, if the save has the whole of that change."""
    if not _looks_borrowed(base, save):
        return None
    for tip in filter(main.is_strangers, git.unmerged_tips(main.tips)):
        commits = git.fork_point(tip, main.tips), tip
        fork, theirs = (live.parse(live.redactions.clean(main.content(each).ledger)) for each in commits)
        try:
            in_save, in_base = (merge(fork, ours, theirs, winner="theirs").ledger for ours in (save, base))
        except Damaged:
            continue
        if diff(base, in_base) and not diff(save, in_save):
            return in_base
    return None


def _looks_borrowed(base: Ledger, save: Ledger) -> bool:
    """People do not type history lines. They do lift gates, but a stranger's doing so must not count."""
    changes = diff(base, save)
    has_new_history = changes.events or any(change.entries for change in changes.records)
    return bool(has_new_history) or lifts_a_gate(base, save)
