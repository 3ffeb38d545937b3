"""`collab show`."""

from typing import Any

from collab.render.program_output import output_lines
from collab.render.records import detail

from .. import options as o
from .. import output
from ..invocation import open_project


def command(id: o.Id) -> None:
    """Show a record of any kind, with its history."""
    project = open_project()
    found = project.show(id)
    ledger, record = found.ledger, found.records[0]
    printed = project.output(record)

    def data() -> Any:
        from collab.render.data import output_json, record_json

        return record_json(ledger, record) | output_json(printed)

    def rich() -> None:
        from ..tables import print_record

        print_record(ledger, record)
        output.text("\n".join(["", *output_lines(printed)]))

    output.answer(data, lambda: "\n".join([detail(ledger, record), *output_lines(printed)]), rich)
