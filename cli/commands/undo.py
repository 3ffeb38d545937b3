"""`collab undo`."""

from typing import Annotated

import typer

from collab.project import Project
from collab.render.calls import undoable_json, undoable_line

from .. import output
from ..invocation import open_project


def command(
    which: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NUMBER] [@NAME]", help="A write from --list, and who is acting. Default: your last."),
    ] = None,
    listing: Annotated[bool, typer.Option("--list", "-l", help="List your writes, the latest first.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 20,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be undone, and change nothing.")] = False,
    force: Annotated[
        bool, typer.Option("--force", "-f", help="As a person, even if others have built on it. Their changes stay.")
    ] = False,
    backup: Annotated[bool, typer.Option("--backup", "-b", hidden=True)] = False,
) -> None:
    """Revert your last write, and nobody else's. A person can also take back a hand edit."""
    numbers = [each for each in which or () if each.isdecimal()]
    names = [each for each in which or () if not each.isdecimal()]
    if len(numbers) > 1 or len(names) > 1 or not all(name.startswith("@") for name in names):
        raise typer.BadParameter("give one number from `collab undo --list`, one @name, or both")
    if backup and numbers:  # Tick counts backups from the latest, so its number would name another write.
        raise typer.BadParameter("there are no backups to count; give a number from `collab undo --list` alone")
    project = open_project(names[0] if names else None)
    if listing:
        _list(project, limit)
    else:
        output.outcome(project.undo(int(numbers[0]) if numbers else None, force=force, dry_run=dry_run))


def _list(project: Project, limit: int) -> None:
    writes = project.undoable()
    lines = [undoable_line(each) for each in writes[:limit]]
    if writes[limit:]:
        lines.append(f"and {len(writes) - limit:,} earlier; --limit shows more")
    output.answer(
        lambda: [undoable_json(each) for each in writes[:limit]],
        lambda: "\n".join(lines) or "You have no write to undo.",
    )
