"""Making and reading the commits of the ledger's own branch, which hold the ledger and the archive."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from collab.errors import Damaged
from collab.git.blobs import read_blobs
from collab.git.checkout import Checkout
from collab.git.command import nul_terminated
from collab.git.commits import Content
from collab.git.remote_branch import RemoteBranch
from collab.store.location import ARCHIVE_NAME, LEDGER_NAME


class _MadeCommit(NamedTuple):
    id: str
    content: Content
    other_files: list[str]


class Branch(RemoteBranch):
    """The ledger's own branch on a remote. Whoever calls a method that writes must hold the clone's lock."""

    def __init__(self, checkout: Checkout, remote: str, name: str) -> None:
        super().__init__(checkout, remote, name)
        self._last_made: _MadeCommit | None = None
        self._read = lru_cache(maxsize=3)(self._read_content)

    def commit(self, content: Content, parents: Sequence[str], message: str, by: str = "") -> str:
        """A new commit, on no branch yet. It keeps any other files of its first parent, such as a workflow.

        `by` is an agent's name. Without one, the author is git's user.
        """
        files = {LEDGER_NAME: content.ledger}
        if content.archive:
            files[ARCHIVE_NAME] = content.archive
        other_files = self._other_files(parents[0]) if parents else []
        our_files = [f"100644 blob {self._git.write_blob(data)}\t{name}" for name, data in files.items()]
        tree = self._git.run("mktree", "-z", input=nul_terminated([*other_files, *our_files]))
        who = {"GIT_AUTHOR_NAME": by, "GIT_COMMITTER_NAME": by, "EMAIL": os.environ.get("EMAIL") or "collab@invalid"}
        options = [word for parent in parents for word in ("-p", parent)]
        commit = self._git.run("commit-tree", tree, *options, input=message.encode(), env=who if by else None)
        self._last_made = _MadeCommit(commit, content, other_files)
        return commit

    def content(self, commit: str) -> Content:
        if self._last_made and self._last_made.id == commit:
            return self._last_made.content
        return self._read(commit)

    def _other_files(self, commit: str) -> list[str]:
        """The commit's files other than the ledger and the archive, as `git ls-tree` lists them."""
        if self._last_made and self._last_made.id == commit:
            return self._last_made.other_files
        entries = self._git.paths("ls-tree", commit)
        return [entry for entry in entries if entry.partition("\t")[2] not in (LEDGER_NAME, ARCHIVE_NAME)]

    def _read_content(self, commit: str) -> Content:
        ledger, archive = read_blobs(self._git, [f"{commit}:{LEDGER_NAME}", f"{commit}:{ARCHIVE_NAME}"])
        if ledger is None:
            raise Damaged("not-a-ledger", f"{self} has no {LEDGER_NAME} at {commit[:12]}", "put it back on that branch")
        return Content(*(blob.data.replace(b"\r\n", b"\n") for blob in (ledger, archive) if blob))
