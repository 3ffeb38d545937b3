"""`collab resolve`."""

from typing import Annotated, Any

import typer

from .. import output
from ..invocation import NEEDS_PERSON, current, open_project


def command(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")] = False,
    force: Annotated[bool, typer.Option("--force", "-f", help="Also drop what was typed into the merge.")] = False,
) -> None:
    """Merge the ledger by record, where git merged without the driver. Exits 4 if prose conflicts.

    From a person, it also lets the checked-out branch's edits count before they are on the main branch.
    """
    from collab.api.repository.checking import own_copy
    from collab.api.repository.resolving import Resolution, resolve
    from collab.render.changes import merge_lines

    results = resolve(own_copy(current.file).path, force=force, dry_run=dry_run)
    is_settled = not dry_run and not any(result.merged.conflicts for result in results)
    taken = is_settled and not (project := open_project()).location.copy and project.take_checked_out()
    otherwise = "This branch's edits are live now." if taken else "Nothing to resolve."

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

    output.answer(lambda: list(map(data, results)), lambda: "\n".join(map(text, results)) or otherwise)
    if any(result.merged.conflicts for result in results):
        raise typer.Exit(NEEDS_PERSON)
