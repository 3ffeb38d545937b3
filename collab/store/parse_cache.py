"""A cache for one call, so that no version is parsed twice, nor any record that two versions share."""

from collections import deque

from collab.format.document import Document, parse
from collab.model.ledger import Ledger


class ParseCache:
    """Call it with a text to get that text as a Ledger. It keeps the last few."""

    def __init__(self, known: Ledger | None) -> None:
        self._recent = deque([known] if known else [], maxlen=6)

    def __call__(self, text: bytes) -> Ledger:
        cached = next((each for each in self._recent if each.to_bytes() == text), None)
        return cached or self.remember(Ledger(self.document(text)))

    def document(self, text: bytes) -> Document:
        """Parse a text, reusing the records of the cached version that is closest to it in size."""
        documents = [each.document for each in self._recent]
        if cached := next((each for each in documents if each.data == text), None):
            return cached
        closest = min(documents, key=lambda each: abs(len(each.data) - len(text)), default=None)
        return parse(text, closest)

    def remember(self, ledger: Ledger) -> Ledger:
        """Add a version that is parsed already, such as the result of a merge."""
        if ledger not in self._recent:
            self._recent.append(ledger)
        return ledger
