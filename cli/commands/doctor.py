"""`collab doctor`."""

import typer

from collab.render.plain import one_line

from .. import output
from ..invocation import REFUSED, open_project


def command() -> None:
    """Check the ledger, its lock, git, and each connected client. Exits 1 on an error."""
    checks = open_project().doctor()

    def text() -> str:
        lines = []
        for name, result, message, hint in checks:
            lines.append(f"{result:<8}{name}: {one_line(message)}")
            if hint:
                lines.append(f"{'':8}hint: {one_line(hint)}")
        return "\n".join(lines)

    output.answer(lambda: [check._asdict() for check in checks], text)
    if any(check.result == "error" for check in checks):
        raise typer.Exit(REFUSED)
