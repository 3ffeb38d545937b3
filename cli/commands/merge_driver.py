"""`collab merge-driver`, which git runs."""

import sys
from pathlib import Path

import typer

import collab
from collab.render.plain import one_line

from ..invocation import NEEDS_PERSON


def command(base: Path, ours: Path, theirs: Path, path: Path) -> None:
    """Merge three versions of the ledger at PATH into OURS. Exits 4 if markers are left, and 1 if it cannot merge."""
    from collab.render.changes import merge_lines

    merged = collab.merge_driver(base, ours, theirs, path)
    sys.stderr.writelines(f"{one_line(str(path))}: {line}\n" for line in merge_lines(merged))
    if merged.conflicts:
        raise typer.Exit(NEEDS_PERSON)
