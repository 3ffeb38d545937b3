"""`collab validate`."""

from typing import Annotated, Literal

import typer

import collab
from collab.render.findings import findings_github, findings_json, findings_text

from .. import output
from ..invocation import REFUSED, current


def command(
    files: Annotated[list[str] | None, typer.Argument(metavar="[FILE]...", help="The ledgers to check.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    base: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Also report lost records, rewritten history and approvals since this."),
    ] = None,
    layout: Annotated[
        Literal["text", "json", "github"], typer.Option("--format", help="github annotates a pull request.")
    ] = "text",
    # Accepted for Tick's users, and ignored.
    verbose: Annotated[bool, typer.Option("--verbose", "-v", hidden=True)] = False,
) -> None:
    """Report every problem in the ledger. Exits 1 if there are errors. Never writes."""
    current.json = current.json or layout == "json"
    reports: dict[object, tuple[collab.Validation, str]] = {}
    for file in files or [current.file or ""]:
        report = collab.validate(file, base=base)
        path, relative = report.location.path, report.location.relative
        typed = file if file.endswith(path.name) else path.name
        name = relative if layout == "github" and relative else typed  # GitHub wants it from the repository's root.
        reports.setdefault(path, (report, name))
    render = findings_github if layout == "github" else findings_text
    output.answer(
        lambda: [finding for report, name in reports.values() for finding in findings_json(report.problems, name)],
        lambda: "\n".join(render(report.problems, name) for report, name in reports.values()),
    )
    if any(report.fails(strict) for report, _ in reports.values()):
        raise typer.Exit(REFUSED)
