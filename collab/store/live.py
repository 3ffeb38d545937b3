"""The live ledger during one call: the ledger, its archive and the clone's state, and the saving of all three."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from collab.git.ignore_lines import with_ignored
from collab.model.ledger import Ledger
from collab.model.writes import UNDO
from collab.store.files.atomic import write_file
from collab.store.files.reading import require_undamaged
from collab.store.git_activity import GitActivity
from collab.store.journal.storage import Checkpoint
from collab.store.journal.undo_info import UndoInfo
from collab.store.live_file import LiveFile
from collab.store.local.clone_state import CloneState, archive_stamp
from collab.store.location import Location
from collab.store.parse_cache import ParseCache

if TYPE_CHECKING:
    from collab.git.commits import Content
    from collab.model.redactions import Redactions
    from collab.store.local.redactions import CleanedFiles

_NO_CHECKPOINT = Checkpoint()


class LiveLedger:
    """The ledger during one call. Changes stay in memory until `save` is called, which needs the lock."""

    def __init__(
        self,
        location: Location,
        file: LiveFile,
        state: CloneState,
        *,
        open_archive: Callable[[], LiveFile],
        parse: ParseCache,
        git_activity: GitActivity | None,
    ) -> None:
        self.location, self.file, self.state, self.parse = location, file, state, parse
        checkpoint = file.checkpoint or _NO_CHECKPOINT
        self.git_stamp, self.archive_stamp = checkpoint.git_stamp, checkpoint.archive_stamp
        self.write_pending = checkpoint.write_pending
        """Whether a write has yet to reach the file. If so, even a read brings the file up to date."""
        self.is_provisional = False
        """Whether this is a clone's first call, on a branch whose edits must not become live through a mere read."""
        self.announcements: list[str] = []
        """What to tell the caller about things that were done without being asked for."""
        self._open_archive, self._git_activity = open_archive, git_activity
        self._saved_state = state if file.checkpoint else None
        self._archive: LiveFile | None = None
        self._newly_redacted: list[str] = []

    @property
    def archive(self) -> LiveFile:
        """The archive, which is opened at first use."""
        if self._archive is None:
            self._archive = self._open_archive()
        return self._archive

    @property
    def files(self) -> tuple[LiveFile, LiveFile]:
        """The archive and the ledger, which is the order in which they are merged."""
        return self.archive, self.file

    @property
    def is_behind(self) -> bool:
        """Whether either file differs from its present version."""
        return self.file.is_behind or self.state.is_archive_behind

    @property
    def archive_fingerprint(self) -> str:
        """The fingerprint of the present archive. Empty if there is no archive."""
        text = self.archive_text_if_open()
        if text is None:
            return self.state.archive_fingerprint
        return self.archive.fingerprints.of(text) if text else ""

    @cached_property
    def redactions(self) -> "Redactions":
        """The texts that were redacted. They must be removed from whatever is taken in."""
        from collab.store.local.redactions import load_redactions

        return load_redactions(self.location)

    def redact(self, lines: Sequence[str]) -> None:
        """Remove texts from every version. Saving then removes them from the rest of local state."""
        from collab.store.journal.redacted_versions import redact_versions

        self.redactions = self.redactions.including(lines)
        for file in self.files:
            redact_versions(file.versions, self.redactions)
        self._newly_redacted += lines
        self.write_pending = True

    def save_redactions(self) -> "CleanedFiles":
        """Remove the newly redacted texts from local state, and return the other files that had them."""
        from collab.store.local.redactions import clean_copies, save_redactions

        save_redactions(self.location, self.redactions)
        copies = clean_copies(self.location, self._newly_redacted)
        self.state = self.state._replace(notice=self.redactions.clean_text(self.state.notice))
        self.archive.rewrite_journal({})
        self._save_archive(self.archive, update_file=False)
        # The ledger's journal comes last, so that after a crash before this line the redaction is taken in again.
        self.file.rewrite_journal(self.state.to_json())
        self._newly_redacted = []
        return copies

    def content(self) -> "Content":
        """The ledger and its archive as a commit stores them, with LF line ends."""
        from collab.git.commits import Content

        archive = self.archive.versions.text if self.archive_fingerprint else b""
        return Content(*(text.replace(b"\r\n", b"\n") for text in (self.file.versions.text, archive)))

    def archive_text_if_open(self) -> bytes | None:
        return self._archive.versions.text if self._archive else None

    def may_write_file(self) -> bool:
        return self._git_idle_stamp() is not None

    def why_git_is_busy(self) -> str:
        """What git is doing that keeps writes from the file, worded to follow "while". Empty if nothing does."""
        if self._git_activity is None or self.state.own_branch:
            return ""
        return self._git_activity.describe()

    def recheck_git_at_next_call(self) -> None:
        """Make the next call ask git what has happened, even if no ref has moved."""
        self.git_stamp = ""

    def set_layout(self, *, own_branch: bool) -> None:
        """Record whether the ledger is committed on its own branch or with the code.

        `.git/info/exclude` is changed to match, so that older branches do not show the file as untracked either.
        """
        location = self.location
        if own_branch == self.state.own_branch or location.home is None:
            return
        self.state = self.state._replace(own_branch=own_branch)
        exclude = location.home.common_dir / "info" / "exclude"
        names = location.relative, location.relative_archive
        with suppress(OSError):
            exclude.parent.mkdir(exist_ok=True)
            text = exclude.read_bytes() if exclude.exists() else b""
            write_file(exclude.resolve(), with_ignored(text, names, location.branch, ignored=own_branch))

    def post_notice(self, notice: str) -> None:
        """Announce something, and have `status` repeat it for a while, because it may concern somebody else."""
        self.announcements.append(notice)
        self.state = self.state._replace(notice=notice, notice_at=time.time())

    def write(self, ledger: Ledger, archive: Ledger | None, undo_info: UndoInfo | None) -> None:
        """Make `ledger` the present version, and likewise `archive` if it is given."""
        if archive:
            if self.archive.on_disk:
                require_undamaged(Ledger.parse(self.archive.on_disk, archive), self.archive.path.name)
            self.archive.versions.advance(archive.to_bytes())
        self.file.versions.advance(ledger.to_bytes(), self.file.fingerprints.of, write=undo_info)
        if undo_info and undo_info["verb"] == UNDO:  # The notice may have offered this very undo.
            self.state = self.state._replace(notice="", notice_at=0)
        self.write_pending = True

    def save(self, *, update_files: bool = True) -> None:
        """Make everything durable. With `update_files`, pending writes go into the files, unless git is using them."""
        if self._newly_redacted:
            self.save_redactions()
        idle_stamp = self._git_idle_stamp() if update_files and self.write_pending else None
        update_files = idle_stamp is not None
        must_save_archive = self._archive is not None or (update_files and self.state.is_archive_behind)
        if not must_save_archive:
            self._save_ledger(idle_stamp)
            return

        # When a record moves, the file that gains it is saved first, so that a crash leaves the record in both.
        archive = self.archive
        archive_shrinks = archive.versions.unsaved and len(archive.versions.text) < len(archive.on_disk)
        if not archive_shrinks:
            self._save_archive(archive, update_file=update_files)
        self._save_ledger(idle_stamp)
        if archive_shrinks:
            with suppress(OSError):  # The write has succeeded already.
                self._save_archive(archive, update_file=update_files)
                self._save_ledger(idle_stamp)  # The clone's state now has the archive's new fingerprints.

    def save_even_if_file_fails(self) -> None:
        """Like `save`, but if only the file cannot be written, announce that and do not raise."""
        self.save(update_files=False)
        try:
            self.save()
        except OSError as error:
            self.announcements.append(f"{self.file.path} is out of date, and cannot be written: {error.strerror}.")

    def _git_idle_stamp(self) -> int | None:
        """None while the file must be left alone. Otherwise the value for `Checkpoint.git_idle_stamp`."""
        if self.state.left_alone:
            return None
        if self._git_activity is None or self.state.own_branch:
            return 0
        return self._git_activity.idle_stamp((self.file.checkpoint or _NO_CHECKPOINT).git_idle_stamp)

    def _save_archive(self, archive: LiveFile, *, update_file: bool) -> None:
        if not (archive.checkpoint or archive.versions.text):
            return
        before = archive.on_disk
        if update_file and archive.is_behind and before:  # A damaged archive is left for a person to fix.
            update_file = not Ledger.parse(before).document.damage
        archive.save(None, update_file=update_file and bool(archive.versions.text))
        archive.compact_if_full({})
        if archive.on_disk is not before:
            self.archive_stamp = archive_stamp(self.location)
        assert archive.checkpoint
        self.state = self.state._replace(
            archive_fingerprint=archive.checkpoint.ledger, archive_file_fingerprint=archive.checkpoint.file
        )

    def _save_ledger(self, idle_stamp: int | None) -> None:
        """Save the ledger and the clone's state. The file is updated only if there is an `idle_stamp`."""
        update_file = idle_stamp is not None
        # `write_pending` is stored only if the file is not replaced. Replacing the file clears it.
        stays_behind = self.file.is_behind if update_file else self.is_behind
        state = self.state.to_json()
        self.file.save(
            state if self.state != self._saved_state else None,
            update_file=update_file,
            git_stamp=self.git_stamp,
            archive_stamp=self.archive_stamp,
            git_idle_stamp=idle_stamp if update_file else (self.file.checkpoint or _NO_CHECKPOINT).git_idle_stamp,
            write_pending=self.write_pending and stays_behind,
        )
        self.file.compact_if_full(state)
        assert self.file.checkpoint
        self._saved_state = self.state
        self.write_pending = self.file.checkpoint.write_pending
