"""`collab status`."""

from typing import Any

from collab import Status
from collab.render.overview import status_text

from .. import options as o
from .. import output
from ..invocation import open_project


def command(agent: o.Who = None) -> None:
    """Show how the project stands, what you hold, and what is next."""
    project = open_project(agent)
    status = project.status()

    def rich() -> None:
        from ..tables import print_status

        print_status(status)

    output.answer(lambda: {"file": str(project.path), **_data(status)}, lambda: status_text(status), rich)


def _data(status: Status) -> Any:
    from collab.render.data import to_json

    return to_json(status.ledger, status, whole=False)
