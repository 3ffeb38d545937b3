"""Parsing the versions that one call looks at: each once, and each record once."""

from collections import deque

from collab.format.document import Document, parse
from collab.model.ledger import Ledger


class Parser:
    def __init__(self, known: Ledger | None) -> None:
        self._recent = deque([known] if known else [], maxlen=6)

    def __call__(self, text: bytes) -> Ledger:
        known = next((each for each in self._recent if each.to_bytes() == text), None)
        return known or self.keep(Ledger(self.document(text)))

    def document(self, text: bytes) -> Document:
        documents = [each.document for each in self._recent]
        known = next((each for each in documents if each.data == text), None)
        return known or parse(text, min(documents, key=lambda each: abs(len(each.data) - len(text)), default=None))

    def keep(self, ledger: Ledger) -> Ledger:
        """Spare a version that a merge has made from being parsed again."""
        if ledger not in self._recent:
            self._recent.append(ledger)
        return ledger
