"""Reading and writing the journal, the file in local state that keeps the versions of the ledger or of its archive.

Only the holder of the lock changes it. It has four parts:

    header      a line of JSON with the format, and the lengths of the next two parts
    snapshot    the whole ledger as it was when the journal was last rewritten
    older       the versions up to the snapshot, one on each line
    newer       what has been appended since: versions, the clone's state, and a checkpoint after each batch

A write appends only its change. If the write also goes into the ledger's file, only that file is synced to disk. After
a power cut the file may then be ahead of the journal, and is taken in like a save.
"""

import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from collab.store.files.atomic import sync_file, write_file
from collab.store.files.contents import open_to_read
from collab.store.journal.hunks import apply
from collab.store.journal.versions import DamagedJournal, JournalVersion, fingerprint

MOST_APPENDED_VERSIONS = 400
MOST_APPENDED_BYTES = 1024 * 1024
"""The journal is compacted once more than this has been appended."""
MOST_KEPT_VERSIONS = 10_000
MOST_KEPT_BYTES = 4 * 1024 * 1024
"""How much compacting keeps. Twice the ledger's size is added, because a change to every line needs that much."""

_FORMAT = 5
_RELEASED_FORMAT = b'"format":2,'
"""In the header of a journal of version 0.1.0. Such a journal has nothing that the file lacks, so it is ignored."""
_VERSION, _CHECKPOINT, _UNFINISHED_CHECKPOINT = b"[", b"=", b"?"
"""The first byte of each kind of line. A line with the clone's state starts with "{"."""
_LONGEST_CHECKPOINT = 400
_CHUNK = 128 * 1024
_VERSIONS_PER_BATCH = 200


class Checkpoint(NamedTuple):
    """The journal's last line. It has all that a call needs to tell that nothing has happened since the last call."""

    present: int = 0
    """The number of the present ledger version."""
    last: int = 0
    """The highest number of any version."""
    ledger: str = ""
    """The fingerprint of the ledger."""
    file: str = ""
    """The fingerprint of the file, as it was last seen."""
    git_stamp: str = ""
    """Changes when HEAD or the main branch moves."""
    archive_stamp: str = ""
    """Changes when the archive's file does."""
    git_idle_stamp: int = 0
    """The modification time of git's folder when git was last found idle."""
    write_pending: bool = False
    """Whether a write has yet to reach the file."""
    replacing: str = ""
    """While the file is being replaced, the fingerprint of its old text."""
    state_offset: int = 0
    """Where in the journal the latest line with the clone's state starts."""
    generation: str = ""
    """A random value that changes whenever the journal is rewritten."""

    def to_line(self, kind: bytes = _CHECKPOINT) -> bytes:
        return kind + _json_line(self)


class Fingerprints:
    """Computes `fingerprint` for one version after another, reusing the checksums up to the first change."""

    def __init__(self) -> None:
        self._last: tuple[bytes, list[int]] = b"", [0]
        """The last text, and its running checksum after each chunk. They are one value, as threads share it."""

    def of(self, data: bytes) -> str:
        previous, checksums = self._last
        if data != previous:
            view, equal_chunks = memoryview(data), 0
            for start in range(0, len(data) - _CHUNK + 1, _CHUNK):
                if not previous.startswith(view[start : start + _CHUNK], start):
                    break
                equal_chunks += 1
            checksums = checksums[: equal_chunks + 1]
            for start in range(equal_chunks * _CHUNK, len(data), _CHUNK):
                checksums.append(zlib.crc32(view[start : start + _CHUNK], checksums[-1]))
        self._last = data, checksums
        return f"{len(data)}:{checksums[-1]:x}"


class JournalEnd(NamedTuple):
    """The last checkpoint, and the clone's state at that point."""

    checkpoint: Checkpoint
    state: Mapping[str, Any]
    is_finished: bool
    """False while the file is being replaced, and after a crash at that moment."""


class _Header(NamedTuple):
    format: int
    last_number: int
    """The number of the last version before the appended ones."""
    snapshot_size: int
    older_size: int


class Journal:
    """One journal file. `keep_private` is called with its path to make it no more readable than the ledger."""

    def __init__(self, path: Path, keep_private: Callable[[Path], None]) -> None:
        self.path, self._keep_private = path, keep_private
        self._cached_state: tuple[object, Mapping[str, Any]] = None, {}
        """Where the clone's state was last read, and that state."""

    def read_end(self) -> JournalEnd | None:
        """Read only the end of the journal. None if there is no journal, or its last line is not a checkpoint."""
        with suppress(OSError, ValueError, TypeError), open_to_read(self.path) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _LONGEST_CHECKPOINT))
            line = b"".join(file.readlines()[-1:])
            if line.startswith((_CHECKPOINT + b"[", _UNFINISHED_CHECKPOINT + b"[")) and line.endswith(b"\n"):
                checkpoint = Checkpoint(*json.loads(line[1:]))
                position = checkpoint.generation, checkpoint.state_offset
                cached_position, state = self._cached_state
                if cached_position != position:
                    file.seek(checkpoint.state_offset)
                    state = dict(json.loads(file.readline()))
                    self._cached_state = position, state
                return JournalEnd(checkpoint, state, is_finished=line.startswith(_CHECKPOINT))
        return None

    def recover_end(self, file_fingerprint: str) -> JournalEnd | None:
        """Like `read_end`, but first clean up after a writer that was killed. Raises DamagedJournal.

        Its unfinished write is confirmed if it reached the file, and is otherwise removed.
        """
        end = self.read_end()
        if end and end.is_finished:
            return end
        try:
            data = self.path.read_bytes()
        except FileNotFoundError:
            return None
        if not data or _RELEASED_FORMAT in data.partition(b"\n")[0]:
            return None
        with self.path.open("r+b") as journal:
            if end and end.checkpoint.file == file_fingerprint:
                start_of_last_line = data.rindex(b"\n", 0, -1) + 1
                journal.seek(start_of_last_line)
                journal.write(_CHECKPOINT)
            else:
                last_finished = data.rfind(b"\n" + _CHECKPOINT + b"[", 0, data.rfind(b"\n"))
                if last_finished > 0:
                    journal.truncate(data.find(b"\n", last_finished + 1) + 1)
        end = self.read_end()
        if not (end and end.is_finished):
            raise DamagedJournal
        return end

    def ledger(self, checkpoint: Checkpoint) -> bytes:
        """Rebuild the text of the ledger at a checkpoint. Raises DamagedJournal."""
        with open_to_read(self.path) as file:
            header = _parse_header(file.readline())
            text = bytearray(file.read(header.snapshot_size))
            file.seek(header.older_size, os.SEEK_CUR)
            after_snapshot = range(header.last_number + 1, checkpoint.present + 1)
            for version in _versions_in(file):
                if not version.side_of and version.number in after_snapshot:
                    apply(text, version.hunks)
        if fingerprint(text) != checkpoint.ledger:
            raise DamagedJournal
        return bytes(text)

    def versions(self, checkpoint: Checkpoint) -> list[JournalVersion]:
        """The versions up to a checkpoint, except side versions whose ledger version is no longer kept."""
        versions = [each for each in _versions_in(self._lines()) if each.number <= checkpoint.last]
        oldest = next((each.number for each in versions if not each.side_of), 0)
        if not oldest:
            raise DamagedJournal
        return [each for each in versions if (each.side_of or each.number) >= oldest]

    def append(
        self,
        versions: Sequence[JournalVersion],
        checkpoint: Checkpoint,
        state: Mapping[str, Any] | None,
        replace_file: Callable[[], bool] | None = None,
    ) -> Checkpoint | None:
        """Append versions, the clone's `state` if it has changed, and a checkpoint. Returns the checkpoint as written.

        `replace_file` is called after appending, so that a full disk fails the call while nothing has changed.
        If it returns False or raises, what was appended is removed again, and nothing is returned.
        """
        self._keep_private(self.path)
        with self.path.open("r+b", buffering=0) as file:
            start = file.seek(0, os.SEEK_END)
            data = b"".join(map(_version_line, versions))
            if state is not None:
                checkpoint = checkpoint._replace(state_offset=start + len(data))
                data += _json_line(state)
            kind = _UNFINISHED_CHECKPOINT if replace_file else _CHECKPOINT
            succeeded = False
            try:
                unwritten = memoryview(data + checkpoint.to_line(kind))
                while unwritten:
                    unwritten = unwritten[file.write(unwritten) :]
                if not replace_file and versions:
                    sync_file(file.fileno())
                succeeded = replace_file() if replace_file else True
            finally:
                with suppress(OSError):  # The next call tells from the file how an unfinished write ended.
                    if succeeded:
                        file.seek(start + len(data))
                        file.write(_CHECKPOINT)
                    else:
                        file.truncate(start)
        return checkpoint if succeeded else None

    def is_full(self, checkpoint: Checkpoint) -> bool:
        """Whether so much has been appended that the journal should be compacted."""
        with self.path.open("rb") as file:
            header = _parse_header(file.readline())
            appended_bytes = os.fstat(file.fileno()).st_size - file.tell() - header.snapshot_size - header.older_size
        return checkpoint.last - header.last_number > MOST_APPENDED_VERSIONS or appended_bytes > MOST_APPENDED_BYTES

    def compact(self, ledger: bytes, checkpoint: Checkpoint, state: Mapping[str, Any]) -> Checkpoint:
        """Rewrite the journal with a new snapshot, and without its oldest versions."""
        lines = [line for line in self._lines() if line.startswith(_VERSION)]
        room = MOST_KEPT_BYTES + 2 * len(ledger)
        kept = []
        for line in reversed(lines[-MOST_KEPT_VERSIONS:]):
            room -= len(line)
            if room < 0 and _version_number(line) < checkpoint.present:
                break
            kept.append(line)
        return self._write(ledger, reversed(kept), checkpoint, state)

    def rewrite(
        self, ledger: bytes, versions: Iterable[JournalVersion], checkpoint: Checkpoint, state: Mapping[str, Any]
    ) -> Checkpoint:
        """Create the journal with these versions, replacing any that exists."""
        return self._write(ledger, map(_version_line, versions), checkpoint, state)

    def _write(
        self, ledger: bytes, version_lines: Iterable[bytes], checkpoint: Checkpoint, state: Mapping[str, Any]
    ) -> Checkpoint:
        older = [b"\n", *version_lines]
        older_size = sum(map(len, older))
        header = _json_line(_Header(_FORMAT, checkpoint.last, len(ledger), older_size)._asdict())
        checkpoint = checkpoint._replace(
            generation=os.urandom(6).hex(), state_offset=len(header) + len(ledger) + older_size, replacing=""
        )
        self._keep_private(self.path)
        write_file(self.path, b"".join([header, ledger, *older, _json_line(state), checkpoint.to_line()]))
        return checkpoint

    def _lines(self) -> Iterator[bytes]:
        """The lines after the snapshot, one by one. Reading all at once would raise a server's memory use for good."""
        with open_to_read(self.path) as file:
            file.seek(_parse_header(file.readline()).snapshot_size, os.SEEK_CUR)
            yield from file


def _parse_header(line: bytes) -> _Header:
    with suppress(ValueError, TypeError):
        header = _Header(**json.loads(line))
        if header.format == _FORMAT:
            return header
    raise DamagedJournal


def _version_line(version: JournalVersion) -> bytes:
    """A JSON list of the version's fields without the empty ones at its end, then a tab and its details."""
    number, version_fingerprint, details, *optional = version
    while optional and not optional[-1]:
        optional.pop()
    return b"%s\t%s\n" % (_json_line([number, version_fingerprint, *optional]).rstrip(), details)


def _version_number(line: bytes) -> int:
    return int(line[1 : line.index(b",")])


def _versions_in(all_lines: Iterable[bytes]) -> Iterator[JournalVersion]:
    """Parse the version lines in batches. All at once would take twice the memory, and one by one twice the time."""
    lines = (line[:-1].split(b"\t") for line in all_lines if line.startswith(_VERSION) and line.endswith(b"\n"))
    try:
        while batch := list(islice(lines, _VERSIONS_PER_BATCH)):
            all_fields = json.loads(b"[%s]" % b",".join(fields for fields, _ in batch))
            for (number, version_fingerprint, *optional), (_, details) in zip(all_fields, batch, strict=True):
                yield JournalVersion(number, version_fingerprint, details, *optional)
    except (ValueError, TypeError):
        raise DamagedJournal from None


def _json_line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"
