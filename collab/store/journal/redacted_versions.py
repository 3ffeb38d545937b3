"""A file's versions as they would be if the redacted texts had never been in it."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

from collab.merge.passages import passages
from collab.model.redactions import Redactions
from collab.store.journal.hunks import Hunk, apply, reverse
from collab.store.journal.versions import WRITTEN, Version, Versions, fingerprint, size_only

_MOST_SUMMED_BYTES = 1024 * 1024 * 1024
"""Older versions than these keep only their size as a fingerprint: summing 10,000 large ones takes a minute."""


def redact_versions(versions: Versions, redactions: Redactions) -> None:
    """Every version stays, since an editor's older buffer needs its base."""
    walk = _Walk(versions.text, redactions)
    beside: dict[int, list[Version]] = {}
    rebuilt: dict[int, Version] = {}
    for version in reversed(versions.all):
        if version.beside:
            beside.setdefault(version.beside, []).append(version)
            continue
        for side in beside.pop(version.number, ()):
            hunks = walk.step(side.hunks)
            rebuilt[side.number] = side._replace(hunks=hunks, fingerprint=walk.fingerprint(side))
            walk.step(reverse(side.hunks))
        if version.passages:
            walk.note_passages()
        summed = walk.fingerprint(version)
        rebuilt[version.number] = version._replace(fingerprint=summed, hunks=reverse(walk.step(reverse(version.hunks))))

    cleaned = [_with_clean_facts(rebuilt[number], redactions, walk.checksums) for number in sorted(rebuilt)]
    versions.replace_all(redactions.clean(versions.text), cleaned)


class _Walk:
    """Goes from version to version, with the text as it was and as it is once cleaned."""

    def __init__(self, text: bytes, redactions: Redactions) -> None:
        self._redactions = redactions
        self._original, self._cleaned = bytearray(text), bytearray(redactions.clean(text))
        self._growths = list(self._growths_in(text, 0))
        """For each line that cleaning changes, its offset in the original and by how many bytes it grows."""
        self._left_to_sum = _MOST_SUMMED_BYTES
        self.checksums: dict[int, int] = {}
        """The checksum of each cleaned passage, by that of the original."""

    def step(self, hunks: Sequence[Hunk]) -> list[Hunk]:
        """Apply hunks to the original. Returns those that do the same to the cleaned text."""
        growths = self._growths
        sums = [0, *accumulate(growth for _, growth in growths)]
        cleaned, moved = [], []
        done = shift = 0
        for offset, removed, added in hunks:
            size = len(removed.encode())
            first, after = bisect_left(growths, (offset,)), bisect_left(growths, (offset + size,))
            new = list(self._growths_in(added.encode(), offset + shift))
            moved += [(at + shift, growth) for at, growth in growths[done:first]] + new
            done, shift = after, shift + len(added.encode()) - size
            clean = self._redactions.clean_text
            cleaned.append(
                Hunk(offset + sums[first], clean(removed) if after > first else removed, clean(added) if new else added)
            )
        self._growths = moved + [(at + shift, growth) for at, growth in growths[done:]]
        _apply_each(self._original, hunks)
        _apply_each(self._cleaned, cleaned)
        return cleaned

    def fingerprint(self, version: Version) -> str:
        if not self._growths:
            return version.fingerprint
        self._left_to_sum -= len(self._cleaned)
        if self._left_to_sum < 0 and version.shown in ("", WRITTEN):
            return size_only(len(self._cleaned), version.number)
        return fingerprint(self._cleaned)

    def note_passages(self) -> None:
        text = self._original
        for offset, _ in self._growths:
            start, end = text.rfind(b"\n#", 0, offset + 1), text.find(b"\n#", offset)
            passage = bytes(text[start + 1 : end + 1 if end >= 0 else len(text)])
            self.checksums[passages(passage).pop()] = passages(self._redactions.clean(passage)).pop()

    def _growths_in(self, text: bytes, offset: int) -> Iterator[tuple[int, int]]:
        return ((offset + at, len(new) - len(old)) for at, old, new in self._redactions.cleaned_lines(text))


def _apply_each(text: bytearray, hunks: Sequence[Hunk]) -> None:
    """A few hunks that lie far apart are quicker one by one, as the text between them is not copied."""
    for some in [[each] for each in reversed(hunks)] if len(hunks) < 5 else [hunks]:
        apply(text, some)


def _with_clean_facts(version: Version, redactions: Redactions, checksums: Mapping[int, int]) -> Version:
    write: Mapping[str, Any] | None = version.write
    if write and "after_upkeep" in write:
        records = {id: redactions.clean_text(text) for id, text in write["after_upkeep"].items()}
        write = {**write, "after_upkeep": records}
    return version._replace(
        write=write,
        passages=[checksums.get(each, each) for each in version.passages],
    )
