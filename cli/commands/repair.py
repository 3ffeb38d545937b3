"""`collab repair`."""

import sys
from typing import Annotated

import typer

from collab.render.findings import errors_left_text, findings_json
from collab.render.plain import safe

from .. import output
from ..invocation import REFUSED, open_project


def command(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the diff, and change nothing.")] = False,
    force: Annotated[bool, typer.Option("--force", "-f", "--yes", "-y", help="On a terminal, do not ask.")] = False,
) -> None:
    """Fix the problems that have one right answer, and show the diff. Exits 1 if errors remain."""
    from collab.render.patch import patch

    project = open_project()
    name = project.path.name
    may_ask = not (dry_run or force) and output.on_terminal() and sys.stdin.isatty()
    result = project.repair(dry_run=dry_run or may_ask)
    asking = may_ask and result.fixed
    if asking:
        output.text(safe(patch(result.before, result.after, name)))
        typer.confirm("Make these changes?", default=True, abort=True)
        result = project.repair()
    difference = patch(result.before, result.after, name)
    errors = result.errors

    def text() -> str:
        lines = [] if asking else [safe(difference)]
        lines += result.fixed or ["Nothing that has one right answer needs fixing."]
        if dry_run and result.fixed:
            lines.append("That was a dry run: nothing was changed.")
        if errors:
            lines.append(errors_left_text(errors, name))
        return "\n".join(filter(None, lines))

    written = bool(result.fixed) and not dry_run
    output.answer(
        lambda: {"mended": result.fixed, "written": written, "diff": difference, "left": findings_json(errors, name)},
        text,
    )
    if errors:
        raise typer.Exit(REFUSED)
