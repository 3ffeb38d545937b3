"""`collab archived`."""

import sys
from typing import Annotated

import typer

from .. import output
from ..invocation import open_project


def command(
    limit: Annotated[int, typer.Option("--limit", "-l", min=0, help="How many to show; 0 shows all.")] = 20,
) -> None:
    """List the records in the archive, the latest first."""
    records = open_project().archived()
    output.records(records.ledger, records[: limit or None], empty="The archive is empty.")
    if 0 < limit < len(records):
        sys.stderr.write(f"{limit:,} of {len(records):,} shown; --limit 0 shows all.\n")
