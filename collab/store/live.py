"""The live ledger during one call, and how its changes reach the journal and the file."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from collab.git.commits import Content
from collab.git.ignore_lines import with_ignored
from collab.model.ledger import Ledger
from collab.model.redactions import Redactions
from collab.model.writes import UNDO
from collab.store.files.atomic import replace_if_unchanged, write_file
from collab.store.files.reading import check_whole
from collab.store.git_activity import Activity
from collab.store.journal.storage import Fingerprints, Journal, Seal
from collab.store.journal.versions import WRITTEN, Versions
from collab.store.local.clone_state import CloneState, archive_stamp
from collab.store.local.redactions import Copies, clean_copies, load_redactions, save_redactions
from collab.store.location import Location
from collab.store.parsing import Parser


class LiveFile:
    """The ledger or its archive: its versions, and what its file holds."""

    def __init__(
        self, path: Path, journal: Journal, versions: Versions, data: bytes, seal: Seal | None, sums: Fingerprints
    ) -> None:
        self.path, self.journal, self.versions, self.sums = path, journal, versions, sums
        self.data = data
        """Empty if there is no file."""
        self.seal = seal
        """None until the journal has been begun."""
        self.was_outrun = False
        """Whether another program saved the file just as it was to be replaced."""
        self.displaced: list[bytes] = []
        """That save, if our version took its place for an instant."""

    @property
    def is_behind(self) -> bool:
        return self.data != self.versions.text

    @property
    def has_changed(self) -> bool:
        """Whether the file is not as the last call saw it."""
        return self.seal is None or self.seal.file != self.sums.of(self.data)

    def with_its_line_ends(self, committed: bytes) -> bytes:
        """Git may convert line ends on the way to the file."""
        model = self.data or self.versions.text
        is_converted = model.endswith(b"\r\n", 0, model.find(b"\n") + 1) and b"\r" not in committed
        return committed.replace(b"\n", b"\r\n") if is_converted else committed

    def save(self, state: Mapping[str, Any] | None, *, show: bool, **facts: Any) -> None:
        """Make the new versions durable. With `show`, put the ledger in the file too. `facts` go into the seal."""
        if self.seal is None:
            self._begin(state or {}, facts)
        if not (show and self.is_behind and self._show(state, facts)):
            assert self.seal
            seal = self._sealed(self.seal, self.data, facts)
            if self.versions.unsaved or state is not None or seal != self.seal:
                self.seal = self.journal.append(self.versions.unsaved, seal, state)
        self.versions.mark_saved()

    def rewrite_journal(self, state: Mapping[str, Any]) -> None:
        if self.seal:
            self._begin(state, {}, self.seal)

    def compact_if_full(self, state: Mapping[str, Any]) -> None:
        with suppress(OSError):  # The write stands, and the next one tries again.
            if self.seal and self.journal.is_full(self.seal):
                self.seal = self.journal.compact(self.versions.text, self.seal, state)

    def _begin(self, state: Mapping[str, Any], facts: Mapping[str, Any], earlier: Seal | None = None) -> None:
        seal = self._sealed(earlier or Seal(0, 0, "", ""), self.data, facts)
        self.seal = self.journal.rewrite(self.versions.text, self.versions.all, seal, state)
        self.versions.mark_saved()

    def _show(self, state: Mapping[str, Any] | None, facts: Mapping[str, Any]) -> bool:
        """False if the file no longer holds what was read. It is then left as it is."""
        assert self.seal
        versions = self.versions
        unshown = list(versions.unsaved)
        if unshown and unshown[-1].number == versions.present:
            versions.unsaved[-1] = unshown[-1]._replace(shown=WRITTEN)
        else:
            versions.note(versions.text, shown=WRITTEN)
        was_ledger = self.seal.file == self.seal.ledger
        seal = self._sealed(self.seal, versions.text, {**facts, "owed": False})
        seal = seal._replace(replacing=self.seal.file if was_ledger else "")
        shown, versions.unsaved = versions.unsaved, unshown
        if written := self.journal.append(shown, seal, state, self._replace):
            self.seal, self.data, versions.unsaved = written, versions.text, shown
            return True

        self.was_outrun = True
        if self.displaced:  # An editor may have loaded our version in that instant.
            versions.note(versions.text, shown=WRITTEN, foreign=True)
        return False

    def _replace(self) -> bool:
        scratch = self.journal.path.parent
        if self.data or self.path.exists():
            return replace_if_unchanged(self.path, self.data, self.versions.text, self.displaced, scratch)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_file(self.path, self.versions.text, like=self.journal.path, scratch=scratch)
        return True

    def _sealed(self, earlier: Seal, data: bytes, facts: Mapping[str, Any]) -> Seal:
        versions = self.versions
        file = self.sums.of(data)
        ledger = file if data is versions.text else self.sums.of(versions.text)
        return earlier._replace(present=versions.present, last=versions.last, ledger=ledger, file=file, **facts)


class LiveLedger:
    """The caller holds the lock. Nothing lasts until `save`."""

    def __init__(
        self,
        location: Location,
        file: LiveFile,
        state: CloneState,
        *,
        open_archive: Callable[[], LiveFile],
        parse: Parser,
        activity: Activity | None,
    ) -> None:
        self.location, self.file, self.state, self.parse = location, file, state, parse
        self.git_stamp = file.seal.git if file.seal else ""
        self.owed = bool(file.seal and file.seal.owed)
        """Whether a write waits for the file, so that even a read brings the file up to date."""
        self.news: list[str] = []
        self._open_archive, self._activity = open_archive, activity
        self._saved_state = state if file.seal else None
        self._archive: LiveFile | None = None
        self._newly_redacted: list[str] = []
        self.archive_stamp = file.seal.archive if file.seal else ""

    @property
    def archive(self) -> LiveFile:
        if self._archive is None:
            self._archive = self._open_archive()
        return self._archive

    @property
    def files(self) -> tuple[LiveFile, LiveFile]:
        """In the order in which they are merged."""
        return self.archive, self.file

    @property
    def is_behind(self) -> bool:
        return self.file.is_behind or self.state.archive != self.state.archive_file

    @property
    def archive_fingerprint(self) -> str:
        """Empty if there is no archive."""
        text = self.archive_text_if_open()
        return self.state.archive if text is None else self.archive.sums.of(text) if text else ""

    @cached_property
    def redactions(self) -> Redactions:
        """No version holds these texts, so whatever comes in must be cleaned of them."""
        return load_redactions(self.location)

    def redact(self, lines: Sequence[str]) -> None:
        """Take texts out of every version. Saving takes them out of the rest of local state."""
        from collab.store.journal.redacted_versions import redact_versions

        self.redactions = self.redactions.including(lines)
        for file in self.files:
            redact_versions(file.versions, self.redactions)
        self._newly_redacted += lines
        self.owed = True

    def save_redactions(self) -> Copies:
        """The ledger's journal comes last: after a crash before that, the redaction is taken in again."""
        save_redactions(self.location, self.redactions)
        copies = clean_copies(self.location, self._newly_redacted)
        notice_at, notice = self.state.notice
        self.state = self.state._replace(notice=(notice_at, self.redactions.clean_text(notice)))
        self.archive.rewrite_journal({})
        self._save_archive(self.archive, show=False)
        self.file.rewrite_journal(self.state.to_json())
        self._newly_redacted = []
        return copies

    def content(self) -> Content:
        """The ledger and its archive as a commit holds them, with LF line ends."""
        archive = self.archive.versions.text if self.archive_fingerprint else b""
        return Content(*(text.replace(b"\r\n", b"\n") for text in (self.file.versions.text, archive)))

    def archive_text_if_open(self) -> bytes | None:
        return self._archive.versions.text if self._archive else None

    def may_write_file(self) -> bool:
        return self._idle_stamp() is not None

    def why_not_written(self) -> str:
        """What git is doing that keeps a write from the file, to follow "while"."""
        return self._activity.reason() if self._activity and not self.state.own_branch else ""

    def look_again(self) -> None:
        """Make the next call ask git, although nothing has moved."""
        self.git_stamp = ""

    def set_layout(self, *, own_branch: bool) -> None:
        """Git's own ignore file follows, so that older branches do not show the file as untracked either."""
        location = self.location
        if own_branch != self.state.own_branch and location.home:
            self.state = self.state._replace(own_branch=own_branch)
            path, names = location.home.common_dir / "info" / "exclude", (location.relative, location.relative_archive)
            with suppress(OSError):
                path.parent.mkdir(exist_ok=True)
                text = path.read_bytes() if path.exists() else b""
                write_file(path.resolve(), with_ignored(text, names, location.branch, ignored=own_branch))

    def tell(self, notice: str) -> None:
        """Tell the caller. `status` repeats it for a while, since the caller may not be whom it concerns."""
        self.news.append(notice)
        self.state = self.state._replace(notice=(time.time(), notice))

    def write(self, ledger: Ledger, archive: Ledger | None, write: Mapping[str, Any] | None) -> None:
        """Make this the ledger, and this the archive if one is given."""
        if archive and self.archive.data:
            check_whole(Ledger.parse(self.archive.data, archive), self.archive.path.name)
        if archive:
            self.archive.versions.advance(archive.to_bytes())
        self.file.versions.advance(ledger.to_bytes(), self.file.sums.of, write=write)
        if write and write["verb"] == UNDO:  # The notice may have offered this very undo.
            self.state = self.state._replace(notice=(0, ""))
        self.owed = True

    def save(self, *, show: bool = True) -> None:
        """Make everything durable. With `show`, a write that waits goes into the file if git is not using it."""
        if self._newly_redacted:
            self.save_redactions()
        idle_at = self._idle_stamp() if show and self.owed else None
        show = idle_at is not None
        archive = self.archive if self._archive or (show and self.state.archive != self.state.archive_file) else None
        # The file that gains a record comes first, so that a crash leaves it in both.
        archive_shrinks = archive and archive.versions.unsaved and len(archive.versions.text) < len(archive.data)
        if archive and not archive_shrinks:
            self._save_archive(archive, show)
        self._save_ledger(show, idle_at)
        if archive and archive_shrinks:
            with suppress(OSError):  # The write stands.
                self._save_archive(archive, show)
                self._save_ledger(show, idle_at)

    def save_and_try_file(self) -> None:
        """Like `save`, where a file that cannot be written is no reason to fail."""
        self.save(show=False)
        try:
            self.save()
        except OSError as error:
            self.news.append(f"{self.file.path} is out of date, and cannot be written: {error.strerror}.")

    def _idle_stamp(self) -> int | None:
        """None while the file must be left alone."""
        if self.state.left_alone:
            return None
        if self._activity is None or self.state.own_branch:
            return 0
        return self._activity.idle_stamp(self.file.seal.git_idle_at if self.file.seal else 0)

    def _save_archive(self, archive: LiveFile, show: bool) -> None:
        if not (archive.seal or archive.versions.text):
            return
        before = archive.data
        is_damaged = bool(show and archive.is_behind and before and Ledger.parse(before).document.damage)
        archive.save(None, show=show and bool(archive.versions.text) and not is_damaged)
        archive.compact_if_full({})
        if archive.data is not before:
            self.archive_stamp = archive_stamp(self.location)
        assert archive.seal
        self.state = self.state._replace(archive=archive.seal.ledger, archive_file=archive.seal.file)

    def _save_ledger(self, show: bool, idle_at: int | None) -> None:
        facts: dict[str, Any] = {"git": self.git_stamp, "archive": self.archive_stamp}
        facts["owed"] = self.owed and (self.file.is_behind or not show) and self.is_behind
        if idle_at is not None:
            facts["git_idle_at"] = idle_at
        state = self.state.to_json()
        self.file.save(None if self.state == self._saved_state else state, show=show, **facts)
        self.file.compact_if_full(state)
        assert self.file.seal
        self._saved_state, self.owed = self.state, self.file.seal.owed
