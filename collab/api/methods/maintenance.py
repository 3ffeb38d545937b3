"""The methods that maintain the ledger as a whole: undo, the archive, imports, and checks."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from collab.api.methods.base import ProjectBase
from collab.errors import Problem
from collab.format.record import Record
from collab.model.writes import UNDO
from collab.rules.context import Context, Outcome
from collab.rules.roles import check_name
from collab.store.interface import UndoNotes

if TYPE_CHECKING:
    from collab.api.doctor import Check
    from collab.api.redaction import Redaction
    from collab.importers.importing import ImportReport, Progress
    from collab.importers.sources import Source
    from collab.operations.checks.repair import Repair
    from collab.operations.queries.listing import Listing
    from collab.operations.tasks.undoing import Undoable
    from collab.store.local.refusals import RefusedCall


class Maintenance(ProjectBase):
    """Looking after the ledger."""

    def undo(self, number: int | None = None, *, force: bool = False, dry_run: bool = False) -> Outcome[Record | None]:
        """Revert the caller's last write, or the one of `undoable` with this number.

        It is refused if others have built on it. With `force` a person reverts it anyway, and their changes stay.
        """
        from collab.operations.tasks.undoing import undo

        if dry_run:
            outcome = self.session.query(lambda ctx: undo(ctx, number, force=force)[0])
            return outcome._replace(summary=outcome.summary.replace("Undid", "Would undo", 1))
        undo_notes = UndoNotes()

        def operation(ctx: Context) -> Outcome:
            outcome, undo_notes.undoes = undo(ctx, number, force=force)
            return outcome

        return self.session.transact(operation, UNDO, "", undo_notes)

    def undoable(self) -> list[Undoable]:
        """The caller's writes that `undo` can take back, the latest first."""
        from collab.operations.tasks.undoing import undoable

        return self.session.query(undoable)

    def restore(self, *, force: bool = False) -> list[str]:
        """Write the file again if it is gone, or bring it up to date. Returns a line for each thing done.

        With `force` a damaged file is replaced too, and kept as a `.bak` file.
        """
        return self.session.restore(force=force)

    def archive(
        self, *, before: str | datetime | None = None, statuses: Sequence[str] = (), dry_run: bool = False
    ) -> Outcome[Record | None]:
        """Move finished records to the archive: all, or those last changed `before` a date or a span such as 30d."""
        from collab.api.archive import archive

        return archive(self.session, before=before, statuses=statuses, dry_run=dry_run)

    def archived(self) -> Listing[Record]:
        """The records in the archive, those last changed first."""
        from collab.api.archive import archived
        from collab.operations.queries.listing import Listing

        return Listing(*archived(self.session))

    def redact(self, text: str, *, dry_run: bool = False) -> Redaction:
        """Take a text out of the ledger, the archive, local state and the logs, for good. Only a person can.

        The result names the commits that still hold it.
        """
        from collab.api.redaction import redact

        return redact(self.session, text, dry_run=dry_run)

    def import_(
        self, source: str | os.PathLike[str] | Source, *, dry_run: bool = False, progress: Progress | None = None
    ) -> ImportReport:
        """Add the work that another tool's file or folder holds. All or nothing; a second run adds only what is new."""
        from collab.importers.importing import import_into

        return import_into(self.session, source, dry_run=dry_run, progress=progress)

    def export(self, format: str = "json") -> str:
        """The whole ledger as JSON, or its tasks as CSV."""
        from collab.importers.exporting import export

        return self.session.query(lambda ctx: export(ctx, format))

    def validate(self) -> list[Problem]:
        """Every problem, by line. It never writes, and works on a ledger too damaged for anything else."""
        from collab.operations.checks.validation import problems

        return problems(self.session.store.read_file())

    def repair(self, *, dry_run: bool = False) -> Repair:
        """Fix the problems that have one right answer. The result has the errors that are left for a person."""
        from collab.operations.checks.repair import repair

        trial = self.session.query(repair)
        if dry_run or not trial.fixed:
            return trial
        return self.session.transact(repair, "repair")

    def doctor(self) -> list[Check]:
        """Check the ledger, its lock, local state, git, and each connected client. It starts the clients' servers."""
        from collab.api.doctor import examine

        return examine(self.session)

    def refusals(
        self,
        *,
        id: str | None = None,
        agent: str | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
    ) -> list[RefusedCall]:
        """The calls that were refused in this clone, oldest first."""
        from collab.operations.queries.history import read_moment
        from collab.store.local.refusals import read_refusals

        ledger, name = self.ledger(), check_name(agent) if agent else None
        start, end = (read_moment(moment, self.clock()) for moment in (since, until))
        return [
            each
            for each in read_refusals(self.location)
            if name in (None, each.by)
            and (not id or ledger.key(id) == ledger.key(each.id))
            and (start or each.at) <= each.at <= (end or each.at)
        ]
