"""Loading the live ledger from its files and journals, reusing what earlier calls have read and parsed."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from collab.model.ledger import Ledger, changes_between
from collab.store.files.reading import FileReader
from collab.store.git_activity import GitActivity
from collab.store.journal.storage import Checkpoint, Fingerprints, Journal, JournalEnd
from collab.store.journal.versions import DamagedJournal, VersionHistory
from collab.store.live import LiveLedger
from collab.store.live_file import LiveFile
from collab.store.local.clone_state import CloneState, archive_stamp, git_stamp
from collab.store.location import Location
from collab.store.parse_cache import ParseCache

ARCHIVE_JOURNAL = "journal-of-archive"


class _Parsed(NamedTuple):
    """A parsed ledger or archive, which is valid only for as long as the archive has this fingerprint."""

    archive_fingerprint: str
    ledger: Ledger


class _FileLoader:
    """Loads one file, the ledger or its archive, with its journal."""

    def __init__(self, path: Path, journal: Journal) -> None:
        self.path, self.journal = path, journal
        self.reader, self.fingerprints = FileReader(path), Fingerprints()
        self._cached: tuple[str, bytes] = "", b""
        """The fingerprint and the text of the last version that was written, or rebuilt from the journal."""

    def read(self) -> bytes:
        """The bytes of the file. Empty if there is no file."""
        return self.reader.read() or b""

    def journal_end(self, on_disk: bytes, *, locked: bool) -> JournalEnd | None:
        return self.journal.recover_end(self.fingerprints.of(on_disk)) if locked else self.journal.read_end()

    def live_file(self, on_disk: bytes, checkpoint: Checkpoint | None) -> LiveFile:
        if checkpoint is None:
            versions = VersionHistory.starting_with(b"")
        else:
            text = self._text_at(checkpoint, on_disk)
            versions = VersionHistory(
                text, checkpoint.present, checkpoint.last, partial(self.journal.versions, checkpoint)
            )
        return LiveFile(self.path, self.journal, versions, on_disk, checkpoint, self.fingerprints)

    def remember(self, text: bytes) -> None:
        self._cached = self.fingerprints.of(text), text
        self.reader.remember(text)

    def _text_at(self, checkpoint: Checkpoint, on_disk: bytes) -> bytes:
        if checkpoint.ledger == self.fingerprints.of(on_disk):
            return on_disk
        fingerprint, text = self._cached
        if fingerprint != checkpoint.ledger:
            text = self.journal.ledger(checkpoint)
            self._cached = checkpoint.ledger, text
        return text


class Loader:
    """Makes a LiveLedger for each call. Threads can share one Loader.

    `locked` says whether the caller holds the lock. Only then may a journal be cleaned up after a killed writer.
    """

    def __init__(self, location: Location) -> None:
        self._location = location
        self._ledger = _FileLoader(location.path, Journal(location.journal, location.keep_private))
        self._archive = _FileLoader(location.archive, Journal(location.state / ARCHIVE_JOURNAL, location.keep_private))
        self._git_activity = GitActivity(location.home) if location.home else None
        self._parsed_ledger: _Parsed | None = None
        self._parsed_archive: _Parsed | None = None

    def load_if_unchanged(self, *, locked: bool = False) -> LiveLedger | None:
        """The fast path: the live ledger, if the files and git are as the last call left them."""
        ledger, location = self._ledger, self._location
        for _ in range(1 if locked else 3):  # A write may fall between reading the file and reading the journal.
            on_disk, end = ledger.read(), ledger.journal.read_end()
            if end is None or (locked and not end.is_finished):
                return None
            checkpoint, state = end.checkpoint, CloneState.from_json(end.state)
            if state is None:
                return None
            if checkpoint.git_stamp != git_stamp(location, state):
                return None
            if checkpoint.archive_stamp != archive_stamp(location):
                return None
            fingerprint = ledger.fingerprints.of(on_disk)
            if not end.is_finished and fingerprint == checkpoint.replacing:
                # A write is under way. It has not reached the file, so the file is still the ledger.
                checkpoint = checkpoint._replace(ledger=fingerprint, file=fingerprint)
            if fingerprint == checkpoint.file:
                with suppress(DamagedJournal):
                    return self._live_ledger(ledger.live_file(on_disk, checkpoint), state, locked)
        return None

    def load(self, *, locked: bool) -> LiveLedger:
        """The ledger as the journal has it, and the file as it is, with nothing taken in. Raises DamagedJournal."""
        on_disk = self._ledger.reader.read_complete() or b""
        end = self._ledger.journal_end(on_disk, locked=locked)
        if end is None:
            return self.load_without_journal()
        state = CloneState.from_json(end.state)
        if state is None:
            raise DamagedJournal
        return self._live_ledger(self._ledger.live_file(on_disk, end.checkpoint), state, locked)

    def load_without_journal(self) -> LiveLedger:
        """The files as they are, with an empty ledger for `intake.first_call` to fill."""
        ledger = self._ledger.live_file(self._ledger.read(), None)
        archive = self._archive.live_file(self._archive.read(), None)
        return LiveLedger(
            self._location,
            ledger,
            CloneState(),
            open_archive=lambda: archive,
            parse=self._parse_cache(),
            git_activity=self._git_activity,
        )

    def set_damaged_journals_aside(self) -> None:
        for path in (self._ledger.journal.path, self._archive.journal.path):
            with suppress(FileNotFoundError):
                path.replace(path.with_suffix(".damaged"))

    def read_file(self) -> bytes:
        return self._ledger.read()

    def parse(self, live: LiveLedger) -> Ledger:
        """Parse the present version, reusing the records and views of the version that was parsed last."""
        text, archive_fingerprint = live.file.versions.text, live.archive_fingerprint
        cached = self._parsed_ledger
        # Views may depend on the archive, so they cannot be reused once that has changed.
        previous = cached.ledger if cached and cached.archive_fingerprint == archive_fingerprint else None
        if previous is not None and previous.to_bytes() == text:
            return previous
        ledger = Ledger(live.parse.document(text))
        if previous is None:
            ledger.attach_archive(partial(self._parse_archive, archive_fingerprint, live.archive_text_if_open()))
        else:
            ledger.attach_archive(previous.archive)
            ledger.inherit_views(previous, list(changes_between(previous, ledger)))
        self._parsed_ledger = _Parsed(archive_fingerprint, ledger)
        return ledger

    def remember(self, live: LiveLedger, ledger: Ledger) -> None:
        """Cache a version that is about to be written, so that it is neither read nor parsed again."""
        cached = self._parsed_ledger
        if cached and cached.archive_fingerprint == live.archive_fingerprint:
            self._parsed_ledger = _Parsed(cached.archive_fingerprint, ledger)
        self._ledger.remember(ledger.to_bytes())

    def _parse_archive(self, fingerprint: str, text: bytes | None) -> Ledger | None:
        """The archive with this fingerprint, from the cache, `text`, its file or its journal."""
        if not fingerprint:
            return None
        cached = self._parsed_archive
        if cached and cached.archive_fingerprint == fingerprint:
            return cached.ledger
        text = text or self._archive.read()
        if self._archive.fingerprints.of(text) != fingerprint and (end := self._archive.journal.read_end()):
            text = self._archive.journal.ledger(end.checkpoint)
        archive = Ledger.parse(text, cached.ledger if cached else None)
        self._parsed_archive = _Parsed(fingerprint, archive)
        return archive

    def _live_ledger(self, file: LiveFile, state: CloneState, locked: bool) -> LiveLedger:
        def open_archive() -> LiveFile:
            on_disk = self._archive.read()
            if not state.archive_fingerprint:
                return self._archive.live_file(on_disk, None)
            end = self._archive.journal_end(on_disk, locked=locked)
            if end is None:
                raise DamagedJournal
            return self._archive.live_file(on_disk, end.checkpoint)

        return LiveLedger(
            self._location,
            file,
            state,
            open_archive=open_archive,
            parse=self._parse_cache(),
            git_activity=self._git_activity,
        )

    def _parse_cache(self) -> ParseCache:
        return ParseCache(self._parsed_ledger.ledger if self._parsed_ledger else None)
