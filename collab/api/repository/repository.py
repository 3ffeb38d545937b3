"""The git repository that contains a ledger, and the ledger's earlier versions in it."""

import sys
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from collab.errors import Invalid, NotFound
from collab.git.checkout import find_checkout
from collab.git.command import Git, literal
from collab.git.ignore_lines import is_declared
from collab.model.ledger import Ledger
from collab.model.redaction_checks import has_new_redaction, redacted_since
from collab.store.local.redactions import load_redactions
from collab.store.location import ARCHIVE_NAME, LEDGER_NAME, location_of


class Commit(NamedTuple):
    id: str
    subject: str


class Repository(Git):
    """The checkout that holds the file at `path`. Raises NotFound outside git."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        checkout = find_checkout(self.path.parent)
        if checkout is None:
            raise NotFound("no-repository", f"{path} is not in a git repository", "run `collab sync --init`")
        prompts = {} if sys.stdin and sys.stdin.isatty() else {"GIT_TERMINAL_PROMPT": "0"}
        super().__init__(checkout.root, env={"GIT_EDITOR": "true", **prompts})
        self.checkout = checkout
        self.ledger = self.path.relative_to(checkout.root).as_posix()
        self.archive = archive_of(self.path).relative_to(checkout.root).as_posix()

    @cached_property
    def own_branch(self) -> str:
        """The ledger's own branch, if it is committed there: the local one, else a fetched one."""
        if not is_declared(self.path):
            return ""
        name = location_of(self.path).branch
        patterns = f"refs/collab/{name}/local", f"refs/heads/{name}", f"refs/remotes/*/{name}"
        return self.run("for-each-ref", "--count=1", "--format=%(refname)", *patterns) or name

    def resolve(self, revision: str) -> str:
        """Return the commit that a revision names. For a ledger on its own branch, HEAD means that branch."""
        if self.own_branch and revision.startswith("HEAD"):
            revision = self.own_branch + revision.removeprefix("HEAD")
        if commit := self.commit_named(revision):
            return commit
        hint = "name a commit, branch or tag; in a shallow clone, fetch it first"
        raise Invalid("bad-revision", f"git knows no revision {revision[:80]!r}", hint)

    def fork_point(self, revision: str, head: str = "HEAD") -> str:
        """The commit at which `head` forked from `revision`, so that later changes there do not look undone here."""
        if revision == "HEAD" and not self.commit_named(self.own_branch or revision):
            return ""
        commit = self.resolve(revision)
        return self.merge_base(commit, (self.own_branch or head) if head == "HEAD" else head) or commit

    def ledger_at(self, commit: str, like: Ledger | None = None) -> Ledger:
        """Read the ledger and its archive at a commit. It is empty if the commit has none.

        `like` is the version that it will be compared with. Records that are the same are reused from it. Text that it
        has since redacted is removed, so that no commit message or report quotes it.
        """
        names = (LEDGER_NAME, ARCHIVE_NAME) if self.own_branch else (self.ledger, self.archive)
        ledger = Ledger.parse(self.file_at(commit, names[0]) or b"", like)
        data = self.file_at(commit, names[1])
        archive = None if data is None else Ledger.parse(data, like and like.archive())
        if like and has_new_redaction(like, [ledger]):
            texts = redacted_since([ledger, archive], [like, like.archive()])
            clean = load_redactions(location_of(self.path)).including(texts).clean
            ledger = Ledger.parse(clean(ledger.to_bytes()), like)
            archive = archive and Ledger.parse(clean(archive.to_bytes()), archive)
        ledger.attach_archive(lambda: archive)
        return ledger

    def stage(self, *names: str) -> None:
        self.run("add", "--", *map(literal, names))


def archive_of(path: Path) -> Path:
    """The path of the archive beside this file, which need not be the live ledger."""
    return path.with_name(location_of(path).archive.name)


def ledger_of(path: Path) -> Path:
    """The path of the ledger that an archive belongs to. A ledger's path is returned unchanged."""
    stem = path.stem.removesuffix(".archive")
    return path.with_stem(stem) if stem else path
