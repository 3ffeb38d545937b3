"""The `imported` lines in a record's history, which tell a later import what an earlier one brought."""

import re
from typing import NamedTuple

from collab.format.history import Entry
from collab.format.record import Record
from collab.model.phrases import counted

_FIRST = re.compile(r"from (?P<source>.*?)(?: with (?P<comments>\d[\d,]{0,9}) comments?)?", re.S)
_LATER = re.compile(r"(?P<comments>\d[\d,]{0,9}) comments? from (?P<source>.*)", re.S)


class Provenance(NamedTuple):
    source: str
    comments: int
    first: bool
    """Whether this import brought the record itself, and not only comments."""

    @property
    def detail(self) -> str:
        comments = counted(self.comments, "comment")
        if not self.first:
            return f"{comments} from {self.source}"
        plain = f"from {self.source}"
        # The name of a source can itself end like a count of comments.
        return f"{plain} with {comments}" if self.comments or " with " in self.source else plain


def provenance_in(entry: Entry) -> Provenance | None:
    found = entry.action == "imported" and (_FIRST.fullmatch(entry.detail) or _LATER.fullmatch(entry.detail))
    if not found:
        return None
    return Provenance(found["source"], int((found["comments"] or "0").replace(",", "")), found.re is _FIRST)


def source_of(record: Record) -> str | None:
    """The name of the source that brought the record, if one did."""
    history = record.history if b" imported from " in record.raw else ()
    return next((each.source for each in map(provenance_in, reversed(history)) if each and each.first), None)
