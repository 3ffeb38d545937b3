"""A person asks for a branch's changes to count now, before they are on the main branch."""

from collab.git.commits import Commits, Content
from collab.model.ledger import Ledger
from collab.store.intake.main_branch import MainBranch, take_content
from collab.store.live import LiveLedger


def take_checked_out(live: LiveLedger) -> bool:
    """Merge HEAD into the ledger, and what an unfinished merge has put in the file. False if nothing was new."""
    if live.location.home is None:
        return False
    git, before = Commits(live.location.home), live.content()
    main = MainBranch(live, git, may_merge_code=True)
    if git.head:
        main.take_commit(git.head)
    if git.checkout.has_staged_merge() and not Ledger.parse(live.file.data).document.damage:
        take_content(live, main.content(git.head), Content(live.file.data, live.archive.data), main.keeper)
    live.look_again()
    return live.content() != before
