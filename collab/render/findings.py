"""What `validate` found."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from collab.errors import Problem
from collab.model.phrases import counted
from collab.render.plain import fitting, one_line


def findings_text(problems: Sequence[Problem], file: str, room: int | None = None) -> str:
    """List each problem with its hint, and a count. With a size limit in `room`, errors come first."""
    ordered = sorted(problems, key=lambda problem: problem.severity) if room else problems
    texts = (f"{one_line(problem.describe(file))}\n  hint: {one_line(problem.hint)}" for problem in ordered)
    shown = fitting(texts, room and room - 200)
    rest = f"; {len(shown)} shown, and `collab validate` shows all" if len(shown) < len(problems) else ""
    return "\n".join([*shown, f"{_verdict(problems, file)}{rest}."])


def findings_github(problems: Sequence[Problem], file: str) -> str:
    """Workflow commands, which GitHub shows beside the lines of a pull request. `file` is as git names it."""

    def text(value: str) -> str:
        return one_line(value).replace("%", "%25")

    place = text(file).replace(":", "%3A").replace(",", "%2C")
    commands = [
        f"::{each.severity} file={place},line={each.line},title={each.code}::{text(each.message)}%0A{text(each.hint)}"
        for each in problems
    ]
    return "\n".join([*commands, f"{_verdict(problems, place)}."])


def _verdict(problems: Sequence[Problem], file: str) -> str:
    count = Counter(str(problem.severity) for problem in problems)
    kinds = ("error", "warning", "notice") if count["notice"] else ("error", "warning")
    tally = ", ".join(counted(count[kind], kind) for kind in kinds)
    return f"{one_line(file)} is {'not valid' if count['error'] else 'valid'}: {tally}"


def findings_json(problems: Sequence[Problem], file: str) -> list[dict[str, Any]]:
    return [{"file": file, **problem._asdict()} for problem in problems]


def errors_left_text(errors: Sequence[Problem], file: str) -> str:
    """What `repair` could not fix."""
    return f"A person must decide about {counted(len(errors), 'error')}:\n{findings_text(errors, file)}"
