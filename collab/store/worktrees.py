"""Which worktree of a repository holds the one live ledger. That worktree is called its *home*.

The home is the main checkout. Where there is none, or it never had the ledger, the first worktree that needs to know
chooses another, and records the choice in local state for all the others.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from collab.errors import Unavailable
from collab.git.checkout import Checkout, first_line, linked_checkout
from collab.git.ignore_lines import is_declared
from collab.git.memo import remembered, stamp_of
from collab.store.files.atomic import write_file
from collab.store.files.lock import locked

JOURNAL = "journal"
_HOME_FILE = "home"
"""A file in local state with the name of the home, if that is a linked worktree."""


def find_home(checkout: Checkout, relative: str, state: Path) -> Checkout | None:
    """The worktree whose copy of the ledger is live, or would be once created. None if it has been removed."""
    if (state / _HOME_FILE).exists():
        home = _recorded_home(checkout, state)
        if home or (state / JOURNAL).exists():
            return home
        with suppress(OSError):  # Nothing was ever written there, so nothing is lost by choosing again.
            (state / _HOME_FILE).unlink()
    main = checkout.main()
    if not checkout.is_linked or (state / JOURNAL).exists() or (main and _has_had_ledger(main, relative)):
        return main

    with_a_copy = [each for each in checkout.worktrees() if (each.root / relative).is_file()]
    if not with_a_copy:
        return checkout
    default_branch = Checkout(checkout.common_dir, checkout.common_dir, checkout.common_dir).branch()
    # Prefer the worktree that is on the default branch, and then the caller's.
    chosen = min(with_a_copy, key=lambda each: (each.branch() != default_branch, each != checkout))
    try:
        state.mkdir(parents=True, exist_ok=True)
        with locked(state / "home.lock"):
            if not (state / _HOME_FILE).exists():
                set_home(chosen, state)
    except OSError:  # Where local state cannot be written, the ledger cannot be either.
        return chosen
    return find_home(checkout, relative, state)  # Another process may have chosen first.


def _recorded_home(checkout: Checkout, state: Path) -> Checkout | None:
    """The linked worktree that local state names as the home. None if it has been removed."""
    git_dir = checkout.common_dir / "worktrees" / first_line(state / _HOME_FILE)
    if not _home_marker(git_dir, state).exists():
        return None
    return checkout if git_dir == checkout.git_dir else linked_checkout(git_dir)


def set_home(home: Checkout, state: Path) -> None:
    """Make this worktree's copy the live one."""
    if home.is_linked:
        _home_marker(home.git_dir, state).touch()
        write_file(state / _HOME_FILE, os.fsencode(home.git_dir.name))
        return
    (state / _HOME_FILE).unlink(missing_ok=True)
    if home.git_dir != home.root / ".git":  # With --separate-git-dir, git keeps no way back to the checkout.
        write_file(state.parent / "main", os.fsencode(home.root))


def worktree_of(checkout: Checkout, branch: str) -> str | None:
    """The folder of the worktree that has this branch checked out."""
    return next((str(each.root) for each in checkout.worktrees() if each.branch() == branch), None)


def edited_copies(home: Checkout, relative: str) -> Iterator[Path]:
    """The copies in other worktrees that have uncommitted edits, which nobody else sees."""
    for other in home.worktrees():
        with suppress(OSError, Unavailable):
            if other != home and (other.root / relative).exists() and _is_edited(other, relative):
                yield other.root / relative


def _is_edited(checkout: Checkout, relative: str) -> bool:
    """Whether this copy has uncommitted edits. Git is asked once after each change of the file, the index or HEAD."""

    def ask() -> bool:
        return bool(checkout.git.run("status", "--porcelain", "--ignored", "--", relative))

    # In the worktree's own git folder, so that it is removed with the worktree.
    memo = checkout.git_dir / f"collab-edited-{zlib.crc32(os.fsencode(relative)):08x}"
    files = [checkout.root / relative, checkout.git_dir / "index", checkout.git_dir / "logs" / "HEAD"]
    return remembered(memo, stamp_of(files), ask)


def _has_had_ledger(main: Checkout, relative: str) -> bool:
    path = main.root / relative
    return path.is_file() or is_declared(path) or bool(main.git_output("ls-files", "--", relative))


def _home_marker(git_dir: Path, state: Path) -> Path:
    """A file in the home's own git folder. The name alone is not enough: git reuses removed worktrees' names."""
    return git_dir / f"collab-{state.name}"
