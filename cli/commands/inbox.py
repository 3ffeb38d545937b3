"""`collab inbox`."""

import textwrap
from typing import Annotated

import typer

from collab.render.inbox import covered_text, inbox_item
from collab.render.plain import safe
from collab.render.program_output import output_lines

from .. import options as o
from .. import output
from ..invocation import current, open_project

_OUTPUT_ROOM = 1200


def command(
    agent: o.Who = None,
    everyone: Annotated[bool, typer.Option("--all", help="Also what waits for other people.")] = False,
) -> None:
    """Show what waits for you. That is approvals, questions, reviews, handovers, and work that no bot can move."""
    project = open_project(agent)
    needs = project.inbox(personal=not everyone)
    ledger = project.ledger()

    def data() -> object:
        from collab.render.data import output_json, record_json

        return [
            record_json(ledger, need.record)
            | {"needs": need.kind, "reason": need.reason}
            | output_json(project.output(need.record))
            for need in needs
        ]

    def text() -> str:
        lines, shown = [], set()
        for need in needs:
            # A blocked task and the question about it have the same output.
            printed = [each for each in project.output(need.record) if each not in shown]
            shown.update(printed)
            lines.append(inbox_item(need, project.caller.name))
            lines += [f"    {safe(line)}" for line in covered_text(ledger, need)]
            lines += [textwrap.indent(part, "  ") for part in output_lines(printed, _OUTPUT_ROOM)]
        return "\n".join(lines) or "Nothing waits for you."

    output.answer(data, text)
    for need in needs:
        if need.kind in ("approval", "answer"):  # Mark it as read, so that a later rewording is noticed.
            shown = "\n".join([need.record.title, *covered_text(ledger, need)])
            project.mark_read(need.record, None if current.json else shown)
    output.point_to_unlisted(project)
