"""What the journal records about a write, so that `undo` can list it and take it back."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict


class UndoInfo(TypedDict):
    """The stored form of `collab.model.writes.Write`, which describes the fields."""

    at: str
    by: str
    verb: str
    ids: Sequence[str]
    undoes: NotRequired[int]
    after_upkeep: NotRequired[Mapping[str, str]]
