"""`collab resolve`."""

from typing import Annotated, Any

import typer

from .. import output
from ..invocation import NEEDS_PERSON, open_project


def command(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")] = False,
    force: Annotated[bool, typer.Option("--force", "-f", help="Also drop what was typed into the merge.")] = False,
) -> None:
    """Merge the ledger by record, where git merged without the driver. Exits 4 if prose conflicts.

    From a person, it also lets the checked-out branch's edits count before they are on the main branch.
    """
    from collab import Resolution
    from collab.render.changes import merge_lines

    resolved = open_project().resolve(force=force, dry_run=dry_run)
    otherwise = "This branch's edits are live now." if resolved.took_branch else "Nothing to resolve."

    def data(result: Resolution) -> dict[str, Any]:
        return {
            "file": str(result.path),
            "renumbered": [each._asdict() for each in result.merged.renumbered],
            "clashes": [each._asdict() for each in result.merged.clashes],
            "conflicts": result.merged.conflicts,
            "staged": result.staged,
        }

    def text(result: Resolution) -> str:
        step = "; it is staged, so git can go on" if result.staged else "; commit it with `collab sync`"
        head = f"{'Would merge' if dry_run else 'Merged'} {result.path.name}"
        head += "." if dry_run or result.merged.conflicts else f"{step}."
        return "\n  ".join([head, *merge_lines(result.merged)])

    output.answer(lambda: list(map(data, resolved.files)), lambda: "\n".join(map(text, resolved.files)) or otherwise)
    if resolved.has_conflicts:
        raise typer.Exit(NEEDS_PERSON)
