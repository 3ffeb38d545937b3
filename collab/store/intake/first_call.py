"""The first call in a clone that has no journal."""

from collab.errors import NotFound
from collab.git.commits import Commits, Content
from collab.git.ignore_lines import is_declared
from collab.store.files.reading import check_whole, missing
from collab.store.intake.main_branch import MainBranch
from collab.store.journal.versions import CHECKED_OUT, SAVED, Versions
from collab.store.live import LiveFile, LiveLedger


def begin(live: LiveLedger, *, afresh: bool = False) -> bool:
    """The file is the ledger, unless the ledger lives on a branch. With `afresh`, no commit so far ever counts.

    Returns whether the file has a branch's changes that are not on main. Merely reading must not make those last.
    """
    home = live.location.home
    if home is None:
        _start_from_files(live, Content(b""))
        return False

    git = Commits(home)
    main = MainBranch(live, git)
    own_branch = is_declared(live.location.path) or any(map(main.declares_own_branch, main.tips))
    live.set_layout(own_branch=own_branch)
    live.state = live.state._replace(reflog=git.moves_since(())[1])
    for tip in filter(None, [git.head, *(main.tips + main.own_branch_tips if afresh else ())]):
        main.mark_taken(tip)

    if not afresh and (commit := _last_shared(live) or (own_branch and "".join(main.own_branch_tips[-1:]))):
        main.mark_taken(commit)
        for file, text in zip((live.file, live.archive), main.content(commit, own_branch=True), strict=True):
            file.versions = Versions.starting_with(live.redactions.clean(file.with_its_line_ends(text)), CHECKED_OUT)
        return False

    if own_branch and not live.file.path.exists():
        message = f"the ledger is on the branch {live.location.branch}, which this clone has not fetched"
        hint = "run `collab sync --pull`; if that finds none, a clone that has it must run `collab sync --push` first"
        raise NotFound("no-ledger", message, hint)
    fork = git.fork_point(git.head, main.tips[:1]) if git.head and not afresh else ""
    committed = main.content(fork)
    _start_from_files(live, committed)
    for name in (live.location.relative, live.location.relative_archive):
        if entry := git.index_entry(name):
            live.state = live.state._replace(staged={**live.state.staged, name: f"{entry.blob} {entry.written}"})
    is_off_main = bool(fork) and git.fork_point(git.head, main.tips) != git.head
    return is_off_main and main.content(git.head) != committed


def _last_shared(live: LiveLedger) -> str:
    if not live.location.sharing.exists():
        return ""
    from collab.store.shared.state import last_commit

    return last_commit(live.location)


def _start_from_files(live: LiveLedger, committed: Content) -> None:
    if not live.file.path.exists():
        raise missing(live.location)
    check_whole(live.parse(live.file.data), live.file.path.name)
    for file, text in zip((live.file, live.archive), committed, strict=True):
        _start(live, file, file.with_its_line_ends(text))


def _start(live: LiveLedger, file: LiveFile, committed: bytes) -> None:
    """The committed version is the base of an editor's older copy, and of a branch with no commit in common."""
    texts = map(live.redactions.clean, (committed, file.data))
    committed, data = (text if not live.parse(text).document.damage else b"" for text in texts)
    file.versions = Versions.starting_with(committed or data, CHECKED_OUT)
    if data and data != file.versions.text:
        file.versions.advance(data, shown=SAVED)
