"""What git can tell about the ledger's file: its versions in commits and in the index, and where HEAD has been."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from collab.git.checkout import Checkout
from collab.git.jujutsu import was_made_here

_MAX_MOVES = 200
_REMEMBERED_MOVES = 5
_RECENT_COMMITS = 2000
_MAX_VERSIONS = 200
_MAX_BRANCHES = 50
_MOVE = re.compile(r"(\w+) ([\w ]*)\tHEAD@\{([0-9]+)\}\t(.*)")


class Content(NamedTuple):
    """What one commit holds."""

    ledger: bytes
    archive: bytes = b""


class Move(NamedTuple):
    """An entry of HEAD's reflog."""

    commit: str
    previous: str
    """Where HEAD was before. Empty for the first commit."""
    kind: str
    """`commit` for a plain commit made here, `revert`, `reset`, or `other`."""


class IndexEntry(NamedTuple):
    blob: str
    written: str
    """The file's times when git last saw that it matched this blob. Empty if git never did, as after a mixed reset."""
    conflicted: bool


class Commits:
    """Asks git in one checkout, and remembers the files that it has read."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self._blobs: dict[str, bytes] = {"": b""}

    def lines(self, *arguments: str, input: str = "") -> list[str]:
        return os.fsdecode(self.checkout.git_output(*arguments, input=os.fsencode(input))).splitlines()

    def blob_ids(self, commits: Sequence[str], name: str) -> list[str]:
        """The file's blob in each commit. Empty where there is none."""
        asked = "".join(f"{commit or '-'}:{name}\n" for commit in commits)
        found = self.lines("cat-file", "--batch-check=%(objectname)", input=asked) if commits else []
        return ["" if " " in line else line for line in found] or [""] * len(commits)

    def blob(self, id: str) -> bytes:
        if id not in self._blobs:
            self._blobs[id] = self.checkout.git_output("cat-file", "blob", id)
        return self._blobs[id]

    def file(self, commit: str, name: str) -> bytes:
        """Return the file's text in a commit. It is empty if the commit lacks the file."""
        return self.blob(self.blob_ids([commit], name)[0]) if commit else b""

    def texts_since(self, fork: str, commit: str, ledger: str, archive: str) -> Iterator[bytes]:
        """Yield the commit's archive, then each version of the ledger from the commit back to `fork`, if any."""
        yield self.file(commit, archive)
        commits = self.lines("rev-list", f"-n{_MAX_VERSIONS}", f"{fork}..{commit}" if fork else commit, "--", ledger)
        for id in filter(None, dict.fromkeys(self.blob_ids(commits, ledger))):
            yield self.checkout.git_output("cat-file", "blob", id)  # These are too many to cache.

    def existing(self, commits: Sequence[str]) -> list[str]:
        """Return the commits that git has not thrown away."""
        found = self.lines("cat-file", "--batch-check=%(objectname)", input="".join(f"{each}\n" for each in commits))
        return [line for line in found if " " not in line]

    def fork_point(self, commit: str, others: Sequence[str]) -> str:
        """The latest ancestor that `commit` shares with any of the others. Empty if there is none."""
        if commit in others:
            return commit
        return "".join(self.lines("merge-base", commit, *others)) if others else ""

    def fork_points(self, commit: str, others: Sequence[str]) -> list[str]:
        """Like `fork_point`, but all of them. A merge of two commits that are both among the others has two."""
        if commit in others:
            return [commit]
        return self.lines("merge-base", "--all", commit, *others) if others else []

    def contained_in(self, tip: str, commits: Collection[str]) -> set[str]:
        """Those of the commits that are the tip, or among its ancestors."""
        others = [commit for commit in commits if commit != tip]
        if not (tip and others):
            return {tip} & {*commits}
        others = self.existing(others)
        outside = self.lines("rev-list", "--stdin", input="".join(f"{each}\n" for each in (*others, f"^{tip}")))
        return ({tip} & {*commits} | {*others}) - {*outside}

    def unmerged_tips(self, merged: Sequence[str]) -> list[str]:
        """The tips of what was last fetched, and of the latest branches that none of the `merged` commits contains."""
        latest = "--sort=-committerdate", f"--count={_MAX_BRANCHES}", "--format=%(objectname)"
        unmerged = [f"--no-merged={commit}" for commit in merged]
        fetched = self.lines("rev-parse", "--quiet", "--verify", "FETCH_HEAD^{commit}")
        branches = self.lines("for-each-ref", *latest, *unmerged, "refs/heads", "refs/remotes", "refs/pull")
        return list(dict.fromkeys(fetched + branches))

    @cached_property
    def head(self) -> str:
        return "".join(self.lines("rev-parse", "--quiet", "--verify", "HEAD"))

    def index_entry(self, name: str) -> IndexEntry | None:
        """The file's entry in the index, or None. Its times are not parsed, because their format may change."""
        lines = self.lines("ls-files", "--stage", "--debug", "--", name)
        if not lines:
            return None
        _, blob, stage = lines[0].partition("\t")[0].split()
        times = " ".join(line.strip() for line in lines if "time:" in line)
        return IndexEntry(blob, times if re.search("[1-9]", times) else "", stage != "0")

    def commit_with_text(self, text: bytes, name: str, ignoring: Sequence[str] = ()) -> str:
        """A recent commit on any branch whose file has exactly this text. Empty if there is none."""
        id = self.checkout.git_output("hash-object", "--stdin", f"--path={name}", input=text).decode().strip()
        if not self.existing([id]):
            return ""
        everywhere = "--branches", "--remotes", "--tags", "HEAD", "FETCH_HEAD"
        recent = self.lines("rev-list", "--ignore-missing", f"-n{_RECENT_COMMITS}", *everywhere, "--")
        recent = [commit for commit in recent if commit not in ignoring]
        return next(
            (commit for commit, blob in zip(recent, self.blob_ids(recent, name), strict=True) if blob == id), ""
        )

    def moves_since(self, bookmark: Sequence[str]) -> tuple[list[Move], list[str]]:
        """HEAD's moves since the bookmark was made, oldest first, and a new bookmark."""
        layout = "--date=unix", "--format=%H %P%x09%gd%x09%gs", "--no-show-signature"
        log = self.lines("log", "--walk-reflogs", f"-n{_MAX_MOVES}", *layout, "HEAD", "--")
        entries = [found for found in map(_MOVE.fullmatch, log) if found]
        if not entries:
            return [], list(bookmark)
        names = [f"{entry[3]} {entry[1][:12]} {entry[4].partition(':')[0]}" for entry in entries]
        ends = (at for at in range(len(names)) if bookmark and names[at : at + len(bookmark)] == list(bookmark))
        count = next(ends, None)
        if count is None:  # Git has shortened the reflog, or HEAD has moved very often.
            since = int(bookmark[0].split()[0]) if bookmark else 0
            count = sum(int(entry[3]) > since for entry in entries)
        moves = [self._move(entry, entries[at + 1 :]) for at, entry in enumerate(entries[:count])]
        return moves[::-1], names[:_REMEMBERED_MOVES]

    def _move(self, entry: re.Match[str], earlier: Sequence[re.Match[str]]) -> Move:
        commit, parents, _, message = entry.groups()
        previous, its_parents = (earlier[0][1], earlier[0][2]) if earlier else (parents.partition(" ")[0], "")
        if message.startswith(("revert:", 'commit: Revert "')):
            kind = "revert"
        elif message.startswith(("commit:", "commit (amend):", "commit (initial):")):
            kind = "commit"
        elif message.startswith("export from jj") and parents in (previous, its_parents):
            is_new = all(each[1] != commit for each in earlier)
            kind = "commit" if is_new and was_made_here(self.checkout.root, commit) else "other"
        else:
            kind = "reset" if message.startswith("reset:") else "other"
        return Move(commit, previous, kind)
