"""Taking in what editors and git have done since the last call. A save is an edit, and a checkout is not."""

from collections.abc import Sequence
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
from collab.store.intake.counted import changed_passages
from collab.store.intake.driver_results import merged_with
from collab.store.intake.main_branch import MainBranch
from collab.store.intake.merging import merge_news
from collab.store.intake.strangers import with_strangers_change
from collab.store.journal.versions import CHECKED_OUT, SAVED, Version, has_same_history
from collab.store.live import LiveFile, LiveLedger

_CHECKOUTS_NOTED = 4
"""Of HEAD's moves between two commits, the last few. An editor may still show the file of one of them."""


class Intake:
    """Takes in one file: the ledger or its archive. `main` and `git` are None outside git."""

    def __init__(
        self, live: LiveLedger, file: LiveFile, git: Commits | None, main: MainBranch | None, now: datetime
    ) -> None:
        self._live, self._file, self._versions, self._now = live, file, file.versions, now
        self._git, self._main = git, main
        self._is_archive = file is not live.file
        self._name = live.location.relative_archive if self._is_archive else live.location.relative
        self._noted_before = self._versions.last
        self._lacked: list[str] = []
        """What the ledger has, and the latest save did not."""
        self._passed_through_index = False
        self._as_git_has_it: dict[bytes, bytes] = {}
        """Each text from which something redacted was taken out, as it came."""

    def take_checkouts(self, moves: Sequence[Move]) -> None:
        """Note the versions that these moves of HEAD have put in the file."""
        assert self._git and self._main
        blobs = self._git.blob_ids([each for move in moves for each in (move.previous, move.commit)], self._name)
        shown = [
            (move, new)
            for move, old, new in zip(moves, blobs[::2], blobs[1::2], strict=True)
            if new and (new != old or move.kind == "reset")
        ]
        for move, blob in shown[-_CHECKOUTS_NOTED:]:
            self._note_checkout(self._text_of(blob), foreign=self._main.is_strangers(move.commit))

    def take_commit(self, move: Move, later: Sequence[Move]) -> None:
        """A plain commit is a save of what it changed. A revert is not, even once it is on main."""
        assert self._git
        old, new = self._git.blob_ids([move.previous, move.commit], self._name)
        if new == old or not new:
            return
        parent, text = self._text_of(old), self._text_of(new)
        if move.kind == "revert":
            self._note_checkout(text)
        else:
            self._take_staged(text, parent, apart_from=[each.commit for each in (move, *later)])
        shown = self._versions.last_shown()
        if shown and not shown.foreign:
            self._versions.advance(
                self._versions.text, commit=move.commit, passages=sorted(changed_passages(parent, text))
            )

    def take_file(self) -> None:
        """Take in the file as it is now. It may have passed through the version in git's index on its way."""
        data, entry = self._data, self.index_entry
        passed_through = self._passed_through_index = self._note_index()
        if not self._file.has_changed and self._versions.last == self._noted_before:
            return
        if entry and entry.conflicted:
            return
        if entry and passed_through and self._file.has_changed:
            self._take_index(entry)
        if not self._is_readable(data) or self._was_last_shown(data):
            return

        if not self._file.has_changed:  # Git has moved HEAD and not the file, as a soft reset does.
            known = self._versions.find(data)
            self._versions.note(data, known, shown=SAVED, foreign=bool(known and known.foreign))
        elif self._is_gits(data):
            self._note_checkout(data, foreign=self._is_foreign(data))
        else:
            self.take_save(data)

    def adopt_line_ends(self) -> None:
        """Git may convert line ends at a checkout. A file that differs only in those is not behind."""
        data, text = self._data, self._versions.text
        if self._file.has_changed and data != text and data.replace(b"\r\n", b"\n") == text.replace(b"\r\n", b"\n"):
            self._versions.advance(data, shown=CHECKED_OUT)

    def take_save(self, text: bytes, parent: bytes = b"") -> None:
        """Merge in what a person has changed. Git may have put the `parent` version in the file before that."""
        if not self._is_readable(text):
            return
        versions, live, text = self._versions, self._live, self._cleaned(text)
        base = versions.base_of(text)
        old, ledger, save = (self._parse(each) for each in (versions.text_of(base), versions.text, text))
        meant, is_earlier_version = save, versions.find(text) is not None
        if is_earlier_version:  # Some program may have put that version back.
            if has_same_history(text, old.to_bytes()):
                meant = with_gates_of(old, save, save)
            old = saves.without_dropped_records(ledger, old, save)
        else:
            if borrowed := self._with_strangers_change(old, save):
                base, old = versions.note(borrowed.to_bytes(), base, shown=CHECKED_OUT, foreign=True), borrowed
            if parent and has_same_history(parent, old.to_bytes()):
                meant = with_gates_of(old, save, self._parse(parent))
        if base.foreign:
            old, meant = saves.without_unknown_records(ledger, old, meant)
        archive = None if self._is_archive else self._parse(live.archive.versions.text)
        merged = saves.merge_save(old, ledger, meant, archive, self._now)
        live.news += merge_news(merged)
        self._lacked = [] if base.foreign else _changed(save, merged.ledger, with_tombstones=False)
        self._record_save(text, base, ledger, merged.ledger)
        if is_earlier_version and (taken_back := _changed(ledger, merged.ledger, with_tombstones=False)):
            what = f"{self._file.path.name} is as it was earlier, which takes back edits to {listed(taken_back, 5)}"
            live.tell(f"{what}. To have them again, a person runs `collab undo {versions.present}`.")

    def end_typed_approvals(self) -> None:
        """A typed approval ends when the file stops showing it, unless it is on main or hooks have it stashed."""
        versions, data = self._versions, self._data
        if not self._file.has_changed or b"pproved" not in versions.text or not self._is_readable(data):
            return
        seen = self._file.sums.of(data)
        earlier = (each for each in reversed(versions.all) if each.shown not in ("", CHECKED_OUT))
        shown = next((each for each in earlier if each.fingerprint != seen), None)
        if shown is None:
            return
        ledger = self._parse(versions.text)
        tasks = saves.vanished_approvals(ledger, self._parse(versions.text_of(shown)), self._parse(data))
        if tasks and self._git and self._main:
            if running_command(self._git.checkout) in RUNNING_HOOKS:
                return
            for tip in self._main.tips:
                on_main = self._parse(self._git.file(tip, self._name)).records
                tasks = [task for task in tasks if not getattr(on_main.get(task.key), "approved_by", None)]
        if tasks:
            versions.advance(saves.without_approvals(ledger, tasks, self._now).to_bytes())
            self._live.tell(f"The typed approval of {listed(tasks, 5)} has ended, as the file no longer shows it.")

    def offer_the_file(self) -> None:
        """If the file lacks something, give `undo` a number by which to take the file as it is."""
        live, versions = self._live, self._versions
        shown = versions.last_shown()
        if shown is None or shown.number <= self._noted_before:
            return
        live.state = live.state._replace(restore=0)
        live.owed = live.owed or (shown.shown == SAVED and self._file.is_behind and not self._was_just_staged())
        if not self._file.is_behind or (shown.shown == SAVED and not self._lacked):
            return
        number = versions.advance(versions.text, base=shown.number, write=self._write(RESTORE, self._lacked)).number
        live.state = live.state._replace(restore=number)
        if shown.shown == SAVED:
            what = f"The saved {self._file.path.name} lacked newer changes to {listed(self._lacked, 5)}. They are kept"
            live.tell(f"{what}. To take the file as it was saved, a person runs `collab undo {number}`.")

    @cached_property
    def index_entry(self) -> IndexEntry | None:
        return self._git.index_entry(self._name) if self._git else None

    def _note_index(self) -> bool:
        """Remember the file's entry in git's index. True if git has written or staged the file since the last look."""
        entry, live = self.index_entry, self._live
        before = live.state.staged.get(self._name, "")
        now = f"{entry.blob} {entry.written}" if entry else ""
        if now != before:
            live.state = live.state._replace(staged={**live.state.staged, self._name: now})
        return bool(entry and entry.written) and now != before

    def _take_index(self, entry: IndexEntry) -> None:
        assert self._git and self._main
        text = self._text_of(entry.blob)
        if self._was_last_shown(text):
            return
        committed = self._git.blob_ids([self._git.head], self._name)[0]
        if entry.blob == committed:
            self._note_checkout(text, foreign=self._main.is_strangers(self._git.head))
        elif self._git.checkout.has_staged_merge() or running_command(self._git.checkout) in MERGING:
            self._note_checkout(text, foreign=True)
        else:
            self._take_staged(text, self._text_of(committed))

    def _take_staged(self, text: bytes, parent: bytes, apart_from: Sequence[str] = ()) -> None:
        """Staging hides whether git had put the `parent` version in the file before the person typed."""
        if not self._is_readable(text) or self._was_last_shown(text):
            return
        if merged_with(self._live.location, self._uncleaned(text)):
            self._note_checkout(text, foreign=True)
        elif self._is_gits(text, apart_from):
            self._note_checkout(text, foreign=self._is_foreign(text, apart_from))
        else:
            self.take_save(text, parent)

    def _with_strangers_change(self, base: Ledger, save: Ledger) -> Ledger | None:
        if self._is_archive or not (self._git and self._main):
            return None
        borrowed = with_strangers_change(self._live, self._git, self._main, base, save)
        if borrowed:
            what = f"{self._file.path.name} has another branch's changes to {listed(_changed(base, borrowed), 5)}"
            self._live.tell(f"{what}. They are not live until they are on {self._live.state.main}.")
        return borrowed

    def _is_gits(self, text: bytes, apart_from: Sequence[str] = ()) -> bool:
        """Whether git is putting the text there now; or it is new, and from a commit or a merge of known versions."""
        if self._git is None:
            return False
        if self._versions.find(text):
            return not apart_from and running_command(self._git.checkout) in REPLACING_FILES
        other_side = merged_with(self._live.location, self._uncleaned(text))
        if other_side and any(each.fingerprint == other_side for each in self._versions.all):
            return True
        return bool(self._git.holder(self._uncleaned(text), self._name, apart_from))

    def _is_foreign(self, text: bytes, apart_from: Sequence[str] = ()) -> bool:
        assert self._git and self._main
        return self._main.is_strangers(self._git.holder(self._uncleaned(text), self._name, apart_from))

    def _note_checkout(self, text: bytes, *, foreign: bool = False) -> None:
        if self._is_readable(text):
            versions = self._versions
            near = versions.find(text) or versions.most_alike(text, shown_only=False)[-1]
            versions.note(text, near, shown=CHECKED_OUT, foreign=foreign)

    def _record_save(self, text: bytes, base: Version, before: Ledger, after: Ledger) -> None:
        versions = self._versions
        self._live.parse.keep(after)
        changed = _changed(before, after)
        if changed and not self._is_archive and self._live.location.sharing.exists():
            after = saves.with_hand_edits_noted(before, after, self._now)
        write = self._write(HAND_EDIT, changed) if changed else None
        if after.to_bytes() == text:
            versions.advance(text, shown=SAVED, base=base.number, foreign=base.foreign, write=write)
            return
        versions.note(text, base, shown=SAVED, base=base.number, foreign=base.foreign)
        if after.to_bytes() != versions.text:
            versions.advance(after.to_bytes(), write=write)

    def _write(self, verb: str, changed: Sequence[str]) -> dict[str, object]:
        ids = [each for each in changed if not each.startswith("the ")]
        return {"at": write_time(self._now), "by": SYSTEM, "verb": verb, "ids": ids}

    def _was_just_staged(self) -> bool:
        """Then git may have put it there, and a read must leave the tree clean."""
        entry = self.index_entry
        return entry is not None and self._passed_through_index and self._text_of(entry.blob) == self._data

    def _was_last_shown(self, text: bytes) -> bool:
        shown = self._versions.last_shown()
        return shown is not None and shown.fingerprint == self._file.sums.of(text)

    def _is_readable(self, text: bytes) -> bool:
        return bool(text) and not self._parse(text).document.damage

    def _text_of(self, blob: str) -> bytes:
        assert self._git
        return self._cleaned(self._file.with_its_line_ends(self._git.blob(blob)))

    @property
    def _data(self) -> bytes:
        return self._cleaned(self._file.data)

    def _cleaned(self, text: bytes) -> bytes:
        """Every text that comes in passes through here."""
        cleaned = self._live.redactions.clean(text)
        if cleaned is not text:
            self._as_git_has_it[cleaned] = text
        return cleaned

    def _uncleaned(self, text: bytes) -> bytes:
        return self._as_git_has_it.get(text, text) if self._as_git_has_it else text

    def _parse(self, text: bytes) -> Ledger:
        return self._live.parse(text)


def _changed(before: Ledger, after: Ledger, *, with_tombstones: bool = True) -> list[str]:
    """The IDs of the records that differ, and words for whatever else does."""
    changes = diff(before, after)
    events = [each for each in changes.events if with_tombstones or not is_cut_by_hand(each)]
    others = {
        "the settings": changes.settings,
        "the agents": changes.agents,
        "the History": events or changes.dropped_events,
        "the text": changes.prose,
    }
    return [each.record.id for each in changes.records] + [name for name, differs in others.items() if differs]
