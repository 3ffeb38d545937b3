"""The `imported` lines in a record's history, which tell a later import what an earlier one brought."""

from collab.format import skim
from collab.format.events import Imported
from collab.format.record import Record


def source_of(record: Record) -> str | None:
    """The name of the source that brought the record, if one did."""
    history = record.history if skim.may_have(record, Imported) else ()
    imports = (entry for entry in reversed(history) if isinstance(entry, Imported))
    return next((each.source for each in imports if each.source and not each.only_comments), None)
