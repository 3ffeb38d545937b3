"""Taking in what editors and git have done to one file since the last call.

Each text that has been in the file is classed as a save or a checkout. A save is an edit, and is merged into the
ledger. A checkout changes nothing, and is only remembered as a side version, because an editor may have opened it.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cached_property

from collab.format.history import SYSTEM
from collab.format.project_history import is_cut_by_hand
from collab.format.values import write_time
from collab.git.commits import Commits, IndexEntry, Move
from collab.merge import saves
from collab.merge.gates import with_gates_of
from collab.model.diff import diff
from collab.model.ledger import Ledger
from collab.model.phrases import listed
from collab.model.writes import HAND_EDIT, RESTORE
from collab.store.git_activity import MERGING, REPLACING_FILES, RUNNING_HOOKS, running_command
from collab.store.intake.commit_merging import describe_merge
from collab.store.intake.main_branch import MainBranch
from collab.store.intake.merge_driver_results import side_merged_by_driver
from collab.store.intake.repeated_changes import changed_passages
from collab.store.intake.strangers import with_strangers_change
from collab.store.journal.undo_info import UndoInfo
from collab.store.journal.versions import COLLAB, EDITOR, GIT, JournalVersion, count_differing_lines, has_same_history
from collab.store.live import LiveLedger
from collab.store.live_file import LiveFile

_CHECKOUTS_REMEMBERED = 4
"""How many of the last checkouts between two commits are remembered."""
_APPROVAL_MARKER = b"pproved"
"""A ledger without these bytes has no approval, in either letter case, and so need not be parsed to look for one."""


class FileIntake:
    """Takes in the changes to one file: the ledger or its archive. `git` and `main` are None outside git."""

    def __init__(
        self, live: LiveLedger, file: LiveFile, git: Commits | None, main: MainBranch | None, now: datetime
    ) -> None:
        self._live, self._file, self._versions, self._now = live, file, file.versions, now
        self._git, self._main = git, main
        self._parse = live.parse
        self._is_archive = file is not live.file
        self._path_in_git = live.location.relative_archive if self._is_archive else live.location.relative
        self._last_number_at_start = self._versions.last
        self._missing_from_save: list[str] = []
        """The records and parts that the ledger has and the latest save lacked."""
        self._index_has_changed = False
        self._own_commits: set[str] = set()
        """The commits that were made here since the last call."""
        self._unredacted: dict[bytes, bytes] = {}
        """The original of each text that `_redacted` has changed. Git has only the originals."""

    @cached_property
    def index_entry(self) -> IndexEntry | None:
        """The file's entry in git's index. None if git does not track the file."""
        return self._git.index_entry(self._path_in_git) if self._git else None

    def take_checkouts(self, moves: Sequence[Move]) -> None:
        """Remember the versions that these moves of HEAD have put in the file."""
        assert self._git and self._main
        commits = [commit for move in moves for commit in (move.previous, move.commit)]
        blobs = self._git.blob_ids(commits, self._path_in_git)
        checkouts: list[tuple[str, str]] = []
        for move, old, new in zip(moves, blobs[::2], blobs[1::2], strict=True):
            if move.kind != "reset":
                if new and new != old:
                    checkouts.append((move.commit, new))
            elif new and self._has_reset_file(move, old, new):
                checkouts.append((move.commit, new))
            elif old and self._file.has_changed and self._text_of(old) == self._text_in_file:
                checkouts.append((move.previous, old))  # The reset has erased the trace of a `git restore`.
        for commit, blob in checkouts[-_CHECKOUTS_REMEMBERED:]:
            self._remember_checkout(self._text_of(blob), from_other_branch=self._main.is_strangers(commit))

    def take_commit(self, move: Move, later_moves: Sequence[Move]) -> None:
        """Take in a commit that was made here. A plain commit is a save of what it changed, and a revert is not."""
        assert self._git
        self._own_commits.update(each.commit for each in (move, *later_moves) if each.kind == "commit")
        old, new = self._git.blob_ids([move.previous, move.commit], self._path_in_git)
        if new == old or not new:
            return
        parent, text = self._text_of(old), self._text_of(new)
        if move.kind == "revert":
            self._remember_checkout(text)
        elif not self._was_staged_before(new, text):
            self._take_staged(text, parent, ignored_commits=[each.commit for each in (move, *later_moves)])
        in_file = self._versions.last_in_file()
        if in_file and not in_file.from_other_branch:
            # Record what the commit changed, so that it does not count a second time when it reaches main.
            passages = sorted(changed_passages(parent, text))
            self._versions.advance(self._versions.text, commit=move.commit, passages=passages)

    def take_file(self) -> None:
        """Take in the file as it is now, and before that the version in git's index if that is new too."""
        text, entry = self._text_in_file, self.index_entry
        has_same_blob = entry is not None and self._index_had(entry.blob)
        self._index_has_changed = self._record_index_entry()
        if not self._file.has_changed and self._versions.last == self._last_number_at_start:
            return
        if entry and entry.conflicted:
            return
        if entry and self._index_has_changed and self._file.has_changed:
            self._take_index(entry, has_same_blob=has_same_blob)
        if not self._is_readable(text) or self._was_last_in_file(text):
            return

        last = self._versions.last_in_file()
        if not self._file.has_changed and last and last.placed_by == GIT:
            # That checkout never happened: git has moved HEAD and not the file, as a soft reset does.
            known = self._versions.find(text)
            from_other_branch = bool(known and known.from_other_branch)
            self._versions.add_side_version(text, known, placed_by=EDITOR, from_other_branch=from_other_branch)
        elif self._comes_from_git(text):
            self._remember_checkout(text, from_other_branch=self._comes_from_stranger(text))
        else:
            self.take_save(text)

    def adopt_line_ends(self) -> None:
        """If the file differs from the ledger only in its line ends, which git may convert, use the file's."""
        in_file, ledger = self._text_in_file, self._versions.text
        if not self._file.has_changed or in_file == ledger:
            return
        if in_file.replace(b"\r\n", b"\n") == ledger.replace(b"\r\n", b"\n"):
            self._versions.advance(in_file, placed_by=GIT)

    def take_save(self, text: bytes, parent: bytes = b"") -> None:
        """Merge what a person has changed into the ledger.

        `parent` is a committed version that git may have put in the file, unseen by us, before the person typed.
        """
        if not self._is_readable(text):
            return
        versions, live = self._versions, self._live
        text = self._redacted(text)
        base_version = self._base_of(text, parent)
        base, ledger, save = self._parse(versions.text_of(base_version)), self._parse(versions.text), self._parse(text)

        # Adjust the base and the save, so that they differ only by changes that the person certainly meant.
        intended = save
        is_earlier_version = versions.find(text) is not None
        if is_earlier_version:  # Some program may have put it back, so it lifts no gate and drops no record.
            if has_same_history(text, base.to_bytes()):
                intended = with_gates_of(base, save, save)
            base = saves.without_dropped_records(ledger, base, save)
        else:
            if with_stranger := self._with_strangers_change(base, save):
                base = with_stranger
                base_version = versions.add_side_version(
                    base.to_bytes(), base_version, placed_by=GIT, from_other_branch=True
                )
            if parent and has_same_history(parent, base.to_bytes()):  # The save may have been made from either.
                intended = with_gates_of(base, save, self._parse(parent))
        if base_version.from_other_branch:
            base, intended = saves.without_unknown_records(ledger, base, intended)

        archive = None if self._is_archive else self._parse(live.archive.versions.text)
        merged = saves.merge_save(base, ledger, intended, archive, self._now)
        live.announcements += describe_merge(merged)
        if base_version.from_other_branch:
            self._missing_from_save = []
        else:
            self._missing_from_save = _what_differs(save, merged.ledger, with_tombstones=False)
        self._record_save(text, base_version, ledger, merged.ledger)
        if is_earlier_version:
            self._warn_of_reverted_edits(ledger, merged.ledger)

    def end_typed_approvals(self) -> None:
        """End each approval that was typed into the file and is no longer there.

        It stays if it is on the main branch, or while commit hooks run, since those stash the file for a moment.
        """
        versions, text = self._versions, self._text_in_file
        if not self._file.has_changed or _APPROVAL_MARKER not in versions.text or not self._is_readable(text):
            return
        fingerprint = self._file.fingerprints.of(text)
        saved_or_written = (each for each in reversed(versions.all) if each.placed_by in (EDITOR, COLLAB))
        previous = next((each for each in saved_or_written if each.fingerprint != fingerprint), None)
        if previous is None:
            return
        ledger = self._parse(versions.text)
        tasks = saves.vanished_approvals(ledger, self._parse(versions.text_of(previous)), self._parse(text))
        if tasks and self._git and self._main:
            if running_command(self._git.checkout) in RUNNING_HOOKS:
                return
            for tip in self._main.tips:
                on_main = self._parse(self._git.file(tip, self._path_in_git)).records
                tasks = [task for task in tasks if not getattr(on_main.get(task.key), "approved_by", None)]
        if tasks:
            versions.advance(saves.without_approvals(ledger, tasks, self._now).to_bytes())
            notice = f"The typed approval of {listed(tasks, 5)} has ended, as the file no longer shows it."
            self._live.post_notice(notice)

    def handle_outdated_file(self) -> None:
        """Deal with a file that has just changed and lacks something that the ledger has.

        After a save, the file must be brought up to date. What the ledger kept is recorded as a RESTORE write, so
        that a person can undo it and accept the file as it is.
        """
        live, versions = self._live, self._versions
        in_file = versions.last_in_file()
        if in_file is None or in_file.number <= self._last_number_at_start:
            return
        live.state = live.state._replace(restore_number=0)
        if not self._file.is_behind:
            return
        is_save = in_file.placed_by == EDITOR
        if is_save and not live.write_pending:
            # A file that was just staged may have come from git, and a read must leave the tree clean.
            live.write_pending = not self._was_just_staged()
        missing = self._missing_from_save
        if is_save and not missing:
            return
        number = versions.advance(versions.text, base=in_file.number, write=self._undo_info(RESTORE, missing)).number
        live.state = live.state._replace(restore_number=number)
        if is_save:
            live.post_notice(
                f"The saved {self._file.path.name} lacked newer changes to {listed(missing, 5)}. They are kept. "
                f"To take the file as it was saved, a person runs `collab undo {number}`."
            )

    def _has_reset_file(self, reset: Move, old_blob: str, new_blob: str) -> bool:
        """Whether a reset may have been a hard one. The reflog does not say, but after the last move the index does."""
        assert self._git
        entry = self.index_entry
        if entry is None or reset.commit != self._git.head:
            return True
        state = self._live.state
        was_mixed = not entry.written or state.with_index_entry(self._path_in_git, entry) is state
        was_soft = entry.blob == old_blob != new_blob
        return not (was_mixed or was_soft)

    def _record_index_entry(self) -> bool:
        """Remember the file's entry in git's index. True if git has written or staged the file since the last call."""
        entry, live = self.index_entry, self._live
        state = live.state.with_index_entry(self._path_in_git, entry)
        has_changed = state is not live.state
        live.state = state
        return has_changed and bool(entry and entry.written)

    def _take_index(self, entry: IndexEntry, *, has_same_blob: bool) -> None:
        assert self._git and self._main
        text = self._text_of(entry.blob)
        if self._was_last_in_file(text):
            return
        committed = self._git.blob_ids([self._git.head], self._path_in_git)[0]
        if entry.blob == committed:
            self._remember_checkout(text, from_other_branch=self._main.is_strangers(self._git.head))
        elif self._git.checkout.has_staged_merge() or running_command(self._git.checkout) in MERGING:
            self._remember_checkout(text, from_other_branch=True)
        elif has_same_blob and (known := self._versions.find(text)):  # Git has restored the file from its index.
            self._remember_checkout(text, from_other_branch=known.from_other_branch)
        else:
            self._take_staged(text, self._text_of(committed))

    def _take_staged(self, text: bytes, parent: bytes, ignored_commits: Sequence[str] = ()) -> None:
        """Take in a text that was staged on top of the committed version `parent`, by a person or by git."""
        if not self._is_readable(text) or self._was_last_in_file(text):
            return
        if merged_side := side_merged_by_driver(self._live.location, self._as_git_has_it(text)):
            self._remember_checkout(text, from_other_branch=not self._merges_only_our_own(merged_side))
        elif self._comes_from_git(text, ignored_commits):
            self._remember_checkout(text, from_other_branch=self._comes_from_stranger(text, ignored_commits))
        else:
            self.take_save(text, parent)

    def _merges_only_our_own(self, merged_side: Collection[str]) -> bool:
        """Whether the side that the merge driver took in, given by its fingerprints, and the branch are both live."""
        known = [each for each in self._versions.all if each.fingerprint in merged_side]
        last = self._versions.last_in_file()
        return bool(known and last) and not any(each and each.from_other_branch for each in (*known, last))

    def _index_had(self, blob: str) -> bool:
        """Whether this was the file's version in git's index at the last call."""
        return self._live.state.index_entries.get(self._path_in_git, "").startswith(blob)

    def _was_staged_before(self, blob: str, text: bytes) -> bool:
        """Whether an earlier call has taken in this staged version. The person may have typed on since."""
        if not self._index_had(blob):
            return False
        last = self._versions.last_in_file()
        if last is None or last.number > self._last_number_at_start:
            return False  # Something else has been staged in between.
        known = self._versions.find(text)
        return known is not None and known.placed_by in (EDITOR, COLLAB) and not known.from_other_branch

    def _base_of(self, save: bytes, parent: bytes) -> JournalVersion:
        """The version that a save was made from.

        If that is not the file's last version, it is an old buffer or git's `parent`, whichever is more like the save.
        """
        versions = self._versions
        base = versions.base_of(save)
        if not parent or base == versions.last_in_file():
            return base
        text = versions.text_of(base)
        if has_same_history(parent, text) and count_differing_lines(parent, save) < count_differing_lines(text, save):
            return versions.add_side_version(parent, base, placed_by=GIT, from_other_branch=base.from_other_branch)
        return base

    def _with_strangers_change(self, base: Ledger, save: Ledger) -> Ledger | None:
        """If the save contains the change of a stranger's branch: say so, and return the base with that change."""
        if self._is_archive or not (self._git and self._main):
            return None
        with_stranger = with_strangers_change(self._live, self._git, self._main, base, save, self._own_commits)
        if with_stranger:
            changed = listed(_what_differs(base, with_stranger), 5)
            self._live.post_notice(
                f"{self._file.path.name} has another branch's changes to {changed}. "
                f"They are not live until they are on {self._live.state.main_branch}."
            )
        return with_stranger

    def _warn_of_reverted_edits(self, before: Ledger, after: Ledger) -> None:
        if reverted := _what_differs(before, after, with_tombstones=False):
            self._live.post_notice(
                f"{self._file.path.name} is as it was earlier, which takes back edits to {listed(reverted, 5)}. "
                f"To have them again, a person runs `collab undo {self._versions.present}`."
            )

    def _comes_from_git(self, text: bytes, ignored_commits: Sequence[str] = ()) -> bool:
        """Whether git, and not an editor, has put this text in the file.

        `ignored_commits` were made from this very text, so finding it in them proves nothing.
        """
        if self._git is None:
            return False
        if self._versions.find(text):  # Any program can put back a known version, so it takes more to blame git.
            if ignored_commits:
                return self._is_from_another_branch(text, ignored_commits)
            return running_command(self._git.checkout) in REPLACING_FILES
        merged_side = side_merged_by_driver(self._live.location, self._as_git_has_it(text))
        if merged_side and any(each.fingerprint in merged_side for each in self._versions.all):
            return True
        return bool(self._commit_with(text, ignored_commits))

    def _is_from_another_branch(self, text: bytes, ignored_commits: Sequence[str]) -> bool:
        """Whether a commit has copied this text from a branch that made it, as a squash does.

        A text that the two branches had when they parted may as well have been typed back.
        """
        assert self._git
        other = self._commit_with(text, ignored_commits)
        fork = other and self._git.fork_point(ignored_commits[0], [other])
        at_fork, in_other = self._git.blob_ids([fork, other], self._path_in_git)
        return at_fork != in_other

    def _comes_from_stranger(self, text: bytes, ignored_commits: Sequence[str] = ()) -> bool:
        assert self._main
        return self._main.is_strangers(self._commit_with(text, ignored_commits))

    def _commit_with(self, text: bytes, ignored_commits: Sequence[str]) -> str:
        """A commit in which the file has exactly this text. Empty if there is none."""
        assert self._git
        return self._git.commit_with_text(self._as_git_has_it(text), self._path_in_git, ignored_commits)

    def _remember_checkout(self, text: bytes, *, from_other_branch: bool = False) -> None:
        if self._is_readable(text):
            versions = self._versions
            near = versions.find(text) or versions.most_alike(text)[-1]
            versions.add_side_version(text, near, placed_by=GIT, from_other_branch=from_other_branch)

    def _record_save(self, text: bytes, base: JournalVersion, before: Ledger, after: Ledger) -> None:
        """Add the saved `text` to the versions, and make `after`, the result of merging it, the ledger."""
        versions = self._versions
        self._parse.remember(after)
        changed = _what_differs(before, after)
        if changed and not self._is_archive and self._live.location.sharing.exists():
            after = saves.with_hand_edits_noted(before, after, self._now)
        undo_info = self._undo_info(HAND_EDIT, changed) if changed else None
        from_other_branch = base.from_other_branch
        if after.to_bytes() == text:
            versions.advance(
                text, placed_by=EDITOR, base=base.number, from_other_branch=from_other_branch, write=undo_info
            )
            return
        versions.add_side_version(text, base, placed_by=EDITOR, base=base.number, from_other_branch=from_other_branch)
        if after.to_bytes() != versions.text:
            versions.advance(after.to_bytes(), write=undo_info)

    def _undo_info(self, verb: str, changed: Sequence[str]) -> UndoInfo:
        ids = [each for each in changed if not each.startswith("the ")]  # See `_what_differs`.
        return UndoInfo(at=write_time(self._now), by=SYSTEM, verb=verb, ids=ids)

    def _was_just_staged(self) -> bool:
        entry = self.index_entry
        return entry is not None and self._index_has_changed and self._text_of(entry.blob) == self._text_in_file

    def _was_last_in_file(self, text: bytes) -> bool:
        version = self._versions.last_in_file()
        return version is not None and version.fingerprint == self._file.fingerprints.of(text)

    def _is_readable(self, text: bytes) -> bool:
        return bool(text) and not self._parse(text).document.damage

    def _text_of(self, blob: str) -> bytes:
        assert self._git
        return self._redacted(self._file.with_its_line_ends(self._git.blob(blob)))

    @property
    def _text_in_file(self) -> bytes:
        return self._redacted(self._file.on_disk)

    def _redacted(self, text: bytes) -> bytes:
        """The text without what this clone has redacted. Every text that is taken in must pass through here."""
        redacted = self._live.redactions.clean(text)
        if redacted is not text:
            self._unredacted[redacted] = text
        return redacted

    def _as_git_has_it(self, text: bytes) -> bytes:
        """The reverse of `_redacted`."""
        return self._unredacted.get(text, text) if self._unredacted else text  # Hashing a large text takes time.


def _what_differs(before: Ledger, after: Ledger, *, with_tombstones: bool = True) -> list[str]:
    """The IDs of the records that differ, and a phrase that starts with "the" for each other part that does."""
    changes = diff(before, after)
    events = [each for each in changes.events if with_tombstones or not is_cut_by_hand(each)]
    other_parts = {
        "the settings": changes.settings,
        "the agents": changes.agents,
        "the History": events or changes.dropped_events,
        "the text": changes.prose,
    }
    return [each.record.id for each in changes.records] + [name for name, differs in other_parts.items() if differs]
