"""Loading the live ledger from the file and the journal, with as little reading and parsing as will do."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from collab.model.ledger import Ledger, changes_between
from collab.store.files.reading import FileBytes
from collab.store.git_activity import Activity
from collab.store.journal.storage import Fingerprints, Journal, Seal, Tip
from collab.store.journal.versions import CHECKED_OUT, DamagedJournal, Versions
from collab.store.live import LiveFile, LiveLedger
from collab.store.local.clone_state import CloneState, archive_stamp, git_stamp
from collab.store.location import Location
from collab.store.parsing import Parser

ARCHIVE_JOURNAL = "journal-of-archive"


class _Source:
    """A file with its journal."""

    def __init__(self, path: Path, journal: Journal) -> None:
        self.path, self.journal = path, journal
        self.bytes, self.sums = FileBytes(path), Fingerprints()
        self.known: tuple[str, bytes] = "", b""
        """A version that is not in the file, by its fingerprint."""

    def live_file(self, data: bytes, seal: Seal | None) -> LiveFile:
        if seal is None:
            versions = Versions.starting_with(b"", CHECKED_OUT)
        else:
            versions = Versions(self.text(data, seal), seal.present, seal.last, partial(self.journal.versions, seal))
        return LiveFile(self.path, self.journal, versions, data, seal, self.sums)

    def text(self, data: bytes, seal: Seal) -> bytes:
        if seal.ledger == self.sums.of(data):
            return data
        known = self.known
        if known[0] != seal.ledger:
            self.known = known = seal.ledger, self.journal.ledger(seal)
        return known[1]

    def tip(self, data: bytes, *, locked: bool) -> Tip | None:
        return self.journal.finished_tip(self.sums.of(data)) if locked else self.journal.tip()


class Loader:
    """Threads can share one."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._ledger = _Source(location.path, Journal(location.journal, location.keep_private))
        self._archive = _Source(location.archive, Journal(location.state / ARCHIVE_JOURNAL, location.keep_private))
        self._activity = Activity(location.home) if location.home else None
        self._parsed: tuple[str, Ledger] | None = None
        """The live ledger as it was last parsed, after the fingerprint of its archive."""
        self._parsed_archive: tuple[str, Ledger] | None = None

    def unchanged(self, *, locked: bool = False) -> LiveLedger | None:
        """None unless the files and git are as the last call left them."""
        source = self._ledger
        for _ in range(1 if locked else 3):  # A write may fall between reading the file and reading the journal.
            data, tip = self.file_bytes(), source.journal.tip()
            if tip is None or (locked and not tip.finished):
                return None
            seal, state, found = tip.seal, CloneState(**tip.state), source.sums.of(data)
            if seal.git != git_stamp(self._location, state) or seal.archive != archive_stamp(self._location):
                return None
            if not tip.finished and found == seal.replacing:  # The write is under way, and has not happened yet.
                return self._live(source.live_file(data, seal._replace(ledger=found, file=found)), state, locked)
            if found == seal.file:
                with suppress(DamagedJournal):
                    return self._live(source.live_file(data, seal), state, locked)
        return None

    def load(self, *, locked: bool) -> LiveLedger:
        """The ledger as the journal has it, and the file as it is. Raises DamagedJournal."""
        data = self._ledger.bytes.settled() or b""
        tip = self._ledger.tip(data, locked=locked)
        if tip is None:
            return self.without_journal()
        return self._live(self._ledger.live_file(data, tip.seal), CloneState(**tip.state), locked)

    def without_journal(self) -> LiveLedger:
        """For `begin` to fill."""
        ledger = self._ledger.live_file(self._ledger.bytes.now() or b"", None)
        archive = self._archive.live_file(self._archive.bytes.now() or b"", None)
        return LiveLedger(
            self._location,
            ledger,
            CloneState(),
            open_archive=lambda: archive,
            parse=self._parser(),
            activity=self._activity,
        )

    def set_journals_aside(self) -> None:
        for path in (self._ledger.journal.path, self._archive.journal.path):
            with suppress(FileNotFoundError):
                path.replace(path.with_suffix(".damaged"))

    def file_bytes(self) -> bytes:
        return self._ledger.bytes.now() or b""

    def ledger(self, live: LiveLedger) -> Ledger:
        """The live ledger, parsed."""
        text, archive = live.file.versions.text, live.archive_fingerprint
        known = self._parsed
        if known and known[0] == archive and known[1].to_bytes() == text:
            return known[1]
        ledger = Ledger(live.parse.document(text))
        if known and known[0] == archive:  # What was derived from another archive is void.
            ledger.archive = known[1].archive
            ledger.inherit_views(known[1], list(changes_between(known[1], ledger)))
        else:
            ledger.archive = partial(self._load_archive, archive, live.archive_text_if_open())
        self._parsed = archive, ledger
        return ledger

    def keep(self, live: LiveLedger, ledger: Ledger) -> None:
        """Note a version that is about to be written, so that it is neither read nor parsed again."""
        known = self._parsed
        if known and known[0] == live.archive_fingerprint:
            self._parsed = known[0], ledger
        self._ledger.known = self._ledger.sums.of(ledger.to_bytes()), ledger.to_bytes()
        self._ledger.bytes.expect(ledger.to_bytes())

    def _load_archive(self, wanted: str, text: bytes | None) -> Ledger | None:
        known = self._parsed_archive
        if wanted and (known is None or known[0] != wanted):
            text = text or self._archive.bytes.now() or b""
            if self._archive.sums.of(text) != wanted and (tip := self._archive.journal.tip()):
                text = self._archive.journal.ledger(tip.seal)
            self._parsed_archive = known = wanted, Ledger.parse(text, known[1] if known else None)
        return known[1] if wanted and known else None

    def _live(self, file: LiveFile, state: CloneState, locked: bool) -> LiveLedger:
        def open_archive() -> LiveFile:
            data = self._archive.bytes.now() or b""
            tip = self._archive.tip(data, locked=locked) if state.archive else None
            if state.archive and tip is None:
                raise DamagedJournal
            return self._archive.live_file(data, tip.seal if tip else None)

        return LiveLedger(
            self._location, file, state, open_archive=open_archive, parse=self._parser(), activity=self._activity
        )

    def _parser(self) -> Parser:
        return Parser(self._parsed[1] if self._parsed else None)
