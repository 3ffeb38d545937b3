"""Validating one file as it is on disk, as a hook or a CI job must."""

import os
from pathlib import Path
from typing import NamedTuple

from collab.api.repository.repository import Repository, ledger_of
from collab.errors import Problem, Unavailable
from collab.git.ignore_lines import is_declared
from collab.model.ledger import Ledger
from collab.operations.checks.validation import problems
from collab.store.files.reading import read_files
from collab.store.location import Location, locate


class Validation(NamedTuple):
    """The problems of one file."""

    location: Location
    problems: list[Problem]

    def fails(self, strict: bool = False) -> bool:
        """Errors fail, and with `strict` warnings do too. Notices never do."""
        return any(each.severity == "error" or (strict and each.severity == "warning") for each in self.problems)


def validate(file: str | os.PathLike[str] | None = None, *, base: str | None = None) -> Validation:
    """Find every problem in the live ledger, or in exactly the `file` named, even in a linked worktree.

    It never writes. Naming an archive validates its ledger. With `base`, a git revision, it also reports what has been
    lost or approved since then.
    """
    location = own_copy(file) if file else locate()
    try:
        ledger = _committed(location) or read_files(location)
    except OSError as error:
        raise Unavailable("read-failed", f"cannot read {location.path}: {error.strerror}", "fix that") from error
    found = problems(ledger)
    if base is not None:
        from collab.api.repository.revisions import check_against

        found = sorted([*found, *check_against(location.path, ledger, base)], key=lambda problem: problem.line)
    return Validation(location, found)


def _committed(location: Location) -> Ledger | None:
    """Read the ledger from its own branch if there is no file yet, as in a fresh clone."""
    if location.path.exists() or location.checkout is None or not is_declared(location.path):
        return None
    repository = Repository(location.path)
    return repository.ledger_at(repository.resolve("HEAD"))


def own_copy(file: str | os.PathLike[str] | None = None) -> Location:
    """Locate the copy of the ledger in the checkout of `file` or the caller, which git merges and commits there."""
    location = locate(ledger_of(Path(file)) if file else None)
    return location.with_home(location.checkout) if location.copy and location.copy.exists() else location
