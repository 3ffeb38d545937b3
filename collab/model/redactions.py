"""Recognising redacted texts, however they are escaped, without storing the texts themselves.

Each line of a text is redacted by itself. So a file keeps its number of lines, and a partial copy is caught too.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from collab.format.text import ADDED, unescape
from collab.text.secret_shapes import MASK

MIN_REDACTED_LENGTH = 6
"""A shorter text would match too much else."""


class LineFingerprint(NamedTuple):
    """What is stored for one redacted line. The first three values rule out most offsets without hashing."""

    initial: str
    first_word_length: int
    length: int
    salt: str
    digest: str

    @classmethod
    def of(cls, line: str) -> "LineFingerprint":
        salt = os.urandom(16).hex()
        return cls(line[0], len(line.split()[0]), len(line), salt, _digest(salt, line))

    def is_at(self, text: str, start: int) -> bool:
        return _digest(self.salt, text[start : start + self.length]) == self.digest


class CleanedLine(NamedTuple):
    """A line before and after its redacted texts were masked."""

    offset: int
    """The line's offset in the original text, in bytes."""
    old: bytes
    new: bytes


class _Escaping(NamedTuple):
    pattern: str
    resolve: Callable[[str], str]


_LEDGER = _Escaping(rf"&(?:lt|amp|#[0-9]{{1,5}});|`[^`\s]++`{ADDED}|<br>{ADDED}", unescape)
_FORMATTER = _Escaping(r"\\[!-/:-@\[-`{-~]", lambda escape: escape[1])
_JSON = _Escaping(
    r'\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]',
    lambda escape: json.loads(f'"{escape}"'),
)
_ESCAPING_CHAINS = ((_JSON, _JSON), (_JSON, _LEDGER), (_JSON,), (_LEDGER,), (_FORMATTER,), ())
"""The escapings that a text may have gone through, the outermost first."""
_ESCAPE_SIGNS = (b"\\", b"&", ADDED.encode())

_Span = tuple[int, int]


class Redactions:
    """The set of redacted lines, which can be masked in any text. It is false while it is empty."""

    def __init__(self, fingerprints: Sequence[LineFingerprint] = ()) -> None:
        self.fingerprints = fingerprints
        self._by_initial: dict[str, list[LineFingerprint]] = {}
        for fingerprint in fingerprints:
            self._by_initial.setdefault(fingerprint.initial, []).append(fingerprint)
        starts = {rf"{re.escape(each.initial)}(?=\S{{{each.first_word_length - 1}}})" for each in fingerprints}
        self._starts = re.compile("|".join(starts))

    def __bool__(self) -> bool:
        return bool(self.fingerprints)

    def including(self, lines: Iterable[str]) -> "Redactions":
        """Return a set that also has these lines."""
        new = (line for line in dict.fromkeys(lines) if (0, len(line)) not in self._spans(line))
        return Redactions([*self.fingerprints, *map(LineFingerprint.of, new)])

    def clean_text(self, text: str) -> str:
        return _decoded(self.clean(_encoded(text))) if self else text

    def clean(self, data: bytes) -> bytes:
        chunks: list[bytes] = []
        end = 0
        for offset, old, new in self.cleaned_lines(data):
            chunks += data[end:offset], new
            end = offset + len(old)
        return b"".join([*chunks, data[end:]]) if chunks else data

    def cleaned_lines(self, data: bytes) -> list[CleanedLine]:
        """Return the lines that contain a redacted text, in order."""
        if not self:
            return []
        found = []
        for start in sorted(self._suspect_lines(data)):
            old = data[start : _line_end(data, start)]
            line = _decoded(old)
            for escapings in _ESCAPING_CHAINS:
                if spans := self._stored_spans(line, escapings):
                    line = _masked(line, spans)
            if (new := _encoded(line)) != old:
                found.append(CleanedLine(start, old, new))
        return found

    def _suspect_lines(self, data: bytes) -> set[int]:
        """Return the offsets of the lines that contain an unescaped redacted text, or any escape."""
        starts = set()
        text, seen, offset = _decoded(data), 0, 0
        for start, _ in self._spans(text):
            offset += len(_encoded(text[seen:start]))
            seen = start
            starts.add(data.rfind(b"\n", 0, offset) + 1)
        for sign in _ESCAPE_SIGNS:
            end = 0
            while (at := data.find(sign, end)) >= 0:
                starts.add(data.rfind(b"\n", 0, at) + 1)
                end = _line_end(data, at)
        return starts

    def _spans(self, text: str) -> Iterator[_Span]:
        """Yield the spans of the unescaped redacted texts, in order of their starts. They may overlap."""
        if not self:
            return
        for found in self._starts.finditer(text):
            for fingerprint in self._by_initial[found[0]]:
                if fingerprint.is_at(text, found.start()):
                    yield found.start(), found.start() + fingerprint.length

    def _stored_spans(self, line: str, escapings: Sequence[_Escaping]) -> list[_Span]:
        """Return the spans of the line that are redacted texts once these escapings are undone."""
        if not escapings:
            return list(self._spans(line))
        escaping = escapings[0]
        plain, count = re.subn(escaping.pattern, lambda found: escaping.resolve(found[0]), line)
        spans = self._stored_spans(plain, escapings[1:]) if count else []
        if not spans:
            return []
        places = _places(line, escaping)
        return [(places[start][0], places[end - 1][1]) for start, end in spans]


def _places(line: str, escaping: _Escaping) -> list[_Span]:
    """Return, for each character of the unescaped text, its span in the escaped line."""
    places: list[_Span] = []
    end = 0
    for found in re.finditer(escaping.pattern, line):
        places += ((at, at + 1) for at in range(end, found.start()))
        plain = escaping.resolve(found[0])
        if found[0].startswith("`"):  # A code span that Collab added contains its word unchanged.
            first = found.start() + 1
            places += ((at, at + 1) for at in range(first, first + len(plain)))
        else:
            places += [found.span()] * len(plain)
        end = found.end()
    return places + [(at, at + 1) for at in range(end, len(line))]


def _masked(line: str, spans: Iterable[_Span]) -> str:
    """Replace the spans with the mask. If a span covers one end of a code span that Collab added, that end stays."""
    code_spans = [found.span() for found in re.finditer(_LEDGER.pattern, line) if found[0].startswith("`")]
    chunks: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            chunks += line[done:start], MASK
        if end > done:
            start, done = max(start, done), end
            chunks += (f"`{ADDED}" for opens, closes in code_spans if opens < start < closes <= end)
            chunks += ("`" for opens, closes in code_spans if start <= opens < end < closes)
    return "".join([*chunks, line[done:]]).replace(f"``{ADDED}", "")


def _line_end(data: bytes, at: int) -> int:
    end = data.find(b"\n", at)
    return end if end >= 0 else len(data)


def _digest(salt: str, text: str) -> str:
    from hashlib import blake2b  # Most ledgers never need it.

    return blake2b((salt + text).encode(errors="surrogatepass"), digest_size=16).hexdigest()


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
