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
    """Every problem of the live ledger, or of exactly the `file` named, even in a linked worktree. Never writes.

    An archive stands for its ledger. With `base`, a git revision, also what has been lost or approved since.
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
    """A fresh clone has no file yet if the ledger is on its own branch."""
    if location.path.exists() or location.checkout is None or not is_declared(location.path):
        return None
    repository = Repository(location.path)
    return repository.ledger_at(repository.resolve("HEAD"))


def own_copy(file: str | os.PathLike[str] | None = None) -> Location:
    """The ledger in the checkout where `file` is, or the caller: that is the one which git merges and commits there."""
    location = locate(ledger_of(Path(file)) if file else None)
    return location.with_home(location.checkout) if location.copy and location.copy.exists() else location
