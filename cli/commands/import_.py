"""`collab import`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from collab.errors import Invalid, NotFound
from collab.importers import DateOrder, Format

from .. import output
from ..invocation import open_project

if TYPE_CHECKING:
    from collab.importers.sources import Source
    from collab.project import Project


def command(
    path: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="A file or a folder; - or nothing reads standard input.")
    ] = None,
    format: Annotated[
        Format | None,
        typer.Option("--from", metavar="SOURCE", help=f"If it is not recognised: {', '.join(get_args(Format))}."),
    ] = None,
    dates: Annotated[
        DateOrder | None, typer.Option(metavar="ORDER", help="dmy or mdy: how to read 01/02/2027 in a CSV file.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and write nothing.")] = False,
) -> None:
    """Bring in the work of another tool, all or nothing. A second run adds only what is new.

    It reads Tick, Backlog.md, Task Master, Beads, AI Collaboration, `gh issue list --json`,
    Markdown checklists, CSV, YAML lists and `collab export`.
    """
    from collab.importers.reporting import report_json, report_text

    project = _open_project()
    with _progress_bar() as progress:
        report = project.import_(_read(path, format, dates), dry_run=dry_run, progress=progress)
    output.answer(lambda: report_json(report, dry_run), lambda: report_text(report, dry_run))


def _open_project() -> "Project":
    try:
        project = open_project()
        project.ledger()
    except NotFound as error:
        if error.code != "no-ledger":
            raise
        message = f"{error.message}; `import` adds to a ledger, and only `init` creates one"
        raise NotFound(error.code, message, f"{error.hint}; then import again") from None
    return project


def _read(path: Path | None, format: Format | None, dates: DateOrder | None) -> "Source":
    from collab.importers.sources import read_path, read_stream, suggestion

    if path and path != Path("-"):
        return read_path(path, format, dates)
    if not path and sys.stdin.isatty():
        raise typer.BadParameter(suggestion(Path()))
    try:
        return read_stream(sys.stdin.buffer, "standard input", format, dates)
    except Invalid as error:
        if path or error.code != "empty-source":
            raise
        raise Invalid(error.code, "no path was given, and standard input is empty", suggestion(Path())) from None


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not output.on_terminal():
        yield None
        return
    from rich.progress import Progress

    with Progress(transient=True) as bar:
        row = bar.add_task("Reading", total=None)
        yield lambda done, total: bar.update(row, description="Importing", completed=done, total=total)
