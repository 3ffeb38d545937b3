"""The three-way merge of ledgers, by record and field. docs/guides/use-git.md states its rules."""

from collab.merge.context import Clash, Side
from collab.merge.ledgers import Merged, merge
from collab.merge.numbering import Renumbering
from collab.merge.records import merge_record

__all__ = ["Clash", "Merged", "Renumbering", "Side", "merge", "merge_record"]
