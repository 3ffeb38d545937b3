"""The journal: where local state keeps a file's versions. Only the holder of the lock changes it.

    head        a line of JSON with the format, and the lengths of the next two parts
    snapshot    the whole ledger as it was when the journal was last rewritten
    older       the versions up to the snapshot, a line each
    newer       what has been appended since: versions, the clone's state, and a seal after each batch

A write appends only its change. That is not synced if the write also goes into the file, which is: after a
power cut the file is then ahead of the journal, and is taken in like a save.
"""

import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import islice, starmap
from pathlib import Path
from typing import Any, NamedTuple

from collab.store.files.atomic import sync_file, write_file
from collab.store.files.contents import open_to_read
from collab.store.journal.hunks import apply
from collab.store.journal.versions import DamagedJournal, Version, fingerprint

MOST_APPENDED_VERSIONS = 400
MOST_APPENDED_BYTES = 1024 * 1024
MOST_KEPT_VERSIONS = 10_000
MOST_KEPT_BYTES = 4 * 1024 * 1024
"""Besides twice the ledger's size, which one change of every line takes."""

_FORMAT = 3
_VERSION, _STATE, _SEAL, _UNFINISHED_SEAL = b"[", b"{", b"=", b"?"
"""The first byte of each kind of line."""
_LONGEST_SEAL = 400
_CHUNK = 128 * 1024
_BATCH = 200


class Seal(NamedTuple):
    """All that a call must know to tell that nothing has happened since the last one."""

    present: int
    last: int
    """As in `Versions`."""
    ledger: str
    file: str
    """The fingerprints of the ledger, and of the file as it was last seen."""
    git: str = ""
    archive: str = ""
    """Stand for the positions of HEAD and the main branch, and for the archive's file."""
    git_idle_at: int = 0
    """The time stamp that git's folder had when git was last found idle."""
    owed: bool = False
    """Whether a write waits for the file."""
    replacing: str = ""
    """While the file is being replaced, its old fingerprint."""
    state_at: int = 0
    """The offset of the latest state."""
    epoch: str = ""
    """Changes whenever the journal is rewritten."""

    def to_line(self, kind: bytes = _SEAL) -> bytes:
        return kind + _line(self)


class Fingerprints:
    """Like `fingerprint`, for one version after another: the stretch before the first change is not summed again."""

    def __init__(self) -> None:
        self._last: tuple[bytes, list[int]] = b"", [0]

    def of(self, data: bytes) -> str:
        known, sums = self._last
        if data != known:
            view, same = memoryview(data), 0
            for start in range(0, len(data) - _CHUNK + 1, _CHUNK):
                if not known.startswith(view[start : start + _CHUNK], start):
                    break
                same += 1
            sums = sums[: same + 1]
            for start in range(same * _CHUNK, len(data), _CHUNK):
                sums.append(zlib.crc32(view[start : start + _CHUNK], sums[-1]))
        self._last = data, sums
        return f"{len(data)}:{sums[-1]:x}"


class Tip(NamedTuple):
    seal: Seal
    state: Mapping[str, Any]
    finished: bool
    """False while the file is being replaced, and after a crash at that moment."""


class _Head(NamedTuple):
    format: int
    number: int
    """That of the last version before the appended ones."""
    snapshot: int
    older: int


class Journal:
    """`keep_private` makes a file no more readable than the ledger."""

    def __init__(self, path: Path, keep_private: Callable[[Path], None]) -> None:
        self.path, self._keep_private = path, keep_private
        self._state: tuple[object, Mapping[str, Any]] = None, {}

    def tip(self) -> Tip | None:
        """The last seal, read without the rest. None if there is no journal, or it does not end in a seal."""
        with suppress(OSError, ValueError, TypeError), open_to_read(self.path) as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LONGEST_SEAL))
            line = b"".join(file.readlines()[-1:])
            if line.startswith((_SEAL + b"[", _UNFINISHED_SEAL + b"[")) and line.endswith(b"\n"):
                seal = Seal(*json.loads(line[1:]))
                known_at, state = self._state
                if known_at != (seal.epoch, seal.state_at):
                    file.seek(seal.state_at)
                    state = dict(json.loads(file.readline()))
                    self._state = (seal.epoch, seal.state_at), state
                return Tip(seal, state, line.startswith(_SEAL))
        return None

    def finished_tip(self, file: str) -> Tip | None:
        """The last seal that stands, given the file's fingerprint. What a killed writer left after it is removed.

        None if there is no journal, or one of the released first version, which held nothing that the file lacked.
        """
        tip = self.tip()
        if tip and tip.finished:
            return tip
        try:
            data = self.path.read_bytes()
        except FileNotFoundError:
            return None
        if not data or b'"format":2,' in data.partition(b"\n")[0]:
            return None
        with self.path.open("r+b") as journal:
            if tip and tip.seal.file == file:
                journal.seek(data.rindex(b"\n", 0, -1) + 1)
                journal.write(_SEAL)
            else:
                last_seal = data.rfind(b"\n" + _SEAL + b"[", 0, data.rfind(b"\n"))
                journal.truncate(data.find(b"\n", last_seal + 1) + 1 if last_seal > 0 else len(data))
        tip = self.tip()
        if not (tip and tip.finished):
            raise DamagedJournal
        return tip

    def ledger(self, seal: Seal) -> bytes:
        """The version that a seal stands for."""
        head, snapshot, _, newer = self._parts(with_older=False)
        text = bytearray(snapshot)
        for version in _versions_in(newer):
            if not version.beside and head.number < version.number <= seal.present:
                apply(text, version.hunks)
        if fingerprint(ledger := bytes(text)) != seal.ledger:
            raise DamagedJournal
        return ledger

    def versions(self, seal: Seal) -> list[Version]:
        """Those up to a seal, without side versions whose version of the ledger is no longer kept."""
        _, _, older, newer = self._parts(with_snapshot=False)
        versions = [each for part in (older, newer) for each in _versions_in(part) if each.number <= seal.last]
        oldest = next((each.number for each in versions if not each.beside), 0)
        if not oldest:
            raise DamagedJournal
        return [each for each in versions if (each.beside or each.number) >= oldest]

    def append(
        self,
        versions: Sequence[Version],
        seal: Seal,
        state: Mapping[str, Any] | None,
        replace_file: Callable[[], bool] | None = None,
    ) -> Seal | None:
        """Add versions, with a new `state` if there is one. Returns the seal as it was written.

        With `replace_file` they stand only if that succeeds. Appending comes first, so that a full disk
        fails the call while nothing has changed.
        """
        self._keep_private(self.path)
        with self.path.open("r+b", buffering=0) as file:
            start = file.seek(0, os.SEEK_END)
            data = b"".join(map(_version_line, versions))
            if state is not None:
                seal = seal._replace(state_at=start + len(data))
                data += _line(state)
            stands = False
            try:
                rest = memoryview(data + seal.to_line(_UNFINISHED_SEAL if replace_file else _SEAL))
                while rest:
                    rest = rest[file.write(rest) :]
                if not replace_file and versions:
                    sync_file(file.fileno())
                stands = replace_file() if replace_file else True
            finally:
                with suppress(OSError):  # The next call tells from the file how an unfinished write ended.
                    if stands:
                        file.seek(start + len(data))
                        file.write(_SEAL)
                    else:
                        file.truncate(start)
        return seal if stands else None

    def is_full(self, seal: Seal) -> bool:
        with self.path.open("rb") as file:
            head = _read_head(file.readline())
            appended = os.fstat(file.fileno()).st_size - file.tell() - head.snapshot - head.older
        return seal.last - head.number > MOST_APPENDED_VERSIONS or appended > MOST_APPENDED_BYTES

    def compact(self, ledger: bytes, seal: Seal, state: Mapping[str, Any]) -> Seal:
        """Rewrite the journal with a new snapshot, and without its oldest versions."""
        _, _, older, newer = self._parts(with_snapshot=False)
        lines = [line for line in (older + newer).splitlines(keepends=True) if line.startswith(_VERSION)]
        room, kept = MOST_KEPT_BYTES + 2 * len(ledger), []
        for line in reversed(lines[-MOST_KEPT_VERSIONS:]):
            room -= len(line)
            if room < 0 and int(line[1 : line.index(b",")]) < seal.present:
                break
            kept.append(line)
        return self._write(ledger, reversed(kept), seal, state)

    def rewrite(self, ledger: bytes, versions: Iterable[Version], seal: Seal, state: Mapping[str, Any]) -> Seal:
        """Begin a journal with these versions, in the place of any other."""
        return self._write(ledger, map(_version_line, versions), seal, state)

    def _write(self, ledger: bytes, lines: Iterable[bytes], seal: Seal, state: Mapping[str, Any]) -> Seal:
        older = b"\n" + b"".join(lines)
        head = _line(_Head(_FORMAT, seal.last, len(ledger), len(older))._asdict())
        seal = seal._replace(epoch=os.urandom(6).hex(), state_at=len(head) + len(ledger) + len(older), replacing="")
        self._keep_private(self.path)
        write_file(self.path, b"".join([head, ledger, older, _line(state), seal.to_line()]))
        return seal

    def _parts(self, *, with_snapshot: bool = True, with_older: bool = True) -> tuple[_Head, bytes, bytes, bytes]:
        """The head, the snapshot, and the older and the newer lines."""
        with open_to_read(self.path) as file:

            def take(length: int, wanted: bool) -> bytes:
                if wanted:
                    return file.read(length)
                file.seek(length, os.SEEK_CUR)
                return b""

            head = _read_head(file.readline())
            return head, take(head.snapshot, with_snapshot), take(head.older, with_older), file.read()


def _read_head(line: bytes) -> _Head:
    with suppress(ValueError, TypeError):
        head = _Head(**json.loads(line))
        if head.format == _FORMAT:
            return head
    raise DamagedJournal


def _version_line(version: Version) -> bytes:
    values = list(version)
    while len(values) > len(Version._fields) - len(Version._field_defaults) and not values[-1]:
        values.pop()
    return _line(values)


def _versions_in(data: bytes) -> Iterator[Version]:
    """Parsed in batches: all at once would take twice the memory, and one by one twice the time."""
    lines = (line for line in BytesIO(data) if line.startswith(_VERSION) and line.endswith(b"\n"))
    try:
        while batch := list(islice(lines, _BATCH)):
            yield from starmap(Version, json.loads(b"[%s]" % b",".join(batch)))
    except (ValueError, TypeError):
        raise DamagedJournal from None


def _line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"
