"""Bringing the live ledger up to date with its files and with git, in the order in which things happened."""

import time
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

from collab.git.checkout import Checkout
from collab.git.commits import Commits, Move
from collab.store.files.reading import missing_ledger_error, moved_to, require_undamaged
from collab.store.git_activity import running_command
from collab.store.intake.file_changes import FileIntake
from collab.store.intake.main_branch import MainBranch
from collab.store.live import LiveLedger
from collab.store.local.clone_state import ABSENT, CONFLICTED, REMOVED_BY_GIT, STILL_TRACKED, STRANGER

_GIT_WAIT_SECONDS = 1.0


def wait_for_git(home: Checkout) -> None:
    """Wait briefly while git has its index locked.

    Git changes the files first and its index last. In between, a checkout would look like a save.
    """
    deadline = time.monotonic() + _GIT_WAIT_SECONDS
    while time.monotonic() < deadline:
        try:
            locked_for = time.time() - (home.git_dir / "index.lock").stat().st_mtime
        except FileNotFoundError:
            return
        if locked_for > _GIT_WAIT_SECONDS:  # A commit's hooks are running, or git was killed.
            return
        time.sleep(0.005)


def catch_up(live: LiveLedger, now: datetime, displaced_saves: Sequence[bytes] = ()) -> None:
    """Take in all that has happened since the last call, and decide whether the file must be left alone.

    `displaced_saves` are saves that raced with our last write. A later save may have replaced them by now.
    Raises NotFound or Damaged if the file is gone or damaged, and git is not the cause.
    """
    home = live.location.home
    git = Commits(home) if home else None
    main = MainBranch(live, git) if git else None
    moves, bookmark = git.moves_since(live.state.reflog_bookmark) if git else ([], [])
    has_archive = live.state.archive_fingerprint or live.location.archive.exists()
    files = live.files if has_archive else [live.file]
    intakes = [FileIntake(live, file, git, main, now) for file in files]
    ledger_intake = intakes[-1]

    for text in displaced_saves:
        if text != live.file.on_disk:
            ledger_intake.take_save(text)

    if main:
        _take_moves_of_head(moves, intakes, main)
        main.take_new_commits()
        live.state = live.state._replace(reflog_bookmark=bookmark)

    is_conflicted = _is_conflicted(live, ledger_intake, git, main)
    if not is_conflicted:
        for intake in intakes:
            intake.take_file()
            intake.adopt_line_ends()
    ledger_intake.end_typed_approvals()
    ledger_intake.handle_outdated_file()

    is_tracked = ledger_intake.index_entry is not None
    if not live.file.on_disk:
        left_alone = _why_not_to_recreate(live, git, moves, is_tracked=is_tracked)
    elif is_conflicted:
        left_alone = CONFLICTED
    elif live.state.own_branch:
        left_alone = STILL_TRACKED if is_tracked else ""
    else:
        left_alone = STRANGER if git and main and main.is_strangers(git.head) else ""
    live.state = live.state._replace(left_alone=left_alone)
    if live.state.own_branch:  # Git ignores the file, so even a read may bring it up to date.
        live.write_pending = True
    if main and main.has_setting_changed():
        live.recheck_git_at_next_call()


def _take_moves_of_head(moves: list[Move], intakes: list[FileIntake], main: MainBranch) -> None:
    """Go through the reflog, which alternates between runs of checkouts and runs of commits."""
    end = 0
    for are_commits, group in groupby(moves, lambda move: move.kind in ("commit", "revert")):
        run = list(group)
        start, end = end, end + len(run)
        if not are_commits:
            for intake in intakes:
                intake.take_checkouts(run)
            continue
        # First take in the part of the main branch that these commits were made on top of.
        main.take_in_up_to(run[0].previous)
        for index in range(start, end):
            for intake in intakes:
                intake.take_commit(moves[index], later_moves=moves[index + 1 :])
        main.take_in_up_to(run[-1].commit)


def _is_conflicted(live: LiveLedger, intake: FileIntake, git: Commits | None, main: MainBranch | None) -> bool:
    """Whether git has left the file in a state that cannot be taken in. Raises Damaged for any other damage."""
    if intake.index_entry and intake.index_entry.conflicted:
        return True
    if not live.file.path.exists():
        return False
    file = live.parse(live.file.on_disk)
    if not file.document.damage:
        return False
    if git and main:
        is_committed = git.file(git.head, live.location.relative) == live.file.on_disk
        if (is_committed and git.head not in main.tips) or _is_busy(git.checkout):
            return True
    require_undamaged(file, live.file.path.name)
    return False


def _why_not_to_recreate(live: LiveLedger, git: Commits | None, moves: list[Move], *, is_tracked: bool) -> str:
    """Return why a missing file must not be written again, or "" if it may. Raises NotFound if a person removed it."""
    location = live.location
    if git and _is_busy(git.checkout):
        return REMOVED_BY_GIT
    if live.state.own_branch:
        return STILL_TRACKED if is_tracked else ""
    if git is None or is_tracked or moved_to(location):
        raise missing_ledger_error(location)
    branches_and_stashes = "--branches", "--glob=refs/stash*"
    if git.lines("rev-list", "-1", "--full-history", *branches_and_stashes, "--", location.relative):
        return ABSENT  # Another branch has the file, and an untracked one here would make git refuse to switch to it.
    if live.file.has_changed and not moves:
        raise missing_ledger_error(location)
    return ""


def _is_busy(checkout: Checkout) -> bool:
    return bool(checkout.unfinished() or running_command(checkout))
