"""Merging three versions of a ledger's file, as git asks of a merge driver."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from collab.api.repository.repository import Repository, ledger_of
from collab.errors import CollabError, Unavailable
from collab.git.commits import Commits
from collab.merge import Merged, Side, merge
from collab.model.ledger import Ledger
from collab.store.intake.merge_driver_results import record_driver_result
from collab.store.journal.storage import Journal
from collab.store.location import location_of

_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_MAIN_BRANCH_DEPTH = 2000


def merge_driver(base: Path, ours: Path, theirs: Path, path: Path) -> Merged:
    """Merge git's three files into `ours`, which is untouched if this raises. They are versions of `path`."""
    keep_ids: Side = "ours"
    # Only a GITHEAD_ variable names the commit being merged. A rebase or cherry-pick sets none, and ours keeps its IDs.
    heads = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
    other = heads[0].lower() if len(heads) == 1 else ""
    if other:
        with suppress(CollabError):
            keep_ids = side_keeping_ids(Repository(path), "HEAD", other)
    try:
        sides = [file.read_bytes() for file in (base, ours, theirs)]
        merged = merge_files(*sides, path=path, keep_ids=keep_ids, commits=("HEAD", other))
        ours.write_bytes(result := merged.ledger.to_bytes())
        if result not in sides:
            record_driver_result(location_of(ledger_of(path)), result, other_side=sides[2])
    except OSError as error:
        raise Unavailable("merge-failed", f"cannot merge {error.filename}: {error.strerror}", "fix that") from error
    return merged


def merge_files(
    base: bytes | None, ours: bytes, theirs: bytes, *, path: Path, keep_ids: Side, commits: tuple[str, str] = ("", "")
) -> Merged:
    """Merge three texts of the file. `commits` names our commit and theirs, as far as they are known."""
    mine = Ledger.parse(ours)
    old = Ledger.parse(base, mine) if base else None
    other = Ledger.parse(theirs, old or mine)
    is_archive = ledger_of(path) != path
    earlier = None if is_archive else partial(_earlier_texts, path, commits)
    return merge(old, mine, other, keep_ids=keep_ids, archive=is_archive, live=_live_ledger(path), earlier=earlier)


def side_keeping_ids(repository: Repository, ours: str, theirs: str) -> Side:
    """Choose the side whose IDs more people know: the one on the main branch, else one that was pushed, else ours."""
    commits: dict[Side, str] = {"ours": repository.commit_named(ours), "theirs": repository.commit_named(theirs)}
    for main_branch in _MAIN_BRANCHES:
        line = repository.ask("rev-list", "--first-parent", f"-n{_MAIN_BRANCH_DEPTH}", main_branch, "--").split()
        if len(found := [side for side, commit in commits.items() if commit in line]) == 1:
            return found[0]
    pushed = [side for side, commit in commits.items() if repository.ask("branch", "-r", "--contains", commit)]
    return pushed[0] if pushed else "ours"


def _earlier_texts(path: Path, commits: tuple[str, str], side: Side) -> Iterable[bytes]:
    commit, other = commits if side == "ours" else commits[::-1]
    location = location_of(path)
    if not commit or location.checkout is None:
        return ()
    git = Commits(location.checkout)
    fork = git.fork_point(commit, [other] if other else [])
    return git.texts_since(fork, commit, location.relative, location.relative_archive)


def _live_ledger(path: Path) -> Ledger | None:
    """Read the live ledger from the journal alone, because git is using the file."""
    location = location_of(ledger_of(path))
    journal = Journal(location.journal, location.keep_private)
    with suppress(OSError, CollabError):
        if end := journal.read_end():
            return Ledger.parse(journal.ledger(end.checkpoint))
    return None
