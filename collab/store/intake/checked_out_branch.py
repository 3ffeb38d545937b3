"""Taking in the checked-out branch before it is on main, when a person asks with `collab resolve` or `sync --pull`."""

from collab.git.commits import Commits, Content
from collab.model.ledger import Ledger
from collab.store.intake.commit_merging import take_content
from collab.store.intake.main_branch import MainBranch
from collab.store.intake.repeated_changes import CommitRange
from collab.store.live import LiveLedger


def take_checked_out(live: LiveLedger) -> bool:
    """Merge HEAD into the ledger, and what a merge or a patch has put in the file. False if nothing was new."""
    if live.location.home is None:
        return False
    git, before = Commits(live.location.home), live.content()
    main = MainBranch(live, git, may_merge_code=True)
    if git.head:
        main.take_commit(git.head)
    if live.state.own_branch:  # A branch from before the move may have edits to the file, and git's merge drops them.
        for commit in git.lines("rev-parse", "--quiet", "--verify", "MERGE_HEAD"):
            main.take_commit(commit)
    elif _has_other_changes(live, git) and not Ledger.parse(live.file.on_disk).document.damage:
        in_file = Content(live.file.on_disk, live.archive.on_disk)
        take_content(live, main.content(git.head), in_file, main.side_that_keeps_ids, CommitRange(git, git.head))
    live.recheck_git_at_next_call()
    return live.content() != before


def _has_other_changes(live: LiveLedger, git: Commits) -> bool:
    """Whether the file has another branch's changes, which a save does not bring into the ledger."""
    in_file = live.file.versions.last_in_file()
    return git.checkout.has_staged_merge() or bool(in_file and in_file.from_other_branch)
