"""`collab report`."""

from typing import Annotated

import typer

from .. import output
from ..invocation import open_project


def command(
    since: Annotated[str, typer.Option(metavar="TIME", help="A date, a time, or a span such as 12h or 30d.")] = "7d",
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Default: now.")] = None,
) -> None:
    """Write a Markdown summary of a period to standard output."""
    from collab.render.data import to_json
    from collab.render.report import report_markdown

    found = open_project().report_data(since=since, until=until)
    output.answer(lambda: to_json(found.ledger, found, whole=False), lambda: report_markdown(found))
