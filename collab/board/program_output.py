"""What a program printed when a run or a merge failed, as the page shows it."""

from collections.abc import Sequence

from collab.board.records import Json
from collab.model.run_failures import ProgramOutput
from collab.render.plain import safe
from collab.render.program_output import output_heading


def output_json(outputs: Sequence[ProgramOutput], lines: int | None = None) -> list[Json]:
    """Convert outputs for the page. With `lines`, keep only that many lines from the end of each."""
    start = -lines if lines else 0
    return [
        {"heading": output_heading(each), "text": safe("\n".join((each.text or "").split("\n")[start:]))}
        for each in outputs
    ]
