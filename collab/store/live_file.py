"""One of the two files, the ledger or its archive, and how its new versions reach its journal and the file itself."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from collab.store.files.atomic import replace_if_unchanged, write_file
from collab.store.journal.storage import Checkpoint, Fingerprints, Journal
from collab.store.journal.versions import COLLAB, VersionHistory


class LiveFile:
    """During one call: the versions of the ledger or of its archive, and the bytes that its file has."""

    def __init__(
        self,
        path: Path,
        journal: Journal,
        versions: VersionHistory,
        on_disk: bytes,
        checkpoint: Checkpoint | None,
        fingerprints: Fingerprints,
    ) -> None:
        self.path, self.journal, self.versions, self.fingerprints = path, journal, versions, fingerprints
        self.on_disk = on_disk
        """The bytes of the file. Empty if there is no file."""
        self.checkpoint = checkpoint
        """The journal's last checkpoint. None until the journal has been created."""
        self.lost_race = False
        """Whether another program saved the file just as we were about to replace it."""
        self.displaced_saves: list[bytes] = []
        """That program's save, if our version took its place for an instant."""

    @property
    def is_behind(self) -> bool:
        """Whether the file differs from the present ledger version."""
        return self.on_disk != self.versions.text

    @property
    def has_changed(self) -> bool:
        """Whether the file differs from what the last call saw."""
        return self.checkpoint is None or self.checkpoint.file != self.fingerprints.of(self.on_disk)

    def with_its_line_ends(self, committed: bytes) -> bytes:
        """A committed text as git would check it out here: with CRLF line ends if the file has those."""
        sample = self.on_disk or self.versions.text
        uses_crlf = sample.endswith(b"\r\n", 0, sample.find(b"\n") + 1)
        if uses_crlf and b"\r" not in committed:
            return committed.replace(b"\n", b"\r\n")
        return committed

    def save(self, state: Mapping[str, Any] | None, *, update_file: bool, **fields: Any) -> None:
        """Make the new versions durable. With `update_file`, put the present version in the file too.

        `state` is the clone's state if that has changed. `fields` are further fields of the new Checkpoint.
        """
        if self.checkpoint is None:
            self._create_journal(state or {}, fields)
        is_in_file = update_file and self.is_behind and self._append_and_update_file(state, fields)
        if not is_in_file:
            checkpoint = self._next_checkpoint(self.on_disk, fields)
            if self.versions.unsaved or state is not None or checkpoint != self.checkpoint:
                self.checkpoint = self.journal.append(self.versions.unsaved, checkpoint, state)
        self.versions.mark_saved()

    def rewrite_journal(self, state: Mapping[str, Any]) -> None:
        """Write the journal again from the versions in memory, if there is a journal."""
        if self.checkpoint:
            self._create_journal(state, {})

    def compact_if_full(self, state: Mapping[str, Any]) -> None:
        with suppress(OSError):  # The write has succeeded, and the next one tries again.
            if self.checkpoint and self.journal.is_full(self.checkpoint):
                self.checkpoint = self.journal.compact(self.versions.text, self.checkpoint, state)

    def _create_journal(self, state: Mapping[str, Any], fields: Mapping[str, Any]) -> None:
        checkpoint = self._next_checkpoint(self.on_disk, fields)
        self.checkpoint = self.journal.rewrite(self.versions.text, self.versions.all, checkpoint, state)
        self.versions.mark_saved()

    def _append_and_update_file(self, state: Mapping[str, Any] | None, fields: Mapping[str, Any]) -> bool:
        """Change the journal and the file together. If another program changed the file, do neither: return False."""
        assert self.checkpoint
        versions = self.versions
        unsaved_before = list(versions.unsaved)
        self._mark_present_as_in_file()
        # If appending fails, the versions must not say that the present one is in the file.
        unsaved_after, versions.unsaved = versions.unsaved, unsaved_before

        file_was_up_to_date = self.checkpoint.file == self.checkpoint.ledger
        replacing = self.checkpoint.file if file_was_up_to_date else ""
        checkpoint = self._next_checkpoint(versions.text, {**fields, "write_pending": False, "replacing": replacing})
        if written := self.journal.append(unsaved_after, checkpoint, state, self._replace_file):
            self.checkpoint, self.on_disk = written, versions.text
            versions.unsaved = unsaved_after
            return True

        self.lost_race = True
        if self.displaced_saves:  # An editor may have loaded our version in the instant for which it was there.
            versions.add_side_version(versions.text, placed_by=COLLAB, from_other_branch=True)
        return False

    def _mark_present_as_in_file(self) -> None:
        versions = self.versions
        if versions.unsaved and versions.unsaved[-1].number == versions.present:
            versions.unsaved[-1] = versions.unsaved[-1]._replace(placed_by=COLLAB)
        else:  # Its line in the journal cannot be changed, or is not the latest.
            versions.add_side_version(versions.text, placed_by=COLLAB)

    def _replace_file(self) -> bool:
        text, scratch = self.versions.text, self.journal.path.parent
        if self.on_disk or self.path.exists():
            return replace_if_unchanged(self.path, self.on_disk, text, self.displaced_saves, scratch)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_file(self.path, text, like=self.journal.path, scratch=scratch)
        return True

    def _next_checkpoint(self, in_file: bytes, fields: Mapping[str, Any]) -> Checkpoint:
        versions = self.versions
        file = self.fingerprints.of(in_file)
        ledger = file if in_file is versions.text else self.fingerprints.of(versions.text)
        previous = self.checkpoint or Checkpoint()
        return previous._replace(present=versions.present, last=versions.last, ledger=ledger, file=file, **fields)
