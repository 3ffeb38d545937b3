"""`collab merge-driver`, which git runs."""

import sys
from pathlib import Path

import typer

from collab.render.plain import one_line


def command(base: Path, ours: Path, theirs: Path, path: Path) -> None:
    """Merge three versions of the ledger at PATH into OURS. Exits 4 if markers are left, and 1 if it cannot merge."""
    from collab.api.repository.driver_setup import CONFLICTS
    from collab.api.repository.merge_driver import run_driver
    from collab.render.changes import merge_lines

    merged = run_driver(base, ours, theirs, path)
    sys.stderr.writelines(f"{one_line(str(path))}: {line}\n" for line in merge_lines(merged))
    if merged.conflicts:
        raise typer.Exit(CONFLICTS)
