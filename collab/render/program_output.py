"""The end of what a program printed, in words."""

from collections.abc import Sequence

from collab.model.run_failures import ProgramOutput, merge_cause
from collab.render.plain import indented, one_line


def output_heading(output: ProgramOutput) -> str:
    if output.text is None:
        what = {None: "run", "check": "check"}.get(merge_cause(output.entry), "merge")
        return f"The log of the failed {what} is not in this clone. It stays where `collab run` ran."
    source = one_line(output.source, 120)
    return f"The end of the output of {source}:" if output.text else f"There was no output from {source}."


def output_lines(outputs: Sequence[ProgramOutput], room: int | None = None) -> list[str]:
    """Show the outputs in `room` characters. The beginning is cut, because a program says last why it failed."""
    share = None if room is None else room // max(len(outputs), 1)
    return [_output_text(output, share) for output in outputs]


def _output_text(output: ProgramOutput, room: int | None) -> str:
    heading = output_heading(output)
    if not output.text:
        return heading
    text, footer = indented(output.text), f"The whole log: {one_line(output.log, 300)}"
    if room is not None:
        left = max(room - len(heading) - len(footer) - 5, 80)
        text = text if len(text) <= left else f"…{text[-left:]}"
    return f"{heading}\n  {text}\n{footer}"
