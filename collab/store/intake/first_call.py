"""Choosing the ledger's first version, at the first call in a clone that has no journal."""

from collab.errors import NotFound
from collab.git.commits import Commits, Content
from collab.git.ignore_lines import is_declared
from collab.store.files.reading import missing_ledger_error, require_undamaged
from collab.store.intake.main_branch import MainBranch
from collab.store.journal.versions import EDITOR, VersionHistory
from collab.store.live import LiveLedger


def start_ledger(live: LiveLedger, *, afresh: bool = False) -> None:
    """Start from the file or, if the ledger lives on its own branch, from that branch.

    With `afresh`, always start from the file, and never take in any of the commits that exist so far.
    """
    location = live.location
    if location.home is None:
        _start_from_files(live, committed=Content(b""))
        return

    git = Commits(location.home)
    main = MainBranch(live, git)
    own_branch = is_declared(location.path) or any(map(main.declares_own_branch, main.tips))
    live.set_layout(own_branch=own_branch)
    _, bookmark = git.moves_since(())
    live.state = live.state._replace(reflog_bookmark=bookmark)
    if git.head:
        main.mark_taken(git.head)

    if afresh:
        for tip in main.tips + main.own_branch_tips:
            main.mark_taken(tip)
    elif commit := _last_commit_of_own_branch(live, main):
        main.mark_taken(commit)
        _start_from_commit(live, main.content(commit, own_branch=True))
        return

    if own_branch and not live.file.path.exists():
        message = f"the ledger is on the branch {location.branch}, which this clone has not fetched"
        hint = "run `collab sync --pull`; if that finds none, a clone that has it must run `collab sync --push` first"
        raise NotFound("no-ledger", message, hint)
    fork = git.fork_point(git.head, main.tips[:1]) if git.head and not afresh else ""
    at_fork = main.content(fork)
    _start_from_files(live, committed=at_fork)
    for path in (location.relative, location.relative_archive):
        live.state = live.state.with_index_entry(path, git.index_entry(path))
    is_off_main = bool(fork) and git.fork_point(git.head, main.tips) != git.head
    live.is_provisional = is_off_main and main.content(git.head) != at_fork


def _last_commit_of_own_branch(live: LiveLedger, main: MainBranch) -> str:
    """The commit to start from. Empty if the ledger has no branch of its own, or this clone has not fetched it."""
    if live.location.sharing.exists():
        from collab.store.shared.state import last_commit

        if commit := last_commit(live.location):
            return commit
    if live.state.own_branch and main.own_branch_tips:
        return main.own_branch_tips[-1]
    return ""


def _start_from_commit(live: LiveLedger, content: Content) -> None:
    for file, text in zip((live.file, live.archive), content, strict=True):
        file.versions = VersionHistory.starting_with(live.redactions.clean(file.with_its_line_ends(text)))


def _start_from_files(live: LiveLedger, committed: Content) -> None:
    """Make the files the ledger, with the `committed` texts as the version before.

    That version serves as the base of an editor's older copy, and of a branch with no commit in common.
    """
    if not live.file.path.exists():
        raise missing_ledger_error(live.location)
    require_undamaged(live.parse(live.file.on_disk), live.file.path.name)
    for file, text in zip((live.file, live.archive), committed, strict=True):
        earlier = _usable_text(live, file.with_its_line_ends(text))
        present = _usable_text(live, file.on_disk)
        file.versions = VersionHistory.starting_with(earlier or present)
        if present and present != file.versions.text:
            file.versions.advance(present, placed_by=EDITOR)


def _usable_text(live: LiveLedger, text: bytes) -> bytes:
    """The text without what was redacted. Empty if it is damaged."""
    text = live.redactions.clean(text)
    return b"" if live.parse(text).document.damage else text
