"""The present and the recent versions of one file, and which of them a save was made from."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from collab.errors import Damaged
from collab.store.journal.hunks import Hunk, apply, hunks_between, reverse
from collab.text.patterns import lazy_pattern

WRITTEN, SAVED, CHECKED_OUT = "written", "saved", "checked out"
"""Who put a version in the file: Collab, an editor, or git."""

# A history line is known by its time and action, so it stays the same line if somebody rewords its note or replaces
# a name. Renewing a lease is the one write that adds no history line, so leases tell equal histories apart.
_STAMP = lazy_pattern(
    r"(?m)^ *[-*+] +(?:lease until: )?([0-9-]{10}T[0-9:]{8}Z)(?: @[^\s:]+ (created \([a-z2-7]{8}\)|[a-z]+))?"
)


class DamagedJournal(Damaged):
    def __init__(self) -> None:
        super().__init__("journal-damaged", "this clone's journal is damaged", "run the command again")


class Version(NamedTuple):
    """Either a version of the ledger itself, or a side version: another text that the file has shown."""

    number: int
    fingerprint: str
    hunks: Sequence[Hunk]
    """From the ledger's previous version; for a side version, from the one that it is `beside`."""
    beside: int = 0
    shown: str = ""
    """Who put it in the file. Empty if the file never showed it."""
    base: int = 0
    """For a save, the version that it was made from. For a restore, the version that lacked something."""
    foreign: bool = False
    """It differs from what the person is likely to have in front of them, as a stranger's branch does."""
    write: Mapping[str, Any] | None = None
    """What `undo` needs to know."""
    commit: str = ""
    """The commit that was taken in with this version."""
    passages: Sequence[int] = ()
    """Checksums of the passages that this commit changed."""


class _Score(NamedTuple):
    """How a version differs from a text. The least is the most alike."""

    lacking: int
    """History lines that only the text has."""
    others: int
    """History lines that only the version has."""
    leases: int


_SAME = _Score(0, 0, 0)


def fingerprint(text: bytes | bytearray) -> str:
    return f"{len(text)}:{zlib.crc32(text):x}"


def size_only(size: int, number: int) -> str:
    """In place of the fingerprint of an old version that a redaction has changed. It matches no other."""
    return f"{size}:version {number}"


def has_same_history(one: bytes, other: bytes) -> bool:
    """Whether history lines cannot tell the two texts apart."""
    return _Comparison(one, other).score[:2] == _SAME[:2]


class Versions:
    """`text` is the ledger now. Earlier versions are loaded only when they are needed."""

    def __init__(self, text: bytes, present: int, last: int, load: Callable[[], list[Version]]) -> None:
        self.text = text
        self.present = present
        """The number of the ledger's present version."""
        self.last = last
        """The highest number of any version."""
        self.unsaved: list[Version] = []
        self._saved_since: list[Version] = []
        self._load = load

    @classmethod
    def starting_with(cls, text: bytes, shown: str) -> "Versions":
        versions = cls(text, 0, 0, list)
        versions.advance(text, shown=shown)
        return versions

    @cached_property
    def _loaded(self) -> list[Version]:
        return self._load()

    @property
    def all(self) -> list[Version]:
        """Oldest first."""
        return self._loaded + self._saved_since + self.unsaved

    def replace_all(self, text: bytes, versions: list[Version]) -> None:
        """The journal must then be rewritten."""
        self.text, self._loaded, self._saved_since, self.unsaved = text, versions, [], []

    def mark_saved(self) -> None:
        self._saved_since += self.unsaved
        self.unsaved = []

    def advance(self, text: bytes, fingerprint_of: Callable[[bytes], str] = fingerprint, **facts: Any) -> Version:
        """Make `text` the ledger."""
        self.present = self.last = self.last + 1
        version = Version(self.last, fingerprint_of(text), hunks_between(self.text, text), **facts)
        self.unsaved.append(version)
        self.text = text
        return version

    def note(self, text: bytes, near: Version | None = None, **facts: Any) -> Version:
        """Remember a text that the file has shown, as its difference from `near` or from the ledger."""
        beside = (near.beside or near.number) if near else self.present
        self.last += 1
        version = Version(self.last, fingerprint(text), hunks_between(self._ledger_at(beside), text), beside, **facts)
        self.unsaved.append(version)
        return version

    def find(self, text: bytes) -> Version | None:
        """The latest version with exactly this text."""
        wanted = fingerprint(text)
        return next((each for each in reversed(self.all) if each.fingerprint == wanted), None)

    def last_shown(self) -> Version | None:
        return next((each for each in reversed(self.all) if each.shown), None)

    def text_of(self, version: Version) -> bytes:
        text = bytearray(self._ledger_at(version.beside or version.number))
        if version.beside:
            apply(text, version.hunks)
        if version.fingerprint not in (fingerprint(text), size_only(len(text), version.number)):
            raise DamagedJournal
        return bytes(text)

    def text_before(self, version: Version) -> bytes:
        """The ledger before one of its versions."""
        return self._ledger_at(version.number - 1)

    def earlier_texts(self) -> Iterator[bytes]:
        """The ledger's earlier versions, the latest first."""
        text = bytearray(self.text)
        for version in reversed(self.all):
            if version.hunks and not version.beside:
                apply(text, reverse(version.hunks))
                yield bytes(text)

    def base_of(self, save: bytes) -> Version:
        """The version that an editor had opened: of those with the save's history lines, the last shown."""
        ties = self.most_alike(save, shown_only=True)
        base = ties[-1]
        if not base.foreign:
            distinct = {each.fingerprint: each for each in ties}
            rivals = [base, *(each for each in distinct.values() if each.foreign)]
            if len(rivals) > 1:  # An editor can outlast a switch of branches.
                base = min(rivals, key=lambda each: _distance(self.text_of(each), save))

        # If the last save cut out history lines and this one has them again, it undoes that save.
        saves = {each.number: each for each in self.all if each.shown == SAVED}
        if (last := max(saves, default=0)) > ties[-1].number and _descends_from(saves[last], ties, saves):
            return saves[last]
        return base

    def most_alike(self, text: bytes, *, shown_only: bool) -> list[Version]:
        """The versions that share most history lines with the text, and have fewest others. Oldest first."""
        comparison = _Comparison(text, self.text)
        beside: dict[int, list[Version]] = {}
        scores: list[tuple[_Score, Version]] = []
        matched = False
        for version in reversed(self.all):
            if version.beside:
                beside.setdefault(version.beside, []).append(version)
                continue
            if matched and comparison.score != _SAME and not beside:
                break  # Earlier versions have still fewer lines.
            for side in beside.pop(version.number, ()):
                comparison.apply(side.hunks)
                scores.append((comparison.score, side))
                comparison.apply(side.hunks, backwards=True)
            scores.append((comparison.score, version))
            matched = matched or (comparison.score == _SAME and bool(version.shown))
            comparison.apply(version.hunks, backwards=True)

        scores = [(score, each) for score, each in scores if each.shown or not shown_only] or scores
        best = min(score for score, _ in scores)
        if best.lacking and best.others:
            # The text was not cut from that version: it comes from elsewhere, and shares an ancestor with it.
            best = min((score for score, _ in scores if not score.others), default=best)
        return sorted((each for score, each in scores if score == best), key=lambda each: each.number)

    def _ledger_at(self, number: int) -> bytes:
        if number >= self.present:
            return self.text
        text = bytearray(self.text)
        for version in reversed(self.all):
            if version.number <= number:
                break
            if not version.beside:
                apply(text, reverse(version.hunks))
        return bytes(text)


class _Comparison:
    """The history lines of a version beside those that are wanted, kept up to date from version to version."""

    def __init__(self, wanted: bytes, version: bytes) -> None:
        self._surplus: Counter[tuple[str, str]] = Counter()
        self._lacking = self._others = self._leases = 0
        self.apply(hunks_between(wanted, version))

    @property
    def score(self) -> _Score:
        return _Score(self._lacking, self._others, self._leases)

    def apply(self, hunks: Iterable[Hunk], *, backwards: bool = False) -> None:
        for _, removed, added in hunks:
            self._count(removed, 1 if backwards else -1)
            self._count(added, -1 if backwards else 1)

    def _count(self, text: str, step: int) -> None:
        for stamp in _STAMP.findall(text):
            before = self._surplus[stamp]
            self._surplus[stamp] = before + step
            if not stamp[1]:
                self._leases += abs(before + step) - abs(before)
            elif min(before, before + step) < 0:
                self._lacking -= step
            else:
                self._others += step


def _descends_from(save: Version, ancestors: Sequence[Version], saves: Mapping[int, Version]) -> bool:
    """Whether saves alone lead from one of the ancestors to this save."""
    numbers, base = {each.number for each in ancestors}, save.base
    while base in saves and base not in numbers:
        base = saves[base].base
    return base in numbers


def _distance(one: bytes, other: bytes) -> int:
    """How many lines only one of the texts has."""
    lines = Counter(one.splitlines())
    lines.subtract(other.splitlines())
    return sum(map(abs, lines.values()))
