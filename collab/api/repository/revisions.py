"""A ledger compared with an earlier revision of itself."""

from pathlib import Path
from typing import NamedTuple

from collab.api.repository.repository import Repository
from collab.api.session import Session
from collab.errors import Problem
from collab.model.diff import Diff, diff
from collab.model.ledger import Ledger
from collab.operations.checks.regressions import problems_since
from collab.store.files.reading import require_undamaged


class Comparison(NamedTuple):
    """The later of two versions of the ledger, and what it has changed."""

    ledger: Ledger
    changes: Diff


def changes_since(session: Session, revision: str = "HEAD") -> Comparison:
    """Compare the file with the commit where its branch forked from `revision`. `A..B` and `A...B` compare B with A."""
    repository = Repository(session.path)
    ledger = session.ledger() if repository.own_branch else session.store.read_file()
    start, dots, end = revision.replace("...", "..").partition("..")
    head = repository.resolve(end or "HEAD") if dots else "HEAD"
    if dots:
        ledger = repository.ledger_at(head)
    if ledger.to_bytes() or not dots:
        require_undamaged(ledger, session.path.name)
    earlier = repository.ledger_at(repository.fork_point(start or "HEAD", head), ledger)
    return Comparison(ledger, diff(earlier, ledger))


def check_against(path: Path, ledger: Ledger, revision: str) -> list[Problem]:
    """What has vanished, been rewritten or been approved since the branch left `revision`."""
    repository = Repository(path)
    return problems_since(repository.ledger_at(repository.fork_point(revision), ledger), ledger)
