"""`collab inbox`."""

import textwrap
from typing import Annotated

import typer

from collab.format.kinds import Task
from collab.model.ledger import Ledger
from collab.operations.queries.project_state import Need
from collab.operations.team.approvals import approval_text
from collab.render.plain import one_line, safe
from collab.render.program_output import output_lines
from collab.rules.eligibility import addressee

from .. import options as o
from .. import output
from ..invocation import current, open_project

_COMMANDS = {
    "approval": "collab approve {0}, or collab reject {0}",
    "answer": "collab answer {0} TEXT",
    "review": "collab review {0} --approve, or --changes -n NOTE",
    "test": "collab review {0} --approve, or --changes -n NOTE",
    "plan": "collab claim {0}",
    "check": "collab done {0}",
    "build": "collab claim {0}",
    "resume": "collab show {0}",
    "read": "collab next",
    "stuck": "collab show {0}",
}
_OUTPUT_ROOM = 1200
_REASSIGN = "collab edit {0} --assigned-to NAME, or collab claim {0} --force"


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
            lines.append(_item(need, project.caller.name))
            lines += [f"    {safe(line)}" for line in _request(ledger, need)]
            lines += [textwrap.indent(part, "  ") for part in output_lines(printed, _OUTPUT_ROOM)]
        return "\n".join(lines) or "Nothing waits for you."

    output.answer(data, text)
    for need in needs:
        if need.kind in ("approval", "answer"):  # So that rewording it now does not pass unnoticed.
            shown = "\n".join([need.record.title, *_request(ledger, need)])
            project.mark_read(need.record, None if current.json else shown)
    output.point_to_unlisted(ledger)


def _request(ledger: Ledger, need: Need) -> list[str]:
    """The text that an approval would cover."""
    return approval_text(ledger, need.record) if need.kind == "approval" and isinstance(need.record, Task) else []


def _item(need: Need, caller: str) -> str:
    record = need.record
    assignee = addressee(record) if need.kind == "build" else None
    step = (_REASSIGN if assignee not in (None, caller) else _COMMANDS[need.kind]).format(record.id)
    if record.status == "paused":
        step = f"collab {record.kind} resume {record.id}"
    verb = f"Start {' or '.join(need.absent[:3])}, or run" if need.absent else "Run"
    return f"{record.id} {one_line(record.title)}\n  It {one_line(need.reason)}. {verb}: {step}"
