"""The present and the recent versions of one file, and the search for the version that a save was made from.

There are two kinds of version. *Ledger versions* form a chain that ends in the live ledger. A *side version* is a text
that was in the file without becoming the ledger, such as a checkout of another branch. Side versions are kept because
an editor may have opened one, and may save it later.
"""

import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, cast

from collab.errors import Damaged
from collab.store.journal.hunks import Hunk, apply, hunks_between, reverse
from collab.store.journal.undo_info import UndoInfo

COLLAB, EDITOR, GIT = "collab", "editor", "git"
"""The programs that can put a version in the file."""

# A history line is identified by its time and action, so it stays the same line if somebody rewords its note or
# replaces a name. Renewing a lease is the one write that adds no history line, so leases are matched too, with an
# empty action.
_TIME_AND_ACTION = (
    r"(?m)^ *[-*+] +(?:lease until: )?([0-9-]{10}T[0-9:]{8}Z)(?: @[^\s:]+ (created \([a-z2-7]{8}\)|[a-z]+))?"
)


class DamagedJournal(Damaged):
    def __init__(self) -> None:
        super().__init__("journal-damaged", "this clone's journal is damaged", "run the command again")


class JournalVersion(NamedTuple):
    """One ledger version or side version, stored as a difference from a ledger version."""

    number: int
    fingerprint: str
    details: bytes
    """The `hunks` and the `write` as JSON. A call needs few of them, and decoding all would triple its memory."""
    side_of: int = 0
    """For a side version, the number of the ledger version to which its hunks apply. Otherwise 0."""
    placed_by: str = ""
    """COLLAB, EDITOR or GIT. Empty if this version was never in the file."""
    base: int = 0
    """For a save, the version that it was made from. For a RESTORE write, the version that `undo` goes back to."""
    from_other_branch: bool = False
    """Whether it has changes that are not live, as a stranger's branch or an unfinished merge does."""
    commit: str = ""
    """The commit that was taken in with this version."""
    passages: Sequence[int] = ()
    """The checksums of the passages that this commit changed."""

    @property
    def hunks(self) -> Sequence[Hunk]:
        """The difference from the previous ledger version or, for a side version, from the version `side_of`."""
        return cast(Sequence[Hunk], _decode(self.details)[0])

    @property
    def write(self) -> UndoInfo | None:
        """Set if `undo` can take this version back."""
        return cast(UndoInfo | None, _decode(self.details)[1])


def encode_details(hunks: Sequence[Hunk], write: UndoInfo | None = None) -> bytes:
    return json.dumps([hunks, write], separators=(",", ":")).encode()


def _decode(details: bytes) -> tuple[object, object]:
    try:
        hunks, write = json.loads(details)
    except (ValueError, TypeError):
        raise DamagedJournal from None
    return hunks, write


class _Difference(NamedTuple):
    """How a version differs from a text. The smallest value means the most alike."""

    missing: int
    """The number of history lines that only the text has."""
    extra: int
    """The number of history lines that only the version has."""
    leases: int
    """The number of lease times that only one of them has."""


_NO_DIFFERENCE = _Difference(0, 0, 0)


def fingerprint(text: bytes | bytearray) -> str:
    """A short value that identifies a text: its size and its checksum."""
    return f"{len(text)}:{zlib.crc32(text):x}"


def size_only_fingerprint(size: int, number: int) -> str:
    """A fingerprint that matches no other, for an old version whose checksum a redaction did not compute again."""
    return f"{size}:version {number}"


def has_same_history(one: bytes, other: bytes) -> bool:
    """Whether the two texts have the same history lines."""
    difference = _Comparison(one, other).difference
    return not difference.missing and not difference.extra


class VersionHistory:
    """The versions of one file during one call. Earlier ones are read from the journal only when they are needed."""

    def __init__(self, text: bytes, present: int, last: int, load: Callable[[], list[JournalVersion]]) -> None:
        self.text = text
        """The text of the present ledger version."""
        self.present = present
        """The number of the present ledger version."""
        self.last = last
        """The highest number of any version, side versions included."""
        self.unsaved: list[JournalVersion] = []
        """The versions that are not in the journal yet."""
        self._saved_in_this_call: list[JournalVersion] = []
        self._load = load

    @classmethod
    def starting_with(cls, text: bytes) -> "VersionHistory":
        """A new history with one version, which counts as checked out by git."""
        versions = cls(text, 0, 0, list)
        versions.advance(text, placed_by=GIT)
        return versions

    @cached_property
    def _loaded(self) -> list[JournalVersion]:
        return self._load()

    @property
    def all(self) -> list[JournalVersion]:
        """Every version that is kept, oldest first."""
        return self._loaded + self._saved_in_this_call + self.unsaved

    def replace_all(self, text: bytes, versions: list[JournalVersion]) -> None:
        """Replace the whole history. The caller must then rewrite the journal."""
        self.text, self._loaded = text, versions
        self._saved_in_this_call, self.unsaved = [], []

    def mark_saved(self) -> None:
        self._saved_in_this_call += self.unsaved
        self.unsaved = []

    def advance(
        self,
        text: bytes,
        fingerprint_of: Callable[[bytes], str] = fingerprint,
        write: UndoInfo | None = None,
        **fields: Any,
    ) -> JournalVersion:
        """Add `text` as the new present ledger version, with these further fields of JournalVersion."""
        self.present = self.last = self.last + 1
        details = encode_details(hunks_between(self.text, text), write)
        version = JournalVersion(self.last, fingerprint_of(text), details, **fields)
        self.unsaved.append(version)
        self.text = text
        return version

    def add_side_version(self, text: bytes, near: JournalVersion | None = None, **fields: Any) -> JournalVersion:
        """Remember a text that was in the file. It takes less room if `near` is a version that resembles it."""
        side_of = (near.side_of or near.number) if near else self.present
        hunks = hunks_between(self._ledger_at(side_of), text)
        self.last += 1
        version = JournalVersion(self.last, fingerprint(text), encode_details(hunks), side_of, **fields)
        self.unsaved.append(version)
        return version

    def find(self, text: bytes) -> JournalVersion | None:
        """The latest version with exactly this text."""
        wanted = fingerprint(text)
        return next((each for each in reversed(self.all) if each.fingerprint == wanted), None)

    def last_in_file(self) -> JournalVersion | None:
        """The version that was put in the file most recently."""
        return next((each for each in reversed(self.all) if each.placed_by), None)

    def text_of(self, version: JournalVersion) -> bytes:
        """Rebuild the text of a version. Raises DamagedJournal if it does not match its fingerprint."""
        text = bytearray(self._ledger_at(version.side_of or version.number))
        if version.side_of:
            apply(text, version.hunks)
        if version.fingerprint not in (fingerprint(text), size_only_fingerprint(len(text), version.number)):
            raise DamagedJournal
        return bytes(text)

    def text_before(self, version: JournalVersion) -> bytes:
        """The text of the ledger just before this ledger version."""
        return self._ledger_at(version.number - 1)

    def earlier_texts(self) -> Iterator[bytes]:
        """The texts of the earlier ledger versions, latest first."""
        text = bytearray(self.text)
        for version in reversed(self.all):
            if not version.side_of and (hunks := version.hunks):
                apply(text, reverse(hunks))
                yield bytes(text)

    def base_of(self, save: bytes) -> JournalVersion:
        """The version that the editor had opened: of those most like the save, the last that was in the file."""
        candidates = self.most_alike(save, was_in_file=True)
        latest = candidates[-1]

        # If the last save cut out history lines and this one has them again, this one undoes that save.
        saves = {each.number: each for each in self.all if each.placed_by == EDITOR}
        last_save = max(saves, default=0)
        if last_save > latest.number and _descends_from(saves[last_save], candidates, saves):
            return saves[last_save]

        if latest.from_other_branch:
            return latest
        # An editor can stay open across a switch of branches, so it may still have had another branch's version.
        other_candidates = [each for each in candidates if each.from_other_branch]
        own_save = 0
        if latest != self.last_in_file():
            # The buffer is old, so it may be any version since the editor's last save. Take the most similar one,
            # so that text which the buffer never had does not count as deleted.
            own_save = max((each.number for each in candidates if each.placed_by == EDITOR), default=0)
            other_candidates += [each for each in candidates if each.number >= own_save]
        distinct = {each.fingerprint: each for each in other_candidates if each.fingerprint != latest.fingerprint}
        if not distinct:
            return latest
        # If two are equally near, the buffer has some of what the editor's last save had, and so comes from that.
        latest_first = [latest, *reversed(distinct.values())]
        return min(
            latest_first, key=lambda each: (count_differing_lines(self.text_of(each), save), each.number != own_save)
        )

    def most_alike(self, text: bytes, *, was_in_file: bool = False) -> list[JournalVersion]:
        """The versions that share most history lines with the text, and have fewest others. Oldest first.

        With `was_in_file`, versions that were never in the file are left out, unless there are no others.
        """
        compared = self._compare_with(text)
        if was_in_file:
            compared = [(difference, each) for difference, each in compared if each.placed_by] or compared
        best = min(difference for difference, _ in compared)
        if best.missing and best.extra:
            # The text was not made from that version. It comes from elsewhere, so look for an ancestor of both.
            best = min((difference for difference, _ in compared if not difference.extra), default=best)
        return sorted((each for difference, each in compared if difference == best), key=lambda each: each.number)

    def _compare_with(self, text: bytes) -> list[tuple[_Difference, JournalVersion]]:
        """Compare the versions with a text, from the present backwards, until no earlier one can be more alike."""
        comparison = _Comparison(text, self.text)
        waiting_sides: dict[int, list[JournalVersion]] = {}
        compared: list[tuple[_Difference, JournalVersion]] = []
        has_exact_match = False
        for version in reversed(self.all):
            if version.side_of:  # It is compared when the walk reaches its ledger version.
                waiting_sides.setdefault(version.side_of, []).append(version)
                continue
            if has_exact_match and comparison.difference != _NO_DIFFERENCE and not waiting_sides:
                break  # Earlier versions have still fewer history lines.
            for side in waiting_sides.pop(version.number, ()):
                comparison.apply(side.hunks)
                compared.append((comparison.difference, side))
                comparison.apply(side.hunks, backwards=True)
            compared.append((comparison.difference, version))
            if version.placed_by and comparison.difference == _NO_DIFFERENCE:
                has_exact_match = True
            comparison.apply(version.hunks, backwards=True)
        return compared

    def _ledger_at(self, number: int) -> bytes:
        if number >= self.present:
            return self.text
        text = bytearray(self.text)
        for version in reversed(self.all):
            if version.number <= number:
                break
            if not version.side_of:
                apply(text, reverse(version.hunks))
        return bytes(text)


class _Comparison:
    """Compares the history lines of a version with those of a fixed text. Applying hunks moves to another version."""

    def __init__(self, text: bytes, version: bytes) -> None:
        self._surplus: Counter[tuple[str, str]] = Counter()
        """For each time and action, how many more such lines the version has than the text."""
        self._missing = self._extra = self._leases = 0
        self.apply(hunks_between(text, version))

    @property
    def difference(self) -> _Difference:
        return _Difference(self._missing, self._extra, self._leases)

    def apply(self, hunks: Iterable[Hunk], *, backwards: bool = False) -> None:
        step = -1 if backwards else 1
        for _, removed, added in hunks:
            self._count(removed, -step)
            self._count(added, step)

    def _count(self, lines: str, step: int) -> None:
        """Count these lines as added to the version (`step` is 1) or as removed from it (-1)."""
        for key in re.findall(_TIME_AND_ACTION, lines):
            before = self._surplus[key]
            after = self._surplus[key] = before + step
            is_lease = not key[1]
            if is_lease:
                self._leases += abs(after) - abs(before)
            elif min(before, after) < 0:
                self._missing -= step
            else:
                self._extra += step


def _descends_from(
    save: JournalVersion, ancestors: Sequence[JournalVersion], saves: Mapping[int, JournalVersion]
) -> bool:
    """Whether a chain of nothing but saves leads from one of the ancestors to this save."""
    numbers = {each.number for each in ancestors}
    base = save.base
    while base in saves and base not in numbers:
        base = saves[base].base
    return base in numbers


def count_differing_lines(one: bytes, other: bytes) -> int:
    lines = Counter(one.splitlines())
    lines.subtract(other.splitlines())
    return sum(abs(count) for line, count in lines.items() if line.strip())
