"""Ranked search over every kind of record and the archive.

There is no index to build: a command that runs once could not afford one, and scanning folded
text for a word's start takes a few milliseconds at 10,000 records.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from collab.errors import Invalid
from collab.format.record import Record
from collab.format.searchable import searchable_text
from collab.model.ledger import Change, Ledger, View
from collab.text.words import forms, is_unspaced, spaced, stem, words

_MAX_QUERY = 1000
_MAX_WORDS = 24


class _Text(NamedTuple):
    heading: str
    whole: str


Texts = dict[str, _Text]


def _text_of(record: Record) -> _Text:
    text = searchable_text(record)
    return _Text(spaced(text.partition("\n")[0]), spaced(text))


def _update(_: Ledger, earlier: Texts, changes: Sequence[Change]) -> Texts:
    texts = earlier.copy()
    for change in changes:
        if change.after:
            texts[change.after.key] = _text_of(change.after)
        else:
            texts.pop(change.record.key, None)
    return texts


_texts = View(lambda ledger: {key: _text_of(record) for key, record in ledger.records.items()}, _update)


def search(ledger: Ledger, query: str) -> list[Record]:
    """Return the records that have every word, the best first. If none has all, rank those that have some.

    A word matches its other forms. It also matches longer words that start with it, with a lower score. In scripts that
    are written without spaces it matches anywhere. Raises Invalid if the query has no words or is too long.
    """
    if len(query) > _MAX_QUERY:
        raise Invalid("too-large", f"the search is longer than {_MAX_QUERY:,} characters", "give a few words")
    wanted = (words(query) or spaced(query).split())[:_MAX_WORDS]
    if not wanted:
        raise Invalid("no-words", "the search has no words", "give at least one word")
    archive = ledger.archive()
    texts = (_texts(archive) | _texts(ledger)) if archive else _texts(ledger)
    scores = _score(texts, [_Term(word, texts) for word in wanted])
    phrase = " ".join(spaced(query).split()) if len(wanted) > 1 else None
    for key in scores:
        heading, whole = texts[key]
        if phrase and phrase in heading:
            scores[key] += 3
        elif phrase and phrase in whole:
            scores[key] += 1
        scores[key] -= len(heading) / 1000
    if named := ledger.get(query):
        scores[named.key] = math.inf
    records = ledger.records
    return [records.get(key) or ledger.find(key) for key in sorted(scores, key=scores.__getitem__, reverse=True)]


class _Term:
    """One word of a query. Every match contains `_root`, so the slower pattern runs on only a few texts."""

    def __init__(self, word: str, texts: Texts) -> None:
        if is_unspaced(word):
            self._root = self._start = word
            pattern = re.escape(word)
        else:
            self._start = f" {word}" if len(word) > 2 and not word.isdigit() else f" {word} "
            self._root, pattern = f" {stem(word)}", f" {forms(word)} "
            if not word.isascii() and len(word) > 4:
                # We know no other language's endings, but most are a letter or two.
                self._root = f" {word[: max(4, len(word) - 2)]}"
                pattern = re.escape(self._root) + r"\S{0,3} "
        self._find_form, root = re.compile(pattern).match, self._root
        self.candidates = [key for key, text in texts.items() if root in text[1]]
        self.rarity = math.log(2 + len(texts) / (1 + len(self.candidates)))

    def fit(self, text: _Text) -> float:
        """Score the text.

        A form of the word beats a longer word that starts with it, and the heading beats the body.
        """
        heading, whole = text
        if self._root in heading:
            if self._has_form(heading):
                return 5
            if self._start in heading:
                return 2.5
        return 2 if self._has_form(whole) else self._start in whole

    def _has_form(self, text: str) -> bool:
        at = text.find(self._root)
        while at >= 0 and not self._find_form(text, at):
            at = text.find(self._root, at + 1)
        return at >= 0


def _score(texts: Texts, terms: list[_Term]) -> dict[str, float]:
    """Score the records that have every term. If there are none, score those that have any."""
    terms.sort(key=lambda term: len(term.candidates))
    scores = dict.fromkeys(terms[0].candidates, 0.0)
    for keys in (set(term.candidates) for term in terms[1:]):
        scores = {key: 0.0 for key in scores if key in keys}
    for term in terms:
        scores = {key: score + term.rarity * fit for key, score in scores.items() if (fit := term.fit(texts[key]))}
    if scores or len(terms) == 1:
        return scores
    for term in terms:
        for key in term.candidates:
            if fit := term.fit(texts[key]):
                scores[key] = scores.get(key, 0) + term.rarity * fit
    return scores
