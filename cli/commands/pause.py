"""`collab pause`."""

from .. import options as o
from .. import output
from ..invocation import open_project


def command(note: o.Note = None) -> None:
    """Pause the whole team: no bot starts anything until `collab resume`. Work that has begun can be finished."""
    output.outcome(open_project().pause(note=o.note_text(note)))
