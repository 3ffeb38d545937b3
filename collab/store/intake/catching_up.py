"""Bringing the live ledger up to date with its files and with git, in the order in which things happened."""

import time
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

from collab.git.checkout import Checkout
from collab.git.commits import Commits, Move
from collab.store.files.reading import check_whole, missing, moved_to
from collab.store.git_activity import running_command
from collab.store.intake.file_changes import Intake
from collab.store.intake.main_branch import MainBranch
from collab.store.live import LiveLedger
from collab.store.local.clone_state import ABSENT, CONFLICTED, REMOVED_BY_GIT, STILL_TRACKED, STRANGER

_GIT_PATIENCE = 1.0


def wait_for_git(home: Checkout) -> None:
    """Git changes the files first and its index last. In between, a checkout would look like a save."""
    deadline = time.monotonic() + _GIT_PATIENCE
    while time.monotonic() < deadline:
        try:
            if time.time() - (home.git_dir / "index.lock").stat().st_mtime > _GIT_PATIENCE:
                return  # A commit's hooks are running, or git was killed.
        except FileNotFoundError:
            return
        time.sleep(0.005)


def settle(live: LiveLedger, now: datetime, displaced: Sequence[bytes] = ()) -> None:
    """`displaced` are saves that crossed our last write, and that a later one may have replaced by now.

    Raises NotFound or Damaged if the file is gone or damaged, and git is not the cause.
    """
    home = live.location.home
    git = Commits(home) if home else None
    main = MainBranch(live, git) if git else None
    moves, bookmark = git.moves_since(live.state.reflog) if git else ([], [])
    has_archive = live.state.archive or live.location.archive.exists()
    intakes = [Intake(live, file, git, main, now) for file in (live.files if has_archive else [live.file])]
    ledger = intakes[-1]
    for text in displaced:
        if text != live.file.data:
            ledger.take_save(text)

    if git and main:
        _follow_head(moves, intakes, main)
        main.take_in()
        live.state = live.state._replace(reflog=bookmark)
    is_conflicted = _is_conflicted(live, ledger, git, main)
    for intake in () if is_conflicted else intakes:
        intake.take_file()
        intake.adopt_line_ends()
    ledger.end_typed_approvals()
    ledger.offer_the_file()

    if not live.file.data:
        left_alone = _why_missing(live, ledger, git, moves)
    elif is_conflicted:
        left_alone = CONFLICTED
    elif live.state.own_branch:
        left_alone = STILL_TRACKED if ledger.index_entry else ""
    else:
        left_alone = STRANGER if git and main and main.is_strangers(git.head) else ""
    live.state = live.state._replace(left_alone=left_alone)
    live.owed = live.owed or live.state.own_branch
    if main and main.has_new_setting():
        live.look_again()


def _follow_head(moves: list[Move], intakes: list[Intake], main: MainBranch) -> None:
    for is_commit, run in groupby(enumerate(moves), lambda each: each[1].kind in ("commit", "revert")):
        places = [place for place, _ in run]
        if not is_commit:
            for intake in intakes:
                intake.take_checkouts(moves[places[0] : places[-1] + 1])
            continue
        # What the commits were made on comes before them, as far as it is on main.
        main.take_in_up_to(moves[places[0]].previous)
        for place in places:
            for intake in intakes:
                intake.take_commit(moves[place], moves[place + 1 :])
        main.take_in_up_to(moves[places[-1]].commit)


def _is_conflicted(live: LiveLedger, ledger: Intake, git: Commits | None, main: MainBranch | None) -> bool:
    """Whether git has left the file in a state that cannot be taken in. Other damage is raised."""
    if ledger.index_entry and ledger.index_entry.conflicted:
        return True
    if not live.file.path.exists():
        return False
    file = live.parse(live.file.data)
    if not file.document.damage:
        return False
    if git and main:
        is_committed = git.file(git.head, live.location.relative) == live.file.data
        if (is_committed and git.head not in main.tips) or _is_busy(git.checkout):
            return True
    check_whole(file, live.file.path.name)
    return False


def _why_missing(live: LiveLedger, ledger: Intake, git: Commits | None, moves: list[Move]) -> str:
    """The reason for not writing a missing file anew, if there is one."""
    if git and _is_busy(git.checkout):
        return REMOVED_BY_GIT
    if live.state.own_branch:
        return STILL_TRACKED if ledger.index_entry else ""
    if git is None or ledger.index_entry or moved_to(live.location):
        raise missing(live.location)
    if git.lines("rev-list", "-1", "--full-history", "--branches", "--glob=refs/stash*", "--", live.location.relative):
        return ABSENT  # An untracked file would make git refuse the switch back.
    if live.file.has_changed and not moves:
        raise missing(live.location)
    return ""


def _is_busy(checkout: Checkout) -> bool:
    return bool(checkout.unfinished() or running_command(checkout))
