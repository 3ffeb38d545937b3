"""Rewriting a file's versions as they would be if the redacted texts had never been in it."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from collab.merge.passages import passage_checksums
from collab.model.redactions import Redactions
from collab.store.journal.hunks import Hunk, apply, reverse
from collab.store.journal.versions import (
    COLLAB,
    JournalVersion,
    VersionHistory,
    encode_details,
    fingerprint,
    size_only_fingerprint,
)

_MAX_CHECKSUMMED_BYTES = 1024 * 1024 * 1024
"""After checksumming this much, older versions get only their size as a fingerprint. Doing all could take a minute."""


def redact_versions(versions: VersionHistory, redactions: Redactions) -> None:
    """Remove the redacted texts from every version. None is dropped, as it may be the base of an editor's buffer."""
    walker = _VersionWalker(versions.text, redactions)
    waiting_sides: dict[int, list[JournalVersion]] = {}
    rebuilt: dict[int, JournalVersion] = {}
    for version in reversed(versions.all):
        if version.side_of:
            waiting_sides.setdefault(version.side_of, []).append(version)
            continue
        for side in waiting_sides.pop(version.number, ()):
            hunks = walker.step(side.hunks)
            rebuilt[side.number] = side._replace(details=encode_details(hunks), fingerprint=walker.fingerprint(side))
            walker.step(reverse(side.hunks))
        if version.passages:
            walker.note_passages()
        new_fingerprint = walker.fingerprint(version)
        hunks_to_previous = walker.step(reverse(version.hunks))
        details = encode_details(reverse(hunks_to_previous), version.write)
        rebuilt[version.number] = version._replace(fingerprint=new_fingerprint, details=details)

    cleaned = [_with_clean_fields(rebuilt[number], redactions, walker.checksums) for number in sorted(rebuilt)]
    versions.replace_all(redactions.clean(versions.text), cleaned)


class _VersionWalker:
    """Moves from version to version, keeping both the original text and the cleaned text of the current one."""

    def __init__(self, text: bytes, redactions: Redactions) -> None:
        self._redactions = redactions
        self._original, self._cleaned = bytearray(text), bytearray(redactions.clean(text))
        self._growths = list(self._growths_in(text, 0))
        """For each line that cleaning changes, its offset in the original and by how many bytes it grows."""
        self._checksum_budget = _MAX_CHECKSUMMED_BYTES
        self.checksums: dict[int, int] = {}
        """The checksum of each cleaned passage, by that of the original."""

    def step(self, hunks: Sequence[Hunk]) -> list[Hunk]:
        """Apply hunks to the original. Returns those that do the same to the cleaned text."""
        growths, clean = self._growths, self._redactions.clean_text
        growth_before = [0, *accumulate(growth for _, growth in growths)]
        cleaned_hunks, new_growths = [], []
        copied = 0  # How many of `growths` have been carried over or dropped.
        shift = 0  # By how much the hunks so far have moved what follows them.
        for offset, removed, added in hunks:
            size = len(removed.encode())
            # `growths[first:after]` are in the lines that the hunk removes.
            first, after = bisect_left(growths, (offset,)), bisect_left(growths, (offset + size,))
            in_added = list(self._growths_in(added.encode(), offset + shift))
            new_growths += [(at + shift, growth) for at, growth in growths[copied:first]] + in_added
            copied = after
            shift += len(added.encode()) - size
            clean_removed = clean(removed) if after > first else removed
            clean_added = clean(added) if in_added else added
            cleaned_hunks.append(Hunk(offset + growth_before[first], clean_removed, clean_added))
        self._growths = new_growths + [(at + shift, growth) for at, growth in growths[copied:]]
        _apply_each(self._original, hunks)
        _apply_each(self._cleaned, cleaned_hunks)
        return cleaned_hunks

    def fingerprint(self, version: JournalVersion) -> str:
        """The new fingerprint of `version`, which must be the current one."""
        if not self._growths:
            return version.fingerprint
        self._checksum_budget -= len(self._cleaned)
        if self._checksum_budget < 0 and version.placed_by in ("", COLLAB):
            return size_only_fingerprint(len(self._cleaned), version.number)
        return fingerprint(self._cleaned)

    def note_passages(self) -> None:
        """Add to `checksums` each passage of the current version that cleaning changes."""
        text = self._original
        for offset, _ in self._growths:
            start, end = text.rfind(b"\n#", 0, offset + 1), text.find(b"\n#", offset)
            passage = bytes(text[start + 1 : end + 1 if end >= 0 else len(text)])
            self.checksums[passage_checksums(passage).pop()] = passage_checksums(self._redactions.clean(passage)).pop()

    def _growths_in(self, text: bytes, offset: int) -> Iterator[tuple[int, int]]:
        return ((offset + at, len(new) - len(old)) for at, old, new in self._redactions.cleaned_lines(text))


def _apply_each(text: bytearray, hunks: Sequence[Hunk]) -> None:
    """Like `apply`. A few hunks are applied one by one, which is quicker as the text between them is not copied."""
    if len(hunks) >= 5:
        apply(text, hunks)
        return
    for hunk in reversed(hunks):
        apply(text, [hunk])


def _with_clean_fields(version: JournalVersion, redactions: Redactions, checksums: Mapping[int, int]) -> JournalVersion:
    """Clean the fields that quote the text or depend on it, apart from the hunks and the fingerprint."""
    write = version.write
    if write and "after_upkeep" in write:
        records = {id: redactions.clean_text(text) for id, text in write["after_upkeep"].items()}
        write = {**write, "after_upkeep": records}
    passages = [checksums.get(each, each) for each in version.passages]
    return version._replace(details=encode_details(version.hunks, write), passages=passages)
